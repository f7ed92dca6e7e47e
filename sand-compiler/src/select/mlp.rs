//! Selects the methods for an MLP.

use sand_net::Mlp;

use super::monitor::create_monitor;
use super::probes::ProbeSet;
use super::samples::{FloatSamples, MlpSamples};
use super::scales::{ScaleEstimate, has_small_weights};
use super::search::{ChainSearch, Selection};
use crate::chain::Decoder;
use crate::curve::Curve;
use crate::error::CompileError;
use crate::lower::WordPrecision;
use crate::lower::mlp::lower_mlp;
use crate::multiword::{MAX_VALUE_BITS, MIN_VALUE_BITS, MultiwordNet};
use crate::numeric::ceiling_exponent;
use crate::program::{NetKind, Program};

/// If terms this many times the signal may cancel, one word would leave too few bits.
const MAX_CANCELLATION: f64 = 100.0;
/// The bits that several words per value keep after such a cancellation.
const BITS_AFTER_CANCELLATION: u32 = 14;
/// The minimum scale of a bounded output in a net with weights of ordinary size, as a share of its amplitude.
const MIN_BOUNDED_OUTPUT_SCALE: f64 = 0.25;

/// Compiles `mlp` with one of `curves` and at least `min_precision` in each layer.
pub(crate) fn compile_mlp(mlp: &Mlp, curves: &[&Curve], min_precision: WordPrecision) -> Result<Program, CompileError> {
    let scales = ScaleEstimate::new(mlp, curves);
    let cancellation = scales.estimate_cancellation(mlp, curves);
    let cancelled_bits = ceiling_exponent(cancellation.clamp(1.0, 1e30)) as u32;
    let min_bits = MIN_VALUE_BITS.max(cancelled_bits + BITS_AFTER_CANCELLATION);
    let selection = if curves.iter().any(|curve| curve.is_discontinuous) {
        Selection::Multiword(MAX_VALUE_BITS)
    } else if cancellation > MAX_CANCELLATION || curves.iter().any(|curve| curve.exceeds_table()) {
        Selection::Multiword(min_bits)
    } else {
        select_chain(mlp, curves, &scales, min_precision)
    };
    Ok(match selection {
        Selection::Chain(lowered) => Program::from_chain(NetKind::Mlp, lowered.chain),
        Selection::Multiword(bits) => {
            let net = MultiwordNet::from_mlp(mlp, curves, bits.max(min_bits), &scales.output_deviations)?;
            Program::from_multiword(NetKind::Mlp, net)
        }
    })
}

fn select_chain(mlp: &Mlp, curves: &[&Curve], scales: &ScaleEstimate, min_precision: WordPrecision) -> Selection {
    let last = curves.len() - 1;
    let samples = MlpSamples::new(mlp, curves, scales);
    let has_host_function = samples.reach_tail(curves, mlp.outputs());
    let identity = Curve::identity();
    let board_curve = if has_host_function { &identity } else { curves[last] };
    let board_curves = [&curves[..last], &[board_curve]].concat();

    let to_probe_set =
        |samples: FloatSamples| ProbeSet::new(samples.patterns, &samples.arguments, mlp.outputs(), board_curve);
    let mut probe_sets: Vec<ProbeSet> = samples.scaled.into_iter().map(to_probe_set).collect();
    // With weights of ordinary size, a bounded output varies little only because the signal fades with depth, as in
    // an untrained net. Such an output is judged against its range.
    if !board_curve.default_form().has_ramp() && !has_small_weights(mlp) {
        probe_sets[0].raise_scales(MIN_BOUNDED_OUTPUT_SCALE * board_curve.amplitude.min(1.0));
    }
    // Large terms that cancel at the origin leave an error that small inputs would not outgrow.
    let unit_output = if has_host_function { curves[last].max_slope.recip() } else { 1.0 };
    probe_sets.push(to_probe_set(samples.origin).with_common_scale(unit_output));

    let host_offsets = match board_curve.is_identity() {
        true => probe_sets[samples.offset_index].choose_host_offsets(),
        false => vec![0.0; mlp.outputs()],
    };
    let search = ChainSearch {
        layer_count: curves.len(),
        lower: &|precisions| lower_mlp(mlp, &board_curves, precisions, &host_offsets),
        probe_sets: &probe_sets,
        host_offsets: &host_offsets,
    };
    let mut selection = search.run(min_precision);
    if let Selection::Chain(lowered) = &mut selection {
        lowered.chain.monitor = create_monitor(lowered, &probe_sets[samples.nominal_index], &host_offsets);
        let decoder = &mut lowered.chain.layers[last].decoder;
        if has_host_function && let Decoder::Values(dequantiser) = decoder {
            *decoder = Decoder::Arguments(dequantiser.clone(), curves[last].clone());
        }
    }
    selection
}
