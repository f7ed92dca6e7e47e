//! Reads, saves, creates and renames simulators, each of which is a network file and a run script.
//!
//! As on the command line, the id of a predefined simulator is its bare name, and that of a user's is `NAME.connect`.

use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;

use sand_connect::limits::MAX_SOURCE_BYTES;
use sand_connect::{Predefined, Source};

use super::{Draft, Workspace, write_atomically};
use crate::error::{ManagerError, Result, reject};

const NETWORK_EXTENSION: &str = ".connect";

/// The text of a network, and that of its run script.
pub type SimulatorTexts = [String; 2];

/// Returns the file names of the network and the run script of the user's simulator `id`.
pub(super) fn get_file_names(id: &str) -> Result<[String; 2]> {
    match id.strip_suffix(NETWORK_EXTENSION) {
        Some(stem) => Ok([id.to_owned(), format!("{stem}.run")]),
        None if Predefined::find(id).is_some() => reject(format!("{id} is predefined; copy it, and change the copy")),
        None => reject(format!("there is no simulator {id:?}")),
    }
}

impl Workspace {
    /// Returns the paths of the network and the run script of the user's simulator `id`.
    pub(super) fn resolve_simulator_paths(&self, id: &str) -> Result<[PathBuf; 2]> {
        let [network, script] = get_file_names(id)?;
        Ok([self.resolve_path(&network)?, self.resolve_path(&script)?])
    }

    /// Reads the network and the run script of the simulator `id`. A missing script is read as empty.
    pub fn read_simulator(&self, id: &str) -> Result<[Source; 2]> {
        if let Some(predefined) = Predefined::find(id) {
            return Ok(predefined.sources());
        }
        let [network, script] = get_file_names(id)?;
        let script = if self.contains(&script) { self.read_source(&script)? } else { Source::new(script, "") };
        Ok([self.read_source(&network)?, script])
    }

    fn read_source(&self, name: &str) -> Result<Source> {
        let mut bytes = Vec::new();
        File::open(self.resolve_path(name)?)
            .and_then(|file| file.take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(ManagerError::from_io("read", name))?;
        if bytes.len() > MAX_SOURCE_BYTES {
            return reject(format!("{name} is larger than 1 MiB, the limit of a CONNECT source"));
        }
        Ok(Source::new(name, String::from_utf8_lossy(&bytes)))
    }

    /// Writes the texts that `draft` has edited to the files of the simulator `id`.
    ///
    /// # Errors
    /// If one of those files has changed since the draft was started, or a text is over the size limit.
    pub fn save_simulator(&self, id: &str, draft: &Draft) -> Result<()> {
        let _lock = self.lock_for_writing();
        let Draft { texts, base_texts } = draft;
        let paths = self.resolve_simulator_paths(id)?;
        let stored = self.read_simulator(id)?;
        let is_edited = |&index: &usize| texts[index] != base_texts[index] && texts[index] != stored[index].text;
        let edited_indices: Vec<usize> = (0..texts.len()).filter(is_edited).collect();
        if let Some(&index) = edited_indices.iter().find(|&&index| stored[index].text != base_texts[index]) {
            let name = &stored[index].name;
            return reject(format!(
                "{name} was changed elsewhere, so it is not saved; Copy keeps your text, and Revert loads the file"
            ));
        }
        check_sizes(texts)?;
        edited_indices.into_iter().try_for_each(|index| write_atomically(&paths[index], texts[index].as_bytes()))?;
        self.remove_saved_draft(id, texts)
    }

    /// Creates a simulator called `name` from `texts`, and returns its id. Fails if either of its files exists.
    pub fn create_simulator(&self, name: &str, texts: &SimulatorTexts) -> Result<String> {
        let _lock = self.lock_for_writing();
        check_sizes(texts)?;
        let id = self.claim_simulator_id(name)?;
        let [network_path, script_path] = self.resolve_simulator_paths(&id)?;
        write_atomically(&script_path, texts[1].as_bytes())?;
        write_atomically(&network_path, texts[0].as_bytes()).inspect_err(|_| drop(fs::remove_file(&script_path)))?;
        Ok(id)
    }

    /// Renames the simulator `id` to `new_name` with its settings and its draft, and returns its new id.
    pub fn rename_simulator(&self, id: &str, new_name: &str) -> Result<String> {
        let _lock = self.lock_for_writing();
        let [old_network, old_script] = self.resolve_simulator_paths(id)?;
        let new_id = self.claim_simulator_id(new_name)?;
        let [new_network, new_script] = self.resolve_simulator_paths(&new_id)?;
        fs::rename(&old_network, &new_network).map_err(ManagerError::from_io("rename", id))?;
        if old_script.exists() {
            fs::rename(&old_script, &new_script)
                .inspect_err(|_| drop(fs::rename(&new_network, &old_network)))
                .map_err(ManagerError::from_io("rename", old_script.display()))?;
        }
        self.rename_companions(id, &new_id)?;
        Ok(new_id)
    }

    /// Returns the id for a new simulator called `name`, once nothing of an earlier one with that id is left.
    fn claim_simulator_id(&self, name: &str) -> Result<String> {
        let stem = name.trim().trim_end_matches(NETWORK_EXTENSION);
        if stem.is_empty() {
            return reject("a simulator needs a name");
        }
        let id = format!("{stem}{NETWORK_EXTENSION}");
        self.resolve_simulator_paths(&id)?;
        if let Some(existing) = get_file_names(&id)?.iter().find(|name| self.contains(name)) {
            return reject(format!("{existing} exists already; choose another name"));
        }
        self.discard_orphaned_companions()?;
        Ok(id)
    }
}

fn check_sizes(texts: &SimulatorTexts) -> Result<()> {
    match texts.iter().find(|text| text.len() > MAX_SOURCE_BYTES) {
        Some(text) => reject(format!("the text has {} bytes; the limit of a CONNECT source is 1 MiB", text.len())),
        None => Ok(()),
    }
}
