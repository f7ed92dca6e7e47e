//! The writer: from values, or from `z` through a table, to output words.
//!
//! It has a vector form for the layers that the compiler emits, and otherwise calls `sand-spec` for each value.

use sand_spec::arithmetic::WIDE_MAX;
use sand_spec::normaliser::{output_exponent, output_word};
use sand_spec::registers::Counters;
use sand_spec::table::COARSE_FRACTION_BITS;
use sand_spec::{LayerDescriptor, LayerFlags, Line, Winner};

use super::block::{Block, BlockLanes, get_last_line_mask};
use super::normalise::Magnitudes;
use super::prepare::DirectShifts;
use super::{LayerKernel, function};
use crate::Task;
use crate::simd::{LANES, Simd, Table, inlined, layout_of};

/// The largest shift at which adding the half cannot overflow a value of 31 bits.
pub(super) const MAX_ROUNDED_SHIFT: i32 = 29;

/// A right shift that rounds to the nearest, for values to which the half can be added without overflow.
#[derive(Clone, Copy)]
pub(super) struct Rounding<S: Simd> {
    half: S::Vector,
    right: S::Vector,
}

impl<S: Simd> Rounding<S> {
    #[inline(always)]
    pub fn new(simd: S, right: S::Vector) -> Self {
        Self { half: simd.shift_left(simd.splat(1), simd.sub(right, simd.splat(1))), right }
    }

    /// The same shift, rounding down.
    #[inline(always)]
    fn truncating(simd: S, right: S::Vector) -> Self {
        Self { half: simd.splat(0), right }
    }

    /// Two vectors of values as one line of the layout with `L` patterns in a block.
    #[inline(always)]
    pub fn words<const L: usize>(self, simd: S, a: S::Vector, b: S::Vector) -> S::Vector {
        let a = simd.shift_right(simd.add(a, self.half), self.right);
        let b = simd.shift_right(simd.add(b, self.half), self.right);
        if L == 1 { simd.pack(a, b) } else { simd.pack_pairs(a, b) }
    }
}

/// A coarse table's 16-bit outputs.
#[inline(always)]
pub(super) fn evaluate_coarse<S: Simd>(simd: S, table: &Table, inputs: S::Vector) -> S::Vector {
    let fraction = simd.mul_words(inputs, simd.splat_words(1 << (16 - COARSE_FRACTION_BITS)));
    let t = simd.xor(fraction, simd.splat_words(0x8010_u16 as i16));
    let [c0, c1, c2, c3] = simd.look_up(table, inputs);
    let value = simd.add_words(simd.mul_round_words(c3, t), c2);
    let value = simd.add_words(simd.mul_round_words(value, t), c1);
    simd.add_words(simd.mul_round_words(value, t), c0)
}

/// Stores the words that `mask` selects.
#[inline(always)]
pub(super) fn store_masked<S: Simd>(simd: S, mask: S::Vector, words: S::Vector, line: &mut Line) {
    simd.store(simd.select(mask, words, simd.load(line)), line);
}

/// Writes a block's exponents into its `header`.
#[inline(always)]
pub(super) fn write_exponents<S: Simd, const L: usize>(
    simd: S,
    block: &Block<S, L>,
    exponents: S::Vector,
    header: &mut Line,
) {
    let mask = if L == 1 { simd.first_words(1) } else { simd.and(block.pattern_mask, simd.splat(0xffff)) };
    store_masked(simd, mask, exponents, header);
}

/// Writes a block's exponents, and its `words` line by line.
#[inline(always)]
fn write_block<S: Simd, const L: usize>(
    simd: S,
    block: &Block<S, L>,
    width: usize,
    exponents: S::Vector,
    output: &mut [Line],
    mut words: impl FnMut(usize) -> S::Vector,
) {
    let pattern_mask = block.pattern_mask;
    let (header, lines) = output.split_at_mut(1);
    write_exponents(simd, block, exponents, &mut header[0]);
    let last = lines.len() - 1;
    for index in 0..last {
        let (words, line) = (words(index), &mut lines[index]);
        if block.pattern_count == L { simd.store(words, line) } else { store_masked(simd, pattern_mask, words, line) }
    }
    store_masked(simd, simd.and(pattern_mask, get_last_line_mask::<S, L>(simd, width)), words(last), &mut lines[last]);
}

