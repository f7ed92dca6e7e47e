//! A predictor's outputs for some rows of a dataset, and their scores against its targets.

use sand_data::{Cells, Dataset, LabelIndex, Target, Targets};
use serde::{Deserialize, Serialize};

use crate::{Predictor, Scorer, Scores, TrainError};

/// Number of feature values that are held in memory at once.
const CHUNK_FEATURE_COUNT: usize = 1 << 18;
const MIN_CHUNK_ROW_COUNT: usize = 64;

/// The predictions for a list of rows. Cross-validation checkpoints store this layout.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Predictions {
    /// Each row's index into the dataset's classes. The class count stands for a class that the dataset lacks.
    pub classes: Vec<u32>,
    /// For a numeric target, each row's values in the columns' own units, row-major.
    pub values: Vec<f64>,
    /// Each row's weight; empty if every weight is 1.
    pub weights: Vec<f32>,
}

impl Predictions {
    /// Runs `predictor` on `rows` of `dataset`, one chunk at a time.
    ///
    /// # Errors
    /// If the rows cannot be encoded, the predictor fails, or it omits a row or returns a non-finite value.
    pub fn of(predictor: &mut dyn Predictor, dataset: &Dataset, rows: &[usize]) -> Result<Self, TrainError> {
        let mut preprocessor = predictor.preprocessor().clone();
        let target = preprocessor.target.take();
        let dataset_labels = dataset.classes().map_or(&[][..], |classes| &classes.labels);
        let predictor_labels = if let Some(Target::Classes { labels, .. }) = &target { labels } else { dataset_labels };
        let label_index = LabelIndex::new(dataset_labels);
        let find_class = |label: &String| label_index.find(label).unwrap_or(dataset_labels.len()) as u32;
        let class_map: Vec<u32> = predictor_labels.iter().map(find_class).collect();

        let mut predictions = Self::default();
        for chunk in rows.chunks((CHUNK_FEATURE_COUNT / preprocessor.width().max(1)).max(MIN_CHUNK_ROW_COUNT)) {
            let examples = dataset.transform(&preprocessor, chunk)?;
            predictions.weights.extend(examples.weights.unwrap_or_default());
            match (predictor.predict(&examples.features)?, &target) {
                (Targets::Classes(classes), _) => {
                    let mapped = classes.iter().map(|&class| class_map.get(class as usize).unwrap_or(&u32::MAX));
                    predictions.classes.extend(mapped);
                }
                (Targets::Values(values), Some(Target::Numeric { columns })) => {
                    let restored = columns.iter().cycle().zip(values).map(|(column, value)| column.restore(value));
                    predictions.values.extend(restored);
                }
                _ => {}
            }
        }
        if !predictions.is_valid_for(dataset, rows.len()) {
            let cause = "the predictor did not return a class, or a finite value of each target, for every row";
            return Err(TrainError::invalid(cause));
        }
        Ok(predictions)
    }

    /// Returns whether the lengths and values are possible for `row_count` rows of `dataset`.
    pub(crate) fn is_valid_for(&self, dataset: &Dataset, row_count: usize) -> bool {
        let has_valid_weights =
            [0, row_count].contains(&self.weights.len()) && self.weights.iter().all(|weight| weight.is_finite());
        let has_valid_outputs = match dataset.classes() {
            Some(classes) => {
                self.classes.len() == row_count
                    && self.classes.iter().all(|&class| class as usize <= classes.labels.len())
            }
            None => {
                self.values.len() == row_count * dataset.roles().targets.len()
                    && self.values.iter().all(|value| value.is_finite())
            }
        };
        has_valid_weights && has_valid_outputs
    }

    /// Adds each of `rows` that has a target to `scorer`, with its weight multiplied by `weight_factor`.
    pub(crate) fn add_to_scorer(&self, scorer: &mut Scorer, dataset: &Dataset, rows: &[usize], weight_factor: f64) {
        let target_count = dataset.roles().targets.len();
        for (index, &row) in rows.iter().enumerate() {
            let weight = weight_factor * self.weights.get(index).map_or(1.0, |&weight| weight.into());
            match dataset.classes().map(|classes| classes.of_row[row]) {
                Some(u32::MAX) => {}
                Some(class) => scorer.add_class(class as usize, self.classes[index] as usize, weight),
                None => {
                    let predicted = self.values[index * target_count..].iter().copied();
                    scorer.add_values(target_values(dataset, row), predicted, weight);
                }
            }
        }
    }
}

impl Scorer {
    /// Creates a scorer for the classes or the numeric targets of `dataset`.
    pub fn for_dataset(dataset: &Dataset) -> Self {
        let columns = dataset.table().columns();
        match dataset.classes() {
            Some(classes) => Self::for_classes(&classes.labels),
            None => Self::for_targets(dataset.roles().targets.iter().map(|&column| &columns[column].name)),
        }
    }
}

impl Scores {
    /// Scores `predictions`, which were made for `rows` of `dataset`.
    pub fn of(dataset: &Dataset, rows: &[usize], predictions: &Predictions) -> Self {
        let mut scorer = Scorer::for_dataset(dataset);
        predictions.add_to_scorer(&mut scorer, dataset, rows, 1.0);
        scorer.get_scores()
    }
}

/// Returns the value of each target column in `row`, in the column's own units; NaN for a non-numeric column.
pub fn target_values(dataset: &Dataset, row: usize) -> impl Iterator<Item = f64> {
    dataset.roles().targets.iter().map(move |&column| match &dataset.table().columns()[column].cells {
        Cells::Numbers(numbers) => numbers.get(row),
        _ => f64::NAN,
    })
}
