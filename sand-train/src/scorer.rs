//! Accumulates weighted predictions into [`Scores`]. Every report's accuracy and errors come from here.

use crate::metrics::{Confusion, Residuals};
use crate::{ClassScores, RegressionMetrics, Scores, TargetScores};

/// The label reported for a class index past the end of a [`Scorer`]'s labels.
pub const OTHER_CLASS: &str = "(other)";

/// Scores a stream of weighted predictions, in memory that does not depend on the row count.
///
/// ```
/// let mut scorer = sand_train::Scorer::for_classes(["cat", "dog"]);
/// scorer.add_class(0, 0, 3.0);
/// scorer.add_class(1, 0, 1.0);
/// assert_eq!(scorer.get_scores().accuracy(), Some(0.75));
/// ```
#[derive(Clone, Debug)]
pub struct Scorer {
    /// The class labels, or the names of the numeric targets.
    names: Vec<String>,
    accumulator: MetricAccumulator,
}

#[derive(Clone, Debug)]
enum MetricAccumulator {
    Classes(Confusion),
    Targets(Vec<Residuals>),
}

impl Scorer {
    /// Creates a scorer for a classifier with these class `labels`.
    pub fn for_classes(labels: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let names = collect_names(labels);
        Self { accumulator: MetricAccumulator::Classes(Confusion::new(names.len())), names }
    }

    /// Creates a scorer for a regression on the target columns with these `names`.
    pub fn for_targets(names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let names = collect_names(names);
        Self { accumulator: MetricAccumulator::Targets(vec![Residuals::default(); names.len()]), names }
    }

    /// Adds one row's class indices. An index past the labels is reported as [`OTHER_CLASS`].
    ///
    /// # Panics
    /// If the scorer was created with [`for_targets`](Self::for_targets).
    #[inline]
    pub fn add_class(&mut self, actual: usize, predicted: usize, weight: f64) {
        let MetricAccumulator::Classes(confusion) = &mut self.accumulator else {
            panic!("add_class needs a scorer from for_classes");
        };
        confusion.add(actual, predicted, weight);
    }

    /// Adds one row's values, one for each target. A target whose `actual` value is NaN is missing, and is skipped.
    ///
    /// # Panics
    /// If the scorer was created with [`for_classes`](Self::for_classes).
    #[inline]
    pub fn add_values(
        &mut self,
        actual: impl IntoIterator<Item = f64>,
        predicted: impl IntoIterator<Item = f64>,
        weight: f64,
    ) {
        let MetricAccumulator::Targets(targets) = &mut self.accumulator else {
            panic!("add_values needs a scorer from for_targets");
        };
        for ((residuals, actual), predicted) in targets.iter_mut().zip(actual).zip(predicted) {
            if !actual.is_nan() {
                residuals.add(actual, predicted, weight);
            }
        }
    }

    /// Returns the scores of the rows added so far.
    pub fn get_scores(&self) -> Scores {
        match &self.accumulator {
            MetricAccumulator::Classes(confusion) => {
                let score_class = |class: usize| ClassScores {
                    label: self.names.get(class).map_or(OTHER_CLASS, String::as_str).to_owned(),
                    rows: confusion.support(class),
                    precision: confusion.precision(class),
                    recall: confusion.recall(class),
                };
                Scores::Classes {
                    accuracy: confusion.accuracy(),
                    kappa: confusion.kappa(),
                    classes: (0..confusion.classes()).map(score_class).collect(),
                    confusion: confusion.matrix().map(<[_]>::to_vec),
                }
            }
            MetricAccumulator::Targets(targets) => {
                let score_target = |(name, &residuals): (&String, &Residuals)| TargetScores {
                    name: name.clone(),
                    metrics: average_metrics(&[residuals]),
                };
                let target_scores = self.names.iter().zip(targets).map(score_target).collect();
                Scores::Numbers { mean: average_metrics(targets), targets: target_scores }
            }
        }
    }

    /// Returns the accuracy, or the R² relative to the variance in `all_rows`, which is defined even for a single row.
    pub(crate) fn get_fold_score(&self, all_rows: &Self) -> f64 {
        let (MetricAccumulator::Targets(fold_targets), MetricAccumulator::Targets(all_targets)) =
            (&self.accumulator, &all_rows.accumulator)
        else {
            return self.get_scores().accuracy().unwrap_or(1.0);
        };
        let pairs = fold_targets.iter().zip(all_targets);
        let ratios: Vec<f64> = pairs.filter_map(|(fold, all)| Some(fold.rmse()?.powi(2) / all.variance()?)).collect();
        1.0 - ratios.iter().sum::<f64>() / ratios.len().max(1) as f64
    }
}

fn collect_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|name| name.as_ref().to_owned()).collect()
}

/// Averages each metric over the targets for which it is defined.
fn average_metrics(targets: &[Residuals]) -> RegressionMetrics {
    let average = |metric: fn(&Residuals) -> Option<f64>| crate::metrics::mean_over(targets, metric);
    RegressionMetrics { r2: average(Residuals::r2), rmse: average(Residuals::rmse), mae: average(Residuals::mae) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_value_is_skipped_for_its_target_only() {
        let mut scorer = Scorer::for_targets(["a", "b"]);
        scorer.add_values([1.0, f64::NAN], [2.0, 100.0], 1.0);
        scorer.add_values([3.0, 5.0], [6.0, 1.0], 1.0);
        let Scores::Numbers { mean, targets } = scorer.get_scores() else { panic!("expected regression scores") };
        assert_eq!([targets[0].metrics.mae, targets[1].metrics.mae, mean.mae], [Some(2.0), Some(4.0), Some(3.0)]);
    }

    #[test]
    fn a_class_past_the_labels_is_reported_as_other() {
        let mut scorer = Scorer::for_classes(["a"]);
        scorer.add_class(1, 0, 2.0);
        let Scores::Classes { classes, .. } = scorer.get_scores() else { panic!("expected class scores") };
        assert_eq!((classes[1].label.as_str(), classes[1].rows), (OTHER_CLASS, 2.0));
    }
}
