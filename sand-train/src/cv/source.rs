//! A table file, with the options by which it is read into a dataset.

use std::path::PathBuf;

use sand_data::{Dataset, Preprocessor, ReadOptions, Reader, RoleOptions};

use crate::TrainError;

/// The file from which a dataset is loaded.
#[derive(Clone, Debug, Default)]
pub struct TableSource {
    /// The file, or `-` for standard input.
    pub path: PathBuf,
    /// Overrides for the detected format.
    pub read: ReadOptions,
    /// Selects the target, weight and ignored columns.
    pub roles: RoleOptions,
}

impl TableSource {
    /// Reads the table, and calls `on_progress` after each batch of rows.
    ///
    /// # Errors
    /// If the table cannot be read, or has no usable inputs or target.
    pub fn open(&self, on_progress: impl FnMut(sand_data::Progress)) -> Result<Dataset, TrainError> {
        self.open_as_trained(None, on_progress)
    }

    /// As [`open`](Self::open), but an initial model's `preprocessor` decides ambiguous dates and decimal marks.
    ///
    /// # Errors
    /// If the table cannot be read, or a column's notation cannot be converted to the model's.
    pub fn open_as_trained(
        &self,
        preprocessor: Option<&Preprocessor>,
        on_progress: impl FnMut(sand_data::Progress),
    ) -> Result<Dataset, TrainError> {
        let mut reader = Reader::open(&self.path, &self.read)?;
        if let Some(preprocessor) = preprocessor {
            reader.read_as_trained(preprocessor)?;
        }
        Ok(Dataset::load(reader, &self.roles, on_progress)?)
    }
}
