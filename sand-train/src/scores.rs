//! The classification and regression metrics that reports show. A [`Scorer`](crate::Scorer) computes them.

use serde::Serialize;

/// The quality of a set of predictions. Rows count by their weights, and an undefined metric is `None`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Scores {
    /// The metrics of a classifier.
    Classes {
        /// The fraction of rows classified correctly, from 0 to 1.
        accuracy: Option<f64>,
        /// Cohen's kappa: 1 is perfect, and 0 is chance.
        kappa: Option<f64>,
        /// The metrics of each class.
        classes: Vec<ClassScores>,
        /// A row for each actual class and a column for each predicted one; `None` above 256 classes.
        confusion: Option<Vec<Vec<f64>>>,
    },
    /// The metrics of a regression.
    Numbers {
        /// The means over the targets.
        #[serde(flatten)]
        mean: RegressionMetrics,
        /// The metrics of each target.
        targets: Vec<TargetScores>,
    },
}

/// The metrics of one class.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ClassScores {
    /// The class label.
    pub label: String,
    /// The total weight of the rows that belong to the class.
    pub rows: f64,
    /// The fraction of the rows predicted as this class that belong to it.
    pub precision: Option<f64>,
    /// The fraction of the class's rows that were predicted as it.
    pub recall: Option<f64>,
}

/// The metrics of one numeric target.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TargetScores {
    /// The name of the target column.
    pub name: String,
    /// Its R², RMSE and MAE.
    #[serde(flatten)]
    pub metrics: RegressionMetrics,
}

/// The error metrics of numeric predictions.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct RegressionMetrics {
    /// The fraction of the variance that is explained; `None` if the target is constant.
    pub r2: Option<f64>,
    /// The root mean squared error, in the target's units.
    pub rmse: Option<f64>,
    /// The mean absolute error, in the target's units.
    pub mae: Option<f64>,
}

impl Scores {
    /// Returns the primary metric: the accuracy of a classifier, or the mean R² of a regression.
    pub fn headline(&self) -> Option<f64> {
        self.accuracy().or_else(|| self.regression_metrics()?.r2)
    }

    /// Returns a classifier's accuracy, from 0 to 1; `None` for a regression or without rows.
    pub fn accuracy(&self) -> Option<f64> {
        if let Self::Classes { accuracy, .. } = self { *accuracy } else { None }
    }

    /// Returns a classifier's confusion matrix, indexed `[actual][predicted]`; `None` above 256 classes.
    pub fn confusion_matrix(&self) -> Option<&[Vec<f64>]> {
        if let Self::Classes { confusion, .. } = self { confusion.as_deref() } else { None }
    }

    /// Returns a regression's metrics, averaged over the targets; `None` for a classifier.
    pub fn regression_metrics(&self) -> Option<RegressionMetrics> {
        if let Self::Numbers { mean, .. } = self { Some(*mean) } else { None }
    }
}
