//! Streams the rows of delimited text into batches.

use sand_remedy::remedy;

use super::dialect::Dialect;
use crate::error::DataErrorKind::Malformed;
use crate::error::Result;
use crate::read::batch::Batch;
use crate::read::column::Kind;
use crate::read::lines::{Lines, Lookahead};
use crate::read::plain_cells::store_plain_cells;
use crate::read::source::RowSource;
use crate::wording::format_count;

pub(super) struct DelimitedRows {
    lines: Lines,
    dialect: Dialect,
    column_count: usize,
    /// False if `Total` is an ordinary value of the first column.
    may_end_in_totals: bool,
    has_read_row: bool,
    totals_line: Option<u64>,
    skipped_line_count: u64,
}

pub(super) fn is_totals_label(cell: &[u8]) -> bool {
    let word = cell.strip_suffix(b":").unwrap_or(cell);
    ["total", "totals", "grand total", "sum"].iter().any(|label| label.as_bytes().eq_ignore_ascii_case(word))
}

impl DelimitedRows {
    /// `lines` must be positioned just before the first row.
    pub fn new(lines: Lines, dialect: Dialect, column_count: usize, may_end_in_totals: bool) -> Self {
        Self {
            lines,
            dialect,
            column_count,
            may_end_in_totals,
            has_read_row: false,
            totals_line: None,
            skipped_line_count: 0,
        }
    }

    /// Returns whether the current record is blank, a comment or a last row of totals, and counts it if so.
    fn skip_record(&mut self) -> Result<bool> {
        let dialect = self.dialect;
        let record = dialect.current_record(&self.lines);
        if record.get(usize::from(record.starts_with(b"-"))).is_some_and(u8::is_ascii_digit) {
            return Ok(false);
        }
        let is_comment =
            || record.starts_with(b"# ") || (record.starts_with(b"#") && self.check_cell_count(record).is_err());
        if dialect.is_blank(record) || is_comment() {
            self.skipped_line_count += 1;
            return Ok(true);
        }
        let is_totals = self.may_end_in_totals
            && self.has_read_row
            && dialect.read_cell(record, &mut 0).is_ok_and(|cell| is_totals_label(&cell.bytes))
            && matches!(self.lines.peek(4096)?, Lookahead { bytes, reaches_end: true } if dialect.is_blank(bytes));
        if is_totals {
            self.totals_line = Some(self.lines.line_number());
        }
        Ok(is_totals)
    }

    fn store_cells(&self, record: &[u8], batch: &mut Batch) -> Result<()> {
        let mut column = 0;
        let mut offset = 0;
        loop {
            let columns = column..self.column_count;
            (column, offset) =
                store_plain_cells(&self.lines, offset..record.len(), self.dialect.delimiter, batch, columns);
            if column == self.column_count || offset > record.len() {
                break;
            }
            let cell = self.dialect.read_cell(record, &mut offset)?;
            let is_quoted_label = cell.is_quoted
                && batch.columns[column].has_quoted_labels
                && batch.columns[column].kind == Kind::Text
                && cell.bytes.iter().any(u8::is_ascii_alphabetic);
            if is_quoted_label {
                batch.set_present(column, &cell.bytes)?;
            } else {
                batch.set_cell(column, &cell.bytes)?;
            }
            column += 1;
        }
        if column == self.column_count && offset >= record.len() { Ok(()) } else { self.check_cell_count(record) }
    }

    fn check_cell_count(&self, record: &[u8]) -> Result<()> {
        let cells = self.dialect.split_cells(record)?;
        let actual = format_count(cells.len(), "cell");
        let cause = format!("the row has {actual}, but the table has {}", format_count(self.column_count, "column"));
        match cells.get(self.column_count..) {
            Some(extra) if extra.iter().all(|cell| cell.bytes.is_empty()) => Ok(()),
            Some(_) => Err(Malformed
                .with_cause(cause)
                .with_remedy(remedy!("put quotes round a cell that holds the delimiter"))),
            None => Err(Malformed.with_cause(format!("{cause}; the row is incomplete, or the file is cut short"))),
        }
    }
}

impl RowSource for DelimitedRows {
    fn read_row(&mut self, batch: &mut Batch) -> Result<bool> {
        while self.dialect.advance_record(&mut self.lines)? {
            if self.skip_record()? {
                continue;
            }
            self.has_read_row = true;
            let record = self.dialect.current_record(&self.lines);
            let line = self.lines.line_number();
            batch.begin_row(line);
            // A wrong cell count shifts the cells, so it is reported in preference to an invalid cell.
            let outcome =
                self.store_cells(record, batch).or_else(|error| self.check_cell_count(record).and(Err(error)));
            return outcome.map(|()| true).map_err(|error| error.at_line(line));
        }
        Ok(false)
    }

    fn notes(&self) -> Vec<String> {
        let skipped =
            format!("empty rows and comments are skipped ({})", format_count(self.skipped_line_count, "line"));
        let totals = self.totals_line.map(|line| format!("line {line} is skipped as a row of totals"));
        (self.skipped_line_count > 0).then_some(skipped).into_iter().chain(totals).collect()
    }
}
