//! Estimates from an MLP's weights the scale of its inputs, and how large its biases are beside its signals.

use sand_net::{Layer, Mlp};

use crate::curve::Curve;
use crate::lower::gains::compute_chain_gains;
use crate::numeric::{median, norm, peak, widen};

/// Inputs whose gains differ by more than this factor are taken for raw features, which may have large offsets.
const RAW_FEATURE_GAIN_RATIO: f64 = 1e3;
/// The same for a standardiser whose offset exceeds this many of its units.
const RAW_FEATURE_OFFSET: f64 = 256.0;
/// Past this ratio of an output's bias to its spread, an `f32` cannot hold both; the bias must be there to cancel.
const MAX_OUTPUT_OFFSET_RATIO: f64 = 1e6;
/// A row of weights with a smaller norm than this is not of ordinary size.
const MIN_ORDINARY_ROW_NORM: f64 = 0.3;
/// A unit that adds less than this to the next layer's sums counts as pruned.
const MIN_ORDINARY_CONTRIBUTION: f64 = 0.01;
/// Up to this ratio to the median unit, which trained nets reach, a unit does not count as dominant.
const MIN_DOMINANCE: f64 = 2000.0;

pub(super) struct ScaleEstimate {
    /// The gain of each standardised input.
    pub input_gains: Vec<f64>,
    /// The median standard deviation of the first layer's sums, for standardised inputs of deviation one.
    pub first_sum_deviation: f64,
    /// For each layer, the ratio of its biases to the deviation of its sums. The inputs have deviation one, or less if
    /// that gives the first layer's sums deviation one.
    pub bias_ratios: Vec<f64>,
    /// The maximum factor by which a hidden unit's effect on the next layer exceeds the median of its layer. The other
    /// units matter only where such a unit is switched off, as it may be for all real inputs.
    max_dominance: f64,
    /// The deviation of each output for such inputs.
    pub output_deviations: Vec<f64>,
}

impl ScaleEstimate {
    pub fn new(mlp: &Mlp, curves: &[&Curve]) -> Self {
        let mut gains = compute_chain_gains(mlp.layers(), curves, &vec![0.0; mlp.outputs()]);
        let first_sum_deviation = estimate_sum_deviation(&mlp.layers()[0], &vec![1.0; mlp.inputs()]);
        let mut deviations = vec![first_sum_deviation.recip().min(1.0); mlp.inputs()];
        let mut bias_ratios = Vec::new();
        let mut max_dominance: f64 = 0.0;
        for (index, (layer, curve)) in mlp.layers().iter().zip(curves).enumerate() {
            if index > 0 {
                max_dominance = max_dominance.max(measure_dominance(layer, &deviations));
            }
            deviations = propagate_deviations(layer, &deviations).collect();
            let biases = widen(layer.biases());
            bias_ratios.push(if index + 1 == curves.len() {
                peak(biases.zip(&deviations).filter(|(_, deviation)| **deviation > 0.0).map(|(bias, sum)| bias / sum))
            } else {
                let weighted_deviation = weighted_norm(deviations.iter().copied(), &gains[index + 1]);
                if weighted_deviation > 0.0 {
                    weighted_norm(biases, &gains[index + 1]) / weighted_deviation
                } else {
                    0.0
                }
            });
            deviations.iter_mut().for_each(|deviation| *deviation = curve.propagate_deviation(*deviation));
        }
        Self {
            input_gains: gains.swap_remove(0),
            first_sum_deviation,
            bias_ratios,
            max_dominance,
            output_deviations: deviations,
        }
    }

