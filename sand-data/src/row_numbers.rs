//! Recognises row numbers by their values, also after rows were filtered or shuffled.

/// Expected number of repeats among random integers above which their absence is not chance (probability e^-5).
const MIN_EXPECTED_REPEATS: f64 = 5.0;
/// Number of rows from which a strictly increasing sequence is not chance.
const MIN_INCREASING_ROWS: usize = 20;

/// Returns the distinct `values` in ascending order, or `None` if one is not an integer. NaN is disregarded.
pub(crate) fn sort_distinct_integers(values: impl Iterator<Item = f64>) -> Option<Vec<f64>> {
    let integers = values.filter(|value| !value.is_nan()).map(|value| (value.fract() == 0.0).then_some(value));
    let mut distinct: Vec<f64> = integers.collect::<Option<_>>()?;
    distinct.sort_unstable_by(f64::total_cmp);
    distinct.dedup();
    Some(distinct)
}

/// Whether `values`, in row order, are distinct non-negative integers that count from 0 or 1, increase from near 0
/// with gaps, or fill their range too densely for measurements.
pub(crate) fn are_row_numbers(values: &[f64]) -> bool {
    let Some(distinct) = sort_distinct_integers(values.iter().copied()) else { return false };
    if distinct.len() < values.len().max(3) || distinct[0] < 0.0 {
        return false;
    }
    let count = values.len() as f64;
    let span = distinct[distinct.len() - 1] - distinct[0] + 1.0;
    let is_increasing = values.is_sorted();
    let counts_rows = is_increasing && distinct[0] <= 1.0 && span == count;
    let is_filtered_count = is_increasing && values.len() >= MIN_INCREASING_ROWS && distinct[0] <= 5.0 * span / count;
    counts_rows || is_filtered_count || count * count / (2.0 * span) >= MIN_EXPECTED_REPEATS
}
