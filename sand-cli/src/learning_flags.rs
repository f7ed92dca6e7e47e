//! The flags that `sand train` and `sand cv` share: where they run, and their checkpoints.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use sand_jobs::JobError;
use sand_jobs::board::BoardRequest;
use sand_jobs::hosts::Venue;
use sand_jobs::train::CheckpointOptions;
use sand_train::pool::{Pool, Threads};
use sand_train::{Context, DeviceFactory};

use crate::board_flags::BoardFlags;
use crate::host_flags::RemoteHostFlags;

#[derive(Args)]
#[command(next_help_heading = "The run")]
pub struct LearningFlags {
    /// The same table, flags and seed give the same bytes
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The maximum number of boards, each on its own thread; results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N", value_parser = parse_boards)]
    boards: Option<Threads>,
    /// Continue from the checkpoint of an interrupted run
    #[arg(long)]
    resume: bool,
    /// The checkpoint file [default: MODEL.checkpoint, or TABLE.cv-checkpoint in the current directory]
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    /// The interval between checkpoints [default: a few seconds]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds)]
    checkpoint_every: Option<Duration>,
    #[command(flatten)]
    board: BoardFlags,
    #[command(flatten)]
    remote_hosts: RemoteHostFlags,
}

/// The resources that the flags select.
pub struct RunResources {
    pub context: Context,
    pub checkpoint: CheckpointOptions,
    pub pool: Box<dyn Pool>,
}

pub fn parse_boards(text: &str) -> Result<Threads, String> {
    Threads::new(text.parse().map_err(|_| "expected an integer")?).map_err(|error| error.to_string())
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a non-negative number")
}

impl LearningFlags {
    /// Returns `None` on an MPI rank other than 0, once it has finished serving.
    pub fn open(self) -> Result<Option<RunResources>, JobError> {
        let board = BoardRequest::from(self.board).to_options()?;
        let context =
            Context { seed: self.seed, devices: DeviceFactory::from_environment(&board)?, ..Context::default() };
        let checkpoint = CheckpointOptions { path: self.checkpoint, every: self.checkpoint_every, resume: self.resume };
        let pool = Venue { threads: self.boards, remote_hosts: self.remote_hosts.into() }.open(&board)?;
        Ok(pool.map(|pool| RunResources { context, checkpoint, pool }))
    }
}
