//! The identity of a thread, which is never reused and tells whether the thread has exited.

use std::sync::{Arc, Weak};

use crate::status::{Failure, SAND_ERROR_STATE};

thread_local!(static CURRENT: Arc<()> = Arc::new(()));

/// A weak reference keeps the thread's allocation, and so its address, from being reused.
#[derive(Clone, Default)]
pub(crate) struct ThreadToken(Weak<()>);

impl ThreadToken {
    /// The calling thread's token.
    pub fn current() -> Result<Self, Failure> {
        let token = CURRENT.try_with(|current| Self(Arc::downgrade(current)));
        token.map_err(|_| Failure::new(SAND_ERROR_STATE, "a thread cannot submit patterns while it exits"))
    }

    #[inline]
    pub fn is_current(&self) -> bool {
        CURRENT.try_with(|current| Arc::as_ptr(current) == self.0.as_ptr()).unwrap_or(false)
    }

    pub fn has_exited(&self) -> bool {
        self.0.strong_count() == 0
    }
}
