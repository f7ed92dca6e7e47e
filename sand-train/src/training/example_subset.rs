//! The training or validation rows, encoded one chunk at a time.

use sand_data::{Examples, Preprocessor, Target};

use crate::backprop::ExampleSource;
use crate::{TrainError, TrainingSet};

/// Number of feature values in a chunk. Each chunk looks up its columns by name, so smaller ones are slower.
const CHUNK_FEATURE_COUNT: usize = 1 << 19;
const MIN_CHUNK_ROW_COUNT: usize = 64;

#[derive(Clone, Copy)]
pub(crate) struct ExampleSubset<'a> {
    pub set: &'a TrainingSet<'a>,
    pub preprocessor: &'a Preprocessor,
    /// The factor on the row weights of each class.
    pub class_factors: Option<&'a [f32]>,
}

impl ExampleSubset<'_> {
    pub fn feature_count(&self) -> usize {
        self.preprocessor.width()
    }

    pub fn sum_weights(&self) -> f64 {
        self.set.rows.iter().map(|&row| f64::from(self.get_weight(row))).sum()
    }

    fn get_weight(&self, row: usize) -> f32 {
        let class_factor = self.class_factors.and_then(|factors| Some(factors[self.set.get_class(row)?]));
        self.set.dataset.weight(row) * class_factor.unwrap_or(1.0)
    }

    fn encode_rows(&self, rows: &[usize]) -> Result<Examples, TrainError> {
        let mut examples = self.set.dataset.transform(self.preprocessor, rows)?;
        if self.class_factors.is_some() {
            examples.weights = Some(rows.iter().map(|&row| self.get_weight(row)).collect());
        }
        Ok(examples)
    }
}

impl ExampleSource for ExampleSubset<'_> {
    fn row_count(&self) -> usize {
        self.set.rows.len()
    }

    fn has_classes(&self) -> bool {
        matches!(self.preprocessor.target, Some(Target::Classes { .. }))
    }

    fn sample_features(&self, step: usize) -> Result<Vec<f32>, TrainError> {
        Ok(self.encode_rows(&Vec::from_iter(self.set.rows.iter().copied().step_by(step)))?.features)
    }

    fn for_each_chunk(&self, consume: &mut dyn FnMut(&Examples) -> Result<(), TrainError>) -> Result<(), TrainError> {
        let chunk_size = (CHUNK_FEATURE_COUNT / self.feature_count()).max(MIN_CHUNK_ROW_COUNT);
        self.set.rows.chunks(chunk_size).try_for_each(|rows| consume(&self.encode_rows(rows)?))
    }
}
