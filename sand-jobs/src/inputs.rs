//! Opens a model with a table, and binds the table's columns to the model's inputs.

use std::path::PathBuf;
use std::sync::Arc;

use sand_data::{BindOptions, Binder, ModelInputs, ReadOptions, Reader};
use sand_model::Model;

use crate::JobError;

/// The model and the table of a job.
#[derive(Clone, Debug, Default)]
pub struct InputOptions {
    /// The path of a SAND, ONNX or FANN model file.
    pub model: PathBuf,
    /// The path of the table, or `-` for standard input.
    pub data: PathBuf,
    /// How to parse the table.
    pub read: ReadOptions,
    /// The roles of its columns.
    pub bind: BindOptions,
}

/// A model, and a table that is streamed as its patterns.
pub struct Inputs {
    /// The model.
    pub model: Arc<Model>,
    /// The table. Its features are preprocessed, with missing values filled.
    pub table: Binder,
}

impl Inputs {
    /// Reads the model and the table's header.
    ///
    /// # Errors
    /// If either file cannot be read, or the table's columns do not match the model's inputs.
    pub fn open(options: &InputOptions) -> Result<Self, JobError> {
        Self::new(Model::load(&options.model)?, Reader::open(&options.data, &options.read)?, &options.bind)
    }

    /// Binds a table that is already open.
    ///
    /// # Errors
    /// If the table's columns do not match the model's inputs.
    pub fn new(model: Model, reader: Reader, options: &BindOptions) -> Result<Self, JobError> {
        let expected = model.preprocessor().map_or(ModelInputs::Width(model.input_count()), ModelInputs::Fitted);
        let table = Binder::new(reader, expected, options)?.with_fills(model.fills().unwrap_or_default());
        Ok(Self { model: Arc::new(model), table })
    }

    /// Reads the patterns of the next `max_row_count` rows, row-major. Rows past them in the last batch are discarded.
    ///
    /// # Errors
    /// If a row cannot be read, or the table has no rows.
    pub fn read_patterns(&mut self, max_row_count: usize) -> Result<Vec<f32>, JobError> {
        let max_length = max_row_count.saturating_mul(self.model.input_count());
        let mut patterns = Vec::new();
        while patterns.len() < max_length
            && let Some(batch) = self.table.next_batch()?
        {
            patterns.extend_from_slice(batch.features);
        }
        patterns.truncate(max_length);
        Ok(patterns)
    }

    /// Returns the assumptions made about the model and the rows read so far, as sentences.
    pub fn collect_notes(&self) -> Vec<String> {
        [self.model.notes(), &self.table.reader().unusual_notes(), &self.table.notes()].concat()
    }
}
