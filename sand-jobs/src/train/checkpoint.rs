//! A job's checkpoint file. It is written at time intervals, so that short epochs do not pay for it.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sand_remedy::{Message, Setting, remedy};
use sand_train::checkpoint::Checkpoint;

use crate::{FileKind, JobError, OutputFile};

const DEFAULT_INITIAL_DELAY: Duration = Duration::from_secs(2);
const DEFAULT_INTERVAL: Duration = Duration::from_secs(5);
/// By default, the interval is at least this multiple of the time that the last write took.
const MIN_INTERVAL_PER_WRITE_TIME: u32 = 100;

/// Where and how often a job saves its state.
#[derive(Clone, Debug, Default)]
pub struct CheckpointOptions {
    /// The file, which is removed when the job succeeds. Each job has its own default.
    pub path: Option<PathBuf>,
    /// The interval between checkpoints. The default is a few seconds.
    pub every: Option<Duration>,
    /// Resumes from the file if it exists. If this is false, an existing file is renamed to a backup.
    pub resume: bool,
}

pub(crate) struct CheckpointFile {
    pub path: PathBuf,
    options: CheckpointOptions,
    last_write: Instant,
    interval: Duration,
    /// Whether the file holds this job's state.
    is_owned: bool,
    write_error: Option<JobError>,
}

fn append_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Renames the checkpoint at `path` to a backup, and returns the backup's path. Of two checkpoints of the same job,
/// only the one with more progress is kept; any other backup is left as it is.
fn back_up_checkpoint(path: &Path) -> std::io::Result<PathBuf> {
    let bytes = fs::read(path)?;
    let checkpoint = Checkpoint::parse(&bytes).ok();
    let mut backup_path = append_suffix(path, ".old");
    for next_number in 2u64.. {
        if !backup_path.exists() {
            break;
        }
        let backup_bytes = if backup_path.is_file() { fs::read(&backup_path)? } else { Vec::new() };
        match checkpoint.zip(Checkpoint::parse(&backup_bytes).ok()) {
            Some((checkpoint, backup)) if checkpoint.supersedes(&backup) => break,
            Some((checkpoint, backup)) if backup.supersedes(&checkpoint) => {
                return fs::remove_file(path).map(|()| backup_path);
            }
            _ => backup_path = append_suffix(path, &format!(".old.{next_number}")),
        }
    }
    fs::rename(path, &backup_path).map(|()| backup_path)
}

impl CheckpointFile {
    /// The default path is `default_stem` followed by `default_suffix`.
    pub fn new(options: &CheckpointOptions, default_stem: &Path, default_suffix: &str) -> Self {
        let path = options.path.clone().unwrap_or_else(|| append_suffix(default_stem, default_suffix));
        let interval = options.every.unwrap_or(DEFAULT_INITIAL_DELAY);
        Self {
            path,
            options: options.clone(),
            last_write: Instant::now(),
            interval,
            is_owned: false,
            write_error: None,
        }
    }

    /// Returns the file's content if the job is to resume from it.
    pub fn read(&self) -> Result<Option<Vec<u8>>, JobError> {
        let is_resuming = self.options.resume && self.path.is_file();
        is_resuming.then(|| fs::read(&self.path).map_err(|error| self.reject(error))).transpose()
    }

    /// Returns the error for a checkpoint that cannot be resumed.
    pub fn reject(&self, cause: impl ToString) -> JobError {
        JobError::Checkpoint { path: self.path.clone(), cause: cause.to_string() }
    }

    /// Claims the path once the job is ready to run, and returns a note for the user. An earlier run's file that is
    /// not resumed is backed up, since the option to resume is easily forgotten.
    pub fn begin(&mut self) -> Result<Option<String>, JobError> {
        let name = self.path.display();
        self.is_owned = self.options.resume && self.path.is_file();
        self.last_write = Instant::now();
        Ok(match (self.options.resume, self.path.is_file()) {
            (false, false) => None,
            (true, false) => Some(format!("starting from the beginning, because there is no {name} to resume from")),
            (true, true) => Some(format!("resuming from {name}")),
            (false, true) => {
                let backup_path = back_up_checkpoint(&self.path)
                    .map_err(|source| JobError::Write { name: format!("a backup of {name}"), source })?;
                let option = Setting::Checkpoint.with_value(backup_path.display());
                Some(format!("starting from the beginning; {} {option} would resume the earlier run", Setting::Resume))
            }
        })
    }

    /// Writes the result of `save_state` if the interval has passed. [`finish`](Self::finish) reports a failure.
    pub fn save_if_due(&mut self, save_state: impl FnOnce() -> Vec<u8>) {
        let start = Instant::now();
        if start - self.last_write >= self.interval {
            self.write_error = self.write(&save_state()).err();
            self.interval =
                self.options.every.unwrap_or(DEFAULT_INTERVAL.max(MIN_INTERVAL_PER_WRITE_TIME * start.elapsed()));
            self.last_write = Instant::now();
        }
    }

    fn write(&mut self, state: &[u8]) -> Result<(), JobError> {
        OutputFile::write_with(&self.path, FileKind::Checkpoint, &[], |file| file.write_all(state))?;
        self.is_owned = true;
        Ok(())
    }

    /// Writes the `state` of a job that was stopped after `progress`, and returns the error that reports this.
    pub fn save_interrupted(&mut self, progress: &str, state: &[u8]) -> JobError {
        JobError::Interrupted(match self.write(state) {
            Ok(()) => {
                let remedy = remedy!("add {} to continue from {}", Setting::Resume, self.path.display().to_string());
                Message::new(format!("after {progress}")).with_remedy(remedy)
            }
            Err(error) => Message::new(format!("after {progress}, and {error}")),
        })
    }

    /// Removes the file of a job that has succeeded. Returns a note if the last write failed.
    pub fn finish(self) -> Option<String> {
        if self.is_owned && self.path.is_file() {
            // The results are already written, and a stale checkpoint is harmless.
            let _ = fs::remove_file(&self.path);
        }
        self.write_error.map(|error| format!("the job ran without checkpoints: {error}"))
    }
}
