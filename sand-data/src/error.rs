//! The error type of this crate: a location in a table, a cause and a remedy.

use std::fmt;

use sand_remedy::{Message, Remedy};

use crate::wording::quote;

/// What is wrong with a table, where, and what the user can do about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataError {
    /// The category of the cause.
    pub kind: DataErrorKind,
    /// The file's name, if the error is in a file.
    pub file: Option<String>,
    /// The line, from 1. In a `.npy` file or a table built in memory it is the row.
    pub line: Option<u64>,
    /// The column's name.
    pub column: Option<String>,
    /// What is wrong.
    pub cause: String,
    /// What to do about it. Options are named as data.
    pub remedy: Option<Remedy>,
}

/// The category of a [`DataError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataErrorKind {
    /// The operating system could not open or read the file.
    Io,
    /// The file is damaged, or is not in a supported format.
    Malformed,
    /// A cell does not hold a valid value of its column.
    InvalidCell,
    /// The content has two readings, and nothing decides between them.
    Ambiguous,
    /// A documented limit is exceeded.
    LimitExceeded,
    /// An option names no column, is out of range, or contradicts another.
    InvalidOption,
    /// The table is valid, but its rows, inputs or target do not allow the job.
    Unsuitable,
    /// The table differs from the one that the model was trained on.
    ModelMismatch,
}

pub(crate) type Result<T> = std::result::Result<T, DataError>;

impl DataErrorKind {
    /// Creates an error of this kind, without a location.
    pub(crate) fn with_cause(self, message: impl Into<Message>) -> DataError {
        let Message { cause, remedy } = message.into();
        DataError { kind: self, file: None, line: None, column: None, cause, remedy }
    }
}

impl DataError {
    pub(crate) fn with_remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    pub(crate) fn in_file(self, file: &str) -> Self {
        Self { file: Some(file.to_owned()), ..self }
    }

    /// Sets the line, unless a more specific one is already set.
    pub(crate) fn at_line(self, line: u64) -> Self {
        Self { line: self.line.or(Some(line)), ..self }
    }

    pub(crate) fn in_column(self, column: &str) -> Self {
        Self { column: Some(column.to_owned()), ..self }
    }
}

impl From<std::io::Error> for DataError {
    fn from(error: std::io::Error) -> Self {
        DataErrorKind::Io.with_cause(format!("cannot be read: {error}"))
    }
}

impl fmt::Display for DataError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut location = self.file.clone().unwrap_or_default();
        if let Some(line) = self.line {
            location += &format!(" {} {line}", if location.ends_with(".npy") { "row" } else { "line" });
        }
        if let Some(column) = &self.column {
            location += &format!(", column {}", quote(column));
        }
        match location.trim_start_matches([' ', ',']) {
            "" => out.write_str(&self.cause)?,
            location => write!(out, "{location}: {}", self.cause)?,
        }
        self.remedy.iter().try_for_each(|remedy| write!(out, "; {remedy}"))
    }
}

impl std::error::Error for DataError {}
