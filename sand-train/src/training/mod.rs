//! The training loop for every kind of net: epochs, early stopping and divergence detection.

pub(crate) mod algorithm;
mod early_stopping;
pub(crate) mod example_subset;
mod initial_model;
mod learning_curve;
mod mlp;
mod resume;
mod setup;
mod trained;

use std::cell::OnceCell;

use algorithm::TrainingAlgorithm;
use early_stopping::{EarlyStopping, SchedulerAction, compute_monitored_loss};
pub use learning_curve::Epoch;
use learning_curve::LearningCurve;
use sand_data::Preprocessor;
use sand_model::Model;
use serde::{Deserialize, Serialize};
use setup::ResolvedOptions;
pub use trained::Trained;

use crate::distance::label_map_nodes;
use crate::pool::Pool;
use crate::training_digest::create_digest;
use crate::{Context, Family, Recipe, TrainError, TrainingSet};

/// The maximum epoch count of a run that has none of its own.
pub const MAX_EPOCHS: u64 = 10_000;
/// The factor on the learning rate at a plateau.
const PLATEAU_RATE_FACTOR: f32 = 0.3;
/// A finite loss above this multiple of the larger of 1 and the initial loss counts as divergence.
const DIVERGENCE_FACTOR: f64 = 10.0;
/// After such a loss, the final loss must fall below this fraction of the initial loss.
const RECOVERY_FRACTION: f64 = 0.7;

/// A training run. [`run`](Self::run) completes it; [`run_epoch`](Self::run_epoch) advances it by one epoch.
pub struct Training<'a> {
    algorithm: Box<dyn TrainingAlgorithm>,
    preprocessor: Preprocessor,
    /// The training rows and the validation rows.
    set: TrainingSet<'a>,
    training_set: TrainingSet<'a>,
    validation_row_count: usize,
    /// The validation rows' fraction of the total row weight.
    validation_weight_fraction: f64,
    held_out_rows: Vec<usize>,
    /// The options as the user gave them.
    recipe: Recipe,
    options: ResolvedOptions,
    initial_model: Option<Model>,
    context: Context,
    state: LoopState,
    fingerprint: OnceCell<u64>,
    /// Added, with wrapping, to the algorithm's cycle count, which a checkpoint may not preserve.
    cycle_offset: u64,
}

/// The mutable state of the loop. Checkpoints store this layout.
#[derive(Clone, Serialize, Deserialize)]
struct LoopState {
    curve: LearningCurve,
    initial_loss: f64,
    early_stopping: Option<EarlyStopping>,
    is_finished: bool,
}

impl<'a> Training<'a> {
    /// Selects the validation rows, fits the preprocessing on the other rows, and creates the initial net.
    ///
    /// # Errors
    /// If `recipe` is invalid or does not match `set`, or if a board cannot be opened.
    pub fn new(set: &TrainingSet<'a>, recipe: &Recipe, pool: &dyn Pool, context: &Context) -> Result<Self, TrainError> {
        Self::build(set, recipe, ResolvedOptions::from_recipe(recipe), pool, context)
    }

    /// The total epoch count, if it is known in advance.
    pub fn planned_epoch_count(&self) -> Option<u64> {
        self.options.recipe.epochs
    }

    /// The number of completed epochs.
    pub fn epoch_count(&self) -> u64 {
        self.state.curve.points().last().map_or(0, |point| point.epoch)
    }

    /// The validation rows, as table indices, without any that the initial model may have been trained on.
    pub fn validation_rows(&self) -> &[usize] {
        &self.held_out_rows
    }

    /// The number of validation rows that guide early stopping but are not in [`validation_rows`](Self::validation_rows).
    pub fn seen_validation_row_count(&self) -> usize {
        self.validation_row_count - self.held_out_rows.len()
    }

    /// Builds a model from the current weights, without affecting the run.
    ///
    /// # Errors
    /// If a board fails while a map's nodes are labelled.
    pub fn build_model(&self) -> Result<Model, TrainError> {
        let model = self.algorithm.build_model(self.preprocessor.clone())?;
        label_map_nodes(model, &self.training_set, self.recipe.class_weights.as_ref(), &self.context.devices)
    }

