//! A batch of table rows, and the results that the board or the float net computes for it.

use sand_data::FeatureBatch;
use sand_model::Real;
use sand_runtime::Predictions;

/// Rows collected from the reader's batches, whose sizes are not multiples of the board's chunk size.
#[derive(Default)]
pub(super) struct Batch {
    /// The net's inputs, row-major.
    pub patterns: Vec<f32>,
    /// Each row's line in the table.
    pub lines: Vec<u64>,
    /// Each row's weight in the scores.
    pub weights: Vec<f64>,
    /// Each row's target as a code of [`TargetClasses`](super::target_classes::TargetClasses), if it has one.
    pub target_codes: Vec<Option<usize>>,
    /// The target columns as numbers, row-major.
    pub target_values: Vec<f64>,
    /// The cells that are copied to the output, row-major.
    pub kept_cells: Vec<String>,
}

impl Batch {
    /// Appends row `row` of `source`, whose features are `pattern`.
    pub fn push_row(&mut self, source: &FeatureBatch, row: usize, pattern: &[f32], target_code: Option<usize>) {
        self.patterns.extend_from_slice(pattern);
        self.lines.push(source.lines()[row]);
        self.weights.push(source.weights[row]);
        self.target_codes.push(target_code);
        self.target_values.extend(source.target_values(row));
        self.kept_cells.extend(source.kept(row).map(str::to_owned));
    }

    pub fn row_count(&self) -> usize {
        self.lines.len()
    }

    pub fn clear(&mut self) {
        self.patterns.clear();
        self.lines.clear();
        self.weights.clear();
        self.target_codes.clear();
        self.target_values.clear();
        self.kept_cells.clear();
    }
}

/// A batch's predictions, evaluated once for all that read them.
#[derive(Default)]
pub(super) struct BatchResults {
    /// The model's outputs after its head, row-major.
    pub outputs: Vec<f64>,
    /// Each row's class index.
    pub classes: Vec<usize>,
    /// Each row's score for the second of two classes; empty unless it was requested.
    pub margins: Vec<Option<f64>>,
}

impl BatchResults {
    /// Replaces the results with those of `predictions`.
    pub fn store<T: Real>(&mut self, predictions: &Predictions<T>, needs_margins: bool) {
        self.outputs.resize(predictions.row_count() * predictions.output_count(), 0.0);
        predictions.write_outputs(&mut self.outputs);
        self.classes.clear();
        self.classes.extend(predictions.classes());
        self.margins.clear();
        if needs_margins {
            self.margins.extend(predictions.margins());
        }
    }
}
