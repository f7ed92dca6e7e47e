//! Per-class factors on the row weights in training.

use sand_data::LabelIndex;
use serde::{Deserialize, Serialize};

use crate::{TrainError, TrainingSet};

/// Maximum number of labels that an error message lists.
pub(crate) const MAX_LISTED_LABELS: usize = 12;

/// The weight of each class in the training loss.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClassWeights {
    /// Every class has the same total weight, whatever its row count.
    Balanced,
    /// A factor for the rows of each listed label. Other classes have the factor 1.
    Given(Vec<(String, f32)>),
}

impl ClassWeights {
    /// Returns each class's factor for training on `set`.
    pub(crate) fn compute_factors(&self, set: &TrainingSet) -> Result<Vec<f32>, TrainError> {
        let labels = set.labels().ok_or_else(|| TrainError::invalid("class weights need a target with classes"))?;
        let Self::Given(pairs) = self else { return Ok(balance_classes(set, labels.len())) };
        let label_index = LabelIndex::new(labels);
        let mut factors = vec![1.0; labels.len()];
        for (label, factor) in pairs {
            let Some(class) = label_index.find(label) else {
                let listed = &labels[..labels.len().min(MAX_LISTED_LABELS)];
                return Err(TrainError::invalid(format!("{label:?} is none of the classes {listed:?}")));
            };
            if !(*factor > 0.0 && factor.is_finite()) {
                return Err(TrainError::invalid(format!(
                    "the weight of class {label:?} must be above 0, not {factor}"
                )));
            }
            factors[class] = *factor;
        }
        Ok(factors)
    }
}

fn balance_classes(set: &TrainingSet, class_count: usize) -> Vec<f32> {
    let mut totals = vec![0.0f64; class_count];
    for &row in &set.rows {
        if let Some(class) = set.get_class(row) {
            totals[class] += f64::from(set.dataset.weight(row));
        }
    }
    let mean = totals.iter().sum::<f64>() / totals.iter().filter(|&&total| total > 0.0).count() as f64;
    totals.iter().map(|&total| if total > 0.0 { (mean / total) as f32 } else { 1.0 }).collect()
}
