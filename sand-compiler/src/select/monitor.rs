//! Builds a chain's run-time check from the magnitudes of its nominal probes.

use super::probes::ProbeSet;
use super::simulate::WordRows;
use crate::chain::PrecisionMonitor;
use crate::lower::mlp::LoweredChain;
use crate::multiword::IMPRECISION_TOLERANCE;
use crate::numeric::{ceiling_exponent, norm, widen};

/// The RMS error of a sum for each step of its input words, rounding of the weights included.
const ERROR_PER_STEP: f64 = 0.4;

/// The run-time check for patterns far larger than the `nominal` probes; none if the inputs have no effect.
pub(super) fn create_monitor(
    lowered: &LoweredChain,
    nominal: &ProbeSet,
    host_offsets: &[f32],
) -> Option<PrecisionMonitor> {
    let LoweredChain { chain, output_format } = lowered;
    let input_words = WordRows::encode(chain, &nominal.patterns);
    let input_rms = norm(input_words.values()) / (nominal.patterns.len() as f64).sqrt();
    let error_at_exponent_zero = ERROR_PER_STEP / input_rms / IMPRECISION_TOLERANCE;
    let to_relative = |(value, &scale): (f64, &f64)| if scale > 0.0 { value / scale } else { 0.0 };
    let offsets = widen(host_offsets).map(|offset| offset + output_format.offset);
    let last = &chain.last_layer().image.descriptor;
    error_at_exponent_zero.is_normal().then(|| PrecisionMonitor {
        error_at_exponent_zero,
        max_safe_exponent: -ceiling_exponent(error_at_exponent_zero) as i16,
        relative_scales: output_format.scales.iter().copied().zip(&nominal.output_scales).map(to_relative).collect(),
        relative_offsets: offsets.zip(&nominal.output_scales).map(to_relative).collect(),
        is_rectified: (last.negative_slope == 0) != (last.positive_slope == 0),
    })
}
