//! The notation of a column's numbers or dates, as a model stores it.

use serde::{Deserialize, Serialize};

/// How a training column's numbers or dates were written. It resolves what another table leaves ambiguous.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notation {
    /// Whether the decimal mark was a comma.
    pub decimal_comma: bool,
    /// Whether there were thousands separators.
    pub grouped: bool,
    /// The unit or currency sign in the cells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// Whether dates began with the day or with the month, if with either.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day_first: Option<bool>,
    /// Whether the values are dates or times. A stored model may lack it although they are.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub temporal: Option<Temporal>,
}

/// What a column of dates or times counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Temporal {
    /// Seconds since 1970-01-01T00:00:00Z.
    Date,
    /// Seconds since midnight.
    TimeOfDay,
}

impl Temporal {
    /// Formats `seconds` in ISO 8601, in UTC and without fractions of a second.
    pub fn format_seconds(self, seconds: f64) -> String {
        match (self, jiff::Timestamp::from_second(seconds as i64)) {
            (Self::Date, Ok(instant)) => instant.to_string(),
            (Self::TimeOfDay, Ok(instant)) => instant.strftime("%H:%M:%S").to_string(),
            (_, Err(_)) => seconds.to_string(),
        }
    }
}
