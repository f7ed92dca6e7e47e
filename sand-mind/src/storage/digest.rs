//! Identifies a file by its contents, so that a run can tell its own files from others of the same name.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::{FileKind, Workspace};
use crate::error::{ManagerError, Result};

const READ_BUFFER_BYTES: usize = 1 << 20;

/// The size and the checksum of a file's contents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    bytes: u64,
    /// XXH3-128, in hexadecimal.
    xxh3: String,
}

impl Digest {
    pub fn from_bytes(contents: &[u8]) -> Self {
        Self::new(contents.len() as u64, xxh3_128(contents))
    }

    fn new(bytes: u64, checksum: u128) -> Self {
        Self { bytes, xxh3: format!("{checksum:032x}") }
    }

    fn from_file(file: File) -> io::Result<Self> {
        let mut reader = BufReader::with_capacity(READ_BUFFER_BYTES, file);
        let mut hasher = Xxh3::new();
        let mut total_bytes = 0;
        while let chunk @ [_, ..] = reader.fill_buf()? {
            hasher.update(chunk);
            let chunk_bytes = chunk.len();
            total_bytes += chunk_bytes as u64;
            reader.consume(chunk_bytes);
        }
        Ok(Self::new(total_bytes, hasher.digest128()))
    }
}

/// Metadata that changes whenever a file is written or replaced. It is a cache key, and is never stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileStamp {
    bytes: u64,
    modified: Option<SystemTime>,
    /// The inode number and its change time, which `cp -p` does not preserve.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl From<Metadata> for FileStamp {
    fn from(metadata: Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            bytes: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()),
        }
    }
}

impl Workspace {
    /// Returns the stamp of the user's file `name`, or an error if it does not exist.
    pub fn get_stamp(&self, name: &str) -> Result<FileStamp> {
        match self.resolve_path(name)?.metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err(ManagerError::new(format!(
                "{name} is not in the directory; restore it under Files, or add it again"
            ))),
            result => Ok(result.map_err(ManagerError::from_io("read", name))?.into()),
        }
    }

    /// Returns the digest of the user's file `name`. The file is read only if its stamp has changed.
    pub fn get_digest(&self, name: &str) -> Result<Digest> {
        let stamp = self.get_stamp(name)?;
        if let Some((cached_stamp, digest)) = self.digests.lock().get(name)
            && *cached_stamp == stamp
        {
            return Ok(digest.clone());
        }
        let file = File::open(self.resolve_path(name)?);
        let digest = file.and_then(Digest::from_file).map_err(ManagerError::from_io("read", name))?;
        self.digests.lock().insert(name.to_owned(), (stamp, digest.clone()));
        Ok(digest)
    }

    /// Returns the name of a table whose contents have `digest`: `expected_name` if that is one.
    pub fn find_table(&self, expected_name: &str, digest: &Digest) -> Option<String> {
        let mut candidates = self.list_files().ok()?;
        candidates.retain(|file| file.kind == FileKind::Table && file.bytes == digest.bytes);
        candidates.sort_by_key(|file| file.name != expected_name);
        candidates
            .into_iter()
            .map(|file| file.name)
            .find(|name| self.get_digest(name).is_ok_and(|actual| actual == *digest))
    }
}
