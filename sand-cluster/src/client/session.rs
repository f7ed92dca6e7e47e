//! A job that is open on a cluster: a local thread session whose rounds are timed and offloaded to workers.

use std::sync::Arc;
use std::thread;
use std::time::Instant;

use sand_pool::{Job, PoolError, PoolSession, ResultHandler, ResultOrder, Round, ThreadSession};

use super::context::ClientContext;
use super::dispatcher::{ActiveRound, JobDispatcher};
use super::endpoint::Client;
use super::offload::RoundTiming;
use crate::wire::{Address, Message};

pub(super) struct ClusterSession {
    client: Arc<Client>,
    job_number: u64,
    local: ThreadSession,
}

impl ClusterSession {
    pub fn open(client: Arc<Client>, job: Arc<dyn Job>) -> Self {
        let mut state = client.lock_state();
        let local = ThreadSession::new(state.context.threads, job.clone());
        state.opened_job_count += 1;
        let job_number = state.opened_job_count;
        state.dispatchers.insert(job_number, JobDispatcher::new(job_number, job, local.queue().clone()));
        drop(state);
        Self { client, job_number, local }
    }
}

impl PoolSession for ClusterSession {
    fn run(
        &mut self,
        round: &Arc<Round>,
        tasks: &[usize],
        order: ResultOrder,
        on_result: &mut ResultHandler,
    ) -> Result<(), PoolError> {
        let started_at = Instant::now();
        // Only folds are collected in completion order. They form a single round, so there are no earlier timings.
        let are_folds = order == ResultOrder::Completion;
        let start_round = |dispatcher: &mut JobDispatcher, context: &mut ClientContext| {
            let has_surplus_tasks = tasks.len() > context.threads.count();
            dispatcher.round_number += 1;
            dispatcher.active_round = Some(ActiveRound { started_at, has_surplus_tasks, was_offloaded: false });
            context.history.has_run_folds |= are_folds;
            if !dispatcher.is_offered && has_surplus_tasks && (are_folds || dispatcher.policy.has_long_rounds()) {
                dispatcher.broadcast_offer(context);
            }
            dispatcher.lease_tasks(context)
        };
        let on_start = || {
            if self.client.with_dispatcher(self.job_number, start_round) == Some(true) {
                // The transport's thread may share this core, and the workers are idle until it has sent their tasks.
                thread::yield_now();
            }
        };
        let outcome = self.local.run_with_start_hook(round, tasks, order, on_start, on_result);
        self.client.with_dispatcher(self.job_number, |dispatcher, context| {
            let was_offloaded = dispatcher.active_round.take().is_some_and(|round| round.was_offloaded);
            context.statistics.saved_seconds += dispatcher.policy.record_round(RoundTiming {
                task_count: tasks.len(),
                thread_count: context.threads.count(),
                elapsed_seconds: started_at.elapsed().as_secs_f64(),
                mean_task_seconds: self.local.queue().mean_task_duration().as_secs_f64(),
                was_offloaded,
            });
            context.statistics.task_count += tasks.len() as u64;
            context.statistics.offloaded_round_count += u64::from(was_offloaded);
            if was_offloaded && !are_folds && dispatcher.policy.is_paused() {
                context.history.has_explained_idle_workers = true;
                context.statistics.add_note(
                    "sending a batch costs more time than it saves, because it is too small or the workers are busy; \
                     this host continues alone and retries periodically",
                );
            }
        });
        outcome
    }

    fn remote_worker_count(&self) -> usize {
        self.client.with_dispatcher(self.job_number, |dispatcher, _| dispatcher.used_workers.len()).unwrap_or(0)
    }
}

impl Drop for ClusterSession {
    fn drop(&mut self) {
        let mut state = self.client.lock_state();
        if state.dispatchers.remove(&self.job_number).is_some_and(|dispatcher| dispatcher.is_offered) {
            state.context.sender.send(Address::WORKERS, &Message::End { job: self.job_number });
        }
    }
}
