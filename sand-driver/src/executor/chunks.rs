//! Divides a call's rows into chunks.

use std::ops::Range;

/// Divides `rows` into chunks of at most `chunk_patterns`.
#[inline(always)]
pub(crate) fn divide_rows(rows: Range<usize>, chunk_patterns: usize) -> impl Iterator<Item = Range<usize>> {
    // `step_by` would divide, which shows in the time of a one-pattern call.
    let mut start = rows.start;
    std::iter::from_fn(move || {
        let chunk = start..rows.end.min(start + chunk_patterns);
        start = chunk.end;
        (!chunk.is_empty()).then_some(chunk)
    })
}
