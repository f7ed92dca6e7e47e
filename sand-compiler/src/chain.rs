//! A compiled net with one word per value, whose layers run on the board one after another.

use sand_kernels::{Dequantiser, Quantiser};
use sand_net::Standardiser;
use sand_spec::cut::RowRecord;
use sand_spec::table::Segment;
use sand_spec::{LayerDescriptor, Layout, Line};

use crate::curve::Curve;
use crate::precision::{Format, LayerMethod, Rounding};

/// What the board's memories hold for one layer.
#[derive(Clone, Debug)]
pub struct LayerImage {
    /// The descriptor of the whole layer, with no addresses.
    pub descriptor: LayerDescriptor,
    /// A row of whole lines for each unit.
    pub weights: Vec<Line>,
    /// A record for each unit; none for a winner search.
    pub records: Vec<RowRecord>,
    /// The lookup table; empty if the layer has none.
    pub segments: Vec<Segment>,
}

/// How the host converts patterns to words.
#[derive(Clone, Debug)]
pub enum Encoder {
    /// With a scale for each input and an exponent for each pattern.
    Scaled(Quantiser),
    /// In a static format.
    Fixed {
        /// Applied first.
        standardiser: Standardiser,
        /// The format of every input.
        format: Format,
        /// The rounding to that format.
        rounding: Rounding,
    },
}

/// How the host converts a layer's output words to floats.
#[derive(Clone, Debug)]
pub enum Decoder {
    /// The words are the values.
    Values(Dequantiser),
    /// The words are arguments, to which the host applies the curve.
    Arguments(Dequantiser, Curve),
    /// The words are the result of a winner search.
    Winners {
        /// The distance between two words that differ by one, at exponent zero.
        step: f64,
    },
}

/// One layer of a [`Chain`].
#[derive(Clone, Debug)]
pub struct CompiledLayer {
    /// Its contents on the board.
    pub image: LayerImage,
    /// The conversion of its outputs, for when the host reads them.
    pub decoder: Decoder,
    /// How its numbers are represented.
    pub method: LayerMethod,
    /// The weights and biases that saturated a static format.
    pub clipped_count: u64,
    /// A phrase that gives the table's fitted range, if the table has unfitted segments.
    pub fitted_range: Option<String>,
}

impl CompiledLayer {
    /// The number of floats that the decoder gives for a pattern.
    #[inline(always)]
    pub fn output_count(&self) -> usize {
        match self.decoder {
            Decoder::Winners { .. } => 2,
            _ => self.image.descriptor.outputs as usize,
        }
    }
}

/// Detects patterns whose result is lost in the rounding of their inputs.
///
/// A pattern's rounding error grows with its exponent. That is harmless if the result grows too, but not if large
/// inputs cancel, which the net alone does not reveal.
#[derive(Clone, Debug)]
pub struct PrecisionMonitor {
    /// The estimated error at input exponent zero, as a multiple of the tolerated error of a nominal result.
    pub(crate) error_at_exponent_zero: f64,
    /// The maximum input exponent at which every result is within the tolerance.
    pub(crate) max_safe_exponent: i16,
    /// For each output, the value of one step of its word, divided by the output's nominal magnitude.
    pub(crate) relative_scales: Vec<f64>,
    /// For each output, its offset, divided by its nominal magnitude.
    pub(crate) relative_offsets: Vec<f64>,
    /// The last function is flat on one side, so that a result of zeros is exact.
    pub(crate) is_rectified: bool,
}

impl PrecisionMonitor {
    /// Patterns up to this input exponent need no [`is_imprecise`](Self::is_imprecise).
    #[inline(always)]
    pub fn max_safe_exponent(&self) -> i16 {
        self.max_safe_exponent
    }

    /// Whether the estimated error of pattern number `pattern` exceeds the tolerance for its result in `results`.
    pub fn is_imprecise(&self, input_exponent: i16, results: &[Line], layout: Layout, pattern: usize) -> bool {
        let output_count = self.relative_scales.len();
        let block = &Line::words(results)[layout.exponent_offset(output_count, pattern)..];
        let words = (0..output_count).map(|output| block[layout.word_distance(output)]);
        let step = libm::ldexp(1.0, i32::from(block[0]).min(f64::MAX_EXP - 1));
        let min_magnitude = libm::ldexp(self.error_at_exponent_zero, input_exponent.into());
        let is_small = |(word, (scale, offset)): (i16, (&f64, &f64))| {
            (f64::from(word) * step * scale + offset).abs() < min_magnitude
        };
        words.clone().zip(self.relative_scales.iter().zip(&self.relative_offsets)).all(is_small)
            && !(self.is_rectified && words.into_iter().all(|word| word == 0))
    }
}

/// A net's layers, each of which reads the words that the one before it wrote.
#[derive(Clone, Debug)]
pub struct Chain {
    /// The conversion of the patterns.
    pub encoder: Encoder,
    /// At least one layer.
    pub layers: Vec<CompiledLayer>,
    /// The run-time check of an MLP whose scales the compiler chose.
    pub monitor: Option<PrecisionMonitor>,
}

impl Chain {
    /// The length of a pattern.
    #[inline(always)]
    pub fn input_count(&self) -> usize {
        self.layers[0].image.descriptor.inputs as usize
    }

    /// The layout of the patterns in a command of layout `command`.
    #[inline(always)]
    pub fn input_layout(&self, command: Layout) -> Layout {
        self.layers[0].image.descriptor.input_layout(command)
    }

    /// The layer that gives the results.
    #[inline(always)]
    pub fn last_layer(&self) -> &CompiledLayer {
        &self.layers[self.layers.len() - 1]
    }
}
