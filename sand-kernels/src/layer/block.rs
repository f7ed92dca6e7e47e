//! One block of input patterns, and the masks that keep unused words out of the results.

use sand_spec::{LINE_WORDS, LayerDescriptor, LayerFlags, Line};

use crate::shuffle::{Fold, SaturatingSum};
use crate::simd::{LANES, Simd};

/// The vectors that hold one value for each of `units` units, rounded up to a pair.
#[inline(always)]
pub(super) fn count_vectors<const L: usize>(units: usize) -> usize {
    2 * (units * L).div_ceil(2 * LANES)
}

/// Which words are in use in the last line of patterns of `width` words.
#[inline(always)]
pub(super) fn get_last_line_mask<S: Simd, const L: usize>(simd: S, width: usize) -> S::Vector {
    if L == 1 {
        simd.first_words((width - 1) % LINE_WORDS + 1)
    } else {
        simd.splat(if width.is_multiple_of(2) { -1 } else { 0xffff })
    }
}

/// Each pattern's squared norm, saturated at `i32::MAX`, from lines that hold `width` of its words.
#[inline(always)]
pub(super) fn compute_squared_norms<S: Simd, const L: usize>(simd: S, words: &[Line], width: usize) -> S::Vector {
    let sums = sum_squares::<S, L>(simd, words, width);
    if L == 1 { SaturatingSum::one(simd, sums) } else { sums }
}

/// Each lane's saturated sum of squares, from lines that hold `width` words of each pattern.
#[inline(always)]
pub(super) fn sum_squares<S: Simd, const L: usize>(simd: S, words: &[Line], width: usize) -> S::Vector {
    let (last, others) = words.split_last().expect("a pattern has a word");
    let mut sum = simd.add_squares(simd.splat(0), simd.and(simd.load(last), get_last_line_mask::<S, L>(simd, width)));
    let (eights, remainder) = others.as_chunks::<8>();
    if !eights.is_empty() {
        // Separate sums hide the multiplier's latency.
        let mut sums = [simd.splat(0); 4];
        for lines in eights {
            for index in 0..8 {
                sums[index % 4] = simd.add_squares(sums[index % 4], simd.load(&lines[index]));
            }
        }
        for part in sums {
            sum = SaturatingSum::combine(simd, [sum, part]);
        }
    }
    for line in remainder {
        sum = simd.add_squares(sum, simd.load(line));
    }
    sum
}

/// The vectors here hold a lane for each of sixteen patterns, or one pattern's value in every lane.
pub(super) struct Block<'a, S: Simd, const L: usize> {
    /// The lines after the exponents.
    pub words: &'a [Line],
    pub width: usize,
    /// How many lanes hold a pattern, and their mask. The others take the first one's exponent.
    pub pattern_count: usize,
    pub pattern_mask: S::Vector,
    pub exponents: S::Vector,
    /// The two parts of each pattern's [`PatternScale`](sand_spec::cut::PatternScale).
    pub lifts: S::Vector,
    pub shifts: S::Vector,
}

/// A [`Block`] for work that goes lane by lane.
pub(super) struct BlockLanes<'a, const L: usize> {
    pub words: &'a [Line],
    pub width: usize,
    pub pattern_count: usize,
    pub exponents: [i32; LANES],
    pub lifts: [i32; LANES],
    pub shifts: [i32; LANES],
}

impl<'a, S: Simd, const L: usize> Block<'a, S, L> {
    #[inline(always)]
    pub fn new(simd: S, layer: &LayerDescriptor, header: &Line, words: &'a [Line], remaining_count: usize) -> Self {
        let pattern_count = remaining_count.min(L);
        let mut exponents = simd.splat(header.0[0].into());
        let mut pattern_mask = simd.splat(-1);
        if L > 1 {
            pattern_mask = simd.first_words(2 * pattern_count);
            exponents = simd.select(pattern_mask, simd.unpair(simd.load(header))[0], exponents);
        }
        let sum_exponents = if layer.has(LayerFlags::DISTANCE) { simd.add(exponents, exponents) } else { exponents };
        let mut lifts = simd.splat(0);
        if layer.has(LayerFlags::FLOATING) {
            lifts = simd.max(lifts, simd.add(sum_exponents, simd.splat(layer.headroom.into())));
        }
        let (width, shifts) = (layer.inputs as usize, simd.sub(lifts, sum_exponents));
        Self { words, width, pattern_count, pattern_mask, exponents, lifts, shifts }
    }

    #[inline(always)]
    pub fn to_lanes(&self, simd: S) -> BlockLanes<'a, L> {
        let (exponents, lifts, shifts) = (simd.lanes(self.exponents), simd.lanes(self.lifts), simd.lanes(self.shifts));
        BlockLanes { words: self.words, width: self.width, pattern_count: self.pattern_count, exponents, lifts, shifts }
    }

    /// Each pattern's squared norm, saturated at `i32::MAX`; zero where there is no pattern.
    #[inline(always)]
    pub fn compute_squared_norms(&self, simd: S) -> S::Vector {
        simd.and(compute_squared_norms::<S, L>(simd, self.words, self.width), self.pattern_mask)
    }
}
