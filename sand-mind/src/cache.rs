//! A cache of the most recently requested value, because the page queries the same file many times in a row.

use std::sync::Arc;

use parking_lot::Mutex;

pub struct SingleEntryCache<T>(Mutex<Option<CacheEntry<T>>>);

struct CacheEntry<T> {
    key: String,
    value: Arc<T>,
}

impl<T> SingleEntryCache<T> {
    pub fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// Returns the value cached under `key`, or else the result of `compute`, whose errors are not cached.
    ///
    /// `key` must cover everything that the value depends on. The old value is freed before `compute` runs.
    pub fn get_or_compute<E>(&self, key: String, compute: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        let mut entry = self.0.lock();
        let value = match entry.take().filter(|entry| entry.key == key) {
            Some(entry) => entry.value,
            None => Arc::new(compute()?),
        };
        *entry = Some(CacheEntry { key, value: value.clone() });
        Ok(value)
    }
}
