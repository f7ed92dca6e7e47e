//! FANN's training data: the counts of rows, inputs and outputs, then each row's inputs and outputs.

use super::batch::Batch;
use super::column::{Column, Kind, check_column_count};
use super::lines::{Lines, Lookahead, split_nonblank_lines};
use super::number::{is_missing_number, parse_plain_number};
use super::options::Format;
use super::plain_cells::store_plain_cells;
use super::source::{OpenedTable, RowSource};
use crate::error::DataErrorKind::{InvalidCell, Malformed};
use crate::error::{DataError, Result};
use crate::wording::{format_count, quote};

/// The counts in a file's first line.
#[derive(Clone, Copy)]
struct FannHeader {
    row_count: usize,
    input_count: usize,
    output_count: usize,
}

struct FannRows {
    lines: Lines,
    header: FannHeader,
    rows_read: usize,
    /// FANN allows line breaks anywhere. But if the first row has a line of inputs and a line of outputs, a later row
    /// that does not is an error that would shift every value after it.
    has_two_lines_per_row: bool,
    has_decimal_comma: bool,
}

fn split_words(line: &[u8]) -> impl Iterator<Item = &[u8]> {
    line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

fn parse_three_integers(line: &[u8]) -> Option<[usize; 3]> {
    let integers = split_words(line).map(|word| str::from_utf8(word).ok()?.parse().ok());
    integers.collect::<Option<Vec<usize>>>()?.try_into().ok()
}

impl FannHeader {
    fn parse(line: &[u8]) -> Option<Self> {
        let [row_count, input_count, output_count] = parse_three_integers(line)?;
        (input_count > 0 && output_count > 0).then_some(Self { row_count, input_count, output_count })
    }

    fn column_count(&self) -> usize {
        self.input_count.saturating_add(self.output_count)
    }
}

/// A table of three integers a line starts the same way, so the lines after the first decide.
pub(super) fn is_fann_data(head: Lookahead, has_fann_extension: bool) -> bool {
    let mut lines = split_nonblank_lines(head.bytes);
    let Some(header) = lines.next().and_then(FannHeader::parse) else { return false };
    let widths: Vec<usize> = lines.clone().take(2).map(|line| split_words(line).count()).collect();
    if widths.iter().any(|&width| width != 3) {
        return has_fann_extension || widths[0] == header.input_count || widths[0] == header.column_count();
    }
    if header.column_count() != 3 && (header.input_count, header.output_count) != (3, 3) {
        return false;
    }
    let declared_value_count = header.row_count.saturating_mul(header.column_count());
    let value_count = 3 * lines.clone().count();
    // In a table, the first column's other values are of the same order as the first, such as identifiers.
    let continues_first_column = |line: &[u8]| {
        let first_value = split_words(line).next().and_then(parse_plain_number);
        first_value.is_some_and(|value| value.fract() == 0.0 && 10.0 * value >= header.row_count as f64)
    };
    // Where the values cannot all be counted, or some are lost, the first line must stand out from the others.
    let is_distinct_from_rows = || {
        let is_long =
            !head.reaches_end || (value_count >= 60 && !lines.clone().any(|line| parse_three_integers(line).is_some()));
        is_long && declared_value_count > value_count && !lines.clone().take(20).all(continues_first_column)
    };
    has_fann_extension || (header.row_count > 0 && declared_value_count == value_count) || is_distinct_from_rows()
}

pub(super) fn open(mut lines: Lines) -> Result<OpenedTable> {
    advance_to_nonblank_line(&mut lines)?;
    let header = FannHeader::parse(lines.line()).expect("`is_fann_data` accepted the first line");
    check_column_count(header.column_count())?;
    let create_columns = |role: &'static str, count: usize| {
        (1..=count).map(move |number| Column::new(format!("{role} {number}"), Kind::Number))
    };
    Ok(OpenedTable {
        format: Format::Fann,
        source: Box::new(FannRows {
            lines,
            header,
            rows_read: 0,
            has_two_lines_per_row: false,
            has_decimal_comma: false,
        }),
        columns: create_columns("input", header.input_count)
            .chain(create_columns("output", header.output_count))
            .collect(),
        has_names: false,
        output_count: header.output_count,
        notes: Vec::new(),
    })
}

fn advance_to_nonblank_line(lines: &mut Lines) -> Result<bool> {
    while lines.advance()? {
        if !lines.line().trim_ascii().is_empty() {
            return Ok(true);
        }
    }
    Ok(false)
}

impl FannRows {
    /// Stores the current line's values from `first_column` on, and returns how many it has.
    fn store_line(&mut self, first_column: usize, batch: &mut Batch) -> Result<usize> {
        let line = self.lines.line();
        let column_count = self.header.column_count();
        let (next_column, offset) =
            store_plain_cells(&self.lines, 0..line.len(), b' ', batch, first_column..column_count);
        let mut value_count = next_column - first_column;
        for word in split_words(line.get(offset..).unwrap_or_default()) {
            let column = first_column + value_count;
            value_count += 1;
            if column >= column_count || is_missing_number(word) {
                continue;
            }
            let parse_with_comma = || {
                let value = parse_plain_number(String::from_utf8_lossy(word).replace(',', ".").as_bytes());
                value.inspect(|_| self.has_decimal_comma = true)
            };
            match parse_plain_number(word).or_else(parse_with_comma) {
                Some(value) => batch.set_number(column, value)?,
                None if batch.columns[column].traits.is_skipped => batch.set_present(column, word)?,
                None => {
                    let error = InvalidCell.with_cause(format!("{} is not a number", quote(word)));
                    return Err(error.in_column(&batch.columns[column].name));
                }
            }
        }
        Ok(value_count)
    }

    fn create_count_error(&self, actual: &str) -> DataError {
        let cause = format!(
            "{actual}, but the first line of this FANN data declares {} of {} and {}",
            format_count(self.header.row_count, "row"),
            format_count(self.header.input_count, "input"),
            format_count(self.header.output_count, "output")
        );
        Malformed.with_cause(cause).at_line(self.lines.line_number())
    }
}

impl RowSource for FannRows {
    fn read_row(&mut self, batch: &mut Batch) -> Result<bool> {
        if self.rows_read == self.header.row_count {
            let has_more = advance_to_nonblank_line(&mut self.lines)?;
            return if has_more { Err(self.create_count_error("the data goes on")) } else { Ok(false) };
        }
        let mut column = 0;
        while column < self.header.column_count() {
            if !advance_to_nonblank_line(&mut self.lines)? {
                let actual = format!("the file ends after {}", format_count(self.rows_read, "whole row"));
                return Err(self.create_count_error(&actual));
            }
            if column == 0 {
                batch.begin_row(self.lines.line_number());
            }
            let value_count =
                self.store_line(column, batch).map_err(|error| error.at_line(self.lines.line_number()))?;
            let expected_count = if column == 0 { self.header.input_count } else { self.header.output_count };
            let breaks_layout = self.has_two_lines_per_row && self.rows_read > 0 && value_count != expected_count;
            if column + value_count > self.header.column_count() || breaks_layout {
                return Err(self.create_count_error(&format!("the line has {}", format_count(value_count, "value"))));
            }
            let is_first_line = self.rows_read == 0 && column == 0;
            self.has_two_lines_per_row = value_count == expected_count && (self.has_two_lines_per_row || is_first_line);
            column += value_count;
        }
        self.rows_read += 1;
        Ok(true)
    }

    fn notes(&self) -> Vec<String> {
        self.has_decimal_comma.then(|| "commas in numbers are decimal marks".to_owned()).into_iter().collect()
    }
}
