//! Cross-validation as a pool job, with one task for each learner, repeat and fold.

use std::sync::Arc;

use sand_data::{Dataset, Folds, Projection};
use sand_remedy::{Message, Setting, remedy};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{FoldId, MAX_CANDIDATES, MAX_REPEATS, Plan};
use crate::encoding::{decode, encode};
use crate::pool::{AlignedBuffer, Job, PoolError, Round, Worker};
use crate::{Context, Description, Learner, Predictions, TrainError, TrainingSet};

/// The [`Job::kind`] of cross-validation.
pub const JOB_KIND: &str = "folds";
/// Maximum number of folds over all learners and repeats.
const MAX_TASK_COUNT: usize = 10_000_000;

pub(super) struct FoldJob {
    pub dataset: Arc<Dataset>,
    pub plan: Plan,
    /// For each repeat, the division into folds of the rows that can be held out.
    pub partitions: Vec<Folds>,
    /// The row count of each fold, which is the same in every repeat.
    pub fold_sizes: Vec<usize>,
    /// Whether the used columns may be sent to remote workers.
    may_leave_host: bool,
    learners: Vec<Arc<dyn Learner>>,
    context: Context,
}

/// A task's result. Checkpoints store this layout.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct FoldResult {
    pub predictions: Predictions,
    pub cycles: u64,
}

/// Everything besides the dataset that determines the results. Checkpoints hash this layout.
#[derive(Serialize, Deserialize)]
pub(super) struct JobSettings {
    pub learners: Vec<Description>,
    plan: Plan,
    seed: u64,
}

/// What a remote worker receives. It holds no column that the job does not use.
#[derive(Serialize, Deserialize)]
struct JobSetup {
    settings: JobSettings,
    columns: Projection,
}

/// Rebuilds a job of [`JOB_KIND`] from its [setup](Job::encode_setup), with the devices and the stop flag of `context`.
/// `build_learner` constructs the kinds of learner that this host supports.
///
/// # Errors
/// If `setup` is malformed, or `build_learner` fails.
pub fn rebuild(
    setup: &[u8],
    context: &Context,
    build_learner: &impl Fn(&Description) -> Result<Arc<dyn Learner>, TrainError>,
) -> Result<Arc<dyn Job>, TrainError> {
    let JobSetup { settings, columns } = decode(setup, "a cross-validation job")?;
    let dataset = columns.into_dataset()?;
    let learners = settings.learners.iter().map(build_learner).collect::<Result<_, _>>()?;
    let context = Context { seed: settings.seed, ..context.clone() };
    Ok(Arc::new(FoldJob::new(Arc::new(dataset), false, learners, settings.plan, &context)?))
}

/// Derives an independent seed for each list of `indices`.
fn derive_seed(seed: u64, indices: &[usize]) -> u64 {
    xxh3_64_with_seed(&encode(&indices), seed)
}

fn check_count(description: &str, count: usize, max_count: usize) -> Result<(), TrainError> {
    if (1..=max_count).contains(&count) {
        return Ok(());
    }
    Err(TrainError::invalid(format!("the number of {description} must be from 1 to {max_count}, not {count}")))
}

impl FoldJob {
    pub fn new(
        dataset: Arc<Dataset>,
        may_leave_host: bool,
        learners: Vec<Arc<dyn Learner>>,
        mut plan: Plan,
        context: &Context,
    ) -> Result<Self, TrainError> {
        check_count("repeats", plan.repeats, MAX_REPEATS)?;
        check_count("candidates", learners.len(), MAX_CANDIDATES)?;
        let row_count = dataset.rows().len();
        let mut unseen = TrainingSet::whole(&dataset);
        for learner in &learners {
            unseen.rows = learner.select_unseen_rows(&unseen)?;
        }
        if unseen.rows.len() < row_count {
            if plan.folds == row_count {
                plan.folds = unseen.rows.len().max(2);
            }
            if unseen.rows.len() < plan.folds {
                let seen_count = row_count - unseen.rows.len();
                let cause = format!(
                    "the initial model has learned from {seen_count} of the {row_count} rows, which leaves too few to \
                     hold out in {} folds",
                    plan.folds
                );
                let remedy = remedy!(
                    "remove {} or use new rows; if these only repeat the values of its training rows, add {}",
                    Setting::From,
                    Setting::AssumeUnseen
                );
                return Err(Message::new(cause).with_remedy(remedy).into());
            }
        }
        let partition_rows = |repeat| dataset.folds(&unseen.rows, plan.folds, derive_seed(context.seed, &[repeat]));
        let partitions: Vec<Folds> = (0..plan.repeats).map(partition_rows).collect::<Result<_, _>>()?;
        let fold_sizes = partitions[0].sizes();
        let job = Self { dataset, plan, partitions, fold_sizes, may_leave_host, learners, context: context.clone() };
        check_count("folds over all repeats and candidates", job.task_count(), MAX_TASK_COUNT)?;
        Ok(job)
    }

