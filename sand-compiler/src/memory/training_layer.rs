//! One layer of a net in training: its function, and its descriptor and records for the current weights.

use sand_kernels::training::{Function, Image, Shape, floats};
use sand_net::Activation;
use sand_spec::cut::{RowRecord, SLOPE_ONE};
use sand_spec::table::{COARSE_OUTPUT_SHIFT, Segment, TableKind};
use sand_spec::{LayerDescriptor, LayerFlags, Line};

use crate::curve::{BoardFunction, TableChoice};
use crate::error::CompileError;
use crate::numeric::ceiling_exponent;

/// Words with a squared norm below two to this power keep the next layer's sums in 32-bit lanes.
const NORM_BITS: u16 = 31;
/// The bits of `z` below one step of a table's input.
const TABLE_GUARD_BITS: i32 = 2;
/// A step is a power of two, so every multiplier is two to this power.
const MULTIPLIER_BITS: i32 = 14;
/// With biases below two to this power, and at least [`MIN_SHIFT`], the fast engine stays in 32-bit lanes.
const BIAS_BITS: i32 = 29;
const MIN_SHIFT: i32 = 17;
/// The exponent of `z` where the biases are zero or nearly so.
const MIN_Z_EXPONENT: i32 = -100;

#[derive(Debug)]
pub(super) struct TrainingLayer {
    pub shape: Shape,
    /// All but the scale of a floating layer, which follows the weights.
    pub descriptor: LayerDescriptor,
    pub segments: Vec<Segment>,
    /// The exponent of `z`, where a table fixes it.
    z_exponent: Option<i32>,
}

impl TrainingLayer {
    /// A layer without addresses.
    pub fn new(shape: Shape, function: Function, is_last: bool) -> Result<Self, CompileError> {
        let mut descriptor = LayerDescriptor {
            inputs: shape.inputs as u32,
            outputs: shape.units as u32,
            units: shape.units as u32,
            ..LayerDescriptor::default()
        };
        let activation = match function {
            Function::Sigmoid => Activation::Sigmoid,
            Function::Tanh => Activation::Tanh,
            Function::Identity | Function::Relu => {
                descriptor.negative_slope = if function == Function::Relu { 0 } else { SLOPE_ONE };
                descriptor.positive_slope = SLOPE_ONE;
                descriptor.flags = (LayerFlags::FLOATING | LayerFlags::NORMALISE).bits();
                descriptor.norm_bits = if is_last { 64 } else { NORM_BITS };
                return Ok(Self { shape, descriptor, segments: Vec::new(), z_exponent: None });
            }
        };
        let form = BoardFunction::fit(&activation.name(), &|z| activation.evaluate(z), TableChoice::Coarse)?;
        let table = form.table.filter(|table| table.kind == TableKind::Coarse);
        let table = table.expect("a coarse table fits sigmoid and tanh");
        // Even if every unit is at its limit, the words stay within the norm.
        let excess_bits = ceiling_exponent(shape.units as f64 + 0.5) + 30 - i32::from(NORM_BITS);
        let shift = if is_last { 0 } else { (excess_bits + 1) / 2 };
        descriptor.flags = LayerFlags::COARSE_TABLE.bits();
        descriptor.table_shift = TABLE_GUARD_BITS as i16;
        descriptor.output_shift = (COARSE_OUTPUT_SHIFT + shift) as i16;
        descriptor.base_exponent = (table.output_exponent + form.gain) as i16;
        let z_exponent = Some(table.input_exponent - TABLE_GUARD_BITS);
        Ok(Self { shape, descriptor, segments: table.segments, z_exponent })
    }

    /// Fills `records` from the steps and biases of `image`, and returns the descriptor that goes with them. Any bits
    /// in `image` give valid entries.
    pub fn write_records(&self, image: &Image, records: &mut [RowRecord]) -> LayerDescriptor {
        let fit_biases = || (find_max_exponent(image.biases) + 1 - BIAS_BITS).max(MIN_Z_EXPONENT);
        let z_exponent = self.z_exponent.unwrap_or_else(fit_biases);
        let shift_for = |step_exponent: i32| z_exponent - step_exponent + MULTIPLIER_BITS;

        let steps_per_unit = f32::from_bits(((127 - z_exponent) << 23) as u32);
        let max_bias = (1 << BIAS_BITS) - 1;
        let units = Line::lanes(image.steps).iter().zip(floats(image.biases));
        for (record, (step, bias)) in records.iter_mut().zip(units) {
            let bias = ((bias * steps_per_unit) as i32).clamp(-max_bias, max_bias).into();
            let shift = shift_for((step >> 23) - 127) as i16;
            *record = RowRecord { bias, multiplier: 1 << MULTIPLIER_BITS, shift, reserved: 0 };
        }

        let mut descriptor = self.descriptor;
        if self.z_exponent.is_none() {
            descriptor.headroom = (MIN_SHIFT - shift_for(find_max_exponent(image.steps))) as i16;
            descriptor.base_exponent = z_exponent as i16;
        }
        descriptor
    }
}

/// The binary exponent of the largest `f32` in `lines`.
fn find_max_exponent(lines: &[Line]) -> i32 {
    (Line::lanes(lines).iter().fold(0, |max_bits, bits| max_bits.max(bits & i32::MAX)) >> 23) - 127
}
