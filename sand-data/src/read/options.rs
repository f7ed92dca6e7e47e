//! The formats of a table, and the options that override what is detected in a file.

use serde::Serialize;

/// Overrides for what is otherwise detected in a file.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The byte between cells of delimited text. A space stands for any run of spaces and tabs.
    pub delimiter: Option<u8>,
    /// Whether delimited text has a header.
    pub header: Option<bool>,
    /// Whether the decimal mark of delimited text is a comma.
    pub decimal_comma: Option<bool>,
    /// Columns, by name or number from 1, that hold categories whatever they look like.
    pub nominal: Vec<String>,
}

/// A table's file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// CSV or other delimited text.
    Delimited,
    /// Weka's ARFF.
    Arff,
    /// FANN's training data.
    Fann,
    /// A NumPy array.
    Npy,
    /// No file: the table was built from columns in memory.
    Memory,
}
