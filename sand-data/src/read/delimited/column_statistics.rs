//! Counts the notations that occur in one column of the sample.

use std::collections::HashSet;
use std::mem::replace;

use super::sample::Record;
use crate::label_index::parse_boolean_word;
use crate::read::date::DateFormat;
use crate::read::number::{NumberStyle, find_unit, is_missing_number};

/// The number of first cells from which a column's typical magnitude is estimated.
const MAGNITUDE_SAMPLE_SIZE: usize = 32;
/// The most distinct numbers that may be labels such as versions.
const MAX_NUMERIC_LABELS: usize = 20;

/// A cell of the sample that is not missing.
#[derive(Clone, Copy)]
pub(super) struct SampledCell<'a> {
    pub bytes: &'a [u8],
    pub line: u64,
    pub is_quoted: bool,
}

/// What one column's cells look like.
#[derive(Default)]
pub(super) struct ColumnStatistics<'a> {
    pub cells: Vec<SampledCell<'a>>,
    /// The cells that are not numbers in any notation.
    pub words: Vec<&'a [u8]>,
    /// The cells that may have thousands separators. Of those like `1,234`, only one is listed.
    pub possibly_grouped: Vec<&'a [u8]>,
    pub unit: Option<String>,
    /// How many numbers can only be read with a decimal point.
    pub point_count: usize,
    /// How many numbers can only be read with a decimal comma.
    pub comma_count: usize,
    /// The first number, such as `1,234`, that has a different value with each mark.
    pub first_ambiguous: Option<SampledCell<'a>>,
}

/// The form of a simple number. Recognising it spares most of the sample from being parsed.
enum NumberPattern {
    Integer,
    Decimal {
        has_comma: bool,
    },
    /// The mark may also be a thousands separator.
    Ambiguous {
        has_comma: bool,
    },
}

fn match_number_pattern(cell: &[u8]) -> Option<NumberPattern> {
    let count_digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let magnitude = cell.strip_prefix(b"-").unwrap_or(cell);
    let (integer_part, remaining) = magnitude.split_at(count_digits(magnitude));
    let (has_comma, fraction) = match remaining {
        // With more digits it might not be finite.
        _ if !(1..200).contains(&integer_part.len()) => return None,
        [] => return Some(NumberPattern::Integer),
        [mark @ (b'.' | b','), fraction @ ..] => (*mark == b',', fraction),
        _ => return None,
    };
    match fraction[count_digits(fraction)..] {
        [] if fraction.len() == 3 && integer_part.len() <= 3 && integer_part[0] != b'0' => {
            Some(NumberPattern::Ambiguous { has_comma })
        }
        [] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', b'0'..=b'9'] => Some(NumberPattern::Decimal { has_comma }),
        _ => None,
    }
}

impl<'a> ColumnStatistics<'a> {
    /// Examines the cells at index `column` of `rows`, all of which have that many cells.
    pub fn collect(rows: &[&'a Record], column: usize) -> Self {
        let sample_cell = |row: &&'a Record| {
            let cell = &row.cells[column];
            SampledCell { bytes: &cell.bytes, line: row.line, is_quoted: cell.is_quoted }
        };
        let cells: Vec<_> = rows.iter().map(sample_cell).filter(|cell| !is_missing_number(cell.bytes)).collect();
        let is_majority_unit =
            |unit: &&str| 2 * cells.iter().filter(|cell| find_unit(cell.bytes) == Some(*unit)).count() > cells.len();
        let unit = cells.iter().take(8).find_map(|cell| find_unit(cell.bytes)).filter(is_majority_unit);
        let mut statistics = Self { unit: unit.map(str::to_owned), ..Self::default() };
        let [point_style, comma_style] = [false, true].map(|comma| statistics.create_style(comma, true));
        let mut has_seen_ambiguous = [false; 2];
        for &cell in &cells {
            match match_number_pattern(cell.bytes) {
                Some(NumberPattern::Integer) => {}
                Some(NumberPattern::Decimal { has_comma: false }) => statistics.point_count += 1,
                Some(NumberPattern::Decimal { has_comma: true }) => statistics.comma_count += 1,
                Some(NumberPattern::Ambiguous { has_comma })
                    if replace(&mut has_seen_ambiguous[usize::from(has_comma)], true) => {}
                _ => {
                    statistics.possibly_grouped.push(cell.bytes);
                    match (point_style.parse(cell.bytes), comma_style.parse(cell.bytes)) {
                        (None, None) => statistics.words.push(cell.bytes),
                        (Some(_), None) => statistics.point_count += 1,
                        (None, Some(_)) => statistics.comma_count += 1,
                        (a, b) if a != b => statistics.first_ambiguous = statistics.first_ambiguous.or(Some(cell)),
                        _ => {}
                    }
                }
            }
        }
        Self { cells, ..statistics }
    }

