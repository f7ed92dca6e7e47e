//! The streaming accumulators behind [`Scorer`](crate::Scorer). Each takes weighted rows one at a time.

use serde::{Deserialize, Serialize};

/// Maximum class count for which a [`Confusion`] keeps the whole matrix. The other metrics have no limit.
pub const MAX_MATRIX_CLASSES: usize = 256;

/// The total weight of each pair of actual and predicted class.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Confusion {
    classes: Vec<ClassTotals>,
    /// A row for each actual class, a column for each predicted one.
    matrix: Vec<Vec<f64>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct ClassTotals {
    actual: f64,
    predicted: f64,
    correct: f64,
}

impl Confusion {
    /// Starts with `class_count` classes. It grows if a later row has a higher index.
    pub fn new(class_count: usize) -> Self {
        let side = if class_count <= MAX_MATRIX_CLASSES { class_count } else { 0 };
        Self { classes: vec![ClassTotals::default(); class_count], matrix: vec![vec![0.0; side]; side] }
    }

    /// Adds one row with this `weight`.
    #[inline]
    pub fn add(&mut self, actual: usize, predicted: usize, weight: f64) {
        if actual.max(predicted) >= self.classes.len() {
            self.grow(actual.max(predicted) + 1);
        }
        self.classes[actual].actual += weight;
        self.classes[predicted].predicted += weight;
        self.classes[actual].correct += if actual == predicted { weight } else { 0.0 };
        if let Some(row) = self.matrix.get_mut(actual) {
            row[predicted] += weight;
        }
    }

    #[cold]
    fn grow(&mut self, class_count: usize) {
        self.classes.resize(class_count, ClassTotals::default());
        let side = if class_count <= MAX_MATRIX_CLASSES { class_count } else { 0 };
        self.matrix.resize(side, Vec::new());
        self.matrix.iter_mut().for_each(|row| row.resize(side, 0.0));
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.classes.len()
    }

    /// The total weight of all rows.
    pub fn weight(&self) -> f64 {
        self.classes.iter().map(|class| class.actual).sum()
    }

    /// The weight of the rows that belong to `class`.
    pub fn support(&self, class: usize) -> f64 {
        self.classes[class].actual
    }

    /// A row for each actual class and a column for each predicted one; `None` past [`MAX_MATRIX_CLASSES`].
    pub fn matrix(&self) -> Option<&[Vec<f64>]> {
        (self.classes() <= MAX_MATRIX_CLASSES).then_some(&self.matrix)
    }

    /// The fraction of rows classified correctly; `None` without rows.
    pub fn accuracy(&self) -> Option<f64> {
        divide(self.classes.iter().map(|class| class.correct).sum(), self.weight())
    }

    /// Cohen's kappa: 1 is perfect, and 0 is what chance would give. `None` if chance would be right every time.
    pub fn kappa(&self) -> Option<f64> {
        let accuracy = self.accuracy()?;
        let total = self.weight();
        let chance: f64 = self.classes.iter().map(|class| (class.actual / total) * (class.predicted / total)).sum();
        divide(accuracy - chance, 1.0 - chance)
    }

    /// The fraction of the rows predicted as `class` that belong to it; `None` if it was never predicted.
    pub fn precision(&self, class: usize) -> Option<f64> {
        divide(self.classes[class].correct, self.classes[class].predicted)
    }

    /// The fraction of the rows of `class` that were predicted as it; `None` if it has none.
    pub fn recall(&self, class: usize) -> Option<f64> {
        divide(self.classes[class].correct, self.classes[class].actual)
    }
}

/// The error sums of one numeric target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Residuals {
    weight: f64,
    mean: f64,
    /// The squared deviations of the actual values from their mean, by West's update, which does not cancel.
    variation: f64,
    squared: f64,
    absolute: f64,
}

