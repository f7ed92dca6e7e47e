//! The client's side of one job: offers it, serves its setup, leases its tasks and accepts their results.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use sand_pool::{AlignedBuffer, Job, RemoteWorker, TaskAssignment, TaskQueue};

use super::context::ClientContext;
use super::offload::OffloadPolicy;
use super::worker_state::{OutstandingLease, WorkerState};
use crate::transport::{CHUNK_BYTES, PEER_TIMEOUT_TICKS};
use crate::wire::{Address, HEADER_BYTES, MAX_SETUP_BYTES, Message};

const MAX_WORKERS: usize = 4096;
/// A job is offered once a round has run this long, without waiting for the offload policy.
const IMMEDIATE_OFFER_DURATION: Duration = Duration::from_millis(200);

/// The serialized job, which is encoded only when a worker requests it.
enum SetupState {
    NotRequested,
    Encoding { waiting_workers: BTreeSet<Address> },
    Encoded(Vec<u8>),
    Failed,
}

pub(super) struct ActiveRound {
    pub started_at: Instant,
    /// Whether it has more tasks than this host has threads.
    pub has_surplus_tasks: bool,
    pub was_offloaded: bool,
}

pub(super) struct JobDispatcher {
    job_number: u64,
    pub job: Arc<dyn Job>,
    queue: Arc<TaskQueue>,
    pub policy: OffloadPolicy,
    pub is_offered: bool,
    setup: SetupState,
    pub round_number: u64,
    pub active_round: Option<ActiveRound>,
    workers: BTreeMap<Address, WorkerState>,
    /// Workers that failed, and get no further tasks of this job.
    excluded_workers: BTreeSet<Address>,
    /// Workers whose results were used.
    pub used_workers: BTreeSet<Address>,
    last_lease: u64,
}

impl JobDispatcher {
    pub fn new(job_number: u64, job: Arc<dyn Job>, queue: Arc<TaskQueue>) -> Self {
        Self {
            job_number,
            job,
            queue,
            policy: OffloadPolicy::default(),
            is_offered: false,
            setup: SetupState::NotRequested,
            round_number: 0,
            active_round: None,
            workers: BTreeMap::new(),
            excluded_workers: BTreeSet::new(),
            used_workers: BTreeSet::new(),
            last_lease: 0,
        }
    }

    pub fn broadcast_offer(&mut self, context: &mut ClientContext) {
        self.is_offered = true;
        context.history.has_offered_job = true;
        if !matches!(self.setup, SetupState::Failed) {
            let offer = Message::Offer {
                job: self.job_number,
                client_name: &context.name,
                kind: self.job.kind(),
                board: context.board,
                last_lease: self.last_lease,
            };
            context.sender.send(Address::WORKERS, &offer);
        }
    }

    /// Repeats the offer, which serves as a heartbeat, and removes the workers that have timed out.
    pub fn handle_tick(&mut self, context: &mut ClientContext) {
        let is_long =
            |round: &ActiveRound| round.has_surplus_tasks && round.started_at.elapsed() > IMMEDIATE_OFFER_DURATION;
        if !self.is_offered && !self.active_round.as_ref().is_some_and(is_long) {
            return;
        }
        self.broadcast_offer(context);
        self.workers.retain(|_, worker| {
            worker.missed_heartbeats += 1;
            let has_timed_out = worker.missed_heartbeats > PEER_TIMEOUT_TICKS;
            if has_timed_out {
                context
                    .statistics
                    .add_note(format!("{} has stopped responding; its tasks are reassigned", worker.name));
                worker.requeue_lost_leases(&self.queue, |_| true);
            }
            !has_timed_out
        });
        self.lease_tasks(context);
    }

    /// Sends `worker` the setup chunk at `offset`, or defers the request until the setup is encoded. Returns `true` if
    /// the caller must now encode the setup and pass it to [`finish_setup`](Self::finish_setup).
    pub fn handle_chunk_request(&mut self, context: &mut ClientContext, worker: Address, offset: u64) -> bool {
        match &mut self.setup {
            SetupState::NotRequested => {
                self.setup = SetupState::Encoding { waiting_workers: [worker].into() };
                return true;
            }
            SetupState::Encoding { waiting_workers } if waiting_workers.len() < MAX_WORKERS => {
                waiting_workers.insert(worker);
            }
            SetupState::Encoded(setup) if offset <= setup.len() as u64 => {
                let remaining = &setup[offset as usize..];
                let bytes = &remaining[..remaining.len().min(CHUNK_BYTES)];
                let total_bytes = setup.len() as u64;
                context.sender.send(worker, &Message::Chunk { job: self.job_number, offset, total_bytes, bytes });
                context.statistics.setup_bytes += bytes.len() as u64;
            }
            _ => {}
        }
        false
    }

    /// Stores the `encoded` setup and serves the deferred requests. After an error the job runs locally.
    pub fn finish_setup(&mut self, context: &mut ClientContext, encoded: Result<Vec<u8>, String>) {
        let encoded = encoded.and_then(|setup| match setup.len() as u64 {
            ..=MAX_SETUP_BYTES => Ok(setup),
            size => Err(format!("the job's data has {size} bytes, and the limit is {} GiB", MAX_SETUP_BYTES >> 30)),
        });
        let setup = encoded.map(SetupState::Encoded).unwrap_or_else(|cause| {
            context.statistics.add_note(format!("this host does all the work: {cause}"));
            context.sender.send(Address::WORKERS, &Message::End { job: self.job_number });
            context.history.has_explained_idle_workers = true;
            SetupState::Failed
        });
        if let SetupState::Encoding { waiting_workers } = std::mem::replace(&mut self.setup, setup) {
            for worker in waiting_workers {
                self.handle_chunk_request(context, worker, 0);
            }
        }
    }

