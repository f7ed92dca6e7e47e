//! The error type of every job.

use std::io;
use std::path::PathBuf;

use sand_remedy::{Message, Remedy, Setting, remedy};

use crate::FileKind;

/// Why a job failed.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    /// A table cannot be read or used.
    #[error(transparent)]
    Data(#[from] sand_data::DataError),
    /// A model cannot be read or written.
    #[error(transparent)]
    Model(#[from] sand_model::ModelError),
    /// A board cannot be built, or cannot run the net.
    #[error(transparent)]
    Driver(#[from] sand_driver::Error),
    /// A session cannot be opened, or cannot predict.
    #[error(transparent)]
    Runtime(#[from] sand_runtime::RuntimeError),
    /// Training or cross-validation failed.
    #[error(transparent)]
    Train(#[from] sand_train::TrainError),
    /// A hub, or MPI, cannot be used.
    #[error(transparent)]
    Cluster(#[from] sand_cluster::ClusterError),
    /// A CONNECT network cannot be compiled or run.
    #[error(transparent)]
    Connect(#[from] sand_connect::Error),
    /// A network or a machine cannot be simulated.
    #[error(transparent)]
    Plan(#[from] sand_planner::PlanError),
    /// The user stopped the job. The cause gives its progress, and the remedy says how to resume.
    #[error("interrupted {0}")]
    Interrupted(Message),
    /// A checkpoint cannot be read, or belongs to another job.
    #[error("cannot resume from {}: {cause}; without {} the job restarts", path.display(), Setting::Resume)]
    Checkpoint {
        /// The checkpoint's path.
        path: PathBuf,
        /// Why it was rejected.
        cause: String,
    },
    /// Another input cannot be read or used.
    #[error("{0}")]
    Input(Message),
    /// An output cannot be written.
    #[error("cannot write {name}: {source}")]
    Write {
        /// The output's path, or "standard output".
        name: String,
        /// The operating system's error.
        source: io::Error,
    },
    /// An output is one of the job's inputs.
    #[error("{} is an input of this job and would be overwritten; choose another name for the output", .0.display())]
    OverwritesInput(PathBuf),
    /// An output would replace an existing file of another kind.
    #[error(
        "cannot write {}: it holds {}, and would be replaced by {}; choose another name, or delete the file first",
        path.display(),
        actual.map_or("other content", FileKind::describe),
        expected.describe()
    )]
    OverwritesOtherKind {
        /// The output's path.
        path: PathBuf,
        /// The kind of the output.
        expected: FileKind,
        /// The kind of the existing file; `None` if no job writes such files.
        actual: Option<FileKind>,
    },
    /// The options are invalid or conflict. The command line exits with status 2.
    #[error("{0}")]
    Usage(Message),
}

impl From<sand_train::pool::PoolError> for JobError {
    fn from(error: sand_train::pool::PoolError) -> Self {
        Self::Train(error.into())
    }
}

impl JobError {
    /// Creates an [`Input`](Self::Input) error from a [`Message`], or from a cause without a remedy.
    pub fn input(message: impl Into<Message>) -> Self {
        Self::Input(message.into())
    }

    /// Creates a [`Usage`](Self::Usage) error from a [`Message`], or from a cause without a remedy.
    pub fn usage(message: impl Into<Message>) -> Self {
        Self::Usage(message.into())
    }

    /// Returns what the user can do about the error, with its settings as data. `Display` already includes it.
    pub fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::Data(error) => error.remedy.clone(),
            Self::Train(error) => error.remedy(),
            Self::Interrupted(message) | Self::Input(message) | Self::Usage(message) => message.remedy.clone(),
            Self::Checkpoint { .. } => Some(remedy!("without {} the job restarts", Setting::Resume)),
            Self::OverwritesInput(_) => Some(remedy!("choose another name for the output")),
            Self::OverwritesOtherKind { .. } => Some(remedy!("choose another name, or delete the file first")),
            _ => None,
        }
    }

    /// Whether the reader of an output pipe has closed it, as `head` does.
    pub fn is_closed_pipe(&self) -> bool {
        matches!(self, Self::Write { source, .. } if source.kind() == io::ErrorKind::BrokenPipe)
    }
}

impl From<sand_driver::CompileError> for JobError {
    fn from(error: sand_driver::CompileError) -> Self {
        sand_driver::Error::from(error).into()
    }
}
