//! A column of a table that is being read: its name, its type and how its cells are parsed.

use std::collections::HashSet;

use super::date::DateFormat;
use super::number::NumberStyle;
use super::number_check::NumberCheck;
use crate::error::DataErrorKind::{LimitExceeded, Malformed};
use crate::error::{DataError, Result};
use crate::names::format_placeholder;
use crate::preprocessor::{Notation, Temporal};
use crate::wording::quote;

const MAX_COLUMNS: usize = 1 << 20;

/// What a column's cells are read as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// Numbers.
    Number,
    /// Dates, as seconds since 1970, or times of day, as seconds since midnight.
    Date,
    /// Labels or free text.
    Text,
    /// Only missing cells so far. The first value determines the kind.
    #[default]
    Empty,
}

/// The facts about a column, other than its values, on which its role depends.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ColumnTraits {
    /// The user said that it holds categories.
    pub is_forced_nominal: bool,
    /// The model that training starts from takes it as an input.
    pub is_model_input: bool,
    /// An ARFF header lists its categories.
    pub has_declared_categories: bool,
    /// It holds dates that can be read in more than one order.
    pub has_ambiguous_dates: bool,
    /// The header leaves it and every column before it unnamed, as pandas and R do with a row index.
    pub is_unnamed_prefix: bool,
    /// Its cells are not parsed.
    pub is_skipped: bool,
}

/// A column of a table that is being read.
#[derive(Clone, Debug, Default)]
pub struct Column {
    /// The column's name, which is unique in its table.
    pub name: String,
    /// What its cells are read as.
    pub kind: Kind,
    /// The categories that an ARFF header declares.
    pub declared: Vec<String>,
    pub(crate) traits: ColumnTraits,
    /// Whether the sample has codes such as `007`.
    pub(crate) has_padded_codes: bool,
    /// Whether the sample holds only `true`, `false`, `yes` and `no`.
    pub(crate) has_boolean_words: bool,
    /// Whether it is the first column of a table without a header, and its sample looks like row numbers.
    pub(crate) has_row_numbers: bool,
    /// Whether the sample has few distinct numbers, of which two differ only in trailing zeros: `1.1` and `1.10`.
    pub(super) has_trailing_zero_variants: bool,
    /// Whether all its text is quoted, so that a quoted `"NA"` is a label.
    pub(super) has_quoted_labels: bool,
    /// Whether neither the table nor the user determines the decimal mark.
    pub(super) is_decimal_mark_undetermined: bool,
    /// The upper quartile of the magnitudes of its first numbers, if the format has a sample.
    pub(super) typical_magnitude: Option<f64>,
    /// The formats that parse its dates equally well.
    pub(super) date_candidates: Vec<DateFormat>,
    pub(super) date_format: DateFormat,
    pub(super) style: NumberStyle,
    pub(super) check: Option<NumberCheck>,
    pub(super) keeps_text: bool,
    /// An error found in the header or the sample, which is reported only if the column is parsed as numbers or dates.
    pub(super) deferred_error: Option<Box<DataError>>,
}

impl Column {
    pub(super) fn new(name: String, kind: Kind) -> Self {
        Self { name, kind, ..Self::default() }
    }

    /// The notation of its cells, as a model stores it.
    pub(crate) fn notation(&self) -> Notation {
        match self.kind {
            Kind::Number => Notation {
                decimal_comma: self.style.decimal_comma,
                grouped: self.style.grouped,
                unit: self.style.unit.clone().filter(|_| !self.style.is_percentage_fraction),
                day_first: None,
                temporal: (self.check == Some(NumberCheck::Timestamp)).then_some(Temporal::Date),
            },
            Kind::Date => Notation {
                day_first: self.date_format.day_first(),
                temporal: Some(self.date_format.temporal()),
                ..Notation::default()
            },
            Kind::Text | Kind::Empty => Notation::default(),
        }
    }
}

pub(crate) fn check_column_count(column_count: usize) -> Result<()> {
    match column_count {
        0 => Err(Malformed.with_cause("the table has no columns")),
        1..=MAX_COLUMNS => Ok(()),
        _ => Err(LimitExceeded
            .with_cause(format!("the table has {column_count} columns, more than the limit of {MAX_COLUMNS}"))),
    }
}

/// Numbers the empty `names`, and renames duplicates. Returns a note for each renamed column.
pub(crate) fn make_names_distinct<'a>(names: impl Iterator<Item = &'a mut String>) -> Vec<String> {
    let mut used_names = HashSet::new();
    let mut notes = Vec::new();
    for (index, name) in names.enumerate() {
        if name.is_empty() {
            *name = format_placeholder(index);
        }
        while !used_names.insert(name.clone()) {
            *name = format!("{name} ({})", index + 1);
            notes.push(format!("column {} repeats a name, so it is called {}", index + 1, quote(&*name)));
        }
    }
    notes
}