    pub fn task_count(&self) -> usize {
        self.learners.len() * self.plan.repeats * self.plan.folds
    }

    pub fn identify_task(&self, task: usize) -> FoldId {
        let Plan { folds, repeats } = self.plan;
        FoldId { learner: task / folds / repeats, repeat: task / folds % repeats, fold: task % folds }
    }

    pub fn describe_settings(&self) -> JobSettings {
        let learners = self.learners.iter().map(|learner| learner.description()).collect();
        JobSettings { learners, plan: self.plan, seed: self.context.seed }
    }

    /// Returns whether `result` has the lengths and the value ranges of a result of `task`.
    pub fn is_valid_result(&self, task: usize, result: &FoldResult) -> bool {
        let row_count = self.fold_sizes[self.identify_task(task).fold];
        task < self.task_count() && result.predictions.is_valid_for(&self.dataset, row_count)
    }

    pub fn parse_result(&self, task: usize, bytes: &[u8]) -> Result<FoldResult, TrainError> {
        let result = decode(bytes, "a fold's result")?;
        if self.is_valid_result(task, &result) { Ok(result) } else { Err(TrainError::Malformed("a fold's result")) }
    }

    fn run_fold(&self, FoldId { learner, repeat, fold }: FoldId) -> Result<FoldResult, TrainError> {
        let learner = self.learners.get(learner).ok_or(TrainError::Malformed("a fold's index"))?;
        self.context.check_stop()?;
        // Every learner has the same seed in a fold, so that a comparison is between settings alone.
        let context = Context { seed: derive_seed(self.context.seed, &[repeat, fold]), ..self.context.clone() };
        let held_out_rows = self.partitions[repeat].held_out(fold);
        let mut is_held_out = vec![false; self.dataset.table().row_count()];
        held_out_rows.iter().for_each(|&row| is_held_out[row] = true);
        let training_rows = self.dataset.rows().iter().copied().filter(|&row| !is_held_out[row]).collect();
        let mut predictor = learner.learn(&TrainingSet::new(&self.dataset, training_rows), &context)?;
        let predictions = Predictions::of(predictor.as_mut(), &self.dataset, &held_out_rows)?;
        Ok(FoldResult { predictions, cycles: predictor.cycles() })
    }
}

impl Job for FoldJob {
    fn kind(&self) -> &'static str {
        JOB_KIND
    }

    fn encode_setup(&self) -> Result<Vec<u8>, PoolError> {
        if !self.may_leave_host {
            return Err(TrainError::invalid("the table is not sent to other hosts, because `source` is `None`").into());
        }
        Ok(encode(&JobSetup { settings: self.describe_settings(), columns: self.dataset.project() }))
    }

    fn create_worker(self: Arc<Self>) -> Result<Box<dyn Worker>, PoolError> {
        Ok(Box::new(FoldWorker(self)))
    }

    fn validate_result(&self, task: usize, result: &AlignedBuffer) -> Result<(), PoolError> {
        Ok(self.parse_result(task, result).map(drop)?)
    }

    fn check_stop(&self) -> Result<(), PoolError> {
        Ok(self.context.check_stop()?)
    }
}

struct FoldWorker(Arc<FoldJob>);

impl Worker for FoldWorker {
    fn run(&mut self, _round: &Round, task: usize, result: &mut AlignedBuffer) -> Result<(), PoolError> {
        result.assign(&encode(&self.0.run_fold(self.0.identify_task(task))?));
        Ok(())
    }
}
