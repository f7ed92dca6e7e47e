//! What a client reports to its user: notes, traffic counters and each host's task count.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use sand_pool::{HostShare, WorkDistribution};

use crate::wire::{Address, WireError};

/// Maximum number of distinct notes from one client.
const MAX_NOTES: usize = 50;

struct WorkerRecord {
    name: Arc<str>,
    used_result_count: u64,
}

#[derive(Default)]
pub(super) struct ClientStatistics {
    all_notes: BTreeSet<String>,
    /// The notes that the user has not been given yet.
    pub pending_notes: Vec<String>,
    noted_frame_errors: HashSet<Discriminant<WireError>>,
    workers: BTreeMap<Address, WorkerRecord>,
    /// The number of tasks in all completed rounds.
    pub task_count: u64,
    /// The estimated time that offloading has saved; negative if it has cost time.
    pub saved_seconds: f64,
    /// Bytes of job setup sent.
    pub setup_bytes: u64,
    /// Bytes of payloads, tasks and results sent and received.
    pub round_bytes: u64,
    pub offloaded_round_count: u64,
}

impl ClientStatistics {
    /// Queues `note` for the user, unless it is a duplicate.
    pub fn add_note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if self.all_notes.len() < MAX_NOTES && self.all_notes.insert(note.clone()) {
            self.pending_notes.push(note);
        }
    }

    /// Notes the first error of each kind, so that a lossy network does not crowd out other notes.
    pub fn record_invalid_frame(&mut self, error: WireError) {
        if self.noted_frame_errors.insert(discriminant(&error)) {
            self.add_note(format!("a message was ignored: {error}"));
        }
    }

    /// Returns the name of `worker` in reports: `name`, with a numeric suffix if another worker has it.
    pub fn register_worker(&mut self, worker: Address, name: &str) -> Arc<str> {
        if !self.workers.contains_key(&worker) {
            let is_unused = |name: &String| self.workers.values().all(|record| *record.name != **name);
            let mut candidates = [name.to_owned()].into_iter().chain((2..).map(|suffix| format!("{name} ({suffix})")));
            let name = candidates.find(is_unused).unwrap_or_default().into();
            self.workers.insert(worker, WorkerRecord { name, used_result_count: 0 });
        }
        self.workers[&worker].name.clone()
    }

    pub fn record_used_result(&mut self, worker: Address) {
        self.workers.entry(worker).and_modify(|record| record.used_result_count += 1);
    }

    pub fn has_used_workers(&self) -> bool {
        self.workers.values().any(|record| record.used_result_count > 0)
    }

    pub fn to_work_distribution(&self, client_name: &str, elapsed_seconds: f64) -> WorkDistribution {
        let to_share = |record: &WorkerRecord| HostShare {
            name: record.name.to_string(),
            tasks: record.used_result_count,
            share: record.used_result_count as f64 / self.task_count.max(1) as f64,
        };
        let mut hosts: Vec<HostShare> = self.workers.values().map(to_share).filter(|host| host.tasks > 0).collect();
        hosts.sort_by(|a, b| b.tasks.cmp(&a.tasks).then_with(|| a.name.cmp(&b.name)));
        let client = HostShare {
            name: format!("{client_name} (client)"),
            tasks: self.task_count.saturating_sub(hosts.iter().map(|host| host.tasks).sum()),
            share: 1.0 - hosts.iter().map(|host| host.share).sum::<f64>(),
        };
        hosts.insert(0, client);
        WorkDistribution {
            hosts,
            speedup: if elapsed_seconds > 0.0 { (1.0 + self.saved_seconds / elapsed_seconds).max(0.0) } else { 1.0 },
            data_bytes: self.setup_bytes,
            shared_steps: self.offloaded_round_count,
            bytes_per_step: self.round_bytes / self.offloaded_round_count.max(1),
        }
    }
}
