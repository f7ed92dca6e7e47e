//! The error type of pools, jobs and workers.

use std::error::Error;
use std::io;

/// Why a pool could not run a job. Messages number nodes from 1, as reports do.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum PoolError {
    /// An error of the job, a worker or a result handler. Its owner recovers the original type by downcasting.
    #[error(transparent)]
    Job(Box<dyn Error + Send + Sync>),
    #[error("the number of boards must be from 1 to {max}, not {0}", max = crate::MAX_THREADS)]
    ThreadCount(usize),
    #[error("a layer can be split over boards or MPI, but not over a hub's workers")]
    GroupUnsupported,
    #[error("cannot open a group of {node_count} nodes; the pool has {max_node_count}")]
    GroupSize { node_count: usize, max_node_count: usize },
    #[error("cannot start a thread for node {}: {source}", node_index + 1)]
    ThreadSpawn { node_index: usize, source: io::Error },
    #[error("task {task} panicked")]
    TaskPanicked { task: usize },
    #[error("node {} failed: {cause}", node_index + 1)]
    NodeFailed { node_index: usize, cause: String },
}
