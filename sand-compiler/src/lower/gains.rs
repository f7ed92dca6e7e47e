//! Gains: how much each input and each unit matters to the outputs.
//!
//! A pattern's words share one exponent. So each is first multiplied by its gain, which makes a step of every word
//! matter about equally, even where raw features differ by a factor of a million.

use sand_net::Layer;

use crate::curve::Curve;
use crate::numeric::{median, norm, peak, widen};

/// The minimum gain, relative to the maximum of its layer. Its reciprocal then fits an `f32`.
const MIN_GAIN: f64 = 1e-30;
/// The gain of a unit that no later unit uses.
const UNUSED_GAIN: f64 = 1e-4;
/// A bounded unit whose weighted row norm exceeds this multiple of the median counts as saturated.
const SATURATED_NORM_RATIO: f64 = 2.0;

/// Returns the gains of the inputs of each of `layers`, and then those of the outputs. `host_offsets` are the parts
/// of the last layer's biases that the host adds.
pub(crate) fn compute_chain_gains(layers: &[Layer], curves: &[&Curve], host_offsets: &[f32]) -> Vec<Vec<f64>> {
    let last = layers.len() - 1;
    let mut gains = vec![Vec::new(); layers.len() + 1];
    gains[last + 1] = match curves[last].default_form().table {
        None => compute_output_gains(&layers[last], host_offsets),
        Some(_) => vec![1.0; layers[last].outputs()],
    };
    for (index, layer) in layers.iter().enumerate().rev() {
        let unit_gains = &gains[index + 1];
        gains[index] = match curves[index].default_form().has_ramp() {
            true => compute_input_gains(layer, unit_gains),
            false => compute_input_gains(layer, &limit_saturated_units(layer, unit_gains)),
        };
    }
    if are_similar(&gains[0]) {
        gains[0].fill(1.0);
    }
    gains
}

/// Scales `gains` so that the maximum is one.
pub(super) fn normalise(mut gains: Vec<f64>) -> Vec<f64> {
    let max_gain = peak(gains.iter().copied()).max(f64::MIN_POSITIVE);
    gains.iter_mut().for_each(|gain| *gain /= max_gain);
    gains
}

/// Whether `gains` would save under a third of the error, even if each input's magnitude were the reciprocal of its
/// gain. Without gains, integers stay exact and the host has less to do.
fn are_similar(gains: &[f64]) -> bool {
    norm(gains.iter().copied()) * norm(gains.iter().map(|gain| gain.recip())) < 1.5 * gains.len() as f64
}

/// Replaces the gains whose reciprocal would overflow.
pub(super) fn make_invertible(gains: &[f64]) -> Vec<f64> {
    gains.iter().map(|&gain| if gain == 0.0 { UNUSED_GAIN } else { gain.max(MIN_GAIN) }).collect()
}

/// The gains of a last layer with no table, which give every output its own scale.
pub(super) fn compute_output_gains(layer: &Layer, host_offsets: &[f32]) -> Vec<f64> {
    let biases = widen(layer.biases()).zip(widen(host_offsets)).map(|(bias, offset)| bias - offset);
    let norms = layer.weights().iter_rows().zip(biases).map(|(row, bias)| norm(widen(row).chain([bias])));
    normalise(norms.map(|norm| if norm == 0.0 { 0.0 } else { 1.0 / norm }).collect())
}

/// For a bounded function. A unit with far larger weights than the others is saturated for nearly every pattern, so it
/// counts only as much as a large ordinary one. It would otherwise determine the inputs' gains alone.
fn limit_saturated_units(layer: &Layer, unit_gains: &[f64]) -> Vec<f64> {
    let rows = layer.weights().iter_rows().zip(unit_gains);
    let norms: Vec<f64> = rows.map(|(row, gain)| gain * norm(widen(row))).collect();
    let max_norm = SATURATED_NORM_RATIO * median(norms.iter().copied().filter(|&norm| norm > 0.0)).unwrap_or(0.0);
    let limit_gain = |(&gain, norm): (&f64, f64)| if norm > max_norm { gain * max_norm / norm } else { gain };
    unit_gains.iter().zip(norms).map(limit_gain).collect()
}

/// The gains of a layer's inputs, from those of its units: the norms of its weighted columns.
fn compute_input_gains(layer: &Layer, unit_gains: &[f64]) -> Vec<f64> {
    let mut squares = vec![0.0; layer.inputs()];
    for (row, gain) in layer.weights().iter_rows().zip(unit_gains) {
        for (square, weight) in squares.iter_mut().zip(widen(row)) {
            let weighted = gain * weight;
            *square += weighted * weighted;
        }
    }
    normalise(squares.into_iter().map(f64::sqrt).collect())
}
