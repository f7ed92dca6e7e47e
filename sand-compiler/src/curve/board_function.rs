//! An activation function in the board's terms: a ramp, a table, or their sum.

use libm::ldexp;
use sand_spec::cut::SLOPE_ONE;
use sand_spec::table::Segment;

use super::fit::TableFitter;
use super::profile::FunctionProfile;
use super::table::Table;
use crate::error::CompileError;
use crate::numeric::ceiling_exponent;

/// The minimum height of a discontinuity, relative to the function's magnitude. It exceeds the error of two segments.
const MIN_JUMP: f64 = 2.5e-2;

/// Which table to fit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TableChoice {
    /// A coarse table if one fits, and otherwise a fine one.
    Coarse,
    /// The same, but a bounded function's coarse table holds its distance from mid-range, which gains a bit.
    CentredCoarse,
    Fine,
}

/// `2^gain * (ramp(z) + table(z)) + offset`
#[derive(Clone, Debug)]
pub(crate) struct BoardFunction {
    pub name: String,
    /// The ramp's slopes below zero and above it, with 30 fraction bits.
    pub slopes: [i32; 2],
    pub gain: i32,
    pub offset: f64,
    pub table: Option<Table>,
}

impl BoardFunction {
    pub fn from_slopes(name: &str, slopes: [f64; 2]) -> Self {
        let max_slope = slopes[0].abs().max(slopes[1].abs());
        let gain = if max_slope == 0.0 { 0 } else { ceiling_exponent(max_slope * (1.0 - 1e-7)) };
        let slopes = slopes.map(|slope| (ldexp(slope, -gain).clamp(-1.0, 1.0) * f64::from(SLOPE_ONE)).round() as i32);
        Self { name: name.into(), slopes, gain, offset: 0.0, table: None }
    }

    pub fn fit(name: &str, function: &dyn Fn(f64) -> f64, choice: TableChoice) -> Result<Self, CompileError> {
        Self::fit_profiled(name, function, &FunctionProfile::new(function), choice)
    }

    pub(super) fn fit_profiled(
        name: &str,
        function: &dyn Fn(f64) -> f64,
        profile: &FunctionProfile,
        choice: TableChoice,
    ) -> Result<Self, CompileError> {
        let ramp = Self::from_slopes(name, profile.slopes);
        if profile.is_ramp() {
            return Ok(ramp);
        }
        let fitter = TableFitter { function, profile, gain: ramp.gain };
        let is_centred = choice == TableChoice::CentredCoarse && !ramp.has_ramp();
        let coarse = (choice != TableChoice::Fine).then(|| fitter.fit_coarse(is_centred)).flatten();
        let (table, offset) = coarse.unwrap_or_else(|| (fitter.fit_fine(), 0.0));
        if table.segments.iter().all(|segment| *segment == Segment::UNFITTED) {
            return Err(CompileError::Unfittable(name.into()));
        }
        Ok(Self { offset, table: Some(table), ..ramp })
    }

    pub fn has_ramp(&self) -> bool {
        self.slopes != [0, 0]
    }

    pub fn segments(&self) -> &[Segment] {
        self.table.as_ref().map_or(&[], |table| &table.segments)
    }

    /// The value at `z` without the board's rounding, or NaN where the table is unfitted.
    pub fn evaluate(&self, z: f64) -> f64 {
        let ramp = z * f64::from(self.slopes[usize::from(z >= 0.0)]) / f64::from(SLOPE_ONE);
        ldexp(ramp + self.table.as_ref().map_or(0.0, |table| table.evaluate(z)), self.gain) + self.offset
    }

    /// Whether two fitted segments disagree where they meet.
    pub(super) fn has_jump(&self, profile: &FunctionProfile) -> bool {
        self.table.as_ref().is_some_and(|table| {
            let step = ldexp(1.0, table.input_exponent);
            table.list_segment_starts(|_| true).any(|z| {
                let above = self.evaluate(z + step);
                (above - self.evaluate(z - step)).abs() > MIN_JUMP * profile.error_scale(above)
            })
        })
    }

    /// A phrase that gives the table's fitted range, if that is not every argument.
    pub fn describe_fitted_range(&self) -> Option<String> {
        let table = self.table.as_ref()?;
        let find_gap = |is_negative: bool| {
            let mut starts = table.list_segment_starts(|segment| *segment == Segment::UNFITTED);
            starts.find(|start| start.is_sign_negative() == is_negative)
        };
        let low = find_gap(true).map(|low| format!("down to {low:.4}"));
        let high = find_gap(false).map(|high| format!("up to {high:.4}"));
        let bounds: Vec<String> = low.into_iter().chain(high).collect();
        (!bounds.is_empty()).then(|| format!("{} is fitted from zero {}", self.name, bounds.join(" and ")))
    }
}
