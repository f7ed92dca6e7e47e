//! The mean and standard deviation of a column, without cancellation or overflow.

/// A column's location and spread, in its units.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moments {
    pub mean: f64,
    /// The standard deviation, or 1 if the values are constant.
    pub scale: f64,
}

/// Computes the moments of the `values` that are not NaN.
pub(crate) fn compute_moments(values: &[f64]) -> Moments {
    let present = || values.iter().filter(|value| !value.is_nan());
    let Some(&first) = present().next() else { return Moments { mean: 0.0, scale: 1.0 } };
    // Sums are of differences from one value, in units of the largest, so that they neither cancel nor overflow.
    let (count, unit) =
        present().fold((0.0, 0.0), |(count, unit), value| (count + 1.0, (value - first).abs().max(unit)));
    if !f64::is_normal(unit) {
        return Moments { mean: first, scale: 1.0 };
    }
    let reduced = || present().map(|value| (value - first) / unit);
    let reduced_mean = reduced().sum::<f64>() / count;
    let variance = reduced().map(|value| (value - reduced_mean) * (value - reduced_mean)).sum::<f64>() / count;
    let mean = first + reduced_mean * unit;
    let deviation = variance.sqrt() * unit;
    // Differences in the last bits are rounding errors, which must not be amplified into a signal.
    Moments { mean, scale: if deviation > 4.0 * f64::EPSILON * mean.abs() { deviation } else { 1.0 } }
}
