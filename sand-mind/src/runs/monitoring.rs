//! Answers the page's polls of a run, at a small, bounded share of the run's time.
//!
//! A job publishes a snapshot only if a page has polled since the last one, and only once it has worked many times as
//! long as that one took to copy and to draw.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::MutexGuard;
use sand_data::{Dataset, Preprocessor, Task};
use sand_train::Scores;
use serde::{Deserialize, Serialize};

use super::record::{PrimaryScore, RunRecord, RunStatus};
use super::run::Run;
use crate::error::{ManagerError, Result, reject};
use crate::monitors::{MonitorOptions, MonitorSnapshot, MonitoredModel, PanelContents, Sample, cross_validation};

/// Training gets at least this multiple of the time that its monitors take.
pub const MONITOR_COST_RATIO: u32 = 70;

/// What the page asks to see of a run.
#[derive(Deserialize)]
pub struct MonitorQuery {
    #[serde(flatten)]
    options: MonitorOptions,
    /// The version whose plots it already has for these options.
    known_version: Option<u64>,
}

#[derive(Serialize)]
pub struct PollResponse {
    status: RunStatus,
    scores: Vec<PrimaryScore>,
    /// A message for each of the run's files that is missing or has changed.
    warnings: Vec<String>,
    /// Increases whenever the plots change.
    version: u64,
    /// `None` if the page has this version, or there is nothing to draw yet.
    monitors: Option<PanelContents>,
    sample: Option<SampleSummary>,
}

/// The rows that the monitors use.
#[derive(Serialize)]
struct SampleSummary {
    row_count: usize,
    scores: Option<Scores>,
    /// False if they come from a file that the record has no digest of.
    is_verified: bool,
}

/// Passes snapshots from the job's thread to the threads that draw them.
pub(super) struct SnapshotExchange {
    version: u64,
    /// The latest snapshot, until it is first drawn.
    pending: Option<MonitorSnapshot>,
    /// Whether a page has polled since that snapshot was made.
    is_requested: bool,
    published_at: Instant,
    /// The time that it took to make that snapshot and to draw it the first time.
    cost: Duration,
    /// Whether the output file is newer than every snapshot.
    is_stale: bool,
}

impl SnapshotExchange {
    pub fn new() -> Self {
        Self {
            version: 0,
            pending: None,
            is_requested: false,
            published_at: Instant::now(),
            cost: Duration::ZERO,
            is_stale: false,
        }
    }

    /// Makes the next poll load the model from the output file.
    pub fn invalidate(&mut self) {
        self.is_stale = true;
        self.version += 1;
    }

    /// Publishes `snapshot`, which has been in the making since `start`.
    fn publish(&mut self, snapshot: MonitorSnapshot, start: Instant) {
        *self = Self {
            version: self.version + 1,
            pending: Some(snapshot),
            published_at: start,
            cost: start.elapsed(),
            ..Self::new()
        };
    }
}

impl Run {
    /// Selects the monitors' rows from `held_out_rows`, or from all of `dataset` if there are none, and publishes the
    /// first snapshot, of `model`.
    pub(super) fn start_monitoring(
        &self,
        model: MonitoredModel,
        dataset: &Dataset,
        held_out_rows: &[usize],
    ) -> Result<Arc<Sample>> {
        let candidate_rows = if held_out_rows.is_empty() { dataset.rows() } else { held_out_rows };
        let sample = Arc::new(Sample::new(dataset, model.get_preprocessor()?, candidate_rows)?);
        let mut shared = self.shared.lock();
        shared.record.sample_rows.clone_from(&sample.row_indices);
        shared.record.status.is_held_out = !held_out_rows.is_empty();
        shared.snapshots.publish(MonitorSnapshot::new(model, Ok(sample.clone())), Instant::now());
        Ok(sample)
    }

    pub(super) fn publish_snapshot_if_due(
        &self,
        is_epoch_boundary: bool,
        make_snapshot: impl FnOnce() -> Result<MonitorSnapshot>,
    ) -> Result<()> {
        let mut shared = self.shared.lock();
        let start = Instant::now();
        let SnapshotExchange { is_requested, published_at, cost, .. } = shared.snapshots;
        if shared.will_wait(is_epoch_boundary) || (is_requested && start - published_at >= cost * MONITOR_COST_RATIO) {
            let snapshot = MutexGuard::unlocked(&mut shared, make_snapshot)?;
            shared.snapshots.publish(snapshot, start);
        }
        Ok(())
    }

