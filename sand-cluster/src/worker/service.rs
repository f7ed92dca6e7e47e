//! The state that a worker's threads share, and the messages that it sends to clients.

use std::collections::BTreeSet;
use std::sync::{Arc, Condvar, Mutex};

use super::active_job::{ActiveJob, JobPhase};
use super::settings::{JobContext, WorkerSettings};
use crate::transport::MessageSender;
use crate::wire::{Address, Message, WireError, WorkerInfo, truncate_text};

pub(crate) struct WorkerService {
    pub(super) sender: MessageSender,
    pub(super) settings: WorkerSettings,
    pub(super) state: Mutex<ServiceState>,
    pub(super) task_queued: Condvar,
}

#[derive(Default)]
pub(super) struct ServiceState {
    /// Least recently scheduled first.
    pub jobs: Vec<ActiveJob>,
    pub accepted_job_count: u64,
    pub completed_task_count: u64,
    /// Clients of other versions that were already answered.
    pub incompatible_clients: BTreeSet<Address>,
    /// Invalid frames since the last tick. They are logged once per tick, so that a flood cannot fill the log.
    pub invalid_frame_count: u64,
    pub last_frame_error: Option<WireError>,
}

impl ServiceState {
    /// Finds the job that owns `context`. A job that timed out and was accepted again has a new context.
    pub fn find_job(&mut self, context: &JobContext) -> Option<&mut ActiveJob> {
        self.jobs.iter_mut().find(|job| Arc::ptr_eq(&job.context.stop, &context.stop))
    }
}

impl WorkerService {
    pub fn new(sender: MessageSender, mut settings: WorkerSettings) -> Arc<Self> {
        settings.name = truncate_text(&settings.name).to_owned();
        Arc::new(Self { sender, settings, state: Mutex::default(), task_queued: Condvar::new() })
    }

    pub fn log(&self, line: &str) {
        (self.settings.log)(line);
    }

    pub(super) fn send_announcement(&self, state: &ServiceState, client: Address) {
        let info = WorkerInfo {
            name: self.settings.name.clone(),
            threads: self.settings.threads.count() as u32,
            mcups: self.settings.mcups,
            jobs: state.jobs.len() as u32,
            tasks: state.completed_task_count,
        };
        self.sender.send(client, &Message::Announce(info));
    }

    /// Sends the client what the job's phase calls for: chunk requests, a task request or the rejection.
    pub(super) fn send_next_request(&self, active_job: &mut ActiveJob) {
        let client = active_job.id.client;
        let job = active_job.id.number;
        let worker_name = self.settings.name.as_str();
        let send = |message: Message| _ = self.sender.send(client, &message);
        match &mut active_job.phase {
            JobPhase::Downloading(download) => {
                while let Some(offset) = download.next_request() {
                    send(Message::ChunkRequest { job, offset });
                }
            }
            JobPhase::Building => {}
            JobPhase::Ready(_) => send(Message::TaskRequest {
                job,
                worker_name,
                thread_count: self.settings.threads.count() as u32,
                last_lease: active_job.last_lease,
                held_leases: active_job.list_held_leases(),
            }),
            JobPhase::Rejected { reason } => send(Message::Reject { job, worker_name, reason }),
        }
    }

    pub(super) fn reject_job(&self, job: &mut ActiveJob, reason: &str) {
        let reason = truncate_text(reason).to_owned();
        self.log(&format!("{}: rejected: {reason}", job.label));
        job.phase = JobPhase::Rejected { reason };
        job.queued_tasks.clear();
        job.idle_workers.clear();
        self.send_next_request(job);
    }
}
