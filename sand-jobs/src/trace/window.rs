//! The range of cycles that a trace covers.

use std::str::FromStr;

/// The half-open range of cycles from `start` to `end`. It is written `100..250`, and either bound may be omitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// The first cycle in the window.
    pub start: u64,
    /// The first cycle after the window.
    pub end: u64,
}

impl Window {
    /// Returns the first cycle of the window at or after `cycle`, or `u64::MAX` if there is none.
    pub(crate) fn find_next_cycle(&self, cycle: u64) -> u64 {
        if cycle >= self.end { u64::MAX } else { cycle.max(self.start) }
    }
}

impl Default for Window {
    fn default() -> Self {
        Self { start: 0, end: u64::MAX }
    }
}

impl FromStr for Window {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const SYNTAX: &str = "expected START..END in cycles, such as 100..250, 100.. or ..250";
        let parse_bound =
            |text: &str, default| if text.is_empty() { Ok(default) } else { text.parse().map_err(|_| SYNTAX) };
        let (start_text, end_text) = text.split_once("..").or(text.split_once(':')).ok_or(SYNTAX)?;
        let start = parse_bound(start_text.trim(), 0)?;
        let end = parse_bound(end_text.trim(), u64::MAX)?;
        if start < end {
            Ok(Self { start, end })
        } else {
            Err(format!("{start}..{end} is empty, since END is exclusive"))
        }
    }
}
