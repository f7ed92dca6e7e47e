//! A worker's compute threads: those that run tasks, and those that rebuild a job from its setup.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use sand_pool::{AlignedBuffer, run_task};

use super::active_job::{ActiveJob, JobPhase};
use super::service::WorkerService;
use crate::error::ClusterError;
use crate::transport::lock;
use crate::wire::Message;

/// The stack size of a task thread. It equals that of a main thread, on which the client runs the same tasks.
const STACK_BYTES: usize = 8 << 20;

/// Spawns the threads that run tasks until the process exits.
pub(crate) fn spawn_task_threads(service: &Arc<WorkerService>) -> Result<(), ClusterError> {
    for _ in 0..service.settings.threads.count() {
        let service = service.clone();
        let builder = thread::Builder::new().name("sand board".into()).stack_size(STACK_BYTES);
        builder.spawn(move || run_tasks(&service)).map_err(ClusterError::from_spawn_error)?;
    }
    Ok(())
}

fn to_saturated_micros(duration: Duration) -> u32 {
    duration.as_micros().try_into().unwrap_or(u32::MAX)
}

/// Schedules jobs round-robin, so that a client with many tasks does not starve another.
fn run_tasks(service: &WorkerService) {
    let mut result = AlignedBuffer::default();
    let mut state = lock(&service.state);
    loop {
        let Some(index) = state.jobs.iter().position(|job| !job.queued_tasks.is_empty()) else {
            state = service.task_queued.wait(state).unwrap_or_else(PoisonError::into_inner);
            continue;
        };
        let active_job = &mut state.jobs[index];
        let Some(queued) = active_job.queued_tasks.pop_front() else { continue };
        let JobPhase::Ready(job) = &active_job.phase else { continue };
        let job = job.clone();
        let context = active_job.context.clone();
        let mut worker = active_job.idle_workers.pop();
        active_job.running_leases.push(queued.lease);
        state.jobs[index..].rotate_left(1);
        drop(state);

        let started_at = Instant::now();
        let outcome = run_task(&job, &mut worker, &queued.round, queued.task, &mut result);
        let run_micros = to_saturated_micros(started_at.elapsed());
        let queued_micros = to_saturated_micros(started_at - queued.queued_at);

        state = lock(&service.state);
        state.completed_task_count += u64::from(outcome.is_ok());
        let Some(active_job) = state.find_job(&context) else { continue };
        active_job.running_leases.retain(|&lease| lease != queued.lease);
        active_job.idle_workers.extend(worker);
        if let Err(error) = outcome {
            service.reject_job(active_job, &error.to_string());
            continue;
        }
        active_job.completed_task_count += 1;
        // Sent under the lock; otherwise a `TaskRequest` could overtake it and report the lease as lost.
        let job = active_job.id.number;
        let reply = Message::TaskResult { job, lease: queued.lease, queued_micros, run_micros, result: &result };
        service.sender.send(active_job.id.client, &reply);
        drop(state);
        // The transport's thread may share this core, and would otherwise send the result only during the next task.
        thread::yield_now();
        state = lock(&service.state);
    }
}

/// Rebuilds `active_job` from `setup` on a new thread. A large table takes seconds, which must not block the transport.
pub(super) fn spawn_job_builder(service: &Arc<WorkerService>, active_job: &mut ActiveJob, setup: Vec<u8>) {
    let build = {
        let service = service.clone();
        let kind = active_job.kind.clone();
        let context = active_job.context.clone();
        move || {
            let outcome = catch_unwind(AssertUnwindSafe(|| (service.settings.builder)(&kind, &setup, &context)));
            let setup_bytes = setup.len();
            drop(setup);
            let mut state = lock(&service.state);
            let Some(active_job) = state.find_job(&context) else { return };
            match outcome {
                Ok(Ok(job)) => {
                    service.log(&format!("{}: ready, with {setup_bytes} bytes of data", active_job.label));
                    active_job.phase = JobPhase::Ready(job);
                    service.send_next_request(active_job);
                }
                Ok(Err(error)) => service.reject_job(active_job, &error.to_string()),
                Err(_) => service.reject_job(active_job, "decoding the job's setup panicked"),
            }
        }
    };
    active_job.phase = JobPhase::Building;
    if let Err(error) = thread::Builder::new().name("sand setup".into()).spawn(build) {
        service.reject_job(active_job, &error.to_string());
    }
}
