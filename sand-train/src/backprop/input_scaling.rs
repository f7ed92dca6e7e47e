//! Converts between a float net and its trained parameters, with a power-of-two gain on each input.

use sand_kernels::training::{floats, floats_mut};
use sand_kernels::{LANES, Quantiser};
use sand_net::{Layer, Matrix, Mlp, Standardiser};
use sand_spec::Line;

use super::ExampleSource;
use super::plan::BackpropPlan;
use crate::TrainError;

/// An input whose RMS value or weight exceeds this would take most of the 16-bit range from the other inputs.
const MAX_UNSCALED_MAGNITUDE: f64 = 32.0;
/// Number of rows from which an input's RMS value is estimated.
const SAMPLE_ROW_COUNT: usize = 1024;
/// The squared norm of a pattern's words is below two to this power.
const NORM_BITS: u16 = 31;
/// Lower bound on a pattern's exponent.
const MIN_EXPONENT: i16 = -60;

/// The net's own standardiser, and a gain for each input.
///
/// A gain is a power of two that multiplies the input and divides its weights, so the net's function is unchanged. It
/// is 1 for standardised columns, and preserves the precision of a net whose raw columns differ widely in magnitude.
pub(super) struct InputScaling {
    standardiser: Option<Standardiser>,
    gains: Vec<f32>,
    /// Applies the standardiser and the gains to a pattern, and rounds it to words.
    pub quantiser: Quantiser,
}

/// Where a weight or bias is stored among the parameter floats, and the gain by which it is divided there.
pub(super) struct ParameterSlot {
    pub index: usize,
    pub gain: f32,
}

impl InputScaling {
    pub fn new(net: &Mlp, source: &dyn ExampleSource) -> Result<Self, TrainError> {
        let input_count = net.inputs();
        let standardiser = net.standardiser().cloned();
        let create_identity = || Standardiser { offsets: vec![0.0; input_count], scales: vec![1.0; input_count] };
        let Standardiser { offsets, scales } = standardiser.clone().unwrap_or_else(create_identity);

        let sample = source.sample_features(source.row_count().div_ceil(SAMPLE_ROW_COUNT).max(1))?;
        let mut square_sums = vec![0.0; input_count];
        let mut non_zero_counts = vec![0.0; input_count];
        for row in sample.chunks_exact(input_count) {
            for input in 0..input_count {
                let value = f64::from((row[input] - offsets[input]) * scales[input]);
                square_sums[input] += value * value;
                non_zero_counts[input] += f64::from(value != 0.0);
            }
        }
        let select_gain = |input: usize| {
            let rms = f64::sqrt(square_sums[input] / non_zero_counts[input]);
            let has_large_weight = |weights: &[f32]| f64::from(weights[input].abs()) > MAX_UNSCALED_MAGNITUDE;
            let needs_gain = rms > MAX_UNSCALED_MAGNITUDE
                || rms < 1.0 && net.layers()[0].weights().iter_rows().any(has_large_weight);
            if needs_gain { libm::ldexpf(1.0, -libm::ilogb(rms).clamp(-60, 60)) } else { 1.0 }
        };
        let gains: Vec<f32> = (0..input_count).map(select_gain).collect();
        let scales: Vec<f32> = scales.iter().zip(&gains).map(|(scale, gain)| scale * gain).collect();
        let quantiser = Quantiser::new(&offsets, &scales, NORM_BITS, Some(MIN_EXPONENT));
        Ok(Self { standardiser, gains, quantiser })
    }

    fn get_gain(&self, layer: usize, input: usize) -> f32 {
        if layer == 0 { self.gains[input] } else { 1.0 }
    }

    /// Lists the slots layer by layer and unit by unit: each unit's weights, then its bias.
    pub fn list_slots(&self, plan: &BackpropPlan) -> Vec<ParameterSlot> {
        let mut slots = Vec::new();
        for (layer, shape) in plan.shapes.iter().enumerate() {
            let layer_start = plan.layer_lines(layer).start * LANES;
            for unit in 0..shape.units {
                slots.extend((0..shape.inputs).map(|input| ParameterSlot {
                    index: layer_start + shape.weight_index(unit, input),
                    gain: self.get_gain(layer, input),
                }));
                slots.push(ParameterSlot { index: layer_start + shape.bias_index(unit), gain: 1.0 });
            }
        }
        slots
    }

    /// Lays out the weights and biases of `net` as the kernels expect them.
    pub fn pack_parameters(&self, plan: &BackpropPlan, net: &Mlp) -> Vec<Line> {
        let mut parameters = plan.allocate_parameters();
        for (layer_index, (layer, shape)) in net.layers().iter().zip(&plan.shapes).enumerate() {
            let values = floats_mut(&mut parameters[plan.layer_lines(layer_index)]);
            for (unit, (weights, &bias)) in layer.weights().iter_rows().zip(layer.biases()).enumerate() {
                for (input, weight) in weights.iter().enumerate() {
                    values[shape.weight_index(unit, input)] = weight / self.get_gain(layer_index, input);
                }
                values[shape.bias_index(unit)] = bias;
            }
        }
        parameters
    }

    /// The inverse of [`pack_parameters`](Self::pack_parameters).
    pub fn unpack_net(&self, plan: &BackpropPlan, parameters: &[Line]) -> Result<Mlp, TrainError> {
        let mut layers = Vec::new();
        for (layer, (shape, activation)) in plan.shapes.iter().zip(&plan.outline.activations).enumerate() {
            let values = floats(&parameters[plan.layer_lines(layer)]);
            let get_weight = |unit, input| values[shape.weight_index(unit, input)] * self.get_gain(layer, input);
            let mut weights = Vec::with_capacity(shape.units * shape.inputs);
            for unit in 0..shape.units {
                weights.extend((0..shape.inputs).map(|input| get_weight(unit, input)));
            }
            let biases = values[shape.bias_index(0)..][..shape.units].to_vec();
            layers.push(Layer::new(Matrix::new(shape.units, shape.inputs, weights)?, biases, activation.clone())?);
        }
        let net = Mlp::new(layers)?;
        Ok(match &self.standardiser {
            Some(standardiser) => net.with_standardiser(standardiser.clone())?,
            None => net,
        })
    }
}
