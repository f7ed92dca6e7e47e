//! Stratified cross-validation of any [`Learner`], with the folds as the tasks of a [`Pool`].

mod job;
mod ranking;
mod source;

use std::sync::{Arc, OnceLock};

use job::{FoldJob, FoldResult};
pub use job::{JOB_KIND, rebuild};
pub use ranking::{Comparison, Ranking, SIGNIFICANCE, run_corrected_t_test};
use sand_data::Dataset;
use serde::{Deserialize, Serialize};
pub use source::TableSource;

use crate::checkpoint::{Checkpoint, compute_fingerprint, encode_checkpoint, version1};
use crate::pool::{Job, Pool, ResultOrder};
use crate::{Context, Learner, Predictions, Recipe, Scorer, Scores, TrainError};

/// Maximum number of repeats.
pub const MAX_REPEATS: usize = 1000;
/// Maximum number of learners in one comparison.
pub const MAX_CANDIDATES: usize = 256;

/// How the rows are divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    /// The fold count, from 2 to the row count, which is leave-one-out.
    pub folds: usize,
    /// The number of independent divisions into folds.
    pub repeats: usize,
}

impl Default for Plan {
    fn default() -> Self {
        Self { folds: 10, repeats: 1 }
    }
}

/// Cross-validates some learners on the same folds. The results depend neither on the pool nor on interruptions.
pub struct CrossValidation {
    job: Arc<FoldJob>,
    /// Indexed by task.
    results: Vec<Option<FoldResult>>,
    remote_worker_count: usize,
    latest: Option<FinishedFold>,
    fingerprint: OnceLock<u64>,
}

/// The indices, from 0, that identify a task.
#[derive(Clone, Copy)]
struct FoldId {
    learner: usize,
    repeat: usize,
    fold: usize,
}

/// A fold whose result has arrived. Its indices count from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FinishedFold {
    /// The index of the learner.
    pub learner: usize,
    /// The index of the repeat.
    pub repeat: usize,
    /// The index of the fold within the repeat.
    pub fold: usize,
    /// The name of the other host that ran it, or `None` for this host.
    pub host: Option<Arc<str>>,
}

/// One fold's held-out rows and their predictions.
#[derive(Clone, Debug)]
pub struct HeldOutFold<'a> {
    /// The index of the repeat, from 0.
    pub repeat: usize,
    /// The index of the fold within the repeat, from 0.
    pub fold: usize,
    /// The rows, as indices into the table.
    pub rows: Vec<usize>,
    /// The predictions, in the order of `rows`.
    pub predictions: &'a Predictions,
}

/// One learner's results.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The scores over all held-out rows. Repeats share each row's weight.
    #[serde(flatten)]
    pub scores: Scores,
    /// Each fold's accuracy, or its R² relative to the variance of all rows.
    pub fold_scores: Vec<f64>,
    /// The sample standard deviation of `fold_scores`.
    pub spread: f64,
    /// The board cycles of all its folds.
    pub cycles: u64,
}

impl CrossValidation {
    /// Divides the rows into folds with the context's seed. A row that any learner's initial state was trained on is
    /// in every training set and is never held out. Other hosts can run folds only if `source` is given,
    /// and are sent only the input, target and weight columns of `dataset`.
    ///
    /// # Errors
    /// If `plan` or the learner count is out of range, or too few rows are known to be unseen.
    pub fn new(
        dataset: Arc<Dataset>,
        source: Option<TableSource>,
        learners: Vec<Arc<dyn Learner>>,
        plan: Plan,
        context: &Context,
    ) -> Result<Self, TrainError> {
        let job = Arc::new(FoldJob::new(dataset, source.is_some(), learners, plan, context)?);
        let results = vec![None; job.task_count()];
        Ok(Self { job, results, remote_worker_count: 0, latest: None, fingerprint: OnceLock::new() })
    }

    /// Runs the unfinished folds, and calls `on_fold` after each.
    ///
    /// # Errors
    /// The first error of a learner or of `on_fold`. The finished folds are kept.
    pub fn run(
        &mut self,
        pool: &dyn Pool,
        mut on_fold: impl FnMut(&Self) -> Result<(), TrainError>,
    ) -> Result<(), TrainError> {
        let tasks: Vec<usize> = (0..self.results.len()).filter(|&task| self.results[task].is_none()).collect();
        let mut session = pool.open(self.job.clone() as Arc<dyn Job>)?;
        let outcome = session.run(&Arc::default(), &tasks, ResultOrder::Completion, &mut |task, bytes| {
            self.results[task] = Some(self.job.parse_result(task, bytes)?);
            let FoldId { learner, repeat, fold } = self.job.identify_task(task);
            self.latest = Some(FinishedFold { learner, repeat, fold, host: bytes.sender.clone() });
            Ok(on_fold(self)?)
        });
        self.remote_worker_count = session.remote_worker_count();
        Ok(outcome?)
    }

