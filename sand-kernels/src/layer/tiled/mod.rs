//! A layer of products specialised for many blocks of sixteen patterns.
//!
//! A tile's sums stay in registers through the cut and the function. A block that 32-bit lanes cannot be proved to
//! hold is left to the general path.

mod stream;

use std::ops::Range;

use sand_spec::registers::Counters;
use sand_spec::{LayerFlags, Layout, Line};
use stream::TileStream;

use super::block::Block;
use super::finish::{self, DirectTable, store_masked};
use super::normalise::{INCREMENTS, Magnitudes};
use super::{Buffers, LayerKernel, ensure_len, narrow};
use crate::simd::{LANES, Simd};
use crate::{Isa, Task};

/// With one register for a vector, the general loop's tiles of two blocks are faster on rows longer than this.
const MAX_UNSPLIT_INPUTS: u32 = 128;
/// A layer whose lanes hold only patterns of a smaller squared norm takes the wide path nearly always.
const MIN_NARROW_SQUARE: i32 = 1 << 28;

#[derive(Clone, Debug)]
pub(super) struct TiledLayer(TileStream);

impl LayerKernel {
    /// Rearranges the layer for interleaved commands, if it is of a kind that gains. This costs about as much as two
    /// blocks, and lasts until the next [`prepare`](Self::prepare). `weights` are those that it was prepared from.
    #[cold]
    pub fn specialise_for_blocks(&mut self, isa: Isa, weights: &[Line]) {
        let layer = &self.layer;
        let tuning = isa.run(GetTuning);
        let is_suited = layer.units == layer.outputs
            && !layer.has(LayerFlags::DISTANCE | LayerFlags::INPUT_ROWS)
            && self.narrow_square >= MIN_NARROW_SQUARE
            && (tuning.is_split || layer.inputs <= MAX_UNSPLIT_INPUTS);
        self.tiled =
            is_suited.then(|| TiledLayer(TileStream::new(self, weights, tuning.tile_units, tuning.uses_winograd)));
    }
}

struct Tuning {
    tile_units: usize,
    is_split: bool,
    uses_winograd: bool,
}

struct GetTuning;

impl Task for GetTuning {
    type Output = Tuning;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Tuning {
        Tuning { tile_units: S::FUSED_TILE_UNITS, is_split: S::IS_SPLIT, uses_winograd: S::USES_WINOGRAD }
    }
}

/// Runs `blocks` in order, and returns the index of the first that it did not run. With `HALF`, each has at most eight
/// patterns.
pub(super) struct RunTiled<'a, 'b, const HALF: bool> {
    pub kernel: &'a LayerKernel,
    pub tiled: &'a TiledLayer,
    pub blocks: Range<usize>,
    pub pattern_count: usize,
    pub buffers: &'a mut Buffers<'b>,
    pub values: &'a mut Vec<Line>,
    pub counters: &'a mut Counters,
}

