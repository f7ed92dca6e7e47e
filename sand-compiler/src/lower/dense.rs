//! Lowers one matrix product with its bias and function: a scale for each input and row, an exponent for each pattern.

use sand_kernels::Quantiser;
use sand_net::{Matrix, Standardiser};
use sand_spec::PASS_INPUTS;

use super::assemble::{OutputScaling, QuantisedLayer};
use super::format::{PER_PASS_MIN_WIDTH, UNBOUNDED_NORM_BITS, WordFormat, WordPrecision, bound_norm};
use super::gains;
use super::rows::{RowStep, WeightRows};
use crate::chain::{CompiledLayer, Encoder};
use crate::curve::Curve;
use crate::numeric::{norm, peak, round_to_word, widen};

/// The bound on a weight row's norm times a pattern's: 2³¹, less a margin for the rounding of the weights.
const MAX_NORM_PRODUCT: f64 = 0.995 * (1u64 << 31) as f64;
/// Up to this width the inputs give up half a bit, which spares the host a search for their maximum.
const MAX_NARROW_INPUT_COUNT: usize = 128;

/// What reads a layer's output words.
#[derive(Clone, Copy, Debug)]
pub enum Consumer<'a> {
    /// Another layer of this precision.
    Layer(WordPrecision),
    /// The host.
    Host {
        /// For each unit, the part of its bias that stays out of the words, and that the host adds. These must be
        /// zero unless the function is the identity.
        offsets: &'a [f32],
    },
}

/// `curve(weights × input + biases)`, with the choices that its lowering needs.
#[derive(Clone, Copy, Debug)]
pub struct DenseLayer<'a> {
    /// A row for each unit.
    pub weights: &'a Matrix,
    /// One for each unit.
    pub biases: &'a [f32],
    /// The activation function.
    pub curve: &'a Curve,
    /// How much each unit matters to the consumer, from zero to one. A unit's word is proportional to its gain, unless
    /// the function has a table.
    pub unit_gains: &'a [f64],
    /// The precision of the weights and the table. The input words must have been produced for it.
    pub precision: WordPrecision,
    /// What reads the outputs.
    pub consumer: Consumer<'a>,
}

impl DenseLayer<'_> {
    /// Lowers the layer for input words in the format `input`. Returns it with the format of its output words.
    pub fn lower(&self, input: &WordFormat) -> (CompiledLayer, WordFormat) {
        let unit_count = self.weights.rows();
        let function = match self.precision {
            WordPrecision::Default => self.curve.default_form(),
            WordPrecision::Full => self.curve.fine_form(),
        };
        // Only a ramp passes a gain through unchanged.
        let gains =
            if function.table.is_none() { gains::make_invertible(self.unit_gains) } else { vec![1.0; unit_count] };
        let (norm_bits, host_offsets) = match self.consumer {
            Consumer::Layer(precision) => (precision.norm_bits(unit_count), &[][..]),
            Consumer::Host { offsets } => (UNBOUNDED_NORM_BITS, offsets),
        };
        let layer = QuantisedLayer {
            rows: self.quantise_rows(input, &gains, host_offsets),
            function,
            method: self.precision.method(),
            max_input_norm: input.max_norm,
            output_scaling: OutputScaling::Bounded(norm_bits),
            output_scales: gains.iter().map(|gain| 1.0 / gain).collect(),
            host_offsets,
        };
        layer.assemble()
    }

    fn quantise_rows(&self, input: &WordFormat, gains: &[f64], host_offsets: &[f32]) -> WeightRows {
        let input_count = self.weights.columns();
        let (norm_span, max_norm) = match self.precision {
            WordPrecision::Default if input_count >= PER_PASS_MIN_WIDTH => {
                (PASS_INPUTS, MAX_NORM_PRODUCT / bound_norm(PASS_INPUTS, 31))
            }
            WordPrecision::Default => (input_count, MAX_NORM_PRODUCT / input.max_norm),
            WordPrecision::Full => (input_count, f64::INFINITY),
        };
        let mut rows = WeightRows::new(input_count, gains.len());
        let mut row = vec![0.0; input_count];
        for (unit, (weights, gain)) in self.weights.iter_rows().zip(gains).enumerate() {
            for ((scaled, weight), scale) in row.iter_mut().zip(widen(weights)).zip(&input.scales) {
                *scaled = gain * weight * scale;
            }
            let row_norm = peak(row.chunks(norm_span).map(|span| norm(span.iter().copied())));
            let row_peak = peak(row.iter().copied());
            let step = RowStep::at_least((row_norm / max_norm).max(row_peak / 32767.0));
            let steps_per_unit = if row_peak == 0.0 { 0.0 } else { 1.0 / step.value() };
            let bias = f64::from(self.biases[unit]) - host_offsets.get(unit).map_or(0.0, |&offset| offset.into());
            let input_offset_sum = input.offset * widen(weights).sum::<f64>();
            let words = row.iter().map(|weight| round_to_word(weight * steps_per_unit));
            rows.push(words, step, gain * (bias + input_offset_sum));
        }
        rows
    }
}

/// Returns the host's conversion of floats to the input words of a layer of this `precision`, and their format.
///
/// The format describes the values after `standardiser`. Each word is proportional to its entry of `input_gains`.
pub fn lower_input(
    standardiser: &Standardiser,
    input_gains: &[f64],
    precision: WordPrecision,
) -> (Encoder, WordFormat) {
    let input_count = input_gains.len();
    let gained_scales = input_gains.iter().zip(widen(&standardiser.scales)).map(|(gain, scale)| gain * scale);
    let host_scales: Vec<f32> = gains::normalise(gained_scales.collect()).iter().map(|&scale| scale as f32).collect();
    let is_narrow = precision == WordPrecision::Default && input_count <= MAX_NARROW_INPUT_COUNT;
    let norm_bits = precision.norm_bits(input_count) - u16::from(is_narrow);
    let scale_pairs = widen(&standardiser.scales).zip(widen(&host_scales));
    let scales = scale_pairs.map(|(scale, host)| if host == 0.0 { 0.0 } else { scale / host }).collect();
    let encoder = Encoder::Scaled(Quantiser::new(&standardiser.offsets, &host_scales, norm_bits, None));
    (encoder, WordFormat { scales, offset: 0.0, max_norm: bound_norm(input_count, norm_bits) })
}
