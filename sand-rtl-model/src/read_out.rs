//! The read-out: takes a slot's results from the chips, one a cycle, and adds up a wide layer's passes.

use sand_spec::arithmetic::ACCUMULATOR_MAX;
use sand_spec::registers::Counters;
use sand_spec::{ENTRY_WORDS, GROUP_PATTERNS, LayerFlags, PES};
use zerocopy::transmute;

use crate::address::locate;
use crate::{Chips, LANES, Memories, Sequencer, Slot, SumStage, Tag};

/// The read-out's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadOut {
    /// A slot's results are being read out.
    pub active: bool,
    /// The slot that they come from.
    pub slot: Slot,
    /// The index of the current result: four patterns of the tile's first unit, then of its second, and so on.
    pub index: u32,
    /// 48 bits: the tile's sums over its passes so far, by `index`.
    pub partial: [i64; LANES * GROUP_PATTERNS],
}

impl Default for ReadOut {
    fn default() -> Self {
        Self { active: false, slot: Slot::default(), index: 0, partial: [0; LANES * GROUP_PATTERNS] }
    }
}

impl ReadOut {
    /// One cycle. A complete sum goes to `next`, with its unit's record and its pattern's exponent.
    #[inline(always)]
    pub(crate) fn tick(
        &mut self,
        sequencer: &Sequencer,
        chips: &Chips,
        memories: &Memories,
        pes: u32,
        next: &mut SumStage,
        counters: &mut Counters,
    ) {
        next.tag = Tag::default();
        if self.active {
            let Sequencer { layer, job, .. } = sequencer;
            let slot = self.slot;
            let index = self.index as usize;
            let tile_index = index / GROUP_PATTERNS;
            let group_index = index % GROUP_PATTERNS;
            let unit = slot.unit + tile_index as u32;
            let pattern = slot.pattern + group_index as u32;
            let result = chips.result_of(tile_index / PES, tile_index % PES, group_index);
            let sum = if slot.first_pass { result } else { result + self.partial[index] };
            self.partial[index] = sum;

            let is_present = pattern < job.patterns;
            let unit_ends = group_index == GROUP_PATTERNS - 1;
            counters.saturations += u64::from(is_present && result == ACCUMULATOR_MAX);
            let ends_group = slot.last_pass && unit_ends && unit + 1 == layer.units;
            next.tag = Tag {
                valid: is_present && slot.last_pass,
                ends_group,
                pattern: pattern as u16,
                unit: layer.first_unit + unit,
            };
            if next.tag.valid {
                let (exponent, _) = locate(layer.input_layout(job.layout), layer.input, layer.inputs, pattern, 0);
                next.sum = sum;
                next.exponent = memories.activities[exponent];
                if !layer.has(LayerFlags::WINNER) {
                    next.record = transmute!(memories.control[layer.records as usize / ENTRY_WORDS + unit as usize]);
                }
            }
            self.active = !(unit_ends && (unit + 1 == layer.units || tile_index as u32 + 1 == pes));
            self.index = if self.active { self.index + 1 } else { 0 };
        }
        if sequencer.slot_ended {
            self.active = true;
            self.slot = sequencer.slot;
        }
    }
}
