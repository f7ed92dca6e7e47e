//! The normaliser, for sixteen lanes at once.

use sand_spec::normaliser::{ENERGY_MAX, ENERGY_SHIFT};
use sand_spec::{LayerDescriptor, Line};

use super::LayerKernel;
use crate::shuffle::{Fold, Or, SaturatingSum};
use crate::simd::{LANES, Simd, inlined};

/// The increment of a high word in each half of a lane.
pub(super) const INCREMENTS: i32 = 0x1_0001;

/// A [`Magnitude`](sand_spec::normaliser::Magnitude) in each lane.
#[derive(Clone, Copy)]
pub(super) struct Magnitudes<S: Simd> {
    pub peaks: S::Vector,
    pub energies: S::Vector,
}

impl<S: Simd> Magnitudes<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { peaks: simd.splat(0), energies: simd.splat(0) }
    }

    /// Adds two vectors of values. Each lane of `increments` has a word for each: one, or zero for an unused value,
    /// which must itself be zero.
    #[inline(always)]
    pub fn add(&mut self, simd: S, [a, b]: [S::Vector; 2], increments: S::Vector) {
        const { assert!(ENERGY_SHIFT == 16) };
        let (a, b) = (simd.abs(a), simd.abs(b));
        self.peaks = simd.or(self.peaks, simd.or(a, b));
        self.energies = simd.add_squares(self.energies, simd.add(simd.pair_high_words(a, b), increments));
    }

    /// Replaces each vector of a whole layer's `values` by `transform(index, vector)`, and measures each pattern's.
    #[inline(always)]
    pub fn transform_and_measure<const L: usize>(
        simd: S,
        kernel: &LayerKernel,
        values: &mut [Line],
        transform: impl Fn(usize, S::Vector) -> S::Vector,
    ) -> Self {
        let transform_pair = inlined(
            #[inline(always)]
            |index: usize, pair: &mut [Line; 2]| {
                let mut vectors = [simd.splat(0); 2];
                for half in 0..2 {
                    vectors[half] = transform(2 * index + half, simd.load(&pair[half]));
                    simd.store(vectors[half], &mut pair[half]);
                }
                vectors
            },
        );
        let mut magnitudes = Self::new(simd);
        let pairs = values.as_chunks_mut::<2>().0;
        let last_index = pairs.len() - 1;
        for index in 0..last_index {
            magnitudes.add(simd, transform_pair(index, &mut pairs[index]), simd.splat(INCREMENTS));
        }
        let lane_count = kernel.layer.outputs as usize * L - 2 * last_index * LANES;
        let low_mask = simd.first_words(2 * lane_count.min(LANES));
        let high_mask = simd.first_words(2 * lane_count.saturating_sub(LANES));
        let [low, high] = transform_pair(last_index, &mut pairs[last_index]);
        let increments = simd.and(simd.pair_high_words(low_mask, high_mask), simd.splat(INCREMENTS));
        magnitudes.add(simd, [simd.and(low, low_mask), simd.and(high, high_mask)], increments);
        if L == 1 {
            magnitudes.peaks = Or::one(simd, magnitudes.peaks);
            magnitudes.energies = SaturatingSum::one(simd, magnitudes.energies);
        }
        magnitudes
    }

    /// Measures each pattern's `values`.
    #[inline(always)]
    pub fn measure<const L: usize>(simd: S, kernel: &LayerKernel, values: &mut [Line]) -> Self {
        Self::transform_and_measure::<L>(
            simd,
            kernel,
            values,
            #[inline(always)]
            |_, vector| vector,
        )
    }

    /// The normaliser's right shift for each pattern.
    #[inline(always)]
    pub fn compute_shifts(self, simd: S, kernel: &LayerKernel) -> S::Vector {
        let Self { peaks, energies } = self;
        let peak_bits = compute_bit_lengths(simd, peaks);
        let by_word = simd.max(simd.sub(peak_bits, simd.splat(15)), simd.splat(0));
        if !kernel.needs_energy {
            return by_word;
        }
        let by_peak = simd.add(simd.add(peak_bits, peak_bits), simd.splat(count_unit_bits(&kernel.layer)));
        let energy_bits = compute_bit_lengths(simd, simd.add(energies, simd.shift_right(energies, simd.splat(6))));
        let by_both = simd.min(by_peak, simd.add(energy_bits, simd.splat(2 * ENERGY_SHIFT as i32)));
        let square_bits = simd.if_less(energies, simd.splat(ENERGY_MAX as i32), by_both, by_peak);
        let excess_bits = simd.add(square_bits, simd.splat(1 - i32::from(kernel.layer.norm_bits)));
        simd.max(simd.shift_right(excess_bits, simd.splat(1)), by_word)
    }
}

/// The bits of the largest unit index.
#[inline(always)]
pub(super) fn count_unit_bits(layer: &LayerDescriptor) -> i32 {
    (u32::BITS - (layer.outputs - 1).leading_zeros()) as i32
}

/// The number of bits in each lane, taken as unsigned.
#[inline(always)]
pub(super) fn compute_bit_lengths<S: Simd>(simd: S, lanes: S::Vector) -> S::Vector {
    // With the bit below the top one cleared, the conversion cannot round up to the next power of two.
    let sparse = simd.and(lanes, simd.xor(simd.shift_right(lanes, simd.splat(1)), simd.splat(-1)));
    let length = simd.sub(simd.shift_right(simd.to_f32(sparse), simd.splat(23)), simd.splat(126));
    simd.if_less(lanes, simd.splat(0), simd.splat(32), simd.max(length, simd.splat(0)))
}
