//! The interface that local and network schedulers implement.

use std::sync::Arc;

use crate::buffer::AlignedBuffer;
use crate::distribution::WorkDistribution;
use crate::error::PoolError;
use crate::group::WorkerGroup;
use crate::job::{Job, ResultOrder, Round};

/// Receives a task index and its result, on the thread that runs the round. An error ends the round.
pub type ResultHandler<'a> = dyn FnMut(usize, &AlignedBuffer) -> Result<(), PoolError> + 'a;

/// A job that is open on a pool.
pub trait PoolSession: Send {
    /// Runs the tasks whose indices are in `tasks`, and passes each result to `on_result` exactly once.
    ///
    /// # Errors
    /// The first error in `order`, of a task or of `on_result`. The session stays usable.
    fn run(
        &mut self,
        round: &Arc<Round>,
        tasks: &[usize],
        order: ResultOrder,
        on_result: &mut ResultHandler,
    ) -> Result<(), PoolError>;

    /// The number of remote workers whose results were used so far.
    fn remote_worker_count(&self) -> usize;
}

/// Threads or hosts that run jobs.
pub trait Pool: Send + Sync {
    /// Opens a session for `job`, which ends when it is dropped.
    ///
    /// # Errors
    /// If the pool cannot run `job`.
    fn open(&self, job: Arc<dyn Job>) -> Result<Box<dyn PoolSession>, PoolError>;

    /// Removes and returns the pending messages about remote workers. Call it after each epoch or fold, and at the end.
    fn take_notes(&self) -> Vec<String> {
        Vec::new()
    }

    /// How the tasks of all sessions so far, which took `elapsed_seconds`, were distributed. `None` for a local pool.
    fn work_distribution(&self, _elapsed_seconds: f64) -> Option<WorkDistribution> {
        None
    }

    /// The maximum number of nodes in a [`WorkerGroup`].
    fn max_node_count(&self) -> usize {
        1
    }

    /// Opens a group of `node_count` nodes for `job`, which ends when it is dropped.
    ///
    /// # Errors
    /// [`PoolError::GroupUnsupported`] from a pool that may lose hosts, or the error of a node that cannot start.
    fn open_group(&self, _job: Arc<dyn Job>, _node_count: usize) -> Result<Box<dyn WorkerGroup>, PoolError> {
        Err(PoolError::GroupUnsupported)
    }
}
