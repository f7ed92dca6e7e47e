//! The inner loops: sums of products, modulo 2³².

use sand_spec::{Line, row_lines};

use super::block::{count_vectors, get_last_line_mask};
use crate::Task;
use crate::shuffle::{Fold, Sum};
use crate::simd::{LANES, Simd, inlined};

/// Some columns of a weight matrix.
pub(crate) struct Rows<'a> {
    pub lines: &'a [Line],
    /// The lines from one unit's row to the next.
    pub stride: usize,
    pub units: usize,
    pub inputs: usize,
}

impl Rows<'_> {
    /// The product loops read the weights unchecked.
    #[inline(always)]
    pub(super) fn check(&self) {
        assert!(self.inputs > 0 && self.units > 0);
        assert!(self.lines.len() >= (self.units - 1) * self.stride + row_lines(self.inputs));
    }
}

/// Sums every unit for one block's `words`, and in the interleaved layout perhaps a second block's. Each block's
/// sums take [`count_vectors`] lines.
#[inline(always)]
pub(crate) fn sum<S: Simd, const L: usize>(simd: S, rows: &Rows, words: (&[Line], Option<&[Line]>), sums: &mut [Line]) {
    rows.check();
    match words {
        (words, _) if L == 1 => sum_row(simd, rows, words, sums),
        (first, Some(second)) if S::TILE_BLOCKS > 1 => {
            simd.run(Interleaved::<2, false> { rows, words: [first, second], sums })
        }
        (words, _) => simd.run(Interleaved::<1, false> { rows, words: [words], sums }),
    }
}

/// Sums every unit for an interleaved block of at most eight patterns. The other lanes of `sums` are unspecified.
#[inline(always)]
pub(crate) fn sum_half_block<S: Simd>(simd: S, rows: &Rows, words: &[Line], sums: &mut [Line]) {
    if S::IS_SPLIT {
        rows.check();
        simd.run(Interleaved::<1, true> { rows, words: [words], sums });
    } else {
        sum::<S, LANES>(simd, rows, (words, None), sums);
    }
}

/// One pattern. Short rows have arms of their own, in which the loop over their lines is gone.
#[inline(always)]
fn sum_row<S: Simd>(simd: S, rows: &Rows, words: &[Line], sums: &mut [Line]) {
    match row_lines(rows.inputs) {
        1 => sum_lines(simd, rows, &words[..1], sums),
        2 => sum_lines(simd, rows, &words[..2], sums),
        lines => sum_lines(simd, rows, &words[..lines], sums),
    }
}

/// Folds each sixteen units' sums into one vector.
#[inline(always)]
fn sum_lines<S: Simd>(simd: S, rows: &Rows, words: &[Line], sums: &mut [Line]) {
    let (mask, zero) = (get_last_line_mask::<S, 1>(simd, rows.inputs), simd.splat(0));
    let four = inlined(
        #[inline(always)]
        |first: usize, last: usize| {
            // SAFETY: `sum` checked the rows, `words` is as long as one, and both callers stay within the units.
            let [(sums, _)] = unsafe { along_inputs::<S, 1, 4, false>(simd, rows, (first, last), [words], mask) };
            Sum::four(simd, sums)
        },
    );
    let (whole, partial) = sums[..rows.units.div_ceil(LANES)].split_at_mut(rows.units / LANES);
    for (out, first) in whole.iter_mut().zip((0..).step_by(LANES)) {
        let (a, b, c, d) = (first, first + 4, first + 8, first + 12);
        let fours = [four(a, usize::MAX), four(b, usize::MAX), four(c, usize::MAX), four(d, usize::MAX)];
        simd.store(Sum::fours(simd, fours), out);
    }
    if let Some(out) = partial.first_mut() {
        let mut fours = [zero; 4];
        for (sums, first) in fours.iter_mut().zip((whole.len() * LANES..rows.units).step_by(4)) {
            *sums = four(first, rows.units - 1);
        }
        simd.store(Sum::fours(simd, fours), out);
    }
}

