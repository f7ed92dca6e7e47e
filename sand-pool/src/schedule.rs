//! The state of the current round: which task is assigned next, and which result is delivered next. No locking here.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::buffer::AlignedBuffer;
use crate::error::PoolError;
use crate::job::{ResultOrder, Round};
use crate::lease::{Lease, RemoteWorker};

pub(crate) type TaskOutcome = Result<AlignedBuffer, PoolError>;

/// One task of one round, assigned to a local thread or a remote worker.
#[derive(Clone, Debug)]
pub struct TaskAssignment {
    /// The round whose payload the task reads.
    pub round: Arc<Round>,
    /// The task index to pass to [`Worker::run`](crate::Worker::run).
    pub task: usize,
    /// The task's position in the round's task list.
    position: usize,
    /// The [`Schedule::generation`] at assignment.
    generation: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Schedule {
    round: Option<Arc<Round>>,
    /// Incremented by each reset, which invalidates earlier assignments.
    generation: u64,
    order: ResultOrder,
    tasks: Vec<usize>,
    /// The number of tasks that were assigned at least once.
    assigned_count: usize,
    delivered_count: usize,
    /// The incomplete tasks that only remote workers hold, oldest lease first.
    leases: VecDeque<Lease>,
    idle_thread_count: usize,
    /// The number and total duration of the tasks that local threads have run in this round.
    local_task_count: u32,
    local_task_time: Duration,
    pub mean_task_duration: Duration,
    is_complete: Vec<bool>,
    /// Completed tasks by position.
    undelivered: BTreeMap<usize, TaskOutcome>,
    free_buffers: Vec<AlignedBuffer>,
}

impl Schedule {
    pub fn new(thread_count: usize) -> Self {
        Self { idle_thread_count: thread_count, ..Self::default() }
    }

    /// Abandons the current round, and starts `round` if there is one.
    pub fn reset(&mut self, round: Option<&Arc<Round>>, tasks: &[usize], order: ResultOrder) {
        self.round = round.cloned();
        self.generation += 1;
        self.order = order;
        tasks.clone_into(&mut self.tasks);
        self.assigned_count = 0;
        self.delivered_count = 0;
        self.leases.clear();
        self.local_task_count = 0;
        self.local_task_time = Duration::ZERO;
        self.is_complete.clear();
        self.is_complete.resize(tasks.len(), false);
        self.undelivered.clear();
    }

    pub fn is_pending(&self, assignment: &TaskAssignment) -> bool {
        assignment.generation == self.generation && !self.is_complete[assignment.position]
    }

    pub fn unassigned_count(&self) -> usize {
        self.tasks.len() - self.assigned_count
    }

    pub fn earliest_lease_deadline(&self) -> Option<Instant> {
        self.leases.iter().map(|lease| lease.deadline(self.mean_task_duration)).min()
    }

    fn create_assignment(&self, position: usize) -> Option<TaskAssignment> {
        let round = self.round.clone()?;
        Some(TaskAssignment { round, task: self.tasks[position], position, generation: self.generation })
    }

    fn take_unassigned_position(&mut self) -> Option<usize> {
        (self.unassigned_count() > 0).then(|| {
            self.assigned_count += 1;
            self.assigned_count - 1
        })
    }

    fn remove_lease(&mut self, predicate: impl Fn(&Lease) -> bool) -> Option<Lease> {
        self.leases.iter().position(predicate).and_then(|index| self.leases.remove(index))
    }

    /// Assigns a local thread a revoked task, else an unassigned one, else a leased one to run speculatively.
    pub fn assign_local(&mut self) -> Option<(TaskAssignment, AlignedBuffer)> {
        let revoked = self.remove_lease(|lease| lease.is_revoked).map(|lease| lease.position);
        let position = revoked.or_else(|| self.take_unassigned_position()).or_else(|| {
            let now = Instant::now();
            let local_duration = self.mean_task_duration;
            Some(self.remove_lease(|lease| lease.should_run_locally(now, local_duration))?.position)
        })?;
        self.idle_thread_count -= 1;
        Some((self.create_assignment(position)?, self.free_buffers.pop().unwrap_or_default()))
    }

    pub fn assign_remote(&mut self, worker: RemoteWorker) -> Option<TaskAssignment> {
        let now = Instant::now();
        let lease = if self.unassigned_count() > self.idle_thread_count {
            Lease::new(self.take_unassigned_position()?, worker, now)
        } else if self.unassigned_count() == 0 {
            let local_duration = self.mean_task_duration;
            let mut lease = self.remove_lease(|lease| lease.should_lease_again(worker, now, local_duration))?;
            lease.add_holder(worker, now);
            lease
        } else {
            return None;
        };
        let assignment = self.create_assignment(lease.position);
        self.leases.push_back(lease);
        assignment
    }

    /// Returns whether `assignment` was leased in the current round.
    pub fn revoke_lease(&mut self, assignment: &TaskAssignment) -> bool {
        let is_current = assignment.generation == self.generation;
        let lease = self.leases.iter_mut().find(|lease| is_current && lease.position == assignment.position);
        lease.map(|lease| lease.is_revoked = true).is_some()
    }

    /// Records that a local thread is idle again after a task of `duration`.
    pub fn release_thread(&mut self, duration: Duration) {
        self.idle_thread_count += 1;
        self.local_task_count += 1;
        self.local_task_time += duration;
        self.mean_task_duration = self.local_task_time / self.local_task_count;
    }

    /// Stores `outcome` if the task is pending, and returns whether it was.
    ///
    /// Consumes `assignment` under the caller's lock: the payload's memory is reused if it has no other owner when the
    /// round ends.
    pub fn complete_task(&mut self, assignment: TaskAssignment, outcome: TaskOutcome) -> bool {
        let is_pending = self.is_pending(&assignment);
        if is_pending {
            self.is_complete[assignment.position] = true;
            self.leases.retain(|lease| lease.position != assignment.position);
            self.undelivered.insert(assignment.position, outcome);
        }
        is_pending
    }

    /// Removes the next deliverable outcome, and returns it with its task index.
    pub fn take_next_outcome(&mut self) -> Option<(usize, TaskOutcome)> {
        let position = match self.order {
            ResultOrder::Submission => self.delivered_count,
            ResultOrder::Completion => *self.undelivered.keys().next()?,
        };
        let outcome = self.undelivered.remove(&position)?;
        self.delivered_count += 1;
        Some((self.tasks[position], outcome))
    }

    pub fn recycle_buffer(&mut self, mut buffer: AlignedBuffer) {
        buffer.sender = None;
        // Each remote result is a new allocation, so an uncapped list would grow without bound.
        if self.free_buffers.len() < self.tasks.len() {
            self.free_buffers.push(buffer);
        }
    }
}
