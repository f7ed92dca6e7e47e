//! The page's settings: the values of its forms, stored in the directory so that they outlast the manager.
//!
//! The page sends each changed key on its own, so two tabs never overwrite each other's other keys.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::companions::CompanionKind;
use super::{Workspace, versioned};
use crate::error::Result;

const FORMAT_VERSION: u64 = 1;
const GLOBAL_FILE: &str = "settings.json";

/// The contents of one settings file. The page defines the sections and their keys.
#[derive(Default, Serialize, Deserialize)]
pub struct SettingsFile {
    sections: BTreeMap<String, BTreeMap<String, Value>>,
}

/// Every settings file of the directory.
#[derive(Default, Serialize)]
pub struct Settings {
    global: SettingsFile,
    /// By the name of the user's file that they belong to.
    files: BTreeMap<String, SettingsFile>,
    /// The error message of each settings file that cannot be read, by its name in the state directory.
    #[serde(skip)]
    pub unreadable_files: BTreeMap<String, String>,
}

/// A new value for one key.
#[derive(Deserialize)]
pub struct SettingChange {
    /// The user's file that the setting belongs to; `None` for a global setting.
    file: Option<String>,
    section: String,
    key: String,
    /// `None` removes the key.
    value: Option<Value>,
}

impl Workspace {
    /// Reads all settings. Fails only if the state directory cannot be listed.
    pub fn read_settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        for state_file in self.list_state_files()? {
            let owner = CompanionKind::Settings.parse_owner(&state_file);
            if owner.is_none() && state_file != GLOBAL_FILE {
                continue;
            }
            let result =
                self.resolve_state_path(&state_file).and_then(|path| versioned::read_optional(&path, FORMAT_VERSION));
            match (result.map(Option::unwrap_or_default), owner) {
                (Ok(contents), Some(owner)) => drop(settings.files.insert(owner.to_owned(), contents)),
                (Ok(contents), None) => settings.global = contents,
                (Err(error), _) => {
                    drop(settings.unreadable_files.insert(state_file, self.relativize_paths(&error.message)))
                }
            }
        }
        Ok(settings)
    }

    /// Applies `changes` in order. Changes that belong to a file which has been deleted are dropped.
    ///
    /// # Errors
    /// If a settings file cannot be written, or cannot be read; an unreadable one is never overwritten.
    pub fn update_settings(&self, changes: Vec<SettingChange>) -> Result<()> {
        let _lock = self.lock_for_writing();
        let mut changes_by_path: BTreeMap<PathBuf, Vec<SettingChange>> = BTreeMap::new();
        for change in changes {
            let path = match &change.file {
                Some(owner) if !self.resolve_path(owner)?.exists() => continue,
                Some(owner) => self.resolve_companion_path(CompanionKind::Settings, owner)?,
                None => self.resolve_state_path(GLOBAL_FILE)?,
            };
            changes_by_path.entry(path).or_default().push(change);
        }
        for (path, changes) in changes_by_path {
            let mut contents: SettingsFile = versioned::read_optional(&path, FORMAT_VERSION)?.unwrap_or_default();
            for SettingChange { section, key, value, .. } in changes {
                let section = contents.sections.entry(section).or_default();
                match value {
                    Some(value) => section.insert(key, value),
                    None => section.remove(&key),
                };
            }
            versioned::write(&path, &contents, FORMAT_VERSION)?;
        }
        Ok(())
    }
}
