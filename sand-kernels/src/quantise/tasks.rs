//! Takes patterns through the vector loops: one at a time or four at a time into rows, or sixteen into a block.
//!
//! A row is written at a guessed exponent while it is measured, and again if the guess was wrong. Most patterns have
//! the exponent of the one before, so they are read once, and their words do not wait for their norm.

use sand_spec::{LINE_WORDS, Layout, Line};

use super::rows::{Reader, compute_factors};
use super::{NotFinite, Quantiser, TYPICAL_SQUARES};
use crate::Task;
use crate::simd::{LANES, Simd, inlined};

/// Quantises one pattern into rows, and returns the bits of its squared norm. [`Reader`] has the flags.
pub(super) struct QuantiseOne<'a, const AFFINE: bool, const PEAK: bool> {
    pub quantiser: &'a Quantiser,
    pub pattern: &'a [f32],
    pub block: &'a mut [Line],
}

impl<const AFFINE: bool, const PEAK: bool> Task for QuantiseOne<'_, AFFINE, PEAK> {
    type Output = i32;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> i32 {
        let Self { quantiser, pattern, block } = self;
        assert!(pattern.len() == quantiser.input_count);
        // SAFETY: `pattern` is whole.
        let squares = unsafe {
            if quantiser.has_short_tail() {
                quantise_one::<S, AFFINE, PEAK, LANES>(simd, quantiser, pattern, block)
            } else {
                quantise_one::<S, AFFINE, PEAK, LINE_WORDS>(simd, quantiser, pattern, block)
            }
        };
        simd.lanes(squares)[0]
    }
}

/// Quantises `patterns`, `R` at a time: 4 into rows, or 16 into interleaved blocks. [`Reader`] has the flags.
pub(super) struct QuantiseGroups<'a, const R: usize, const AFFINE: bool, const PEAK: bool> {
    pub quantiser: &'a Quantiser,
    /// With `R` of 4, up to three at the end are left out.
    pub patterns: &'a [f32],
    pub blocks: &'a mut [Line],
}

impl<const R: usize, const AFFINE: bool, const PEAK: bool> Task for QuantiseGroups<'_, R, AFFINE, PEAK> {
    type Output = Result<(), NotFinite>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Self::Output {
        if self.quantiser.has_short_tail() {
            self.run_with_tail::<S, LANES>(simd)
        } else {
            self.run_with_tail::<S, LINE_WORDS>(simd)
        }
    }
}

impl<const R: usize, const AFFINE: bool, const PEAK: bool> QuantiseGroups<'_, R, AFFINE, PEAK> {
    #[inline(always)]
    fn run_with_tail<S: Simd, const TAIL: usize>(self, simd: S) -> Result<(), NotFinite> {
        let Self { quantiser, patterns, blocks } = self;
        let reader = Reader::<S, AFFINE, PEAK, TAIL>::new(simd, quantiser);
        let input_count = quantiser.input_count;
        let layout = if R == LANES { Layout::Interleaved } else { Layout::Rows };
        let line_count = layout.lines(input_count, R);
        let min_len = if R == LANES { input_count } else { R * input_count };
        let mut guess = i32::from(blocks.first().map_or(0, |header| header.0[0]));
        let mut start = 0;
        let mut first_line = 0;
        while let Some(remaining) = patterns.get(start..).filter(|remaining| remaining.len() >= min_len) {
            let blocks = &mut blocks[first_line..][..line_count];
            // SAFETY: `remaining` holds as many patterns as each function needs.
            let squares = unsafe {
                if const { R == LANES } {
                    quantise_block(simd, &reader, remaining, input_count, blocks)
                } else {
                    quantise_four(simd, &reader, remaining, input_count, &mut guess, blocks)
                }
            };
            if !simd.all_within(squares, *TYPICAL_SQUARES.start(), *TYPICAL_SQUARES.end()) {
                let result = quantiser.quantise_extremes(remaining, &simd.lanes(squares)[..R], layout, blocks);
                result.map_err(|error| NotFinite { index: start + error.index })?;
            }
            start += R * input_count;
            first_line += line_count;
        }
        Ok(())
    }
}

/// Writes the first pattern of `patterns` as a `block` in rows, and returns its squared norm in every lane.
#[inline(always)]
unsafe fn quantise_one<S: Simd, const AFFINE: bool, const PEAK: bool, const TAIL: usize>(
    simd: S,
    quantiser: &Quantiser,
    patterns: &[f32],
    block: &mut [Line],
) -> S::Vector {
    let (header, lines) = block.split_at_mut(1);
    let reader = Reader::<S, AFFINE, PEAK, TAIL>::new(simd, quantiser);
    // The block still holds the exponent of the pattern that it last took.
    let guess = i32::from(header[0].0[0]);
    let guessed_factor = compute_factors(simd, simd.splat(guess));
    let write_line = inlined(
        #[inline(always)]
        |_, line: usize, values| simd.store(simd.round_to_words(values, guessed_factor), &mut lines[line]),
    );
    // SAFETY: the caller vouches for the pattern.
    let squares = unsafe { reader.measure(simd, [patterns.as_ptr()], |_| (), write_line) };
    let [sums, exponents] = reader.fold_one(simd, squares);
    if simd.lanes(exponents)[0] != guess {
        simd.store(exponents, &mut header[0]);
        // SAFETY: likewise.
        unsafe { reader.write_row(simd, patterns.as_ptr(), compute_factors(simd, exponents), lines) };
    }
    sums
}

