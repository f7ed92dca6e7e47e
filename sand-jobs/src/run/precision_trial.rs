//! Finds a precision that removes a run's errors, by trying each on rows that were kept from the run.

use std::sync::Arc;

use sand_driver::{BoardOptions, Engine, Precision};
use sand_model::Model;
use sand_runtime::{RuntimeError, Session, SessionOptions};

use super::batch::{Batch, BatchResults};
use super::comparison::Comparison;
use super::deviation::compute_error;
use super::output_statistics::{OutputAssessment, divide_by_tolerance};
use super::verdict::find_worst_output;

/// The number of leading rows that are kept.
const LEADING_ROW_COUNT: usize = 64;
/// Cap on all kept rows. Past it, the oldest row after the leading ones is dropped.
const MAX_ROW_COUNT: usize = 128;
/// A precision is suggested only if it divides the largest relative error by at least this.
const MIN_IMPROVEMENT: f64 = 2.0;

struct KeptRow {
    pattern: Vec<f32>,
    board_outputs: Vec<f64>,
    float_outputs: Vec<f64>,
}

/// The table's first rows, and each later row that set a new largest error on the worst output.
#[derive(Default)]
pub(super) struct PrecisionTrial {
    rows: Vec<KeptRow>,
}

impl PrecisionTrial {
    /// Keeps rows of a batch that `comparison` has already counted.
    pub fn add(&mut self, batch: &Batch, board: &BatchResults, float: &BatchResults, comparison: &Comparison) {
        let worst_output = &comparison.outputs()[find_worst_output(&comparison.assess_outputs(false))];
        let worst_lines = [worst_output.max_error_line, comparison.max_error_line()];
        let input_count = batch.patterns.len() / batch.row_count();
        let output_count = board.outputs.len() / batch.row_count();
        for (row, line) in batch.lines.iter().enumerate() {
            if self.rows.len() >= LEADING_ROW_COUNT && !worst_lines.contains(line) {
                continue;
            }
            if self.rows.len() == MAX_ROW_COUNT {
                self.rows.remove(LEADING_ROW_COUNT);
            }
            self.rows.push(KeptRow {
                pattern: batch.patterns[row * input_count..][..input_count].to_vec(),
                board_outputs: board.outputs[row * output_count..][..output_count].to_vec(),
                float_outputs: float.outputs[row * output_count..][..output_count].to_vec(),
            });
        }
    }

    /// Returns the first of `candidates` that brings the kept rows within the tolerances of `assessments`, and at least
    /// halves their error. A candidate that does not compile or fit the board is skipped.
    pub fn find_precision(
        &self,
        candidates: Vec<Precision>,
        model: &Arc<Model>,
        board: &BoardOptions,
        assessments: &[OutputAssessment],
    ) -> Option<Precision> {
        let current_ratio = self.compute_limit_ratio(self.rows.iter().map(|row| &row.board_outputs[..]), assessments);
        candidates.into_iter().find(|precision| {
            self.predict(model, precision, board).is_ok_and(|outputs| {
                let ratio = self.compute_limit_ratio(outputs.chunks_exact(model.output_count()), assessments);
                ratio <= 1.0 && ratio * MIN_IMPROVEMENT < current_ratio
            })
        })
    }

    fn predict(
        &self,
        model: &Arc<Model>,
        precision: &Precision,
        board: &BoardOptions,
    ) -> Result<Vec<f64>, RuntimeError> {
        let patterns: Vec<f32> = self.rows.iter().flat_map(|row| &row.pattern).copied().collect();
        let devices = BoardOptions { engine: Engine::Fast, ..*board }.into();
        let options = SessionOptions { precision: precision.clone(), devices, device_count: 1 };
        Ok(Session::new(Arc::clone(model), &options)?.predict_patterns(&patterns)?.outputs())
    }

    /// Returns the largest error of `output_rows` against the kept float outputs, as a multiple of its tolerance.
    fn compute_limit_ratio<'a>(
        &self,
        output_rows: impl Iterator<Item = &'a [f64]>,
        assessments: &[OutputAssessment],
    ) -> f64 {
        let mut max_ratio = 0f64;
        for (outputs, row) in output_rows.zip(&self.rows) {
            // The assessed outputs are the last of a row; a map's node index precedes them.
            let pairs = outputs.iter().zip(&row.float_outputs).skip(outputs.len() - assessments.len());
            for ((&board, &float), assessment) in pairs.zip(assessments) {
                max_ratio = max_ratio.max(divide_by_tolerance(compute_error(board, float), assessment.tolerance));
            }
        }
        max_ratio
    }
}
