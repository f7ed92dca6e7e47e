//! The client: a pool whose tasks run on local threads and on any workers that request them.

mod context;
mod dispatcher;
mod endpoint;
mod offload;
mod pool;
mod session;
mod statistics;
mod worker_state;

pub(crate) use endpoint::Client;
pub use pool::ClusterPool;
