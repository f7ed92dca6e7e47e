//! Exact sums in 64 bits, for full-range words, very wide layers and patterns far from the centres.
//!
//! The products still run in 32-bit lanes: a whole pass where its norms allow, and otherwise the patterns' high and
//! low bytes apart, 256 inputs at a time.

use std::ops::Range;

use sand_spec::arithmetic::{ACCUMULATOR_MAX, centre_shift, difference};
use sand_spec::cut::PatternScale;
use sand_spec::registers::Counters;
use sand_spec::{LINE_WORDS, LayerFlags, Line, PASS_INPUTS, Winner, row_lines};

use super::block::{Block, BlockLanes, compute_squared_norms, count_vectors};
use super::prepare::get_max_pattern_square;
use super::{LayerKernel, ensure_len, products};
use crate::Task;
use crate::simd::{Simd, layout_of};

/// 256 products of a word and a byte stay below 2³¹.
const BYTE_SPAN: usize = 256;

#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    /// Indexed by `unit * L + lane`.
    pub totals: Vec<i64>,
    pass: Vec<i64>,
    products: Vec<Line>,
    bytes: Vec<Line>,
    pattern: Vec<i16>,
}

/// Continues each pattern's winner search over this part's units.
#[inline(always)]
pub(super) fn search<S: Simd, const L: usize>(
    simd: S,
    kernel: &LayerKernel,
    weights: &[Line],
    block: &Block<S, L>,
    scratch: &mut Scratch,
    winners: &mut [Winner],
    counters: &mut Counters,
) {
    counters.saturations += simd.run(ExactSums { kernel, weights, block: &block.to_lanes(simd), scratch });
    let units = kernel.layer.first_unit..kernel.layer.first_unit + kernel.layer.units;
    for (unit, distances) in units.zip(scratch.totals.as_chunks::<L>().0) {
        for lane in 0..L {
            winners[lane] = winners[lane].with(unit, distances[lane]);
        }
    }
}

/// Computes each unit's `z`, or its value where [`LayerKernel::get_ramp_floor`] gives one. Counts those that saturate.
pub(super) struct Cut<'a, const L: usize> {
    pub kernel: &'a LayerKernel,
    pub block: &'a BlockLanes<'a, L>,
    pub totals: &'a [i64],
    pub values: &'a mut [Line],
}

impl<const L: usize> Task for Cut<'_, L> {
    type Output = u64;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> u64 {
        let Self { kernel, block, totals, values } = self;
        let (layer, floor) = (kernel.layer, kernel.floor);
        let (values, mut saturations) = (Line::lanes_mut(values).as_chunks_mut::<L>().0, [0u32; L]);
        for ((row, sums), values) in kernel.records.iter().zip(totals.as_chunks::<L>().0).zip(values) {
            for lane in 0..L {
                let scale = PatternScale { lift: block.lifts[lane], shift: block.shifts[lane] };
                let (z, saturated) = sand_spec::cut::cut(&layer, sums[lane], row, scale);
                values[lane] = z.max(floor);
                saturations[lane] += u32::from(saturated);
            }
        }
        saturations[..block.pattern_count].iter().map(|&count| u64::from(count)).sum()
    }
}

/// Fills `scratch.totals`, and counts the passes that saturate.
pub(super) struct ExactSums<'a, const L: usize> {
    pub kernel: &'a LayerKernel,
    pub weights: &'a [Line],
    pub block: &'a BlockLanes<'a, L>,
    pub scratch: &'a mut Scratch,
}

