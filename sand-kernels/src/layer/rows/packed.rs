//! A layer's weights, rearranged and padded with zeros for commands of few patterns.

use sand_spec::{LINE_WORDS, Line, row_lines};

use crate::layer::products::{self, Rows};
use crate::shuffle::{Fold, Sum};
use crate::simd::{LANES, Simd, inlined};

/// The units whose sums are folded together in [`Packing::AlongInputs`].
const QUAD_UNITS: usize = 4;

/// What the lanes of a vector of weights run along.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Packing {
    /// A line holds one pair of inputs of sixteen units. The pattern's pair is broadcast, and no fold is needed.
    AlongUnits,
    /// A line holds 32 inputs of one unit, and four units' lines are adjacent. It has less padding for few units.
    AlongInputs,
}

#[derive(Clone, Debug)]
pub(super) struct PackedWeights {
    packing: Packing,
    /// Along the units, `step_count` lines for each sixteen units; along the inputs, `4 * step_count` for each four.
    lines: Vec<Line>,
    /// The pairs of inputs, or the lines of inputs.
    step_count: usize,
    input_count: usize,
    unit_count: usize,
}

impl PackedWeights {
    pub fn new(rows: &Rows) -> Self {
        let (input_count, unit_count) = (rows.inputs, rows.units);
        let pair_count = input_count.div_ceil(2);
        let line_count = row_lines(input_count);
        let quad_count = unit_count.div_ceil(QUAD_UNITS);
        // Costs in 256-bit instructions.
        let cost_along_units = pair_count * (1 + 2 * unit_count.div_ceil(8));
        let cost_along_inputs = quad_count * (18 * line_count + 12);
        let (packing, step_count, total_line_count) = if unit_count <= LANES && cost_along_inputs < cost_along_units {
            (Packing::AlongInputs, line_count, quad_count * QUAD_UNITS * line_count)
        } else {
            (Packing::AlongUnits, pair_count, unit_count.div_ceil(LANES) * pair_count)
        };

        let mut lines = vec![Line::default(); total_line_count];
        for unit in 0..unit_count {
            let row = &Line::words(&rows.lines[unit * rows.stride..])[..input_count];
            let (first_line, line_stride, first_word, step_words) = match packing {
                Packing::AlongUnits => (unit / LANES * step_count, 1, unit % LANES * 2, 2),
                Packing::AlongInputs => {
                    (unit / QUAD_UNITS * QUAD_UNITS * step_count + unit % QUAD_UNITS, QUAD_UNITS, 0, LINE_WORDS)
                }
            };
            for (line, weights) in lines[first_line..].iter_mut().step_by(line_stride).zip(row.chunks(step_words)) {
                line.0[first_word..].iter_mut().zip(weights).for_each(|(word, &weight)| *word = weight);
            }
        }
        Self { packing, lines, step_count, input_count, unit_count }
    }

