//! Lowers an MLP in static formats of the caller's choosing.

use sand_net::{Layer, Mlp};

use super::assemble::{OutputScaling, QuantisedLayer};
use super::format::bound_norm;
use super::rows::{RowStep, WeightRows};
use crate::chain::{Chain, CompiledLayer, Encoder};
use crate::curve::Curve;
use crate::error::CompileError;
use crate::precision::{Formats, LayerFormats, LayerMethod, Rounding};

pub(crate) fn lower_fixed_mlp(mlp: &Mlp, curves: &[&Curve], formats: &Formats) -> Result<Chain, CompileError> {
    if curves.iter().any(|curve| curve.default_form().offset != 0.0) {
        return Err(CompileError::WrongKind("a function for static formats must be fitted with Precision::Fixed"));
    }
    let rounding = formats.rounding;
    let layers = mlp.layers().iter().zip(curves).zip(formats.expand_layers(curves.len())?);
    let layers = layers.map(|((layer, curve), formats)| lower_layer(layer, curve, formats, rounding)).collect();
    let encoder = Encoder::Fixed { standardiser: mlp.standardiser_or_identity(), format: formats.inputs, rounding };
    Ok(Chain { encoder, layers, monitor: None })
}

fn lower_layer(layer: &Layer, curve: &Curve, formats: LayerFormats, rounding: Rounding) -> CompiledLayer {
    let LayerFormats { weights, outputs } = formats;
    let mut rows = WeightRows::new(layer.inputs(), layer.outputs());
    let mut clipped_count = 0;
    let mut quantise = |value: &f32| {
        let (word, is_saturated) = weights.word((*value).into(), rounding);
        clipped_count += u64::from(is_saturated);
        word
    };
    for (row, bias) in layer.weights().iter_rows().zip(layer.biases()) {
        let bias = weights.value(quantise(bias)).into();
        rows.push(row.iter().map(&mut quantise), RowStep::at_least(weights.value(1).into()), bias);
    }
    let quantised = QuantisedLayer {
        rows: WeightRows { clipped_count, ..rows },
        function: curve.default_form(),
        method: LayerMethod::Static,
        max_input_norm: bound_norm(layer.inputs(), u16::MAX),
        output_scaling: OutputScaling::Fixed { outputs, weights, rounding },
        output_scales: vec![1.0; layer.outputs()],
        host_offsets: &[],
    };
    quantised.assemble().0
}
