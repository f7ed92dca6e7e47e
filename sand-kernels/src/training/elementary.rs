//! The exponential and the logarithm from exactly rounded operations, so that every processor gives the same bits.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use crate::simd::Simd;

/// Smaller probabilities would make deltas denormal, which is slow, and move no weight.
const MAX_ARGUMENT: f32 = 30.0;

/// Horner's method. `coefficients` has the highest power first.
#[inline(always)]
fn evaluate_polynomial<S: Simd, const N: usize>(simd: S, coefficients: [f32; N], x: S::Vector) -> S::Vector {
    let mut value = simd.splat_f32(coefficients[0]);
    for power in 1..N {
        value = simd.fma_f32(value, x, simd.splat_f32(coefficients[power]));
    }
    value
}

/// `exp(-x)` for `x` from zero up, with a relative error below 5e-6.
#[inline(always)]
pub(super) fn exp_of_negative<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let x = simd.min(x, simd.splat_f32(MAX_ARGUMENT));
    let halvings = simd.round_f32(simd.mul_f32(x, simd.splat_f32(LOG2_E)));
    let remainder = simd.fma_f32(simd.to_f32(halvings), simd.splat_f32(-LN_2), x);
    let series = evaluate_polynomial(simd, [-1.0 / 120.0, 1.0 / 24.0, -1.0 / 6.0, 0.5, -1.0, 1.0], remainder);
    simd.sub(series, simd.shift_left(halvings, simd.splat(23)))
}

/// The natural logarithm of a normal `x` above zero.
#[inline(always)]
pub fn ln<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    let one = simd.splat_f32(1.0);
    let fraction_bits = simd.splat(23);
    let doublings = simd.shift_right(simd.sub(x, simd.splat_f32(FRAC_1_SQRT_2)), fraction_bits);
    let remainder = simd.sub(x, simd.shift_left(doublings, fraction_bits));
    // ln r = 2 artanh((r - 1) / (r + 1))
    let ratio = simd.div_f32(simd.sub_f32(remainder, one), simd.add_f32(remainder, one));
    let series = evaluate_polynomial(simd, [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0], simd.mul_f32(ratio, ratio));
    simd.fma_f32(simd.to_f32(doublings), simd.splat_f32(LN_2), simd.mul_f32(series, ratio))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::Portable;

    type Vector = <Portable as Simd>::Vector;

    fn evaluate_at(function: fn(Portable, Vector) -> Vector, x: f32) -> f64 {
        f32::from_bits(Portable.lanes(function(Portable, Portable.splat_f32(x)))[0] as u32).into()
    }

    #[test]
    fn both_functions_agree_with_the_standard_library() {
        for x in (0..3000).map(|step| step as f32 / 100.0) {
            assert!((evaluate_at(exp_of_negative, x) * f64::from(x).exp() - 1.0).abs() < 5e-6, "exp at {x}");
            let y = 1.0 + x * x;
            assert!((evaluate_at(ln, y) - f64::from(y).ln()).abs() < 1e-6, "ln at {y}");
            assert!((evaluate_at(ln, 1.0 / y) + f64::from(y).ln()).abs() < 1e-6, "ln at 1 / {y}");
        }
    }
}
