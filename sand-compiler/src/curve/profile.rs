//! Samples a function over many octaves, to find its tails, its magnitude and its slope.

use crate::numeric::{ceiling_exponent, peak};

const OCTAVES: std::ops::Range<i32> = -30..60;
/// The minimum magnitude of a sample, apart from the one at zero.
pub(super) const MIN_SAMPLE: f64 = 1.0 / (1u64 << -OCTAVES.start) as f64;
/// Sample positions within an octave. They are uneven, so that no periodic function looks constant.
const MANTISSAS: [f64; 8] = [1.0, 1.093, 1.187, 1.301, 1.417, 1.543, 1.687, 1.839];
/// The relative noise of a function that is computed in `f32`.
const NOISE: f64 = 1e-6;
/// The maximum distance of a tail from its asymptote, relative to [`FunctionProfile::error_scale`].
const TAIL_TOLERANCE: f64 = 1e-4;
/// The minimum input range of a table, as a power of two.
const MIN_RANGE: i32 = -10;
/// The magnitudes of the arguments over which the slope near zero is measured.
const SLOPE_ARGUMENTS: std::ops::RangeInclusive<f64> = 1e-5..=4.0;

pub(super) struct FunctionProfile {
    /// `(z, f(z))` in ascending magnitude, below zero and above.
    samples: [Vec<(f64, f64)>; 2],
    value_at_zero: f64,
    /// The slopes of the straight tails, below zero and above; zero where there is none.
    pub slopes: [f64; 2],
    /// One, or less for a function that is small everywhere.
    min_error_scale: f64,
}

impl FunctionProfile {
    pub fn new(function: &dyn Fn(f64) -> f64) -> Self {
        let samples = [-1.0, 1.0].map(|sign| {
            let arguments = OCTAVES.flat_map(|octave| MANTISSAS.map(|mantissa| libm::ldexp(sign * mantissa, octave)));
            arguments.map(|z| (z, function(z))).collect::<Vec<_>>()
        });
        let slopes = [-1.0, 1.0].map(|sign| {
            let slope_from = |z: f64| (function(2.0 * z) - function(z)) / z;
            let near = slope_from(libm::ldexp(sign, 40));
            let far = slope_from(libm::ldexp(sign, 58));
            if (near - far).abs() < 1e-4 * far.abs() { far } else { 0.0 }
        });
        let min_error_scale = peak(samples.iter().flatten().map(|&(_, value)| value)).min(1.0);
        Self { samples, value_at_zero: function(0.0), slopes, min_error_scale }
    }

    pub fn samples(&self) -> impl Iterator<Item = (f64, f64)> {
        self.samples.iter().flatten().copied()
    }

    /// The value at `z` of the two straight tails, extended to zero.
    pub fn ramp(&self, z: f64) -> f64 {
        z * self.slopes[usize::from(z >= 0.0)]
    }

    /// The magnitude that an error is measured against where the function has this `value`.
    pub fn error_scale(&self, value: f64) -> f64 {
        value.abs().max(self.min_error_scale)
    }

    /// Whether the function is nothing but its two straight tails.
    pub fn is_ramp(&self) -> bool {
        self.value_at_zero == 0.0
            && self.samples().all(|(z, value)| (value - self.ramp(z)).abs() <= NOISE * self.ramp(z).abs())
    }

    /// Whether every sample equals that of a `candidate` of magnitude one, apart from noise.
    pub fn matches(&self, candidate: impl Fn(f64) -> f64) -> bool {
        self.samples().all(|(z, value)| (value - candidate(z)).abs() <= NOISE)
    }

    /// The maximum slope of the tails and of the secants from zero to nearby arguments.
    pub fn estimate_slope(&self) -> f64 {
        let near = self.samples().filter(|(z, _)| SLOPE_ARGUMENTS.contains(&z.abs()));
        let secants = near.map(|(z, value)| (value - self.value_at_zero) / z);
        peak(secants.filter(|slope| slope.is_finite()).chain(self.slopes))
    }

    /// For each side, the power of two beyond which the function is its ramp plus a constant, if there is one.
    pub fn find_tail_starts(&self) -> [Option<i32>; 2] {
        self.samples.each_ref().map(|samples| {
            // The constants that match every sample so far, from the far end inwards.
            let mut constants = f64::MIN..=f64::MAX;
            let mut start = None;
            for &(z, value) in samples.iter().rev() {
                let residual = value - self.ramp(z);
                if !constants.contains(&residual) {
                    break;
                }
                let tolerance = TAIL_TOLERANCE * self.error_scale(value);
                constants = constants.start().max(residual - tolerance)..=constants.end().min(residual + tolerance);
                start = Some(z.abs());
            }
            start.map(|z| ceiling_exponent(z).max(MIN_RANGE))
        })
    }

    /// The minimum and maximum of the function less its ramp, within `2^range` of zero.
    pub fn find_extremes(&self, range: i32) -> (f64, f64) {
        let near = self.samples().filter(|(z, value)| z.abs() <= libm::ldexp(1.0, range) && value.is_finite());
        near.map(|(z, value)| value - self.ramp(z))
            .fold((f64::MAX, f64::MIN), |(min, max), residual| (min.min(residual), max.max(residual)))
    }

    /// Half the distance between the function's extremes, or infinity if it has a ramp.
    pub fn measure_amplitude(&self) -> f64 {
        let (min, max) = self.find_extremes(OCTAVES.end);
        if self.slopes == [0.0; 2] { (max - min) / 2.0 } else { f64::INFINITY }
    }
}
