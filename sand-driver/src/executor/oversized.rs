//! Counts a chunk's imprecise patterns: those far larger than the net expects, whose results are not as large.

use std::ops::Range;

use sand_compiler::chain::Chain;
use sand_spec::{Layout, Line};

/// The index and the input exponent of each pattern in a chunk whose exponent is past the safe range.
#[derive(Clone, Debug, Default)]
pub(crate) struct OversizedPatterns(Vec<(usize, i16)>);

impl OversizedPatterns {
    #[inline(always)]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Adds the oversized ones of the chunk's `patterns`, which fill `blocks` of `block_lines` lines each.
    #[inline(always)]
    pub fn collect(
        &mut self,
        chain: &Chain,
        blocks: &[Line],
        layout: Layout,
        block_lines: usize,
        patterns: Range<usize>,
    ) {
        let Some(monitor) = &chain.monitor else { return };
        let mut max_exponent = i16::MIN;
        let mut start = 0;
        while let Some(Line(words)) = blocks.get(start) {
            max_exponent = match layout {
                Layout::Rows => max_exponent.max(words[0]),
                // The odd words are unused. Masking them, and not skipping them, lets this vectorise.
                Layout::Interleaved => words
                    .iter()
                    .enumerate()
                    .fold(max_exponent, |max, (index, &word)| max.max(if index % 2 == 0 { word } else { i16::MIN })),
            };
            start += block_lines;
        }
        if max_exponent > monitor.max_safe_exponent() {
            self.collect_above(monitor.max_safe_exponent(), blocks, layout, chain.input_count(), patterns);
        }
    }

    #[cold]
    fn collect_above(
        &mut self,
        max_safe_exponent: i16,
        blocks: &[Line],
        layout: Layout,
        input_count: usize,
        patterns: Range<usize>,
    ) {
        let exponents = (0..).map(|index| Line::words(blocks)[layout.exponent_offset(input_count, index)]);
        self.0.extend(patterns.zip(exponents).filter(|&(_, exponent)| exponent > max_safe_exponent));
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Empties the list, and returns how many of its patterns are imprecise, given the last layer's words.
    pub fn take_imprecise_count(&mut self, chain: &Chain, results: &[Line], layout: Layout) -> u64 {
        let Some(monitor) = &chain.monitor else { return 0 };
        let patterns = self.0.drain(..);
        patterns.filter(|&(pattern, exponent)| monitor.is_imprecise(exponent, results, layout, pattern)).count() as u64
    }
}
