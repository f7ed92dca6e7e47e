//! Finds where the table starts in delimited text: after any title, at its header or first row.

use std::collections::HashSet;

use sand_remedy::{Setting, remedy};

use super::header_sample::HeaderSample;
use super::sample::Record;
use crate::error::DataErrorKind::Malformed;
use crate::error::Result;
use crate::read::batch::decode_utf8;
use crate::read::number::{is_number, parse_plain_number};
use crate::row_numbers::are_row_numbers;
use crate::wording::format_count;

pub(super) struct Layout {
    /// The number of columns.
    pub width: usize,
    /// `None` if there is no header.
    pub names: Option<Vec<String>>,
    /// The index of the first record that holds data.
    pub first_row: usize,
    pub notes: Vec<String>,
}

/// `has_header` is the user's choice, if there is one.
pub(super) fn find_layout(records: &[Record], has_header: Option<bool>, delimiter: u8) -> Result<Layout> {
    let sample = HeaderSample::new(records);
    let width = sample.width;
    let first_spanning = (0..records.len()).find(|&index| sample.spans_table(index));
    let start = match first_spanning {
        // An unmistakable header shows that everything above it is title, whatever that looks like.
        Some(index) if sample.has_only_words(index) => index,
        _ => (0..first_spanning.unwrap_or(records.len()))
            .find(|&index| sample.is_row(&records[index]) || records[index].cells.is_empty())
            .or(first_spanning)
            .unwrap_or(0),
    };
    let first = &records[start];
    let mut layout = Layout { width, names: None, first_row: start, notes: Vec::new() };
    let mut title_count = start;
    if has_header.unwrap_or_else(|| first.has_width(width) && sample.is_header(start)) {
        layout.names = Some(decode_names((0..width).map(|column| first.cell(column)), first.line)?);
        layout.notes.push(format!("line {} is the header", first.line));
        layout.first_row += 1;
        if let Some(Record { line, .. }) = records.get(start + 1).filter(|record| sample.continues_header(record)) {
            layout.notes.push(format!("line {line} has no numbers and is skipped as units or a second header"));
            layout.first_row += 1;
        }
    } else if has_header.is_none()
        && let Some(above) = start.checked_sub(1).map(|index| &records[index])
        && let Some(names) = parse_irregular_header(above, &records[start..], width, delimiter)?
    {
        layout.names = Some(decode_names(names.into_iter(), above.line)?);
        layout.notes.push(format!("line {} is the header", above.line));
        title_count -= 1;
    } else {
        layout.notes.push("there is no header, so the columns are numbered".to_owned());
    }
    if title_count > 0 {
        layout.notes.push(format!("the title above the table is skipped ({})", format_count(title_count, "line")));
    }
    Ok(layout)
}

/// Returns the `width` names in the record `above` the `rows`, if it is a header in one of two forms: NumPy writes it
/// as a comment, and R omits the name of its column of row names.
fn parse_irregular_header<'a>(
    above: &'a Record,
    rows: &[Record],
    width: usize,
    delimiter: u8,
) -> Result<Option<Vec<&'a [u8]>>> {
    let mut names: Vec<&[u8]> = above.cells.iter().map(|cell| &*cell.bytes).collect();
    if let Some(first) = above.cell(0).strip_prefix(b"#") {
        names[0] = first.trim_ascii();
        names.retain(|name| !name.is_empty());
        return Ok((names.len() == width && width > 1).then_some(names));
    }
    if names.len() + 1 == width && width > 2 && start_with_row_names(rows) {
        names.insert(0, b"");
        return Ok(Some(names));
    }
    let is_adjacent = above.line + 1 == rows[0].line;
    let resembles_header = above.nonempty_cells().count() > 1 || width == 2;
    if delimiter != b' ' && !above.has_width(width) && is_adjacent && resembles_header {
        let cause = format!(
            "the header has {}, but the rows below it have {}",
            format_count(names.len(), "name"),
            format_count(width, "cell")
        );
        let remedy = remedy!(
            "correct it, or give {}, or give {} if the line is a title",
            Setting::Delimiter,
            Setting::Header.with_value("no")
        );
        return Err(Malformed.with_cause(cause).with_remedy(remedy).at_line(above.line));
    }
    Ok(None)
}

/// Whether the first cells of `rows` are row numbers, distinct words, or quoted as R quotes row names.
fn start_with_row_names(rows: &[Record]) -> bool {
    let numbers: Option<Vec<f64>> = rows.iter().map(|row| parse_plain_number(row.cell(0))).collect();
    let counts_from_one = |numbers: &[f64]| numbers.iter().zip(1..).all(|(&number, row)| number == f64::from(row));
    let distinct: HashSet<&[u8]> = rows.iter().map(|row| row.cell(0)).filter(|cell| !cell.contains(&b'.')).collect();
    let are_quoted = rows.iter().all(|row| row.cells.first().is_some_and(|cell| cell.is_quoted));
    numbers.is_some_and(|numbers| counts_from_one(&numbers) || are_row_numbers(&numbers))
        || (distinct.len() == rows.len() && (are_quoted || !is_number(rows[0].cell(0))))
}

fn decode_names<'a>(cells: impl Iterator<Item = &'a [u8]>, line: u64) -> Result<Vec<String>> {
    cells.map(|cell| Ok(decode_utf8(cell).map_err(|error| error.at_line(line))?.trim().to_owned())).collect()
}
