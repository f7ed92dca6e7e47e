//! A client on rank 0 and a worker on each other rank. It suits clusters with a scheduler.
//!
//! MPI aborts every rank if one is lost, so here the protocol only balances the load.

mod group;
mod runtime;
mod transport;
mod world;

pub use world::{MpiPool, World};
