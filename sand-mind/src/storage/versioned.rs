//! JSON files with a `version` key, in which the manager stores its state.

use std::fs;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::write_atomically;
use crate::error::{ManagerError, Result, reject};

/// The contents of a file, with the format version that it was written in.
#[derive(Serialize)]
pub struct Versioned<T> {
    pub version: u64,
    #[serde(flatten)]
    pub content: T,
}

#[derive(Deserialize)]
struct Header {
    /// A file without the key has version 1.
    version: Option<u64>,
}

/// Atomically writes `content`, which must be a struct or a map, with `version` as its first key.
pub fn write(path: &Path, content: &impl Serialize, version: u64) -> Result<()> {
    write_atomically(path, &serde_json::to_vec(&Versioned { version, content })?)
}

/// Reads a file of any version up to `max_version`.
///
/// # Errors
/// If the file cannot be read, does not parse as `T`, or has a later version. The message names `path`.
pub fn read<T: DeserializeOwned>(path: &Path, max_version: u64) -> Result<Versioned<T>> {
    let name = path.display();
    // Opening a named pipe would block.
    if !path.is_file() {
        return reject(format!("{name} is not a regular file"));
    }
    let bytes = fs::read(path).map_err(ManagerError::from_io("read", &name))?;
    let describe_damage = |error| ManagerError::new(format!("{name} is damaged: {error}"));
    let version = serde_json::from_slice::<Header>(&bytes).map_err(describe_damage)?.version.unwrap_or(1);
    if version > max_version {
        return reject(format!(
            "{name} has format version {version}, and this SAND reads up to {max_version}; upgrade SAND"
        ));
    }
    Ok(Versioned { version, content: serde_json::from_slice(&bytes).map_err(describe_damage)? })
}

/// As [`read`], but returns only the contents, or `None` if there is no file at `path`.
pub fn read_optional<T: DeserializeOwned>(path: &Path, max_version: u64) -> Result<Option<T>> {
    path.exists().then(|| Ok(read(path, max_version)?.content)).transpose()
}
