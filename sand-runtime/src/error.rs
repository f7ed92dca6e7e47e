//! The runtime's error type.

use sand_model::ModelError;

/// Why a session could not be opened, or a prediction failed.
#[derive(Debug, thiserror::Error)]
pub enum RuntimeError {
    /// The model file cannot be read.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A row has a cell that the model's preprocessing rejects.
    #[error(transparent)]
    Preprocessing(ModelError),
    /// The net cannot be compiled, or a device cannot open, load or run it.
    #[error(transparent)]
    Driver(#[from] sand_driver::Error),
    /// The input does not consist of whole rows.
    #[error("the input has {value_count} values; expected a multiple of the model's column_count {column_count}")]
    RowLength {
        /// The length of the input.
        value_count: usize,
        /// The number of values in a row.
        column_count: usize,
    },
    /// An output buffer does not match the submitted rows.
    #[error("the output buffer has {actual} values; expected row_count {row_count} x output_count {output_count}")]
    OutputLength {
        /// The length of the buffer.
        actual: usize,
        /// The number of submitted rows.
        row_count: usize,
        /// The number of outputs for each row.
        output_count: usize,
    },
    /// The session holds a bare program, which has no head and no classes.
    #[error("the loaded net has no model; only a net from a file or from training has classes")]
    NoModel,
}

impl From<sand_driver::CompileError> for RuntimeError {
    fn from(error: sand_driver::CompileError) -> Self {
        sand_driver::Error::from(error).into()
    }
}
