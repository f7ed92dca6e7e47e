//! Random patterns at each input scale that an MLP's weights make plausible, evaluated in floats.

use sand_net::Mlp;

use super::probes::{Moments, choose_probe_count, generate_noise, to_input};
use super::scales::ScaleEstimate;
use crate::curve::Curve;
use crate::numeric::{peak, widen};

/// If the first layer's sums deviate by more than this factor from one, the inputs are sampled at a second scale.
const BALANCED_SCALE_RATIO: f64 = 8.0;
/// A net whose biases are all below this ratio has no scale of its own, and is sampled with small inputs too.
const SCALE_FREE_BIAS_RATIO: f64 = 0.01;
/// The minimum factor on those small inputs.
const MIN_INPUT_FACTOR: f64 = 1e-4;
/// The factor on the inputs of the samples at the origin.
const ORIGIN_INPUT_FACTOR: f64 = 1e-3;
const ORIGIN_PATTERN_COUNT: usize = 4;
/// A logit beyond this is in the sigmoid's tail, where a word has under five bits of the probability.
const TAIL_LOGIT: f64 = 8.0;
/// An output is in its function's tail if it varies by less than this share of what the steep part would give.
const TAIL_DEVIATION_SHARE: f64 = 0.05;

/// The samples of one MLP.
pub(super) struct MlpSamples {
    /// Sets at each plausible scale. The first has standardised inputs of deviation one.
    pub scaled: Vec<FloatSamples>,
    /// The index in `scaled` of the set whose magnitudes count as normal at run time.
    pub nominal_index: usize,
    /// The index in `scaled` of the set that shows the outputs' offsets.
    pub offset_index: usize,
    /// Patterns near zero.
    pub origin: FloatSamples,
}

impl MlpSamples {
    pub fn new(mlp: &Mlp, curves: &[&Curve], scales: &ScaleEstimate) -> Self {
        let pattern_count = choose_probe_count(mlp.layers().iter().map(|layer| layer.weights().values().len()).sum());
        let mut scaled = vec![FloatSamples::new(mlp, curves, &vec![1.0; mlp.inputs()], pattern_count)];
        let mut nominal_index = 0;
        if scales.first_sum_deviation.max(scales.first_sum_deviation.recip()) > BALANCED_SCALE_RATIO {
            scaled.push(FloatSamples::new(mlp, curves, &scales.estimate_balanced_deviations(mlp), pattern_count));
            // A bounded function fixes the scale of its sums. Otherwise the larger scale is the nominal one.
            nominal_index = usize::from(scales.first_sum_deviation < 1.0 || !curves[0].default_form().has_ramp());
        }
        let sample_small_inputs = |factor: f64, count: usize| {
            let deviation = factor / scales.first_sum_deviation.max(1.0);
            FloatSamples::new(mlp, curves, &vec![deviation; mlp.inputs()], count)
        };

        // The bias of a linear output layer is only an offset, and gives the hidden layers no scale.
        let last = curves.len() - 1;
        let scaling_layer_count = if last > 0 && curves[last].is_identity() { last } else { last + 1 };
        let max_bias_ratio = peak(scales.bias_ratios[..scaling_layer_count].iter().copied());
        let mut offset_index = 0;
        if max_bias_ratio < SCALE_FREE_BIAS_RATIO && curves.iter().all(|curve| curve.evaluate(0.0).abs() < 1e-6) {
            offset_index = scaled.len();
            scaled.push(sample_small_inputs(max_bias_ratio.max(MIN_INPUT_FACTOR), pattern_count));
        }
        let origin = sample_small_inputs(ORIGIN_INPUT_FACTOR, ORIGIN_PATTERN_COUNT);
        Self { scaled, nominal_index, offset_index, origin }
    }

    /// Whether an output reaches the nearly flat tail of the last function, where a word would lose its variation.
    pub fn reach_tail(&self, curves: &[&Curve], output_count: usize) -> bool {
        let last = curves.len() - 1;
        let curve = curves[last];
        let measure = |values: &[f64]| Moments::of_columns(values, output_count);
        if curve.is_sigmoid() {
            // Logits that pass through no bounded function can be of any magnitude.
            let is_unbounded = last == 0 || curves[last - 1].default_form().has_ramp();
            let mut logits = self.scaled.iter().flat_map(|samples| measure(&samples.arguments));
            return is_unbounded || logits.any(|logit| logit.mean.abs() + 3.0 * logit.deviation > TAIL_LOGIT);
        }
        let form = curve.default_form();
        if form.table.is_none() || form.describe_fitted_range().is_some() {
            return false;
        }
        let arguments = &self.scaled[self.nominal_index].arguments;
        let values: Vec<f64> = arguments.iter().map(|&z| curve.evaluate(z)).collect();
        measure(&values).iter().zip(measure(arguments)).any(|(value, argument)| {
            value.deviation < TAIL_DEVIATION_SHARE * curve.propagate_deviation(argument.deviation)
        })
    }
}

/// Random patterns, and the arguments of the last layer's function for each.
pub(super) struct FloatSamples {
    pub patterns: Vec<f32>,
    pub arguments: Vec<f64>,
}

impl FloatSamples {
    /// `pattern_count` patterns whose standardised inputs have mean zero and these `deviations`.
    fn new(mlp: &Mlp, curves: &[&Curve], deviations: &[f64], pattern_count: usize) -> Self {
        let standardiser = mlp.standardiser_or_identity();
        let columns = widen(&standardiser.offsets).zip(widen(&standardiser.scales)).zip(deviations);
        let create_input = |(((offset, scale), deviation), noise): (((f64, f64), &f64), f64)| {
            to_input(if scale == 0.0 { offset } else { offset + noise * deviation / scale })
        };
        let inputs = columns.cycle().zip(generate_noise()).map(create_input);
        let patterns: Vec<f32> = inputs.take(pattern_count * mlp.inputs()).collect();

        let compute_arguments = |pattern: &[f32]| {
            let first_sums = mlp.layers()[0].compute_sums(&standardiser.apply(pattern));
            mlp.layers()[1..].iter().zip(curves).fold(first_sums, |mut values, (layer, previous_curve)| {
                values.iter_mut().for_each(|value| *value = previous_curve.evaluate(*value));
                layer.compute_sums(&values)
            })
        };
        Self { arguments: patterns.chunks(mlp.inputs()).flat_map(compute_arguments).collect(), patterns }
    }
}
