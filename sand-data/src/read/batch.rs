//! A batch of rows, and the conversion of a cell's bytes to its value.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::num::NonZeroU8;
use std::ops::Range;

use sand_remedy::{Setting, remedy};

use super::column::{Column, Kind};
use super::date::DateFormat;
use super::number::{NumberStyle, is_missing_label, is_missing_number, is_number, parse_plain_number};
use super::number_check::NumberCheck;
use crate::error::DataErrorKind::{InvalidCell, Malformed};
use crate::error::{DataError, Result};
use crate::wording::quote;

/// Some consecutive rows of a table.
#[derive(Debug, Default)]
pub struct Batch {
    pub(super) columns: Vec<Column>,
    /// For each column whose text is kept, its index among a row's `spans`.
    text_slots: Vec<Option<usize>>,
    text_slot_count: usize,
    /// The decimal mark of each column in which a plain number can be stored without further checks.
    fast_path_marks: Vec<Option<NonZeroU8>>,
    /// Row-major. NaN is a missing cell, and a label that is present is 0.
    values: Vec<f64>,
    spans: Vec<Range<usize>>,
    text: String,
    lines: Vec<u64>,
    weights: Vec<f64>,
    pub(super) missing_spellings: BTreeSet<String>,
}

impl Batch {
    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.lines.len()
    }

    /// A row's numbers, one per column; NaN where a cell is missing. A label counts as 0.
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.columns.len()..][..self.columns.len()]
    }

    /// A column's numbers, one per row.
    pub fn column(&self, column: usize) -> impl Iterator<Item = f64> {
        let values = &self.values[..];
        let column_count = self.columns.len();
        (0..self.row_count()).map(move |row| values[row * column_count + column])
    }

    /// A cell as it was written, without quotes and surrounding spaces. Empty for a numeric column, unless
    /// [`Reader::keep_text`](crate::Reader::keep_text) was called for it.
    pub fn text(&self, row: usize, column: usize) -> &str {
        self.text_slots[column].map_or("", |slot| &self.text[self.spans[row * self.text_slot_count + slot].clone()])
    }

    /// A cell's text, unless it stands for a missing value.
    pub fn label(&self, row: usize, column: usize) -> Option<&str> {
        let text = self.text(row, column);
        // A word such as `none` that came before a column's kind was known is a label, unless numbers followed.
        let is_early_label =
            || matches!(self.columns[column].kind, Kind::Text | Kind::Empty) && !is_missing_label(text.as_bytes());
        (!self.row(row)[column].is_nan() || is_early_label()).then_some(text)
    }

    /// The line on which each row starts, from 1.
    pub fn lines(&self) -> &[u64] {
        &self.lines
    }

    /// The weight that the file gives each row; 1 except in ARFF.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    pub(crate) fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub(super) fn new(columns: Vec<Column>) -> Self {
        Self { columns, ..Self::default() }
    }

    /// Removes all rows, and applies any change to how the columns are read.
    pub(super) fn clear(&mut self) {
        self.values.clear();
        self.spans.clear();
        self.text.clear();
        self.lines.clear();
        self.weights.clear();
        self.text_slots.clear();
        self.fast_path_marks.clear();
        self.text_slot_count = 0;
        for column in &self.columns {
            let has_labels = matches!(column.kind, Kind::Text | Kind::Empty) && !column.traits.is_skipped;
            let has_text = column.keeps_text || has_labels;
            self.text_slots.push(has_text.then_some(self.text_slot_count));
            self.text_slot_count += usize::from(has_text);
            let is_plain = column.kind == Kind::Number && !has_text && column.check.is_none();
            self.fast_path_marks.push(NonZeroU8::new(column.style.decimal_mark()).filter(|_| is_plain));
        }
    }

    /// A full batch is small enough to stay in the processor's cache, and has enough rows to amortise fixed costs.
    pub(super) fn is_full(&self) -> bool {
        let cell_count = self.values.len();
        (cell_count >= 1 << 16 && self.row_count().is_multiple_of(64))
            || cell_count >= 1 << 21
            || self.text.len() >= 4 << 20
    }

    /// Appends a row in which every cell is missing.
    pub(super) fn begin_row(&mut self, line: u64) {
        self.values.resize(self.values.len() + self.columns.len(), f64::NAN);
        self.spans.resize(self.spans.len() + self.text_slot_count, 0..0);
        self.lines.push(line);
        self.weights.push(1.0);
    }

    /// Makes every cell of the last row missing again.
    pub(super) fn reset_last_row(&mut self) {
        self.last_row_mut().0.fill(f64::NAN);
        let row_start = self.spans.len() - self.text_slot_count;
        self.spans[row_start..].fill(0..0);
    }

    /// The last row's values, and the decimal marks of the columns in which a plain number may be stored there directly.
    pub(super) fn last_row_mut(&mut self) -> (&mut [f64], &[Option<NonZeroU8>]) {
        let start = self.values.len() - self.columns.len();
        (&mut self.values[start..], &self.fast_path_marks)
    }

    pub(super) fn set_weight(&mut self, weight: f64) {
        self.weights.pop();
        self.weights.push(weight);
    }

    /// Stores a number that the format has already decoded.
    pub(super) fn set_number(&mut self, index: usize, value: f64) -> Result<()> {
        let column = &mut self.columns[index];
        if !column.traits.is_skipped && !value.is_nan() {
            let outcome = if value.is_infinite() { Err(create_infinity_error()) } else { check_number(column, value) };
            outcome.map_err(|error| error.in_column(&column.name))?;
        }
        self.last_row_mut().0[index] = value;
        if self.text_slots[index].is_some() && !value.is_nan() {
            let start = self.text.len();
            write!(self.text, "{value}").expect("writing to a string cannot fail");
            self.close_span(index, start);
        }
        Ok(())
    }

    /// Stores a cell of a format without types, in which several spellings stand for a missing value.
    pub(super) fn set_cell(&mut self, index: usize, cell: &[u8]) -> Result<()> {
        let column = &mut self.columns[index];
        let is_missing = !cell.first().is_some_and(u8::is_ascii_digit)
            && if column.kind == Kind::Text { is_missing_label(cell) } else { is_missing_number(cell) };
        if is_missing {
            let spelling = String::from_utf8_lossy(cell);
            let is_certain = column.kind != Kind::Empty || is_missing_label(cell);
            let is_new = || !cell.is_empty() && !self.missing_spellings.contains(&*spelling);
            if is_certain && !column.traits.is_skipped && is_new() {
                self.missing_spellings.insert(spelling.into_owned());
            }
            return self.set_text(index, cell);
        }
        if column.kind == Kind::Empty && !column.traits.is_skipped {
            column.kind = if is_number(cell) { Kind::Number } else { Kind::Text };
        }
        self.set_present(index, cell)
    }

    /// Stores a cell that is known not to be missing.
    pub(super) fn set_present(&mut self, index: usize, cell: &[u8]) -> Result<()> {
        let column = &mut self.columns[index];
        let value = parse_cell(column, cell).map_err(|error| error.in_column(&column.name))?;
        self.last_row_mut().0[index] = value;
        self.set_text(index, cell)
    }

    fn set_text(&mut self, column: usize, cell: &[u8]) -> Result<()> {
        if self.text_slots[column].is_some() {
            let start = self.text.len();
            self.text += decode_utf8(cell).map_err(|error| error.in_column(&self.columns[column].name))?.trim();
            self.close_span(column, start);
        }
        Ok(())
    }

    fn close_span(&mut self, column: usize, start: usize) {
        if let Some(slot) = self.text_slots[column] {
            let row_start = self.spans.len() - self.text_slot_count;
            self.spans[row_start + slot] = start..self.text.len();
        }
    }
}

