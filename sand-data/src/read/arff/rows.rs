//! Parses the dense and sparse rows of an ARFF file.

use sand_remedy::remedy;

use super::header::Attribute;
use super::scanner::{Scanner, Value};
use crate::error::DataErrorKind::{InvalidCell, Malformed};
use crate::error::Result;
use crate::read::batch::{Batch, decode_utf8};
use crate::read::lines::Lines;
use crate::read::number::{is_missing_number, parse_plain_number};
use crate::read::plain_cells::store_plain_cells;
use crate::read::source::RowSource;
use crate::wording::{format_count, quote, quote_list};

pub(super) struct ArffRows {
    lines: Lines,
    attributes: Vec<Attribute>,
    /// For each column, the first from there on that is not declared numeric.
    numeric_run_ends: Vec<usize>,
    /// Until the `@data` line has been read, the offset after that keyword.
    data_offset: Option<usize>,
}

impl ArffRows {
    pub fn new(lines: Lines, attributes: Vec<Attribute>, data_offset: usize) -> Self {
        let mut numeric_run_ends: Vec<usize> = (0..=attributes.len()).collect();
        for column in (0..attributes.len()).rev().filter(|&column| matches!(attributes[column], Attribute::Numeric)) {
            numeric_run_ends[column] = numeric_run_ends[column + 1];
        }
        Self { lines, attributes, numeric_run_ends, data_offset: Some(data_offset) }
    }

