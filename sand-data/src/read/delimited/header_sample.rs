//! Classifies the first records of delimited text as titles, headers, units or rows.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use super::sample::{Record, find_modal_width};
use crate::read::date::DateFormat;
use crate::read::number::{CURRENCIES, find_unit, is_missing_number, is_number, parse_plain_number};

/// The number of rows that a candidate header is compared with.
const COMPARED_ROW_COUNT: usize = 24;
const YEARS: RangeInclusive<f64> = 1800.0..=2200.0;

/// Whether a cell is a number or a date, rather than a word.
fn is_value(cell: &[u8]) -> bool {
    let is_date =
        || cell.iter().any(u8::is_ascii_digit) && DateFormat::full_formats().any(|format| format.parse(cell).is_some());
    is_number(cell) || find_unit(cell).is_some() || is_date()
}

/// The sample, and which of its columns hold numbers or dates. A word in such a column indicates a header.
pub(super) struct HeaderSample<'a> {
    records: &'a [Record<'a>],
    /// The table's number of columns.
    pub width: usize,
    numeric_columns: Vec<usize>,
}

/// What a record holds in the numeric columns, missing cells aside.
#[derive(Default)]
struct CellCounts {
    values: usize,
    words: usize,
}

impl<'a> HeaderSample<'a> {
    pub fn new(records: &'a [Record]) -> Self {
        let mut width = find_modal_width(records).width;
        while width > 1 && records.iter().all(|record| record.cell(width - 1).is_empty() || record.is_comment(width)) {
            width -= 1;
        }
        let last_records = records.iter().rev().take(records.len().div_ceil(2).min(COMPARED_ROW_COUNT));
        let rows: Vec<&Record> = last_records.filter(|record| record.has_width(width)).collect();
        let is_numeric = |&column: &usize| {
            let CellCounts { values, words } = count_cells(rows.iter().map(|row| row.cell(column)));
            values > 0 && values >= 4 * words.saturating_sub(1) + words.min(1)
        };
        Self { records, width, numeric_columns: (0..width).filter(is_numeric).collect() }
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.numeric_columns.binary_search(&column).is_ok()
    }

    fn count_numeric_cells(&self, record: &Record) -> CellCounts {
        count_cells(self.numeric_columns.iter().map(|&column| record.cell(column)))
    }

    /// Whether the record at `index` spans the table and is not a title above a header. A spreadsheet pads a title or
    /// a line of metadata with empty cells.
    pub fn spans_table(&self, index: usize) -> bool {
        let record = &self.records[index];
        let min_cell_count = if self.width <= 2 { 1 } else { (self.width / 2 + 1).max(self.width.min(4) - 1) };
        record.has_width(self.width)
            && record.nonempty_cells().count() >= min_cell_count
            && !record.is_comment(self.width)
            && !self.is_title_above_header(index)
    }

    /// Whether the record at `index` has words and no values in the numeric columns.
    pub fn has_only_words(&self, index: usize) -> bool {
        matches!(self.count_numeric_cells(&self.records[index]), CellCounts { values: 0, words: 1.. })
    }

    /// Whether a record's cell never recurs in a column whose other cells do repeat.
    fn is_unique_in_column(&self, index: usize, column: usize) -> bool {
        let below = &self.records[index + 1..];
        let others: HashSet<&[u8]> = below.iter().map(|record| record.cell(column)).collect();
        !others.contains(self.records[index].cell(column)) && 2 * others.len() <= below.len()
    }

    /// Whether a record names its columns with numbers: pandas' 0, 1, 2, or years or wavelengths.
    fn is_numeric_header(&self, index: usize) -> bool {
        let record = &self.records[index];
        let below: Vec<&Record> = self.records[index + 1..].iter().take(COMPARED_ROW_COUNT).collect();
        let numbers: Vec<f64> = record.nonempty_cells().filter_map(parse_plain_number).collect();
        if numbers.len() < 2 {
            return false;
        }
        let counts_from_zero = numbers.iter().enumerate().all(|(index, &number)| number == index as f64);
        let step = numbers[1] - numbers[0];
        let is_regular = numbers.len() > 2 && step != 0.0 && numbers.windows(2).all(|pair| pair[1] - pair[0] == step);
        let has_name = (0..self.width).any(|column| {
            let is_word = !is_value(record.cell(column)) && !is_missing_number(record.cell(column));
            is_word && (self.is_numeric(column) || self.is_unique_in_column(index, column))
        });
        let count_fractions = |record: &Record| {
            let has_mark = |&&column: &&usize| record.cell(column).iter().any(|byte| b".,".contains(byte));
            self.numeric_columns.iter().filter(has_mark).count()
        };
        let is_above_fractions = count_fractions(record) == 0
            && !below.is_empty()
            && below.iter().all(|row| 2 * count_fractions(row) > numbers.len());
        let is_pandas = counts_from_zero && (has_name || (numbers.len() > 2 && is_above_fractions));
        let is_axis = is_regular && ((step > 0.0 && has_name) || (is_above_fractions && below.len() >= 8));
        is_pandas || is_axis || are_year_names(&numbers, is_regular, &below)
    }

