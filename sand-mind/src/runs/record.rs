//! The stored record of a run, `.mind/run-N.json`. The names of the serialised fields are part of that format.
//!
//! | Version | Contents |
//! |---|---|
//! | 1 | No `version` key, no digests and no `targets`. Messages name command-line flags. |
//! | 2 | Messages name settings as [links](crate::setting_links). |

use std::path::PathBuf;

use sand_connect::{Simulator, Source};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::RunRequest;
use crate::command_line::CommandLine;
use crate::error::Result;
use crate::monitors::Curves;
use crate::setting_links::replace_flags_with_links;
use crate::storage::versioned::{self, Versioned};
use crate::storage::{Digest, Workspace};

const FORMAT_VERSION: u64 = 2;
/// The keys of a job's report that can be its primary metric, in order of preference.
pub(super) const PRIMARY_METRICS: [&str; 3] = ["accuracy", "r2", "quantisation_error"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    #[default]
    Running,
    Paused,
    Stopped,
    Finished,
    Failed,
}

impl RunState {
    /// Whether the run has a thread.
    pub fn is_active(self) -> bool {
        matches!(self, Self::Running | Self::Paused)
    }
}

/// The name and the progress of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunSummary {
    pub id: u64,
    /// The name of the net family or the simulator.
    pub learner: String,
    /// The table's file name.
    pub table: String,
    /// The names of the target columns, as far as they are known.
    #[serde(default)]
    pub targets: Vec<String>,
    /// The name of the model or state file that it writes; `None` for cross-validation.
    pub output: Option<String>,
    pub state: RunState,
    /// The number of completed epochs or folds.
    #[serde(rename = "done")]
    pub completed_count: u64,
    /// From 0 to 1, if the total is known.
    #[serde(rename = "share")]
    pub completed_fraction: Option<f64>,
    /// The time that it has worked, without pauses.
    pub seconds: f64,
}

/// A run's primary metric on one set of rows.
#[derive(Serialize)]
pub struct PrimaryScore {
    /// One of [`PRIMARY_METRICS`].
    metric: &'static str,
    value: f64,
    is_held_out: bool,
}

/// What the list of runs shows of one run.
#[derive(Serialize)]
pub struct RunListEntry {
    #[serde(flatten)]
    summary: RunSummary,
    scores: Vec<PrimaryScore>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CompletedFold {
    /// From 1, counted over all repeats.
    pub number: usize,
    /// `None` for the manager's own host.
    pub host: Option<String>,
}

/// What the page shows of one run, apart from its plots.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunStatus {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub request: RunRequest,
    pub command: CommandLine,
    /// The limit on epochs a second.
    pub pace: Option<f64>,
    pub notes: Vec<String>,
    pub error: Option<String>,
    /// The job's report, as `--json` prints it; `None` until the run has finished.
    pub report: Option<Value>,
    /// In order of completion.
    pub folds: Vec<CompletedFold>,
    /// Whether the monitors' rows are held out of training.
    pub is_held_out: bool,
}

impl RunStatus {
    /// Recomputes the fields that are derived from `request`.
    pub fn update_from_request(&mut self) {
        self.command = self.request.to_command_line(self.summary.output.as_deref());
        self.summary.learner = self.request.learner.get_name();
        self.summary.table.clone_from(&self.request.table.name);
    }

    /// The primary metric of the report: on the held-out rows if there are any, and then on all rows.
    pub fn list_scores(&self) -> Vec<PrimaryScore> {
        let Some(report) = &self.report else { return Vec::new() };
        let find_score = |scores: &Value, is_held_out: bool| {
            PRIMARY_METRICS
                .into_iter()
                .find_map(|metric| Some(PrimaryScore { metric, value: scores[metric].as_f64()?, is_held_out }))
        };
        find_score(&report["validation"], true)
            .into_iter()
            .chain(find_score(report, self.request.folds.is_some()))
            .collect()
    }

    pub fn to_list_entry(&self) -> RunListEntry {
        RunListEntry { summary: self.summary.clone(), scores: self.list_scores() }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunRecord {
    pub status: RunStatus,
    pub curves: Curves,
    /// The indices of the table's rows that the monitors use.
    #[serde(rename = "sample")]
    pub sample_rows: Vec<usize>,
    /// A simulator's network and run script as they were when the run started.
    pub sources: Option<[Source; 2]>,
    /// The contents of the table; `None` until the job has read it, and in version 1.
    pub table_digest: Option<Digest>,
    /// The contents that the output file may have: the last that were written, and those before them while that write
    /// may be incomplete. `None` in version 1.
    pub output_digests: Option<Vec<Digest>>,
}

impl RunRecord {
    pub fn new(id: u64, request: RunRequest, output: Option<String>, sources: Option<[Source; 2]>) -> Self {
        let mut status = RunStatus {
            summary: RunSummary { id, output, targets: request.table.get_targets(), ..RunSummary::default() },
            request,
            command: CommandLine::default(),
            pace: None,
            notes: Vec::new(),
            error: None,
            report: None,
            folds: Vec::new(),
            is_held_out: false,
        };
        status.update_from_request();
        let output_digests = Some(Vec::new());
        Self { status, curves: Curves::default(), sample_rows: Vec::new(), sources, table_digest: None, output_digests }
    }

    /// The name of the record of run `id` in the state directory.
    pub fn get_file_name(id: u64) -> String {
        format!("run-{id}.json")
    }

    /// Returns the run's id if `state_file` is the name of a record.
    pub fn parse_id(state_file: &str) -> Option<u64> {
        state_file.strip_prefix("run-")?.strip_suffix(".json")?.parse().ok()
    }

    pub fn resolve_checkpoint_path(workspace: &Workspace, id: u64) -> Result<PathBuf> {
        workspace.resolve_state_path(&format!("run-{id}.checkpoint"))
    }

    /// Compiles the run's own copy of its simulator. Fails for a built-in net.
    pub fn compile_simulator(&self) -> Result<Simulator> {
        self.status.request.compile_simulator(self.sources.as_ref())
    }

    pub fn save(&self, workspace: &Workspace) -> Result<()> {
        versioned::write(
            &workspace.resolve_state_path(&Self::get_file_name(self.status.summary.id))?,
            self,
            FORMAT_VERSION,
        )
    }

    /// Reads the record of run `id`. A run that is stored as active has lost its manager, and is loaded as stopped.
    ///
    /// # Errors
    /// If the file is damaged or has a later version.
    pub fn load(workspace: &Workspace, id: u64) -> Result<Self> {
        let path = workspace.resolve_state_path(&Self::get_file_name(id))?;
        let Versioned { version, content: mut record } = versioned::read::<Self>(&path, FORMAT_VERSION)?;
        let status = &mut record.status;
        status.summary.id = id;
        if status.summary.state.is_active() {
            status.summary.state = RunState::Stopped;
        }
        if version == 1 {
            status.summary.targets = status.request.table.get_targets();
            status
                .notes
                .iter_mut()
                .chain(&mut status.error)
                .for_each(|message| *message = replace_flags_with_links(message));
        }
        Ok(record)
    }
}
