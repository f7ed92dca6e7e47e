//! Runs jobs on real processes and a real `nats-server`, with injected faults. Each must give the bytes of a local run.
//!
//! No test depends on the machine's speed. A scenario that needs a worker to take part, or a fault to occur during a
//! job, is repeated until that has happened, and its results are checked in every attempt.

mod authentication;
mod failures;
mod hub;
mod jobs;
mod messages;
mod monitor;
#[cfg(feature = "mpi")]
mod mpi;
mod privacy;
mod process;
mod sandbox;
mod slurm;