    fn read_item<'a>(&self, scanner: &mut Scanner<'a>, column: usize) -> Result<Value<'a>> {
        scanner.read_item(!matches!(self.attributes.get(column), Some(Attribute::Numeric)))
    }

    /// Stores the plain numbers that come next, from `column` on, and returns the column after them.
    fn store_numbers(&self, scanner: &mut Scanner, column: usize, batch: &mut Batch) -> usize {
        let line = self.lines.line();
        let offset = scanner.position();
        // Where white space separates the values, each attempt would search the remainder of the line for a comma.
        let follows_comma = column == 0 || line[..offset].ends_with(b",");
        let Some(&end) = self.numeric_run_ends.get(column).filter(|_| follows_comma) else { return column };
        let (column, offset) = store_plain_cells(&self.lines, offset..line.len(), b',', batch, column..end);
        scanner.seek(offset);
        column
    }

    fn store_value(&self, index: usize, value: &Value, batch: &mut Batch) -> Result<()> {
        let bytes = &*value.bytes;
        let column = &batch.columns[index];
        match (&self.attributes[index], bytes) {
            (_, b"?" | b"") if !value.is_quoted => Ok(()),
            (Attribute::Numeric | Attribute::Date, _) if is_missing_number(bytes) => Ok(()),
            // Weka parses numbers as Java does, which accepts a type suffix.
            (Attribute::Numeric, [digits @ .., b'f' | b'F' | b'd' | b'D']) if parse_plain_number(digits).is_some() => {
                batch.set_present(index, digits)
            }
            (Attribute::Nominal { values, .. }, _) if !column.traits.is_skipped && !values.contains(bytes) => {
                let cause =
                    format!("{} is not among the declared values, {}", quote(bytes), quote_list(&column.declared));
                Err(InvalidCell.with_cause(cause).in_column(&column.name))
            }
            _ => batch.set_present(index, bytes),
        }
    }

    /// Reads a row in which a label may hold spaces, and nothing between two commas is a missing value.
    fn read_dense_row(&self, scanner: &mut Scanner, batch: &mut Batch) -> Result<()> {
        let column_count = self.attributes.len();
        let mut value_count = self.store_numbers(scanner, 0, batch);
        let mut outcome = Ok(());
        while !matches!(scanner.peek(), None | Some(b'{' | b'}')) {
            let value = self.read_item(scanner, value_count)?;
            if value_count < column_count && outcome.is_ok() {
                outcome = self.store_value(value_count, &value, batch);
            }
            if value_count < column_count || !value.is_absent() {
                value_count = self.store_numbers(scanner, value_count + 1, batch);
            }
        }
        if value_count != column_count {
            let actual = format_count(value_count, "value");
            let expected = format_count(column_count, "attribute");
            return Err(Malformed.with_cause(format!("the row has {actual}, but the header declares {expected}")));
        }
        outcome
    }

    /// Reads a row as Weka does, to which any run of commas and white space is one separator.
    fn read_dense_row_as_weka(&self, scanner: &mut Scanner, batch: &mut Batch) -> Option<()> {
        batch.reset_last_row();
        let is_at_end =
            |scanner: &mut Scanner| scanner.skip_commas_to_end() || matches!(scanner.peek(), Some(b'{' | b'}'));
        for column in 0..self.attributes.len() {
            if is_at_end(scanner) {
                return None;
            }
            self.store_value(column, &scanner.read_word().ok()?, batch).ok()?;
        }
        is_at_end(scanner).then_some(())
    }

    fn read_sparse_row(&self, scanner: &mut Scanner, batch: &mut Batch) -> Result<()> {
        let column_count = self.attributes.len();
        let mut next_column = 0;
        while !scanner.consume(b'}') {
            if scanner.peek().is_none() {
                return Err(Malformed.with_cause("the sparse row has no closing }"));
            }
            let index_text = scanner.read_word()?.bytes;
            let column = decode_utf8(&index_text)?.parse().ok();
            let column = column.filter(|column| (next_column..column_count).contains(column)).ok_or_else(|| {
                let range = format!("from {next_column} to {}", column_count - 1);
                Malformed.with_cause(format!("{} is not a valid index; expected one {range}", quote(&index_text)))
            })?;
            (next_column..column).try_for_each(|omitted| self.store_omitted(omitted, batch))?;
            scanner.consume(b',');
            let value = self.read_item(scanner, column)?;
            if value.is_absent() && scanner.peek().is_some() {
                let error = Malformed.with_cause(format!("index {column} has no value"));
                return Err(error.with_remedy(remedy!("write ? if it is missing")));
            }
            self.store_value(column, &value, batch)?;
            next_column = column + 1;
        }
        scanner.consume(b',');
        (next_column..column_count).try_for_each(|omitted| self.store_omitted(omitted, batch))
    }

    /// A value that a sparse row omits is zero, which for a nominal column is its first category.
    fn store_omitted(&self, column: usize, batch: &mut Batch) -> Result<()> {
        match &self.attributes[column] {
            Attribute::Numeric | Attribute::Date => batch.set_number(column, 0.0),
            Attribute::Nominal { first, .. } => batch.set_present(column, first),
            Attribute::String => Ok(()),
        }
    }

    /// Reads a row and its optional weight.
    fn read_line(&self, mut scanner: Scanner, batch: &mut Batch) -> Result<()> {
        let row_start = scanner.clone();
        if scanner.consume(b'{') {
            self.read_sparse_row(&mut scanner, batch)?;
        } else if let Err(error) = self.read_dense_row(&mut scanner, batch) {
            scanner = row_start;
            self.read_dense_row_as_weka(&mut scanner, batch).ok_or(error)?;
        }
        if scanner.consume(b'{') {
            let text = scanner.read_word()?.bytes;
            let weight = parse_plain_number(&text).filter(|weight| *weight >= 0.0 && scanner.consume(b'}'));
            batch.set_weight(weight.ok_or_else(|| {
                let error = Malformed.with_cause(format!("{} is no row weight", quote(&text)));
                error.with_remedy(remedy!("write one such as {}", "{2.5}"))
            })?);
        }
        if scanner.skip_commas_to_end() {
            return Ok(());
        }
        Err(Malformed.with_cause(format!("{} follows the end of the row", quote(scanner.peek().as_slice()))))
    }
}

impl RowSource for ArffRows {
    fn read_row(&mut self, batch: &mut Batch) -> Result<bool> {
        while self.data_offset.is_some() || self.lines.advance()? {
            let offset = self.data_offset.take().unwrap_or(0);
            let mut scanner = Scanner::new(self.lines.line());
            scanner.seek(offset);
            if !scanner.clone().skip_commas_to_end() {
                let line = self.lines.line_number();
                batch.begin_row(line);
                self.read_line(scanner, batch).map_err(|error| error.at_line(line))?;
                return Ok(true);
            }
        }
        Ok(false)
    }
}
