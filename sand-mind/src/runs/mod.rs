//! The registry of a directory's runs. Each run works on a thread of the server, so it continues without a page.

mod continuation;
mod control;
mod cross_validation;
mod monitoring;
mod net_training;
mod provenance;
mod record;
mod request;
mod run;
mod simulator_training;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use continuation::ResumeOptions;
pub use control::RunCommand;
pub use monitoring::MonitorQuery;
use parking_lot::Mutex;
use record::{RunListEntry, RunRecord};
use request::Learner;
pub use request::{Hub, RunParameters, RunRequest};
use run::Run;
use sand_connect::Source;

use crate::command_line::CommandLine;
use crate::error::{ManagerError, Result, reject};
use crate::storage::{TrashEntry, Workspace, write_atomically};

/// The limit on runs that are running or paused at one time.
const MAX_ACTIVE_RUN_COUNT: usize = 8;
/// How long a manager that is shutting down waits for its runs to write their checkpoints.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(5);
/// The state file that holds the highest id given so far, so that a deleted run can be restored under its own.
const LAST_ID_FILE: &str = "last-run";

pub struct RunRegistry {
    workspace: Arc<Workspace>,
    runs: Mutex<BTreeMap<u64, Arc<Run>>>,
    /// The error message of each record that cannot be read, by run id.
    unreadable_records: Mutex<BTreeMap<u64, String>>,
}

impl RunRegistry {
    /// Loads the runs of `workspace`. Fails only if its state directory cannot be listed.
    pub fn open(workspace: Arc<Workspace>) -> Result<Self> {
        let registry = Self { workspace, runs: Mutex::default(), unreadable_records: Mutex::default() };
        registry.load_new_records()?;
        Ok(registry)
    }

    /// Loads the records that are not registered yet, such as those restored from the trash.
    pub fn load_new_records(&self) -> Result<()> {
        let mut runs = self.runs.lock();
        let mut unreadable_records = BTreeMap::new();
        for id in self.workspace.list_state_files()?.iter().filter_map(|name| RunRecord::parse_id(name)) {
            if let Entry::Vacant(entry) = runs.entry(id) {
                match RunRecord::load(&self.workspace, id) {
                    Ok(record) => drop(entry.insert(Run::new(self.workspace.clone(), record))),
                    Err(error) => drop(unreadable_records.insert(id, self.workspace.relativize_paths(&error.message))),
                }
            }
        }
        *self.unreadable_records.lock() = unreadable_records;
        Ok(())
    }

    /// Lists the runs, latest first.
    pub fn list_runs(&self) -> Vec<RunListEntry> {
        self.runs.lock().values().rev().map(|run| run.shared.lock().record.status.to_list_entry()).collect()
    }

    /// The error message of each record that cannot be read, by its name in the state directory.
    pub fn list_unreadable_files(&self) -> BTreeMap<String, String> {
        self.unreadable_records
            .lock()
            .iter()
            .map(|(&id, message)| (RunRecord::get_file_name(id), message.clone()))
            .collect()
    }

    /// Returns the run `id`, and frees the monitor snapshots of the other runs that have ended.
    pub fn get_run(&self, id: u64) -> Result<Arc<Run>> {
        let runs = self.runs.lock();
        runs.iter().filter(|(other_id, _)| **other_id != id).for_each(|(_, run)| run.release_snapshot());
        runs.get(&id).cloned().ok_or_else(|| ManagerError::new(format!("there is no run {id}")))
    }

    fn get_next_id(&self, runs: &BTreeMap<u64, Arc<Run>>) -> u64 {
        let stored_path = self.workspace.resolve_state_path(LAST_ID_FILE).ok();
        let stored_id = stored_path.and_then(|path| std::fs::read_to_string(path).ok()?.parse().ok());
        let unreadable_id = self.unreadable_records.lock().keys().next_back().copied();
        stored_id.max(runs.keys().next_back().copied()).max(unreadable_id).unwrap_or(0).saturating_add(1)
    }

