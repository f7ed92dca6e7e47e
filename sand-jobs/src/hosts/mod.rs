//! Where training and cross-validation run: on local threads, with a hub's workers, or on MPI ranks.
//!
//! ```
//! use sand_jobs::hosts::{RemoteHosts, Venue};
//!
//! let venue = Venue { threads: None, remote_hosts: RemoteHosts::None };
//! let pool = venue.open(&Default::default())?.expect("only an MPI rank other than 0 gets no pool");
//! assert!(pool.work_distribution(1.0).is_none());
//! # Ok::<(), sand_jobs::JobError>(())
//! ```

mod kinds;
mod venue;
mod worker;

pub use kinds::build_job;
pub use sand_cluster::nats::{
    DEFAULT_PORT, HubInfo, HubOptions, HubServer, HubSpeed, SecretSource, ServerOptions, WorkerList, discover_workers,
    measure_hub,
};
pub use sand_cluster::wire::WorkerInfo;
pub use sand_cluster::{AuthenticationFailure, ClusterError, JobContext};
pub use venue::{RemoteHosts, Venue};
pub use worker::{WorkerOptions, run_worker};
