//! The cut: from a unit's 48-bit sum to its 31-bit argument `z`, and the linear part of its function.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::arithmetic::{saturate_wide, shift};
use crate::{LayerDescriptor, LayerFlags};

/// A slope of one.
pub const SLOPE_ONE: i32 = 1 << 30;

/// One unit's scale and bias: an entry of control memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct RowRecord {
    /// Added after scaling, in units of `z` at no lift.
    pub bias: i64,
    /// The factor by which the sum is multiplied.
    pub multiplier: i16,
    /// The right shift of that product, before the pattern's exponent is subtracted from it.
    pub shift: i16,
    /// Ignored.
    pub reserved: u32,
}

/// What a pattern's exponent means for one layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PatternScale {
    /// The bits by which `z` is coarser than its finest scale, so that a large pattern's sums fit.
    pub lift: i32,
    /// What the pattern adds to each row's right shift.
    pub shift: i32,
}

impl PatternScale {
    /// The scale of a pattern with this exponent.
    #[inline(always)]
    pub fn new(layer: &LayerDescriptor, exponent: i16) -> Self {
        let sum_exponent = i32::from(exponent) << u32::from(layer.has(LayerFlags::DISTANCE));
        let lift = if layer.has(LayerFlags::FLOATING) { (sum_exponent + i32::from(layer.headroom)).max(0) } else { 0 };
        Self { lift, shift: lift - sum_exponent }
    }
}

/// Scales a sum and adds its bias. Also returns whether `z` saturated where the function still has a slope.
#[inline(always)]
pub fn cut(layer: &LayerDescriptor, sum: i64, row: &RowRecord, pattern: PatternScale) -> (i32, bool) {
    let scaled = shift(sum * i64::from(row.multiplier), i32::from(row.shift) + pattern.shift);
    let exact = scaled.saturating_add(row.bias >> pattern.lift.min(63));
    let z = saturate_wide(exact);
    (z, (i64::from(z) != exact) & (slope_at(layer, z) != 0))
}

/// The linear part of the layer's function: all of ReLU or the identity, and the tails of one like GELU.
#[inline(always)]
pub fn ramp(layer: &LayerDescriptor, z: i32) -> i32 {
    ((i64::from(z) * i64::from(slope_at(layer, z))) >> 30) as i32
}

#[inline(always)]
fn slope_at(layer: &LayerDescriptor, z: i32) -> i32 {
    if z < 0 { layer.negative_slope } else { layer.positive_slope }
}

/// A unit's value: its ramp plus its table's output, both at the scale of `z`.
#[inline(always)]
pub fn unit_value(layer: &LayerDescriptor, z: i32, table_output: i32, lift: i32) -> i32 {
    ramp(layer, z) + (table_output >> (lift + i32::from(layer.value_shift)).min(31))
}
