//! Statistics on how a job's tasks were distributed over hosts. The field names are JSON keys of reports.

use serde::Serialize;

/// The tasks and network traffic of one job.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct WorkDistribution {
    /// The client, then the workers whose results were used, by descending task count.
    pub hosts: Vec<HostShare>,
    /// The estimated duration on the client alone, divided by the actual duration.
    pub speedup: f64,
    /// Bytes of job setup (the rows) sent to all workers together.
    pub data_bytes: u64,
    /// The number of rounds in which workers received tasks: training steps, or the one round of cross-validation.
    pub shared_steps: u64,
    /// Mean bytes of weights, task indices and results sent and received in such a round.
    pub bytes_per_step: u64,
}

/// The contribution of one host.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HostShare {
    /// The host's name, unique within the job.
    pub name: String,
    /// The number of folds or shards whose results came from this host.
    pub tasks: u64,
    /// `tasks` as a fraction of all tasks, from 0 to 1.
    pub share: f64,
}