    /// Frees the snapshot of a run that has ended, which its files can provide again.
    pub(super) fn release_snapshot(&self) {
        if !self.get_state().is_active()
            && let Some(mut displayed_snapshot) = self.displayed_snapshot.try_lock()
        {
            *displayed_snapshot = None;
            self.shared.lock().snapshots.pending = None;
        }
    }

    /// Reads the monitors' rows again from the run's table. Fails if that has changed.
    fn load_sample(&self, record: &RunRecord, preprocessor: &Preprocessor) -> Result<Arc<Sample>> {
        let mut source = self.locate_table()?.to_source(&self.workspace)?;
        if preprocessor.target.is_none() {
            source.roles.task = Task::Unsupervised;
        }
        let dataset = source.open(|_| {})?;
        let reported_row_count = record.status.report.as_ref().and_then(|report| report["rows"].as_u64());
        let is_row_count = |count: usize| reported_row_count.is_none_or(|reported| reported == count as u64);
        if record.table_digest.is_none()
            && !is_row_count(dataset.rows().len())
            && !is_row_count(dataset.table().row_count())
        {
            return reject(format!("{} has changed since this run read it", record.status.summary.table));
        }
        Ok(Arc::new(Sample::new(&dataset, preprocessor, &record.sample_rows)?))
    }

    /// A snapshot of the output file, which holds the best weights where the last snapshot had the latest.
    fn load_final_snapshot(&self, cached_sample: Option<Arc<Sample>>) -> Result<MonitorSnapshot> {
        let record = self.get_record();
        let model = self.load_output(&record)?;
        let sample = cached_sample.map_or_else(|| self.load_sample(&record, model.get_preprocessor()?), Ok);
        let sample = sample.map_err(|error| ManagerError::new(self.workspace.relativize_paths(&error.message)));
        Ok(MonitorSnapshot::new(model, sample))
    }

    /// Returns the run's status, and the plots that `query` asks for unless the page has them.
    pub fn poll(&self, query: &MonitorQuery) -> PollResponse {
        let warnings = self.list_file_warnings();
        let mut displayed_snapshot = self.displayed_snapshot.lock();
        let mut shared = self.shared.lock();
        shared.snapshots.is_requested = true;
        let status = shared.record.status.clone();
        let version = shared.snapshots.version;
        let mut response =
            PollResponse { scores: status.list_scores(), status, warnings, version, monitors: None, sample: None };
        if query.known_version == Some(version) {
            return response;
        }
        if response.status.request.folds.is_some() {
            let report = response.status.report.as_ref();
            response.monitors = report.and_then(|report| cross_validation::draw_panel(report, &query.options).ok());
            return response;
        }
        let pending_snapshot = shared.snapshots.pending.take();
        let is_stale = std::mem::take(&mut shared.snapshots.is_stale);
        let curves = shared.record.curves.clone();
        let is_verified = shared.record.table_digest.is_some();
        drop(shared);

        let start = Instant::now();
        let is_first_drawing = pending_snapshot.is_some();
        *displayed_snapshot = pending_snapshot.or(displayed_snapshot.take());
        let cached_sample = displayed_snapshot.as_ref().and_then(|snapshot| snapshot.get_sample().ok());
        if !response.status.summary.state.is_active() && (is_stale || cached_sample.is_none()) {
            *displayed_snapshot = self.load_final_snapshot(cached_sample).ok();
        }
        let Some(snapshot) = &mut *displayed_snapshot else {
            response.monitors = Some(PanelContents::draw_curves(&curves, &query.options));
            return response;
        };
        response.monitors = Some(snapshot.draw_panel(&curves, &query.options));
        let row_count = snapshot.get_sample().ok().map(|sample| sample.row_count());
        response.sample =
            row_count.map(|row_count| SampleSummary { row_count, scores: snapshot.compute_scores(), is_verified });
        if is_first_drawing {
            self.shared.lock().snapshots.cost += start.elapsed();
        }
        response
    }
}
