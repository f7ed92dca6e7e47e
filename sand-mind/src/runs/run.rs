//! One run: the state that its thread shares with the server, and the start and the end of its job.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use parking_lot::{Condvar, Mutex};
use sand_data::Dataset;
use sand_jobs::JobError;
use sand_jobs::board::BoardRequest;
use sand_jobs::train::CheckpointOptions;
use sand_train::Context;
use serde::Serialize;
use serde_json::Value;

use super::control::ControlState;
use super::monitoring::SnapshotExchange;
use super::record::{RunRecord, RunState};
use super::request::{Learner, RunRequest};
use super::{cross_validation, net_training, simulator_training};
use crate::error::{ManagerError, Result, reject};
use crate::monitors::MonitorSnapshot;
use crate::storage::{Digest, Workspace};

pub struct Run {
    pub(super) workspace: Arc<Workspace>,
    pub(super) shared: Mutex<SharedState>,
    /// Notified when a command arrives, and when the job ends.
    pub(super) changed: Condvar,
    /// The snapshot that is drawn. It has its own lock, taken before `shared`, so that training never waits for a plot.
    pub(super) displayed_snapshot: Mutex<Option<MonitorSnapshot>>,
    /// Makes the job write its checkpoint and return.
    pub(super) interrupt: Arc<AtomicBool>,
}

/// What both the job's thread and the server's threads read and write.
pub(super) struct SharedState {
    pub record: RunRecord,
    pub control: ControlState,
    pub snapshots: SnapshotExchange,
    /// The time up to which the record's `seconds` have been counted.
    pub clock: Instant,
}

impl SharedState {
    /// Adds the time since the last call to the run's working time.
    pub fn update_elapsed_time(&mut self) {
        let now = Instant::now();
        self.record.status.summary.seconds += (now - std::mem::replace(&mut self.clock, now)).as_secs_f64();
    }
}

/// How a job ended, if it did not fail.
pub(super) enum JobOutcome {
    /// With its report.
    Finished(Value),
    Stopped,
}

impl JobOutcome {
    pub fn from_result(result: Result<impl Serialize, JobError>) -> Result<Self> {
        match result {
            Err(JobError::Interrupted(_)) => Ok(Self::Stopped),
            // The library's remedy is for the command line.
            Err(JobError::Checkpoint { cause, .. }) => {
                reject(format!("this run cannot be resumed: {cause}; restore its files, or start a new run"))
            }
            result => Ok(Self::Finished(serde_json::to_value(result?)?)),
        }
    }
}

impl Run {
    pub(super) fn new(workspace: Arc<Workspace>, record: RunRecord) -> Arc<Self> {
        let shared = SharedState {
            record,
            control: ControlState::new(),
            snapshots: SnapshotExchange::new(),
            clock: Instant::now(),
        };
        Arc::new(Self {
            workspace,
            shared: Mutex::new(shared),
            changed: Condvar::new(),
            displayed_snapshot: Mutex::default(),
            interrupt: Arc::default(),
        })
    }

    pub(super) fn get_state(&self) -> RunState {
        self.shared.lock().record.status.summary.state
    }

    /// Returns a copy of the record.
    pub fn get_record(&self) -> RunRecord {
        self.shared.lock().record.clone()
    }

    pub(super) fn create_context(&self, request: &RunRequest) -> Result<Context> {
        let board = BoardRequest::default().to_options()?;
        Ok(Context { seed: request.seed, devices: board.into(), stop: self.interrupt.clone(), ..Context::default() })
    }

    /// The job resumes from the run's checkpoint whenever there is one.
    pub(super) fn get_checkpoint_options(&self) -> Result<CheckpointOptions> {
        let path = RunRecord::resolve_checkpoint_path(&self.workspace, self.shared.lock().record.status.summary.id)?;
        Ok(CheckpointOptions { resume: path.is_file(), path: Some(path), every: None })
    }

