//! The configuration of a worker.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use sand_driver::BoardOptions;
use sand_pool::{Job, PoolError, Threads};

/// What a worker provides to a job that it rebuilds.
#[derive(Clone, Debug, Default)]
pub struct JobContext {
    /// The client's board, emulated with this host's instruction set.
    pub board: BoardOptions,
    /// Set when the job ends or its client is lost.
    pub stop: Arc<AtomicBool>,
}

/// Rebuilds a job from its [`Job::kind`] and the bytes of [`Job::encode_setup`], neither of which is trusted.
pub type JobBuilder = fn(kind: &str, setup: &[u8], context: &JobContext) -> Result<Arc<dyn Job>, PoolError>;

/// A worker's identity, resources and supported jobs.
pub struct WorkerSettings {
    /// Its name in clients' reports.
    pub name: String,
    /// The number of tasks that it runs concurrently.
    pub threads: Threads,
    /// Its measured speed, reported as [`WorkerInfo::mcups`](crate::wire::WorkerInfo::mcups).
    pub mcups: f64,
    /// Supplies the instruction set. The board's configuration and engine come from each client.
    pub board: BoardOptions,
    /// Rebuilds each kind of job that it supports.
    pub builder: JobBuilder,
    /// Receives each log line. A line may contain arbitrary text from a client.
    pub log: Box<dyn Fn(&str) + Send + Sync>,
}
