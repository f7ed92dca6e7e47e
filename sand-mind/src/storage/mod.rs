//! The manager's directory. Every path that a request leads to is resolved here, and none leads outside it.
//!
//! ```text
//! DIR/                          the user's tables, models and simulators
//! DIR/.mind/run-N.json          a run's record, with run-N.checkpoint beside it
//! DIR/.mind/settings.json       the page's settings
//! DIR/.mind/settings-NAME.json  the settings that belong to the file NAME
//! DIR/.mind/draft-NAME.json     the unsaved edits of the simulator NAME
//! DIR/.mind/trash/N/            the files of one deletion, in this same layout
//! DIR/.mind/scratch/            temporary files
//! ```

mod companions;
mod digest;
mod drafts;
mod file_kind;
mod settings;
mod simulators;
mod trash;
mod uploads;
pub mod versioned;

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};

pub use digest::{Digest, FileStamp};
pub use drafts::Draft;
pub use file_kind::FileKind;
use parking_lot::{Mutex, ReentrantMutex, ReentrantMutexGuard};
use sand_jobs::OutputFile;
use serde::Serialize;
pub use settings::SettingChange;
pub use simulators::SimulatorTexts;
use tempfile::TempDir;
pub use trash::TrashEntry;

use crate::error::{ManagerError, Result, reject};

/// The subdirectory that holds the manager's own files.
pub const STATE_DIRECTORY: &str = ".mind";
const SCRATCH_DIRECTORY: &str = "scratch";

/// One of the user's files.
#[derive(Serialize)]
pub struct FileEntry {
    pub name: String,
    pub kind: FileKind,
    /// Its size.
    pub bytes: u64,
}

/// The directory that a manager has locked for its exclusive use.
pub struct Workspace {
    /// Canonical.
    root: PathBuf,
    write_lock: ReentrantMutex<()>,
    /// The last digest computed for each file name, with the stamp that the file then had.
    digests: Mutex<HashMap<String, (FileStamp, Digest)>>,
    _lock_file: File,
}

impl Workspace {
    /// Creates the directory at `path` if needed, and locks it.
    ///
    /// # Errors
    /// If it is not writable, or another manager has locked it.
    pub fn open(path: &Path) -> Result<Self> {
        let describe_error = ManagerError::from_io("work in", path.display());
        let root = fs::create_dir_all(path).and_then(|()| path.canonicalize()).map_err(&describe_error)?;
        let state_directory = check_link(&root, root.join(STATE_DIRECTORY))?;
        fs::create_dir_all(&state_directory).map_err(&describe_error)?;
        let lock_path = check_link(&root, state_directory.join("lock"))?;
        let lock_file = File::options().create(true).append(true).open(lock_path).map_err(&describe_error)?;
        // Other errors mean a file system without locks, which is usable.
        if let Err(TryLockError::WouldBlock) = lock_file.try_lock() {
            return reject(format!("another manager is working in {}; use that one, or end it", path.display()));
        }
        let scratch_directory = state_directory.join(SCRATCH_DIRECTORY);
        // A manager that was killed leaves its temporary files behind.
        let _ = fs::remove_dir_all(&scratch_directory);
        fs::create_dir(&scratch_directory).map_err(&describe_error)?;
        Ok(Self { root, write_lock: ReentrantMutex::new(()), digests: Mutex::default(), _lock_file: lock_file })
    }

    /// The canonical path of the directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the path of the user's file `name`, which need not exist.
    ///
    /// # Errors
    /// If `name` is invalid, or belongs to something other than a regular file within the directory.
    pub fn resolve_path(&self, name: &str) -> Result<PathBuf> {
        FileKind::from_name(name)?;
        let path = check_link(&self.root, self.root.join(name))?;
        if path.exists() && !path.is_file() { reject(format!("{name} is not a regular file")) } else { Ok(path) }
    }

    /// Returns the path of `name` in the state directory. The caller must have validated `name`.
    pub fn resolve_state_path(&self, name: &str) -> Result<PathBuf> {
        check_link(&self.root, check_link(&self.root, self.root.join(STATE_DIRECTORY))?.join(name))
    }

    /// Creates a directory that is removed when the result is dropped.
    pub fn create_scratch_directory(&self) -> Result<TempDir> {
        let parent = self.resolve_state_path(SCRATCH_DIRECTORY)?;
        TempDir::new_in(parent).map_err(ManagerError::from_io("write in", STATE_DIRECTORY))
    }

    /// Lists the user's files that have a known kind, sorted by name.
    pub fn list_files(&self) -> Result<Vec<FileEntry>> {
        let describe_file = |name: String| {
            let bytes = self.resolve_path(&name).ok()?.metadata().ok()?.len();
            Some(FileEntry { kind: FileKind::from_name(&name).ok()?, name, bytes })
        };
        let mut entries: Vec<FileEntry> = list_names(&self.root)?.into_iter().filter_map(describe_file).collect();
        entries.sort_by_cached_key(|entry| entry.name.to_lowercase());
        Ok(entries)
    }

    /// Lists the names in the state directory.
    pub fn list_state_files(&self) -> Result<Vec<String>> {
        list_names(&self.resolve_state_path("")?)
    }

    /// Excludes other threads from a check-then-write sequence, such as finding a free name and taking it.
    pub fn lock_for_writing(&self) -> ReentrantMutexGuard<'_, ()> {
        self.write_lock.lock()
    }

    /// Whether anything, even a dangling link, has this `name`.
    pub fn contains(&self, name: &str) -> bool {
        self.root.join(name).symlink_metadata().is_ok()
    }

    /// Returns `name` if it is free, or else `name` with the lowest free number before its extension.
    pub fn find_free_name(&self, name: &str) -> String {
        list_candidate_names(name).find(|candidate| !self.contains(candidate)).unwrap_or_default()
    }

    /// Moves the complete file at `scratch_path` into the directory without replacing any file, and returns its name.
    pub fn add_file(&self, scratch_path: &Path, preferred_name: &str) -> Result<String> {
        let _lock = self.lock_for_writing();
        self.discard_orphaned_companions()?;
        let name = self.find_free_name(preferred_name);
        fs::rename(scratch_path, self.resolve_path(&name)?).map_err(ManagerError::from_io("write", &name))?;
        Ok(name)
    }

    /// Removes the directory's path from the file names in `message`.
    pub fn relativize_paths(&self, message: &str) -> String {
        message.replace(&format!("{}{MAIN_SEPARATOR}", self.root.display()), "")
    }
}

/// Replaces the file at `path` with `bytes`, or leaves it unchanged on an error.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    Ok(OutputFile::overwrite(path, bytes)?)
}

/// `a.csv`, `a-2.csv`, `a-3.csv` and so on, for the `name` `a.csv`.
fn list_candidate_names(name: &str) -> impl Iterator<Item = String> {
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    [name.to_owned()].into_iter().chain((2u64..).map(move |number| format!("{stem}-{number}.{extension}")))
}

/// Lists the names in `directory` that are valid UTF-8.
fn list_names(directory: &Path) -> Result<Vec<String>> {
    let entries = fs::read_dir(directory).map_err(ManagerError::from_io("list", directory.display()))?;
    Ok(entries.filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect())
}

/// Returns `path`, unless it is a symbolic link whose target is missing or lies outside `root`.
fn check_link(root: &Path, path: PathBuf) -> Result<PathBuf> {
    if path.is_symlink() && !path.canonicalize().is_ok_and(|target| target.starts_with(root)) {
        return reject(format!("{} is a link that leads out of the directory; copy the file in", path.display()));
    }
    Ok(path)
}
