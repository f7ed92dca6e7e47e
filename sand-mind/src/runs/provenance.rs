//! Ties a run to the contents of its table and its output file, whatever has since become of their names.

use std::path::PathBuf;

use sand_model::Model;

use super::record::RunRecord;
use super::run::Run;
use crate::error::{ManagerError, Result, reject};
use crate::monitors::MonitoredModel;
use crate::storage::{Digest, write_atomically};
use crate::table_options::TableOptions;

impl Run {
    fn get_output_name(&self) -> Result<String> {
        self.shared
            .lock()
            .record
            .status
            .summary
            .output
            .clone()
            .ok_or_else(|| ManagerError::new("cross-validation writes no model"))
    }

    /// The path that the run writes its model or state to.
    pub(super) fn resolve_output_path(&self) -> Result<PathBuf> {
        self.workspace.resolve_path(&self.get_output_name()?)
    }

    /// Writes `bytes` to the output file, and saves the record.
    pub(super) fn save_output(&self, bytes: &[u8]) -> Result<()> {
        let path = self.resolve_output_path()?;
        let mut shared = self.shared.lock();
        // The record comes first and lists both versions, so that it matches the file if the manager is killed between.
        let previous_digest = shared.record.output_digests.as_mut().and_then(Vec::pop);
        shared.record.output_digests = Some(previous_digest.into_iter().chain([Digest::from_bytes(bytes)]).collect());
        shared.record.save(&self.workspace)?;
        drop(shared);
        write_atomically(&path, bytes)
    }

    /// Makes the present contents of the output file the only ones that belong to the run.
    pub(super) fn record_output_digest(&self) -> Result<()> {
        let digest = self.workspace.get_digest(&self.get_output_name()?)?;
        self.shared.lock().record.output_digests = Some(vec![digest]);
        Ok(())
    }

    /// Returns the name of the run's output file.
    ///
    /// # Errors
    /// If the run has written none, or the file is missing or has been replaced.
    pub fn locate_output(&self) -> Result<String> {
        let name = self.get_output_name()?;
        let expected_digests = self.shared.lock().record.output_digests.clone();
        if expected_digests.as_ref().is_some_and(Vec::is_empty) {
            return reject("this run has not saved a model yet");
        }
        let actual_digest = self.workspace.get_digest(&name)?;
        if expected_digests.is_some_and(|digests| !digests.contains(&actual_digest)) {
            return reject(format!("{name} has been replaced, and is no longer what this run learned"));
        }
        Ok(name)
    }

    /// Loads what the run has learned from its output file. Fails as [`locate_output`](Self::locate_output) does.
    pub(super) fn load_output(&self, record: &RunRecord) -> Result<MonitoredModel> {
        let name = self.locate_output()?;
        let path = self.workspace.resolve_path(&name)?;
        if record.sources.is_none() {
            return Ok(MonitoredModel::Net(Model::load(path)?.into()));
        }
        let bytes = std::fs::read(&path).map_err(ManagerError::from_io("read", &name))?;
        let model = sand_connect::Model::load(&record.compile_simulator()?, &bytes, &Default::default())?;
        Ok(MonitoredModel::Simulator(Box::new(model)))
    }

    /// Returns the run's table options, with the name of a file that has the contents which the run read.
    /// A record without a digest is taken to refer to the file of its name.
    ///
    /// # Errors
    /// If there is no such file.
    pub(super) fn locate_table(&self) -> Result<TableOptions> {
        let shared = self.shared.lock();
        let mut table = shared.record.status.request.table.clone();
        let digest = shared.record.table_digest.clone();
        drop(shared);
        let Some(digest) = digest else { return self.workspace.get_stamp(&table.name).map(|_| table) };
        let Some(name) = self.workspace.find_table(&table.name, &digest) else {
            self.workspace.get_stamp(&table.name)?;
            return reject(format!("{} has changed since this run read it", table.name));
        };
        table.name = name;
        Ok(table)
    }

    /// Returns a message for each of the run's files that is missing or has changed.
    pub(super) fn list_file_warnings(&self) -> Vec<String> {
        let shared = self.shared.lock();
        let summary = &shared.record.status.summary;
        let is_output_expected = !summary.state.is_active() && summary.output.is_some() && summary.completed_count > 0;
        drop(shared);
        let output_error = is_output_expected.then(|| self.locate_output().err()).flatten();
        self.locate_table()
            .err()
            .into_iter()
            .chain(output_error)
            .map(|error| self.workspace.relativize_paths(&error.message))
            .collect()
    }
}
