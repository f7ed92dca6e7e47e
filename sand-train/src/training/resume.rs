//! Saves a training run to a checkpoint, and resumes it.

use serde::{Deserialize, Serialize};

use super::setup::{ResolvedOptions, resolve_validation_fraction};
use super::{LoopState, Training};
use crate::checkpoint::{Checkpoint, compute_fingerprint, encode_checkpoint, version1};
use crate::encoding::as_json;
use crate::pool::Pool;
use crate::{Context, Recipe, TrainError, TrainingSet};

/// The state of a checkpoint of version 2.
#[derive(Serialize, Deserialize)]
struct StoredRun<'a> {
    #[serde(with = "as_json")]
    options: ResolvedOptions,
    #[serde(borrow)]
    progress: StoredProgress<'a>,
}

/// The whole state of a checkpoint of version 1.
#[derive(Serialize, Deserialize)]
struct StoredProgress<'a> {
    loop_state: LoopState,
    cycles: u64,
    #[serde(with = "serde_bytes")]
    algorithm_state: &'a [u8],
}

/// Decodes `checkpoint`, if it belongs to these rows, this recipe and this seed.
fn decode_run<'c>(
    set: &TrainingSet,
    recipe: &Recipe,
    seed: u64,
    checkpoint: &Checkpoint<'c>,
) -> Result<StoredRun<'c>, TrainError> {
    if !checkpoint.is_version1() {
        return checkpoint.decode_state(fingerprint_run(set, recipe, seed));
    }
    let mut options = ResolvedOptions::from_recipe(recipe);
    let (training, validation) = set.split(resolve_validation_fraction(&mut options.recipe, set.rows.len()), seed)?;
    let rows = [training.rows, validation.rows].concat();
    let fingerprint =
        version1::compute_fingerprint(set.dataset, &rows, &(version1::strip_later_options(recipe), seed))?;
    Ok(StoredRun { options, progress: checkpoint.decode_state(fingerprint)? })
}

fn fingerprint_run(set: &TrainingSet, recipe: &Recipe, seed: u64) -> u64 {
    // `assume_unseen` affects only the report.
    compute_fingerprint(set.dataset, &set.rows, &(Recipe { assume_unseen: false, ..recipe.clone() }, seed))
}

impl<'a> Training<'a> {
    /// Returns a checkpoint from which [`resume`](Self::resume) continues to the same model.
    pub fn save_checkpoint(&self) -> Vec<u8> {
        let fingerprint = *self.fingerprint.get_or_init(|| fingerprint_run(&self.set, &self.recipe, self.context.seed));
        let algorithm_state = &self.algorithm.save_state();
        let progress = StoredProgress { loop_state: self.state.clone(), cycles: self.count_cycles(), algorithm_state };
        encode_checkpoint(fingerprint, self.epoch_count(), &StoredRun { options: self.options.clone(), progress })
    }

    /// Checks that `checkpoint` belongs to this job, without building the net.
    ///
    /// # Errors
    /// [`TrainError::CheckpointMismatch`] if it was made with other rows, another recipe or another seed.
    pub fn check_checkpoint(
        set: &TrainingSet,
        recipe: &Recipe,
        seed: u64,
        checkpoint: &Checkpoint,
    ) -> Result<(), TrainError> {
        decode_run(set, recipe, seed, checkpoint).map(drop)
    }

    /// Continues the run that saved `checkpoint`, with the preprocessing and the defaults that it used.
    ///
    /// # Errors
    /// Those of [`check_checkpoint`](Self::check_checkpoint) and [`new`](Self::new).
    pub fn resume(
        set: &TrainingSet<'a>,
        recipe: &Recipe,
        pool: &dyn Pool,
        context: &Context,
        checkpoint: &Checkpoint,
    ) -> Result<Self, TrainError> {
        let StoredRun { options, progress } = decode_run(set, recipe, context.seed, checkpoint)?;
        let mut training = Self::build(set, recipe, options, pool, context)?;
        if checkpoint.is_version1() {
            training.algorithm.restore_version1_state(progress.algorithm_state)?;
        } else {
            training.algorithm.restore_state(progress.algorithm_state)?;
        }
        training.state = progress.loop_state;
        training.cycle_offset = progress.cycles.wrapping_sub(training.algorithm.cycles());
        Ok(training)
    }
}
