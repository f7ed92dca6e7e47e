//! Fits a table's cubics, and verifies them with the board's own arithmetic.

use libm::ldexp;
use sand_spec::arithmetic::WIDE_MAX;
use sand_spec::table::{COARSE_OUTPUT_SHIFT, Segment, TableKind};

use super::profile::{FunctionProfile, MIN_SAMPLE};
use super::table::Table;
use crate::numeric::ceiling_exponent;

/// The error allowed, relative to the function's size.
const TOLERANCE: f64 = 5e-4;
/// The same in an isolated segment that holds a corner or a small jump, which no cubic can follow.
const CORNER_TOLERANCE: f64 = 1e-2;
/// The points at which each segment is verified.
const CHECK_COUNT: u32 = 16;
/// A fine table's maximum input range, as a power of two.
const MAX_FINE_RANGE: i32 = 16;
/// Its range for a function without straight tails.
const DEFAULT_FINE_RANGE: i32 = 14;
/// A fine table holds values up to two to this power, so that its steps stay below the tolerance.
const FINE_VALUE_BITS: i32 = 15;
/// The positive Chebyshev nodes of a cubic: cos(π/8) and cos(3π/8).
const NODES: [f64; 2] = [0.923_879_532_511_286_7, 0.382_683_432_365_089_8];

pub(super) struct TableFitter<'a> {
    pub function: &'a dyn Fn(f64) -> f64,
    pub profile: &'a FunctionProfile,
    pub gain: i32,
}

