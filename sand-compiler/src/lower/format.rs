//! What the words between two layers stand for, and the bounds on their norm.

use libm::ldexp;
use sand_spec::PASS_INPUTS;

use crate::precision::LayerMethod;

/// The value of `norm_bits` that sets no bound on a norm, so that only each word's range counts.
pub(super) const UNBOUNDED_NORM_BITS: u16 = 64;
/// From this width, the norm bound holds for each pass instead of the whole row, so that the error stops growing.
pub(super) const PER_PASS_MIN_WIDTH: usize = 3 * PASS_INPUTS;

/// How a layer uses one word per value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WordPrecision {
    /// A row's norm times a pattern's stays below 2³¹, and the table is coarse if that fits.
    Default,
    /// Inputs and weights use the full range of a word, and the table is fine.
    Full,
}

impl WordPrecision {
    /// The bound on the squared norm of `input_count` input words, as a power of two.
    pub(super) fn norm_bits(self, input_count: usize) -> u16 {
        match self {
            Self::Default if input_count >= PER_PASS_MIN_WIDTH => {
                32 + (input_count / PER_PASS_MIN_WIDTH).ilog2() as u16
            }
            Self::Default => 31,
            Self::Full => UNBOUNDED_NORM_BITS,
        }
    }

    pub(super) fn method(self) -> LayerMethod {
        match self {
            Self::Default => LayerMethod::Default,
            Self::Full => LayerMethod::Full,
        }
    }
}

/// The meaning of a vector of words: value `i` is `word * 2^exponent * scales[i] + offset`.
#[derive(Clone, Debug)]
pub struct WordFormat {
    /// A scale for each value.
    pub scales: Vec<f64>,
    /// The offset of every value.
    pub offset: f64,
    /// A bound on the Euclidean norm of one pattern's words.
    pub max_norm: f64,
}

/// The bound on the norm of `word_count` words whose squares add up to less than `2^norm_bits`.
pub(super) fn bound_norm(word_count: usize, norm_bits: u16) -> f64 {
    ldexp(1.0, norm_bits.into()).min(ldexp(word_count as f64, 30)).sqrt()
}
