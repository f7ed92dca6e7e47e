//! A last layer's function on the host, for outputs in a tail that a word could not resolve.

use std::f32::consts::LOG2_E;

use sand_compiler::Curve;
use sand_kernels::{Isa, Simd, Task};

/// `ln 2` in two parts. A small multiple of the first is exact.
const LN_2_HIGH: f32 = 355.0 / 512.0;
const LN_2_LOW: f32 = -2.121_944_4e-4;
/// Adding this rounds a float to an integer, which is then in its low bits.
const ROUNDING_OFFSET: f32 = (3 << 22) as f32;
/// Beyond this magnitude of a logit, the smaller probability is not a normal `f32`, and counts as zero.
const MAX_LOGIT: f32 = 87.0;
/// The Taylor coefficients of `exp(-x)`, highest power first.
const COEFFICIENTS: [f32; 7] = [1.0 / 720.0, -1.0 / 120.0, 1.0 / 24.0, -1.0 / 6.0, 0.5, -1.0, 1.0];

/// Replaces each of `arguments` with the value of `curve`, with the same bits for every `isa`.
pub(crate) fn apply_curve(curve: &Curve, isa: Isa, arguments: &mut [f32]) {
    if curve.is_sigmoid() {
        isa.run(Sigmoid(arguments));
    } else {
        // An argument that overflowed is in the tail, where a formula might otherwise give NaN.
        arguments.iter_mut().for_each(|z| *z = curve.evaluate(z.clamp(f32::MIN, f32::MAX).into()) as f32);
    }
}

/// Replaces each logit with its probability, to a relative error of 1e-6.
struct Sigmoid<'a>(&'a mut [f32]);

impl Task for Sigmoid<'_> {
    type Output = ();

    /// Scalar operations without branches, which the compiler vectorises for the instruction set.
    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        for value in self.0 {
            let magnitude = value.abs();
            let rounded = magnitude * LOG2_E + ROUNDING_OFFSET;
            let halvings = rounded - ROUNDING_OFFSET;
            let remainder = magnitude - halvings * LN_2_HIGH - halvings * LN_2_LOW;
            let series = COEFFICIENTS.iter().fold(0.0, |sum, coefficient| sum * remainder + coefficient);
            let power = f32::from_bits(series.to_bits().wrapping_sub(rounded.to_bits() << 23));
            let odds = if magnitude < MAX_LOGIT { power } else { 0.0 };
            *value = if *value < 0.0 { odds } else { 1.0 } / (1.0 + odds);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probabilities_keep_their_relative_precision_with_the_same_bits_on_every_instruction_set() {
        let logits: Vec<f32> = (-8600..8600).map(|step| step as f32 / 100.0).chain([f32::MIN, f32::INFINITY]).collect();
        let compute = |isa: Isa| {
            let mut values = logits.clone();
            isa.run(Sigmoid(&mut values));
            values
        };
        let probabilities = compute(Isa::best());
        for (&logit, &actual) in logits.iter().zip(&probabilities) {
            let expected = 1.0 / (1.0 + f64::from(-logit).exp());
            assert!((f64::from(actual) - expected).abs() <= 1e-6 * expected, "{logit}: {actual}");
        }
        assert!(Isa::available().all(|isa| compute(isa) == probabilities));
    }
}