    /// Runs the next epoch and returns its losses, or returns `None` if training has finished.
    ///
    /// # Errors
    /// [`TrainError::Diverged`], or the failure of a board or host. After [`TrainError::Interrupted`] the run is
    /// consistent, and can be saved or continued.
    pub fn run_epoch(&mut self) -> Result<Option<Epoch>, TrainError> {
        if self.state.is_finished {
            return Ok(None);
        }
        self.context.check_stop()?;
        let epoch = self.epoch_count() + 1;
        let loss = self.algorithm.run_epoch(epoch - 1)?;
        let validation_loss = self.algorithm.compute_validation_loss()?;
        if !(loss + validation_loss.unwrap_or(0.0)).is_finite() {
            return Err(self.report_divergence(epoch));
        }
        let point = Epoch { epoch, loss, validation_loss };
        self.state.curve.push(point);
        self.state.is_finished = epoch >= self.planned_epoch_count().unwrap_or(MAX_EPOCHS);
        if let Some(threshold) = self.recipe.stop_error {
            self.state.is_finished |= self.compute_squared_error()? < threshold;
        }
        if let Some(stopping) = &mut self.state.early_stopping {
            // The epoch's own loss lags behind its final weights, which matters if there is no validation loss.
            let training_loss =
                if validation_loss.is_some() { loss } else { self.algorithm.compute_training_loss()? };
            let monitored_loss = compute_monitored_loss(training_loss, validation_loss, self.validation_row_count);
            if monitored_loss < stopping.best_loss {
                stopping.best_loss = monitored_loss;
                stopping.best_epoch = epoch;
                stopping.best_weights = self.algorithm.save_weights();
            }
            match stopping.detector.record_loss(monitored_loss) {
                SchedulerAction::Continue => {}
                SchedulerAction::ReduceLearningRate => self.algorithm.scale_learning_rate(PLATEAU_RATE_FACTOR)?,
                SchedulerAction::Stop => self.state.is_finished = true,
            }
        }
        Ok(Some(point))
    }

    /// Runs the remaining epochs and returns the model, with a digest of the rows that it was trained on.
    ///
    /// # Errors
    /// Those of [`run_epoch`](Self::run_epoch), and [`TrainError::Diverged`] if the loss ends far above its start.
    pub fn run(self) -> Result<Trained, TrainError> {
        let digest = create_digest(self.initial_model.as_ref(), &self.preprocessor, &self.set);
        let trained = self.run_without_digest()?;
        Ok(Trained { model: digest.into_iter().fold(trained.model, Model::with_training_digest), ..trained })
    }

    /// As [`run`](Self::run), for a model that is never saved.
    pub(crate) fn run_without_digest(mut self) -> Result<Trained, TrainError> {
        while self.run_epoch()?.is_some() {}
        let last_loss = self.algorithm.compute_training_loss()?;
        let mut loss = last_loss;
        let mut best_epoch = self.epoch_count();
        if let Some(stopping) = &self.state.early_stopping {
            self.algorithm.restore_weights(&stopping.best_weights)?;
            loss = self.algorithm.compute_training_loss()?;
            best_epoch = stopping.best_epoch;
        }
        self.check_convergence(last_loss, loss, best_epoch)?;
        if let Some(validation_loss) = self.algorithm.compute_validation_loss()? {
            loss += self.validation_weight_fraction * (validation_loss - loss);
        }
        Ok(Trained {
            squared_error: self.recipe.stop_error.map(|_| self.compute_squared_error()).transpose()?,
            model: self.build_model()?,
            epochs: self.epoch_count(),
            best_epoch,
            loss,
            curve: self.state.curve.points().to_vec(),
            settings: self.algorithm.settings(),
            cycles: self.count_cycles(),
            remote_worker_count: self.algorithm.remote_worker_count(),
            validation_rows: self.held_out_rows,
        })
    }

    /// Detects divergence with finite losses, from the training losses of the last and of the best epoch.
    fn check_convergence(&self, last_loss: f64, best_loss: f64, best_epoch: u64) -> Result<(), TrainError> {
        let initial_loss = self.state.initial_loss;
        let curve = self.state.curve.points();
        let loss_limit = DIVERGENCE_FACTOR * initial_loss.max(1.0);
        // An RBF net is fitted before its first epoch, so like an initial model it may have nothing to gain.
        let started_at_random = self.initial_model.is_none() && self.recipe.net != Some(Family::Rbf);
        // Restoring the best weights would hide a run that only made its random net worse.
        let never_improved = best_epoch == 0 && last_loss > 2.0 * initial_loss;
        // A loss spike can leave the hidden units dead, and the loss then returns only to chance level.
        let never_recovered =
            best_loss > RECOVERY_FRACTION * initial_loss && curve.iter().any(|point| point.loss > loss_limit);
        let has_diverged =
            last_loss.is_nan() || last_loss > loss_limit || started_at_random && (never_improved || never_recovered);
        if has_diverged && self.algorithm.settings().is_some() {
            let first_spike = curve.iter().find(|point| point.loss > 2.0 * initial_loss);
            return Err(self.report_divergence(first_spike.map_or(self.epoch_count(), |point| point.epoch)));
        }
        Ok(())
    }

    /// Returns the squared error summed over training rows and outputs. The loss is the mean of half a row's error.
    fn compute_squared_error(&mut self) -> Result<f64, TrainError> {
        Ok(2.0 * self.training_set.rows.len() as f64 * self.algorithm.compute_training_loss()?)
    }

    fn count_cycles(&self) -> u64 {
        self.cycle_offset.wrapping_add(self.algorithm.cycles())
    }

    fn report_divergence(&self, epoch: u64) -> TrainError {
        let learning_rate = self.algorithm.settings().map_or(1.0, |settings| settings.learning_rate);
        TrainError::Diverged { epoch, learning_rate }
    }
}
