//! The messages between clients and workers.
//!
//! Any message may be lost. A client repeats its `Offer`, and each worker's reply lists the leases that it holds, so
//! both sides detect losses without per-message timeouts.

use sand_driver::{BoardOptions, Engine};
use sand_spec::BoardConfig;
use serde::{Deserialize, Serialize};

use super::error::WireError;

/// Maximum size of a job's setup, which is mostly its rows.
pub const MAX_SETUP_BYTES: u64 = 1 << 36;
/// Maximum number of one job's leases that a worker holds at once.
pub const MAX_HELD_LEASES: usize = 1 << 15;
const MAX_THREAD_COUNT: u32 = 1024;
/// Maximum length of a name or a reason.
const MAX_TEXT_BYTES: usize = 500;

/// A protocol message. `job` numbers a client's jobs, `round` a job's rounds, and `lease` its task assignments.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "each variant's comment describes its fields")]
pub enum Message<'a> {
    /// Client to all workers, at every tick while the job is open. `last_lease` is the latest lease sent before it.
    Offer { job: u64, client_name: &'a str, kind: &'a str, board: BoardDescription, last_lease: u64 },
    /// Worker to client: requests the chunk of the job's setup that starts at byte `offset`.
    ChunkRequest { job: u64, offset: u64 },
    /// Client to worker: the chunk at `offset` of a setup of `total_bytes`.
    Chunk {
        job: u64,
        offset: u64,
        total_bytes: u64,
        #[serde(with = "serde_bytes")]
        bytes: &'a [u8],
    },
    /// Worker to client: requests tasks. Each lease up to `last_lease` and not in `held_leases` is completed or lost.
    TaskRequest { job: u64, worker_name: &'a str, thread_count: u32, last_lease: u64, held_leases: Vec<u64> },
    /// Client to worker: the [`Round`](sand_pool::Round) `number` and `payload` for the tasks that follow.
    Round {
        job: u64,
        round: u64,
        number: u64,
        #[serde(with = "serde_bytes")]
        payload: &'a [u8],
    },
    /// Client to worker: leases the fold or shard with index `task`.
    Task { job: u64, round: u64, lease: u64, task: u64 },
    /// Worker to client: a task's `result` and its queueing and running times. It also requests the next task.
    TaskResult {
        job: u64,
        lease: u64,
        queued_micros: u32,
        run_micros: u32,
        #[serde(with = "serde_bytes")]
        result: &'a [u8],
    },
    /// Worker to client: the worker cannot run the job, because of `reason`.
    Reject { job: u64, worker_name: &'a str, reason: &'a str },
    /// Client to all workers: the job has ended.
    End { job: u64 },
    /// Client to all workers: requests an `Announce` from each.
    Discover,
    /// Worker to client: the reply to `Discover`.
    Announce(WorkerInfo),
    /// A host to itself, to measure the hub's latency and bandwidth.
    Echo(#[serde(with = "serde_bytes")] &'a [u8]),
}

/// A worker's description of itself. The field names are JSON keys of reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkerInfo {
    /// The name that the worker was started with; by default its host name.
    pub name: String,
    /// The number of tasks that it runs concurrently.
    pub threads: u32,
    /// Millions of connection updates per second on one thread, measured when it started.
    pub mcups: f64,
    /// The number of jobs that it currently serves.
    pub jobs: u32,
    /// The number of folds and shards that it has run since it started.
    pub tasks: u64,
}

/// The client's board. Workers emulate the same one, so that they count the same cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BoardDescription {
    #[serde(with = "BoardConfigFields")]
    config: BoardConfig,
    uses_cycle_engine: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "BoardConfig")]
struct BoardConfigFields {
    chips: u32,
    clock_hz: u32,
    weight_words: u32,
    activity_words: u32,
    control_words: u32,
    wide_entries: u32,
    bus_hz: u32,
    bus_bits: u32,
}

impl From<&BoardOptions> for BoardDescription {
    fn from(options: &BoardOptions) -> Self {
        Self { config: options.config, uses_cycle_engine: options.engine == Engine::Cycle }
    }
}

impl BoardDescription {
    /// Returns options that emulate this board with the instruction set of `local`.
    pub(crate) fn to_options(self, local: &BoardOptions) -> BoardOptions {
        let engine = if self.uses_cycle_engine { Engine::Cycle } else { Engine::Fast };
        BoardOptions { config: self.config, engine, ..*local }
    }
}

impl<'a> Message<'a> {
    /// Parses `bytes` as one message. Allocation is bounded by the length of `bytes`.
    ///
    /// # Errors
    /// [`WireError::InvalidMessage`] if `bytes` is not exactly one message, or a field is out of range.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, WireError> {
        match postcard::take_from_bytes::<Self>(bytes) {
            Ok((message, [])) if message.is_valid() => Ok(message),
            _ => Err(WireError::InvalidMessage),
        }
    }

    fn is_valid(&self) -> bool {
        let is_valid_text = |text: &str| text.len() <= MAX_TEXT_BYTES;
        let is_valid_worker = |name, thread_count| is_valid_text(name) && (1..=MAX_THREAD_COUNT).contains(thread_count);
        match self {
            Self::Offer { client_name, kind, board, .. } => {
                is_valid_text(client_name) && is_valid_text(kind) && board.config.check().is_ok()
            }
            Self::Chunk { offset, total_bytes, bytes, .. } => {
                *total_bytes <= MAX_SETUP_BYTES
                    && total_bytes.checked_sub(*offset).is_some_and(|capacity| bytes.len() as u64 <= capacity)
            }
            Self::TaskRequest { worker_name, thread_count, held_leases, .. } => {
                is_valid_worker(worker_name, thread_count) && held_leases.len() <= MAX_HELD_LEASES
            }
            Self::Reject { worker_name, reason, .. } => is_valid_text(worker_name) && is_valid_text(reason),
            Self::Announce(info) => is_valid_worker(&info.name, &info.threads) && (0.0..1e12).contains(&info.mcups),
            _ => true,
        }
    }
}

/// Returns the longest prefix of `text` that fits in a message's text field.
pub(crate) fn truncate_text(text: &str) -> &str {
    let end = (0..=MAX_TEXT_BYTES.min(text.len())).rfind(|&end| text.is_char_boundary(end));
    &text[..end.unwrap_or(0)]
}
