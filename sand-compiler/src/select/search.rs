//! Searches for the cheapest precision of each layer at which a chain is accurate on its probes.

use super::probes::ProbeSet;
use crate::lower::WordPrecision;
use crate::lower::mlp::LoweredChain;
use crate::multiword::{MIN_VALUE_BITS, UNKNOWN_VALUE_BITS};
use crate::numeric::{ceiling_exponent, peak};

/// The maximum RMS error of an output, relative to its spread, with any layer at the default precision.
const DEFAULT_TOLERANCE: f64 = 3e-3;
/// The same with every layer at full precision. It is wider because the next method costs far more cycles.
const FULL_TOLERANCE: f64 = 4e-3;
/// Above this error, the error says nothing about the number of bits that are missing.
const MAX_INFORMATIVE_ERROR: f64 = 0.1;
/// The error that several words per value aim at.
const MULTIWORD_TARGET_ERROR: f64 = 2e-5;
/// A deeper net is not searched layer by layer, since each trial lowers all of it.
const MAX_SEARCHED_LAYER_COUNT: usize = 8;

/// The outcome of a search.
#[allow(clippy::large_enum_variant, reason = "a compilation makes one")]
pub(super) enum Selection {
    Chain(Box<LoweredChain>),
    /// No chain is accurate; values need this many bits.
    Multiword(u32),
}

/// The candidates for one net, and the probes that they are judged on.
pub(super) struct ChainSearch<'a> {
    pub layer_count: usize,
    /// Lowers the net with a precision for each layer.
    pub lower: &'a dyn Fn(&[WordPrecision]) -> LoweredChain,
    pub probe_sets: &'a [ProbeSet],
    pub host_offsets: &'a [f32],
}

impl ChainSearch<'_> {
    /// Selects a chain with at least `min_precision` in each layer.
    pub fn run(&self, min_precision: WordPrecision) -> Selection {
        let allows_default = min_precision == WordPrecision::Default;
        if allows_default && let Some(lowered) = self.try_precisions(&vec![min_precision; self.layer_count]) {
            return Selection::Chain(lowered.into());
        }
        let mut precisions = vec![WordPrecision::Full; self.layer_count];
        let mut selected = (self.lower)(&precisions);
        match self.measure_error(&selected) {
            error if error > MAX_INFORMATIVE_ERROR => return Selection::Multiword(UNKNOWN_VALUE_BITS),
            error if error > FULL_TOLERANCE => {
                let missing_bits = ceiling_exponent(error / MULTIWORD_TARGET_ERROR) as u32;
                return Selection::Multiword(MIN_VALUE_BITS.max(i16::BITS - 1 + missing_bits));
            }
            _ => {}
        }
        if allows_default && (2..=MAX_SEARCHED_LAYER_COUNT).contains(&self.layer_count) {
            for index in 0..self.layer_count {
                precisions[index] = WordPrecision::Default;
                match self.try_precisions(&precisions) {
                    Some(lowered) => selected = lowered,
                    None => precisions[index] = WordPrecision::Full,
                }
            }
        }
        Selection::Chain(selected.into())
    }

    fn try_precisions(&self, precisions: &[WordPrecision]) -> Option<LoweredChain> {
        Some((self.lower)(precisions)).filter(|lowered| self.measure_error(lowered) <= DEFAULT_TOLERANCE)
    }

    fn measure_error(&self, lowered: &LoweredChain) -> f64 {
        peak(self.probe_sets.iter().map(|probes| probes.measure_error(lowered, self.host_offsets)))
    }
}
