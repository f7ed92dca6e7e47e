//! The subset of a dataset's rows that a learner may read.

use sand_data::{Dataset, Examples, Folds, Preprocessor};

use crate::TrainError;

/// Maximum number of folds from which a validation set is assembled. It sets the resolution of the fraction.
const MAX_SPLIT_FOLD_COUNT: usize = 100;

/// Some rows of a dataset. It gives no access to the other rows, so held-out data cannot leak into training.
#[derive(Clone, Debug)]
pub struct TrainingSet<'a> {
    pub(crate) dataset: &'a Dataset,
    pub(crate) rows: Vec<usize>,
}

impl<'a> TrainingSet<'a> {
    /// Selects `rows`, which must be among [`Dataset::rows`].
    pub fn new(dataset: &'a Dataset, rows: Vec<usize>) -> Self {
        Self { dataset, rows }
    }

    /// Selects every row that has a target and a weight above 0.
    pub fn whole(dataset: &'a Dataset) -> Self {
        Self::new(dataset, dataset.rows().to_vec())
    }

    /// The rows, as indices into the table.
    pub fn rows(&self) -> &[usize] {
        &self.rows
    }

    /// The class labels of the whole dataset, if it has classes. A rare class may have no row in this set.
    pub fn labels(&self) -> Option<&'a [String]> {
        self.dataset.classes().map(|classes| &classes.labels[..])
    }

    /// Fits the preprocessing on these rows, and applies it to them.
    ///
    /// # Errors
    /// Those of [`fit`](Self::fit) and [`examples`](Self::examples).
    pub fn prepare(&self) -> Result<(Preprocessor, Examples), TrainError> {
        let preprocessor = self.fit()?;
        let examples = self.examples(&preprocessor)?;
        Ok((preprocessor, examples))
    }

    /// Fits the preprocessing on these rows.
    ///
    /// # Errors
    /// If no column gives a feature, or a numeric target holds text.
    pub fn fit(&self) -> Result<Preprocessor, TrainError> {
        Ok(self.dataset.fit(&self.rows)?)
    }

    /// Returns these rows as dense features and targets.
    ///
    /// # Errors
    /// If the table lacks a column of `preprocessor`, or a cell cannot be encoded.
    pub fn examples(&self, preprocessor: &Preprocessor) -> Result<Examples, TrainError> {
        Ok(self.dataset.transform(preprocessor, &self.rows)?)
    }

    /// Returns these rows with one value for each column, so that one-hot features take no memory until they are read.
    ///
    /// # Errors
    /// Those of [`examples`](Self::examples).
    pub fn compact_examples(&self, preprocessor: &Preprocessor) -> Result<sand_data::CompactExamples, TrainError> {
        Ok(self.dataset.transform_compact(preprocessor, &self.rows)?)
    }

    /// Returns the training rows and the validation rows, which are about `fraction` of each class. The last row of a
    /// class always stays in training.
    ///
    /// # Errors
    /// If there are more than `u32::MAX` rows.
    pub fn split(&self, fraction: f64, seed: u64) -> Result<(Self, Self), TrainError> {
        let row_count = self.rows.len();
        let mut validation = Self::new(self.dataset, Vec::new());
        if row_count < 2 || fraction <= 0.0 {
            return Ok((self.clone(), validation));
        }
        // Rows without a class form one more stratum.
        let class_count = self.labels().map_or(0, <[String]>::len);
        let get_stratum = |index: usize| self.get_class(self.rows[index]).unwrap_or(class_count);
        let mut remaining_counts = vec![0; class_count + 1];
        (0..row_count).for_each(|index| remaining_counts[get_stratum(index)] += 1);

        // The validation set is the union of evenly spaced stratified folds.
        let fold_count = row_count.min(MAX_SPLIT_FOLD_COUNT);
        let indices = Vec::from_iter(0..row_count);
        let folds = Folds::stratified(&indices, |index| get_stratum(index) as u32, fold_count, seed)?;
        let count_selected_before = |fold: usize| (fold as f64 * fraction).round();
        let mut is_held_out = vec![false; row_count];
        for fold in (0..fold_count).filter(|&fold| count_selected_before(fold + 1) > count_selected_before(fold)) {
            for index in folds.held_out(fold) {
                is_held_out[index] = remaining_counts[get_stratum(index)] > 1;
                remaining_counts[get_stratum(index)] -= 1;
            }
        }
        let mut training = Self::new(self.dataset, Vec::new());
        for (&row, is_held_out) in self.rows.iter().zip(is_held_out) {
            if is_held_out { &mut validation } else { &mut training }.rows.push(row);
        }
        Ok((training, validation))
    }

    /// Returns the class of `row`, or `None` if the dataset has no classes or the row's class is missing.
    pub(crate) fn get_class(&self, row: usize) -> Option<usize> {
        let class = self.dataset.classes()?.of_row[row];
        (class != u32::MAX).then_some(class as usize)
    }
}
