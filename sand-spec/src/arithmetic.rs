//! The arithmetic of a processing element, and the shifts that the rest of the board shares.

/// The largest value of the 40-bit accumulator. A pass that ends here counts as one saturation.
pub const ACCUMULATOR_MAX: i64 = (1 << 39) - 1;
/// A centre that is shifted this far is zero.
pub const MAX_CENTRE_SHIFT: i32 = 16;

/// Adds a product to an accumulator. 512 products cannot reach the negative limit, so only the top saturates.
#[inline(always)]
pub fn accumulate(accumulator: i64, product: i64) -> i64 {
    (accumulator + product).min(ACCUMULATOR_MAX)
}

/// How far centres are shifted to meet a pattern with this exponent.
#[inline(always)]
pub fn centre_shift(exponent: i16) -> i32 {
    i32::from(exponent).clamp(0, MAX_CENTRE_SHIFT)
}

/// The difference adder: `|activation - centre / 2^shift|`, which fits 16 unsigned bits.
#[inline(always)]
pub fn difference(activation: i32, centre: i32, shift: i32) -> i32 {
    (activation - ((centre + ((1 << shift) >> 1)) >> shift)).abs()
}

/// `value / 2^right`, rounded down. A negative `right` shifts left and saturates at 64 bits.
#[inline(always)]
pub fn shift(value: i64, right: i32) -> i64 {
    let right_bits = right.clamp(0, 63);
    let left_bits = (-right).clamp(0, 63);
    let shifted = (value >> right_bits) << left_bits;
    if shifted >> left_bits == value >> right_bits { shifted } else { i64::MAX ^ (value >> 63) }
}

/// `value / 2^right`, to the nearest integer with ties rounded up. A negative `right` shifts left.
#[inline(always)]
pub fn round_shift(value: i32, right: i32) -> i64 {
    let right_bits = right.clamp(0, 32);
    let left_bits = (-right).clamp(0, 32);
    ((i64::from(value) + ((1 << right_bits) >> 1)) >> right_bits) << left_bits
}

/// The nearest 16-bit word.
#[inline(always)]
pub fn saturate_word(value: i64) -> i16 {
    value.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

/// The largest magnitude of a unit's sum after the cut, and of a fine table's input and output.
pub const WIDE_MAX: i32 = (1 << 30) - 1;

/// The nearest value within [`WIDE_MAX`] of zero.
#[inline(always)]
pub fn saturate_wide(value: i64) -> i32 {
    value.clamp((-WIDE_MAX).into(), WIDE_MAX.into()) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shifts_round_down_and_saturate() {
        assert_eq!([shift(-5, 1), shift(5, 1), shift(-1, 200), shift(3, -2)], [-3, 2, -1, 12]);
        assert_eq!([shift(1, -63), shift(-3, -62), shift(0, -900)], [i64::MAX, i64::MIN, 0]);
    }

    #[test]
    fn rounding_sends_ties_up() {
        assert_eq!([-6, -2, 2, 5, 6].map(|value| round_shift(value, 2)), [-1, 0, 1, 1, 2]);
        assert_eq!([round_shift(i32::MIN, 99), round_shift(7, 0), round_shift(-7, -3)], [0, 7, -56]);
    }

    #[test]
    fn full_range_distances_saturate_at_129_inputs() {
        let square = i64::from(difference(32767, -32768, 0)).pow(2);
        let sum = |inputs| (0..inputs).fold(0, |sum, _| accumulate(sum, square));
        assert_eq!(sum(128), 128 * 65535 * 65535);
        assert_eq!(sum(129), ACCUMULATOR_MAX);
    }
}
