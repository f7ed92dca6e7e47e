//! Synthetic patterns with the float net's results, on which a chain's error is measured.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::simulate::WordRows;
use crate::curve::Curve;
use crate::lower::mlp::LoweredChain;
use crate::numeric::{norm, peak, widen};

/// An output whose mean exceeds this multiple of its standard deviation keeps that mean out of its word.
const MIN_OFFSET_RATIO: f64 = 16.0;
/// The minimum scale of an output, relative to its mean. A smaller error would be lost in the `f32` result.
const MIN_RELATIVE_SCALE: f64 = 1e-5;

/// An endless, reproducible sequence of values with mean zero and variance one.
pub(super) fn generate_noise() -> impl Iterator<Item = f64> {
    let mut generator = ChaCha8Rng::seed_from_u64(0);
    let limit = 3f64.sqrt();
    std::iter::repeat_with(move || limit * (2.0 * generator.random::<f64>() - 1.0))
}

/// The number of probes in a set. Large nets get fewer, to bound the time that compiling takes.
pub(super) fn choose_probe_count(connection_count: usize) -> usize {
    if connection_count > 1 << 22 { 16 } else { 32 }
}

/// Rounds `value` to a finite input.
pub(super) fn to_input(value: f64) -> f32 {
    if value.is_nan() { 0.0 } else { (value as f32).clamp(f32::MIN, f32::MAX) }
}

/// The mean and standard deviation of one output's finite values.
#[derive(Clone, Copy, Debug)]
pub(super) struct Moments {
    pub mean: f64,
    pub deviation: f64,
}

impl Moments {
    /// Returns the moments of each column of a row-major table.
    pub fn of_columns(values: &[f64], column_count: usize) -> Vec<Self> {
        let of_column = |index: usize| {
            let column = values[index..].iter().step_by(column_count).copied().filter(|value| value.is_finite());
            // Relative to the first value, a constant column has a deviation of exactly zero.
            let first = column.clone().next().unwrap_or(0.0);
            let count = column.clone().count().max(1) as f64;
            let mean = first + column.clone().map(|value| value - first).sum::<f64>() / count;
            Self { mean, deviation: norm(column.map(|value| value - mean)) / count.sqrt() }
        };
        (0..column_count).map(of_column).collect()
    }
}

/// Patterns, their expected results, and the scale that each output's error is measured against.
pub(super) struct ProbeSet {
    pub patterns: Vec<f32>,
    expected: Vec<f64>,
    moments: Vec<Moments>,
    pub output_scales: Vec<f64>,
}

impl ProbeSet {
    /// Takes the last layer's `arguments` for each of `patterns`, and its `curve`.
    ///
    /// An output's scale is its spread, or the spread that it would have in the steep part of the function. So a unit
    /// that these few patterns happen to leave switched off or saturated asks for no extra precision.
    pub fn new(patterns: Vec<f32>, arguments: &[f64], output_count: usize, curve: &Curve) -> Self {
        let expected: Vec<f64> = arguments.iter().map(|&z| curve.evaluate(z)).collect();
        let moments = Moments::of_columns(&expected, output_count);
        let choose_scale = |(output, argument): (&Moments, Moments)| match argument.deviation {
            0.0 => output.mean.abs(),
            deviation => {
                curve.propagate_deviation(deviation).max(output.deviation).max(MIN_RELATIVE_SCALE * output.mean.abs())
            }
        };
        let output_scales =
            moments.iter().zip(Moments::of_columns(arguments, output_count)).map(choose_scale).collect();
        Self { patterns, expected, moments, output_scales }
    }

    /// Measures every error against the largest output instead, or against `min_scale` if that is larger.
    pub fn with_common_scale(mut self, min_scale: f64) -> Self {
        self.output_scales.fill(peak(self.expected.iter().copied()).max(min_scale));
        self
    }

    /// Raises every output's scale to at least `min_scale`.
    pub fn raise_scales(&mut self, min_scale: f64) {
        self.output_scales.iter_mut().for_each(|scale| *scale = scale.max(min_scale));
    }

    /// For each output of a linear layer, the offset to keep out of its word; zero for most.
    pub fn choose_host_offsets(&self) -> Vec<f32> {
        let is_offset = |moments: &Moments| moments.mean.abs() > MIN_OFFSET_RATIO * moments.deviation;
        self.moments.iter().map(|moments| if is_offset(moments) { to_input(moments.mean) } else { 0.0 }).collect()
    }

    /// The maximum, over the outputs of `lowered`, of the RMS error divided by the output's scale.
    pub fn measure_error(&self, lowered: &LoweredChain, host_offsets: &[f32]) -> f64 {
        let LoweredChain { chain, output_format } = lowered;
        let words = WordRows::encode(chain, &self.patterns).run_chain(chain);
        let output_count = host_offsets.len();
        let offsets: Vec<f64> = widen(host_offsets).map(|offset| offset + output_format.offset).collect();
        let mut square_sums = vec![0.0; output_count];
        for (index, (value, expected)) in words.values().zip(&self.expected).enumerate() {
            let output = index % output_count;
            let error = value * output_format.scales[output] + offsets[output] - expected;
            // A result beyond the range of `f32` is infinity by any method.
            if error != 0.0 && (*expected as f32).is_finite() {
                square_sums[output] += (error / self.output_scales[output]).powi(2);
            }
        }
        (peak(square_sums) * output_count as f64 / self.expected.len() as f64).sqrt()
    }
}
