//! The first records of delimited text, and the dialect that fits them best.

use std::collections::BTreeMap;

use super::dialect::{Cell, Dialect};
use crate::read::lines::Lines;
use crate::read::number::is_number;

/// A record that is not blank.
pub(super) struct Record<'a> {
    pub line: u64,
    /// Empty if its quotes are unbalanced.
    pub cells: Vec<Cell<'a>>,
}

impl Record<'_> {
    pub fn cell(&self, column: usize) -> &[u8] {
        self.cells.get(column).map_or(&[], |cell| &cell.bytes)
    }

    /// Whether it has `width` cells, not counting empty ones after them.
    pub fn has_width(&self, width: usize) -> bool {
        self.cells.get(width..).is_some_and(|extra| extra.iter().all(|cell| cell.bytes.is_empty()))
    }

    pub fn nonempty_cells(&self) -> impl Iterator<Item = &[u8]> {
        self.cells.iter().map(|cell| &*cell.bytes).filter(|cell| !cell.is_empty())
    }

    /// `#N/A` and a column called `#` also start with the mark, but they are not followed by a space and a word.
    pub fn is_comment(&self, width: usize) -> bool {
        self.cell(0).starts_with(b"#") && (!self.has_width(width) || self.cell(0).starts_with(b"# "))
    }
}

/// Returns the first `limit` records of `head`.
pub(super) fn split_records(head: &[u8], dialect: Dialect, limit: usize) -> Vec<Record<'_>> {
    let mut lines = Lines::from_bytes(head);
    let mut records = Vec::new();
    while records.len() < limit && dialect.advance_record(&mut lines) == Ok(true) {
        // Taken from `head`, so that the cells can outlive `lines` without being copied.
        let record = &head[lines.line_offset()..][..dialect.current_record(&lines).len()];
        if !dialect.is_blank(record) {
            records.push(Record { line: lines.line_number(), cells: dialect.split_cells(record).unwrap_or_default() });
        }
    }
    records
}

/// The most frequent number of cells in a record.
pub(super) struct ModalWidth {
    pub width: usize,
    /// The number of records that have it.
    pub record_count: usize,
}

/// Lines that start with `#` count only if all do.
pub(super) fn find_modal_width(records: &[Record]) -> ModalWidth {
    let starts_with_hash = |record: &Record| record.cell(0).starts_with(b"#");
    let all_start_with_hash = records.iter().skip(1).all(starts_with_hash);
    let mut counts = BTreeMap::new();
    for record in
        records.iter().filter(|record| !record.cells.is_empty() && (all_start_with_hash || !starts_with_hash(record)))
    {
        // In a tie the earlier width wins, unless it is that of a title.
        let width = record.cells.len();
        counts.entry(width).or_insert((0, width > 1, u64::MAX - record.line)).0 += 1;
    }
    let (width, (record_count, ..)) = counts.into_iter().max_by_key(|&(_, rank)| rank).unwrap_or((1, (0, false, 0)));
    ModalWidth { width, record_count }
}

pub(super) fn detect_dialect(head: &[u8], delimiter: Option<u8>) -> Dialect {
    // A few dozen records suffice, and fewer if they are very long.
    let limit = (memchr::memchr2_iter(b'\n', b'\r', head).count() * (64 << 10) / head.len().max(1)).clamp(12, 200);
    let score_dialect = |dialect: Dialect| {
        let records = split_records(head, dialect, limit);
        let ModalWidth { width, record_count } = find_modal_width(&records);
        let is_plausible = width > 1 && !has_joined_numbers(&records, width);
        let has_unbalanced_quotes = dialect.quote == b'\'' && records.iter().any(|record| record.cells.is_empty());
        if is_plausible && !has_unbalanced_quotes { record_count } else { 0 }
    };
    let has_double_quotes = memchr::memchr(b'"', head).is_some();
    let choose_quote = |delimiter: u8| {
        let [double, single] = [b'"', b'\''].map(|quote| Dialect { delimiter, quote });
        let opens_cell = |offset: usize| offset == 0 || [delimiter, b'\n', b' '].contains(&head[offset - 1]);
        let is_weka_style = !has_double_quotes && memchr::memchr_iter(b'\'', head).any(opens_cell);
        let score = score_dialect(double);
        match is_weka_style.then(|| score_dialect(single)) {
            Some(single_score) if single_score >= score.max(1) => (single, single_score),
            _ => (double, score),
        }
    };
    if let Some(delimiter) = delimiter {
        return choose_quote(delimiter).0;
    }
    let occurs =
        |&delimiter: &u8| memchr::memchr2(delimiter, if delimiter == b' ' { b'\t' } else { delimiter }, head).is_some();
    // Of equals the last wins: commas may be decimal marks, and any text has spaces.
    let best = [b' ', b',', b'|', b';', b'\t']
        .into_iter()
        .filter(occurs)
        .map(choose_quote)
        .max_by_key(|&(dialect, score)| if dialect.delimiter == b' ' { score.div_ceil(2) } else { score });
    best.filter(|&(_, score)| score > 0).map_or(Dialect { delimiter: b',', quote: b'"' }, |(dialect, _)| dialect)
}

/// Whether some column mostly holds several numbers with spaces between them, which shows a wrong delimiter.
fn has_joined_numbers(records: &[Record], width: usize) -> bool {
    let is_joined = |cell: &[u8]| {
        let mut words = cell.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
        cell.iter().any(u8::is_ascii_whitespace) && !is_number(cell) && words.all(is_number)
    };
    (0..width).any(|column| 2 * records.iter().filter(|record| is_joined(record.cell(column))).count() > records.len())
}
