//! The trash. Each deletion moves its files to `.mind/trash/N`, in their original layout, until they are restored.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::companions::CompanionKind;
use super::uploads::list_external_weights;
use super::{FileKind, STATE_DIRECTORY, Workspace, list_names};
use crate::error::{ManagerError, Result, reject};

const TRASH_DIRECTORY: &str = "trash";

/// The files that one deletion removed.
#[derive(Serialize)]
pub struct TrashEntry {
    pub id: u64,
    /// Relative to the workspace. The user's files come first.
    pub files: Vec<PathBuf>,
}

impl Workspace {
    /// Lists the trash, latest deletion first.
    pub fn list_trash(&self) -> Result<Vec<TrashEntry>> {
        let trash = self.resolve_state_path(TRASH_DIRECTORY)?;
        let read_entry = |id: u64| TrashEntry { id, files: list_entry_files(&trash.join(id.to_string())) };
        Ok(list_entry_ids(&trash).into_iter().rev().map(read_entry).filter(|entry| !entry.files.is_empty()).collect())
    }

    /// Lists the user's file `name` and all that is deleted with it: its companions, a network's run script, and the
    /// external weights that only this model reads.
    pub fn list_paths_to_delete(&self, name: &str) -> Result<Vec<PathBuf>> {
        let mut paths = match FileKind::from_name(name)? {
            FileKind::Network => self.resolve_simulator_paths(name)?.to_vec(),
            _ => vec![self.resolve_path(name)?],
        };
        for weights_name in list_external_weights(&paths[0]) {
            if self.find_other_reader(&weights_name, name)?.is_none() {
                paths.extend(self.resolve_path(&weights_name));
            }
        }
        paths.extend(self.list_companion_paths(name)?);
        Ok(paths)
    }

    /// Moves those of `paths` that exist to a new trash entry. Fails if none does.
    pub fn move_to_trash(&self, paths: &[PathBuf]) -> Result<TrashEntry> {
        let _lock = self.lock_for_writing();
        let trash = self.resolve_state_path(TRASH_DIRECTORY)?;
        let existing_paths = paths.iter().filter(|path| path.exists());
        let files: Vec<PathBuf> =
            existing_paths.filter_map(|path| Some(path.strip_prefix(self.root()).ok()?.into())).collect();
        if files.is_empty() {
            return reject("there is no such file to delete");
        }
        let id = list_entry_ids(&trash).last().map_or(1, |last_id| last_id.wrapping_add(1));
        let entry_directory = trash.join(id.to_string());
        fs::create_dir_all(entry_directory.join(STATE_DIRECTORY))
            .map_err(ManagerError::from_io("write in", "the trash"))?;
        move_files(&files, self.root(), &entry_directory)?;
        Ok(TrashEntry { id, files })
    }

    /// Moves the files of the trash entry `id` back. A draft or settings file that is in the way goes to the trash.
    ///
    /// # Errors
    /// If there is no such entry, or any other file has taken one of its names.
    pub fn restore_from_trash(&self, id: u64) -> Result<()> {
        let _lock = self.lock_for_writing();
        let entry_directory = self.resolve_state_path(TRASH_DIRECTORY)?.join(id.to_string());
        let files = list_entry_files(&entry_directory);
        if files.is_empty() {
            return reject(format!("the trash has no entry {id}; it may have been restored already"));
        }
        let conflicts: Vec<&PathBuf> =
            files.iter().filter(|file| self.root().join(file).symlink_metadata().is_ok()).collect();
        if let Some(file) = conflicts.iter().find(|file| get_companion_owner(file).is_none()) {
            return reject(format!("there is a new {}; rename or delete it first", file.display()));
        }
        let is_absent = |owner: &&str| !self.contains(owner) && !files.iter().any(|file| file == Path::new(owner));
        if let Some(owner) = files.iter().filter_map(|file| get_companion_owner(file)).find(is_absent) {
            return reject(format!("this belongs to {owner}, which is not in the directory; add or restore it first"));
        }
        if !conflicts.is_empty() {
            self.move_to_trash(&Vec::from_iter(conflicts.iter().map(|file| self.root().join(file))))?;
        }
        // The empty directory stays, so that its id is not reused.
        move_files(&files, &entry_directory, self.root())
    }
}

/// Returns the owner's name if the relative path `file` is that of a companion.
fn get_companion_owner(file: &Path) -> Option<&str> {
    CompanionKind::parse_any_owner(file.strip_prefix(STATE_DIRECTORY).ok()?.to_str()?)
}

/// In ascending order.
fn list_entry_ids(trash: &Path) -> Vec<u64> {
    let mut ids: Vec<u64> = list_names(trash).unwrap_or_default().iter().filter_map(|name| name.parse().ok()).collect();
    ids.sort_unstable();
    ids
}

/// Lists the files under `entry_directory` relative to it, without following links.
fn list_entry_files(entry_directory: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for (directory, prefix) in
        [(entry_directory.to_owned(), ""), (entry_directory.join(STATE_DIRECTORY), STATE_DIRECTORY)]
    {
        if !directory.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            break;
        }
        let mut names = list_names(&directory).unwrap_or_default();
        names.sort();
        files.extend(names.iter().filter(|name| *name != STATE_DIRECTORY).map(|name| Path::new(prefix).join(name)));
    }
    files
}

/// Moves all of the relative paths `files` from `source` to `destination`, or none.
fn move_files(files: &[PathBuf], source: &Path, destination: &Path) -> Result<()> {
    for (index, file) in files.iter().enumerate() {
        if let Err(error) = fs::rename(source.join(file), destination.join(file)) {
            files[..index].iter().for_each(|moved| drop(fs::rename(destination.join(moved), source.join(moved))));
            return Err(ManagerError::from_io("move", file.display())(error));
        }
    }
    Ok(())
}
