//! The host's side of one command of a layer with exact sums, whose method [`SumLayout`] describes.

use std::ops::Range;

use sand_compiler::memory::SumLayout;
use sand_spec::{LINE_WORDS, Layout, Line};

/// One 16-bit slice of the sums of one group of units.
///
/// The sums of a layer are ordered by block of patterns, then by unit, then by pattern within the block.
pub(crate) struct SumSlice<'a> {
    pub sum_layout: &'a SumLayout,
    pub layout: Layout,
    pub units: Range<usize>,
    /// The slice's least significant bit is worth two to this power.
    pub shift: i16,
}

impl SumSlice<'_> {
    /// Sets the exponents and the feedback inputs of the patterns in `blocks`, from the bits of `sums` known so far.
    pub fn write_feedback(&self, sums: &[i64], blocks: &mut [Line]) {
        let Self { sum_layout, layout, .. } = *self;
        let blocks = blocks.chunks_exact_mut(layout.block_lines(sum_layout.width()));
        for (sums, block) in sums.chunks(self.sums_per_block()).zip(blocks) {
            block[0] = Line([-self.shift; LINE_WORDS]);
            block[layout.block_lines(sum_layout.feedback_start())..].fill(Line::default());
            if self.shift == sum_layout.shifts()[0] {
                continue;
            }
            let words = Line::words_mut(block);
            let by_unit = sums.chunks_exact(sums.len() / sum_layout.shape().units).skip(self.units.start);
            for (unit, known_sums) in self.units.clone().zip(by_unit) {
                let inputs = sum_layout.feedback_inputs(unit);
                for (lane, known_sum) in known_sums.iter().enumerate() {
                    let mut remaining = known_sum / -i64::from(SumLayout::FEEDBACK_WEIGHT);
                    for input in inputs.clone() {
                        let word = remaining.clamp((-i16::MAX).into(), i16::MAX.into());
                        words[layout.word_offset(0, lane, input)] = word as i16;
                        remaining -= word;
                    }
                }
            }
        }
    }

    /// Adds the slice, which the board wrote to `blocks`, to `sums`.
    pub fn add_results(&self, blocks: &[Line], sums: &mut [i64]) {
        let blocks = blocks.chunks_exact(self.layout.block_lines(self.units.len()));
        for (sums, block) in sums.chunks_mut(self.sums_per_block()).zip(blocks) {
            let words = Line::words(block);
            let by_unit = sums.chunks_exact_mut(sums.len() / self.sum_layout.shape().units).skip(self.units.start);
            for (index, sums) in by_unit.take(self.units.len()).enumerate() {
                for (lane, sum) in sums.iter_mut().enumerate() {
                    *sum += i64::from(words[self.layout.word_offset(0, lane, index)]) << self.shift;
                }
            }
        }
    }

    fn sums_per_block(&self) -> usize {
        self.layout.block_patterns() * self.sum_layout.shape().units
    }
}