    fn choose_output_name(&self, request: &RunRequest, id: u64) -> Option<String> {
        request.suggest_output_name(id).map(|name| self.workspace.find_free_name(&name))
    }

    /// Returns the command line of the run that `request` would start.
    pub fn preview_command(&self, request: &RunRequest) -> CommandLine {
        let id = self.get_next_id(&self.runs.lock());
        request.to_command_line(self.choose_output_name(request, id).as_deref())
    }

    /// Starts a run of at most `pace` epochs a second, and returns its id.
    ///
    /// # Errors
    /// If the table is missing, the options are invalid, the simulator has errors, or too many runs are active.
    pub fn start_run(&self, request: RunRequest, pace: Option<f64>) -> Result<u64> {
        let sources = request.get_simulator_id().map(|id| self.workspace.read_simulator(id)).transpose()?;
        self.start_with_sources(request, sources, pace)
    }

    fn start_with_sources(&self, request: RunRequest, sources: Option<[Source; 2]>, pace: Option<f64>) -> Result<u64> {
        self.workspace.get_stamp(&request.table.name)?;
        request.validate(sources.as_ref())?;
        let mut runs = self.runs.lock();
        check_capacity(&runs)?;
        let id = self.get_next_id(&runs);
        write_atomically(&self.workspace.resolve_state_path(LAST_ID_FILE)?, id.to_string().as_bytes())?;
        let output = self.choose_output_name(&request, id);
        let mut record = RunRecord::new(id, request, output, sources);
        record.status.pace = pace;
        let run = Run::new(self.workspace.clone(), record);
        run.spawn_job()?;
        runs.insert(id, run);
        Ok(id)
    }

    /// Updates the runs of the simulator `old_id` after it has been renamed to `new_id`.
    pub fn rename_simulator(&self, old_id: &str, new_id: &str) -> Result<()> {
        for run in self.runs.lock().values() {
            let record = &mut run.shared.lock().record;
            if let Learner::Simulator { id, .. } = &mut record.status.request.learner
                && id == old_id
            {
                new_id.clone_into(id);
                record.status.update_from_request();
                record.save(&self.workspace)?;
            }
        }
        Ok(())
    }

    /// Moves the run `id` to the trash, with its checkpoint and the file that it has written. Fails if it is active.
    pub fn delete_run(&self, id: u64) -> Result<TrashEntry> {
        let run = self.get_run(id)?;
        let mut runs = self.runs.lock();
        if run.get_state().is_active() {
            return reject("stop the run before you delete it");
        }
        let output_paths = run.locate_output().and_then(|name| self.workspace.list_paths_to_delete(&name));
        let mut paths = output_paths.unwrap_or_default();
        paths.push(self.workspace.resolve_state_path(&RunRecord::get_file_name(id))?);
        paths.push(RunRecord::resolve_checkpoint_path(&self.workspace, id)?);
        let entry = self.workspace.move_to_trash(&paths)?;
        runs.remove(&id);
        Ok(entry)
    }

    /// Stops every run, and waits up to [`SHUTDOWN_TIMEOUT`] for them to end.
    pub fn stop_all(&self) {
        let runs = self.runs.lock();
        let deadline = Instant::now() + SHUTDOWN_TIMEOUT;
        runs.values().for_each(|run| run.request_stop());
        runs.values().for_each(|run| run.wait_until_ended(deadline));
    }
}

fn check_capacity(runs: &BTreeMap<u64, Arc<Run>>) -> Result<()> {
    if runs.values().filter(|run| run.get_state().is_active()).count() >= MAX_ACTIVE_RUN_COUNT {
        return reject(format!(
            "{MAX_ACTIVE_RUN_COUNT} runs are running or paused, which is the limit; stop one first"
        ));
    }
    Ok(())
}
