//! A fine table, for sixteen lanes at once.

use sand_spec::arithmetic::WIDE_MAX;
use sand_spec::table::{FINE_LINEAR_BITS, FINE_OCTAVE_BITS, Segment, TableKind};
use zerocopy::transmute;

use super::normalise::compute_bit_lengths;
use crate::shuffle::transpose_fours;
use crate::simd::Simd;

/// Whether [`evaluate`] gives a segment's bits: no step of its cubic can then leave a 32-bit lane.
pub(super) fn is_small(segment: &Segment) -> bool {
    segment.0[0] == Segment::UNFITTED.0[0] || segment.0.iter().all(|value| (-WIDE_MAX - 1..=WIDE_MAX).contains(value))
}

#[inline(always)]
fn clamp_magnitude<S: Simd>(simd: S, value: S::Vector, limit: S::Vector) -> S::Vector {
    simd.max(simd.min(value, limit), simd.sub(simd.splat(0), limit))
}

/// The table's inputs, for shifts from -30 to 30.
#[inline(always)]
fn inputs<S: Simd>(simd: S, z: S::Vector, rights: S::Vector) -> S::Vector {
    let (zero, one) = (simd.splat(0), simd.splat(1));
    let (down, up) = (simd.max(rights, zero), simd.max(simd.sub(zero, rights), zero));
    let rounded = simd.shift_right(simd.add(z, simd.shift_left(one, simd.sub(down, one))), down);
    let raised = simd.shift_left(clamp_magnitude(simd, rounded, simd.shift_right(simd.splat(WIDE_MAX + 1), up)), up);
    clamp_magnitude(simd, raised, simd.splat(WIDE_MAX))
}

/// Each input's segment, and its `t` in the low word.
#[inline(always)]
fn locate<S: Simd>(simd: S, inputs: S::Vector) -> [S::Vector; 2] {
    let (octave_bits, linear_bits) = (FINE_OCTAVE_BITS as i32, FINE_LINEAR_BITS as i32);
    let signs = simd.shift_right(inputs, simd.splat(31));
    let magnitudes = simd.xor(inputs, signs);
    // Counted from the second, which has the first one's width. A magnitude's top bit then adds the missing one.
    let octaves = simd.max(simd.sub(compute_bit_lengths(simd, magnitudes), simd.splat(linear_bits + 1)), simd.splat(0));
    let fraction_bits = simd.add(octaves, simd.splat(linear_bits - octave_bits));
    let side_indices =
        simd.add(simd.shift_left(octaves, simd.splat(octave_bits)), simd.shift_right(magnitudes, fraction_bits));
    let fractions =
        simd.shift_right(simd.shift_left(magnitudes, simd.sub(simd.splat(32), fraction_bits)), simd.splat(16));
    [
        simd.add(side_indices, simd.and(signs, simd.splat(TableKind::Fine.segments() as i32 / 2))),
        simd.xor(simd.and(fractions, simd.splat(0xffff)), simd.splat(0x8000)),
    ]
}

/// The outputs for `z` shifted right by `rights`, and a mask of the unfitted lanes, whose outputs are zero.
#[inline(always)]
pub(super) fn evaluate<S: Simd>(
    simd: S,
    segments: &[Segment],
    z: S::Vector,
    rights: S::Vector,
) -> (S::Vector, S::Vector) {
    let [indices, t] = locate(simd, inputs(simd, z, rights));
    let (indices, mut fours) = (simd.lanes(indices), [t; 4]);
    for lane in 0..4 {
        let get_segment = |quarter: usize| segments[indices[4 * quarter + lane] as usize];
        fours[lane] = simd.vector(transmute!([get_segment(0), get_segment(1), get_segment(2), get_segment(3)]));
    }
    let coefficients = transpose_fours(simd, fours);
    let mut value = coefficients[3];
    for power in (0..3).rev() {
        // The value's two halves of 15 bits are multiplied apart.
        let low = simd.dot(simd.splat(1 << 14), simd.and(value, simd.splat(0x7fff)), t);
        let high = simd.dot(coefficients[power], simd.shift_right(value, simd.splat(15)), t);
        value = clamp_magnitude(simd, simd.add(high, simd.shift_right(low, simd.splat(15))), simd.splat(WIDE_MAX));
    }
    let (zero, min_fitted) = (simd.splat(0), simd.splat(Segment::UNFITTED.0[0] + 1));
    let gaps = simd.if_less(coefficients[0], min_fitted, simd.splat(-1), zero);
    (simd.select(gaps, zero, value), gaps)
}