impl<const HALF: bool> Task for RunTiled<'_, '_, HALF> {
    type Output = usize;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> usize {
        let Self { kernel, tiled, blocks, pattern_count, buffers, values, counters } = self;
        if const { HALF && !S::IS_SPLIT } {
            return simd.run(RunTiled::<false> { kernel, tiled, blocks, pattern_count, buffers, values, counters });
        }
        let stream = &tiled.0;
        assert_eq!(stream.tile_units, S::FUSED_TILE_UNITS, "the layer was specialised for this instruction set");
        let unit_count = kernel.layer.units as usize;
        let input_line_count = Layout::Interleaved.block_lines(kernel.layer.inputs as usize);
        let output_line_count = Layout::Interleaved.block_lines(unit_count);
        let values = ensure_len(values, unit_count.next_multiple_of(2));
        for index in blocks.clone() {
            let (header, words) = buffers.input[index * input_line_count..][..input_line_count].split_at(1);
            let output = &mut buffers.output[index * output_line_count..][..output_line_count];
            let mut block =
                Block::<S, LANES>::new(simd, &kernel.layer, &header[0], words, pattern_count - index * LANES);
            block.pattern_mask = simd.keep_low_half_if(HALF, block.pattern_mask);
            let squares = if buffers.is_bounded { simd.splat(0) } else { block.compute_squared_norms(simd) };
            if !narrow::is_exact(simd, kernel, &block, squares) {
                return index;
            }
            let correction = stream.compute_correction(simd, words, block.pattern_mask);
            let mut tiles =
                Tiles::<S, HALF> { kernel, stream, block: &block, correction, magnitudes: Magnitudes::new(simd) };
            let mut first_unit = 0;
            for _ in 0..stream.full_tile_count {
                if const { S::FUSED_TILE_UNITS == 8 } {
                    tiles.run::<8>(simd, first_unit, values, output);
                } else if const { S::FUSED_TILE_UNITS == 4 } {
                    tiles.run::<4>(simd, first_unit, values, output);
                } else {
                    tiles.run::<2>(simd, first_unit, values, output);
                }
                first_unit += S::FUSED_TILE_UNITS;
            }
            if const { S::FUSED_TILE_UNITS > 2 } && first_unit < unit_count {
                tiles.run::<2>(simd, first_unit, values, output);
            }

            if kernel.direct.is_some() {
                finish::write_exponents(simd, &block, simd.splat(kernel.get_direct_exponent().into()), &mut output[0]);
            } else if kernel.get_ramp_floor().is_some() {
                finish::write(simd, kernel, &block, values, tiles.magnitudes, output, counters);
            } else {
                let remaining_count = pattern_count - index * LANES;
                simd.run(finish::WriteArguments::<LANES> {
                    kernel,
                    header: &header[0],
                    remaining_count,
                    values,
                    output,
                    counters,
                });
            }
        }
        blocks.end
    }
}

/// One block's state while its tiles run.
struct Tiles<'a, S: Simd, const HALF: bool> {
    kernel: &'a LayerKernel,
    stream: &'a TileStream,
    block: &'a Block<'a, S, LANES>,
    correction: Option<S::Vector>,
    magnitudes: Magnitudes<S>,
}

impl<S: Simd, const HALF: bool> Tiles<'_, S, HALF> {
    /// Takes `U` units from `first_unit` to their words in `output` if the layer has a direct table, and otherwise to
    /// `values`, which it measures.
    #[inline(always)]
    fn run<const U: usize>(&mut self, simd: S, first_unit: usize, values: &mut [Line], output: &mut [Line]) {
        let Self { kernel, block, .. } = *self;
        let tile = self.stream.get_tile::<U>(first_unit);
        let mut z = tile.sum::<S, HALF>(simd, block.words, self.correction);
        if let Some(shifts) = kernel.direct {
            let table = DirectTable::new(simd, kernel, shifts);
            for unit in 0..U {
                z[unit] = tile.get_operands(simd, unit).apply(simd, z[unit], block.shifts, simd.splat(0));
            }
            let mut inputs = z;
            for pair in 0..U / 2 {
                inputs[pair] = table.round_inputs::<LANES>(simd, [z[2 * pair], z[2 * pair + 1]]);
            }
            for pair in 0..U / 2 {
                let Some(line) = output.get_mut(1 + first_unit / 2 + pair) else { break };
                let words = table.evaluate(simd, simd.keep_low_half_if(HALF, inputs[pair]));
                let word_mask = tile.get_word_mask(pair);
                if !HALF && block.pattern_count == LANES && word_mask == -1 {
                    simd.store(words, line);
                } else {
                    store_masked(simd, simd.and(block.pattern_mask, simd.splat(word_mask)), words, line);
                }
            }
            return;
        }
        let floor = simd.splat(kernel.floor);
        for pair in 0..U / 2 {
            let Some(lines) = values.get_mut(first_unit + 2 * pair..first_unit + 2 * pair + 2) else { break };
            let mut both = [floor; 2];
            for half in 0..2 {
                let unit = 2 * pair + half;
                let cut = tile.get_operands(simd, unit).apply(simd, z[unit], block.shifts, block.lifts);
                both[half] = simd.keep_low_half_if(HALF, simd.max(cut, floor));
                simd.store(both[half], &mut lines[half]);
            }
            let increments = simd.and(simd.splat(tile.get_word_mask(pair)), simd.splat(INCREMENTS));
            self.magnitudes.add(simd, both, simd.keep_low_half_if(HALF, increments));
        }
    }
}
