//! The [`Pool`] interface of a client.

use std::sync::Arc;

use sand_pool::{Job, Pool, PoolError, PoolSession, WorkDistribution};
use sand_remedy::Setting;

use super::dispatcher::JobDispatcher;
use super::endpoint::{Client, ClientState};
use super::session::ClusterSession;

/// A [`Pool`] of local threads and remote workers.
///
/// Its notes and statistics accumulate over sessions, so open one pool for each report. A session that outlives the
/// pool continues on the local threads.
pub struct ClusterPool {
    client: Arc<Client>,
    /// Keeps the transport running until the pool is dropped.
    _transport: Box<dyn Send + Sync>,
}

impl ClusterPool {
    pub(crate) fn new(client: Arc<Client>, transport: impl Send + Sync + 'static) -> Self {
        Self { client, _transport: Box::new(transport) }
    }
}

impl Pool for ClusterPool {
    fn open(&self, job: Arc<dyn Job>) -> Result<Box<dyn PoolSession>, PoolError> {
        Ok(Box::new(ClusterSession::open(self.client.clone(), job)))
    }

    fn take_notes(&self) -> Vec<String> {
        let state = &mut *self.client.lock_state();
        if state.opened_job_count == 0 {
            return Vec::new();
        }
        if let Some(note) = explain_idle_workers(state) {
            state.context.statistics.add_note(note);
        }
        std::mem::take(&mut state.context.statistics.pending_notes)
    }

    fn work_distribution(&self, elapsed_seconds: f64) -> Option<WorkDistribution> {
        let context = &self.client.lock_state().context;
        Some(context.statistics.to_work_distribution(&context.name, elapsed_seconds))
    }
}

/// Returns a note on why no worker has contributed, once that is certain and unless another note explains it.
fn explain_idle_workers(state: &mut ClientState) -> Option<String> {
    let history = &mut state.context.history;
    if history.has_offered_job {
        let is_unexplained = state.dispatchers.is_empty()
            && !history.has_explained_idle_workers
            && !state.context.statistics.has_used_workers();
        let note = if history.has_received_from_worker {
            "the job ended before any worker returned a result"
        } else {
            "no worker answered, so this host did all the work"
        };
        return is_unexplained.then(|| note.to_owned());
    }
    let may_offer =
        |dispatcher: &JobDispatcher| dispatcher.policy.is_undecided() || dispatcher.policy.has_long_rounds();
    if history.has_explained_small_job || state.dispatchers.values().any(may_offer) {
        return None;
    }
    history.has_explained_small_job = true;
    Some(if history.has_run_folds {
        "this host has a board for every fold, so none is sent to workers".to_owned()
    } else {
        format!(
            "the batches are too small to be worth sending to workers, so this host trains alone; \
             a larger {}, or {}, gives more shards to distribute",
            Setting::Batch,
            Setting::Batch.with_value("all")
        )
    })
}
