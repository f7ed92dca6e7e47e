//! The interface that a parallel computation implements.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use crate::buffer::AlignedBuffer;
use crate::error::PoolError;

/// A computation that is divided into independent, deterministic tasks.
pub trait Job: Send + Sync + 'static {
    /// The identifier by which a remote worker selects the decoder for [`encode_setup`](Self::encode_setup).
    fn kind(&self) -> &'static str;

    /// Serializes everything that a remote worker needs to rebuild the job. Local pools never call it.
    ///
    /// # Errors
    /// If the job cannot be serialized; a pool that tolerates the loss of hosts then runs it locally.
    fn encode_setup(&self) -> Result<Vec<u8>, PoolError>;

    /// Creates the state of one thread, such as its board.
    ///
    /// # Errors
    /// If that state cannot be created; the task that needed it fails with this error.
    fn create_worker(self: Arc<Self>) -> Result<Box<dyn Worker>, PoolError>;

    /// Validates a remote worker's `result` for `task` before it is accepted.
    ///
    /// # Errors
    /// If `result` is malformed.
    fn validate_result(&self, task: usize, result: &AlignedBuffer) -> Result<(), PoolError>;

    /// Polled while the calling thread waits for remote workers.
    ///
    /// # Errors
    /// If the job was stopped; the round ends with this error.
    fn check_stop(&self) -> Result<(), PoolError> {
        Ok(())
    }
}

/// Runs the tasks of a job, one at a time.
pub trait Worker: Send {
    /// Runs `task` of `round` and overwrites `result`.
    ///
    /// # Errors
    /// If the task fails, or if the payload or `task` is invalid: both may come from another host.
    fn run(&mut self, round: &Round, task: usize, result: &mut AlignedBuffer) -> Result<(), PoolError>;
}

/// The input that all tasks of one round share.
#[derive(Clone, Debug, Default)]
pub struct Round {
    /// Unique within a session, so that a worker can cache what it derives from the payload.
    pub number: u64,
    /// Bytes in a format that the job defines.
    pub payload: AlignedBuffer,
}

/// The order in which the results of a round are delivered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ResultOrder {
    /// The order of the task list, so that floating-point sums are reproducible.
    #[default]
    Submission,
    /// The order in which tasks complete.
    Completion,
}

/// Runs `task` on `worker`, which is created if it is `None` and dropped if the task fails.
///
/// # Errors
/// Those of [`Job::create_worker`] and [`Worker::run`]. A panic becomes [`PoolError::TaskPanicked`], because an
/// unreported one would block the round forever.
pub fn run_task(
    job: &Arc<dyn Job>,
    worker: &mut Option<Box<dyn Worker>>,
    round: &Round,
    task: usize,
    result: &mut AlignedBuffer,
) -> Result<(), PoolError> {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let mut active_worker = worker.take().map_or_else(|| job.clone().create_worker(), Ok)?;
        active_worker.run(round, task, result)?;
        *worker = Some(active_worker);
        Ok(())
    }));
    outcome.unwrap_or_else(|_| Err(PoolError::TaskPanicked { task }))
}
