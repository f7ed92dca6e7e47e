//! Chooses the scale of a layer's argument `z`, and fills in its descriptor and row records.

use libm::ldexp;
use sand_kernels::Dequantiser;
use sand_spec::cut::{RowRecord, SLOPE_ONE};
use sand_spec::table::{COARSE_OUTPUT_SHIFT, TableKind};
use sand_spec::{LayerDescriptor, LayerFlags};

use super::format::{WordFormat, bound_norm};
use super::rows::{RowStep, WeightRows};
use crate::chain::{CompiledLayer, Decoder, LayerImage};
use crate::curve::BoardFunction;
use crate::numeric::{ceiling_exponent, norm};
use crate::precision::{Format, LayerMethod, Rounding};

/// The scaled sums and the biases each stay below two to this power, so `z` cannot saturate.
const TERM_BITS: i32 = 29;
/// A sum below 2³¹ times a multiplier below 2¹⁵ comes down to [`TERM_BITS`] by this shift.
const LANE_SHIFT: i32 = 31 + 15 - TERM_BITS;
/// The exponent of `z` in a layer with no biases: below that of any sum.
const NO_BIAS_EXPONENT: i32 = -8000;
/// The bits of `z` below one step of a coarse table's input.
const COARSE_GUARD_BITS: i32 = 2;

/// How a layer's values become words.
#[derive(Clone, Copy)]
pub(super) enum OutputScaling {
    /// With a squared norm below two to this power: by a fixed shift if the function is bounded, else normalised.
    Bounded(u16),
    /// The same, always normalised.
    Normalised(u16),
    /// In a static format. The weights' format gives the resolution of the biases.
    Fixed { outputs: Format, weights: Format, rounding: Rounding },
}

/// A layer whose weights are words, and which still lacks its descriptor and records.
pub(super) struct QuantisedLayer<'a> {
    pub rows: WeightRows,
    pub function: &'a BoardFunction,
    pub method: LayerMethod,
    /// A bound on the norm of the input words.
    pub max_input_norm: f64,
    pub output_scaling: OutputScaling,
    /// For each unit, the reciprocal of the gain that is in its row.
    pub output_scales: Vec<f64>,
    /// For each unit, the part of its bias that the host adds; empty if there is none.
    pub host_offsets: &'a [f32],
}

