//! The thread-safe task queue of a session: a lock around its schedule, and the wake-up of waiting threads.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use crate::buffer::AlignedBuffer;
use crate::job::{ResultOrder, Round};
use crate::lease::RemoteWorker;
use crate::schedule::{Schedule, TaskAssignment, TaskOutcome};

/// How long a waiting thread spins before it blocks. A wake-up costs more than a small shard.
pub(crate) const SPIN_DURATION: Duration = Duration::from_micros(300);
/// The interval at which a thread that waits for a remote worker returns to check whether the job was stopped.
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Debug)]
struct QueueState {
    schedule: Schedule,
    is_closed: bool,
    blocked_thread_count: usize,
}

/// The tasks of a session's current round. Idle threads and workers pull from it, so faster hosts run more tasks.
///
/// Once every task is assigned, leased tasks are executed again speculatively unless their results are nearly due.
/// A round therefore completes even if every remote worker is lost.
#[derive(Debug)]
pub struct TaskQueue {
    state: Mutex<QueueState>,
    /// Incremented whenever a waiting thread may have work.
    revision: AtomicU64,
    changed: Condvar,
}

impl TaskQueue {
    pub(crate) fn new(thread_count: usize) -> Self {
        let state = QueueState { schedule: Schedule::new(thread_count), is_closed: false, blocked_thread_count: 0 };
        Self { state: Mutex::new(state), revision: AtomicU64::new(0), changed: Condvar::new() }
    }

    /// Leases a task to `worker`, which may never return a result. One task is reserved for each idle local thread.
    pub fn lease_task(&self, worker: RemoteWorker) -> Option<TaskAssignment> {
        self.lock().schedule.assign_remote(worker)
    }

    /// Revokes the lease of `assignment`, so that a local thread runs the task next.
    pub fn revoke_lease(&self, assignment: &TaskAssignment) {
        let mut state = self.lock();
        if state.schedule.revoke_lease(assignment) {
            self.notify_change(state);
        }
    }

    /// Whether `assignment` belongs to the current round and has no result yet.
    pub fn is_pending(&self, assignment: &TaskAssignment) -> bool {
        self.lock().schedule.is_pending(assignment)
    }

    /// The number of tasks in the current round that were never assigned.
    pub fn unassigned_count(&self) -> usize {
        self.lock().schedule.unassigned_count()
    }

    /// The mean duration of a task on a local thread, in the latest round that had one; zero before that.
    pub fn mean_task_duration(&self) -> Duration {
        self.lock().schedule.mean_task_duration
    }

    /// Submits a remote worker's `result`. Returns whether it was used: only the first for a pending task is.
    pub fn complete_remote_task(&self, assignment: TaskAssignment, result: AlignedBuffer) -> bool {
        self.complete_task(self.lock(), assignment, Ok(result))
    }

    pub(crate) fn complete_local_task(&self, assignment: TaskAssignment, outcome: TaskOutcome, duration: Duration) {
        let mut state = self.lock();
        state.schedule.release_thread(duration);
        self.complete_task(state, assignment, outcome);
    }

    fn complete_task(
        &self,
        mut state: MutexGuard<QueueState>,
        assignment: TaskAssignment,
        outcome: TaskOutcome,
    ) -> bool {
        let was_pending = state.schedule.complete_task(assignment, outcome);
        if was_pending {
            self.notify_change(state);
        }
        was_pending
    }

    /// Read this before looking for work, and pass it to [`wait_for_change`](Self::wait_for_change).
    pub(crate) fn revision(&self) -> u64 {
        self.revision.load(Ordering::Acquire)
    }

    /// Waits until the revision differs from `last_revision` or a lease expires. Returns `false` once closed.
    pub(crate) fn wait_for_change(&self, last_revision: u64) -> bool {
        let start = Instant::now();
        while self.revision() == last_revision && start.elapsed() < SPIN_DURATION {
            thread::yield_now();
        }
        let mut state = self.lock();
        state.blocked_thread_count += 1;
        let is_unchanged = |state: &mut QueueState| self.revision() == last_revision && !state.is_closed;
        state = match state.schedule.earliest_lease_deadline() {
            Some(deadline) => {
                let timeout = deadline.saturating_duration_since(Instant::now()).min(STOP_POLL_INTERVAL);
                self.changed.wait_timeout_while(state, timeout, is_unchanged).unwrap_or_else(PoisonError::into_inner).0
            }
            None => self.changed.wait_while(state, is_unchanged).unwrap_or_else(PoisonError::into_inner),
        };
        state.blocked_thread_count -= 1;
        !state.is_closed
    }

    /// Assigns a task and a result buffer to a local thread, which must complete it.
    pub(crate) fn take_local_task(&self) -> Option<(TaskAssignment, AlignedBuffer)> {
        self.lock().schedule.assign_local()
    }

    pub(crate) fn start_round(&self, round: &Arc<Round>, tasks: &[usize], order: ResultOrder) {
        let mut state = self.lock();
        state.schedule.reset(Some(round), tasks, order);
        self.notify_change(state);
    }

    /// Discards the current round's remaining tasks and results.
    pub(crate) fn end_round(&self) {
        self.lock().schedule.reset(None, &[], ResultOrder::default());
    }

    pub(crate) fn take_next_outcome(&self) -> Option<(usize, TaskOutcome)> {
        self.lock().schedule.take_next_outcome()
    }

    pub(crate) fn recycle_buffer(&self, buffer: AlignedBuffer) {
        self.lock().schedule.recycle_buffer(buffer);
    }

    pub(crate) fn close(&self) {
        let mut state = self.lock();
        state.is_closed = true;
        self.notify_change(state);
    }

    fn notify_change(&self, state: MutexGuard<QueueState>) {
        self.revision.fetch_add(1, Ordering::Release);
        let has_blocked_threads = state.blocked_thread_count > 0;
        drop(state);
        if has_blocked_threads {
            self.changed.notify_all();
        }
    }

    fn lock(&self) -> MutexGuard<'_, QueueState> {
        // The lock is held for nanoseconds, so spinning is much cheaper than blocking.
        let backoff = crossbeam::utils::Backoff::new();
        while !backoff.is_completed() {
            if let Ok(state) = self.state.try_lock() {
                return state;
            }
            backoff.snooze();
        }
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
