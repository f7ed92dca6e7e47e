//! One column of a table in memory: its name, values and notation.

use super::labels::Labels;
use super::numbers::Numbers;
use crate::preprocessor::{Notation, Temporal};
use crate::read::ColumnTraits;

/// A column of a [`Table`](crate::Table).
#[derive(Clone, Debug)]
pub struct TableColumn {
    /// The column's name, which is unique in its table.
    pub name: String,
    /// Its values.
    pub cells: Cells,
    pub(crate) notation: Notation,
    pub(crate) traits: ColumnTraits,
}

/// The values of a column.
#[derive(Clone, Debug)]
pub enum Cells {
    /// Numbers, dates or times.
    Numbers(Numbers),
    /// Categories.
    Labels(Labels),
    /// Values that are not stored: text with too many distinct values to be categories, or an ignored column.
    FreeText {
        /// The number of missing cells.
        missing_count: usize,
    },
}

impl TableColumn {
    /// Creates a column for [`Table::from_columns`](crate::Table::from_columns). If `name` is empty, the table numbers
    /// the column.
    pub fn new(name: impl Into<String>, cells: Cells) -> Self {
        Self { name: name.into(), cells, notation: Notation::default(), traits: ColumnTraits::default() }
    }

    /// What the numbers count, if they are dates or times.
    pub fn temporal(&self) -> Option<Temporal> {
        self.notation.temporal
    }

    /// Whether the column was ignored when the table was read, so that its values were not parsed.
    pub fn is_skipped(&self) -> bool {
        self.traits.is_skipped
    }

    /// Formats the value in the row at index `row`; `None` if it is missing or is not stored.
    pub fn format_cell(&self, row: usize) -> Option<String> {
        match (&self.cells, self.temporal()) {
            (Cells::Numbers(numbers), _) if numbers.get(row).is_nan() => None,
            (Cells::Numbers(numbers), Some(temporal)) => Some(temporal.format_seconds(numbers.get(row))),
            (Cells::Numbers(numbers), None) => Some(numbers.label(row)),
            (Cells::Labels(labels), _) => labels.get(row).map(|code| labels.categories()[code].clone()),
            (Cells::FreeText { .. }, _) => None,
        }
    }
}

impl Cells {
    /// The number of missing cells.
    pub fn missing_count(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.missing_count(),
            Self::Labels(labels) => labels.missing_count(),
            Self::FreeText { missing_count } => *missing_count,
        }
    }

    pub(crate) fn as_numbers(&self) -> Option<&Numbers> {
        if let Self::Numbers(numbers) = self { Some(numbers) } else { None }
    }

    pub(crate) fn is_missing(&self, row: usize) -> bool {
        match self {
            Self::Numbers(numbers) => numbers.get(row).is_nan(),
            Self::Labels(labels) => labels.get(row).is_none(),
            Self::FreeText { .. } => true,
        }
    }

    /// The number of rows; `None` if the values are not stored.
    pub(super) fn row_count(&self) -> Option<usize> {
        match self {
            Self::Numbers(numbers) => Some(numbers.row_count()),
            Self::Labels(labels) => Some(labels.codes().len()),
            Self::FreeText { .. } => None,
        }
    }
}
