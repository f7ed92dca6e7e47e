//! The normaliser: picks a pattern's exponent from its units' values, and turns those into words.

use crate::arithmetic::{round_shift, saturate_word, shift};
use crate::{LayerDescriptor, LayerFlags};

/// Where [`Magnitude::energy`] saturates, after which it is not a bound.
pub const ENERGY_MAX: u32 = i32::MAX as u32;
/// The low bits of a value that its energy leaves out.
pub const ENERGY_SHIFT: u32 = 16;

/// Bounds on the magnitude of one pattern's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Magnitude {
    /// The bitwise or of their absolute values.
    pub peak: u32,
    /// The sum of the squares of their high halves, each rounded up: a bound on their Euclidean norm.
    pub energy: u32,
}

impl Magnitude {
    /// Returns the bounds with `value` included.
    #[inline(always)]
    pub fn with(self, value: i32) -> Self {
        let high = (value.unsigned_abs() >> ENERGY_SHIFT) + 1;
        Self { peak: self.peak | value.unsigned_abs(), energy: (self.energy + high * high).min(ENERGY_MAX) }
    }

    /// The minimum right shift that leaves every value in a word, and the squared norm below `2^norm_bits`.
    #[inline(always)]
    pub fn shift(self, layer: &LayerDescriptor) -> i32 {
        let peak_bits = bit_length(self.peak);
        let by_peak = 2 * peak_bits + bit_length(layer.outputs - 1);
        // A margin of 1/64 covers the words' rounding.
        let by_energy = bit_length(self.energy + self.energy / 64) + 2 * ENERGY_SHIFT as i32;
        let square_bits = if self.energy == ENERGY_MAX { by_peak } else { by_peak.min(by_energy) };
        ((square_bits - i32::from(layer.norm_bits) + 1) >> 1).max(peak_bits - 15).max(0)
    }
}

#[inline(always)]
fn bit_length(value: u32) -> i32 {
    (u32::BITS - value.leading_zeros()) as i32
}

/// How far one pattern's values are shifted right to become words.
#[inline(always)]
pub fn output_shift(layer: &LayerDescriptor, magnitude: Magnitude, lift: i32) -> i32 {
    if layer.has(LayerFlags::NORMALISE) { magnitude.shift(layer) } else { i32::from(layer.output_shift) - lift }
}

/// The exponent of a pattern's output words, and whether it saturated.
#[inline(always)]
pub fn output_exponent(layer: &LayerDescriptor, lift: i32, right: i32) -> (i16, bool) {
    let exact = i32::from(layer.base_exponent) + lift + right;
    (saturate_word(exact.into()), exact > i16::MAX.into())
}

/// A value's word, and whether it saturated. A normalised value that rounds up to 2¹⁵ loses one step, uncounted.
#[inline(always)]
pub fn output_word(layer: &LayerDescriptor, value: i32, right: i32) -> (i16, bool) {
    let exact = if layer.has(LayerFlags::TRUNCATE) { shift(value.into(), right) } else { round_shift(value, right) };
    let word = saturate_word(exact);
    (word, (i64::from(word) != exact) & !layer.has(LayerFlags::NORMALISE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn normalised_words_keep_their_norm_within_two_bits_below_the_limit() {
        let layer =
            LayerDescriptor { flags: LayerFlags::NORMALISE.bits(), outputs: 300, norm_bits: 31, ..Default::default() };
        for step in [1_000, 70_000, 3_000_000] {
            let values = (0..300).map(|unit| (unit - 150) * step);
            let right = output_shift(&layer, values.clone().fold(Magnitude::default(), Magnitude::with), 0);
            let square: i64 = values.map(|value| i64::from(output_word(&layer, value, right).0).pow(2)).sum();
            assert!((1 << 27..1 << 31).contains(&square), "{step}: {square}");
        }
    }
}