/// A coarse table whose output becomes the word, at a fixed exponent.
pub(super) struct DirectTable<'a, S: Simd> {
    coefficients: &'a Table,
    input_rounding: Rounding<S>,
    output_shift: i32,
    output_factor: S::Vector,
}

impl<'a, S: Simd> DirectTable<'a, S> {
    #[inline(always)]
    pub fn new(simd: S, kernel: &'a LayerKernel, shifts: DirectShifts) -> Self {
        Self {
            coefficients: &kernel.coefficients,
            input_rounding: Rounding::new(simd, simd.splat(shifts.input)),
            output_shift: shifts.output,
            output_factor: simd.splat_words((1 << (15 - shifts.output)) as i16),
        }
    }

    /// The table's inputs for two vectors of `z`.
    #[inline(always)]
    pub fn round_inputs<const L: usize>(&self, simd: S, [a, b]: [S::Vector; 2]) -> S::Vector {
        self.input_rounding.words::<L>(simd, a, b)
    }

    /// The output words for a result of [`round_inputs`](Self::round_inputs).
    #[inline(always)]
    pub fn evaluate(&self, simd: S, inputs: S::Vector) -> S::Vector {
        let outputs = evaluate_coarse(simd, self.coefficients, inputs);
        if self.output_shift == 0 { outputs } else { simd.mul_round_words(outputs, self.output_factor) }
    }
}

/// Writes a block through a [`DirectTable`]. `get_argument` returns each vector of `z`.
#[inline(always)]
pub(super) fn write_through_table<S: Simd, const L: usize>(
    simd: S,
    kernel: &LayerKernel,
    block: &Block<S, L>,
    shifts: DirectShifts,
    output: &mut [Line],
    get_argument: impl Fn(usize) -> S::Vector,
) {
    let layer = &kernel.layer;
    let table = DirectTable::new(simd, kernel, shifts);
    let get_inputs = inlined(
        #[inline(always)]
        |line: usize| table.round_inputs::<L>(simd, [get_argument(2 * line), get_argument(2 * line + 1)]),
    );
    // The cut runs a line ahead of the table: one line's chain of both is too long for the processor to overlap.
    let mut next_inputs = get_inputs(0);
    let line_count = output.len() - 1;
    write_block(
        simd,
        block,
        layer.outputs as usize,
        simd.splat(kernel.get_direct_exponent().into()),
        output,
        #[inline(always)]
        |line| {
            let inputs = next_inputs;
            if line + 1 < line_count {
                next_inputs = get_inputs(line + 1);
            }
            table.evaluate(simd, inputs)
        },
    );
}

/// Applies a whole layer's function to the results of one block's cut, and writes them as words.
pub(super) struct WriteArguments<'a, const L: usize> {
    pub kernel: &'a LayerKernel,
    /// The input block's line of exponents, and the patterns from its first on.
    pub header: &'a Line,
    pub remaining_count: usize,
    pub values: &'a mut [Line],
    pub output: &'a mut [Line],
    pub counters: &'a mut Counters,
}

impl<const L: usize> Task for WriteArguments<'_, L> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { kernel, header, remaining_count, values, output, counters } = self;
        let block = &Block::<S, L>::new(simd, &kernel.layer, header, &[], remaining_count);
        if let Some(shifts) = kernel.direct {
            let get_argument = inlined(
                #[inline(always)]
                |vector: usize| simd.load(&values[vector]),
            );
            return write_through_table(simd, kernel, block, shifts, output, get_argument);
        }
        function::apply(simd, kernel, block, values, counters);
        let magnitudes = Magnitudes::measure::<L>(simd, kernel, values);
        write(simd, kernel, block, values, magnitudes, output, counters);
    }
}

