//! Parses the `key=values` lines of a FANN file.

use std::collections::HashMap;

use crate::ModelError;
use crate::error::{Result, invalid};

/// The maximum number of keys in a file. FANN writes about fifty.
const MAX_KEYS: usize = 1000;

/// The text after one key, and its line number from 1.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    line: usize,
    text: &'a str,
}

/// A file's fields, by the first word of their keys.
pub(super) struct Fields<'a>(HashMap<&'a str, Field<'a>>);

impl<'a> Fields<'a> {
    /// Checks the version line, and splits each other line into key and value.
    pub fn parse(text: &'a str) -> Result<Self> {
        let separator = if text.contains('\n') { '\n' } else { '\r' };
        let lines = text.split(separator).zip(1..).map(|(text, line)| Field { line, text: text.trim() });
        let mut lines = lines.filter(|field| !field.text.is_empty());
        lines.next().map_or(Ok(()), check_version)?;
        let mut fields = HashMap::new();
        for field in lines {
            let (key, text) = field.text.split_once('=').ok_or_else(|| field.to_error("expected key=value"))?;
            let key = key.split([' ', '\t', '(']).next().unwrap_or(key);
            if fields.insert(key, Field { text, ..field }).is_some() {
                return Err(field.to_error(format!("{key:.40} is given a second time")));
            }
            if fields.len() > MAX_KEYS {
                return Err(field.to_error(format!("the file has more than {MAX_KEYS} keys")));
            }
        }
        Ok(Self(fields))
    }

    pub fn get_optional(&self, key: &str) -> Option<Field<'a>> {
        self.0.get(key).copied()
    }

    pub fn get_required(&self, key: &str) -> Result<Field<'a>> {
        self.get_optional(key).ok_or_else(|| invalid!("the FANN file has no `{key}` line; it may be truncated"))
    }
}

fn check_version(field: Field) -> Result<()> {
    match field.text {
        "FANN_FLO_2.0" | "FANN_FLO_2.1" | "FANN_FLO_2.2" => Ok(()),
        version if version.starts_with("FANN_FIX") => Err(field.to_error(format!(
            "{version:.20} is FANN's fixed-point format; give the float file, which fann_save writes"
        ))),
        version => Err(field.to_error(format!(
            "the format {version:.20} is not FANN_FLO_2.0, 2.1 or 2.2; load the net in FANN 2 and save it again"
        ))),
    }
}

impl<'a> Field<'a> {
    /// Returns an error with `reason` at this field's line.
    pub fn to_error(self, reason: impl Into<String>) -> ModelError {
        ModelError::Line { line: self.line, reason: reason.into() }
    }

    /// FANN writes numbers in the program's locale, so `token` may have a decimal comma.
    fn parse_number(self, token: &str) -> Result<f64> {
        let number = token.parse().or_else(|_| token.replace(',', ".").parse::<f64>());
        let number = number.ok().filter(|number| number.is_finite());
        number.ok_or_else(|| {
            self.to_error(format!("\"{:.40}\" is not a finite number", token.escape_debug().to_string()))
        })
    }

    /// Parses the numbers in `text`. The first item is an error unless there are `expected_count` of them.
    fn parse_list(self, expected_count: usize, text: &'a str) -> impl Iterator<Item = Result<f64>> {
        let tokens = text.split_whitespace().map(|token| token.trim_end_matches(',')).filter(|token| !token.is_empty());
        let actual_count = tokens.clone().count();
        let count_error = (actual_count != expected_count)
            .then(|| Err(self.to_error(format!("expected {expected_count} numbers, found {actual_count}"))));
        count_error.into_iter().chain(tokens.map(move |token| self.parse_number(token)))
    }

    /// Parses the field as a list of `expected_count` numbers.
    pub fn parse_numbers(self, expected_count: usize) -> Result<Vec<f64>> {
        self.parse_list(expected_count, self.text).collect()
    }

    /// Converts `number`, which was read from this field, to a count, an index or a code.
    pub fn to_count(self, number: f64) -> Result<usize> {
        let count = number as u32;
        if f64::from(count) == number {
            Ok(count as usize)
        } else {
            Err(self.to_error(format!("{number} is not a count")))
        }
    }

    /// Parses the field as one non-negative integer.
    pub fn parse_count(self) -> Result<usize> {
        self.to_count(self.parse_numbers(1)?[0])
    }

    /// Parses the field as `expected_count` tuples such as `(3, 0.5)`. `item_name` is their plural name in errors.
    pub fn parse_tuples<const N: usize>(self, expected_count: usize, item_name: &str) -> Result<Vec<[f64; N]>> {
        let actual_count = self.text.matches(')').count();
        if actual_count != expected_count {
            let hint = if actual_count < expected_count { "; the file may be truncated" } else { "" };
            return Err(
                self.to_error(format!("there are {actual_count} {item_name} where {expected_count} are needed{hint}"))
            );
        }
        let parse_tuple = |text: &'a str| {
            let elements = text.trim().strip_prefix('(').and_then(|text| text.strip_suffix(')'));
            let elements =
                elements.ok_or_else(|| self.to_error(format!("the {item_name} are not all in parentheses")))?;
            let mut tuple = [0.0; N];
            for (element, number) in tuple.iter_mut().zip(self.parse_list(N, elements)) {
                *element = number?;
            }
            Ok(tuple)
        };
        self.text.split_inclusive(')').map(parse_tuple).collect()
    }
}
