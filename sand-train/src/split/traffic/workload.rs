//! The description of a job to be planned. The field and variant names are JSON keys of the planner's report.

use serde::{Deserialize, Serialize};

use crate::TrainError;
use crate::backprop::Optimizer;

const MAX_ROW_COUNT: usize = 100_000_000;
const MAX_FOLD_COUNT: usize = 10_000;

/// The parallel strategy: what is partitioned among the nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Way {
    /// Model parallelism: the first layer's weights.
    Layer,
    /// Data parallelism: the rows of each batch.
    Batch,
    /// Task parallelism: the folds of a cross-validation.
    Folds,
}

/// What the job does with the net.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Training on the rows.
    Train,
    /// Inference on the rows.
    Apply,
}

/// A job for an MLP classifier.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Workload {
    /// The input count, then the unit count of each layer.
    pub sizes: Vec<usize>,
    /// The parallel strategy.
    pub split: Way,
    /// Training or inference.
    pub phase: Phase,
    /// The optimizer, which decides the work and the messages of a training step.
    pub optimizer: Optimizer,
    /// The number of rows in the table, from 1 to 100 million.
    pub rows: usize,
    /// The number of rows in a training step or an inference call, at least 1.
    pub batch: usize,
    /// The number of passes over the rows in training, at least 1.
    pub epochs: u64,
    /// The number of folds, from 2 to 10,000. Only [`Way::Folds`] uses it.
    pub folds: usize,
}

impl Workload {
    pub(super) fn validate(&self) -> Result<(), TrainError> {
        let Self { rows, batch, epochs, folds, .. } = *self;
        let max_fold_count = rows.min(MAX_FOLD_COUNT);
        let cause = if !(1..=MAX_ROW_COUNT).contains(&rows) {
            format!("the row count must be from 1 to {MAX_ROW_COUNT}, not {rows}")
        } else if batch == 0 || epochs == 0 {
            format!("the batch size ({batch}) and the epoch count ({epochs}) must each be at least 1")
        } else if self.split == Way::Folds && !(2..=max_fold_count).contains(&folds) {
            format!("the fold count for {rows} rows must be from 2 to {max_fold_count}, not {folds}")
        } else {
            return Ok(());
        };
        Err(TrainError::invalid(cause))
    }
}

/// Batches of equal size.
#[derive(Clone, Copy)]
pub(super) struct BatchGroup {
    pub row_count: usize,
    pub batch_count: f64,
}

/// Divides `row_count` rows into batches of `batch_size`: the full batches, then the partial one, if there are any.
pub(super) fn group_batches(row_count: usize, batch_size: usize) -> impl Iterator<Item = BatchGroup> {
    let full = BatchGroup { row_count: batch_size, batch_count: (row_count / batch_size) as f64 };
    let partial = BatchGroup { row_count: row_count % batch_size, batch_count: 1.0 };
    [full, partial].into_iter().filter(|group| group.row_count > 0 && group.batch_count > 0.0)
}
