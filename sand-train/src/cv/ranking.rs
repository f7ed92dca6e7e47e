//! Ranks learners, and tests their differences for significance.

use serde::Serialize;
use statrs::function::beta::beta_reg;

use super::Summary;

/// The family-wise significance level over all pairs of learners.
pub const SIGNIFICANCE: f64 = 0.05;

/// The order of some learners.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranking {
    /// The learners' indices, best first.
    pub order: Vec<usize>,
    /// A test of each pair.
    pub comparisons: Vec<Comparison>,
}

/// A paired test of two learners' fold scores.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// The index of the learner that ranks higher.
    pub better: usize,
    /// The index of the learner that ranks lower.
    pub worse: usize,
    /// The mean difference of their fold scores.
    pub difference: f64,
    /// The two-sided p-value from [`run_corrected_t_test`].
    pub p: f64,
    /// The p-value after Holm's correction for the number of pairs.
    pub adjusted_p: f64,
    /// Whether `adjusted_p` is below [`SIGNIFICANCE`].
    pub significant: bool,
}

/// Returns the two-sided p-value of Nadeau and Bengio's paired t-test on the `differences` from cross-validation with
/// `fold_count` folds, repeated or not. Folds share most of their training rows, which inflates the plain test's rate
/// of false positives.
pub fn run_corrected_t_test(differences: &[f64], fold_count: usize) -> f64 {
    let mean = compute_mean(differences);
    let count = differences.len() as f64;
    let t_squared = mean * mean / ((1.0 / count + 1.0 / (fold_count as f64 - 1.0)) * compute_variance(differences));
    if differences.len() < 2 || t_squared.is_nan() {
        return 1.0;
    }
    let degrees_of_freedom = count - 1.0;
    beta_reg(degrees_of_freedom / 2.0, 0.5, (degrees_of_freedom / (degrees_of_freedom + t_squared)).clamp(0.0, 1.0))
}

fn compute_mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64
}

/// Returns the sample variance, or 0 for fewer than two values.
pub(super) fn compute_variance(values: &[f64]) -> f64 {
    let mean = compute_mean(values);
    values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len().max(2) - 1) as f64
}

pub(super) fn rank_learners(summaries: &[Summary], fold_count: usize) -> Ranking {
    let get_score = |learner: usize| summaries[learner].scores.headline().unwrap_or(f64::NEG_INFINITY);
    let mut order: Vec<usize> = (0..summaries.len()).collect();
    order.sort_by(|&a, &b| get_score(b).total_cmp(&get_score(a)));
    let mut comparisons = Vec::new();
    for (rank, &better) in order.iter().enumerate() {
        for &worse in &order[rank + 1..] {
            let score_pairs = summaries[better].fold_scores.iter().zip(&summaries[worse].fold_scores);
            let differences: Vec<f64> = score_pairs.map(|(a, b)| a - b).collect();
            let difference = compute_mean(&differences);
            let p = run_corrected_t_test(&differences, fold_count);
            comparisons.push(Comparison { better, worse, difference, p, adjusted_p: p, significant: false });
        }
    }
    apply_holm_correction(&mut comparisons);
    Ranking { order, comparisons }
}

fn apply_holm_correction(comparisons: &mut [Comparison]) {
    let count = comparisons.len();
    let mut sorted: Vec<&mut Comparison> = comparisons.iter_mut().collect();
    sorted.sort_by(|a, b| a.p.total_cmp(&b.p));
    let mut adjusted_p = 0.0f64;
    for (rank, comparison) in sorted.into_iter().enumerate() {
        adjusted_p = adjusted_p.max(comparison.p * (count - rank) as f64).min(1.0);
        comparison.adjusted_p = adjusted_p;
        comparison.significant = adjusted_p < SIGNIFICANCE;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tabulated_critical_value_has_a_p_of_five_percent() {
        // The two-sided 5% critical value of Student's t with 9 degrees of freedom is 2.2622.
        let mean = 2.2622 * ((1.0 / 10.0 + 1.0 / 9.0) * (10.0 / 9.0f64)).sqrt();
        let differences = [mean + 1.0, mean - 1.0].repeat(5);
        assert!((run_corrected_t_test(&differences, 10) - 0.05).abs() < 1e-4);
    }

    #[test]
    fn constant_differences_are_significant_unless_they_are_zero() {
        assert_eq!((run_corrected_t_test(&[0.0; 4], 4), run_corrected_t_test(&[0.25; 4], 4)), (1.0, 0.0));
    }

    #[test]
    fn holms_correction_multiplies_the_smallest_p_most_and_preserves_the_order() {
        let create_comparison =
            |p| Comparison { better: 0, worse: 1, difference: 0.0, p, adjusted_p: p, significant: false };
        let mut comparisons = [0.04, 0.015625, 0.03125].map(create_comparison);
        apply_holm_correction(&mut comparisons);
        let actual = comparisons.map(|comparison| (comparison.adjusted_p, comparison.significant));
        assert_eq!(actual, [(0.0625, false), (0.046875, true), (0.0625, false)]);
    }
}