impl<const L: usize> Task for ExactSums<'_, L> {
    type Output = u64;

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> u64 {
        let (inputs, units) = (self.block.width, self.kernel.layer.units as usize);
        ensure_len(&mut self.scratch.totals, units * L).fill(0);
        let mut saturations = [0u32; L];
        for (pass, centre_squares) in self.kernel.pass_squares.chunks(units).enumerate() {
            let range = pass * PASS_INPUTS..inputs.min((pass + 1) * PASS_INPUTS);
            ensure_len(&mut self.scratch.pass, units * L).fill(0);
            let squares = compute_squared_norms::<S, L>(simd, self.lines(&range), range.len());
            let max_square = get_max_pattern_square(centre_squares.iter().copied().max().unwrap_or(0));
            if simd.all_within(simd.and(squares, simd.first_words(2 * self.block.pattern_count)), 0, max_square) {
                self.add_products(simd, range.clone(), None);
            } else {
                for start in range.clone().step_by(BYTE_SPAN) {
                    for byte_shift in [0, 8] {
                        self.add_products(simd, start..range.end.min(start + BYTE_SPAN), Some(byte_shift));
                    }
                }
            }
            if self.kernel.layer.has(LayerFlags::DISTANCE) {
                self.products_to_distances(range, centre_squares);
            }
            let Scratch { totals, pass, .. } = &mut *self.scratch;
            for (totals, sums) in totals[..units * L].as_chunks_mut::<L>().0.iter_mut().zip(pass.as_chunks::<L>().0) {
                for lane in 0..L {
                    totals[lane] += sums[lane].min(ACCUMULATOR_MAX);
                    saturations[lane] += u32::from(sums[lane] >= ACCUMULATOR_MAX);
                }
            }
        }
        saturations[..self.block.pattern_count].iter().map(|&count| u64::from(count)).sum()
    }
}

impl<'a, const L: usize> ExactSums<'a, L> {
    /// The block's lines for a range of inputs that starts on a line.
    #[inline(always)]
    fn lines(&self, inputs: &Range<usize>) -> &'a [Line] {
        &self.block.words[inputs.start / LINE_WORDS * L..][..layout_of::<L>().block_lines(inputs.len()) - 1]
    }

    /// Adds the products with whole words, or with their low bytes (0) or their high bytes (8).
    #[inline(always)]
    fn add_products<S: Simd>(&mut self, simd: S, inputs: Range<usize>, byte_shift: Option<u32>) {
        let (mut lines, rows) = (self.lines(&inputs), self.kernel.get_rows(self.weights, inputs));
        let Scratch { pass, products, bytes, .. } = &mut *self.scratch;
        if let Some(shift) = byte_shift {
            let (bytes, mask) = (ensure_len(bytes, lines.len()), if shift == 0 { 0xff } else { -1 });
            for (byte, word) in Line::words_mut(bytes).iter_mut().zip(Line::words(lines)) {
                *byte = (word >> shift) & mask;
            }
            lines = bytes;
        }
        let products = ensure_len(products, count_vectors::<L>(rows.units));
        products::sum::<S, L>(simd, &rows, (lines, None), products);
        for (sum, &product) in pass[..rows.units * L].iter_mut().zip(Line::lanes(products)) {
            *sum += i64::from(product) << byte_shift.unwrap_or(0);
        }
    }

    #[inline(always)]
    fn products_to_distances(&mut self, inputs: Range<usize>, centre_squares: &[i64]) {
        let (words, row_words) = (Line::words(self.block.words), row_lines(self.block.width) * LINE_WORDS);
        let Scratch { pass, pattern, .. } = &mut *self.scratch;
        let pattern = ensure_len(pattern, inputs.len());
        for lane in 0..self.block.pattern_count {
            for (word, input) in pattern.iter_mut().zip(inputs.clone()) {
                *word = words[layout_of::<L>().word_offset(0, lane, input) - LINE_WORDS];
            }
            let square: i64 = pattern.iter().map(|&word| i64::from(word).pow(2)).sum();
            let shift = centre_shift(self.block.exponents[lane] as i16);
            for (unit, centre_square) in centre_squares.iter().enumerate() {
                let sum = &mut pass[unit * L + lane];
                *sum = if shift == 0 {
                    square - 2 * *sum + centre_square
                } else {
                    let centre = &Line::words(self.weights)[unit * row_words..][inputs.clone()];
                    let differences = pattern.iter().zip(centre).map(|(&x, &c)| difference(x.into(), c.into(), shift));
                    differences.map(|value| i64::from(value).pow(2)).sum()
                };
            }
        }
    }
}
