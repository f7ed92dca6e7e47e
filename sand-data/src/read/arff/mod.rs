//! Weka's ARFF: a header that declares each column, then dense or sparse rows.

mod header;
mod rows;
mod scanner;

use super::lines::{Lines, split_nonblank_lines};
use super::options::Format;
use super::source::OpenedTable;
use crate::error::Result;

pub(super) fn is_arff(head: &[u8]) -> bool {
    let first_line = split_nonblank_lines(head).find(|line| !line.starts_with(b"%")).unwrap_or_default();
    let keyword = first_line.split(u8::is_ascii_whitespace).next().unwrap_or_default();
    keyword.eq_ignore_ascii_case(b"@relation") || keyword.eq_ignore_ascii_case(b"@attribute")
}

pub(super) fn open(mut lines: Lines) -> Result<OpenedTable> {
    let header::ArffHeader { columns, attributes, notes, data_offset } = header::read_header(&mut lines)?;
    let source = Box::new(rows::ArffRows::new(lines, attributes, data_offset));
    Ok(OpenedTable { format: Format::Arff, source, columns, has_names: true, output_count: 0, notes })
}
