//! The gradient of an RBF net's centres and widths, accumulated row by row in whole vectors.

use sand_kernels::training::{floats, floats_mut, ln};
use sand_kernels::{LANES, Simd};
use sand_net::Rbf;
use sand_spec::Line;

use super::add_scaled;

/// A row contributes nothing to a unit whose activation is below this.
const MIN_ACTIVATION: f32 = 1e-4;

/// A row's coefficient for a unit is twice the unit's activation times the derivative of the loss by that activation.
pub(super) struct CentreGradient {
    /// The current pattern, padded with zeros.
    pattern: Vec<Line>,
    /// For each unit, the sum of the patterns times their coefficients.
    pattern_sums: Vec<Line>,
    /// For each sixteen units, the sums of the coefficients, and of the coefficients times the log activations.
    coefficient_sums: Vec<[Line; 2]>,
}

impl CentreGradient {
    pub fn new(input_count: usize, unit_count: usize) -> Self {
        let pattern = vec![Line::default(); input_count.div_ceil(LANES)];
        let coefficient_sums = vec![Default::default(); unit_count.div_ceil(LANES)];
        Self { pattern_sums: vec![Line::default(); unit_count * pattern.len()], pattern, coefficient_sums }
    }

    /// `errors` is the derivative of the row's loss by each unit's activation.
    #[inline(always)]
    pub fn add_row<S: Simd>(&mut self, simd: S, pattern: &[f32], activations: &[f32], errors: &[f32]) {
        floats_mut(&mut self.pattern)[..pattern.len()].copy_from_slice(pattern);
        let threshold = simd.splat_f32(MIN_ACTIVATION);
        let line_count = self.pattern.len();
        let unit_groups = activations.chunks(LANES).zip(errors.chunks(LANES));
        let group_sums = self.pattern_sums.chunks_mut(LANES * line_count).zip(&mut self.coefficient_sums);
        for ((activations, errors), (pattern_sums, [plain_sums, log_sums])) in unit_groups.zip(group_sums) {
            let activations = simd.load_f32(activations);
            let coefficients = simd.mul_f32(simd.add_f32(activations, activations), simd.load_f32(errors));
            let coefficients = simd.if_less(threshold, activations, coefficients, simd.splat(0));
            simd.store(simd.add_f32(simd.load(plain_sums), coefficients), plain_sums);
            let logarithms = ln(simd, simd.max(activations, threshold));
            simd.store(simd.fma_f32(coefficients, logarithms, simd.load(log_sums)), log_sums);
            for (sums, coefficient) in pattern_sums.chunks_exact_mut(line_count).zip(simd.lanes(coefficients)) {
                for (sum, values) in sums.iter_mut().zip(&self.pattern) {
                    simd.store(simd.fma_f32(simd.load(values), simd.splat(coefficient), simd.load(sum)), sum);
                }
            }
        }
    }

    /// Adds the gradient of the centres, and then of the logarithms of the widths, to the start of `sums`.
    #[inline(always)]
    pub fn add_to_sums<S: Simd>(mut self, simd: S, rbf: &Rbf, sums: &mut [f32]) {
        let input_count = rbf.centres().columns();
        let line_count = self.pattern.len();
        let (centre_sums, width_sums) = sums.split_at_mut(rbf.centres().values().len());
        for (unit, (centre, width)) in rbf.centres().iter_rows().zip(rbf.widths()).enumerate() {
            let group_sums = floats(&self.coefficient_sums[unit / LANES]);
            // Each coefficient multiplies `pattern - centre`, and the centre's term is factored out of the sum.
            let offsets = &mut floats_mut(&mut self.pattern_sums[unit * line_count..])[..input_count];
            add_scaled(simd, offsets, -group_sums[unit % LANES], centre);
            add_scaled(simd, &mut centre_sums[unit * input_count..][..input_count], 1.0 / (width * width), offsets);
            // A log activation is minus the squared distance in widths, which the board has already computed.
            width_sums[unit] -= group_sums[LANES + unit % LANES];
        }
    }
}
