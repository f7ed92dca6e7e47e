//! Accumulates the differences between the board's results and the float net's, output by output.

use std::ops::Range;

use sand_model::{Model, Stage};
use sand_net::{Activation, Net};
use sand_runtime::has_f64_outputs;

use super::batch::BatchResults;
use super::deviation::{Deviation, ErrorAccumulator, get_measured_columns};
use super::output_statistics::{OutputAssessment, OutputStatistics, ScaleFloors};

/// The plot sample holds between this many values and twice as many.
const MIN_SAMPLE_SIZE: usize = 1500;
/// A classifier's probabilities are judged against this multiple of the widest one's range, up to 1. In a tail, an
/// error of 10% of the probability is an error of 0.1 in the logit.
const PROBABILITY_RANGE_FACTOR: f64 = 10.0;

/// One output value from both evaluations.
#[derive(Clone, Copy, Default)]
pub(super) struct ValuePair {
    pub float: f64,
    pub board: f64,
}

/// Running comparison of the model's outputs, after its head.
pub(super) struct Comparison {
    output_count: usize,
    measured_columns: Range<usize>,
    has_bounded_outputs: bool,
    /// Relative resolution of the number format in which results are delivered.
    resolution: f64,
    /// One entry per measured column.
    outputs: Vec<OutputStatistics>,
    /// Errors over all measured columns.
    errors: ErrorAccumulator,
    max_error_line: u64,
    max_error_pair: ValuePair,
    row_count: u64,
    changed_decision_count: u64,
    /// Every `sample_stride`th row, if a plot is requested. Whole rows are kept, so that no output is favoured.
    sample: Option<Vec<ValuePair>>,
    sample_stride: u64,
}

impl Comparison {
    pub fn new(model: &Model, keeps_sample: bool) -> Self {
        let measured_columns = get_measured_columns(model.net(), model.output_count());
        Self {
            output_count: model.output_count(),
            outputs: vec![OutputStatistics::default(); measured_columns.len()],
            measured_columns,
            has_bounded_outputs: has_bounded_outputs(model),
            resolution: if has_f64_outputs(model) { f64::EPSILON } else { f32::EPSILON.into() },
            errors: ErrorAccumulator::default(),
            max_error_line: 0,
            max_error_pair: ValuePair::default(),
            row_count: 0,
            changed_decision_count: 0,
            sample: keeps_sample.then(Vec::new),
            sample_stride: 1,
        }
    }

    /// Adds a batch. `lines` has each row's line in the table.
    pub fn add(&mut self, board: &BatchResults, float: &BatchResults, lines: &[u64]) {
        let decisions = board.classes.iter().zip(&float.classes);
        self.changed_decision_count += decisions.filter(|(board, float)| board != float).count() as u64;
        let rows = board.outputs.chunks_exact(self.output_count).zip(float.outputs.chunks_exact(self.output_count));
        for ((board_row, float_row), &line) in rows.zip(lines) {
            let pairs = board_row.iter().zip(float_row).skip(self.measured_columns.start);
            let pairs = pairs.map(|(&board, &float)| ValuePair { float, board });
            for (statistics, pair) in self.outputs.iter_mut().zip(pairs.clone()) {
                statistics.add(pair.board, pair.float, line);
                if self.errors.add(pair.board, pair.float) {
                    self.max_error_line = line;
                    self.max_error_pair = pair;
                }
            }
            self.sample_row(pairs);
            self.row_count += 1;
        }
    }

    fn sample_row(&mut self, pairs: impl Iterator<Item = ValuePair>) {
        let Some(sample) = self.sample.as_mut().filter(|_| self.row_count.is_multiple_of(self.sample_stride)) else {
            return;
        };
        let width = self.outputs.len();
        sample.extend(pairs);
        if sample.len() >= 2 * MIN_SAMPLE_SIZE && sample.len().is_multiple_of(2 * width) {
            *sample = sample.chunks(width).step_by(2).flatten().copied().collect();
            self.sample_stride *= 2;
        }
    }

    pub fn row_count(&self) -> u64 {
        self.row_count
    }

    pub fn changed_decision_count(&self) -> u64 {
        self.changed_decision_count
    }

    pub fn deviation(&self) -> Deviation {
        self.errors.deviation()
    }

    pub fn max_error_line(&self) -> u64 {
        self.max_error_line
    }

    /// The columns of the model's output that [`outputs`](Self::outputs) describes.
    pub fn measured_columns(&self) -> Range<usize> {
        self.measured_columns.clone()
    }

    pub fn outputs(&self) -> &[OutputStatistics] {
        &self.outputs
    }

    /// Returns an evenly spaced sample of the values, and the pair with the largest error.
    pub fn get_sample(&self) -> Vec<ValuePair> {
        self.sample.iter().flatten().copied().chain([self.max_error_pair]).collect()
    }

    /// Compares each measured output's errors with its limits.
    pub fn assess_outputs(&self, is_classifier: bool) -> Vec<OutputAssessment> {
        let find_max = |measure: fn(&OutputStatistics) -> f64| self.outputs.iter().map(measure).fold(0.0, f64::max);
        let shared = match find_max(OutputStatistics::range) {
            _ if !(is_classifier && self.has_bounded_outputs) => 0.0,
            0.0 => 1.0,
            widest_range => (PROBABILITY_RANGE_FACTOR * widest_range).min(1.0),
        };
        let largest_magnitude = find_max(OutputStatistics::magnitude);
        let floors = ScaleFloors { shared, always_zero: largest_magnitude, resolution: self.resolution };
        self.outputs.iter().map(|statistics| statistics.assess(&floors)).collect()
    }
}

/// Whether the model itself selects one class per row: it has labels, a softmax or one sigmoid output, or is a map.
/// Several independent sigmoids are a multi-label model, whose largest output means nothing.
pub(super) fn selects_class(model: &Model) -> bool {
    let has_softmax = model.head().stages().iter().any(|stage| matches!(stage, Stage::Softmax | Stage::LogSoftmax));
    let ends_in_sigmoid = get_final_function(model) == Some(&Activation::Sigmoid);
    model.labels().is_some()
        || matches!(model.net(), Net::Kohonen(_))
        || has_softmax
        || (model.output_count() == 1 && ends_in_sigmoid)
}

/// Returns the function that is applied last to every output, unless another kind of stage follows it.
fn get_final_function(model: &Model) -> Option<&Activation> {
    match (model.head().stages().last(), model.net()) {
        (Some(Stage::Function(function)), _) => Some(function),
        (None, Net::Mlp(mlp)) => mlp.layers().last().map(|layer| layer.activation()),
        _ => None,
    }
}

/// Whether every output lies between -1 and 1 by construction.
fn has_bounded_outputs(model: &Model) -> bool {
    let is_bounded = |function: &Activation| [-1e6, 1e6].iter().all(|&sum| function.evaluate(sum).abs() <= 1.0);
    match model.head().stages().last() {
        Some(Stage::Softmax | Stage::Normalise(_)) => true,
        Some(stage) if *stage == Stage::both_classes() => true,
        _ => get_final_function(model).is_some_and(is_bounded),
    }
}
