//! Stateful nodes for model parallelism, and their implementation on threads.

use std::sync::Arc;
use std::time::Instant;
use std::{mem, thread};

use crossbeam::channel::{Receiver, Sender, bounded};

use crate::buffer::AlignedBuffer;
use crate::error::PoolError;
use crate::job::{Job, Round, Worker};
use crate::queue::SPIN_DURATION;

/// A job whose task `n` always runs on the same [`Worker`], node `n`. Node 0 is the calling thread.
///
/// Nodes keep state between rounds, so unlike a session, a group does not survive the loss of a node.
pub trait WorkerGroup: Send {
    /// Sends `requests[n]` to node `n` and waits until it has written `replies[n]`, for every node.
    ///
    /// # Errors
    /// The error of the failed node with the lowest index.
    fn exchange(&mut self, requests: &mut [Round], replies: &mut [AlignedBuffer]) -> Result<(), PoolError>;

    /// The number of nodes that are other processes.
    fn remote_worker_count(&self) -> usize;
}

/// A request and its reply buffer. Both are moved to the node's thread and back, so nothing is copied.
struct Transaction {
    request: Round,
    reply: AlignedBuffer,
}

/// The channels to a node that runs on a thread of its own.
struct NodeThread {
    submitted: Sender<Transaction>,
    completed: Receiver<Result<Transaction, PoolError>>,
}

impl NodeThread {
    fn spawn(mut worker: Box<dyn Worker>, node_index: usize) -> Result<Self, PoolError> {
        let (submitted, inbox) = bounded(1);
        let (outbox, completed) = bounded(1);
        let serve = move || {
            while let Some(Transaction { request, mut reply }) = spin_and_receive(&inbox) {
                let outcome = worker.run(&request, node_index, &mut reply).map(|()| Transaction { request, reply });
                if outbox.send(outcome).is_err() {
                    break;
                }
            }
        };
        let spawned = thread::Builder::new().name("sand board".into()).spawn(serve);
        spawned.map_err(|source| PoolError::ThreadSpawn { node_index, source })?;
        Ok(Self { submitted, completed })
    }
}

/// Receives from `channel`, spinning before it blocks. Returns `None` if the sender was dropped.
fn spin_and_receive<T>(channel: &Receiver<T>) -> Option<T> {
    let start = Instant::now();
    while channel.is_empty() && start.elapsed() < SPIN_DURATION {
        thread::yield_now();
    }
    channel.recv().ok()
}

pub(crate) struct ThreadGroup {
    root: Box<dyn Worker>,
    /// Nodes 1 and above.
    threads: Vec<NodeThread>,
}

impl ThreadGroup {
    pub fn new(job: Arc<dyn Job>, node_count: usize) -> Result<Self, PoolError> {
        let spawn = |node_index| NodeThread::spawn(job.clone().create_worker()?, node_index);
        let threads = (1..node_count).map(spawn).collect::<Result<_, _>>()?;
        Ok(Self { root: job.create_worker()?, threads })
    }
}

impl WorkerGroup for ThreadGroup {
    fn exchange(&mut self, requests: &mut [Round], replies: &mut [AlignedBuffer]) -> Result<(), PoolError> {
        for (node_index, thread) in (1..).zip(&self.threads) {
            let request = mem::take(&mut requests[node_index]);
            let reply = mem::take(&mut replies[node_index]);
            // A thread that has exited is detected below, by its closed channel.
            let _ = thread.submitted.send(Transaction { request, reply });
        }
        let mut outcome = self.root.run(&requests[0], 0, &mut replies[0]);
        for (node_index, thread) in (1..).zip(&self.threads) {
            let panicked = || Err(PoolError::NodeFailed { node_index, cause: "its thread panicked".into() });
            match spin_and_receive(&thread.completed).unwrap_or_else(panicked) {
                Ok(Transaction { request, reply }) => {
                    requests[node_index] = request;
                    replies[node_index] = reply;
                }
                Err(error) => outcome = outcome.and(Err(error)),
            }
        }
        outcome
    }

    fn remote_worker_count(&self) -> usize {
        0
    }
}
