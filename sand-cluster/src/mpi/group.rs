//! A worker group with one node on each rank. Its rounds take microseconds, so ranks use blocking MPI calls directly.
//!
//! Rank 0 sends each node an `Offer`, the setup's `Chunk`s, any number of `Round`s, and `End`. A node answers each
//! `Round` with a `TaskResult` or a `Reject`.

use std::sync::Arc;

use mpi::Rank;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};
use sand_driver::BoardOptions;
use sand_pool::{AlignedBuffer, Job, PoolError, Round, Worker, WorkerGroup, run_task};

use super::runtime::{AbortOnPanic, GROUP_TAG, MpiLock};
use crate::transport::{CHUNK_BYTES, lock};
use crate::wire::{Address, Frame, HEADER_BYTES, MAX_MESSAGE_BYTES, Message, WireError, frames, truncate_text};
use crate::worker::{JobBuilder, JobContext};

fn send_message(world: &SimpleCommunicator, rank: usize, message: &Message) {
    for frame in frames(Address(world.rank() as u64), 0, message, HEADER_BYTES + MAX_MESSAGE_BYTES) {
        world.process_at_rank(rank as Rank).send_with_tag(&frame[..], GROUP_TAG);
    }
}

/// Blocks for the next message from `rank`, which borrows from `buffer`.
fn receive_message<'a>(
    world: &SimpleCommunicator,
    rank: usize,
    buffer: &'a mut Vec<u8>,
) -> Result<Message<'a>, WireError> {
    *buffer = world.process_at_rank(rank as Rank).receive_vec_with_tag(GROUP_TAG).0;
    Message::decode(Frame::decode(buffer)?.payload)
}

/// Rank 0's side of a group.
pub(super) struct RankGroup {
    mpi_lock: MpiLock,
    job: Arc<dyn Job>,
    root_worker: Option<Box<dyn Worker>>,
    node_count: usize,
}

impl RankGroup {
    pub fn open(
        mpi_lock: MpiLock,
        job: Arc<dyn Job>,
        node_count: usize,
        board: &BoardOptions,
    ) -> Result<Self, PoolError> {
        let setup = job.encode_setup()?;
        let total_bytes = setup.len() as u64;
        let offer = Message::Offer { job: 0, client_name: "", kind: job.kind(), board: board.into(), last_lease: 0 };
        let universe = lock(&mpi_lock);
        for rank in 1..node_count {
            send_message(&universe.world(), rank, &offer);
            for (offset, bytes) in (0..).step_by(CHUNK_BYTES).zip(setup.chunks(CHUNK_BYTES)) {
                send_message(&universe.world(), rank, &Message::Chunk { job: 0, offset, total_bytes, bytes });
            }
        }
        drop(universe);
        Ok(Self { mpi_lock, job, root_worker: None, node_count })
    }
}

impl WorkerGroup for RankGroup {
    fn exchange(&mut self, requests: &mut [Round], replies: &mut [AlignedBuffer]) -> Result<(), PoolError> {
        let universe = lock(&self.mpi_lock);
        let world = universe.world();
        for (rank, Round { number, payload }) in requests.iter().enumerate().skip(1) {
            send_message(&world, rank, &Message::Round { job: 0, round: 0, number: *number, payload });
        }
        let mut outcome = run_task(&self.job, &mut self.root_worker, &requests[0], 0, &mut replies[0]);
        let mut buffer = Vec::new();
        for (rank, reply) in replies.iter_mut().enumerate().skip(1) {
            let fail = |cause: String| Err(PoolError::NodeFailed { node_index: rank, cause });
            let node_outcome = match receive_message(&world, rank, &mut buffer) {
                Ok(Message::TaskResult { result, .. }) => {
                    reply.assign(result);
                    self.job.validate_result(rank, reply)
                }
                Ok(Message::Reject { reason, .. }) => fail(reason.to_owned()),
                Ok(_) => fail(format!("rank {rank} sent neither a result nor a rejection")),
                Err(error) => fail(format!("the reply of rank {rank} is invalid: {error}")),
            };
            outcome = outcome.and(node_outcome);
        }
        outcome
    }

    fn remote_worker_count(&self) -> usize {
        self.node_count - 1
    }
}

impl Drop for RankGroup {
    fn drop(&mut self) {
        // After a panic during a round, a node would block forever on sending its reply.
        drop(AbortOnPanic(self.mpi_lock.clone()));
        let universe = lock(&self.mpi_lock);
        (1..self.node_count).for_each(|rank| send_message(&universe.world(), rank, &Message::End { job: 0 }));
    }
}

/// If rank 0 has opened a group, serves as one of its nodes until the group ends.
pub(super) fn serve_pending_group(world: &SimpleCommunicator, builder: JobBuilder, local_board: &BoardOptions) {
    if world.process_at_rank(0).immediate_probe_with_tag(GROUP_TAG).is_none() {
        return;
    }
    let mut buffer = Vec::new();
    let mut job_kind = String::new();
    let mut context = JobContext::default();
    let mut setup = Vec::new();
    // Built at the first round, when the setup is complete.
    let mut job = None;
    let mut worker = None;
    let mut round = Round::default();
    let mut result = AlignedBuffer::default();
    loop {
        match receive_message(world, 0, &mut buffer) {
            Ok(Message::Offer { kind, board, .. }) => {
                job_kind = kind.into();
                context.board = board.to_options(local_board);
            }
            Ok(Message::Chunk { bytes, .. }) => setup.extend_from_slice(bytes),
            Ok(Message::Round { number, payload, .. }) => {
                round.number = number;
                round.payload.assign(payload);
                let build_job =
                    || builder(&job_kind, &std::mem::take(&mut setup), &context).map_err(|error| error.to_string());
                let outcome = job.get_or_insert_with(build_job).clone().and_then(|job| {
                    let node_index = world.rank() as usize;
                    run_task(&job, &mut worker, &round, node_index, &mut result).map_err(|error| error.to_string())
                });
                let reply = match &outcome {
                    Ok(()) => {
                        Message::TaskResult { job: 0, lease: 0, queued_micros: 0, run_micros: 0, result: &result }
                    }
                    Err(reason) => Message::Reject { job: 0, worker_name: "", reason: truncate_text(reason) },
                };
                send_message(world, 0, &reply);
            }
            Ok(_) => return,
            Err(error) => {
                // Rank 0 would otherwise wait forever for this node's reply.
                eprintln!("error: rank {} cannot decode a message from rank 0: {error}", world.rank());
                world.abort(1)
            }
        }
    }
}