impl Residuals {
    /// Adds one row with this `weight`.
    #[inline]
    pub fn add(&mut self, actual: f64, predicted: f64, weight: f64) {
        if weight == 0.0 {
            return;
        }
        let deviation = actual - self.mean;
        let error = predicted - actual;
        self.weight += weight;
        self.mean += deviation * (weight / self.weight);
        self.variation += weight * deviation * (actual - self.mean);
        self.squared += weight * error * error;
        self.absolute += weight * error.abs();
    }

    /// The total weight of all rows.
    pub fn weight(&self) -> f64 {
        self.weight
    }

    /// The variance of the actual values; `None` if they do not vary.
    pub fn variance(&self) -> Option<f64> {
        divide(self.variation, self.weight).filter(|&variance| variance > 0.0)
    }

    /// The fraction of the variance that is explained; `None` if the actual values do not vary.
    pub fn r2(&self) -> Option<f64> {
        divide(self.squared, self.variation).map(|unexplained| 1.0 - unexplained)
    }

    /// The root of the mean squared error; `None` without rows.
    pub fn rmse(&self) -> Option<f64> {
        divide(self.squared, self.weight).map(f64::sqrt)
    }

    /// The mean absolute error; `None` without rows.
    pub fn mae(&self) -> Option<f64> {
        divide(self.absolute, self.weight)
    }
}

/// The mean of a metric, such as [`Residuals::r2`], over the outputs for which it exists.
pub fn mean_over(outputs: &[Residuals], metric: impl Fn(&Residuals) -> Option<f64>) -> Option<f64> {
    let (sum, count) = outputs.iter().filter_map(metric).fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
    divide(sum, count)
}

/// Returns `None` unless `denominator` is positive.
fn divide(numerator: f64, denominator: f64) -> Option<f64> {
    (denominator > 0.0).then(|| numerator / denominator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_near(actual: Option<f64>, expected: f64) {
        assert!((actual.unwrap() - expected).abs() < 1e-9, "{actual:?} is not {expected}");
    }

    #[test]
    fn a_two_by_two_table_gives_the_metrics_computed_by_hand() {
        let mut confusion = Confusion::default();
        [(0, 0, 20.0), (0, 1, 5.0), (1, 0, 10.0), (1, 1, 15.0)].iter().for_each(|&(a, p, w)| confusion.add(a, p, w));
        assert_near(confusion.accuracy(), 0.7);
        assert_near(confusion.kappa(), 0.4);
        assert_near(confusion.precision(0), 2.0 / 3.0);
        assert_near(confusion.recall(0), 0.8);
        assert_eq!(confusion.matrix().unwrap(), [[20.0, 5.0], [10.0, 15.0]]);
    }

    #[test]
    fn metrics_without_a_denominator_do_not_exist() {
        let mut confusion = Confusion::new(2);
        assert_eq!(confusion.accuracy(), None);
        confusion.add(0, 0, 1.0);
        assert_eq!((confusion.kappa(), confusion.precision(1), confusion.recall(1)), (None, None, None));
        let mut residuals = Residuals::default();
        [1.0, 3.0].iter().for_each(|&predicted| residuals.add(2.0, predicted, 0.1));
        assert_eq!((residuals.r2(), residuals.mae()), (None, Some(1.0)));
    }

    #[test]
    fn very_many_classes_lose_only_the_matrix() {
        let mut confusion = Confusion::new(2);
        confusion.add(1, 1, 1.0);
        confusion.add(0, 99_999, 1.0);
        assert_eq!((confusion.accuracy(), confusion.matrix()), (Some(0.5), None));
    }

    #[test]
    fn residuals_are_weighted_and_survive_a_large_offset() {
        let mut residuals = Residuals::default();
        for (actual, predicted, weight) in [(0.0, 1.0, 2.0), (9.0, 0.0, 0.0), (4.0, 4.0, 1.0), (4.0, 2.0, 1.0)] {
            residuals.add(1e6 + actual, 1e6 + predicted, weight);
        }
        assert_near(residuals.r2(), 1.0 - 6.0 / 16.0);
        assert_near(residuals.rmse(), 1.5f64.sqrt());
        assert_near(residuals.mae(), 1.0);
    }
}