impl TableFitter<'_> {
    /// A coarse table and its offset, if one fits everywhere.
    pub fn fit_coarse(&self, centred: bool) -> Option<(Table, f64)> {
        let [below, above] = self.profile.find_tail_starts();
        let range = below?.max(above?);
        let (min, max) = self.profile.find_extremes(range);
        // A function that reaches 1 gets the words up to 32767 / 32768, and its offset is a whole number of steps.
        let step_for = |size: f64| ceiling_exponent((size * 0.9999).max(1e-300)) - 15;
        let (offset, step) = if centred {
            let step = step_for((max - min) / 2.0);
            (ldexp(ldexp((min + max) / 2.0, -step).round(), step), step)
        } else {
            (0.0, step_for(min.abs().max(max.abs())))
        };
        let table = self.interpolate(TableKind::Coarse, range - 15, step - COARSE_OUTPUT_SHIFT, offset);
        self.measure_errors(&table, offset).iter().all(|&error| error <= TOLERANCE).then_some((table, offset))
    }

    /// A fine table, with the segments that do not fit marked.
    pub fn fit_fine(&self) -> Table {
        let ranges = self.profile.find_tail_starts().map(|range| range.filter(|&range| range <= MAX_FINE_RANGE));
        let range = ranges.map(|range| range.unwrap_or(DEFAULT_FINE_RANGE)).into_iter().fold(i32::MIN, i32::max);
        let (min, max) = self.profile.find_extremes(range);
        let value_bits = ceiling_exponent(min.abs().max(max.abs()).max(1e-300)).min(FINE_VALUE_BITS);
        let mut table = self.interpolate(TableKind::Fine, range - 30, value_bits - 29, 0.0);

        let errors = self.measure_errors(&table, 0.0);
        let side = errors.len() / 2;
        let fits = |index: usize| errors[index] <= TOLERANCE;
        for (index, segment) in table.segments.iter_mut().enumerate() {
            let is_inner = (1..side - 1).contains(&(index % side));
            let is_corner = is_inner && errors[index] <= CORNER_TOLERANCE && fits(index - 1) && fits(index + 1);
            if !fits(index) && !is_corner {
                *segment = Segment::UNFITTED;
            }
        }
        table
    }

    /// Interpolates each segment at its Chebyshev nodes. An output step is `2^step`, the gain included.
    fn interpolate(&self, kind: TableKind, input_exponent: i32, step: i32, offset: f64) -> Table {
        let (coefficient_step, limit) = match kind {
            TableKind::Coarse => (step + COARSE_OUTPUT_SHIFT, i16::MAX.into()),
            TableKind::Fine => (step, WIDE_MAX),
        };
        let segment = |index| {
            let (start, end) = kind.span(index);
            let at = |t: f64| {
                let z = ldexp(start + (end - start) * (t + 1.0) / 2.0, input_exponent);
                ldexp((self.function)(z) - self.profile.ramp(z) - offset, -coefficient_step)
            };
            // A cubic's even and odd parts are straight lines in t².
            let [(even_a, odd_a), (even_b, odd_b)] = NODES.map(|t| {
                let (right, left) = (at(t), at(-t));
                ((right + left) / 2.0, (right - left) / (2.0 * t))
            });
            let [a, b] = NODES.map(|t| t * t);
            let (c2, c3) = ((even_a - even_b) / (a - b), (odd_a - odd_b) / (a - b));
            Segment([even_b - c2 * b, odd_b - c3 * b, c2, c3].map(|c| (c.round() as i32).clamp(-limit - 1, limit)))
        };
        let mut segments: Vec<Segment> = (0..kind.segments()).map(segment).collect();

        // Callers expect tanh(0) to be 0, so that point is made exact where it is already near.
        let zero = kind.locate(0);
        let actual = ldexp(kind.evaluate(&segments[zero.index], zero.fraction).unwrap_or(0).into(), step);
        let correction = ldexp((self.function)(0.0) - offset - actual, -coefficient_step).round();
        if correction.abs() <= 3.0 {
            let constant = &mut segments[zero.index].0[0];
            *constant = (*constant + correction as i32).clamp(-limit - 1, limit);
        } else if kind == TableKind::Fine
            && correction.is_finite()
            && ldexp(kind.span(0).1, input_exponent) < MIN_SAMPLE
        {
            // A jump at zero, as a step or a sign has. The first segment is so short that it can stand for that point.
            let value = ldexp((self.function)(0.0), -coefficient_step).round() as i32;
            segments[zero.index] = Segment([value.clamp(-limit, limit), 0, 0, 0]);
        }
        Table { kind, segments, input_exponent, output_exponent: step - self.gain }
    }

    /// Each segment's worst relative error, between its nodes and at the profile's samples, tails included.
    fn measure_errors(&self, table: &Table, offset: f64) -> Vec<f64> {
        let Table { kind, segments, input_exponent, output_exponent } = table;
        let between = (0..segments.len()).flat_map(|index| {
            let (start, end) = kind.span(index);
            // Almost half a step from a table input, where its rounding costs most.
            let inputs = (0..CHECK_COUNT)
                .map(move |check| start + (end - start) * (f64::from(check) + 0.5) / f64::from(CHECK_COUNT));
            inputs.map(|input| ldexp(input.round() + 0.49, *input_exponent)).map(|z| (z, (self.function)(z)))
        });
        let resolved = self.profile.samples().filter(|(z, _)| z.abs() >= ldexp(1.0, *input_exponent));
        let zero = Some((0.0, (self.function)(0.0))).filter(|(_, value)| value.is_finite());

        let mut errors = vec![0.0f64; segments.len()];
        for (z, value) in between.filter(|(z, _)| z.abs() >= MIN_SAMPLE).chain(resolved).chain(zero) {
            let position = kind.locate(kind.input(ldexp(z, -input_exponent).round() as i32, 0));
            let output = kind.evaluate(&segments[position.index], position.fraction).unwrap_or(0);
            let actual = ldexp(output.into(), output_exponent + self.gain) + self.profile.ramp(z) + offset;
            let error = (actual - value).abs() / self.profile.error_scale(value);
            errors[position.index] = errors[position.index].max(if error.is_nan() { f64::INFINITY } else { error });
        }
        errors
    }
}