    /// Handles a `TaskRequest`, `TaskResult` or `Reject` from the worker at `address`.
    pub fn handle_message(&mut self, context: &mut ClientContext, address: Address, message: Message) {
        if self.excluded_workers.contains(&address) {
            return;
        }
        match message {
            Message::TaskRequest { worker_name, thread_count, last_lease, mut held_leases, .. } => {
                if self.workers.len() + self.excluded_workers.len() < MAX_WORKERS {
                    self.workers.entry(address).or_insert_with(|| {
                        WorkerState::new(
                            context.statistics.register_worker(address, worker_name),
                            thread_count as usize,
                        )
                    });
                }
                let Some(worker) = self.workers.get_mut(&address) else { return };
                worker.missed_heartbeats = 0;
                held_leases.sort_unstable();
                let is_lost = |lease| lease <= last_lease && held_leases.binary_search(&lease).is_err();
                worker.requeue_lost_leases(&self.queue, is_lost);
            }
            Message::TaskResult { lease, queued_micros, run_micros, result, .. } => {
                let Some(worker) = self.workers.get_mut(&address) else { return };
                // A duplicate result finds no lease.
                let Some(OutstandingLease { assignment, sent_at }) = worker.leases.remove(&lease) else { return };
                let queued = Duration::from_micros(queued_micros.into());
                worker.record_latency(sent_at.elapsed(), queued, Duration::from_micros(run_micros.into()));
                worker.missed_heartbeats = 0;
                context.statistics.round_bytes += (HEADER_BYTES + result.len()) as u64;
                let worker_name = worker.name.clone();
                if let Err(reason) = self.accept_result(context, address, assignment, result) {
                    self.exclude_worker(context, address, &worker_name, &reason);
                }
            }
            Message::Reject { worker_name, reason, .. } => self.exclude_worker(context, address, worker_name, reason),
            _ => {}
        }
        self.lease_tasks(context);
    }

    /// Submits `bytes` to the queue if `assignment` is still pending. Fails with the reason if they are invalid.
    fn accept_result(
        &mut self,
        context: &mut ClientContext,
        address: Address,
        assignment: TaskAssignment,
        bytes: &[u8],
    ) -> Result<(), String> {
        if !self.queue.is_pending(&assignment) {
            return Ok(());
        }
        let mut result = AlignedBuffer::from(bytes);
        // If the round ended during validation, the job may already expect results of another size.
        if let Err(error) = self.job.validate_result(assignment.task, &result)
            && self.queue.is_pending(&assignment)
        {
            self.queue.revoke_lease(&assignment);
            return Err(error.to_string());
        }
        result.sender = Some(self.workers[&address].name.clone());
        if self.queue.complete_remote_task(assignment, result) {
            self.used_workers.insert(address);
            context.statistics.record_used_result(address);
        }
        Ok(())
    }

    /// Requeues the worker's tasks. If the job itself is faulty, they fail here with the error of a local run.
    fn exclude_worker(&mut self, context: &mut ClientContext, address: Address, name: &str, reason: &str) {
        context.statistics.add_note(format!("{name} has left the job: {reason}"));
        context.history.has_explained_idle_workers = true;
        if let Some(mut worker) = self.workers.remove(&address) {
            worker.requeue_lost_leases(&self.queue, |_| true);
        }
        if self.excluded_workers.len() < MAX_WORKERS {
            self.excluded_workers.insert(address);
        }
    }

    /// Leases tasks round-robin to the workers that have capacity, fastest first. Returns whether it leased any.
    pub fn lease_tasks(&mut self, context: &mut ClientContext) -> bool {
        let Some(active_round) = self.active_round.as_mut().filter(|_| !self.policy.is_paused()) else { return false };
        let job = self.job_number;
        let round = self.round_number;
        let local_duration = self.queue.mean_task_duration();
        let previous_last_lease = self.last_lease;
        let responsive = self.workers.values().filter(|worker| worker.is_responsive());
        let total_thread_count = context.threads.count() + responsive.map(|worker| worker.thread_count).sum::<usize>();
        let mut candidates: Vec<_> = self.workers.iter_mut().filter(|(_, worker)| worker.has_capacity()).collect();
        candidates.sort_by_key(|(_, worker)| worker.estimate_latency(local_duration));
        while !candidates.is_empty() {
            candidates.retain_mut(|(address, worker)| {
                // Near the end of a round, a task queued at one worker would leave other threads idle.
                if !worker.has_capacity() || self.queue.unassigned_count() < worker.backlog() * total_thread_count {
                    return false;
                }
                let requester =
                    RemoteWorker { id: address.0, expected_latency: worker.estimate_latency(local_duration) };
                let Some(assignment) = self.queue.lease_task(requester) else { return false };
                self.last_lease += 1;
                let mut send = |message| context.statistics.round_bytes += context.sender.send(**address, &message);
                if worker.payload_round.replace(round) != Some(round) {
                    send(Message::Round {
                        job,
                        round,
                        number: assignment.round.number,
                        payload: &assignment.round.payload,
                    });
                }
                send(Message::Task { job, round, lease: self.last_lease, task: assignment.task as u64 });
                worker.leases.insert(self.last_lease, OutstandingLease { assignment, sent_at: Instant::now() });
                true
            });
        }
        let has_leased = self.last_lease > previous_last_lease;
        active_round.was_offloaded |= has_leased;
        has_leased
    }
}
