//! A client's view of one worker in one job: its outstanding leases and its measured latency.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sand_pool::{TaskAssignment, TaskQueue};

/// A worker that has not replied to this many consecutive offers gets no tasks until it replies.
const MISSED_HEARTBEAT_LIMIT: u32 = 8;
/// Maximum number of outstanding leases for each of a worker's threads.
const MAX_PIPELINE_DEPTH: usize = 32;

pub(super) struct OutstandingLease {
    pub assignment: TaskAssignment,
    pub sent_at: Instant,
}

/// Moving averages over a worker's completed tasks.
#[derive(Clone, Copy)]
struct LatencyEstimate {
    /// The time that a task runs on the worker.
    run: Duration,
    /// The time that the task and its result together spend in the network.
    network: Duration,
}

pub(super) struct WorkerState {
    pub name: Arc<str>,
    pub thread_count: usize,
    pub missed_heartbeats: u32,
    /// By lease number. Leases of earlier rounds stay here, so that a suspended worker is sent no further tasks.
    pub leases: BTreeMap<u64, OutstandingLease>,
    /// The round whose payload the worker was sent.
    pub payload_round: Option<u64>,
    latency: Option<LatencyEstimate>,
}

impl WorkerState {
    pub fn new(name: Arc<str>, thread_count: usize) -> Self {
        Self { name, thread_count, missed_heartbeats: 0, leases: BTreeMap::new(), payload_round: None, latency: None }
    }

    pub fn is_responsive(&self) -> bool {
        self.missed_heartbeats < MISSED_HEARTBEAT_LIMIT
    }

    /// The number of tasks that each of its threads must finish before it can start a new one.
    pub fn backlog(&self) -> usize {
        self.leases.len() / self.thread_count
    }

    /// Whether it needs another task to stay busy while messages are in flight.
    pub fn has_capacity(&self) -> bool {
        let in_flight = self.latency.map_or(0.0, |latency| latency.network.as_secs_f64() / latency.run.as_secs_f64());
        self.is_responsive() && self.backlog() < (in_flight as usize).saturating_add(2).min(MAX_PIPELINE_DEPTH)
    }

    /// Estimates the time until it would return a task leased now. Before its first result, a task is assumed to take
    /// `local_duration`; if that is zero too, there is no estimate.
    pub fn estimate_latency(&self, local_duration: Duration) -> Option<Duration> {
        let assumed =
            (!local_duration.is_zero()).then_some(LatencyEstimate { run: local_duration, network: Duration::ZERO });
        let LatencyEstimate { run, network } = self.latency.or(assumed)?;
        Some((run * self.backlog() as u32).max(network) + run)
    }

    /// Records a result that arrived after `round_trip`, of which the worker reports `queued` and `run`.
    pub fn record_latency(&mut self, round_trip: Duration, queued: Duration, run: Duration) {
        let sample = LatencyEstimate { run: run.min(round_trip), network: round_trip.saturating_sub(queued + run) };
        let smooth = |average: Duration, sample: Duration| (3 * average + sample) / 4;
        self.latency = Some(self.latency.map_or(sample, |average| LatencyEstimate {
            run: smooth(average.run, sample.run),
            network: smooth(average.network, sample.network),
        }));
    }

    /// Revokes in `queue` each lease whose number satisfies `is_lost`.
    pub fn requeue_lost_leases(&mut self, queue: &TaskQueue, is_lost: impl Fn(u64) -> bool) {
        self.leases.retain(|&number, lease| {
            if is_lost(number) {
                queue.revoke_lease(&lease.assignment);
                // The round's payload may have been lost too.
                self.payload_round = None;
            }
            !is_lost(number)
        });
    }
}
