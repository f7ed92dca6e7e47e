//! A task that remote workers hold, and the policy for executing it again speculatively.
//!
//! Throughout, `local_duration` is the mean duration of a task on a local thread.

use std::time::{Duration, Instant};

/// A remote worker that requests a task.
#[derive(Clone, Copy, Debug)]
pub struct RemoteWorker {
    /// Unique among the workers of a session.
    pub id: u64,
    /// The expected time until it returns a result. With `None` it is assumed to be as fast as a local thread.
    pub expected_latency: Option<Duration>,
}

#[derive(Debug)]
struct Holder {
    worker: RemoteWorker,
    leased_at: Instant,
}

#[derive(Debug)]
pub(crate) struct Lease {
    /// The task's position in the round's task list.
    pub position: usize,
    /// A holder has failed or lost the task, so a local thread runs it next.
    pub is_revoked: bool,
    /// Never empty.
    holders: Vec<Holder>,
}

impl Lease {
    pub fn new(position: usize, worker: RemoteWorker, now: Instant) -> Self {
        Self { position, is_revoked: false, holders: vec![Holder { worker, leased_at: now }] }
    }

    pub fn add_holder(&mut self, worker: RemoteWorker, now: Instant) {
        self.holders.push(Holder { worker, leased_at: now });
    }

    /// When each holder's result is expected, in lease order.
    fn due_times(&self, default_latency: Duration) -> impl DoubleEndedIterator<Item = Instant> {
        let latency = move |holder: &Holder| holder.worker.expected_latency.unwrap_or(default_latency);
        self.holders.iter().map(move |holder| holder.leased_at + latency(holder))
    }

    fn earliest_due_time(&self, local_duration: Duration) -> Instant {
        self.due_times(local_duration).min().expect("a lease has a holder")
    }

    /// When local threads stop waiting: one `local_duration` past the due time, which at most doubles the time lost.
    pub fn deadline(&self, local_duration: Duration) -> Instant {
        self.earliest_due_time(local_duration) + local_duration
    }

    /// Whether an idle local thread should run the task: it would finish first, or the deadline has passed.
    pub fn should_run_locally(&self, now: Instant, local_duration: Duration) -> bool {
        now + local_duration <= self.earliest_due_time(local_duration) || now >= self.deadline(local_duration)
    }

    /// Whether `worker` should run the task too. The latest holder must be overdue, or `worker` much faster, so that
    /// idle workers do not all duplicate one task.
    pub fn should_lease_again(&self, worker: RemoteWorker, now: Instant, local_duration: Duration) -> bool {
        let latency = worker.expected_latency.unwrap_or(local_duration);
        let is_new_holder = self.holders.iter().all(|holder| holder.worker.id != worker.id);
        let is_overdue =
            self.due_times(local_duration.max(latency)).next_back().is_some_and(|due| now >= due + latency);
        let is_faster = now + 2 * latency < self.earliest_due_time(local_duration);
        is_new_holder && !latency.is_zero() && (is_overdue || is_faster)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn create_worker(id: u64, latency_seconds: u32) -> RemoteWorker {
        RemoteWorker { id, expected_latency: Some(latency_seconds * SECOND) }
    }

    #[test]
    fn a_local_thread_waits_only_near_the_due_time() {
        let start = Instant::now();
        let lease = Lease::new(0, create_worker(1, 10), start);
        let actual = [0, 7, 9, 11, 12].map(|seconds| lease.should_run_locally(start + seconds * SECOND, 2 * SECOND));
        assert_eq!(actual, [true, true, false, false, true]);
    }

    #[test]
    fn an_overdue_task_is_leased_to_one_further_worker_at_a_time() {
        let start = Instant::now();
        let mut lease = Lease::new(0, create_worker(1, 1), start);
        let is_leased = |lease: &Lease, id, seconds: u32| {
            lease.should_lease_again(create_worker(id, 1), start + seconds * SECOND, SECOND)
        };
        assert_eq!([is_leased(&lease, 2, 1), is_leased(&lease, 1, 2), is_leased(&lease, 2, 2)], [false, false, true]);
        lease.add_holder(create_worker(2, 1), start + 2 * SECOND);
        assert_eq!([is_leased(&lease, 3, 3), is_leased(&lease, 3, 4)], [false, true]);
        assert_eq!(lease.deadline(SECOND), start + 2 * SECOND);
    }
}
