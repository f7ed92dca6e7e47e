//! Lowers an MLP to a chain of dense layers.

use sand_net::Mlp;
use sand_spec::LayerFlags;

use super::dense::{Consumer, DenseLayer, lower_input};
use super::format::{WordFormat, WordPrecision};
use super::gains::compute_chain_gains;
use crate::chain::Chain;
use crate::curve::Curve;

/// From this many inputs per unit, folding every unit's lanes is faster than transposing the patterns.
const ROW_LAYOUT_MIN_FAN_IN: usize = 40;
/// From this width, a row's line of exponents and its padding add at most a sixth to the bus traffic.
const ROW_LAYOUT_MIN_WIDTH: usize = 384;

/// A chain, and the format of its last layer's words.
pub(crate) struct LoweredChain {
    pub chain: Chain,
    pub output_format: WordFormat,
}

/// Lowers `mlp` with an entry of `curves` and `precisions` for each layer, and one of `host_offsets` for each output.
pub(crate) fn lower_mlp(
    mlp: &Mlp,
    curves: &[&Curve],
    precisions: &[WordPrecision],
    host_offsets: &[f32],
) -> LoweredChain {
    let gains = compute_chain_gains(mlp.layers(), curves, host_offsets);
    let (encoder, mut format) = lower_input(&mlp.standardiser_or_identity(), &gains[0], precisions[0]);
    let mut layers = Vec::with_capacity(curves.len());
    for (index, layer) in mlp.layers().iter().enumerate() {
        let dense = DenseLayer {
            weights: layer.weights(),
            biases: layer.biases(),
            curve: curves[index],
            unit_gains: &gains[index + 1],
            precision: precisions[index],
            consumer: precisions
                .get(index + 1)
                .map_or(Consumer::Host { offsets: host_offsets }, |&next| Consumer::Layer(next)),
        };
        let (compiled, output_format) = dense.lower(&format);
        layers.push(compiled);
        format = output_format;
    }
    let min_width = ROW_LAYOUT_MIN_WIDTH.max(ROW_LAYOUT_MIN_FAN_IN * mlp.layers()[0].outputs());
    if precisions[0] == WordPrecision::Default && mlp.inputs() >= min_width {
        layers[0].image.descriptor.flags |= LayerFlags::INPUT_ROWS.bits();
    }
    LoweredChain { chain: Chain { encoder, layers, monitor: None }, output_format: format }
}