impl QuantisedLayer<'_> {
    /// Returns the finished layer and the format of its output words.
    pub fn assemble(self) -> (CompiledLayer, WordFormat) {
        let rows = &self.rows;
        let function = self.function;
        let unit_count = rows.steps.len();
        let (z_exponent, is_floating) = self.choose_z_scale();
        let create_record = |(step, &bias): (&RowStep, &f64)| RowRecord {
            bias: ldexp(bias, -z_exponent).round() as i64,
            multiplier: step.multiplier,
            shift: if step.multiplier == 0 { i16::MAX } else { (z_exponent - step.exponent) as i16 },
            reserved: 0,
        };
        let records: Vec<RowRecord> = rows.steps.iter().zip(&rows.biases).map(create_record).collect();

        let mut flags = LayerFlags::empty();
        let mut descriptor = LayerDescriptor {
            inputs: rows.input_count as u32,
            outputs: unit_count as u32,
            units: unit_count as u32,
            negative_slope: function.slopes[0],
            positive_slope: function.slopes[1],
            ..LayerDescriptor::default()
        };
        if is_floating {
            flags |= LayerFlags::FLOATING;
            let excess_bits = (ceiling_exponent((rows.max_word_norm * self.max_input_norm).max(1.0)) - 31).max(0);
            let min_shift = records.iter().map(|record| i32::from(record.shift)).min().unwrap_or(0);
            descriptor.headroom = (LANE_SHIFT + excess_bits - min_shift) as i16;
        }
        let mut value_exponent = z_exponent;
        if let Some(table) = &function.table {
            flags |= if table.kind == TableKind::Coarse { LayerFlags::COARSE_TABLE } else { LayerFlags::FINE_TABLE };
            value_exponent = if function.has_ramp() { z_exponent } else { table.output_exponent };
            descriptor.table_shift = (table.input_exponent - z_exponent) as i16;
            descriptor.value_shift = (value_exponent - table.output_exponent) as u16;
        }
        descriptor.base_exponent = (value_exponent + function.gain) as i16;
        descriptor.flags = flags.bits();
        let max_norm = set_output_scaling(&mut descriptor, self.output_scaling);

        let scales: Vec<f32> = self.output_scales.iter().map(|&scale| scale as f32).collect();
        let mut offsets = vec![function.offset as f32; unit_count];
        offsets.iter_mut().zip(self.host_offsets).for_each(|(offset, host_offset)| *offset += host_offset);
        let format = WordFormat { scales: self.output_scales, offset: function.offset, max_norm };
        let layer = CompiledLayer {
            decoder: Decoder::Values(Dequantiser::new(&scales, &offsets)),
            method: self.method,
            clipped_count: rows.clipped_count,
            fitted_range: function.describe_fitted_range(),
            image: LayerImage { descriptor, records, segments: function.segments().into(), weights: self.rows.weights },
        };
        (layer, format)
    }

    /// Returns the exponent of `z` at no lift, and whether patterns may lift it.
    fn choose_z_scale(&self) -> (i32, bool) {
        let function = self.function;
        match (&function.table, self.output_scaling) {
            (Some(table), _) if function.has_ramp() => (self.choose_bias_exponent().max(table.output_exponent), true),
            (Some(table), _) if table.kind == TableKind::Coarse => (table.input_exponent - COARSE_GUARD_BITS, false),
            (Some(table), _) => (table.input_exponent, false),
            (None, OutputScaling::Fixed { outputs, weights, .. }) => {
                // With a guard bit, and whole biases, the word is the exact sum's, rounded once.
                let has_unit_slopes = function.slopes.iter().all(|&slope| slope == 0 || slope == SLOPE_ONE);
                let step = -outputs.fraction_bits() - function.gain;
                (step - (weights.fraction_bits() + step).clamp(if has_unit_slopes { 1 } else { 8 }, 13), false)
            }
            (None, _) => (self.choose_bias_exponent(), true),
        }
    }

    /// The minimum exponent at which the biases fit.
    fn choose_bias_exponent(&self) -> i32 {
        let exponent_for = |magnitude: f64| match magnitude {
            0.0 => NO_BIAS_EXPONENT,
            _ => ceiling_exponent(magnitude * 1.001) - TERM_BITS,
        };
        let biases = self.rows.biases.iter().copied();
        let for_all = exponent_for(norm(biases.clone()));
        // A huge bias that only switches its unit off must not cost the other units their precision. It may exceed
        // `TERM_BITS`, up to the record's 64 bits, because `z` then saturates where the function is flat.
        let active = biases.filter(|&bias| self.function.slopes[usize::from(bias >= 0.0)] != 0);
        let for_active = exponent_for(norm(active).max(self.rows.max_value_norm));
        for_all.min(for_active + 8).max(for_all - 33)
    }
}

/// Sets the fields that convert values to words, and returns a bound on the norm of those words.
fn set_output_scaling(descriptor: &mut LayerDescriptor, scaling: OutputScaling) -> f64 {
    let unit_count = descriptor.outputs as usize;
    let full_range_norm = bound_norm(unit_count, u16::MAX);
    match scaling {
        OutputScaling::Fixed { outputs, rounding, .. } => {
            if rounding == Rounding::Truncate {
                descriptor.flags |= LayerFlags::TRUNCATE.bits();
            }
            descriptor.output_shift = -outputs.fraction_bits() as i16 - descriptor.base_exponent;
            full_range_norm
        }
        OutputScaling::Bounded(norm_bits) if descriptor.flags == LayerFlags::COARSE_TABLE.bits() => {
            let shift = ceiling_exponent(full_range_norm / bound_norm(unit_count, norm_bits) * (1.0 - 1e-9));
            descriptor.output_shift = (COARSE_OUTPUT_SHIFT + shift) as i16;
            ldexp(full_range_norm, -shift)
        }
        OutputScaling::Bounded(norm_bits) | OutputScaling::Normalised(norm_bits) => {
            descriptor.flags |= LayerFlags::NORMALISE.bits();
            descriptor.norm_bits = norm_bits;
            bound_norm(unit_count, norm_bits)
        }
    }
}
