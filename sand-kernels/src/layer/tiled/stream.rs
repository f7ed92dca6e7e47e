//! A layer's weights and row records as one sequential stream, tile after tile, and the product loops that read it.
//!
//! With 256-bit registers, only half of the pipes multiply. Winograd's identity for inner products,
//! `(x₀ + w₁)(x₁ + w₀) = x₀w₀ + x₁w₁ + x₀x₁ + w₀w₁`, halves the multiplications, and is exact in integers as long as
//! no sum of a word and a weight overflows.

use sand_spec::Line;

use crate::layer::LayerKernel;
use crate::layer::narrow::CutOperands;
use crate::simd::{Simd, inlined};

/// The fewest inputs and units at which Winograd's identity repays its correction terms.
const WINOGRAD_MIN_INPUTS: usize = 48;
const WINOGRAD_MIN_UNITS: usize = 24;
/// With larger weights, most blocks would overflow.
const WINOGRAD_MAX_WEIGHT: i32 = 22_000;
/// The entries that follow a tile's weights, for each unit: the fields of [`CutOperands`], the negated `Σ w₀w₁`, and
/// a word that is all ones if the unit exists.
const UNIT_FIELD_COUNT: usize = 6;
const CORRECTION_FIELD: usize = 4;
const MASK_FIELD: usize = 5;

#[derive(Clone, Debug)]
pub(super) struct TileStream {
    /// For each tile, each pair of inputs' weights for all its units, and then each unit's fields. Padding is zero.
    entries: Vec<i32>,
    pair_count: usize,
    /// The units in each of the first `full_tile_count` tiles. Any further tile has two.
    pub tile_units: usize,
    pub full_tile_count: usize,
    /// The steps of four inputs that may use Winograd's identity.
    winograd_step_count: usize,
    /// The largest magnitude of a word that can be added to any weight.
    max_word: i32,
}

impl TileStream {
    pub fn new(kernel: &LayerKernel, weights: &[Line], tile_units: usize, uses_winograd: bool) -> Self {
        let input_count = kernel.layer.inputs as usize;
        let unit_count = kernel.layer.units as usize;
        let pair_count = input_count.div_ceil(2);
        let rows = kernel.get_rows(weights, 0..input_count);
        let get_row = |unit: usize| &rows.lines[unit * rows.stride..][..rows.stride];
        let full_tile_count =
            if tile_units == 2 { unit_count } else { unit_count.saturating_sub(2) }.div_ceil(tile_units);
        let padded_count = (full_tile_count * tile_units).max(unit_count.next_multiple_of(2));

        let get_peak = |unit| Line::words(get_row(unit))[..input_count].iter().map(|word| word.unsigned_abs()).max();
        let is_large = uses_winograd && input_count >= WINOGRAD_MIN_INPUTS && unit_count >= WINOGRAD_MIN_UNITS;
        let peak = is_large.then(|| (0..unit_count).filter_map(get_peak).max()).flatten().map_or(i32::MAX, i32::from);
        let winograd_step_count = if peak <= WINOGRAD_MAX_WEIGHT { input_count / 4 } else { 0 };

        let mut entries = vec![0; padded_count * (pair_count + UNIT_FIELD_COUNT)];
        for (tile, entries) in entries.chunks_mut(tile_units * (pair_count + UNIT_FIELD_COUNT)).enumerate() {
            let width = entries.len() / (pair_count + UNIT_FIELD_COUNT);
            let (tile_weights, tile_fields) = entries.split_at_mut(pair_count * width);
            for (column, unit) in (tile * tile_units..unit_count).take(width).enumerate() {
                for (step, &pair) in tile_weights.chunks_exact_mut(width).zip(Line::lanes(get_row(unit))) {
                    step[column] = pair;
                }
                if input_count % 2 == 1 {
                    tile_weights[(pair_count - 1) * width + column] &= 0xffff;
                }
                let fields = &mut tile_fields[column * UNIT_FIELD_COUNT..][..UNIT_FIELD_COUNT];
                for (field, source) in fields.iter_mut().zip(kernel.lanes.get_cut_lines()) {
                    *field = Line::lanes(source)[unit];
                }
                let steps = &Line::words(get_row(unit)).as_chunks::<4>().0[..winograd_step_count];
                fields[CORRECTION_FIELD] = steps.iter().fold(0i32, |sum, step| {
                    let [a, b, c, d] = step.map(i32::from);
                    sum.wrapping_sub(a * c).wrapping_sub(b * d)
                });
                tile_fields[column / 2 * 2 * UNIT_FIELD_COUNT + MASK_FIELD] |= 0xffff << (column % 2 * 16);
            }
        }
        let max_word = i32::from(i16::MAX).saturating_sub(peak);
        Self { entries, pair_count, tile_units, full_tile_count, winograd_step_count, max_word }
    }

