//! A worker's state for one job of one client.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use sand_pool::{Job, Round, Worker};

use super::download::Download;
use super::settings::JobContext;
use crate::wire::{Address, MAX_HELD_LEASES};

/// Identifies a job among those of all clients.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct JobId {
    pub client: Address,
    pub number: u64,
}

pub(super) enum JobPhase {
    Downloading(Download),
    Building,
    Ready(Arc<dyn Job>),
    Rejected { reason: String },
}

/// A leased task that waits for a thread.
pub(super) struct QueuedTask {
    pub lease: u64,
    pub task: usize,
    pub round: Arc<Round>,
    pub queued_at: Instant,
}

pub(super) struct ActiveJob {
    pub id: JobId,
    /// The prefix of its log lines.
    pub label: String,
    pub kind: String,
    /// Its stop flag is set when this is dropped.
    pub context: JobContext,
    pub phase: JobPhase,
    pub started_at: Instant,
    pub ticks_since_message: u32,
    /// The highest lease number that the client is known to have issued.
    pub last_lease: u64,
    /// The latest round received, and its number in the client's messages.
    round: Option<Arc<Round>>,
    round_number: u64,
    pub queued_tasks: VecDeque<QueuedTask>,
    pub running_leases: Vec<u64>,
    /// Thread states, each with its board, that no thread is using.
    pub idle_workers: Vec<Box<dyn Worker>>,
    pub completed_task_count: u64,
}

impl ActiveJob {
    pub fn new(id: JobId, label: String, kind: &str, context: JobContext) -> Self {
        Self {
            id,
            label,
            kind: kind.to_owned(),
            context,
            phase: JobPhase::Downloading(Download::default()),
            started_at: Instant::now(),
            ticks_since_message: 0,
            last_lease: 0,
            round: None,
            round_number: 0,
            queued_tasks: VecDeque::new(),
            running_leases: Vec::new(),
            idle_workers: Vec::new(),
            completed_task_count: 0,
        }
    }

    /// Returns the leases whose tasks are queued or running.
    pub fn list_held_leases(&self) -> Vec<u64> {
        self.queued_tasks.iter().map(|task| task.lease).chain(self.running_leases.iter().copied()).collect()
    }

    /// Starts round `round_number` unless it is stale. Returns whether that discarded tasks of an earlier round.
    pub fn start_round(&mut self, round_number: u64, create_round: impl FnOnce() -> Round) -> bool {
        if self.round.is_some() && round_number <= self.round_number {
            return false;
        }
        self.round = Some(Arc::new(create_round()));
        self.round_number = round_number;
        !std::mem::take(&mut self.queued_tasks).is_empty()
    }

    /// Queues `task`, unless it is a duplicate or its round's payload was lost. The next `TaskRequest` reports a loss.
    pub fn enqueue_task(&mut self, round_number: u64, lease: u64, task: u64) {
        let is_new = lease > self.last_lease;
        let has_capacity = self.queued_tasks.len() + self.running_leases.len() < MAX_HELD_LEASES;
        self.last_lease = self.last_lease.max(lease);
        if let Some(round) = &self.round
            && let Ok(task) = task.try_into()
            && is_new
            && has_capacity
            && round_number == self.round_number
        {
            self.queued_tasks.push_back(QueuedTask { lease, task, round: round.clone(), queued_at: Instant::now() });
        }
    }
}

impl Drop for ActiveJob {
    fn drop(&mut self) {
        self.context.stop.store(true, Ordering::Relaxed);
    }
}
