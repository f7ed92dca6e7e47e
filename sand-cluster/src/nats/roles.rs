//! Connects this process to a hub, as a client or as a worker.

use std::convert::Infallible;

use sand_driver::BoardOptions;
use sand_pool::Threads;

use super::connection::Role;
use super::options::HubOptions;
use super::transport::NatsTransport;
use crate::client::{Client, ClusterPool};
use crate::error::ClusterError;
use crate::host_name::get_host_name;
use crate::worker::{WorkerService, WorkerSettings, spawn_task_threads};

/// Opens a pool of this host's `threads` and the workers of `hub`, which all emulate `board`.
///
/// # Errors
/// If the configuration is invalid, the hub is unreachable, or authentication or authorization fails.
pub fn open_pool(hub: &HubOptions, threads: Threads, board: &BoardOptions) -> Result<ClusterPool, ClusterError> {
    let create_client = |sender| Client::new(sender, get_host_name(), threads, board);
    let (client, transport) = NatsTransport::connect(hub, Role::Client, create_client)?;
    Ok(ClusterPool::new(client, transport))
}

/// Serves the clients of `hub` until the process exits, and reconnects whenever the connection is lost.
///
/// # Errors
/// Those of [`open_pool`] at the start; later, only if authentication fails on reconnecting.
pub fn run_worker(hub: &HubOptions, settings: WorkerSettings) -> Result<Infallible, ClusterError> {
    let name = settings.name.clone();
    let board_count = settings.threads.count();
    let (service, transport) =
        NatsTransport::connect(hub, Role::Worker, |sender| WorkerService::new(sender, settings))?;
    spawn_task_threads(&service)?;
    service.log(&format!("{name} is waiting for jobs from {}; boards: {board_count}", transport.url));
    Err(transport.wait_for_failure())
}
