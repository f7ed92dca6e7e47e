//! Tests of the manager's server, over HTTP on a temporary directory.

mod authorization;
mod files;
mod provenance;
mod runs;
mod server;
mod stored;
