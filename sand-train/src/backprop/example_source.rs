//! The interface through which training reads its rows.

use sand_data::{Examples, Targets};

use crate::TrainError;

/// Rows that are produced in chunks, so that a large table is never held as dense floats.
pub trait ExampleSource {
    /// The total number of rows.
    fn row_count(&self) -> usize;

    /// Whether the targets are class indices.
    fn has_classes(&self) -> bool;

    /// Returns the features of rows 0, `step`, `2 * step` and so on, row-major.
    ///
    /// # Errors
    /// If a row cannot be encoded.
    fn sample_features(&self, step: usize) -> Result<Vec<f32>, TrainError>;

    /// Passes all [`row_count`](Self::row_count) rows to `consume`, in order.
    ///
    /// # Errors
    /// If a row cannot be encoded, or the first error from `consume`.
    fn for_each_chunk(&self, consume: &mut dyn FnMut(&Examples) -> Result<(), TrainError>) -> Result<(), TrainError>;
}

impl ExampleSource for Examples {
    fn row_count(&self) -> usize {
        self.features.len() / self.width.max(1)
    }

    fn has_classes(&self) -> bool {
        matches!(self.targets, Targets::Classes(_))
    }

    fn sample_features(&self, step: usize) -> Result<Vec<f32>, TrainError> {
        Ok(self.features.chunks(self.width.max(1)).step_by(step).flatten().copied().collect())
    }

    fn for_each_chunk(&self, consume: &mut dyn FnMut(&Examples) -> Result<(), TrainError>) -> Result<(), TrainError> {
        consume(self)
    }
}
