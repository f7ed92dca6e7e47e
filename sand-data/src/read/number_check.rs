//! Refuses a plain number in a column whose values are expected in another notation.

use std::ops::Range;

use sand_remedy::remedy;

use crate::error::DataErrorKind::{Ambiguous, ModelMismatch};
use crate::error::Result;

/// Magnitudes that are taken as seconds since 1970: the years 1973 to 5138. Spreadsheet serials and `20240331` are
/// smaller, and milliseconds are larger.
const TIMESTAMP_MAGNITUDES: Range<f64> = 1e8..1e11;

/// What a plain number in a column must satisfy.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum NumberCheck {
    /// The model learned dates, so it must be seconds since 1970.
    Timestamp,
    /// The column holds percentages, so without a `%` it must be too large to be a fraction.
    Percentage {
        /// The largest magnitude that could be a fraction.
        max_fraction: f64,
    },
    /// The model learned two boolean categories, so it must be 0 or 1.
    Boolean,
}

impl NumberCheck {
    /// Checks a `value` that was written without a unit.
    pub fn apply(self, value: f64) -> Result<()> {
        match self {
            Self::Timestamp if !TIMESTAMP_MAGNITUDES.contains(&value.abs()) => Err(ModelMismatch
                .with_cause(format!(
                    "the model learned dates, but {value} is a number, such as a spreadsheet's day count"
                ))
                .with_remedy(remedy!("write the dates as year-month-day, or as seconds since 1970"))),
            Self::Percentage { max_fraction } if value != 0.0 && value.abs() <= max_fraction => Err(Ambiguous
                .with_cause(format!("percentages are expected, and {value} may be a fraction or a percentage"))
                .with_remedy(remedy!("write each with a % sign, such as 25% for the fraction 0.25"))),
            Self::Boolean if value != 0.0 && value != 1.0 => Err(ModelMismatch
                .with_cause(format!("the model learned true and false, but {value} is neither 1 nor 0"))
                .with_remedy(remedy!("write true or false, yes or no, or 1 or 0"))),
            _ => Ok(()),
        }
    }
}
