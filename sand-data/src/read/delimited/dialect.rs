//! Splits delimited text into records and cells.

use std::borrow::Cow;

use sand_remedy::remedy;

use crate::error::DataErrorKind::Malformed;
use crate::error::Result;
use crate::read::lines::Lines;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Dialect {
    /// A space stands for any run of spaces and tabs.
    pub delimiter: u8,
    /// A double quote or, as Weka writes, a single one.
    pub quote: u8,
}

/// A cell's content, without quotes and surrounding spaces.
#[derive(Clone, Default)]
pub(super) struct Cell<'a> {
    pub bytes: Cow<'a, [u8]>,
    pub is_quoted: bool,
}

impl Dialect {
    fn is_delimiter(self, byte: u8) -> bool {
        byte == self.delimiter || (self.delimiter == b' ' && byte == b'\t')
    }

    fn skip_blanks(self, record: &[u8], offset: usize) -> usize {
        let is_blank = |byte: &&u8| **byte == b' ' || (**byte == b'\t' && self.delimiter != b'\t');
        offset + record[offset..].iter().take_while(is_blank).count()
    }

    /// The current record without the white space that is no cell.
    pub fn current_record(self, lines: &Lines) -> &[u8] {
        if self.delimiter == b' ' { lines.line().trim_ascii_end() } else { lines.line() }
    }

    /// Moves to the next record, which continues over line breaks inside double quotes. Returns `false` at the end.
    pub fn advance_record(self, lines: &mut Lines) -> Result<bool> {
        if !lines.advance()? {
            return Ok(false);
        }
        if self.quote != b'"' || lines.line().starts_with(b"# ") {
            return Ok(true);
        }
        let mut offset = 0;
        let mut is_in_quotes = false;
        loop {
            let record = lines.line();
            while let Some(quote) = memchr::memchr(b'"', &record[offset..]).map(|index| offset + index) {
                offset = quote + 1;
                if !is_in_quotes {
                    let before = record[..quote].iter().rfind(|&&b| self.is_delimiter(b) || !b.is_ascii_whitespace());
                    is_in_quotes = before.is_none_or(|&byte| self.is_delimiter(byte));
                } else if record.get(offset) == Some(&b'"') {
                    offset += 1;
                } else {
                    is_in_quotes = false;
                }
            }
            offset = record.len();
            if !is_in_quotes || !lines.append_next_line()? {
                return Ok(true);
            }
        }
    }

    /// Reads the cell that starts at `offset`, which then moves to the next cell or past the end of the record.
    pub fn read_cell<'a>(self, record: &'a [u8], offset: &mut usize) -> Result<Cell<'a>> {
        let start = self.skip_blanks(record, *offset);
        let find_cell_end = |segment_start: usize| {
            segment_start + record[segment_start..].iter().take_while(|&&byte| !self.is_delimiter(byte)).count()
        };
        if record.get(start) != Some(&self.quote) {
            *offset = find_cell_end(start) + 1;
            return Ok(Cell { bytes: trim(&record[start..*offset - 1]).into(), is_quoted: false });
        }
        let mut unescaped = Vec::new();
        let mut segment_start = start + 1;
        loop {
            let Some(quote) = memchr::memchr(self.quote, &record[segment_start..]).map(|index| segment_start + index)
            else {
                return Err(Malformed
                    .with_cause("a quote is never closed")
                    .with_remedy(remedy!("close it, or the file may be cut short")));
            };
            let is_doubled = record.get(quote + 1) == Some(&self.quote);
            if is_doubled || (self.quote == b'\'' && record[quote - 1] == b'\\') {
                unescaped.extend_from_slice(&record[segment_start..quote - usize::from(!is_doubled)]);
                unescaped.push(self.quote);
                segment_start = quote + 1 + usize::from(is_doubled);
                continue;
            }
            *offset = find_cell_end(quote + 1) + 1;
            if !record[quote + 1..*offset - 1].trim_ascii().is_empty() {
                return Err(Malformed
                    .with_cause("text follows a closing quote")
                    .with_remedy(remedy!("write a quote inside a quoted cell twice")));
            }
            if unescaped.is_empty() {
                return Ok(Cell { bytes: trim(&record[segment_start..quote]).into(), is_quoted: true });
            }
            unescaped.extend_from_slice(&record[segment_start..quote]);
            return Ok(Cell { bytes: unescaped.into(), is_quoted: true });
        }
    }

    pub fn split_cells(self, record: &[u8]) -> Result<Vec<Cell<'_>>> {
        let mut cells = Vec::new();
        let mut offset = 0;
        while offset <= record.len() {
            cells.push(self.read_cell(record, &mut offset)?);
        }
        Ok(cells)
    }

    /// Whether a record has nothing in any cell, or is a rule drawn across the table or a Markdown fence.
    pub fn is_blank(self, record: &[u8]) -> bool {
        let is_filler = |byte: &u8| *byte == self.delimiter || *byte == self.quote || byte.is_ascii_whitespace();
        let is_rule = || record.windows(3).any(|run| run == b"---" || run == b"===");
        record.iter().all(is_filler)
            || record.starts_with(b"```")
            || (record.iter().all(|byte| is_filler(byte) || b"-=+:".contains(byte)) && is_rule())
    }

    pub fn describe(self) -> String {
        let delimiter = match self.delimiter {
            b',' => "commas".to_owned(),
            b';' => "semicolons".to_owned(),
            b'\t' => "tabs".to_owned(),
            b' ' => "spaces".to_owned(),
            other => format!("{:?}", char::from(other)),
        };
        format!("cells are separated by {delimiter}{}", if self.quote == b'"' { "" } else { " and quoted with '" })
    }
}

/// Spreadsheets and web pages also pad with no-break spaces.
fn trim(cell: &[u8]) -> &[u8] {
    let cell = cell.trim_ascii();
    match (cell.first(), cell.last()) {
        (Some(0xc2), _) | (_, Some(0xa0)) => str::from_utf8(cell).map_or(cell, |text| text.trim().as_bytes()),
        _ => cell,
    }
}
