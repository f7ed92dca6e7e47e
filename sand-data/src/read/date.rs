//! Dates as seconds since 1970, and times of day as seconds since midnight. A time without a zone counts as UTC.

use jiff::civil::{Date, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;

use super::java_date::{JavaPattern, expand_two_digit_year};
use crate::preprocessor::Temporal;

/// The notation of one column's dates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum DateFormat {
    /// A `strptime` pattern for a day or a month, which a time may follow.
    Calendar(&'static str),
    /// A time without a date.
    TimeOfDay,
    /// A pattern that an ARFF header declares.
    Java(JavaPattern),
}

const FULL_DATE_PATTERNS: [&str; 14] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
];
/// Dates with a two-digit year, and months.
const SHORT_DATE_PATTERNS: [&str; 14] = [
    "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%m-%d-%y", "%y-%m-%d", "%d-%b-%y", "%d %b %y", "%Y-%m", "%Y/%m",
    "%m/%Y", "%b %Y", "%B %Y", "%b-%Y",
];
const TIME_PATTERNS: [&str; 4] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
const ZONE_PATTERNS: [&str; 5] = ["", "Z", " UTC", " %:z", " %z"];

impl Default for DateFormat {
    fn default() -> Self {
        Self::Calendar(FULL_DATE_PATTERNS[0])
    }
}

impl DateFormat {
    /// The formats with a day and a four-digit year, which nothing else resembles.
    pub fn full_formats() -> impl Iterator<Item = Self> {
        FULL_DATE_PATTERNS.into_iter().map(Self::Calendar)
    }

    /// The formats that codes, ratios and column names may also have.
    pub fn short_formats() -> impl Iterator<Item = Self> {
        SHORT_DATE_PATTERNS.into_iter().map(Self::Calendar).chain([Self::TimeOfDay])
    }

    /// The ISO 8601 format of `temporal`.
    pub fn default_for(temporal: Temporal) -> Self {
        if temporal == Temporal::Date { Self::default() } else { Self::TimeOfDay }
    }

    /// The pattern in words, such as `day/month/year`.
    pub fn describe(&self) -> String {
        let fields = [("%Y", "year"), ("%y", "year"), ("%m", "month"), ("%b", "month"), ("%B", "month"), ("%d", "day")];
        match self {
            Self::Calendar(pattern) => {
                fields.iter().fold(pattern.to_string(), |text, (field, word)| text.replace(field, word))
            }
            Self::TimeOfDay => "hour:minute".to_owned(),
            Self::Java(pattern) => pattern.text().to_owned(),
        }
    }

    pub fn temporal(&self) -> Temporal {
        match self {
            Self::Calendar(_) => Temporal::Date,
            Self::Java(pattern) if pattern.has_date() => Temporal::Date,
            Self::TimeOfDay | Self::Java(_) => Temporal::TimeOfDay,
        }
    }

    /// Whether a date begins with the day or with the month's number, if with either.
    pub fn day_first(&self) -> Option<bool> {
        match self {
            Self::Calendar(pattern) if pattern.contains("%m") && pattern.contains("%d") => {
                let day_first = pattern.starts_with("%d");
                (day_first || pattern.starts_with("%m")).then_some(day_first)
            }
            Self::Calendar(_) | Self::TimeOfDay => None,
            Self::Java(pattern) => pattern.day_first(),
        }
    }

    /// Returns the seconds since 1970 or since midnight; `None` if `cell` is not in this format.
    pub fn parse(&self, cell: &[u8]) -> Option<f64> {
        let (date, time_text) = match self {
            Self::Calendar(pattern) => match parse_date(pattern, cell)? {
                (date, []) => (date, None),
                (date, [b' ' | b'T', time_text @ ..]) => (date, Some(time_text)),
                _ => return None,
            },
            // `1:5` is a ratio.
            Self::TimeOfDay if cell.split(|&byte| byte == b':').nth(1)?.len() < 2 => return None,
            Self::TimeOfDay => (Date::constant(1970, 1, 1), Some(cell)),
            Self::Java(pattern) => return pattern.parse(cell),
        };
        let (time, offset) = time_text.map_or(Some((Time::midnight(), Offset::UTC)), parse_time)?;
        Some(offset.to_timestamp(date.to_datetime(time)).ok()?.as_duration().as_secs_f64())
    }
}

/// Parses the start of `cell`, and returns the date and the remaining bytes. A month stands for its first day.
fn parse_date<'a>(pattern: &str, cell: &'a [u8]) -> Option<(Date, &'a [u8])> {
    let (fields, length) = BrokenDownTime::parse_prefix(pattern, cell).ok()?;
    let (text, remaining) = cell.split_at(length);
    let mut year = fields.year()?;
    let is_plausible = if pattern.contains("%y") {
        year = expand_two_digit_year(year as u32 % 100) as i16;
        // `1.2.10` is a version and `1/2/3` a list. Only a date with slashes or a month's name may omit leading zeros.
        let has_two_digit_year = text.iter().rev().take_while(|byte| byte.is_ascii_digit()).count() == 2;
        has_two_digit_year && (text.len() == 8 || pattern.contains(['/', 'b']))
    } else if fields.day().is_none() {
        (1800..2200).contains(&year)
    } else {
        // A short year is more likely a version number or a day than the first millennium.
        year >= 1000
    };
    let date = Date::new(year, fields.month()?, fields.day().unwrap_or(1)).ok()?;
    is_plausible.then_some((date, remaining))
}

fn parse_time(text: &[u8]) -> Option<(Time, Offset)> {
    TIME_PATTERNS.iter().find_map(|pattern| {
        let (time, length) = BrokenDownTime::parse_prefix(pattern, text).ok()?;
        let zone = ZONE_PATTERNS.iter().find_map(|zone| BrokenDownTime::parse(zone, &text[length..]).ok())?;
        Some((time.to_time().ok()?, zone.offset().unwrap_or(Offset::UTC)))
    })
}
