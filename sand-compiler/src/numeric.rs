//! Scalar arithmetic that the compiler's passes share. All of it gives the same bits on every platform.

/// The minimum `e` with `value <= 2^e`, for a positive `value`.
pub(crate) fn ceiling_exponent(value: f64) -> i32 {
    let (fraction, exponent) = libm::frexp(value);
    exponent - i32::from(fraction == 0.5)
}

/// The Euclidean norm.
pub(crate) fn norm(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(|value| value * value).sum::<f64>().sqrt()
}

/// The maximum magnitude, or zero if there are no `values`. NaN is ignored.
pub(crate) fn peak(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().fold(0.0, |peak, value| value.abs().max(peak))
}

/// The upper median, if there are any `values`.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let middle = values.len().checked_sub(1)?.div_ceil(2);
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// `values` in double precision.
pub(crate) fn widen(values: &[f32]) -> impl Iterator<Item = f64> + Clone {
    values.iter().map(|&value| f64::from(value))
}

/// The nearest word to a `value` within the range of words, ties to even.
#[inline]
pub(crate) fn round_to_word(value: f64) -> i16 {
    // Adding this leaves the nearest integer in the low bits, with no call into the maths library.
    const ROUNDING_OFFSET: f64 = (3u64 << 51) as f64;
    (value + ROUNDING_OFFSET).to_bits() as i16
}