/// Writes a whole layer's values as words.
#[inline(always)]
pub(super) fn write<S: Simd, const L: usize>(
    simd: S,
    kernel: &LayerKernel,
    block: &Block<S, L>,
    values: &[Line],
    magnitudes: Magnitudes<S>,
    output: &mut [Line],
    counters: &mut Counters,
) {
    let layer = &kernel.layer;
    let peaks = simd.and(magnitudes.peaks, block.pattern_mask);
    let shifts;
    let mut is_ordinary;
    if layer.has(LayerFlags::NORMALISE) {
        shifts = magnitudes.compute_shifts(simd, kernel);
        is_ordinary = !simd.any_less(simd.splat(MAX_ROUNDED_SHIFT), shifts);
    } else {
        shifts = simd.sub(simd.splat(layer.output_shift.into()), block.lifts);
        // Words that saturate must be counted.
        is_ordinary = simd.all_within(shifts, 0, MAX_ROUNDED_SHIFT)
            && simd.all_within(simd.shift_right(peaks, shifts), 0, i32::from(i16::MAX) - 1);
    }
    let exponents = simd.add(simd.add(block.lifts, simd.splat(layer.base_exponent.into())), shifts);
    is_ordinary &= simd.all_within(exponents, i16::MIN.into(), i16::MAX.into());
    // Only a table can make a value so large that rounding it overflows.
    is_ordinary &= layer.table_kind().is_none() || simd.all_within(peaks, 0, WIDE_MAX);
    if !is_ordinary {
        counters.saturations += write_each(layer, &block.to_lanes(simd), &simd.lanes(shifts), values, output);
        return;
    }
    let rounding =
        if layer.has(LayerFlags::TRUNCATE) { Rounding::truncating(simd, shifts) } else { Rounding::new(simd, shifts) };
    let pairs = &values.as_chunks::<2>().0[..output.len() - 1];
    write_block(
        simd,
        block,
        layer.outputs as usize,
        exponents,
        output,
        #[inline(always)]
        |line| rounding.words::<L>(simd, simd.load(&pairs[line][0]), simd.load(&pairs[line][1])),
    );
}

/// The same value by value. Returns the number of saturations.
#[inline(never)]
fn write_each<const L: usize>(
    layer: &LayerDescriptor,
    block: &BlockLanes<L>,
    shifts: &[i32; LANES],
    values: &[Line],
    output: &mut [Line],
) -> u64 {
    let (layout, values, words) = (layout_of::<L>(), Line::lanes(values), Line::words_mut(output));
    let mut saturations = 0;
    for lane in 0..block.pattern_count {
        let (exponent, saturated) = output_exponent(layer, block.lifts[lane], shifts[lane]);
        words[layout.exponent_offset(0, lane)] = exponent;
        saturations += u64::from(saturated);
        for unit in 0..layer.outputs as usize {
            let (word, saturated) = output_word(layer, values[unit * L + lane], shifts[lane]);
            words[layout.word_offset(0, lane, unit)] = word;
            saturations += u64::from(saturated);
        }
    }
    saturations
}

/// Writes each pattern's winner, under the pattern's own exponent.
#[inline(always)]
pub(super) fn write_winners<S: Simd, const L: usize>(
    simd: S,
    block: &Block<S, L>,
    winners: &[Winner],
    output: &mut [Line],
) {
    let (layout, words) = (layout_of::<L>(), Line::words_mut(output));
    for lane in 0..block.pattern_count {
        words[layout.exponent_offset(0, lane)] = simd.lanes(block.exponents)[lane] as i16;
        for (index, word) in winners[lane].to_words().into_iter().enumerate() {
            words[layout.word_offset(0, lane, index)] = word;
        }
    }
}