    /// The plan. For leave-one-out, its fold count is the number of rows that can be held out.
    pub fn plan(&self) -> Plan {
        self.job.plan
    }

    /// The number of folds over all learners and repeats.
    pub fn task_count(&self) -> usize {
        self.results.len()
    }

    /// Counts the finished folds over all learners and repeats.
    pub fn count_finished_tasks(&self) -> usize {
        self.results.iter().flatten().count()
    }

    /// The fold that [`run`](Self::run) finished last.
    pub fn latest_fold(&self) -> Option<&FinishedFold> {
        self.latest.as_ref()
    }

    /// The number of other hosts whose results were used.
    pub fn remote_worker_count(&self) -> usize {
        self.remote_worker_count
    }

    /// The number of rows that each fold holds out, which is the same in every repeat.
    pub fn fold_sizes(&self) -> &[usize] {
        &self.job.fold_sizes
    }

    /// Lists the finished folds of the learner with this index.
    pub fn list_folds(&self, learner: usize) -> impl Iterator<Item = HeldOutFold<'_>> {
        self.list_results(learner).map(|(task, result)| {
            let FoldId { repeat, fold, .. } = self.job.identify_task(task);
            HeldOutFold {
                repeat,
                fold,
                rows: self.job.partitions[repeat].held_out(fold),
                predictions: &result.predictions,
            }
        })
    }

    /// Scores the finished folds of the learner with this index.
    pub fn summary(&self, learner: usize) -> Summary {
        let dataset = &self.job.dataset;
        let mut overall = Scorer::for_dataset(dataset);
        for fold in self.list_folds(learner) {
            fold.predictions.add_to_scorer(&mut overall, dataset, &fold.rows, 1.0 / self.job.plan.repeats as f64);
        }
        let score_fold = |fold: HeldOutFold| {
            let mut scorer = Scorer::for_dataset(dataset);
            fold.predictions.add_to_scorer(&mut scorer, dataset, &fold.rows, 1.0);
            scorer.get_fold_score(&overall)
        };
        let fold_scores: Vec<f64> = self.list_folds(learner).map(score_fold).collect();
        let cycles = self.list_results(learner).fold(0u64, |sum, (_, result)| sum.saturating_add(result.cycles));
        Summary {
            scores: overall.get_scores(),
            spread: ranking::compute_variance(&fold_scores).sqrt(),
            fold_scores,
            cycles,
        }
    }

    /// Ranks the learners by their `summaries`, and tests each pair.
    pub fn rank_learners(&self, summaries: &[Summary]) -> Ranking {
        ranking::rank_learners(summaries, self.job.plan.folds)
    }

    /// Returns a checkpoint with the finished folds.
    pub fn save_checkpoint(&self) -> Vec<u8> {
        encode_checkpoint(self.get_fingerprint(), self.count_finished_tasks() as u64, &self.results)
    }

    /// Takes the finished folds from `checkpoint`.
    ///
    /// # Errors
    /// [`TrainError::CheckpointMismatch`] if it was made with other rows, learners, plan or seed.
    pub fn resume(&mut self, checkpoint: &Checkpoint) -> Result<(), TrainError> {
        let fingerprint =
            if checkpoint.is_version1() { self.compute_version1_fingerprint()? } else { self.get_fingerprint() };
        let results: Vec<Option<FoldResult>> = checkpoint.decode_state(fingerprint)?;
        let is_valid = |task: usize| results[task].as_ref().is_none_or(|result| self.job.is_valid_result(task, result));
        if results.len() != self.results.len() || !(0..results.len()).all(is_valid) {
            return Err(TrainError::Malformed("the checkpoint"));
        }
        self.results = results;
        Ok(())
    }

    fn get_fingerprint(&self) -> u64 {
        let dataset = &self.job.dataset;
        // Each fold fits its own preprocessing, so whether it clips outliers is part of the job.
        let describe_job = || (self.job.describe_settings(), dataset.has_outliers());
        *self.fingerprint.get_or_init(|| compute_fingerprint(dataset, dataset.rows(), &describe_job()))
    }

    fn compute_version1_fingerprint(&self) -> Result<u64, TrainError> {
        let mut settings = self.job.describe_settings();
        for description in settings.learners.iter_mut().filter(|description| description.kind == Recipe::KIND) {
            *description = version1::strip_later_options(&description.settings()?).description();
        }
        version1::compute_fingerprint(&self.job.dataset, self.job.dataset.rows(), &settings)
    }

    /// Lists the finished tasks of `learner`, with their results.
    fn list_results(&self, learner: usize) -> impl Iterator<Item = (usize, &FoldResult)> {
        let task_count = self.job.plan.folds * self.job.plan.repeats;
        (learner * task_count..(learner + 1) * task_count).filter_map(|task| Some((task, self.results[task].as_ref()?)))
    }
}
