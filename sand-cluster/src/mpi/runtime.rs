//! The process's MPI runtime, and the message tags that this crate uses on it.

use std::sync::{Arc, Mutex};
use std::thread;

use mpi::Tag;
use mpi::environment::Universe;
use mpi::traits::Communicator;

use crate::transport::lock;

/// Tags a frame between the client and a worker. An empty frame is the last that a rank sends.
pub(super) const FRAME_TAG: Tag = 0;
/// Tags a message between the nodes of a worker group.
pub(super) const GROUP_TAG: Tag = 1;

/// Must be held for every MPI call, because MPI serves one thread at a time. Dropping the last clone finalizes MPI.
pub(super) type MpiLock = Arc<Mutex<Universe>>;

/// Aborts every rank if it is dropped during a panic. Finalizing would deadlock with ranks that wait for this one.
pub(super) struct AbortOnPanic(pub MpiLock);

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if thread::panicking() {
            lock(&self.0).world().abort(1);
        }
    }
}
