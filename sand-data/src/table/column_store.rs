//! The table type, and its construction from columns in memory.

use super::column::{Cells, TableColumn};
use super::line_map::LineMap;
use super::numbers::Numbers;
use crate::error::DataErrorKind::{Malformed, Unsuitable};
use crate::error::{DataError, Result};
use crate::read::{Format, check_column_count, create_infinity_error, make_names_distinct};
use crate::wording::format_count;

/// A whole table.
#[derive(Clone, Debug)]
pub struct Table {
    pub(super) name: String,
    pub(super) format: Format,
    pub(super) columns: Vec<TableColumn>,
    pub(super) row_count: usize,
    /// The number of last columns that the file declares as outputs.
    pub(super) output_count: usize,
    /// One per row; empty if every weight is 1.
    pub(super) weights: Vec<f64>,
    pub(super) lines: LineMap,
    pub(super) notes: Vec<String>,
}

impl Table {
    /// Builds a table from columns in memory. Messages call it `name`.
    ///
    /// ```
    /// use sand_data::{Cells, Dataset, RoleOptions, Table, TableColumn};
    ///
    /// let length = Cells::Numbers([1.5, f64::NAN, 4.0].into_iter().collect());
    /// let kind = Cells::Labels([Some("nut"), Some("bolt"), Some("nut")].into_iter().collect());
    /// let table = Table::from_columns("parts", vec![TableColumn::new("length", length), TableColumn::new("kind", kind)])?;
    /// assert_eq!(Dataset::new(table, &RoleOptions::default())?.classes().unwrap().labels, ["bolt", "nut"]);
    /// # Ok::<(), sand_data::DataError>(())
    /// ```
    ///
    /// # Errors
    /// If there is no column or more than the limit, the columns differ in length, or a number is infinite.
    pub fn from_columns(name: &str, mut columns: Vec<TableColumn>) -> Result<Self> {
        check_column_count(columns.len()).map_err(|error| error.in_file(name))?;
        let notes = make_names_distinct(columns.iter_mut().map(|column| &mut column.name));
        let row_count = columns.iter().find_map(|column| column.cells.row_count()).unwrap_or(0);
        for column in &columns {
            check_cells(&column.cells, row_count).map_err(|error| error.in_file(name).in_column(&column.name))?;
        }
        Ok(Self {
            name: name.to_owned(),
            format: Format::Memory,
            columns,
            row_count,
            output_count: 0,
            weights: Vec::new(),
            lines: LineMap::default(),
            notes,
        })
    }

    /// The name that messages give the table.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The format of the file that it was read from.
    pub fn format(&self) -> Format {
        self.format
    }

    /// The number of rows, without the header.
    pub fn row_count(&self) -> usize {
        self.row_count
    }

    /// The columns, in the file's order.
    pub fn columns(&self) -> &[TableColumn] {
        &self.columns
    }

    /// Every assumption made in reading it, as sentences.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The line, from 1, on which the row at index `row` starts. Where there are no lines it is the row's number.
    pub fn line_of(&self, row: usize) -> u64 {
        self.lines.line_of(row)
    }

    pub(crate) fn output_count(&self) -> usize {
        self.output_count
    }

    pub(crate) fn weights(&self) -> &[f64] {
        &self.weights
    }

    pub(crate) fn column_names(&self) -> Vec<&str> {
        self.columns.iter().map(|column| column.name.as_str()).collect()
    }

    /// Adds the names of this table and of the column at index `column` to `error`.
    pub(crate) fn locate(&self, column: usize, error: DataError) -> DataError {
        error.in_file(&self.name).in_column(&self.columns[column].name)
    }

    /// Returns a column's numbers, or an error that says which `consumer` needs them.
    pub(crate) fn require_numbers(&self, column: usize, consumer: &str) -> Result<&Numbers> {
        self.columns[column].cells.as_numbers().ok_or_else(|| {
            self.locate(column, Unsuitable.with_cause(format!("{consumer} needs numbers, but this column holds text")))
        })
    }
}

fn check_cells(cells: &Cells, expected_row_count: usize) -> Result<()> {
    if let Some(actual) = cells.row_count().filter(|&actual| actual != expected_row_count) {
        let cause =
            format!("has {}; expected {expected_row_count}, as in the first column", format_count(actual, "row"));
        return Err(Malformed.with_cause(cause));
    }
    let has_infinity =
        |numbers: &&Numbers| numbers.range().is_some_and(|(min, max)| min.is_infinite() || max.is_infinite());
    match cells.as_numbers().filter(has_infinity).and_then(|numbers| numbers.iter().position(f64::is_infinite)) {
        Some(row) => Err(create_infinity_error().at_line(row as u64 + 1)),
        None => Ok(()),
    }
}
