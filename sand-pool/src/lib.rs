//! Schedules the indexed tasks of a job on threads or remote hosts, and collects their results.
//!
//! ```
//! use std::sync::Arc;
//!
//! use sand_pool::{AlignedBuffer, Job, Pool, PoolError, ResultOrder, Round, Threads, Worker};
//!
//! /// Task `n` multiplies the first payload byte by `n`.
//! struct Multiply;
//!
//! impl Job for Multiply {
//!     fn kind(&self) -> &'static str { "multiply" }
//!     fn encode_setup(&self) -> Result<Vec<u8>, PoolError> { Ok(Vec::new()) }
//!     fn create_worker(self: Arc<Self>) -> Result<Box<dyn Worker>, PoolError> { Ok(Box::new(Multiply)) }
//!     fn validate_result(&self, _: usize, _: &AlignedBuffer) -> Result<(), PoolError> { Ok(()) }
//! }
//!
//! impl Worker for Multiply {
//!     fn run(&mut self, round: &Round, task: usize, result: &mut AlignedBuffer) -> Result<(), PoolError> {
//!         result.assign(&[round.payload[0] * task as u8]);
//!         Ok(())
//!     }
//! }
//!
//! let round = Arc::new(Round { number: 0, payload: [10][..].into() });
//! let mut products = Vec::new();
//! let mut session = Threads::new(2)?.open(Arc::new(Multiply))?;
//! session.run(&round, &[1, 2, 3], ResultOrder::Submission, &mut |_, result| Ok(products.push(result[0])))?;
//! assert_eq!(products, [10, 20, 30]);
//! # Ok::<(), PoolError>(())
//! ```
//!
//! A [`Job`] holds immutable data, such as the training rows. A [`Pool`] opens a [`PoolSession`] for it, which runs any
//! number of rounds. A [`Round`] has one payload, such as the weights, and its tasks are shards or folds. A result
//! depends only on the job, the payload and the task index, so a task can run on any host and more than once.
//!
//! [`Threads`] is the local pool. A network pool wraps a [`ThreadSession`] and leases tasks from its [`TaskQueue`] to
//! remote workers, which rebuild the job from [`Job::kind`] and [`Job::encode_setup`].

mod buffer;
mod distribution;
mod error;
mod group;
mod job;
mod lease;
mod pool;
mod queue;
mod schedule;
mod threads;

pub use buffer::AlignedBuffer;
pub use distribution::{HostShare, WorkDistribution};
pub use error::PoolError;
pub use group::WorkerGroup;
pub use job::{Job, ResultOrder, Round, Worker, run_task};
pub use lease::RemoteWorker;
pub use pool::{Pool, PoolSession, ResultHandler};
pub use queue::TaskQueue;
pub use schedule::TaskAssignment;
pub use threads::{ThreadSession, Threads};

/// Maximum number of threads in a pool. Each thread emulates one board.
pub const MAX_THREADS: usize = 256;
