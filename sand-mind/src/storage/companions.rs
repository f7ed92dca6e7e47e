//! Companion files: the settings and the draft that belong to one of the user's files.
//!
//! They are renamed, deleted and restored with their owner, so a new file never inherits those of an old one.

use std::fs;
use std::path::PathBuf;

use super::{FileKind, Workspace};
use crate::error::{ManagerError, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CompanionKind {
    Settings,
    Draft,
}

impl CompanionKind {
    const ALL: [Self; 2] = [Self::Settings, Self::Draft];

    fn prefix(self) -> &'static str {
        match self {
            Self::Settings => "settings-",
            Self::Draft => "draft-",
        }
    }

    /// Returns the owner's name if `state_file` is the name of a companion of this kind.
    pub fn parse_owner(self, state_file: &str) -> Option<&str> {
        state_file.strip_prefix(self.prefix())?.strip_suffix(".json")
    }

    /// Returns the owner's name if `state_file` is the name of a companion of any kind.
    pub fn parse_any_owner(state_file: &str) -> Option<&str> {
        Self::ALL.into_iter().find_map(|kind| kind.parse_owner(state_file))
    }
}

impl Workspace {
    pub(super) fn resolve_companion_path(&self, kind: CompanionKind, owner: &str) -> Result<PathBuf> {
        FileKind::from_name(owner)?;
        self.resolve_state_path(&format!("{}{owner}.json", kind.prefix()))
    }

    /// The paths of all the companions that the file `owner` may have.
    pub(super) fn list_companion_paths(&self, owner: &str) -> Result<Vec<PathBuf>> {
        CompanionKind::ALL.into_iter().map(|kind| self.resolve_companion_path(kind, owner)).collect()
    }

    pub(super) fn rename_companions(&self, old_owner: &str, new_owner: &str) -> Result<()> {
        for (old_path, new_path) in
            self.list_companion_paths(old_owner)?.iter().zip(self.list_companion_paths(new_owner)?)
        {
            if old_path.exists() {
                fs::rename(old_path, new_path).map_err(ManagerError::from_io("rename", old_path.display()))?;
            }
        }
        Ok(())
    }

    /// Moves to the trash each companion whose owner another program has removed.
    pub fn discard_orphaned_companions(&self) -> Result<()> {
        let _lock = self.lock_for_writing();
        for state_file in self.list_state_files()? {
            if CompanionKind::parse_any_owner(&state_file).is_some_and(|owner| !self.contains(owner)) {
                self.move_to_trash(&[self.resolve_state_path(&state_file)?])?;
            }
        }
        Ok(())
    }
}
