//! Absolute errors of the board against the float net.

use std::ops::Range;

use sand_net::Net;
use serde::Serialize;

/// Summary of absolute errors, in the units of the compared values.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Deviation {
    /// The largest absolute error.
    pub max_error: f64,
    /// The mean absolute error.
    pub mean_error: f64,
}

/// Running totals from which a [`Deviation`] is computed.
#[derive(Clone, Copy, Default)]
pub(super) struct ErrorAccumulator {
    max_error: f64,
    error_sum: f64,
    squared_error_sum: f64,
    count: u64,
}

impl ErrorAccumulator {
    /// Adds one pair of values. Returns whether its error is the largest so far.
    #[inline]
    pub fn add(&mut self, board: f64, float: f64) -> bool {
        let error = compute_error(board, float);
        self.error_sum += error;
        self.squared_error_sum += error * error;
        self.count += 1;
        let is_largest = error > self.max_error || self.count == 1;
        if is_largest {
            self.max_error = error;
        }
        is_largest
    }

    pub fn deviation(&self) -> Deviation {
        Deviation { max_error: self.max_error, mean_error: (self.error_sum / self.count as f64).min(f64::MAX) }
    }

    pub fn rms_error(&self) -> f64 {
        (self.squared_error_sum / self.count as f64).sqrt()
    }
}

/// Returns `|board - float|`, which is 0 for equal infinities and `f64::MAX` if it is not finite.
#[inline]
pub(super) fn compute_error(board: f64, float: f64) -> f64 {
    if board == float { 0.0 } else { (board - float).abs().min(f64::MAX) }
}

/// Returns the columns of a row of `width` outputs that are quantities. A Kohonen map's first column is a node index,
/// which is compared as a decision instead.
pub(super) fn get_measured_columns(net: &Net, width: usize) -> Range<usize> {
    usize::from(matches!(net, Net::Kohonen(_)) && width > 1)..width
}
