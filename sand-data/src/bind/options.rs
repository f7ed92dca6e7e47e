//! What a model and its user say about a table's columns.

use crate::preprocessor::Preprocessor;

/// What a model knows of its inputs.
#[derive(Clone, Copy, Debug)]
pub enum ModelInputs<'a> {
    /// Its columns and their preprocessing.
    Fitted(&'a Preprocessor),
    /// The names of its inputs, which are plain numbers.
    Named(&'a [String]),
    /// Only how many numbers it takes.
    Width(usize),
}

/// The user's choices of columns, each by name or by number from 1.
#[derive(Clone, Debug, Default)]
pub struct BindOptions {
    /// The target columns. The default is FANN data's outputs, the model's target, or a single unused column.
    pub target: Vec<String>,
    /// A column of row weights.
    pub weight: Option<String>,
    /// Columns whose text is copied to the results.
    pub keep: Vec<String>,
    /// Columns that are not inputs.
    pub ignore: Vec<String>,
}

/// The roles of a table's columns, as indices.
#[derive(Default)]
pub(super) struct ColumnMatch {
    /// In the order of the model's inputs.
    pub inputs: Vec<usize>,
    pub targets: Vec<usize>,
    pub weight: Option<usize>,
    pub kept: Vec<usize>,
    pub ignored: Vec<usize>,
    /// The assumptions made in matching.
    pub notes: Vec<String>,
}