    pub fn create_style(&self, decimal_comma: bool, grouped: bool) -> NumberStyle {
        NumberStyle { decimal_comma, grouped, unit: self.unit.clone(), ..NumberStyle::default() }
    }

    /// A few words among numbers are invalid cells, which are reported when they are read; many make a column of codes.
    pub fn is_numeric(&self) -> bool {
        let word_count = self.words.len();
        let number_count = self.cells.len() - word_count;
        let is_measurement = || {
            let distinct_word_count = self.words.iter().collect::<HashSet<_>>().len();
            let distinct_count = self.cells.iter().map(|cell| cell.bytes).collect::<HashSet<_>>().len();
            let are_fractions = 2 * (self.point_count + self.comma_count) > number_count;
            are_fractions || (distinct_word_count <= 2 && distinct_count > 12)
        };
        number_count >= word_count.max(1) && (word_count <= 1 || word_count * 9 <= number_count || is_measurement())
    }

    pub fn is_fully_quoted(&self) -> bool {
        self.cells.iter().all(|cell| cell.is_quoted)
    }

    pub fn has_only_boolean_words(&self) -> bool {
        self.cells.iter().all(|cell| parse_boolean_word(cell.bytes).is_some())
    }

    /// Whether there are few distinct numbers, and two fractions differ only in trailing zeros: `1.1` and `1.10`.
    pub fn has_trailing_zero_variants(&self) -> bool {
        let mut spellings: Vec<&[u8]> = Vec::new();
        for cell in &self.cells {
            if !spellings.contains(&cell.bytes) {
                spellings.push(cell.bytes);
            }
            if spellings.len() > MAX_NUMERIC_LABELS {
                return false;
            }
        }
        let has_shorter_variant = |spelling: &&[u8]| {
            let shortest = &spelling[..spelling.iter().rposition(|&byte| byte != b'0').map_or(0, |index| index + 1)];
            let is_fraction = shortest.contains(&b'.') && !shortest.ends_with(b".");
            is_fraction && shortest.len() < spelling.len() && spellings.contains(&shortest)
        };
        spellings.iter().any(has_shorter_variant)
    }

    /// Returns the upper quartile of the magnitudes of the first numbers.
    pub fn estimate_magnitude(&self, style: &NumberStyle) -> Option<f64> {
        let numbers = self.cells.iter().take(MAGNITUDE_SAMPLE_SIZE).filter_map(|cell| style.parse(cell.bytes));
        let mut magnitudes: Vec<f64> = numbers.map(f64::abs).collect();
        magnitudes.sort_unstable_by(f64::total_cmp);
        magnitudes.get(3 * magnitudes.len() / 4).copied()
    }

    /// Returns the date formats that parse the most cells: over half of them, or over 95% for a short format.
    pub fn find_date_formats(&self) -> Vec<DateFormat> {
        let count_matches = |format: &DateFormat, limit: usize| {
            self.cells.iter().take(limit).filter(|cell| format.parse(cell.bytes).is_some()).count()
        };
        let full_formats = DateFormat::full_formats().map(|format| (format, self.cells.len() / 2));
        let short_formats = DateFormat::short_formats().map(|format| (format, 19 * self.cells.len() / 20));
        let scored: Vec<(DateFormat, usize)> = full_formats
            .chain(short_formats)
            .filter(|(format, _)| count_matches(format, 8) > 0)
            .filter_map(|(format, threshold)| {
                let score = count_matches(&format, usize::MAX);
                (score > threshold).then_some((format, score))
            })
            .collect();
        let best_score = scored.iter().map(|&(_, score)| score).max();
        scored.into_iter().filter(|&(_, score)| Some(score) == best_score).map(|(format, _)| format).collect()
    }
}
