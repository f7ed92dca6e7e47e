//! The general path: takes any valid descriptor through its stages, block by block.

use std::ops::Range;

use sand_spec::registers::Counters;
use sand_spec::{Job, LayerFlags, Layout, Line};

use super::block::{Block, count_vectors};
use super::from_rows::{self, RowBlock};
use super::normalise::Magnitudes;
use super::rows::{SumPatterns, get_pattern_sums};
use super::tiled::RunTiled;
use super::{Buffers, LayerKernel, Workspace, ensure_len, finish, function, narrow, products, wide};
use crate::simd::{LANES, Simd, inlined, layout_of};
use crate::{Isa, Task};

impl LayerKernel {
    /// Runs the layer for `job`'s patterns, and adds its saturations and unfitted lookups to `counters`.
    pub fn run(&self, isa: Isa, job: &Job, mut buffers: Buffers, workspace: &mut Workspace, counters: &mut Counters) {
        let kernel = self;
        let pattern_count = job.patterns as usize;
        let block_count = job.layout.blocks(pattern_count);
        let buffers = &mut buffers;
        if job.layout == Layout::Rows {
            if let Some(layer) = &self.row_layer {
                isa.run(SumPatterns { layer, input: buffers.input, pattern_count, sums: &mut workspace.pattern_sums });
            }
            return isa.run(RunLayer::<1> {
                kernel,
                blocks: 0..block_count,
                pattern_count,
                buffers,
                workspace,
                counters,
            });
        }
        // The blocks before this one have more than eight patterns.
        let half_start = (pattern_count + LANES / 2 - 1) / LANES;
        let mut first = 0;
        while first < block_count {
            let mut end = block_count;
            if let Some(tiled) = &self.tiled {
                let values = &mut workspace.sums;
                if first < half_start {
                    let blocks = first..half_start;
                    first =
                        isa.run(RunTiled::<false> { kernel, tiled, blocks, pattern_count, buffers, values, counters });
                }
                if first == half_start && first < block_count {
                    let blocks = first..block_count;
                    first =
                        isa.run(RunTiled::<true> { kernel, tiled, blocks, pattern_count, buffers, values, counters });
                }
                end = block_count.min(first + 1);
            }
            if first < end {
                isa.run(RunLayer::<LANES> { kernel, blocks: first..end, pattern_count, buffers, workspace, counters });
            }
            first = end;
        }
    }
}

/// Runs some `blocks`. With `L` of one and a kernel that is specialised for rows, [`SumPatterns`] must have run.
struct RunLayer<'a, 'b, const L: usize> {
    kernel: &'a LayerKernel,
    blocks: Range<usize>,
    pattern_count: usize,
    buffers: &'a mut Buffers<'b>,
    workspace: &'a mut Workspace,
    counters: &'a mut Counters,
}

