//! Turns blocks of words back into floats.

use sand_spec::{Layout, Line, row_lines};
use zerocopy::transmute;

use crate::shuffle::{transpose, transpose_fours};
use crate::simd::{LANES, Simd, float_lines, get_float, inlined};
use crate::{Isa, Task};

/// The exponents at which every word is a normal single float.
const TYPICAL_EXPONENTS: std::ops::RangeInclusive<i32> = -126..=111;

/// Computes `word * 2^exponent * scale + offset` for each output.
#[derive(Clone, Debug)]
pub struct Dequantiser {
    output_count: usize,
    scales: Vec<Line>,
    offsets: Vec<Line>,
}

impl Dequantiser {
    /// Takes a scale and an offset for each output.
    pub fn new(scales: &[f32], offsets: &[f32]) -> Self {
        assert_eq!(scales.len(), offsets.len());
        Self { output_count: scales.len(), scales: float_lines(scales), offsets: float_lines(offsets) }
    }

    /// Fills whole rows of `results` from the first patterns of `blocks`.
    #[inline(always)]
    pub fn dequantise(&self, isa: Isa, blocks: &[Line], layout: Layout, results: &mut [f32]) {
        if layout == Layout::Rows && results.len() == self.output_count {
            isa.run(DequantiseRow { dequantiser: self, block: blocks, row: results });
        } else {
            self.dequantise_many(isa, blocks, layout, results);
        }
    }

    #[inline(never)]
    fn dequantise_many(&self, isa: Isa, mut blocks: &[Line], layout: Layout, mut results: &mut [f32]) {
        if layout == Layout::Interleaved {
            return isa.run(DequantiseBlocks { dequantiser: self, blocks, results });
        }
        while let Some(row) = results.split_off_mut(..self.output_count) {
            let block = blocks.split_off(..1 + row_lines(self.output_count)).expect("each row has a block");
            isa.run(DequantiseRow { dequantiser: self, block, row });
        }
    }

    /// The formula, lane by lane. `factors` are the powers of two.
    #[inline(always)]
    fn compute_floats<S: Simd>(
        simd: S,
        words: S::Vector,
        factors: S::Vector,
        [scales, offsets]: [S::Vector; 2],
    ) -> S::Vector {
        simd.add_f32(simd.mul_f32(simd.mul_f32(simd.to_f32(words), factors), scales), offsets)
    }

    /// Writes one pattern's `row` from its `lines` of words.
    #[inline(always)]
    fn write_row<S: Simd>(&self, simd: S, lines: &[Line], factor: S::Vector, row: &mut [f32]) {
        let convert = inlined(
            #[inline(always)]
            |vector: usize, words: S::Vector| {
                let columns = [simd.load(&self.scales[vector]), simd.load(&self.offsets[vector])];
                Self::compute_floats(simd, words, factor, columns)
            },
        );
        if row.len() <= LANES / 2 {
            return simd.store_f32(simd.keep_low_half(convert(0, simd.widen(simd.load(&lines[0]))[0])), row);
        }
        for (index, (line, floats)) in lines.iter().zip(row.chunks_mut(2 * LANES)).enumerate() {
            let [low_words, high_words] = simd.widen(simd.load(line));
            simd.store_f32(convert(2 * index, low_words), floats);
            if floats.len() > LANES {
                simd.store_f32(convert(2 * index + 1, high_words), &mut floats[LANES..]);
            }
        }
    }

    /// `N` outputs from `first`, which is even, with a lane for each pattern. Those past the last are of no use.
    #[inline(always)]
    fn compute_columns<S: Simd, const N: usize>(
        &self,
        simd: S,
        pairs: &[Line],
        factors: S::Vector,
        first: usize,
    ) -> [S::Vector; N] {
        let (scales, offsets) = (&Line::lanes(&self.scales)[first..][..N], &Line::lanes(&self.offsets)[first..][..N]);
        let mut columns = [factors; N];
        for pair in 0..N / 2 {
            let words = simd.unpair(simd.load(&pairs[(first / 2 + pair).min(pairs.len() - 1)]));
            for half in 0..2 {
                let index = 2 * pair + half;
                columns[index] = Self::compute_floats(
                    simd,
                    words[half],
                    factors,
                    [simd.splat(scales[index]), simd.splat(offsets[index])],
                );
            }
        }
        columns
    }

