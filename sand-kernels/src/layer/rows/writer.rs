//! From one pattern's sums to its output block, for a ramp with the normaliser or for a bare coarse table.

use sand_spec::cut::PatternScale;
use sand_spec::normaliser::{ENERGY_MAX, Magnitude};
use sand_spec::{LINE_WORDS, LayerFlags, Line, row_lines};

use crate::layer::LayerKernel;
use crate::layer::finish::{DirectTable, MAX_ROUNDED_SHIFT, Rounding, store_masked};
use crate::layer::narrow::CutOperands;
use crate::layer::normalise::Magnitudes;
use crate::shuffle::{Fold, Or, SaturatingSum};
use crate::simd::{LANES, Simd, inlined};

/// The constants of the 32 units of one output line. Those of absent units are zero.
#[derive(Clone, Debug, Default)]
struct LineConstants {
    /// For each of the two vectors of units, the fields of [`CutOperands`] in order.
    cuts: [[Line; 4]; 2],
    /// The increments for [`Magnitudes::add`].
    increments: Line,
    /// All ones in the words that are in use.
    word_mask: Line,
}

#[derive(Clone, Debug)]
pub(super) struct RowWriter {
    lines: Vec<LineConstants>,
}

impl RowWriter {
    /// `None` if the layer's function or output format needs the general path.
    pub fn new(kernel: &LayerKernel) -> Option<Self> {
        let layer = &kernel.layer;
        let is_normalised = layer.has(LayerFlags::NORMALISE) && !layer.has(LayerFlags::TRUNCATE);
        if kernel.direct.is_none() && !(is_normalised && kernel.get_ramp_floor().is_some()) {
            return None;
        }
        let unit_count = layer.units as usize;
        let mut lines = vec![LineConstants::default(); row_lines(unit_count)];
        for unit in 0..unit_count {
            let constants = &mut lines[unit / LINE_WORDS];
            let (vector, lane) = (unit / LANES % 2, unit % LANES);
            for (field, source) in kernel.lanes.get_cut_lines().into_iter().enumerate() {
                Line::lanes_mut(&mut constants.cuts[vector])[field * LANES + lane] = Line::lanes(source)[unit];
            }
            constants.increments.0[2 * lane + vector] = 1;
            constants.word_mask.0[unit % LINE_WORDS] = -1;
        }
        Some(Self { lines })
    }

    /// Cuts the sums that `get_sums` returns for each output line, and writes the block `output`. Returns `false`,
    /// having written nothing, if the shift or the exponent is out of the ordinary range.
    ///
    /// # Safety
    ///
    /// `values` must have an entry for each output line, and `output` one line more. The layer must have at most
    /// `WIDTH` units, unless `WIDTH` is 32.
    #[inline(always)]
    pub unsafe fn write<S: Simd, const WIDTH: usize>(
        &self,
        simd: S,
        kernel: &LayerKernel,
        scale: PatternScale,
        values: &mut [[Line; 2]],
        output: &mut [Line],
        get_sums: impl Fn(usize) -> [S::Vector; 2],
    ) -> bool {
        // SAFETY: the caller vouches for the lengths. With them, the loops below have no bounds checks.
        let (lines, output) =
            unsafe { (self.lines.get_unchecked(..values.len()), output.get_unchecked_mut(..values.len() + 1)) };
        let (header, output) = output.split_at_mut(1);
        let zero = simd.splat(0);
        let store_words = inlined(
            #[inline(always)]
            |words: S::Vector, constants: &LineConstants, line: &mut Line| {
                let mask = simd.load(&constants.word_mask);
                store_masked(simd, if WIDTH <= LANES { simd.keep_low_half(mask) } else { mask }, words, line);
            },
        );

        let mut magnitudes = Magnitudes::new(simd);
        for line in 0..values.len() {
            let constants = &lines[line];
            let mut z = get_sums(line);
            for vector in 0..2 {
                let [low, high, shifts, biases] = &constants.cuts[vector];
                let operands =
                    CutOperands::new([simd.load(low), simd.load(high), simd.load(shifts), simd.load(biases)]);
                let cut = operands.apply(simd, z[vector], simd.splat(scale.shift), simd.splat(scale.lift));
                z[vector] = simd.max(cut, simd.splat(kernel.floor));
            }
            let z = drop_absent_units::<S, WIDTH>(simd, z);
            if let Some(shifts) = kernel.direct {
                let table = DirectTable::new(simd, kernel, shifts);
                store_words(table.evaluate(simd, table.round_inputs::<1>(simd, z)), constants, &mut output[line]);
            } else {
                let increments = simd.load(&constants.increments);
                magnitudes.add(simd, z, if WIDTH < LANES { simd.keep_low_half(increments) } else { increments });
                simd.store(z[0], &mut values[line][0]);
                simd.store(z[1], &mut values[line][1]);
            }
        }

        let exponent;
        if kernel.direct.is_some() {
            exponent = kernel.get_direct_exponent().into();
        } else {
            let peak = Or::to_scalar(simd, magnitudes.peaks) as u32;
            let energy = if kernel.needs_energy {
                SaturatingSum::to_scalar(simd, magnitudes.energies) as u32
            } else {
                ENERGY_MAX
            };
            let shift = Magnitude { peak, energy }.shift(&kernel.layer);
            exponent = i32::from(kernel.layer.base_exponent) + scale.lift + shift;
            if exponent > i16::MAX.into() || shift > MAX_ROUNDED_SHIFT {
                return false;
            }
            let rounding = Rounding::new(simd, simd.splat(shift));
            for line in 0..values.len() {
                let high = if WIDTH <= LANES { zero } else { simd.load(&values[line][1]) };
                let [low, high] = drop_absent_units::<S, WIDTH>(simd, [simd.load(&values[line][0]), high]);
                store_words(rounding.words::<1>(simd, low, high), &lines[line], &mut output[line]);
            }
        }
        // A whole vector is stored, because the DMA's wide load would stall after a narrow store.
        store_masked(simd, simd.first_words(1), simd.splat(exponent), &mut header[0]);
        true
    }
}

/// Replaces the lanes from `WIDTH` on, which hold no unit, by constants that need no instructions.
#[inline(always)]
fn drop_absent_units<S: Simd, const WIDTH: usize>(simd: S, [low, high]: [S::Vector; 2]) -> [S::Vector; 2] {
    [if WIDTH < LANES { simd.keep_low_half(low) } else { low }, if WIDTH <= LANES { simd.splat(0) } else { high }]
}