/// Each of `P` patterns' products with `U` units from `first`, and with `SQUARES` its own squares, in lanes that run
/// along the inputs. Unit `last` stands in for any beyond it, and `mask` applies to each pattern's last line.
///
/// The units must exist, `rows` must have passed [`Rows::check`], and each pattern must have a row's lines.
#[inline(always)]
pub(super) unsafe fn along_inputs<S: Simd, const P: usize, const U: usize, const SQUARES: bool>(
    simd: S,
    rows: &Rows,
    (first, last): (usize, usize),
    patterns: [&[Line]; P],
    mask: S::Vector,
) -> [([S::Vector; U], S::Vector); P] {
    let (lines, mut weights) = (patterns[0].len(), [rows.lines; U]);
    for unit in 0..U {
        // SAFETY: the unit exists.
        weights[unit] = unsafe { rows.lines.get_unchecked((first + unit).min(last) * rows.stride..) };
    }
    let mut sums = [([simd.splat(0); U], simd.splat(0)); P];
    let mut step = inlined(
        #[inline(always)]
        |line: usize, mask: S::Vector| {
            for pattern in 0..P {
                // SAFETY: `line < lines`, which is each pattern's length and the least that a row has.
                let words = simd.and(simd.load(unsafe { patterns[pattern].get_unchecked(line) }), mask);
                let (products, squares) = &mut sums[pattern];
                for unit in 0..U {
                    // SAFETY: likewise.
                    let weights = simd.load(unsafe { weights[unit].get_unchecked(line) });
                    products[unit] = simd.dot(products[unit], words, weights);
                }
                if SQUARES {
                    *squares = simd.add_squares(*squares, words);
                }
            }
        },
    );
    step(lines - 1, mask);
    for line in 0..lines - 1 {
        step(line, simd.splat(-1));
    }
    sums
}

/// `B` blocks of sixteen patterns: the lanes run along the patterns, and each pair of weights is broadcast. With
/// `HALF`, only the first eight patterns are summed.
struct Interleaved<'a, const B: usize, const HALF: bool> {
    rows: &'a Rows<'a>,
    words: [&'a [Line]; B],
    sums: &'a mut [Line],
}

impl<const B: usize, const HALF: bool> Task for Interleaved<'_, B, HALF> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let max_count = const { if HALF && S::TILE_UNITS >= 4 { 8 } else { S::TILE_UNITS } };
        let mut first = 0;
        while first < self.rows.units {
            // The last two tiles share their units evenly: a small tile cannot hide the multiplier's latency.
            let count = match self.rows.units - first {
                remaining if remaining <= max_count => remaining,
                remaining => remaining.div_ceil(2).min(max_count),
            };
            match count {
                1 => self.tile::<S, 1>(simd, first),
                2 if max_count >= 2 => self.tile::<S, 2>(simd, first),
                3 if max_count >= 3 => self.tile::<S, 3>(simd, first),
                4 if max_count >= 4 => self.tile::<S, 4>(simd, first),
                5 if max_count >= 5 => self.tile::<S, 5>(simd, first),
                6 if max_count >= 6 => self.tile::<S, 6>(simd, first),
                7 if max_count >= 7 => self.tile::<S, 7>(simd, first),
                8 if max_count >= 8 => self.tile::<S, 8>(simd, first),
                _ => unreachable!("a tile has at most eight units"),
            }
            first += count;
        }
    }
}

impl<const B: usize, const HALF: bool> Interleaved<'_, B, HALF> {
    /// Units `first..first + U`, which exist.
    #[inline(always)]
    fn tile<S: Simd, const U: usize>(&mut self, simd: S, first: usize) {
        let Rows { lines, stride, units, inputs } = *self.rows;
        let (pairs, whole_pairs) = (inputs.div_ceil(2), inputs / 2);
        let mut words = self.words;
        for block in &mut words {
            *block = &block[..pairs];
        }
        let weights = Line::lanes(&lines[first * stride..]);
        let mut sums = [[simd.splat(0); B]; U];
        let mut step = inlined(
            #[inline(always)]
            |pair: usize, mask: S::Vector| {
                let mut patterns = [mask; B];
                for block in 0..B {
                    // SAFETY: `pair < pairs`, which is each block's length.
                    patterns[block] = simd.and(simd.load(unsafe { words[block].get_unchecked(pair) }), mask);
                }
                for unit in 0..U {
                    // SAFETY: the unit exists, and `sum` checked that the last unit's pairs are within `lines`.
                    let weight = simd.splat(unsafe { *weights.get_unchecked(unit * stride * LANES + pair) });
                    for block in 0..B {
                        sums[unit][block] = simd.dot(sums[unit][block], patterns[block], weight);
                        if HALF {
                            sums[unit][block] = simd.keep_low_half(sums[unit][block]);
                        }
                    }
                }
            },
        );
        for pair in 0..whole_pairs {
            // The next tile's rows, which are too short for the processor to see a stream in them.
            simd.prefetch(weights.as_ptr().wrapping_add(U * stride * LANES + U * pair).cast());
            step(pair, simd.splat(-1));
        }
        if pairs > whole_pairs {
            step(whole_pairs, simd.splat(0xffff));
        }
        for block in 0..B {
            let out = &mut self.sums[block * count_vectors::<LANES>(units) + first..][..U];
            for unit in 0..U {
                simd.store(sums[unit][block], &mut out[unit]);
            }
        }
    }
}
