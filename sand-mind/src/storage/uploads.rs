//! Adds a batch of uploaded files to the directory without replacing any file or separating files that belong together.
//!
//! A simulator's two files get the same new name. An ONNX model refers to its external weights by file name, so those
//! cannot be renamed: if their name is taken, the model and its weights are stored as one SAND model file.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use sand_model::Model;
use serde::Serialize;

use super::simulators::get_file_names;
use super::{FileKind, SCRATCH_DIRECTORY, STATE_DIRECTORY, Workspace, list_candidate_names, list_names};
use crate::error::{ManagerError, Result, reject};

/// What became of a batch.
#[derive(Default, Serialize)]
pub struct UploadReport {
    /// The names that the added files have in the directory.
    names: Vec<String>,
    /// A sentence for each file that got another name.
    notes: Vec<String>,
    /// A sentence for each file that was refused.
    errors: Vec<String>,
}

struct UploadBatch<'a> {
    workspace: &'a Workspace,
    staging_directory: PathBuf,
    report: UploadReport,
}

impl Workspace {
    /// Returns the directory in which the files of the batch `batch_id` wait to be committed, and creates it.
    pub fn create_staging_directory(&self, batch_id: u64) -> Result<PathBuf> {
        let directory = self.resolve_state_path(SCRATCH_DIRECTORY)?.join(format!("upload-{batch_id}"));
        fs::create_dir_all(&directory).map_err(ManagerError::from_io("write in", STATE_DIRECTORY))?;
        Ok(directory)
    }

    /// Moves the files of the batch `batch_id` into the directory. A file that is refused does not stop the others.
    pub fn commit_upload(&self, batch_id: u64) -> Result<UploadReport> {
        let _lock = self.lock_for_writing();
        let staging_directory = self.create_staging_directory(batch_id)?;
        let mut batch = UploadBatch { workspace: self, staging_directory, report: UploadReport::default() };
        let result = batch.add_all_files();
        fs::remove_dir_all(&batch.staging_directory)?;
        result.map(|()| batch.report)
    }

    /// Returns the name of a model, other than `excluded_model`, that reads the external weights `weights_name`.
    pub(super) fn find_other_reader(&self, weights_name: &str, excluded_model: &str) -> Result<Option<String>> {
        let reads_weights = |name: &String| {
            name != excluded_model
                && list_external_weights(&self.root().join(name)).iter().any(|name| name == weights_name)
        };
        Ok(self.list_files()?.into_iter().map(|file| file.name).find(reads_weights))
    }
}

/// Lists the names of the weights files that the ONNX model at `path` reads. Any other file has none.
pub(super) fn list_external_weights(path: &Path) -> Vec<String> {
    let is_onnx = path.is_file() && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("onnx"));
    let model = is_onnx.then(|| Model::load(path).ok()).flatten();
    model
        .iter()
        .flat_map(Model::external_files)
        .filter_map(|path| Some(path.file_name()?.to_str()?.to_owned()))
        .collect()
}

impl UploadBatch<'_> {
    fn add_all_files(&mut self) -> Result<()> {
        let mut names = BTreeSet::from_iter(list_names(&self.staging_directory)?);
        let mut merged_weights = Vec::new();
        let mut complete_models = BTreeSet::new();
        for name in names.clone() {
            let weights_names = list_external_weights(&self.staging_directory.join(&name));
            if let Some(taken_name) = weights_names.iter().find(|name| self.workspace.contains(name)) {
                self.add_merged_model(&name, taken_name)?;
                names.remove(&name);
                merged_weights.extend(weights_names);
            } else if !weights_names.is_empty() {
                complete_models.insert(name);
            }
        }
        names.retain(|name| !merged_weights.contains(name));
        // A network comes before its run script in this order.
        while let Some(name) = names.pop_first() {
            let result = match FileKind::from_name(&name)? {
                FileKind::Weights if self.workspace.contains(&name) => {
                    reject(format!("there is already a {name}; add the new one together with its model"))
                }
                FileKind::Model if !complete_models.contains(&name) => self.add_single_model(&name),
                FileKind::Network if get_file_names(&name).is_ok_and(|[_, script]| names.remove(&script)) => {
                    self.add_simulator(&name)
                }
                _ => self.add_file(&name, &name).map(drop),
            };
            self.report.errors.extend(result.err().map(|error| self.workspace.relativize_paths(&error.message)));
        }
        Ok(())
    }

    /// Adds the staged file `name` as `preferred_name`, or with a number, and returns the name that it got.
    fn add_file(&mut self, name: &str, preferred_name: &str) -> Result<String> {
        let new_name = self.workspace.add_file(&self.staging_directory.join(name), preferred_name)?;
        if new_name != name {
            self.report.notes.push(format!("The name {name} is in use, so the new file is {new_name}."));
        }
        self.report.names.push(new_name.clone());
        Ok(new_name)
    }

    /// Adds the network `id` and its run script under the first name that is free for both.
    fn add_simulator(&mut self, id: &str) -> Result<()> {
        let is_free = |names: &[String; 2]| !names.iter().any(|name| self.workspace.contains(name));
        let new_names =
            list_candidate_names(id).filter_map(|id| get_file_names(&id).ok()).find(is_free).unwrap_or_default();
        get_file_names(id)?
            .iter()
            .zip(new_names)
            .try_for_each(|(name, new_name)| self.add_file(name, &new_name).map(drop))
    }

    /// Stores the model `name` with its staged weights as one file, because the name `taken_name` is in use.
    fn add_merged_model(&mut self, name: &str, taken_name: &str) -> Result<()> {
        let path = self.staging_directory.join(name);
        fs::write(&path, Model::load(&path)?.to_bytes()?)?;
        let new_name = self.workspace.add_file(&path, &Path::new(name).with_extension("sand").to_string_lossy())?;
        self.report
            .notes
            .push(format!("There is already a {taken_name}, so the new model and its weights are {new_name}."));
        self.report.names.push(new_name);
        Ok(())
    }

    /// Adds a model that came without external weights, unless it would read those of another model.
    fn add_single_model(&mut self, name: &str) -> Result<()> {
        // Which weights a model reads shows only once it loads, so it is tried under a hidden name beside them.
        let trial = tempfile::Builder::new().prefix(".upload-").suffix(name).tempfile_in(self.workspace.root())?;
        fs::copy(self.staging_directory.join(name), &trial)?;
        for weights_name in list_external_weights(trial.path()) {
            if let Some(owner) = self.workspace.find_other_reader(&weights_name, "")? {
                return reject(format!(
                    "the new {name} would read {weights_name}, which belongs to the earlier {owner}; \
                     add the model together with its own {weights_name}"
                ));
            }
        }
        self.add_file(name, name).map(drop)
    }
}
