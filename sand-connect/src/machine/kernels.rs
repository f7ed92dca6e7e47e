//! The arithmetic, in an order that vectorises and gives the same bits with any instruction set.
//! The emitted C++ keeps the same order.

use sand_kernels::{Isa, Simd, Task};
use sand_net::{Binary, Unary};

use crate::lowered::Reduction;

struct Vectorised<F>(F);

impl<T, F: FnOnce() -> T> Task for Vectorised<F> {
    type Output = T;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> T {
        (self.0)()
    }
}

/// Runs `body`, which must be `#[inline(always)]`, compiled for `isa`.
#[inline(always)]
pub fn run_vectorised<T>(isa: Isa, body: impl FnOnce() -> T) -> T {
    isa.run(Vectorised(body))
}

/// Within an ulp of the true value, and without branches or tables, so that a loop over it vectorises.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    /// Adding this value rounds to an integer, and leaves that integer in the low bits.
    const ROUNDING_BIAS: f64 = 6_755_399_441_055_744.0;
    let two_to = |power: f64| f64::from_bits((power + ROUNDING_BIAS).to_bits().wrapping_add(1023) << 52);
    let x = x.clamp(-746.0, 710.0);
    let power = (x * std::f64::consts::LOG2_E + ROUNDING_BIAS) - ROUNDING_BIAS;
    let r = (x - power * 6.931_471_803_691_238e-1) - power * 1.908_214_929_270_587_7e-10;
    let r2 = r * r;
    let r4 = (r * r) * (r * r);
    let low = (1.0 / 2.0 + r * (1.0 / 6.0)) + r2 * (1.0 / 24.0 + r * (1.0 / 120.0));
    let middle = (1.0 / 720.0 + r * (1.0 / 5040.0)) + r2 * (1.0 / 40320.0 + r * (1.0 / 362_880.0));
    let high =
        (1.0 / 3_628_800.0 + r * (1.0 / 39_916_800.0)) + r2 * (1.0 / 479_001_600.0 + r * (1.0 / 6_227_020_800.0));
    // The power is applied in two halves, so that neither leaves the range of exponents.
    let half = (power * 0.5 + ROUNDING_BIAS) - ROUNDING_BIAS;
    (1.0 + (r + r2 * (low + r4 * (middle + r4 * high)))) * two_to(half) * two_to(power - half)
}

#[inline(always)]
pub fn evaluate_unary(function: Unary, x: f64) -> f64 {
    match function {
        Unary::Exp => exp(x),
        Unary::Sigmoid => 1.0 / (1.0 + exp(-x)),
        Unary::Sqrt => x.sqrt(),
        Unary::Abs => x.abs(),
        _ => function.evaluate(x),
    }
}

#[inline(always)]
pub fn evaluate_binary(operator: Binary, a: f64, b: f64) -> f64 {
    match operator {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::Pow if b == 2.0 => a * a,
        Binary::Pow => libm::pow(a, b),
        Binary::Min => {
            if b < a || a.is_nan() {
                b
            } else {
                a
            }
        }
        Binary::Max => {
            if b > a || a.is_nan() {
                b
            } else {
                a
            }
        }
        Binary::Less => f64::from(a < b),
        Binary::LessOrEqual => f64::from(a <= b),
        Binary::Equal => f64::from(a == b),
    }
}

/// Calls `$work` with `$name` bound to the variant as a constant, so that each gets a loop of its own.
macro_rules! specialise {
    ($value:expr, $kind:ident [$($variant:ident),*], |$name:ident| $work:expr) => {
        match $value {
            $($kind::$variant => {
                let $name = || $kind::$variant;
                $work
            })*
            #[allow(unreachable_patterns, reason = "the list may name every variant")]
            other => {
                let $name = || other;
                $work
            }
        }
    };
}
pub(super) use specialise;

pub fn apply_unary(isa: Isa, function: Unary, input: &[f64], output: &mut [f64]) {
    specialise!(function, Unary[Exp, Sigmoid, Sqrt, Abs], |function| run_vectorised(
        isa,
        #[inline(always)]
        || {
            for (output, &x) in output.iter_mut().zip(input) {
                *output = evaluate_unary(function(), x);
            }
        }
    ));
}

/// An operand that is shorter than `output` is a single number, which is broadcast.
pub fn apply_binary(isa: Isa, operator: Binary, a: &[f64], b: &[f64], output: &mut [f64]) {
    specialise!(operator, Binary[Add, Sub, Mul, Div, Pow, Min, Max, Less, LessOrEqual, Equal], |operator| run_vectorised(
        isa,
        #[inline(always)]
        || match (a, b) {
            (&[a], _) => output.iter_mut().zip(b).for_each(|(output, &b)| *output = evaluate_binary(operator(), a, b)),
            (_, &[b]) => output.iter_mut().zip(a).for_each(|(output, &a)| *output = evaluate_binary(operator(), a, b)),
            _ => output.iter_mut().zip(a).zip(b).for_each(|((output, &a), &b)| *output = evaluate_binary(operator(), a, b)),
        }
    ));
}

/// Sums `term` in eight partial sums, and then adds the remaining elements.
#[inline(always)]
fn sum_terms(a: &[f64], b: &[f64], term: impl Fn(f64, f64) -> f64) -> f64 {
    let (a_chunks, a_rest) = a.as_chunks::<8>();
    let (b_chunks, b_rest) = b[..a.len()].as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        sums = std::array::from_fn(|lane| sums[lane] + term(a[lane], b[lane]));
    }
    let halves: [f64; 4] = std::array::from_fn(|lane| sums[lane] + sums[lane + 4]);
    let total = (halves[0] + halves[2]) + (halves[1] + halves[3]);
    a_rest.iter().zip(b_rest).fold(total, |total, (&a, &b)| total + term(a, b))
}

/// Returns the index of the first element than which no other `is_better`. NaN loses to any number.
#[inline(always)]
fn find_extremum(values: &[f64], is_better: impl Fn(f64, f64) -> bool) -> usize {
    let first = values.iter().position(|value| !value.is_nan()).unwrap_or(0);
    let better = |best: (usize, f64), (index, &value): (usize, &f64)| {
        if is_better(value, best.1) { (index, value) } else { best }
    };
    values.iter().enumerate().fold((first, values[first]), better).0
}

/// `b` is as long as `a`, and is `a` for a reduction of one vector. An extreme needs an element.
#[inline(always)]
pub fn reduce(reduction: Reduction, a: &[f64], b: &[f64]) -> f64 {
    match reduction {
        Reduction::Sum => sum_terms(a, a, |a, _| a),
        Reduction::Dot => sum_terms(a, b, |a, b| a * b),
        Reduction::SquaredDistance => sum_terms(a, b, |a, b| (a - b) * (a - b)),
        Reduction::Min => a[find_extremum(a, |a, b| a < b)],
        Reduction::Max => a[find_extremum(a, |a, b| a > b)],
        Reduction::ArgMin => find_extremum(a, |a, b| a < b) as f64,
        Reduction::ArgMax => find_extremum(a, |a, b| a > b) as f64,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_is_within_an_ulp_of_libm_over_its_whole_range() {
        let edges = [f64::NEG_INFINITY, -1e300, -745.2, -745.1, 0.0, 709.78, 709.79, 1e300, f64::INFINITY];
        for x in (-760_000..720_000).map(|step| f64::from(step) * 1.000_000_1e-3).chain(edges) {
            assert!(super::exp(x).to_bits().abs_diff(libm::exp(x).to_bits()) <= 1, "exp({x})");
        }
        assert!(super::exp(f64::NAN).is_nan());
    }
}
