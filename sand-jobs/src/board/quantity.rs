//! Parses and formats counts, frequencies and memory sizes, alone or in lists and ranges.

use std::collections::HashSet;

/// The maximum number of values in a list, and of points in a sweep.
pub const MAX_VALUES: usize = 1_000_000;

/// The unit of a quantity, which determines its suffixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// `4`, `64K`
    Count,
    /// `50MHz`, `33.3M`, `1e8`; a bare number up to 4294 is in MHz.
    Hertz,
    /// `4096`, `64K` and `1M` in words, with K as 1024; or `128KB` in bytes.
    Words {
        /// The size of a word, in bytes.
        bytes: u32,
    },
}

impl Unit {
    /// Parses values and ranges, separated by commas or unambiguous spaces, and removes duplicates. A range is inclusive: `1..4` increments by
    /// one, `20MHz..60MHz:10MHz` adds a step, and `1..1024:x4` multiplies by a factor.
    ///
    /// # Errors
    /// If an entry is malformed or exceeds `u32::MAX`, or the list has more than [`MAX_VALUES`] values.
    pub fn parse_list(self, text: &str) -> Result<Vec<u32>, String> {
        let mut values = Vec::new();
        for entry in split_entries(text)? {
            match entry.split_once("..") {
                Some((start, remainder)) => values.extend(self.parse_range(start, remainder.trim_start_matches('='))?),
                None if entry.len() > 1 && entry.starts_with("00") => {
                    return Err("commas separate values; write thousands without them".into());
                }
                None => values.push(self.parse_value(entry)?),
            }
            if values.len() > MAX_VALUES {
                return Err(format!("a list has at most {MAX_VALUES} values; use a larger step"));
            }
        }
        let mut seen = HashSet::new();
        values.retain(|&value| seen.insert(value));
        Ok(values)
    }

    /// `remainder` is the text after `..`: the end, and optionally a colon and the step.
    fn parse_range(self, start_text: &str, remainder: &str) -> Result<Vec<u32>, String> {
        let default_step = if matches!(self, Self::Words { .. }) { "x2" } else { "1" };
        let (end_text, step) = remainder.split_once(':').unwrap_or((remainder, default_step));
        let first = self.parse_value(start_text)?;
        let last = self.parse_value(end_text)?;
        let (factor, increment) = match step.trim().strip_prefix(['x', 'X', '*']) {
            Some(factor) => (Self::Count.parse_value(factor)?, 0),
            None => (1, self.parse_value(step)?),
        };
        let get_next = |value: &u32| value.checked_mul(factor)?.checked_add(increment);
        if first > last || get_next(&first).is_some_and(|second| second <= first) {
            return Err("a range must be ascending, as in 1..4, 10..50:10 or 1..1024:x2".into());
        }
        Ok(std::iter::successors(Some(first), get_next)
            .take_while(|&value| value <= last)
            .take(MAX_VALUES + 1)
            .collect())
    }

    fn parse_value(self, text: &str) -> Result<u32, String> {
        let normalised = text.replace([' ', '_'], "").to_lowercase();
        let digits = normalised.trim_end_matches(char::is_alphabetic);
        let number: Option<f64> = digits.parse().ok();
        let value = number.and_then(|number| Some(number * self.get_multiplier(&normalised[digits.len()..], number)?));
        let text = text.trim();
        match value {
            Some(value) if value > f64::from(u32::MAX) => {
                Err(format!("{text:?} is too large; the maximum is {}", self.format_value(u32::MAX)))
            }
            Some(value) if value >= 0.0 && (self == Self::Hertz || value.fract() == 0.0) => Ok(value.round() as u32),
            _ => Err(format!("{text:?} is not {}", self.describe_syntax())),
        }
    }

    /// Returns the multiplier for the unit `suffix` after `number`, or `None` if the suffix is unknown.
    fn get_multiplier(self, suffix: &str, number: f64) -> Option<f64> {
        let get_exponent =
            |prefix: &str| ["", "k", "m", "g"].iter().position(|&known| known == prefix).map(|index| index as i32);
        let get_binary_multiplier =
            |prefix: &str| Some(1024f64.powi(get_exponent(prefix.strip_suffix('i').unwrap_or(prefix))?));
        match (self, suffix.strip_suffix('b')) {
            (Self::Hertz, _) if suffix.is_empty() && number * 1e6 <= f64::from(u32::MAX) => Some(1e6),
            (Self::Hertz, _) => Some(1000f64.powi(get_exponent(suffix.strip_suffix("hz").unwrap_or(suffix))?)),
            (Self::Words { bytes }, Some(prefix)) => Some(get_binary_multiplier(prefix)? / f64::from(bytes)),
            (Self::Words { .. }, None) => get_binary_multiplier(suffix.strip_suffix("words").unwrap_or(suffix)),
            (Self::Count, _) => get_binary_multiplier(suffix),
        }
    }

