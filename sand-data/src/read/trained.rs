//! Reads a column in the notation that a model learned: converts what is unambiguous, and refuses the rest.

use sand_remedy::remedy;

use super::column::{Column, Kind};
use super::date::DateFormat;
use super::number_check::NumberCheck;
use crate::error::DataErrorKind::{Ambiguous, ModelMismatch};
use crate::error::Result;
use crate::label_index::index_booleans;
use crate::preprocessor::{Notation, Temporal};
use crate::wording::quote;

/// The number of standard deviations from the training mean beyond which a reading of a column is implausible.
const MAX_PLAUSIBLE_DEVIATIONS: f64 = 10.0;
/// The largest `|mean| + deviation` of a column of fractions.
const MAX_FRACTION_MAGNITUDE: f64 = 1.25;

/// What a model learned of a numeric column.
#[derive(Clone, Copy)]
pub(crate) struct LearnedColumn<'a> {
    /// `None` for plain numbers.
    pub notation: Option<&'a Notation>,
    /// The training mean, or 0 if the model does not standardise.
    pub offset: f64,
    /// The training deviation, or 1 if the model does not standardise.
    pub scale: f64,
}

impl LearnedColumn<'_> {
    fn has_statistics(&self) -> bool {
        (self.offset, self.scale) != (0.0, 1.0)
    }

    fn max_plausible_magnitude(&self) -> f64 {
        self.offset.abs() + MAX_PLAUSIBLE_DEVIATIONS * self.scale
    }

    /// Whether the statistics are those of a column of zeros and ones, or are unknown.
    fn may_be_binary(&self) -> bool {
        let bernoulli_variance = self.offset * (1.0 - self.offset);
        (self.scale * self.scale - bernoulli_variance).abs() < 1e-6 || (bernoulli_variance == 0.0 && self.scale == 1.0)
    }

    /// Whether the statistics are those of seconds since 1970, or are unknown.
    fn may_be_timestamps(&self) -> bool {
        !self.has_statistics() || (1e6..1e11).contains(&(self.offset.abs() + self.scale))
    }
}

impl Column {
    /// Reads the column as labels that are looked up in `categories`.
    pub(super) fn adopt_categories(&mut self, categories: &[String]) {
        self.kind = Kind::Text;
        let are_words = categories.iter().all(|category| category.parse::<f64>().is_err());
        let is_boolean = are_words && index_booleans(categories).iter().all(Option::is_some);
        self.check = is_boolean.then_some(NumberCheck::Boolean);
    }

    /// Reads the column as numbers or dates in the `learned` notation. Updates `notes` with what that changes.
    pub(super) fn adopt_notation(&mut self, learned: LearnedColumn, notes: &mut Vec<String>) -> Result<()> {
        let plain = Notation::default();
        let notation = learned.notation.unwrap_or(&plain);
        self.adopt_decimal_mark(notation, notes);
        self.adopt_date_order(notation, notes)?;
        self.adopt_unit(notation, learned, notes)?;
        self.adopt_temporal(notation, learned)?;
        if self.has_boolean_words && self.kind == Kind::Text && learned.may_be_binary() {
            self.style.accepts_booleans = true;
            notes.push(format!("in {}, true or yes counts as 1, and false or no as 0", quote(&self.name)));
        }
        if self.kind != Kind::Date {
            self.kind = Kind::Number;
        }
        Ok(())
    }

    fn adopt_decimal_mark(&mut self, notation: &Notation, notes: &mut Vec<String>) {
        if self.is_decimal_mark_undetermined && (notation.decimal_comma || notation.grouped) {
            if self.style.decimal_comma != notation.decimal_comma {
                let mark = if notation.decimal_comma { "comma" } else { "point" };
                notes.push(format!("{} is read with a decimal {mark}, as in training", quote(&self.name)));
            }
            self.style.decimal_comma = notation.decimal_comma;
            self.style.grouped |= notation.grouped;
            self.deferred_error = None;
        }
    }

