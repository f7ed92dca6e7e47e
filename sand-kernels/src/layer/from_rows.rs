//! The products of an interleaved command's layer whose input is in rows.

use std::ops::Range;

use sand_spec::{LINE_WORDS, LayerFlags, Layout, Line, PASS_INPUTS, row_lines};

use super::block::get_last_line_mask;
use super::prepare::get_max_pattern_square;
use super::products::{Rows, along_inputs};
use super::{LayerKernel, ensure_len};
use crate::Task;
use crate::shuffle::{Fold, SaturatingSum, Sum, transpose};
use crate::simd::{LANES, Simd};

/// A pattern that the driver has scaled usually has a squared norm above this.
const TYPICAL_SQUARE: i32 = 1 << 30;

/// Up to sixteen patterns in rows. The last stands in for any that are missing.
#[derive(Clone, Copy)]
pub(super) struct RowBlock<'a> {
    lines: &'a [Line],
    inputs: usize,
    patterns: usize,
}

impl<'a> RowBlock<'a> {
    #[inline(always)]
    pub fn new(buffer: &'a [Line], inputs: usize, patterns: Range<usize>) -> Self {
        Self { lines: &buffer[Layout::Rows.lines(inputs, patterns.start)..], inputs, patterns: patterns.len() }
    }

    /// A pattern's line with the exponent, and those with its words.
    #[inline(always)]
    fn get_row(&self, lane: usize) -> (&'a Line, &'a [Line]) {
        let start = Layout::Rows.lines(self.inputs, lane.min(self.patterns - 1));
        (&self.lines[start], &self.lines[start + 1..])
    }

    /// The first line of the same block, had it been interleaved.
    #[inline(always)]
    pub fn gather_exponents(&self) -> Line {
        let mut line = Line::default();
        for lane in 0..LANES {
            line.0[2 * lane] = self.get_row(lane).0.0[0];
        }
        line
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Scratch {
    /// A tile's squares and sums, before their lanes are folded.
    unfolded: Vec<[Line; LANES]>,
    interleaved: Vec<Line>,
}

impl Scratch {
    /// Runs [`Products`] on whole rows. If their weights are too large for that to be of use, every norm saturates.
    #[inline(always)]
    pub fn sum_whole<S: Simd>(
        &mut self,
        simd: S,
        kernel: &LayerKernel,
        weights: &[Line],
        rows: RowBlock,
        sums: &mut [Line],
    ) -> S::Vector {
        if kernel.narrow_square < TYPICAL_SQUARE {
            return simd.splat(i32::MAX);
        }
        let (weights, unfolded) = (&kernel.get_rows(weights, 0..rows.inputs), &mut self.unfolded);
        simd.vector(simd.run(Products { rows, weights, sums, unfolded }))
    }

    /// Finds the exact `totals` of a layer of products, unless the sums of some pass may have left their lanes.
    #[inline(always)]
    pub fn sum_passes<S: Simd>(
        &mut self,
        simd: S,
        kernel: &LayerKernel,
        weights: &[Line],
        rows: RowBlock,
        sums: &mut [Line],
        totals: &mut Vec<i64>,
    ) -> bool {
        if kernel.layer.has(LayerFlags::DISTANCE) {
            return false;
        }
        let units = kernel.layer.units as usize;
        let totals = ensure_len(totals, units * LANES);
        totals.fill(0);
        for (first, squares) in (0..rows.inputs).step_by(PASS_INPUTS).zip(kernel.pass_squares.chunks(units)) {
            let weights = &kernel.get_rows(weights, first..rows.inputs.min(first + PASS_INPUTS));
            let rows = RowBlock { lines: &rows.lines[first / LINE_WORDS..], ..rows };
            let norms = simd.vector(simd.run(Products { rows, weights, sums, unfolded: &mut self.unfolded }));
            if simd.any_less(simd.splat(get_max_pattern_square(squares.iter().copied().max().unwrap_or(0))), norms) {
                return false;
            }
            for (total, &sum) in totals.iter_mut().zip(Line::lanes(sums)) {
                *total += i64::from(sum);
            }
        }
        true
    }
}

/// Writes a line of sums for each unit, and gives each pattern's squared norm, saturated at `i32::MAX`.
struct Products<'a> {
    rows: RowBlock<'a>,
    weights: &'a Rows<'a>,
    sums: &'a mut [Line],
    unfolded: &'a mut Vec<[Line; LANES]>,
}

impl Task for Products<'_> {
    type Output = [i32; LANES];

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> Self::Output {
        self.weights.check();
        let squares = self.tile::<S, true>(simd, 0);
        for first in (4..self.weights.units).step_by(4) {
            self.tile::<S, false>(simd, first);
        }
        simd.lanes(squares)
    }
}

impl Products<'_> {
    /// Up to four units from `first`.
    #[inline(always)]
    fn tile<S: Simd, const SQUARES: bool>(&mut self, simd: S, first: usize) -> S::Vector {
        match (self.weights.units - first, S::TILE_BLOCKS) {
            (..=2, 1) => self.tile_of::<S, 1, 2, SQUARES>(simd, first),
            (..=2, _) => self.tile_of::<S, 2, 2, SQUARES>(simd, first),
            (_, 1) => self.tile_of::<S, 1, 4, SQUARES>(simd, first),
            _ => self.tile_of::<S, 2, 4, SQUARES>(simd, first),
        }
    }

    #[inline(always)]
    fn tile_of<S: Simd, const P: usize, const U: usize, const SQUARES: bool>(
        &mut self,
        simd: S,
        first: usize,
    ) -> S::Vector {
        let (squares, products) =
            ensure_len(self.unfolded, 1 + U).split_first_mut().expect("the length is at least one");
        let (units, mask) = ((first, self.weights.units - 1), get_last_line_mask::<S, 1>(simd, self.weights.inputs));
        for lane in (0..LANES).step_by(P).take(self.rows.patterns.div_ceil(P)) {
            let mut patterns = [self.rows.lines; P];
            for pattern in 0..P {
                patterns[pattern] = &self.rows.get_row(lane + pattern).1[..row_lines(self.weights.inputs)];
            }
            // SAFETY: `run` checked the weights.
            let sums = unsafe { along_inputs::<S, P, U, SQUARES>(simd, self.weights, units, patterns, mask) };
            for pattern in 0..P {
                for unit in 0..U {
                    simd.store(sums[pattern].0[unit], &mut products[unit][lane + pattern]);
                }
                simd.store(sums[pattern].1, &mut squares[lane + pattern]);
            }
        }
        for (products, line) in products.iter().zip(&mut self.sums[first..self.weights.units]) {
            simd.store(Sum::each(simd, products), line);
        }
        simd.and(SaturatingSum::each(simd, squares), simd.first_words(2 * self.rows.patterns))
    }
}

/// Gives the lines after the exponents of the same block, interleaved.
pub(super) struct Interleave<'a, 'b> {
    pub rows: RowBlock<'a>,
    pub scratch: &'b mut Scratch,
}

impl<'b> Task for Interleave<'_, 'b> {
    type Output = &'b [Line];

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> &'b [Line] {
        let Self { rows, scratch } = self;
        let lines = ensure_len(&mut scratch.interleaved, row_lines(rows.inputs) * LANES);
        for (line, out) in lines.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut words = [simd.splat(0); LANES];
            for lane in 0..LANES {
                words[lane] = simd.load(&rows.get_row(lane).1[line]);
            }
            let pairs = transpose(simd, &words);
            for pair in 0..LANES {
                simd.store(pairs[pair], &mut out[pair]);
            }
        }
        &lines[..rows.inputs.div_ceil(2)]
    }
}
