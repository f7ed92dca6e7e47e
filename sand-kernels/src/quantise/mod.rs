//! Turns float patterns into blocks of words, with an exponent for each pattern.

mod rows;
mod tasks;

use std::ops::RangeInclusive;

use sand_spec::arithmetic::saturate_word;
use sand_spec::{LINE_WORDS, Layout, Line};
use tasks::{QuantiseGroups, QuantiseOne};

use crate::Isa;
use crate::simd::{LANES, float_lines, get_float};

/// A squared norm below two to this power keeps every word within 16 bits.
const WORD_SQUARE_BITS: i32 = 30;
/// Up to this bound on the squared norm, a lane's sum of squares stands in for its largest square.
const LANE_BOUND_BITS: i32 = 33;
/// The squared norms that single floats measure well, as bits: 2⁻¹⁰⁰ to 2¹²⁰.
const TYPICAL_SQUARES: RangeInclusive<i32> = 27 << 23..=247 << 23;
/// The exponent of a pattern of zeros: far below that of any other.
const ZERO_EXPONENT: i32 = -1000;

/// A pattern holds NaN or infinity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotFinite {
    /// The index of the first such value among those given.
    pub index: usize,
}

/// Computes `(x - offset) * scale` for each input, and rounds it to a word at the pattern's own exponent.
#[derive(Clone, Debug)]
pub struct Quantiser {
    input_count: usize,
    /// The lines of one pattern's block in rows.
    row_line_count: usize,
    /// All ones in the lanes of a pattern's last sixteen floats that are in use.
    tail_mask: Line,
    /// The offsets and the scales of each sixteen inputs.
    columns: Vec<[Line; 2]>,
    /// Some offset is not zero, or some scale not one.
    is_affine: bool,
    norm_bits: i32,
    min_exponent: i32,
}

impl Quantiser {
    /// A pattern gets an exponent, from `min_exponent` up, at which its words fit and their squares add up to less
    /// than `2^norm_bits`. `norm_bits` is from 16 to 64.
    pub fn new(offsets: &[f32], scales: &[f32], norm_bits: u16, min_exponent: Option<i16>) -> Self {
        assert!(!scales.is_empty() && offsets.len() == scales.len() && (16..=64).contains(&norm_bits));
        let mut tail_mask = Line::default();
        tail_mask.0[..2 * ((scales.len() - 1) % LANES + 1)].fill(-1);
        Self {
            input_count: scales.len(),
            row_line_count: Layout::Rows.block_lines(scales.len()),
            tail_mask,
            columns: float_lines(offsets).into_iter().zip(float_lines(scales)).map(Into::into).collect(),
            is_affine: offsets.iter().zip(scales).any(|(&offset, &scale)| (offset, scale) != (0.0, 1.0)),
            norm_bits: norm_bits.into(),
            min_exponent: min_exponent.map_or(ZERO_EXPONENT, i32::from),
        }
    }

    /// The squares of a pattern's words add up to less than two to this power.
    pub fn norm_bits(&self) -> u32 {
        self.norm_bits as u32
    }

    /// Fills whole `blocks` from whole `patterns`.
    ///
    /// # Errors
    ///
    /// [`NotFinite`] if a value is NaN or infinite.
    #[inline(always)]
    pub fn quantise(&self, isa: Isa, patterns: &[f32], layout: Layout, blocks: &mut [Line]) -> Result<(), NotFinite> {
        if layout == Layout::Rows && patterns.len() == self.input_count {
            self.quantise_one(isa, patterns, blocks)
        } else {
            self.quantise_many(isa, patterns, layout, blocks)
        }
    }

    /// Whether a pattern's last line has at most sixteen inputs.
    #[inline(always)]
    fn has_short_tail(&self) -> bool {
        (self.input_count - 1) % LINE_WORDS < LANES
    }

