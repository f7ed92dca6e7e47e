//! Initializes MPI, and runs this rank as the client or as a worker.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use mpi::traits::{Communicator, CommunicatorCollectives};
use mpi::{Rank, Threading};
use sand_driver::BoardOptions;
use sand_pool::{Job, Pool, PoolError, PoolSession, Threads, WorkDistribution, WorkerGroup};

use super::group::{RankGroup, serve_pending_group};
use super::runtime::MpiLock;
use super::transport::{MpiTransport, Outbox};
use crate::client::{Client, ClusterPool};
use crate::error::ClusterError;
use crate::host_name::get_host_name;
use crate::transport::{MessageReceiver, MessageSender};
use crate::wire::Address;
use crate::worker::{WorkerService, WorkerSettings, spawn_task_threads};

/// This process's membership in `MPI_COMM_WORLD`.
pub struct World {
    mpi_lock: MpiLock,
    rank: usize,
    rank_count: usize,
    /// The number of ranks with this rank's host and CPU affinity, itself included.
    colocated_rank_count: usize,
}

/// Hashes this process's host name and CPU affinity.
fn hash_placement() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mut hasher = DefaultHasher::new();
    get_host_name().hash(&mut hasher);
    status.lines().find(|line| line.starts_with("Cpus_allowed_list")).hash(&mut hasher);
    hasher.finish()
}

impl World {
    /// Initializes MPI. Every rank must call this once, and keep the result on the calling thread.
    ///
    /// # Errors
    /// If MPI was already initialized, or the library does not support calls from several threads.
    pub fn initialize() -> Result<Self, ClusterError> {
        let to_error = |cause: &str| ClusterError::System(format!("cannot initialize MPI: {cause}"));
        let initialized = mpi::initialize_with_threading(Threading::Serialized);
        let (universe, threading) = initialized.ok_or_else(|| to_error("this process has already initialized it"))?;
        if threading < Threading::Serialized {
            return Err(to_error("the MPI library was built without thread support"));
        }
        let world = universe.world();
        let rank_count = world.size() as usize;
        let placement = hash_placement();
        let mut placements = vec![0u64; rank_count];
        world.all_gather_into(&placement, &mut placements[..]);
        Ok(Self {
            mpi_lock: Arc::new(Mutex::new(universe)),
            rank: world.rank() as usize,
            rank_count,
            colocated_rank_count: placements.iter().filter(|&&other| other == placement).count(),
        })
    }

    /// This process's rank, from 0.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The cores that this rank may use, divided among the ranks that may use the same ones; at least one.
    pub fn default_threads(&self) -> Threads {
        Threads::new(Threads::default().count() / self.colocated_rank_count).unwrap_or(Threads::ONE)
    }

    /// This rank's name in reports.
    pub fn host_label(&self) -> String {
        format!("rank {} on {}", self.rank, get_host_name())
    }

    fn create_transport(&self) -> (MpiTransport, Outbox) {
        let peers = if self.rank == 0 { 1..self.rank_count as Rank } else { 0..1 };
        MpiTransport::new(self.mpi_lock.clone(), peers)
    }

    /// On rank 0, opens a pool of its `threads` and the other ranks, which all emulate `board`. Dropping the pool
    /// makes [`run_worker`](Self::run_worker) return on those ranks.
    ///
    /// # Errors
    /// If the transport's thread cannot be spawned.
    pub fn open_pool(self, threads: Threads, board: &BoardOptions) -> Result<MpiPool, ClusterError> {
        let (transport, outbox) = self.create_transport();
        let sender = MessageSender::new(Address(self.rank as u64), outbox.clone());
        let client = Client::new(sender, self.host_label(), threads, board);
        let receiver = MessageReceiver::new(client.clone());
        let handle =
            thread::Builder::new().name("sand transport".into()).spawn(move || transport.run(receiver, |_| {}));
        let handle = Some(handle.map_err(ClusterError::from_spawn_error)?);
        let pool = ClusterPool::new(client, TransportThread { outbox, handle });
        Ok(MpiPool { pool, board: *board, has_opened_group: false.into(), world: self })
    }

    /// On any other rank, serves rank 0 until it drops its pool.
    ///
    /// # Errors
    /// If a task thread cannot be spawned.
    pub fn run_worker(self, settings: WorkerSettings) -> Result<(), ClusterError> {
        let WorkerSettings { builder, board, .. } = settings;
        let (transport, outbox) = self.create_transport();
        let service = WorkerService::new(MessageSender::new(Address(self.rank as u64), outbox), settings);
        // Rank 0 waits for this rank's last frame, so the transport runs even if no task thread does.
        let spawned = spawn_task_threads(&service);
        transport.run(MessageReceiver::new(service), |world| serve_pending_group(world, builder, &board));
        spawned
    }
}

/// Closes the client's transport, and joins its thread, when it is dropped.
struct TransportThread {
    outbox: Outbox,
    handle: Option<JoinHandle<()>>,
}

impl Drop for TransportThread {
    fn drop(&mut self) {
        self.outbox.close();
        self.handle.take().map(JoinHandle::join);
    }
}

/// A [`Pool`] of all ranks. Its worker groups have one node on each rank.
///
/// A rank in a group handles no other message, so drop a group before opening another job or dropping the pool. MPI
/// must be finalized on the thread that initialized it, so drop the pool on that thread.
pub struct MpiPool {
    pool: ClusterPool,
    board: BoardOptions,
    has_opened_group: AtomicBool,
    /// Dropped last, which finalizes MPI.
    world: World,
}

impl Pool for MpiPool {
    fn open(&self, job: Arc<dyn Job>) -> Result<Box<dyn PoolSession>, PoolError> {
        self.pool.open(job)
    }

    fn take_notes(&self) -> Vec<String> {
        self.pool.take_notes()
    }

    fn work_distribution(&self, elapsed_seconds: f64) -> Option<WorkDistribution> {
        // Every node of a group takes part in every step, so there is no distribution to report.
        self.pool.work_distribution(elapsed_seconds).filter(|_| !self.has_opened_group.load(Ordering::Relaxed))
    }

    fn max_node_count(&self) -> usize {
        self.world.rank_count
    }

    fn open_group(&self, job: Arc<dyn Job>, node_count: usize) -> Result<Box<dyn WorkerGroup>, PoolError> {
        let max_node_count = self.max_node_count();
        if !(1..=max_node_count).contains(&node_count) {
            return Err(PoolError::GroupSize { node_count, max_node_count });
        }
        self.has_opened_group.store(true, Ordering::Relaxed);
        Ok(Box::new(RankGroup::open(self.world.mpi_lock.clone(), job, node_count, &self.board)?))
    }
}
