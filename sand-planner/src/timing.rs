//! Measures the duration of an operation on this host.

use std::time::{Duration, Instant};

/// An operation is repeated for this long, and at least [`MIN_RUN_COUNT`] times.
const MEASUREMENT_DURATION: Duration = Duration::from_millis(400);
const MIN_RUN_COUNT: usize = 3;

/// Returns the median duration of `operation` in seconds, which is always positive, or its first error.
pub(crate) fn measure_median_seconds<E>(mut operation: impl FnMut() -> Result<(), E>) -> Result<f64, E> {
    let measurement_start = Instant::now();
    let mut durations = Vec::new();
    while durations.len() < MIN_RUN_COUNT || measurement_start.elapsed() < MEASUREMENT_DURATION {
        let start = Instant::now();
        operation()?;
        durations.push(start.elapsed());
    }
    durations.sort_unstable();
    Ok(durations[durations.len() / 2].as_secs_f64().max(1e-9))
}
