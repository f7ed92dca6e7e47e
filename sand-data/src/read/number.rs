//! Parses numbers in local notations, and recognises missing values.

use unicode_normalization::UnicodeNormalization;

use crate::label_index::parse_boolean_word;

/// The notation of one column's numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct NumberStyle {
    pub decimal_comma: bool,
    /// Whether thousands separators are accepted. It is off unless seen, so that a stray `1,234` is never guessed at.
    pub grouped: bool,
    /// A unit or currency sign that cells may carry.
    pub unit: Option<String>,
    /// Whether `25%` is 0.25 rather than 25.
    pub is_percentage_fraction: bool,
    /// Whether `true` and `yes` are 1, and `false` and `no` are 0.
    pub accepts_booleans: bool,
}

/// The spellings of a missing cell in a column of labels. Letter case is significant: `Na` is sodium.
pub const MISSING_LABELS: [&str; 12] =
    ["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"];

/// Digits and signs as East Asian keyboards type them.
const FULL_WIDTH: std::ops::RangeInclusive<char> = '＋'..='９';
pub(super) const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// Parses a finite number in the notation of programming languages.
pub(super) fn parse_plain_number(cell: &[u8]) -> Option<f64> {
    fast_float2::parse(cell).ok().filter(|value: &f64| value.is_finite())
}

/// Like [`parse_plain_number`], with `mark` as the decimal mark. With a comma, a cell of over 64 bytes is rejected.
pub(super) fn parse_with_mark(cell: &[u8], mark: u8) -> Option<f64> {
    if mark == b'.' {
        return parse_plain_number(cell);
    }
    let mut buffer = [0; 64];
    let swapped = buffer.get_mut(..cell.len())?;
    for (slot, &byte) in swapped.iter_mut().zip(cell) {
        // A point becomes a comma, which no plain number has.
        *slot = if byte == mark {
            b'.'
        } else if byte == b'.' {
            mark
        } else {
            byte
        };
    }
    parse_plain_number(swapped)
}

impl NumberStyle {
    /// The most tolerant style with the given decimal mark.
    pub fn tolerant(decimal_comma: bool) -> Self {
        Self { decimal_comma, grouped: true, ..Self::default() }
    }

    pub fn decimal_mark(&self) -> u8 {
        if self.decimal_comma { b',' } else { b'.' }
    }

    /// Whether the column holds percentages and `cell` is written as one.
    pub fn has_percent_sign(&self, cell: &[u8]) -> bool {
        self.unit.as_deref() == Some("%") && cell.contains(&b'%')
    }

    pub fn parse(&self, cell: &[u8]) -> Option<f64> {
        if let Some(value) = parse_with_mark(cell, self.decimal_mark()) {
            return Some(value);
        }
        if self.accepts_booleans {
            return parse_boolean_word(cell).map(f64::from);
        }
        let text = str::from_utf8(cell).ok()?;
        if text.contains(|c| FULL_WIDTH.contains(&c)) {
            let to_ascii = |c: char| if FULL_WIDTH.contains(&c) { c.nfkc().next().unwrap_or(c) } else { c };
            return self.parse(text.chars().map(to_ascii).collect::<String>().as_bytes());
        }
        let value = match &self.unit {
            Some(unit) => self.parse_signed(text.replacen(unit, "", 1).trim())?,
            None => self.parse_signed(text)?,
        };
        Some(if self.is_percentage_fraction && self.has_percent_sign(cell) { value / 100.0 } else { value })
    }

    /// Accountants write a negative number as `(5)` or `5-`, and typesetters use a minus sign of their own.
    fn parse_signed(&self, text: &str) -> Option<f64> {
        let strip_parentheses = || text.strip_prefix('(')?.strip_suffix(')');
        match text.strip_prefix(['-', '−', '–']).or_else(strip_parentheses).or_else(|| text.strip_suffix('-')) {
            Some(magnitude) => self.parse_magnitude(magnitude).map(|magnitude| -magnitude),
            None => self.parse_magnitude(text.strip_prefix('+').unwrap_or(text)),
        }
    }

    fn parse_magnitude(&self, text: &str) -> Option<f64> {
        let mark = char::from(self.decimal_mark());
        let other_mark = if self.decimal_comma { '.' } else { ',' };
        if !text.starts_with(|c: char| c.is_ascii_digit() || c == mark) {
            return None;
        }
        let (integer_part, fraction) = text.split_at(text.find(mark).unwrap_or(text.len()));
        let mut digits = String::with_capacity(text.len());
        if let Some(separator) = integer_part.chars().find(|&c| c == other_mark || " '’\u{a0}\u{202f}".contains(c)) {
            for (index, group) in integer_part.split(separator).enumerate() {
                let has_valid_length =
                    if index == 0 { group.len() <= 3 && !group.starts_with('0') } else { group.len() == 3 };
                if !(self.grouped && has_valid_length && group.bytes().all(|byte| byte.is_ascii_digit())) {
                    return None;
                }
                digits += group;
            }
        } else {
            digits += integer_part;
        }
        if let Some(fraction) = fraction.strip_prefix(mark) {
            digits.push('.');
            digits += fraction;
        }
        parse_plain_number(digits.as_bytes())
    }
}

/// Whether a cell is a number in some style.
pub(super) fn is_number(cell: &[u8]) -> bool {
    [false, true].into_iter().any(|comma| NumberStyle::tolerant(comma).parse(cell).is_some())
}

/// Whether a cell is a whole number with leading zeros, such as `007`.
pub(crate) fn is_padded_code(cell: &[u8]) -> bool {
    matches!(cell, [b'0', _, ..]) && cell.iter().all(u8::is_ascii_digit)
}

/// Returns the unit of a cell such as `$5`, `5%` or `5 kg`.
pub(super) fn find_unit(cell: &[u8]) -> Option<&str> {
    let text = str::from_utf8(cell).ok()?.trim_start_matches('-');
    let (number, unit) = match text.strip_prefix(CURRENCIES) {
        Some(number) => (number, &text[..text.len() - number.len()]),
        None => text.split_at(text.rfind(|c: char| c.is_ascii_digit())? + 1),
    };
    let is_separated = unit.starts_with(CURRENCIES) || unit.starts_with(['%', '°', ' ', '\u{a0}']);
    (is_separated && unit.len() <= 8 && is_number(number.trim().as_bytes())).then(|| unit.trim())
}

/// Whether a cell stands for a missing label.
pub(super) fn is_missing_label(cell: &[u8]) -> bool {
    MISSING_LABELS.iter().any(|spelling| spelling.as_bytes() == cell)
}

/// Whether a cell stands for a missing number. Words such as `none` do here, though they make good labels.
pub(super) fn is_missing_number(cell: &[u8]) -> bool {
    const SPELLINGS: [&str; 16] =
        ["na", "n/a", "n.a.", "#n/a", "nan", "-nan", "nat", "null", "none", "nil", "missing", "-", "--", "–", "—", "."];
    let has_missing_spelling = || SPELLINGS.iter().any(|spelling| spelling.as_bytes().eq_ignore_ascii_case(cell));
    !cell.last().is_some_and(u8::is_ascii_digit) && (is_missing_label(cell) || has_missing_spelling())
}