/// Returns the value of a cell that is not missing: its number, its seconds, or 0 for a label.
fn parse_cell(column: &mut Column, cell: &[u8]) -> Result<f64> {
    match column.kind {
        _ if column.traits.is_skipped => Ok(0.0),
        Kind::Text | Kind::Empty => {
            if let Some(value) = column.check.and_then(|_| parse_plain_number(cell)) {
                check_number(column, value)?;
            }
            Ok(0.0)
        }
        Kind::Number => {
            let value = column.style.parse(cell).ok_or_else(|| create_number_error(cell))?;
            if column.check.is_some() && !column.style.has_percent_sign(cell) {
                check_number(column, value)?;
            }
            Ok(value)
        }
        Kind::Date => column.date_format.parse(cell).ok_or_else(|| create_date_error(cell, &column.date_format)),
    }
}

/// Applies the column's check, if it has one, to a number that was written without a unit.
fn check_number(column: &mut Column, value: f64) -> Result<()> {
    let Some(check) = column.check else { return Ok(()) };
    check.apply(value)?;
    // In a format without a sample, the first value that is too large for a fraction decides for the column.
    if matches!(check, NumberCheck::Percentage { .. }) && column.typical_magnitude.is_none() && value != 0.0 {
        column.check = None;
    }
    Ok(())
}

pub(super) fn decode_utf8(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| {
        Malformed
            .with_cause(format!("{} is not UTF-8 text", quote(bytes)))
            .with_remedy(remedy!("save the file as UTF-8"))
    })
}

pub(crate) fn create_infinity_error() -> DataError {
    InvalidCell
        .with_cause("the value is infinite")
        .with_remedy(remedy!("replace it with a number, or with NaN if it is missing"))
}

fn create_number_error(cell: &[u8]) -> DataError {
    let create_error = |cause: &str| InvalidCell.with_cause(format!("{} {cause}", quote(cell)));
    if fast_float2::parse::<f64, _>(cell).is_ok_and(f64::is_infinite) {
        create_error("is not a finite number").with_remedy(remedy!("correct it, or leave the cell empty"))
    } else if [false, true].into_iter().any(|comma| NumberStyle::tolerant(comma).parse(cell).is_some()) {
        let [point, comma] = ["point", "comma"].map(|mark| Setting::Decimal.with_value(mark));
        create_error("is not written like the column's other numbers").with_remedy(remedy!(
            "correct it, or give {} or {}",
            point,
            comma
        ))
    } else {
        create_error("is not a number").with_remedy(remedy!(
            "correct it or leave the cell empty, or name the column with {} if it holds categories",
            Setting::Nominal
        ))
    }
}

fn create_date_error(cell: &[u8], format: &DateFormat) -> DataError {
    let noun = if *format == DateFormat::TimeOfDay { "time" } else { "date" };
    InvalidCell
        .with_cause(format!("{} is not a {noun} of the form {}", quote(cell), format.describe()))
        .with_remedy(remedy!("correct it, or mark it as missing"))
}
