//! Dates in the patterns of Java's `SimpleDateFormat`, which ARFF uses, with English names.

use jiff::civil::{Date, Time};
use jiff::tz::Offset;

const LETTERS: &[u8] = b"yMLDdEuHkKhamsSzZX";
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
/// The first of the hundred years that two digits stand for. Java's moves with the clock, but a table must read the
/// same every year.
const CENTURY_START: u32 = 1950;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Part {
    Literal(u8),
    /// A letter, and how often it is repeated.
    Field(u8, usize),
}

impl Part {
    fn is_number(self) -> bool {
        match self {
            Self::Field(b'M' | b'L', count) => count < 3,
            Self::Field(letter, _) => !b"EazZX".contains(&letter),
            Self::Literal(_) => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct JavaPattern {
    text: String,
    parts: Vec<Part>,
}

/// The fields parsed so far.
struct Fields {
    year: u32,
    month: u32,
    day: u32,
    day_of_year: Option<u32>,
    hour_of_day: Option<u32>,
    hour_of_half: u32,
    is_afternoon: bool,
    minute: u32,
    second: u32,
    millisecond: u32,
    offset: Offset,
}

impl JavaPattern {
    /// `None` if it has a letter that is not supported.
    pub fn new(text: &str) -> Option<Self> {
        let mut parts = Vec::new();
        let mut is_quoted = false;
        for run in text.as_bytes().chunk_by(|a, b| a == b) {
            match (run[0], run.len()) {
                (b'\'', count) => {
                    parts.extend(std::iter::repeat_n(Part::Literal(b'\''), count / 2));
                    is_quoted ^= count % 2 == 1;
                }
                (byte, _) if is_quoted || !byte.is_ascii_alphabetic() => {
                    parts.extend(run.iter().copied().map(Part::Literal))
                }
                (letter, count) => parts.push(LETTERS.contains(&letter).then_some(Part::Field(letter, count))?),
            }
        }
        (!is_quoted).then(|| Self { text: text.to_owned(), parts })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether it has a field of the year, month or day.
    pub fn has_date(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Field(letter, _) if b"yMLDd".contains(letter)))
    }

    /// Whether a date begins with the day or with the month's number, if with either.
    pub fn day_first(&self) -> Option<bool> {
        match self.parts.first()? {
            Part::Field(b'M', 1 | 2) => Some(false),
            Part::Field(b'd', _) if self.parts.iter().any(|part| matches!(part, Part::Field(b'M', 1 | 2))) => {
                Some(true)
            }
            _ => None,
        }
    }

    /// Seconds since 1970. As in Java, text after the pattern's end is ignored.
    pub fn parse(&self, mut cell: &[u8]) -> Option<f64> {
        let mut fields = Fields::EPOCH;
        for (index, &part) in self.parts.iter().enumerate() {
            match part {
                Part::Literal(byte) => cell = cell.strip_prefix(&[byte])?,
                Part::Field(letter, count) if part.is_number() => {
                    // The count of letters matters only where another number follows at once.
                    let precedes_number = self.parts.get(index + 1).is_some_and(|next| next.is_number());
                    cell = cell.trim_ascii_start();
                    let (value, digits) = take_number(&mut cell, if precedes_number { count } else { usize::MAX })?;
                    let is_short_year = letter == b'y' && count <= 2 && digits == 2;
                    fields.set(letter, if is_short_year { expand_two_digit_year(value) } else { value })?;
                }
                Part::Field(letter, _) => {
                    cell = cell.trim_ascii_start();
                    match letter {
                        b'M' | b'L' => fields.month = take_name(&mut cell, &MONTHS)? + 1,
                        b'E' => _ = take_name(&mut cell, &WEEKDAYS)?,
                        b'a' => fields.is_afternoon = take_name(&mut cell, &["AM", "PM"])? == 1,
                        _ => fields.offset = take_zone(&mut cell)?,
                    }
                }
            }
        }
        fields.to_seconds()
    }
}

impl Fields {
    const EPOCH: Self = Self {
        year: 1970,
        month: 1,
        day: 1,
        day_of_year: None,
        hour_of_day: None,
        hour_of_half: 0,
        is_afternoon: false,
        minute: 0,
        second: 0,
        millisecond: 0,
        offset: Offset::UTC,
    };

    fn set(&mut self, letter: u8, value: u32) -> Option<()> {
        match (letter, value) {
            (b'y', _) => self.year = value,
            (b'M' | b'L', _) => self.month = value,
            (b'd', _) => self.day = value,
            (b'D', _) => self.day_of_year = Some(value),
            (b'u', 1..=7) => {}
            (b'H', 0..=23) | (b'k', 1..=24) => self.hour_of_day = Some(value % 24),
            (b'K', 0..=11) | (b'h', 1..=12) => self.hour_of_half = value % 12,
            (b'm', _) => self.minute = value,
            (b's', _) => self.second = value,
            // A count, not a fraction: `1.5` is a second and 5 ms.
            (b'S', 0..=999) => self.millisecond = value,
            _ => return None,
        }
        Some(())
    }

    fn to_seconds(&self) -> Option<f64> {
        let to_i8 = |value: u32| i8::try_from(value).ok();
        let mut date = Date::new(self.year.try_into().ok()?, to_i8(self.month)?, to_i8(self.day)?).ok()?;
        if let Some(day) = self.day_of_year {
            date = date.with().day_of_year(day.try_into().ok()?).build().ok()?;
        }
        let hour = self.hour_of_day.unwrap_or(self.hour_of_half + 12 * u32::from(self.is_afternoon));
        let nanoseconds = self.millisecond as i32 * 1_000_000;
        let time = Time::new(to_i8(hour)?, to_i8(self.minute)?, to_i8(self.second)?, nanoseconds).ok()?;
        Some(self.offset.to_timestamp(date.to_datetime(time)).ok()?.as_duration().as_secs_f64())
    }
}

/// Returns the year from 1950 to 2049 that ends in the two `digits`.
pub(super) fn expand_two_digit_year(digits: u32) -> u32 {
    CENTURY_START + (digits + 100 - CENTURY_START % 100) % 100
}

/// Consumes a number of at most `limit` digits. Returns its value and its number of digits.
fn take_number(cell: &mut &[u8], limit: usize) -> Option<(u32, usize)> {
    let digits = cell.iter().take(limit).take_while(|byte| byte.is_ascii_digit()).count();
    Some((str::from_utf8(cell.split_off(..digits)?).ok()?.parse().ok()?, digits))
}

/// Consumes one of `names` or its first three letters, in any case, and returns its index.
fn take_name(cell: &mut &[u8], names: &[&str]) -> Option<u32> {
    let (index, length) = names.iter().zip(0..).find_map(|(name, index)| {
        let matches = |&length: &usize| {
            cell.get(..length).is_some_and(|start| start.eq_ignore_ascii_case(&name.as_bytes()[..length]))
        };
        Some((index, [name.len(), name.len().min(3)].into_iter().find(matches)?))
    })?;
    cell.split_off(..length).map(|_| index)
}

/// Consumes a zone such as `Z`, `UTC`, `+02`, `-0530` or `GMT+5:30`. Other names are ambiguous, and are rejected.
fn take_zone(cell: &mut &[u8]) -> Option<Offset> {
    let is_named = take_name(cell, &["Z", "UTC", "GMT"]).is_some();
    let sign = match cell.first() {
        Some(b'+') => 1,
        Some(b'-') => -1,
        _ => return is_named.then_some(Offset::UTC),
    };
    *cell = &cell[1..];
    let hours = take_number(cell, 2)?.0;
    if let [b':', remaining @ ..] = cell {
        *cell = remaining;
    }
    let minutes = take_number(cell, 2).map_or(0, |(minutes, _)| minutes);
    Offset::from_seconds(sign * 60 * (60 * hours + minutes) as i32).ok().filter(|_| hours < 24 && minutes < 60)
}