    fn describe_syntax(self) -> &'static str {
        match self {
            Self::Count => "a whole number",
            Self::Hertz => "a frequency such as 50MHz",
            Self::Words { .. } => "a size such as 64K (words) or 128KB (bytes)",
        }
    }

    /// Formats `value` for a report, in a form that [`parse_list`](Self::parse_list) accepts.
    pub fn format_value(self, value: u32) -> String {
        match self {
            Self::Hertz => format!("{} MHz", f64::from(value) / 1e6),
            Self::Words { .. } if value.is_multiple_of(1 << 20) => format!("{}M", value >> 20),
            Self::Words { .. } if value.is_multiple_of(1 << 10) => format!("{}K", value >> 10),
            _ => value.to_string(),
        }
    }
}

/// Splits a list at commas, and at spaces between numbers that do not separate thousands.
///
/// # Errors
/// If the spaces could be either, as in `64 128`.
fn split_entries(text: &str) -> Result<Vec<&str>, String> {
    let mut entries = Vec::new();
    for entry in text.split(',').map(str::trim) {
        let count_digits = |word: &str| word.bytes().take_while(u8::is_ascii_digit).count();
        let words: Vec<&str> = entry.split_whitespace().filter(|word| count_digits(word) > 0).collect();
        let is_grouped = |words: &[&str]| words[0].len() <= 3 && words[1..].iter().all(|word| count_digits(word) == 3);
        let is_range = entry.contains("..");
        if words.len() < 2 || (is_range && !has_space_between_digits(entry)) {
            entries.push(entry);
        } else if !is_range && !is_grouped(&words) && words.len() == entry.split_whitespace().count() {
            entries.extend(words);
        } else if is_grouped(&words) && words[1..].iter().any(|word| word.starts_with('0')) {
            entries.push(entry);
        } else {
            return Err(format!("{entry:?} could be one number or several; separate values with commas"));
        }
    }
    Ok(entries)
}

fn has_space_between_digits(text: &str) -> bool {
    let words: Vec<&[u8]> = text.split_whitespace().map(str::as_bytes).collect();
    words.windows(2).any(|pair| pair[0][pair[0].len() - 1].is_ascii_digit() && pair[1][0].is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_supported_spelling_gives_the_same_value() {
        for text in ["50", "50MHz", "50 mhz", "50M", "5e7", "50_000_000", "0.05GHz", "50000kHz"] {
            assert_eq!(Unit::Hertz.parse_list(text), Ok(vec![50_000_000]), "{text}");
        }
        for text in ["65536", "64K", "64Ki", "64k words", "128KB", "128 KiB", "131072B"] {
            assert_eq!(Unit::Words { bytes: 2 }.parse_list(text), Ok(vec![65536]), "{text}");
        }
    }

    #[test]
    fn ranges_include_both_ends_and_duplicates_are_removed() {
        assert_eq!(Unit::Count.parse_list("1..3,2,8..64:x4,10..30:10"), Ok(vec![1, 2, 3, 8, 32, 10, 20, 30]));
        assert_eq!(Unit::Words { bytes: 2 }.parse_list("1K..4K"), Ok(vec![1024, 2048, 4096]));
    }

    #[test]
    fn spaces_separate_values_unless_they_could_separate_thousands() {
        assert_eq!(Unit::Count.parse_list("1 4 16"), Ok(vec![1, 4, 16]));
        assert_eq!(Unit::Hertz.parse_list("25MHz 50MHz, 50 000 000"), Ok(vec![25_000_000, 50_000_000]));
        for text in ["64 128", "25 MHz 50 MHz", "1..4 8"] {
            assert!(Unit::Hertz.parse_list(text).is_err_and(|error| error.contains("commas")), "{text}");
        }
    }

    #[test]
    fn malformed_and_oversized_lists_are_rejected() {
        for text in ["", "1,", "1,000", "-1", "1.5", "nan", "inf", "4..1", "1..4:0", "0..4:x2", "1..4e9", "5e9", "1Q"] {
            assert!(Unit::Count.parse_list(text).is_err(), "{text}");
        }
    }
}