    /// Adds those of `notes` that the run does not have yet.
    pub(super) fn add_notes(&self, notes: &[String]) {
        let known_notes = &mut self.shared.lock().record.status.notes;
        // Notes on checkpoints tell the command line's user what the page's Go on button does.
        for note in
            notes.iter().map(|note| self.workspace.relativize_paths(note)).filter(|note| !note.contains(".checkpoint"))
        {
            if !known_notes.contains(&note) {
                known_notes.push(note);
            }
        }
    }

    pub(super) fn set_progress(&self, completed_count: u64, completed_fraction: Option<f64>) {
        let summary = &mut self.shared.lock().record.status.summary;
        summary.completed_count = completed_count;
        summary.completed_fraction = completed_fraction;
    }

    /// Records which table the job has accepted: its `digest`, and the names of its `targets`.
    pub(super) fn set_table(&self, digest: Digest, targets: Vec<String>) {
        let record = &mut self.shared.lock().record;
        record.status.summary.targets = targets;
        record.table_digest = Some(digest);
    }

    /// Starts the job on a new thread, from the run's checkpoint if it has one.
    pub(super) fn spawn_job(self: &Arc<Self>) -> Result<()> {
        let has_checkpoint = self.get_checkpoint_options()?.resume;
        let mut shared = self.shared.lock();
        shared.record.save(&self.workspace)?;
        self.interrupt.store(false, Ordering::Relaxed);
        let request = shared.record.status.request.clone();
        let run = self.clone();
        std::thread::Builder::new().stack_size(crate::THREAD_STACK_BYTES).spawn(move || {
            let result = catch_unwind(AssertUnwindSafe(|| run.execute_job(&request)));
            run.finish_job(result.unwrap_or_else(|_| Err(ManagerError::from_panic())));
        })?;
        if !has_checkpoint {
            shared.record.curves = Default::default();
        }
        shared.record.status.summary.state = RunState::Running;
        shared.record.status.error = None;
        shared.control = ControlState::new();
        shared.clock = Instant::now();
        Ok(())
    }

    fn execute_job(&self, request: &RunRequest) -> Result<JobOutcome> {
        let table_digest = self.workspace.get_digest(&request.table.name)?;
        let outcome = match (&request.folds, request.get_effective_learner()) {
            (Some(folds), _) => return cross_validation::cross_validate(self, request, folds, table_digest),
            (None, Learner::Net(recipe)) => net_training::train(self, request, *recipe, table_digest)?,
            (None, Learner::Simulator { .. }) => simulator_training::train(self, request, table_digest)?,
        };
        self.record_output_digest()?;
        Ok(outcome)
    }

    fn finish_job(&self, result: Result<JobOutcome>) {
        let mut shared = self.shared.lock();
        shared.update_elapsed_time();
        shared.snapshots.invalidate();
        let status = &mut shared.record.status;
        status.summary.state = match result {
            Ok(JobOutcome::Stopped) => RunState::Stopped,
            Ok(JobOutcome::Finished(report)) => {
                status.report = Some(report);
                status.summary.completed_fraction = Some(1.0);
                RunState::Finished
            }
            Err(error) => {
                status.error = Some(self.workspace.relativize_paths(&error.message));
                RunState::Failed
            }
        };
        if let Err(error) = shared.record.save(&self.workspace) {
            shared.record.status.notes.push(self.workspace.relativize_paths(&error.message));
        }
        self.changed.notify_all();
    }

    /// Blocks until the job has ended, or until `deadline`.
    pub(super) fn wait_until_ended(&self, deadline: Instant) {
        let is_active = |shared: &mut SharedState| shared.record.status.summary.state.is_active();
        self.changed.wait_while_until(&mut self.shared.lock(), is_active, deadline);
    }
}

pub(super) fn list_target_names(dataset: &Dataset) -> Vec<String> {
    dataset.roles().targets.iter().map(|&column| dataset.table().columns()[column].name.clone()).collect()
}