    /// One pattern's sums, modulo 2³², for the 32 units from `32 * output_line`. Lanes past the last unit are zero.
    ///
    /// # Safety
    ///
    /// `words` must have a row's lines, and the first of those units must exist. A `WIDTH` of 8 or 16 states that the
    /// layer has at most that many units; 32 states that it has more than 16.
    #[inline(always)]
    pub unsafe fn sum_pattern<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        words: &[Line],
        output_line: usize,
    ) -> [S::Vector; 2] {
        let zero = simd.splat(0);
        // SAFETY: the caller vouches for `words` and for the first vector; the second is read only if a unit is in it.
        unsafe {
            if WIDTH <= LANES && self.packing == Packing::AlongInputs {
                [self.sum_along_inputs::<S, WIDTH>(simd, words), zero]
            } else if WIDTH <= LANES || self.unit_count <= (2 * output_line + 1) * LANES {
                [self.sum_along_units::<S, 1, WIDTH>(simd, words, 2 * output_line)[0], zero]
            } else {
                self.sum_along_units::<S, 2, WIDTH>(simd, words, 2 * output_line)
            }
        }
    }

    /// The sums of `VECTORS` vectors of units from `first_vector`, which must exist. `words` must have a row's lines.
    #[inline(always)]
    unsafe fn sum_along_units<S: Simd, const VECTORS: usize, const WIDTH: usize>(
        &self,
        simd: S,
        words: &[Line],
        first_vector: usize,
    ) -> [S::Vector; VECTORS] {
        let pair_count = self.step_count;
        let add_pair = inlined(
            #[inline(always)]
            |mut sums: [S::Vector; VECTORS], pair: usize| {
                // SAFETY: every call has `pair < pair_count`, and the caller vouches for the vectors and for `words`.
                unsafe {
                    let inputs = simd.splat(*Line::lanes(words).get_unchecked(pair));
                    for vector in 0..VECTORS {
                        let weights = self.lines.get_unchecked((first_vector + vector) * pair_count + pair);
                        sums[vector] = simd.dot(sums[vector], inputs, simd.load(weights));
                    }
                }
                if WIDTH < LANES {
                    sums[0] = simd.keep_low_half(sums[0]);
                }
                sums
            },
        );
        let mut even_sums = [simd.splat(0); VECTORS];
        let mut odd_sums = even_sums;
        if pair_count % 2 == 1 {
            even_sums = add_pair(even_sums, pair_count - 1);
        }
        for step in 0..pair_count / 2 {
            even_sums = add_pair(even_sums, 2 * step);
            // A fused multiply-add has a long latency, which a second set of sums hides.
            if S::IS_SPLIT {
                even_sums = add_pair(even_sums, 2 * step + 1);
            } else {
                odd_sums = add_pair(odd_sums, 2 * step + 1);
            }
        }
        for vector in 0..VECTORS {
            even_sums[vector] = simd.add(even_sums[vector], odd_sums[vector]);
        }
        even_sums
    }

    /// The sums of all units. `words` must have a row's lines.
    #[inline(always)]
    unsafe fn sum_along_inputs<S: Simd, const WIDTH: usize>(&self, simd: S, words: &[Line]) -> S::Vector {
        let line_count = self.step_count;
        let sum_quad = inlined(
            #[inline(always)]
            |quad: usize| {
                let mut sums = [simd.splat(0); QUAD_UNITS];
                if quad > 0 && (quad * QUAD_UNITS >= WIDTH || quad * QUAD_UNITS >= self.unit_count) {
                    return sums[0];
                }
                for line in 0..line_count {
                    // SAFETY: the quad exists and has `line_count` steps, and the caller vouches for `words`.
                    unsafe {
                        let inputs = simd.load(words.get_unchecked(line));
                        for unit in 0..QUAD_UNITS {
                            let weights = self.lines.get_unchecked((quad * line_count + line) * QUAD_UNITS + unit);
                            sums[unit] = simd.dot(sums[unit], inputs, simd.load(weights));
                            if S::IS_SPLIT {
                                sums[unit] = simd.keep_low_half(Sum::fold_lanes::<S, 8>(simd, sums[unit]));
                            }
                        }
                    }
                }
                Sum::four(simd, sums)
            },
        );
        Sum::fours(simd, [sum_quad(0), sum_quad(1), sum_quad(2), sum_quad(3)])
    }

    /// The lines that [`sum_patterns`](Self::sum_patterns) needs for `pattern_count` patterns.
    #[inline(always)]
    pub fn count_sum_lines(&self, pattern_count: usize) -> usize {
        2 * row_lines(self.unit_count) * pattern_count.next_multiple_of(2)
    }

    /// The sums of every pattern in a `buffer` of rows, loading each weight once. Vector `v` of pattern `p` is stored
    /// in line `v * pattern_count.next_multiple_of(2) + p` of `sums`.
    #[inline(always)]
    pub fn sum_patterns<S: Simd>(&self, simd: S, buffer: &[Line], pattern_count: usize, sums: &mut [Line]) {
        let stride = 1 + row_lines(self.input_count);
        let patterns = Rows { lines: &buffer[1..], stride, units: pattern_count, inputs: self.input_count };
        if self.packing == Packing::AlongInputs {
            for (block, line) in buffer.chunks_exact(stride).zip(&mut sums[..pattern_count]) {
                // SAFETY: a block has a row's lines after its exponent.
                simd.store(unsafe { self.sum_along_inputs::<S, LANES>(simd, &block[1..]) }, line);
            }
            return;
        }
        // The loop for a block of sixteen patterns, with patterns and units exchanged.
        let tile_sums = sums.chunks_mut(S::TILE_BLOCKS * pattern_count.next_multiple_of(2));
        for (weights, sums) in self.lines.chunks(S::TILE_BLOCKS * self.step_count).zip(tile_sums) {
            let (first, second) = weights.split_at(self.step_count);
            products::sum::<S, LANES>(simd, &patterns, (first, (!second.is_empty()).then_some(second)), sums);
        }
    }
}