    /// The maximum ratio to the signal of terms that real inputs may remove, although the probes do not: dominant
    /// units, and biases that large inputs cancel, as a timestamp cancels its epoch.
    ///
    /// Past a bounded function no value is large, and the probes show any cancellation of a bias.
    pub fn estimate_cancellation(&self, mlp: &Mlp, curves: &[&Curve]) -> f64 {
        let last = curves.len() - 1;
        let first_bounded = curves.iter().position(|curve| !curve.default_form().has_ramp()).unwrap_or(last);
        let is_output_offset = last > 0
            && first_bounded == last
            && curves[last].is_identity()
            && self.bias_ratios[last] < MAX_OUTPUT_OFFSET_RATIO
            && !self.has_raw_features(mlp);
        peak(self.bias_ratios[..first_bounded + usize::from(!is_output_offset)].iter().copied()).max(self.max_dominance)
    }

    fn has_raw_features(&self, mlp: &Mlp) -> bool {
        let standardiser = mlp.standardiser_or_identity();
        let offsets = widen(&standardiser.offsets).zip(widen(&standardiser.scales));
        peak(offsets.map(|(offset, scale)| offset * scale)) > RAW_FEATURE_OFFSET
            || self.input_gains.iter().any(|&gain| gain > 0.0 && gain * RAW_FEATURE_GAIN_RATIO < 1.0)
    }

    /// The deviation of each standardised input at which all matter equally, and the first sums have deviation one.
    pub fn estimate_balanced_deviations(&self, mlp: &Mlp) -> Vec<f64> {
        let reciprocals = self.input_gains.iter().map(|&gain| if gain > 0.0 { gain.recip() } else { 0.0 });
        let deviations: Vec<f64> = reciprocals.collect();
        let sum_deviation = estimate_sum_deviation(&mlp.layers()[0], &deviations);
        deviations.iter().map(|deviation| deviation / sum_deviation).collect()
    }
}

/// Whether a hidden layer's median row, or any output's row, has unusually small weights.
pub(super) fn has_small_weights(mlp: &Mlp) -> bool {
    let (last, hidden) = mlp.layers().split_last().expect("a net has a layer");
    let hidden_norms = hidden.iter().map(|layer| estimate_sum_deviation(layer, &vec![1.0; layer.inputs()]));
    let output_norms = last.weights().iter_rows().map(|row| norm(widen(row)));
    hidden_norms.chain(output_norms).any(|row_norm| row_norm < MIN_ORDINARY_ROW_NORM)
}

/// The ratio of the largest to the median effect on `layer` of inputs with these `deviations`; zero if none dominates.
fn measure_dominance(layer: &Layer, deviations: &[f64]) -> f64 {
    let mut squares = vec![0.0; layer.inputs()];
    for row in layer.weights().iter_rows() {
        squares.iter_mut().zip(widen(row)).for_each(|(square, weight)| *square += weight * weight);
    }
    let column_norms: Vec<f64> = squares.into_iter().map(f64::sqrt).collect();
    let contributions: Vec<f64> =
        column_norms.iter().zip(deviations).map(|(norm, deviation)| norm * deviation).collect();
    let compare_with_median = |values: &[f64]| {
        let typical = median(values.iter().copied()).filter(|&typical| typical >= MIN_ORDINARY_CONTRIBUTION);
        typical.map_or(0.0, |typical| peak(values.iter().copied()) / typical)
    };
    // The weights themselves must stand out, not only the values that they multiply.
    let ratio = compare_with_median(&contributions).min(compare_with_median(&column_norms));
    if ratio > MIN_DOMINANCE { ratio } else { 0.0 }
}

fn weighted_norm(values: impl Iterator<Item = f64>, weights: &[f64]) -> f64 {
    norm(values.zip(weights).map(|(value, weight)| value * weight))
}

/// The deviation of each unit's sum, for independent inputs of these `deviations`.
fn propagate_deviations(layer: &Layer, deviations: &[f64]) -> impl Iterator<Item = f64> {
    layer.weights().iter_rows().map(|row| weighted_norm(widen(row), deviations))
}

/// The median of those that are not zero, or one if all are.
fn estimate_sum_deviation(layer: &Layer, deviations: &[f64]) -> f64 {
    median(propagate_deviations(layer, deviations).filter(|&deviation| deviation > 0.0)).unwrap_or(1.0)
}
