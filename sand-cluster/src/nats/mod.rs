//! Clients and workers that communicate through a NATS server, the hub. It suits shared and unreliable hosts.

mod authentication;
mod banner;
mod config_files;
mod connection;
mod discovery;
mod options;
mod roles;
mod secret;
mod server;
mod transport;

pub use discovery::{HubSpeed, WorkerList, discover_workers, measure_hub};
pub use options::{HubOptions, SecretSource};
pub use roles::{open_pool, run_worker};
pub use server::{DEFAULT_PORT, HubInfo, HubServer, ServerOptions};