impl<const L: usize> Task for RunLayer<'_, '_, L> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { kernel, blocks, pattern_count, buffers, workspace, counters } = self;
        let Buffers { weights, input, is_bounded, ref mut output } = *buffers;
        let Workspace { sums, pattern_sums, wide, from_rows, held_values, held_winners, .. } = workspace;
        let layer = &kernel.layer;
        let layout = layout_of::<L>();
        let input_count = layer.inputs as usize;
        let unit_count = layer.units as usize;
        let input_line_count = layout.block_lines(input_count);
        let output_line_count = layout.block_lines(layer.output_width());
        let block_count = layout.blocks(pattern_count);
        let vector_count = count_vectors::<L>(unit_count);
        let sums = ensure_len(sums, 2 * vector_count);

        let mut summed_blocks = 0..0;
        for index in blocks.clone() {
            let remaining_count = pattern_count - index * L;
            let gathered_header;
            let header;
            let mut block;
            let squares;
            let is_narrow;
            let mut has_totals = false;
            if L > 1 && layer.has(LayerFlags::INPUT_ROWS) {
                let rows = RowBlock::new(input, input_count, index * L..pattern_count.min((index + 1) * L));
                gathered_header = rows.gather_exponents();
                header = &gathered_header;
                block = Block::<S, L>::new(simd, layer, header, &[], remaining_count);
                squares = from_rows.sum_whole(simd, kernel, weights, rows, sums);
                is_narrow = narrow::is_exact(simd, kernel, &block, squares);
                has_totals = !is_narrow && from_rows.sum_passes(simd, kernel, weights, rows, sums, &mut wide.totals);
                if !is_narrow && !has_totals {
                    block.words = simd.run(from_rows::Interleave { rows, scratch: from_rows });
                }
            } else {
                let lines = &input[index * input_line_count..][..input_line_count];
                header = &lines[0];
                block = Block::<S, L>::new(simd, layer, header, &lines[1..], remaining_count);
                squares = if is_bounded { simd.splat(0) } else { block.compute_squared_norms(simd) };
                is_narrow = narrow::is_exact(simd, kernel, &block, squares);
                if is_narrow && L == 1 && kernel.row_layer.is_some() {
                    for (line, pair) in sums[..vector_count].as_chunks_mut::<2>().0.iter_mut().enumerate() {
                        let [low, high] = get_pattern_sums(simd, pattern_sums, pattern_count, index, line);
                        simd.store(low, &mut pair[0]);
                        simd.store(high, &mut pair[1]);
                    }
                } else if is_narrow && !summed_blocks.contains(&index) {
                    summed_blocks = index..blocks.end.min(index + if L == 1 { 1 } else { S::TILE_BLOCKS });
                    let second = (summed_blocks.len() == 2)
                        .then(|| &input[(index + 1) * input_line_count + 1..][..input_line_count - 1]);
                    let rows = kernel.get_rows(weights, 0..input_count);
                    if L > 1 && remaining_count <= LANES / 2 {
                        products::sum_half_block(simd, &rows, block.words, sums);
                    } else {
                        products::sum::<S, L>(simd, &rows, (block.words, second), sums);
                    }
                }
            }
            let is_second = summed_blocks.len() == 2 && index + 1 == summed_blocks.end;
            let values = &mut sums[usize::from(is_second) * vector_count..][..vector_count];
            let output = &mut output[index * output_line_count..][..output_line_count];

            if layer.has(LayerFlags::WINNER) {
                let winners = &mut ensure_len(held_winners, block_count * L)[index * L..][..L];
                if is_narrow {
                    narrow::search::<S, L>(simd, kernel, squares, values, winners);
                } else {
                    wide::search(simd, kernel, weights, &block, wide, winners, counters);
                }
                if layer.is_last_part() {
                    finish::write_winners(simd, &block, winners, output);
                }
                continue;
            }

            if is_narrow && try_finish_fused(simd, kernel, &block, values, output, counters) {
                continue;
            }
            if is_narrow {
                narrow::cut(simd, kernel, &block, squares, values);
            } else {
                let block = &block.to_lanes(simd);
                if !has_totals {
                    counters.saturations += simd.run(wide::ExactSums { kernel, weights, block, scratch: wide });
                }
                counters.saturations += simd.run(wide::Cut { kernel, block, totals: &wide.totals, values });
            }
            if unit_count == layer.outputs as usize {
                simd.run(finish::WriteArguments::<L> { kernel, header, remaining_count, values, output, counters });
                continue;
            }
            function::apply(simd, kernel, &block, values, counters);
            let held_count = count_vectors::<L>(layer.outputs as usize);
            let held = &mut ensure_len(held_values, block_count * held_count)[index * held_count..][..held_count];
            Line::lanes_mut(held)[layer.first_unit as usize * L..][..unit_count * L]
                .copy_from_slice(&Line::lanes(values)[..unit_count * L]);
            if layer.is_last_part() {
                let magnitudes = Magnitudes::measure::<L>(simd, kernel, held);
                finish::write(simd, kernel, &block, held, magnitudes, output, counters);
            }
        }
    }
}

/// Fuses the narrow cut of `sums` with the stage after it, and writes `output`, for the commonest kinds of layer.
/// Returns `false`, having done nothing, for any other.
#[inline(always)]
fn try_finish_fused<S: Simd, const L: usize>(
    simd: S,
    kernel: &LayerKernel,
    block: &Block<S, L>,
    sums: &mut [Line],
    output: &mut [Line],
    counters: &mut Counters,
) -> bool {
    let layer = &kernel.layer;
    if layer.has(LayerFlags::DISTANCE) || layer.units != layer.outputs {
        return false;
    }
    let cut = narrow::Cut::new(kernel, block, sums.len());
    if let Some(shifts) = kernel.direct {
        let get_argument = inlined(
            #[inline(always)]
            |vector: usize| cut.apply(simd, vector, simd.load(&sums[vector]), simd.splat(0)),
        );
        finish::write_through_table(simd, kernel, block, shifts, output, get_argument);
        return true;
    }
    let Some(floor) = kernel.get_ramp_floor() else { return false };
    let magnitudes = Magnitudes::transform_and_measure::<L>(
        simd,
        kernel,
        sums,
        #[inline(always)]
        |vector, sum| simd.max(cut.apply(simd, vector, sum, block.lifts), simd.splat(floor)),
    );
    finish::write(simd, kernel, block, sums, magnitudes, output, counters);
    true
}
