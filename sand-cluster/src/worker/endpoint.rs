//! A worker's handling of transport events: offers, setup chunks, tasks and timeouts.

use std::sync::Arc;

use sand_pool::Round;

use super::active_job::{ActiveJob, JobId, JobPhase};
use super::executor::spawn_job_builder;
use super::service::{ServiceState, WorkerService};
use super::settings::JobContext;
use crate::transport::{Endpoint, PEER_TIMEOUT_TICKS, TransportEvent, lock};
use crate::wire::{Address, Message, WireError};

/// Maximum number of concurrent jobs. Further offers are accepted when they are repeated later.
const MAX_JOBS: usize = 64;
/// Capacity of [`ServiceState::incompatible_clients`].
const MAX_INCOMPATIBLE_CLIENTS: usize = 1024;

impl Endpoint for WorkerService {
    fn handle_event(self: Arc<Self>, event: TransportEvent) {
        let state = &mut *lock(&self.state);
        match event {
            TransportEvent::Message { sender, message } => self.route_message(state, sender, message),
            TransportEvent::InvalidFrame(error @ WireError::VersionMismatch { sender, .. }) => {
                if state.incompatible_clients.len() == MAX_INCOMPATIBLE_CLIENTS {
                    state.incompatible_clients.clear();
                }
                // The client cannot parse the reply, but reads this worker's version from its frame header.
                if state.incompatible_clients.insert(sender) {
                    self.log(&format!("ignoring a client: {error}"));
                    self.send_announcement(state, sender);
                }
            }
            TransportEvent::InvalidFrame(error) => {
                state.invalid_frame_count += 1;
                state.last_frame_error = Some(error);
            }
            TransportEvent::Status(status) => self.log(&status),
            TransportEvent::Tick => {
                if let Some(error) = state.last_frame_error.take() {
                    let count = std::mem::take(&mut state.invalid_frame_count);
                    self.log(&format!("messages ignored: {count}; last error: {error}"));
                }
                state.jobs.iter_mut().for_each(|job| job.ticks_since_message += 1);
                self.remove_jobs(state, "dropped, because its client timed out", |job| {
                    job.ticks_since_message > PEER_TIMEOUT_TICKS
                });
            }
        }
    }
}

impl WorkerService {
    /// Removes the jobs that satisfy `predicate`, and logs `outcome` for each.
    fn remove_jobs(&self, state: &mut ServiceState, outcome: &str, predicate: impl Fn(&ActiveJob) -> bool) {
        for job in state.jobs.extract_if(.., |job| predicate(job)) {
            let seconds = job.started_at.elapsed().as_secs_f64();
            self.log(&format!("{}: {outcome}; tasks run: {}, in {seconds:.1} s", job.label, job.completed_task_count));
        }
    }

    fn route_message(self: &Arc<Self>, state: &mut ServiceState, client: Address, message: Message) {
        use Message::{Chunk, Discover, End, Offer, Round, Task};
        let id = match message {
            Offer { job, .. } | Chunk { job, .. } | Round { job, .. } | Task { job, .. } => {
                JobId { client, number: job }
            }
            End { job: number } => {
                return self.remove_jobs(state, "finished", |job| job.id == JobId { client, number });
            }
            Discover => return self.send_announcement(state, client),
            _ => return,
        };
        if let Offer { client_name, kind, board, .. } = message
            && state.jobs.len() < MAX_JOBS
            && state.jobs.iter().all(|job| job.id != id)
        {
            state.accepted_job_count += 1;
            let label = format!("job {} ({kind} for {client_name})", state.accepted_job_count);
            self.log(&format!("{label}: started"));
            let context = JobContext { board: board.to_options(&self.settings.board), stop: Arc::default() };
            state.jobs.push(ActiveJob::new(id, label, kind, context));
        }
        if let Some(job) = state.jobs.iter_mut().find(|job| job.id == id) {
            job.ticks_since_message = 0;
            self.handle_job_message(job, message);
        }
    }

    fn handle_job_message(self: &Arc<Self>, job: &mut ActiveJob, message: Message) {
        match (message, &mut job.phase) {
            (Message::Offer { last_lease, .. }, phase) => {
                if let JobPhase::Downloading(download) = phase {
                    download.record_offer();
                }
                job.last_lease = job.last_lease.max(last_lease);
                self.send_next_request(job);
            }
            (Message::Chunk { offset, total_bytes, bytes, .. }, JobPhase::Downloading(download)) => {
                match download.accept_chunk(offset, total_bytes, bytes) {
                    Ok(Some(setup)) => spawn_job_builder(self, job, setup),
                    Ok(None) => self.send_next_request(job),
                    Err(reason) => self.reject_job(job, &reason),
                }
            }
            (Message::Round { round, number, payload, .. }, JobPhase::Ready(_)) => {
                let has_discarded_tasks = job.start_round(round, || Round { number, payload: payload.into() });
                if has_discarded_tasks {
                    self.send_next_request(job);
                }
            }
            (Message::Task { round, lease, task, .. }, JobPhase::Ready(_)) => {
                job.enqueue_task(round, lease, task);
                self.task_queued.notify_one();
            }
            _ => {}
        }
    }
}