    #[inline(always)]
    fn quantise_one(&self, isa: Isa, pattern: &[f32], block: &mut [Line]) -> Result<(), NotFinite> {
        let quantiser = self;
        let square = match (self.is_affine, self.norm_bits > LANE_BOUND_BITS) {
            (false, false) => isa.run(QuantiseOne::<false, false> { quantiser, pattern, block }),
            (true, false) => isa.run(QuantiseOne::<true, false> { quantiser, pattern, block }),
            (_, true) => isa.run(QuantiseOne::<true, true> { quantiser, pattern, block }),
        };
        if TYPICAL_SQUARES.contains(&square) {
            Ok(())
        } else {
            self.quantise_extremes(pattern, &[square], Layout::Rows, block)
        }
    }

    #[inline(never)]
    fn quantise_many(&self, isa: Isa, patterns: &[f32], layout: Layout, blocks: &mut [Line]) -> Result<(), NotFinite> {
        if layout == Layout::Interleaved {
            return self.quantise_groups::<LANES>(isa, patterns, blocks);
        }
        let mut pattern_index = 0;
        if patterns.len() >= 4 * self.input_count {
            self.quantise_groups::<4>(isa, patterns, blocks)?;
            pattern_index = patterns.len() / (4 * self.input_count) * 4;
        }
        while let Some(pattern) = patterns[pattern_index * self.input_count..].get(..self.input_count) {
            let result = self.quantise_one(isa, pattern, &mut blocks[pattern_index * self.row_line_count..]);
            result.map_err(|error| NotFinite { index: pattern_index * self.input_count + error.index })?;
            pattern_index += 1;
        }
        Ok(())
    }

    #[inline(always)]
    fn quantise_groups<const R: usize>(
        &self,
        isa: Isa,
        patterns: &[f32],
        blocks: &mut [Line],
    ) -> Result<(), NotFinite> {
        let quantiser = self;
        match (self.is_affine, self.norm_bits > LANE_BOUND_BITS) {
            (false, false) => isa.run(QuantiseGroups::<R, false, false> { quantiser, patterns, blocks }),
            (true, false) => isa.run(QuantiseGroups::<R, true, false> { quantiser, patterns, blocks }),
            (_, true) => isa.run(QuantiseGroups::<R, true, true> { quantiser, patterns, blocks }),
        }
    }

    /// Writes again those of the first `patterns` whose `squares`, the bits of their squared norms, are not typical.
    #[cold]
    fn quantise_extremes(
        &self,
        patterns: &[f32],
        squares: &[i32],
        layout: Layout,
        blocks: &mut [Line],
    ) -> Result<(), NotFinite> {
        for (lane, (pattern, bits)) in patterns.chunks_exact(self.input_count).zip(squares).enumerate() {
            if !TYPICAL_SQUARES.contains(bits) {
                if let Some(input) = pattern.iter().position(|value| !value.is_finite()) {
                    return Err(NotFinite { index: lane * self.input_count + input });
                }
                self.quantise_extreme(pattern, layout, lane, blocks);
            }
        }
        Ok(())
    }

    /// The same in doubles, for a pattern whose squares leave the range of single floats.
    #[cold]
    fn quantise_extreme(&self, pattern: &[f32], layout: Layout, lane: usize, block: &mut [Line]) {
        let scaled = |input: usize| {
            let [offset, scale] = [0, 1].map(|line| get_float(&self.columns[input / LANES][line..], input % LANES));
            (f64::from(pattern[input]) - offset) * scale
        };
        let squares = (0..self.input_count).map(|input| scaled(input).powi(2));
        let (sum, peak) = squares.fold((0.0, 0.0), |(sum, peak), square| (sum + square, square.max(peak)));
        let exponent_for = |square: f64, bits: i32| (((square * 1.03).to_bits() >> 52) as i32 + 2 - 1023 - bits) >> 1;
        let exponent = exponent_for(sum, self.norm_bits).max(exponent_for(peak, WORD_SQUARE_BITS));
        let exponent = if sum == 0.0 { self.min_exponent } else { exponent.max(self.min_exponent) };
        let factor = f64::from_bits(((1023 - exponent) as u64) << 52);
        let words = &mut Line::words_mut(block)[layout.exponent_offset(self.input_count, lane)..];
        words[0] = exponent as i16;
        for input in 0..self.input_count {
            words[layout.word_distance(input)] = saturate_word((scaled(input) * factor).round_ties_even() as i64);
        }
    }
}
