//! Decides whether 16 bits are enough, from each output's errors, the changed decisions and the scores.

use serde::Serialize;

use super::comparison::Comparison;
use super::deviation::Deviation;
use super::output_statistics::OutputAssessment;
use super::scores::RunScores;

/// Limit on the fraction of rows whose class changes.
const MAX_CHANGED_FRACTION: f64 = 0.01;
/// This many changed decisions are accepted as near ties, however few rows there are.
const MAX_NEAR_TIES: u64 = 2;

/// The board's results compared with the float net's, after the model's head.
#[derive(Clone, Debug, Serialize)]
pub struct ComparisonReport {
    /// The errors over all outputs.
    #[serde(flatten)]
    pub deviation: Deviation,
    /// The table line with the largest error.
    pub max_error_line: u64,
    /// The scale against which the worst output's errors are judged; normally its range in the float net.
    pub output_scale: f64,
    /// The number of rows for which the board selects another class or node; `None` unless the model is a classifier.
    pub decisions_changed: Option<u64>,
    /// Whether `failed_checks` is empty.
    pub enough_bits: bool,
    /// The reasons why 16 bits are not enough.
    pub failed_checks: Vec<FailedCheck>,
}

/// One reason why 16 bits are not enough.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "check", rename_all = "snake_case")]
pub enum FailedCheck {
    /// An output's errors are too large for its spread. Only the worst output is listed.
    OutputError {
        /// The output's number, from 1.
        output: usize,
        /// Its largest absolute error.
        max_error: f64,
        /// The table line of that error.
        line: u64,
    },
    /// Too many rows change their class.
    Decisions {
        /// The fraction of the rows that do.
        changed_fraction: f64,
    },
    /// A score is lower on the board than in floats.
    Score {
        /// Which score.
        metric: Metric,
        /// Its value in floats minus its value on the board.
        loss: f64,
    },
}

/// A score that the report gives for both the board and the float net.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// The fraction of rows that are classified correctly.
    Accuracy,
    /// The area under the ROC curve.
    RocAuc,
    /// The fraction of the signal that passes at the background rate.
    SignalEfficiency,
    /// The coefficient of determination.
    R2,
}

impl Metric {
    /// Returns the largest accepted loss from a float score of `float`.
    fn get_max_loss(self, float: f64) -> f64 {
        match self {
            // A low rate may not lose more than a tenth of itself.
            Self::Accuracy | Self::SignalEfficiency => (0.1 * float).min(0.01),
            Self::RocAuc => 0.005,
            // Below zero R² is unbounded, so the limit is relative to the unexplained variance there.
            Self::R2 => 0.005 * (1.0 - float).max(1.0),
        }
    }

    fn check_loss(self, board: f64, float: f64) -> Option<FailedCheck> {
        let loss = float - board;
        (loss > self.get_max_loss(float)).then_some(FailedCheck::Score { metric: self, loss })
    }
}

impl ComparisonReport {
    /// `assessments` has an entry for each of the comparison's outputs.
    pub(super) fn new(
        comparison: &Comparison,
        assessments: &[OutputAssessment],
        scores: &RunScores,
        is_classifier: bool,
    ) -> Self {
        let mut failed_checks = Vec::new();
        let worst_index = find_worst_output(assessments);
        if assessments[worst_index].limit_ratio > 1.0 {
            let statistics = &comparison.outputs()[worst_index];
            failed_checks.push(FailedCheck::OutputError {
                output: comparison.measured_columns().start + worst_index + 1,
                max_error: statistics.errors.deviation().max_error,
                line: statistics.max_error_line,
            });
        }
        let changed_count = comparison.changed_decision_count();
        let changed_fraction = changed_count as f64 / comparison.row_count() as f64;
        if is_classifier && changed_count > MAX_NEAR_TIES && changed_fraction > MAX_CHANGED_FRACTION {
            failed_checks.push(FailedCheck::Decisions { changed_fraction });
        }
        failed_checks.extend(check_scores(scores));
        Self {
            deviation: comparison.deviation(),
            max_error_line: comparison.max_error_line(),
            output_scale: assessments[worst_index].scale,
            decisions_changed: is_classifier.then_some(changed_count),
            enough_bits: failed_checks.is_empty(),
            failed_checks,
        }
    }
}

/// Returns the index of the output that is closest to its limits, or furthest past them.
pub(super) fn find_worst_output(assessments: &[OutputAssessment]) -> usize {
    let indices = (0..assessments.len()).rev();
    indices.max_by(|&a, &b| assessments[a].limit_ratio.total_cmp(&assessments[b].limit_ratio)).unwrap_or(0)
}

fn check_scores(scores: &RunScores) -> Vec<FailedCheck> {
    let mut failed_checks = Vec::new();
    if let Some(classification) = &scores.classification {
        failed_checks.extend(Metric::Accuracy.check_loss(classification.accuracy, classification.float_accuracy));
        if let Some(roc) = &classification.roc {
            let efficiency = roc.board.signal_efficiency;
            failed_checks.extend(Metric::RocAuc.check_loss(roc.board.auc, roc.float.auc));
            failed_checks.extend(Metric::SignalEfficiency.check_loss(efficiency, roc.float.signal_efficiency));
        }
    }
    if let Some((board, float)) =
        scores.regression.and_then(|regression| regression.board.r2.zip(regression.float_fit.r2))
    {
        failed_checks.extend(Metric::R2.check_loss(board, float));
    }
    failed_checks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_score_fails_only_if_the_board_loses_more_than_its_limit() {
        for (metric, float, accepted, rejected) in [
            (Metric::Accuracy, 0.95, 0.945, 0.93),
            (Metric::SignalEfficiency, 0.008, 0.0075, 0.004),
            (Metric::RocAuc, 0.92, 0.918, 0.91),
            (Metric::R2, 1.0, 0.998, 0.99),
            (Metric::R2, -1000.0, -1001.0, -1100.0),
        ] {
            assert_eq!(metric.check_loss(accepted, float), None, "{metric:?}");
            assert!(metric.check_loss(rejected, float).is_some(), "{metric:?}");
            assert_eq!(metric.check_loss(float, rejected), None, "{metric:?}");
        }
    }
}
