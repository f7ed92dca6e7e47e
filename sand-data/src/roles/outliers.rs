//! Finds isolated extreme values, such as 999999 for "unknown", which would dominate a column's standard deviation.
//!
//! All distances are from the column's median. Values equal to the median are disregarded, so that a sparse column is
//! judged by its non-zero values.

use super::classes::Classes;
use crate::statistics::compute_moments;
use crate::table::Numbers;

/// The fewest values, other than the median, from which outliers can be told.
const MIN_VALUE_COUNT: usize = 10;
/// At most one value in so many is an outlier. The largest distance among the others is the reference distance.
const VALUES_PER_OUTLIER: usize = 10;
/// The least distance of an outlier, in reference distances: 33 standard deviations of a normal distribution.
const MIN_DISTANCE_RATIO: f64 = 20.0;
/// The least ratio of an outlier's distance to that of the farthest valid value. A heavy tail has no such gap.
const MIN_GAP_RATIO: f64 = 8.0;
/// The distance, in reference distances, from which a value is an outlier even without a gap.
const UNCONDITIONAL_DISTANCE_RATIO: f64 = 1000.0;
/// The number of evenly spaced rows that suffice to show that most columns have no outlier.
const SCREENING_ROW_COUNT: usize = 64;
/// The z-score from which the target in the outliers' rows shows that they carry information.
const MIN_INFORMATIVE_Z_SCORE: f64 = 4.0;

/// The outliers of one column.
pub(super) struct Outliers {
    /// Inclusive limits, in the column's units, that contain every other value with a margin.
    pub valid_range: [f64; 2],
    /// The rows that hold them, in ascending order.
    pub rows: Vec<usize>,
}

/// Returns the median of the `values` that are not NaN, and their non-zero distances from it.
fn measure_distances(values: impl Iterator<Item = f64>) -> Option<(f64, Vec<f64>)> {
    let mut values: Vec<f64> = values.filter(|value| !value.is_nan()).collect();
    let middle = values.len().checked_sub(1)? / 2;
    let median = *values.select_nth_unstable_by(middle, f64::total_cmp).1;
    values.retain_mut(|value| {
        *value = (*value - median).abs();
        *value > 0.0
    });
    (values.len() >= MIN_VALUE_COUNT).then_some((median, values))
}

/// Whether a sample of the rows shows that the column's range is too narrow to hold an outlier.
fn passes_screening(numbers: &Numbers) -> Option<bool> {
    let (min, max) = numbers.range()?;
    let rows = (0..numbers.row_count()).step_by(numbers.row_count().div_ceil(SCREENING_ROW_COUNT));
    let (median, mut distances) = measure_distances(rows.map(|row| numbers.get(row)))?;
    let middle = distances.len() / 2;
    let typical_distance = *distances.select_nth_unstable_by(middle, f64::total_cmp).1;
    Some((max - median).max(median - min) <= MIN_DISTANCE_RATIO * typical_distance)
}

/// Returns the outliers among `numbers`, if there are any.
pub(super) fn find_outliers(numbers: &Numbers) -> Option<Outliers> {
    if passes_screening(numbers) == Some(true) {
        return None;
    }
    let (median, mut distances) = measure_distances(numbers.iter())?;
    let max_outlier_count = distances.len() / VALUES_PER_OUTLIER;
    let descending = |a: &f64, b: &f64| b.total_cmp(a);
    let reference = *distances.select_nth_unstable_by(max_outlier_count, descending).1;
    distances.truncate(max_outlier_count + 1);
    distances.sort_unstable_by(descending);
    let is_boundary = |pair: &&[f64]| {
        let has_gap = pair[0] > MIN_DISTANCE_RATIO * reference && pair[0] > MIN_GAP_RATIO * pair[1];
        has_gap || pair[0] > UNCONDITIONAL_DISTANCE_RATIO * reference
    };
    let &[nearest_outlier, farthest_valid] = distances.windows(2).rfind(is_boundary)? else { return None };
    let radius = (MIN_DISTANCE_RATIO * farthest_valid).min(farthest_valid.midpoint(nearest_outlier));
    let valid_range = [median - radius, median + radius];
    let is_outlier = |&row: &usize| numbers.get(row) < valid_range[0] || numbers.get(row) > valid_range[1];
    let rows: Vec<usize> = (0..numbers.row_count()).filter(is_outlier).collect();
    (!rows.is_empty() && valid_range.iter().all(|limit| limit.is_finite())).then_some(Outliers { valid_range, rows })
}

impl Outliers {
    /// Whether the numeric `target` is unusual in the outliers' rows, which shows them to be real measurements.
    pub fn predict_numbers(&self, target: &Numbers) -> bool {
        let moments = compute_moments(&Vec::from_iter(target.iter()));
        let z_scores = self.rows.iter().map(|&row| (target.get(row) - moments.mean) / moments.scale);
        let z_scores: Vec<f64> = z_scores.filter(|z_score| !z_score.is_nan()).collect();
        let count = z_scores.len() as f64;
        let is_shifted = z_scores.iter().sum::<f64>().abs() > MIN_INFORMATIVE_Z_SCORE * count.sqrt();
        let mean_square = z_scores.iter().map(|z_score| z_score * z_score).sum::<f64>() / count;
        is_shifted || mean_square.sqrt() > MIN_INFORMATIVE_Z_SCORE
    }

    /// Whether one class is far more frequent in the outliers' rows than in the table.
    pub fn predict_classes(&self, classes: &Classes) -> bool {
        let mut counts = vec![0usize; classes.labels.len()];
        let row_classes = self.rows.iter().map(|&row| classes.of_row[row]).filter(|&class| class != u32::MAX);
        row_classes.for_each(|class| counts[class as usize] += 1);
        let outlier_count = counts.iter().sum::<usize>() as f64;
        let row_count = classes.counts.iter().sum::<usize>() as f64;
        counts.iter().zip(&classes.counts).any(|(&actual, &class_size)| {
            let prior = class_size as f64 / row_count;
            let expected = outlier_count * prior;
            actual >= 3 && actual as f64 - expected > MIN_INFORMATIVE_Z_SCORE * (expected * (1.0 - prior)).sqrt()
        })
    }
}
