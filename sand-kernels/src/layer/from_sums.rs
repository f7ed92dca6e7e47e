//! The stages of a layer after its products, for sums that several boards made between them.

use sand_spec::registers::Counters;
use sand_spec::{Job, Layout, Line};

use super::block::{Block, count_vectors};
use super::{LayerKernel, Workspace, ensure_len, finish, wide};
use crate::simd::{LANES, Simd, layout_of};
use crate::{Isa, Task};

/// A whole layer's exact sums, and the buffer for its words.
pub struct SummedBuffers<'a> {
    /// The line of exponents of each block of patterns.
    pub exponents: &'a [Line],
    /// Block after block and unit after unit, a sum for each lane of the block.
    pub sums: &'a [i64],
    /// The layer's output buffer.
    pub output: &'a mut [Line],
}

impl LayerKernel {
    /// Like [`run`](Self::run) for a whole layer of products, from its sums on. The prepared weights play no part.
    pub fn run_from_sums(&self, isa: Isa, job: &Job, buffers: SummedBuffers, workspace: &mut Workspace) -> Counters {
        let (kernel, patterns) = (self, job.patterns as usize);
        match job.layout {
            Layout::Rows => isa.run(FromSums::<1> { kernel, patterns, buffers, workspace }),
            Layout::Interleaved => isa.run(FromSums::<LANES> { kernel, patterns, buffers, workspace }),
        }
    }
}

struct FromSums<'a, 'b, const L: usize> {
    kernel: &'a LayerKernel,
    patterns: usize,
    buffers: SummedBuffers<'b>,
    workspace: &'a mut Workspace,
}

impl<const L: usize> Task for FromSums<'_, '_, L> {
    type Output = Counters;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Counters {
        let Self { kernel, patterns, buffers: SummedBuffers { exponents, sums, output }, workspace } = self;
        let (layout, units) = (layout_of::<L>(), kernel.layer.outputs as usize);
        let (values, mut counters) = (ensure_len(&mut workspace.sums, count_vectors::<L>(units)), Counters::default());
        for index in 0..layout.blocks(patterns) {
            let header = &exponents[index];
            let remaining_count = patterns - index * L;
            let block = Block::<S, L>::new(simd, &kernel.layer, header, &[], remaining_count);
            let totals = &sums[index * units * L..][..units * L];
            let out = &mut output[index * layout.block_lines(units)..][..layout.block_lines(units)];
            counters.saturations += simd.run(wide::Cut { kernel, block: &block.to_lanes(simd), totals, values });
            simd.run(finish::WriteArguments::<L> {
                kernel,
                header,
                remaining_count,
                values,
                output: out,
                counters: &mut counters,
            });
        }
        counters
    }
}
