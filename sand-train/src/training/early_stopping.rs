//! Early stopping: reduces the learning rate on plateaus, and keeps the best weights. Checkpoints store these layouts.

use serde::{Deserialize, Serialize};

/// To count as an improvement, a loss must fall by this fraction of the previous improvement's loss,
const MIN_RELATIVE_IMPROVEMENT: f64 = 1e-3;
/// and by this fraction of the initial loss.
const MIN_ABSOLUTE_IMPROVEMENT: f64 = 1e-5;
/// Number of learning rate reductions before a plateau ends training.
const MAX_REDUCTION_COUNT: u32 = 2;
/// The weight of the training loss in the monitored loss, as a number of validation rows.
const TRAINING_LOSS_WEIGHT: f64 = 20.0;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct EarlyStopping {
    pub detector: PlateauDetector,
    pub best_loss: f64,
    pub best_epoch: u64,
    #[serde(with = "serde_bytes")]
    pub best_weights: Vec<u8>,
}

/// What to do after an epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SchedulerAction {
    Continue,
    ReduceLearningRate,
    Stop,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct PlateauDetector {
    patience: u64,
    initial_loss: f64,
    /// The loss at the last improvement.
    reference_loss: f64,
    /// The epochs since the last improvement or plateau.
    stalled_epoch_count: u64,
    plateau_count: u32,
}

impl PlateauDetector {
    pub fn new(patience: u64, initial_loss: f64) -> Self {
        Self { patience, initial_loss, reference_loss: initial_loss, stalled_epoch_count: 0, plateau_count: 0 }
    }

    pub fn record_loss(&mut self, loss: f64) -> SchedulerAction {
        self.stalled_epoch_count += 1;
        let min_improvement =
            (MIN_RELATIVE_IMPROVEMENT * self.reference_loss).max(MIN_ABSOLUTE_IMPROVEMENT * self.initial_loss);
        if loss < self.reference_loss - min_improvement {
            self.reference_loss = loss;
            self.stalled_epoch_count = 0;
        }
        if self.stalled_epoch_count < self.patience {
            return SchedulerAction::Continue;
        }
        self.stalled_epoch_count = 0;
        self.plateau_count += 1;
        if self.plateau_count > MAX_REDUCTION_COUNT {
            SchedulerAction::Stop
        } else {
            SchedulerAction::ReduceLearningRate
        }
    }
}

/// Returns the loss by which epochs are compared. A small validation set alone would favour an early epoch that fits
/// it by chance, so the training loss is blended in.
pub(super) fn compute_monitored_loss(
    training_loss: f64,
    validation_loss: Option<f64>,
    validation_row_count: usize,
) -> f64 {
    let fraction = validation_row_count as f64 / (validation_row_count as f64 + TRAINING_LOSS_WEIGHT);
    validation_loss.map_or(training_loss, |loss| training_loss + fraction * (loss - training_loss))
}

/// Returns enough epochs for about 300 steps. The upper bound is lower in steps, because full-batch steps have no noise.
pub(super) fn select_default_patience(steps_per_epoch: usize) -> u64 {
    (300 / steps_per_epoch as u64).clamp(5, 30)
}

#[test]
fn the_third_plateau_ends_training_and_an_improvement_resets_the_patience() {
    use SchedulerAction::{Continue, ReduceLearningRate as Reduce, Stop};
    let mut detector = PlateauDetector::new(2, 1.0);
    let actions = [0.5, 0.6, 0.4, 0.39999, 0.4, 0.4, 0.4, 0.4, 0.4].map(|loss| detector.record_loss(loss));
    assert_eq!(actions, [Continue, Continue, Continue, Continue, Reduce, Continue, Reduce, Continue, Stop]);
}