    pub fn is_header(&self, index: usize) -> bool {
        let record = &self.records[index];
        let recurs = |column: usize| {
            let cell = record.cell(column);
            !cell.is_empty() && self.records[index + 1..].iter().any(|row| row.cell(column) == cell)
        };
        if self.numeric_columns.is_empty() {
            return !(0..self.width).any(recurs);
        }
        let CellCounts { values, words } = self.count_numeric_cells(record);
        // One word beside labels that recur is an invalid cell in the first row.
        let has_recurring_label = || (0..self.width).any(|column| !self.is_numeric(column) && recurs(column));
        (words > values && (words > 1 || !has_recurring_label())) || self.is_numeric_header(index)
    }

    /// Whether a record below a header is more header, such as a row of units, rather than a row with an invalid cell.
    pub fn continues_header(&self, record: &Record) -> bool {
        let CellCounts { values, words } = self.count_numeric_cells(record);
        let is_unit_symbol = |&column: &usize| {
            let cell = String::from_utf8_lossy(record.cell(column));
            cell.starts_with(['(', '[', '%', '°']) || cell.starts_with(CURRENCIES)
        };
        let is_only_cell = || self.width > 1 && record.nonempty_cells().filter(|&cell| cell != b"-").count() == 1;
        let has_one_unit = words == 1 && (self.numeric_columns.iter().any(is_unit_symbol) || is_only_cell());
        let has_only_dashes = record.nonempty_cells().all(|cell| cell == b"-");
        record.has_width(self.width) && values == 0 && (words > 1 || has_one_unit || has_only_dashes)
    }

    /// Whether a record that does not span the table is a short or sparse row, rather than a title.
    pub fn is_row(&self, record: &Record) -> bool {
        let number_count = record.nonempty_cells().filter(|cell| is_number(cell)).count();
        let has_only_values = matches!(self.count_numeric_cells(record), CellCounts { values: 1.., words: 0 });
        !record.is_comment(self.width) && (2 * number_count > record.nonempty_cells().count() || has_only_values)
    }

    /// Whether a record is a title that happens to be as wide as a narrow table, above the real header.
    fn is_title_above_header(&self, index: usize) -> bool {
        let record = &self.records[index];
        let Some(next) = self.records.get(index + 1) else { return false };
        let is_next_header = !self.numeric_columns.is_empty()
            && next.has_width(self.width)
            && next.nonempty_cells().count() == self.width
            && self.count_numeric_cells(next).words == self.numeric_columns.len();
        let distinct_count = record.nonempty_cells().collect::<HashSet<_>>().len();
        let lacks_names = distinct_count + usize::from(self.width > 2 && record.cell(0).is_empty()) < self.width;
        is_next_header && (next.line > record.line + 1 || lacks_names)
    }
}

fn count_cells<'a>(cells: impl Iterator<Item = &'a [u8]>) -> CellCounts {
    let mut counts = CellCounts::default();
    for cell in cells.filter(|cell| !is_missing_number(cell)) {
        *(if is_value(cell) { &mut counts.values } else { &mut counts.words }) += 1;
    }
    counts
}

/// Whether `numbers` are years in order, above rows whose numbers are not. Evenly spaced years need less evidence.
fn are_year_names(numbers: &[f64], is_regular: bool, below: &[&Record]) -> bool {
    let is_year = |number: &f64| number.fract() == 0.0 && YEARS.contains(number);
    let is_monotonic = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
    if !is_monotonic || !numbers.iter().all(is_year) || below.len() < 3 {
        return false;
    }
    let values: Vec<f64> = below.iter().flat_map(|row| row.nonempty_cells().filter_map(parse_plain_number)).collect();
    let year_count = values.iter().filter(|value| is_year(value)).count();
    if is_regular { 2 * year_count < values.len().max(1) } else { year_count == 0 && below.len() >= 8 }
}
