//! How many cycles a layer takes. The fast engine reports this; tests hold it equal to the stepped count.
//!
//! The sequencer takes four patterns at a time (a group), and for each group one unit for each PE at a time (a
//! tile). A slot is one pass of at most 512 inputs through one tile for one group.

use crate::{BoardConfig, Cycles, ENTRY_WORDS, GROUP_PATTERNS, LayerDescriptor, MAX_WIDTH, PASS_INPUTS};

/// The cycles to read a descriptor, an entry a cycle, and one to start on it.
pub const FETCH_CYCLES: u64 = (LayerDescriptor::WORDS / ENTRY_WORDS) as u64 + 1;
/// From the cycle after a slot's last address to the cycle in which its first result is read out.
pub const CHIP_LATENCY: u64 = 1;
/// From a result's read-out to its write to the wide buffer.
pub const LANE_LATENCY: u64 = 4;
/// From the writer's last read of the wide buffer to the end of the layer.
pub const WRITER_LATENCY: u64 = 1;

/// A layer's cycles, by phase.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LayerTiming {
    /// Weights and activations enter the chips.
    pub streaming: u64,
    /// The chips wait, because a slot is shorter than the read-out of the slot before it.
    pub stalls: u64,
    /// The descriptor is fetched; and, after the last slot, the pipeline drains and the last results are written.
    pub fill_and_drain: u64,
}

impl LayerTiming {
    /// The timing of a valid descriptor for at least one pattern, on a board with `pes` processing elements.
    pub fn new(layer: &LayerDescriptor, patterns: usize, pes: usize) -> Self {
        let inputs = layer.inputs as usize;
        let units = layer.units as usize;
        let groups = patterns.div_ceil(GROUP_PATTERNS) as u64;
        let tiles = units.div_ceil(pes) as u64;
        let streaming = tiles * (GROUP_PATTERNS * inputs) as u64;

        // A full pass is longer than any read-out, so only a tile's last pass can stall.
        let stall = stall_cycles(layer, (inputs - 1) % PASS_INPUTS + 1, pes) as u64;
        let skipped_stall = if inputs <= PASS_INPUTS { stall } else { 0 };
        let period = streaming + tiles * stall;

        let last_read_out = (GROUP_PATTERNS * ((units - 1) % pes + 1)) as u64;
        let drain = CHIP_LATENCY + last_read_out + LANE_LATENCY;
        let writing =
            if layer.is_last_part() { count_writer_tail(layer, patterns, period) + WRITER_LATENCY } else { 0 };
        Self {
            streaming: groups * streaming,
            stalls: groups * tiles * stall - skipped_stall,
            fill_and_drain: FETCH_CYCLES + drain + writing,
        }
    }

    /// All of the layer's cycles.
    pub fn cycles(&self) -> u64 {
        self.streaming + self.stalls + self.fill_and_drain
    }
}

/// An upper bound on the cycles of any valid command of `layer_count` descriptors and `pattern_count` patterns.
pub fn max_command_cycles(config: &BoardConfig, layer_count: u32, pattern_count: u32) -> Cycles {
    // For one pattern, a layer streams its share of weight memory and a partial tile, stalls for at most a cycle a
    // unit, and writes at most a word a unit. The fourth `MAX_WIDTH` covers the fetch and the pipeline's latency.
    let pattern_cycles = (config.weight_words as usize / crate::PES + 4 * MAX_WIDTH) as u64;
    let padded_pattern_count = u64::from(pattern_count).next_multiple_of(GROUP_PATTERNS as u64);
    Cycles((pattern_cycles * padded_pattern_count).saturating_mul(layer_count.into()))
}

/// The idle cycles before a slot of `inputs` inputs, unless it is the layer's first. Results leave one a cycle, and
/// a slot may not end before those of the slot before it have left.
#[inline(always)]
pub fn stall_cycles(layer: &LayerDescriptor, inputs: usize, pes: usize) -> usize {
    GROUP_PATTERNS * (layer.units as usize).min(pes).saturating_sub(inputs)
}

/// The cycles for which the writer works after the last group is ready, when one is ready every `period` cycles.
fn count_writer_tail(layer: &LayerDescriptor, patterns: usize, period: u64) -> u64 {
    let cycles_per_pattern = layer.output_width() as u64 + 1;
    let earlier_groups = ((patterns - 1) / GROUP_PATTERNS) as u64;
    let backlog = earlier_groups * (GROUP_PATTERNS as u64 * cycles_per_pattern).saturating_sub(period);
    backlog + ((patterns - 1) % GROUP_PATTERNS + 1) as u64 * cycles_per_pattern
}
