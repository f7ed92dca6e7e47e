//! Commands to a run, and what its thread does between two steps: pause, keep its pace, and save its progress.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;
use serde::Deserialize;

use super::record::RunState;
use super::run::{Run, SharedState};
use super::simulator_training;
use crate::error::Result;
use crate::monitors::{MonitorSnapshot, MonitoredModel, Sample};

/// The longest delay between two epochs that a pace can cause.
const MAX_EPOCH_DELAY: Duration = Duration::from_secs(60);
/// A running job's progress is saved at most this often, so that little is lost if the manager is killed.
const MIN_AUTOSAVE_INTERVAL: Duration = Duration::from_secs(1);
/// The interval between two autosaves is at least this multiple of the time that one takes.
const AUTOSAVE_COST_RATIO: u32 = 200;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunCommand {
    Pause,
    /// Runs one more epoch, and then pauses.
    StepEpoch,
    Stop,
    /// Sets the limit on epochs a second.
    SetPace(Option<f64>),
    /// Executes the simulator's action with this title.
    ExecuteAction(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Run,
    Pause,
    StepEpoch,
    Stop,
}

pub(super) struct ControlState {
    mode: Mode,
    /// The titles of the simulator's actions that wait for the next step.
    pub pending_actions: Vec<String>,
    last_epoch_start: Instant,
    next_autosave: Instant,
}

impl ControlState {
    pub fn new() -> Self {
        let now = Instant::now();
        Self { mode: Mode::Run, pending_actions: Vec::new(), last_epoch_start: now, next_autosave: now }
    }
}

/// What a job does after [`Run::yield_between_steps`].
#[derive(PartialEq, Eq)]
pub(super) enum NextStep {
    Continue,
    /// The model has been saved, and the job must return.
    Stop,
}

impl SharedState {
    /// Whether the job is about to wait, so that extra work costs it nothing.
    pub fn will_wait(&self, is_epoch_boundary: bool) -> bool {
        match self.control.mode {
            Mode::Run => is_epoch_boundary && self.record.status.pace.is_some(),
            Mode::StepEpoch => is_epoch_boundary,
            Mode::Pause | Mode::Stop => true,
        }
    }

    /// The earliest time at which the pace lets the next epoch start.
    fn get_next_epoch_start(&self) -> Instant {
        let delay = self.record.status.pace.and_then(|pace| Duration::try_from_secs_f64(pace.recip()).ok());
        self.control.last_epoch_start + delay.unwrap_or_default().min(MAX_EPOCH_DELAY)
    }
}

impl Run {
    /// Executes `command`. Only an action on a run that has ended can fail.
    pub fn execute_command(&self, command: RunCommand) -> Result<()> {
        match command {
            RunCommand::Pause => self.set_mode(Mode::Pause),
            RunCommand::StepEpoch => self.set_mode(Mode::StepEpoch),
            RunCommand::Stop => self.request_stop(),
            RunCommand::SetPace(pace) => self.shared.lock().record.status.pace = pace,
            RunCommand::ExecuteAction(title) => {
                let mut shared = self.shared.lock();
                if !shared.record.status.summary.state.is_active() {
                    drop(shared);
                    return simulator_training::execute_action_on_state_file(self, &title);
                }
                shared.control.pending_actions.push(title);
            }
        }
        self.changed.notify_all();
        Ok(())
    }

    /// A stop cannot be withdrawn.
    pub(super) fn set_mode(&self, mode: Mode) {
        let control = &mut self.shared.lock().control;
        if control.mode != Mode::Stop {
            control.mode = mode;
        }
        self.changed.notify_all();
    }

    pub(super) fn request_stop(&self) {
        self.set_mode(Mode::Stop);
        // Cross-validation has no steps between which it would see the mode.
        if self.shared.lock().record.status.request.folds.is_some() {
            self.interrupt.store(true, Ordering::Relaxed);
        }
    }

    /// Calls `save` if the last autosave is long enough ago. An error becomes a note, because the job can continue.
    pub(super) fn autosave_if_due(&self, save: impl FnOnce() -> Result<()>) {
        let start = Instant::now();
        if start >= self.shared.lock().control.next_autosave {
            self.autosave(save);
            let interval = MIN_AUTOSAVE_INTERVAL.max(AUTOSAVE_COST_RATIO * start.elapsed());
            self.shared.lock().control.next_autosave = start + interval;
        }
    }

    fn autosave(&self, save: impl FnOnce() -> Result<()>) {
        if let Err(error) = save() {
            self.add_notes(&[format!("the progress could not be saved: {}", error.message)]);
        }
    }

    /// Called by a training job between two steps. Publishes a snapshot on `sample` and saves the model if that is due,
    /// and blocks while the run is paused or ahead of its pace, unless an action is pending.
    pub(super) fn yield_between_steps(
        &self,
        is_epoch_boundary: bool,
        sample: &Arc<Sample>,
        mut copy_model: impl FnMut() -> Result<MonitoredModel>,
    ) -> Result<NextStep> {
        self.publish_snapshot_if_due(is_epoch_boundary, || {
            Ok(MonitorSnapshot::new(copy_model()?, Ok(sample.clone())))
        })?;
        let mut save = || self.save_output(&copy_model()?.to_bytes()?);
        if self.shared.lock().record.status.summary.completed_count > 0 {
            self.autosave_if_due(&mut save);
        }

        let mut shared = self.shared.lock();
        shared.update_elapsed_time();
        if shared.control.mode == Mode::StepEpoch && is_epoch_boundary {
            shared.control.mode = Mode::Pause;
        }
        let mut is_saved_for_pause = false;
        while shared.control.pending_actions.is_empty() {
            let next_epoch_start = shared.get_next_epoch_start();
            match shared.control.mode {
                Mode::Pause if !is_saved_for_pause => {
                    MutexGuard::unlocked(&mut shared, || self.autosave(&mut save));
                    is_saved_for_pause = true;
                }
                Mode::Pause => {
                    shared.record.status.summary.state = RunState::Paused;
                    self.changed.wait(&mut shared);
                }
                Mode::Run if is_epoch_boundary && Instant::now() < next_epoch_start => {
                    shared.record.status.summary.state = RunState::Running;
                    self.changed.wait_until(&mut shared, next_epoch_start);
                }
                _ => break,
            }
        }
        shared.record.status.summary.state = RunState::Running;
        shared.clock = Instant::now();
        if is_epoch_boundary {
            shared.control.last_epoch_start = shared.clock;
        }
        if shared.control.mode != Mode::Stop {
            return Ok(NextStep::Continue);
        }
        drop(shared);
        save().map(|()| NextStep::Stop)
    }
}
