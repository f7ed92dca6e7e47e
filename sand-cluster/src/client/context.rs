//! The state that all jobs of one client share.

use sand_pool::Threads;

use super::statistics::ClientStatistics;
use crate::transport::MessageSender;
use crate::wire::BoardDescription;

pub(super) struct ClientContext {
    pub sender: MessageSender,
    /// This host's name in reports and in workers' logs.
    pub name: String,
    pub board: BoardDescription,
    pub threads: Threads,
    pub statistics: ClientStatistics,
    pub history: OffloadHistory,
}

/// The facts from which the client explains why workers did no work.
#[derive(Default)]
pub(super) struct OffloadHistory {
    pub has_offered_job: bool,
    /// Whether a job's tasks were folds rather than shards.
    pub has_run_folds: bool,
    pub has_received_from_worker: bool,
    /// Whether a note already gives a reason why workers may have been idle.
    pub has_explained_idle_workers: bool,
    /// Whether a note already says that no job was large enough to offer.
    pub has_explained_small_job: bool,
}