    /// The tile of `U` units from `first_unit`.
    #[inline(always)]
    pub fn get_tile<const U: usize>(&self, first_unit: usize) -> Tile<'_, U> {
        let entries = &self.entries[first_unit * (self.pair_count + UNIT_FIELD_COUNT)..];
        let (weights, fields) = entries.split_at(self.pair_count * U);
        let fields = fields.as_chunks().0.first_chunk().expect("the tile exists");
        Tile { weights: weights.as_chunks().0, fields, winograd_step_count: self.winograd_step_count }
    }

    /// Each pattern's `Σ x₀x₁`, if Winograd's identity is exact for the patterns that `pattern_mask` selects.
    #[inline(always)]
    pub fn compute_correction<S: Simd>(&self, simd: S, words: &[Line], pattern_mask: S::Vector) -> Option<S::Vector> {
        if !S::USES_WINOGRAD || self.winograd_step_count == 0 {
            return None;
        }
        let [mut correction, mut minima, mut maxima] = [simd.splat(0); 3];
        for [first, second] in &words.as_chunks().0[..self.winograd_step_count] {
            let (first, second) = (simd.load(first), simd.load(second));
            correction = simd.dot(correction, first, second);
            minima = simd.min_words(minima, simd.min_words(first, second));
            maxima = simd.max_words(maxima, simd.max_words(first, second));
        }
        let [low_minima, high_minima] = simd.unpair(minima);
        let [low_maxima, high_maxima] = simd.unpair(maxima);
        let peaks = simd.max(simd.abs(simd.min(low_minima, high_minima)), simd.max(low_maxima, high_maxima));
        (!simd.any_less(simd.splat(self.max_word), simd.and(peaks, pattern_mask))).then_some(correction)
    }
}

/// `U` units' part of the stream.
pub(super) struct Tile<'a, const U: usize> {
    weights: &'a [[i32; U]],
    fields: &'a [[i32; UNIT_FIELD_COUNT]; U],
    winograd_step_count: usize,
}

impl<const U: usize> Tile<'_, U> {
    /// Each unit's sums, modulo 2³², for the block with these `words`: the first eight patterns with `HALF`, else all.
    /// `correction` is from [`TileStream::compute_correction`].
    #[inline(always)]
    pub fn sum<S: Simd, const HALF: bool>(
        &self,
        simd: S,
        words: &[Line],
        correction: Option<S::Vector>,
    ) -> [S::Vector; U] {
        let mut sums = [simd.splat(0); U];
        let mut first_pair = 0;
        if S::USES_WINOGRAD
            && let Some(correction) = correction
        {
            first_pair = 2 * self.winograd_step_count;
            for unit in 0..U {
                sums[unit] = simd.sub(simd.splat(self.fields[unit][CORRECTION_FIELD]), correction);
            }
            for (lines, weights) in words[..first_pair].as_chunks::<2>().0.iter().zip(self.weights.as_chunks::<2>().0) {
                let (first, second) = (simd.load(&lines[0]), simd.load(&lines[1]));
                for unit in 0..U {
                    let left = simd.add_words_wrapping(first, simd.splat(weights[1][unit]));
                    let right = simd.add_words_wrapping(second, simd.splat(weights[0][unit]));
                    sums[unit] = simd.keep_low_half_if(HALF, simd.dot(sums[unit], left, right));
                }
            }
        }
        let mut add_pair = inlined(
            #[inline(always)]
            |line: &Line, weights: &[i32; U]| {
                let patterns = simd.load(line);
                for unit in 0..U {
                    sums[unit] = simd.keep_low_half_if(HALF, simd.dot(sums[unit], patterns, simd.splat(weights[unit])));
                }
            },
        );
        let (weight_steps, last_weights) = self.weights[first_pair..].as_chunks::<2>();
        let (word_steps, last_words) = words[first_pair..self.weights.len()].as_chunks::<2>();
        for (lines, weights) in word_steps.iter().zip(weight_steps) {
            add_pair(&lines[0], &weights[0]);
            add_pair(&lines[1], &weights[1]);
        }
        if let ([line], [weights]) = (last_words, last_weights) {
            add_pair(line, weights);
        }
        sums
    }

    #[inline(always)]
    pub fn get_operands<S: Simd>(&self, simd: S, unit: usize) -> CutOperands<S> {
        let [low, high, shift, bias, ..] = self.fields[unit];
        CutOperands::new([simd.splat(low), simd.splat(high), simd.splat(shift), simd.splat(bias)])
    }

    /// For the units `2 * pair` and `2 * pair + 1`, a word of ones if the unit exists.
    #[inline(always)]
    pub fn get_word_mask(&self, pair: usize) -> i32 {
        self.fields[2 * pair][MASK_FIELD]
    }
}
