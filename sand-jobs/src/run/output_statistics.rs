//! One output's spread in the float net, and the board's errors relative to that spread.

use super::deviation::ErrorAccumulator;

/// Limit on an output's largest error, as a fraction of its range.
const MAX_ERROR_FRACTION: f64 = 0.01;
/// Limit on its RMS error, as a fraction of its standard deviation; R² against the float net stays above 0.999. This
/// limit decides when a few extreme rows dominate the range.
const MAX_RMS_ERROR_FRACTION: f64 = 0.03;
/// An output whose range is below this fraction of its magnitude differs only by `f64` rounding, and is constant.
const CONSTANT_RANGE_FRACTION: f64 = 1e-13;

/// Running statistics of one output.
#[derive(Clone, Default)]
pub(super) struct OutputStatistics {
    pub errors: ErrorAccumulator,
    /// Table line of the largest error.
    pub max_error_line: u64,
    /// The first finite float value. The fields below are relative to it, so that a large offset does not cancel.
    origin: f64,
    min: f64,
    max: f64,
    sum: f64,
    squared_sum: f64,
    finite_count: u64,
}

/// Lower bounds on the scale against which an output's errors are judged.
#[derive(Clone, Copy, Default)]
pub(super) struct ScaleFloors {
    /// For every output: the scale that a classifier's probabilities share, or 0.
    pub shared: f64,
    /// For an output that is always zero: the largest magnitude of any output.
    pub always_zero: f64,
    /// The relative resolution of the results' number format. Rounding to it is not an error of the board.
    pub resolution: f64,
}

/// An output's errors relative to their limits.
#[derive(Clone, Copy, Default)]
pub(super) struct OutputAssessment {
    /// The scale against which the errors are judged; normally the output's range.
    pub scale: f64,
    /// The largest error that is accepted.
    pub tolerance: f64,
    /// The larger of the maximum and RMS errors, each divided by its limit. The output fails above 1.
    pub limit_ratio: f64,
}

impl OutputStatistics {
    /// Adds one row's values. Returns whether the error is this output's largest so far.
    #[inline]
    pub fn add(&mut self, board: f64, float: f64, line: u64) -> bool {
        if float.is_finite() {
            if self.finite_count == 0 {
                self.origin = float;
            }
            let value = float - self.origin;
            self.min = self.min.min(value);
            self.max = self.max.max(value);
            self.sum += value;
            self.squared_sum += value * value;
            self.finite_count += 1;
        }
        let is_largest = self.errors.add(board, float);
        if is_largest {
            self.max_error_line = line;
        }
        is_largest
    }

    /// The largest float value minus the smallest.
    pub fn range(&self) -> f64 {
        self.max - self.min
    }

    /// The largest absolute float value.
    pub fn magnitude(&self) -> f64 {
        (self.origin + self.min).abs().max((self.origin + self.max).abs())
    }

    fn standard_deviation(&self) -> f64 {
        let count = self.finite_count.max(1) as f64;
        (self.squared_sum / count - (self.sum / count).powi(2)).max(0.0).sqrt()
    }

    /// Compares the errors so far with this output's spread. A constant output is compared with its magnitude.
    pub fn assess(&self, floors: &ScaleFloors) -> OutputAssessment {
        let magnitude = self.magnitude();
        let is_constant = self.range() <= CONSTANT_RANGE_FRACTION * magnitude;
        let scale = match is_constant {
            true if magnitude == 0.0 => floors.always_zero,
            true => magnitude,
            false => self.range(),
        };
        let scale = scale.max(floors.shared);
        let rounding_error = floors.resolution * magnitude;
        let tolerance = (MAX_ERROR_FRACTION * scale).max(rounding_error);
        let mut limit_ratio = divide_by_tolerance(self.errors.deviation().max_error, tolerance);
        if !is_constant && floors.shared == 0.0 {
            let rms_tolerance = (MAX_RMS_ERROR_FRACTION * self.standard_deviation()).max(rounding_error);
            limit_ratio = limit_ratio.max(divide_by_tolerance(self.errors.rms_error(), rms_tolerance));
        }
        OutputAssessment { scale, tolerance, limit_ratio }
    }
}

/// Returns `error / tolerance`, which is 0 if there is no error, even for a tolerance of 0.
pub(super) fn divide_by_tolerance(error: f64, tolerance: f64) -> f64 {
    if error == 0.0 { 0.0 } else { error / tolerance }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assess(floats: impl IntoIterator<Item = f64>, error: f64) -> OutputAssessment {
        let mut statistics = OutputStatistics::default();
        for float in floats {
            statistics.add(float + error, float, 1);
        }
        statistics.assess(&ScaleFloors { always_zero: 50.0, ..Default::default() })
    }

    #[test]
    fn an_offset_does_not_widen_the_tolerance() {
        let floats = || (0..=100).map(|row| 1e9 + f64::from(row) / 100.0);
        assert!(assess(floats(), 0.005).limit_ratio < 1.0);
        assert!(assess(floats(), 0.02).limit_ratio > 1.0);
    }

    #[test]
    fn an_extreme_row_does_not_hide_errors_in_all_others() {
        // The error is 0.5% of the range, and about half of the standard deviation.
        let floats = (0..10_000).map(|row| if row == 0 { 100.0 } else { f64::from(row % 2) / 10.0 });
        assert!(assess(floats, 0.5).limit_ratio > 10.0);
    }

    #[test]
    fn a_constant_output_is_judged_against_its_magnitude() {
        assert_eq!(assess([-4.0; 3], 0.01).scale, 4.0);
        assert_eq!(assess([0.0; 3], 0.01).scale, 50.0);
    }
}
