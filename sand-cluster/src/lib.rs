//! Distributes the tasks of a [`Job`](sand_pool::Job) over hosts. `docs/cluster.md` is the manual.
//!
//! ```
//! use sand_cluster::wire::{Address, Assembler, Message, frames};
//!
//! // A message that exceeds the frame limit is fragmented and reassembled.
//! let weights = vec![7; 5000];
//! let sent = Message::Round { job: 1, round: 1, number: 1, payload: &weights };
//! let mut assembler = Assembler::default();
//! let mut received = None;
//! for frame in frames(Address(9), 0, &sent, 1024) {
//!     received = assembler.accept(&frame)?.map(|(_, bytes)| bytes.into_owned());
//! }
//! assert_eq!(Message::decode(&received.unwrap())?, sent);
//! # Ok::<(), sand_cluster::wire::WireError>(())
//! ```
//!
//! A client and its workers use one protocol, [`wire`], over either [`nats`] or MPI. The client also computes, and its
//! [`TaskQueue`](sand_pool::TaskQueue) assigns every task, so a job's result is identical whatever happens to workers.

mod client;
mod error;
mod host_name;
#[cfg(feature = "mpi")]
pub mod mpi;
pub mod nats;
mod transport;
pub mod wire;
mod worker;

pub use client::ClusterPool;
pub use error::{AuthenticationFailure, ClusterError, PortOccupant};
pub use host_name::get_host_name;
pub use worker::{JobBuilder, JobContext, WorkerSettings};
