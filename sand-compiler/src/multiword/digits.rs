//! Splits floats into signed digits of one word each.

use libm::ldexp;

use crate::numeric::{ceiling_exponent, round_to_word};

/// The maximum bits of a value: those of an `f64`, with its sign.
pub(crate) const MAX_VALUE_BITS: u32 = 54;
/// The maximum bits of a digit, which must hold both `2^(bits - 1)` and its negative.
const MAX_DIGIT_BITS: u32 = 15;
/// The minimum exponent of a leading digit's step, so that its reciprocal is finite.
const MIN_STEP_EXPONENT: i32 = -1000;

/// A value is the sum of `count` digits, each worth `2^-bits` of the one before.
#[derive(Clone, Copy, Debug)]
pub(super) struct DigitFormat {
    pub count: usize,
    pub bits: u32,
}

impl DigitFormat {
    /// Returns formats of `value_bits` for inputs and weights, such that a sum of `input_count` products of digits is
    /// within [`MAX_NARROW_SUM`](crate::memory::MAX_NARROW_SUM).
    pub fn for_product(input_count: usize, value_bits: u32) -> [Self; 2] {
        let sum_bits = (input_count + input_count / 1024 + 1).next_power_of_two().ilog2();
        let total_bits = 33 - sum_bits;
        [total_bits.div_ceil(2), total_bits / 2].map(|bits| {
            let bits = bits.min(MAX_DIGIT_BITS);
            Self { count: value_bits.min(MAX_VALUE_BITS).div_ceil(bits) as usize, bits }
        })
    }

    /// The step of the leading digit, a power of two, for values up to `peak` in magnitude.
    pub fn choose_step(self, peak: f64) -> f64 {
        ldexp(1.0, (ceiling_exponent(peak) + 1 - self.bits as i32).max(MIN_STEP_EXPONENT))
    }

    /// The worth of each digit relative to the one before it.
    pub fn ratio(self) -> f64 {
        1.0 / f64::from(1 << self.bits)
    }

    /// Writes the digits of `value`, which counts leading steps, to `digits`. Returns the remainder in such steps.
    #[inline]
    pub fn split<'a>(self, value: f64, digits: impl Iterator<Item = &'a mut i16>) -> f64 {
        let base = f64::from(1 << self.bits);
        let mut remainder = value;
        let mut worth = 1.0;
        for digit in digits.take(self.count) {
            *digit = round_to_word(remainder);
            remainder = (remainder - f64::from(*digit)) * base;
            worth *= self.ratio();
        }
        remainder * worth
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::MAX_NARROW_SUM;

    #[test]
    fn digits_and_remainder_add_up_to_the_value() {
        let format = DigitFormat { count: 2, bits: 4 };
        let mut digits = [0; 2];
        // 5.7 = 6 - 5 / 16 + 0.0125
        let remainder = format.split(5.7, digits.iter_mut());
        assert_eq!(digits, [6, -5]);
        assert!((remainder - 0.0125).abs() < 1e-15);
    }

    #[test]
    fn a_sum_of_maximal_digits_needs_only_two_commands() {
        for input_count in (0..17).flat_map(|bits| [(1 << bits) - 1, 1 << bits]).filter(|&count| count > 0) {
            let [inputs, weights] = DigitFormat::for_product(input_count, 22);
            assert!((input_count as u64) << (inputs.bits + weights.bits - 2) <= MAX_NARROW_SUM, "{input_count}");
        }
    }
}