    /// Writes up to sixteen rows at the start of `rows`: sixteen outputs at a time, and the others in fours. It may also
    /// change the three floats after the sixteenth row.
    #[inline(always)]
    fn write_block<S: Simd>(&self, simd: S, pairs: &[Line], factors: S::Vector, rows: &mut [f32]) {
        let output_count = self.output_count;
        let whole = output_count / LANES * LANES;
        // From the last to the first, so that what spills from a row's end into the next row is overwritten.
        for quad in (0..(output_count - whole).div_ceil(4)).rev() {
            let first = whole + 4 * quad;
            let [a, b, c, d] = transpose_fours(simd, self.compute_columns::<S, 4>(simd, pairs, factors, first));
            let fours: [[[f32; 4]; 4]; 4] = transmute!([simd.lanes(a), simd.lanes(b), simd.lanes(c), simd.lanes(d)]);
            if (LANES - 1) * output_count + first + 4 <= rows.len() {
                for lane in 0..LANES {
                    // SAFETY: the last lane's four floats are within `rows`.
                    let floats = unsafe { rows.as_mut_ptr().add(lane * output_count + first).cast::<[f32; 4]>() };
                    // SAFETY: likewise.
                    unsafe { floats.write(fours[lane % 4][lane / 4]) };
                }
                continue;
            }
            let mut start = first;
            for lane in 0..LANES {
                let Some(floats) = rows.get_mut(start..) else { break };
                match floats.first_chunk_mut() {
                    Some(four) => *four = fours[lane % 4][lane / 4],
                    None => {
                        floats.iter_mut().zip(fours[lane % 4][lane / 4]).for_each(|(result, value)| *result = value)
                    }
                }
                start += output_count;
            }
        }
        for first in (0..whole).step_by(LANES) {
            let values = transpose(simd, &self.compute_columns::<S, LANES>(simd, pairs, factors, first));
            for lane in 0..LANES {
                if let Some(floats) = rows.get_mut(lane * output_count + first..lane * output_count + first + LANES) {
                    simd.store_f32(values[lane], floats);
                }
            }
        }
    }

    /// The same in doubles, for an exponent beyond the range of single floats.
    #[cold]
    fn dequantise_extreme(&self, block: &[Line], layout: Layout, lane: usize, row: &mut [f32]) {
        let words = &Line::words(block)[layout.exponent_offset(self.output_count, lane)..];
        let factor = f64::from_bits(((1023 + words[0].clamp(-800, 800)) as u64) << 52);
        for (output, result) in row.iter_mut().enumerate() {
            let value = f64::from(words[layout.word_distance(output)]) * factor;
            *result = (value * get_float(&self.scales, output) + get_float(&self.offsets, output)) as f32;
        }
    }
}

/// The floats `2^exponent`, for typical exponents.
#[inline(always)]
fn compute_factors<S: Simd>(simd: S, exponents: S::Vector) -> S::Vector {
    simd.shift_left(simd.add(exponents, simd.splat(127)), simd.splat(23))
}

struct DequantiseRow<'a> {
    dequantiser: &'a Dequantiser,
    block: &'a [Line],
    row: &'a mut [f32],
}

impl Task for DequantiseRow<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { dequantiser, block, row } = self;
        let exponent = block[0].0[0].into();
        if TYPICAL_EXPONENTS.contains(&exponent) {
            dequantiser.write_row(simd, &block[1..], compute_factors(simd, simd.splat(exponent)), row);
        } else {
            dequantiser.dequantise_extreme(block, Layout::Rows, 0, row);
        }
    }
}

struct DequantiseBlocks<'a> {
    dequantiser: &'a Dequantiser,
    blocks: &'a [Line],
    results: &'a mut [f32],
}

impl Task for DequantiseBlocks<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { dequantiser, mut blocks, mut results } = self;
        let output_count = dequantiser.output_count;
        while !results.is_empty() {
            let (block, rows);
            (block, blocks) = blocks.split_at(Layout::Interleaved.block_lines(output_count));
            let exponents = simd.unpair(simd.load(&block[0]))[0];
            dequantiser.write_block(simd, &block[1..], compute_factors(simd, exponents), results);
            (rows, results) = results.split_at_mut(results.len().min(LANES * output_count));
            if !simd.all_within(exponents, *TYPICAL_EXPONENTS.start(), *TYPICAL_EXPONENTS.end()) {
                for (lane, row) in rows.chunks_mut(output_count).enumerate() {
                    if !TYPICAL_EXPONENTS.contains(&block[0].0[2 * lane].into()) {
                        dequantiser.dequantise_extreme(block, Layout::Interleaved, lane, row);
                    }
                }
            }
        }
    }
}
