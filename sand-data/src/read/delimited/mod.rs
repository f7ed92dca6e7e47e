//! CSV and other delimited text. The layout is detected in a sample of the first rows; the file is then streamed.

mod column_statistics;
mod dialect;
mod header;
mod header_sample;
mod rows;
mod sample;
mod types;

use sand_remedy::{Setting, remedy};

use self::rows::{DelimitedRows, is_totals_label};
use self::sample::Record;
use super::column::check_column_count;
use super::lines::Lines;
use super::options::{Format, ReadOptions};
use super::source::OpenedTable;
use crate::error::DataErrorKind::Malformed;
use crate::error::Result;

/// The number of records from which the columns' types are inferred.
const SAMPLE_RECORD_COUNT: usize = 1000;

pub(super) fn open(mut lines: Lines, options: &ReadOptions) -> Result<OpenedTable> {
    let head = lines.peek_head()?.bytes;
    let dialect = sample::detect_dialect(head, options.delimiter);
    let records = sample::split_records(head, dialect, SAMPLE_RECORD_COUNT);
    if records.is_empty() {
        return Err(Malformed.with_cause("every row is empty"));
    }
    check_column_count(sample::find_modal_width(&records).width)?;
    let layout = header::find_layout(&records, options.header, dialect.delimiter)?;
    let Some((last, earlier)) = records[layout.first_row..].split_last() else {
        let remedy = remedy!("if that line is a row, give {}", Setting::Header.with_value("no"));
        return Err(Malformed.with_cause("there is a header but no rows").with_remedy(remedy));
    };
    let width = layout.width;
    let may_end_in_totals = !earlier.iter().any(|record| is_totals_label(record.cell(0)));
    let last = Some(last).filter(|last| earlier.is_empty() || !is_totals_label(last.cell(0)));
    let rows: Vec<&Record> =
        earlier.iter().chain(last).filter(|row| row.has_width(width) && !row.is_comment(width)).collect();

    let mut notes = [Vec::from_iter((width > 1).then(|| dialect.describe())), layout.notes].concat();
    let has_names = layout.names.is_some();
    let names = layout.names.unwrap_or_else(|| vec![String::new(); width]);
    let columns = types::infer_columns(&rows, names, dialect.delimiter, options.decimal_comma, &mut notes);
    let first_line = records[layout.first_row].line;
    (1..first_line).try_for_each(|_| lines.advance().map(drop))?;
    let source = Box::new(DelimitedRows::new(lines, dialect, width, may_end_in_totals));
    Ok(OpenedTable { format: Format::Delimited, source, columns, has_names, output_count: 0, notes })
}
