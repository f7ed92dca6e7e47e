//! Reads the board's activity buffers, and makes and multiplies 16-bit operands.

use sand_spec::{Layout, Line};

use crate::layer::products::{self, Rows};
use crate::simd::{LANES, Simd};

/// Deltas are scaled so that their magnitudes sum to this. With their rounding they stay below 2¹⁵, so no word
/// saturates and no sum of their products with words leaves a 32-bit lane.
const DELTA_TOTAL: f32 = 32600.0;
/// Deltas whose magnitudes sum to less than this are treated as zero.
const MIN_TOTAL: f32 = 1e-30;

/// The activation functions whose slope follows from their value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are the functions'")]
pub enum Function {
    Identity,
    Relu,
    Sigmoid,
    Tanh,
}

impl Function {
    /// `error` times the slope at the value `word * scale`.
    #[inline(always)]
    pub(super) fn multiply_by_slope<S: Simd>(
        self,
        simd: S,
        error: S::Vector,
        word: S::Vector,
        scale: S::Vector,
    ) -> S::Vector {
        let zero = simd.splat(0);
        let one = simd.splat_f32(1.0);
        let value = simd.mul_f32(simd.to_f32(word), scale);
        match self {
            Self::Identity => error,
            Self::Relu => simd.if_less(zero, word, error, zero),
            Self::Sigmoid => simd.mul_f32(error, simd.mul_f32(value, simd.sub_f32(one, value))),
            Self::Tanh => simd.mul_f32(error, simd.sub_f32(one, simd.mul_f32(value, value))),
        }
    }
}

/// An activity buffer in the interleaved layout. The word after a pattern's last is zero.
#[derive(Clone, Copy, Debug)]
pub struct Activities<'a> {
    /// The buffer's blocks.
    pub lines: &'a [Line],
    /// The number of words in a pattern.
    pub width: usize,
    /// The number of valid patterns. The deltas of a last block's other lanes are zero.
    pub patterns: usize,
}

impl<'a> Activities<'a> {
    #[inline(always)]
    pub(super) fn blocks(self) -> usize {
        self.patterns.div_ceil(LANES)
    }

    /// A block's lines after its exponents.
    #[inline(always)]
    pub(super) fn pairs(self, block: usize) -> &'a [Line] {
        let lines = Layout::Interleaved.block_lines(self.width);
        &self.lines[block * lines + 1..][..lines - 1]
    }

    /// Returns the value of one step of each pattern's words. It is zero where there is no pattern.
    #[inline(always)]
    pub(super) fn scales<S: Simd>(self, simd: S, block: usize) -> S::Vector {
        let header = &self.lines[block * Layout::Interleaved.block_lines(self.width)];
        let biased = simd.add(simd.unpair(simd.load(header))[0], simd.splat(127));
        let powers = simd.shift_left(simd.min(simd.max(biased, simd.splat(0)), simd.splat(255)), simd.splat(23));
        simd.and(powers, simd.first_words(2 * (self.patterns - block * LANES).min(LANES)))
    }
}

/// Pairs the low words of `a` and `b`, and their high words.
#[inline(always)]
pub(super) fn regroup_pairs<S: Simd>(simd: S, a: S::Vector, b: S::Vector) -> [S::Vector; 2] {
    let low = simd.splat(0xffff);
    let half = simd.splat(16);
    [simd.select(low, a, simd.shift_left(b, half)), simd.select(low, simd.shift_right(a, half), b)]
}

#[inline(always)]
pub(super) fn abs_f32<S: Simd>(simd: S, value: S::Vector) -> S::Vector {
    simd.and(value, simd.splat(i32::MAX))
}

/// For deltas whose magnitudes sum to `total`, returns the factor that scales them to words, and its inverse.
#[inline(always)]
pub(super) fn compute_delta_scale<S: Simd>(simd: S, total: S::Vector) -> [S::Vector; 2] {
    let total = simd.max(total, simd.splat_f32(MIN_TOTAL));
    [simd.div_f32(simd.splat_f32(DELTA_TOTAL), total), simd.mul_f32(total, simd.splat_f32(1.0 / DELTA_TOTAL))]
}

/// The products of `rows` with one block of `words` or two, and each block's sums, a line for each row.
#[inline(always)]
pub(super) fn multiply<'a, S: Simd>(
    simd: S,
    rows: &Rows,
    words: (&[Line], Option<&[Line]>),
    sums: &'a mut [Line],
) -> [&'a mut [Line]; 2] {
    let lines = rows.units.next_multiple_of(2);
    products::sum::<S, LANES>(simd, rows, words, sums);
    let (first, remaining) = sums.split_at_mut(lines);
    if let (1, Some(second)) = (S::TILE_BLOCKS, words.1) {
        products::sum::<S, LANES>(simd, rows, (second, None), remaining);
    }
    [first, &mut remaining[..lines]]
}