    fn adopt_date_order(&mut self, notation: &Notation, notes: &mut Vec<String>) -> Result<()> {
        let has_learned_order =
            |format: &&DateFormat| notation.day_first.is_some() && format.day_first() == notation.day_first;
        match self.date_candidates.iter().find(has_learned_order) {
            Some(format) if self.traits.has_ambiguous_dates || *format != self.date_format => {
                let name = quote(&self.name);
                let superseded = [format!("{name} may be "), format!("{name} holds dates ")];
                notes.retain(|note| !superseded.iter().any(|prefix| note.starts_with(prefix)));
                notes.push(format!("{name} holds dates, read as in training ({})", format.describe()));
                self.kind = Kind::Date;
                self.date_format = format.clone();
                self.traits.has_ambiguous_dates = false;
                Ok(())
            }
            None if self.traits.has_ambiguous_dates => Err(Ambiguous
                .with_cause("its dates may be day first or month first")
                .with_remedy(remedy!("write them as year-month-day"))),
            _ => Ok(()),
        }
    }

    fn adopt_unit(&mut self, notation: &Notation, learned: LearnedColumn, notes: &mut Vec<String>) -> Result<()> {
        match (self.style.unit.as_deref(), notation.unit.as_deref()) {
            (Some(actual), Some(expected)) if actual != expected => {
                let cause = format!("is in {}, but the model learned it in {}", quote(actual), quote(expected));
                return Err(ModelMismatch.with_cause(cause).with_remedy(remedy!("convert the column")));
            }
            (None, Some("%")) => {
                let max_fraction =
                    if learned.has_statistics() { learned.max_plausible_magnitude() / 100.0 } else { 1.0 };
                let are_percentages = self.typical_magnitude.is_some_and(|magnitude| magnitude > max_fraction);
                self.check = (!are_percentages).then_some(NumberCheck::Percentage { max_fraction });
            }
            (Some("%"), None)
                if learned.has_statistics() && learned.offset.abs() + learned.scale <= MAX_FRACTION_MAGNITUDE =>
            {
                if !self.typical_magnitude.is_some_and(|magnitude| magnitude > learned.max_plausible_magnitude()) {
                    return Err(Ambiguous
                        .with_cause("holds percentages, but the model learned numbers that may have been fractions")
                        .with_remedy(remedy!("write the column without % signs, as in training")));
                }
                self.style.is_percentage_fraction = true;
                self.check = None;
                notes.push(format!("the percentages in {} count as fractions, as in training", quote(&self.name)));
            }
            _ => {}
        }
        self.style.unit = self.style.unit.take().or_else(|| notation.unit.clone());
        Ok(())
    }

    fn adopt_temporal(&mut self, notation: &Notation, learned: LearnedColumn) -> Result<()> {
        let actual = (self.kind == Kind::Date).then(|| self.date_format.temporal());
        // A stored model may lack `temporal`; its other notation or its statistics then show the dates.
        let may_have_learned_dates = notation.day_first.is_some()
            || learned.may_be_timestamps()
            || matches!(self.date_format, DateFormat::Java(_));
        match (actual, notation.temporal) {
            (None, None) => {}
            (None, Some(Temporal::Date)) if self.kind == Kind::Number => self.check = Some(NumberCheck::Timestamp),
            // Any cell that is not in the default format of that type is then reported.
            (None, Some(expected)) if self.kind != Kind::Number => {
                self.kind = Kind::Date;
                self.date_format = DateFormat::default_for(expected);
            }
            (Some(actual), Some(expected)) if actual == expected => {}
            (Some(Temporal::Date), None) if may_have_learned_dates => {}
            (Some(Temporal::TimeOfDay), None) if matches!(self.date_format, DateFormat::Java(_)) => {}
            (actual, expected) => {
                let describe = |temporal| match temporal {
                    Some(Temporal::Date) => "dates",
                    Some(Temporal::TimeOfDay) => "times of day",
                    None => "plain numbers",
                };
                let cause = format!("holds {}, but the model learned {}", describe(actual), describe(expected));
                return Err(ModelMismatch.with_cause(cause).with_remedy(remedy!("write the column as in training")));
            }
        }
        Ok(())
    }
}
