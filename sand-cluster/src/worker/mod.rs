//! The worker: accepts the jobs that clients offer, and requests and runs their tasks.

mod active_job;
mod download;
mod endpoint;
mod executor;
mod service;
mod settings;

pub(crate) use executor::spawn_task_threads;
pub(crate) use service::WorkerService;
pub use settings::{JobBuilder, JobContext, WorkerSettings};