/// Writes the first four patterns of `patterns` as `blocks` in rows, and returns their squared norms in each quarter.
/// `guess` is the exponent of the pattern before them, and then of the last.
#[inline(always)]
unsafe fn quantise_four<S: Simd, const AFFINE: bool, const PEAK: bool, const TAIL: usize>(
    simd: S,
    reader: &Reader<S, AFFINE, PEAK, TAIL>,
    patterns: &[f32],
    input_count: usize,
    guess: &mut i32,
    blocks: &mut [Line],
) -> S::Vector {
    let line_count = blocks.len() / 4;
    let rows = [0, 1, 2, 3].map(|row| patterns.as_ptr().wrapping_add(row * input_count));
    let guessed_factor = compute_factors(simd, simd.splat(*guess));
    let prefetch = inlined(
        #[inline(always)]
        |line: usize| prefetch_vectors::<S, 8>(simd, patterns, 4 * (input_count + line * LINE_WORDS)),
    );
    let write_line = inlined(
        #[inline(always)]
        |row: usize, line: usize, values| {
            // SAFETY: each of the four blocks has a header and then a line for each line of the pattern.
            let output = unsafe { blocks.get_unchecked_mut(row * line_count + 1 + line) };
            simd.store(simd.round_to_words(values, guessed_factor), output);
        },
    );
    // SAFETY: the caller vouches for the patterns.
    let four = reader.fold_four(simd, unsafe { reader.measure(simd, rows, prefetch, write_line) });
    let [sums, exponents] = reader.fold_sixteen(simd, &[four; 4]);
    for (row, &exponent) in simd.lanes(exponents)[..4].iter().enumerate() {
        let (header, lines) = blocks[row * line_count..].split_at_mut(1);
        simd.store(simd.splat(exponent), &mut header[0]);
        if exponent != *guess {
            // SAFETY: likewise.
            unsafe { reader.write_row(simd, rows[row], compute_factors(simd, simd.splat(exponent)), lines) };
        }
    }
    *guess = simd.lanes(exponents)[3];
    sums
}

/// Writes up to sixteen patterns as an interleaved `block`, and returns their squared norms. Lanes past the last
/// pattern repeat it. `patterns` must hold at least one.
#[inline(always)]
unsafe fn quantise_block<S: Simd, const AFFINE: bool, const PEAK: bool, const TAIL: usize>(
    simd: S,
    reader: &Reader<S, AFFINE, PEAK, TAIL>,
    patterns: &[f32],
    input_count: usize,
    block: &mut [Line],
) -> S::Vector {
    let last_start = patterns.len() - input_count;
    let get_patterns = inlined(
        #[inline(always)]
        |group: usize| {
            let get = |row: usize| patterns.as_ptr().wrapping_add(last_start.min((4 * group + row) * input_count));
            [get(0), get(1), get(2), get(3)]
        },
    );
    // Each of the two passes asks for half of the next block.
    let prefetch = inlined(
        #[inline(always)]
        |group: usize, line: usize| {
            prefetch_vectors::<S, 4>(simd, patterns, (LANES + 2 * group) * input_count + 2 * line * LINE_WORDS);
        },
    );
    let mut fours = [[simd.splat(0); 2]; 4];
    for group in 0..4 {
        // SAFETY: every row starts at least a pattern before the end of `patterns`.
        let squares = unsafe { reader.measure(simd, get_patterns(group), |line| prefetch(group, line), |_, _, _| ()) };
        fours[group] = reader.fold_four(simd, squares);
    }
    let [sums, exponents] = reader.fold_sixteen(simd, &fours);
    let (header, lines) = block.split_at_mut(1);
    simd.store(exponents, &mut header[0]);
    let factors = simd.lanes(compute_factors(simd, exponents));
    // SAFETY: likewise.
    unsafe { reader.write_block(simd, get_patterns, &factors, |group, line| prefetch(4 + group, line), lines) };
    sums
}

/// Asks for `N` vectors from float `start` of `patterns`, which need not exist. Memory then works while the processor does.
#[inline(always)]
fn prefetch_vectors<S: Simd, const N: usize>(simd: S, patterns: &[f32], start: usize) {
    for vector in 0..N {
        simd.prefetch(patterns.as_ptr().wrapping_add(start + vector * LANES));
    }
}
