//! Adds up the boards' sums, and takes them through the cut, the function and the normaliser.

use std::ops::Range;

use sand_kernels::{Isa, LayerKernel, SummedBuffers, Workspace};
use sand_spec::cut::RowRecord;
use sand_spec::registers::Counters;
use sand_spec::table::Segment;
use sand_spec::{Job, LayerDescriptor, Layout, Line};

/// A first layer's sums for one chunk of patterns.
#[derive(Clone, Debug, Default)]
pub struct Sums {
    job: Job,
    unit_count: usize,
    /// The line of exponents of each block of patterns.
    exponents: Vec<Line>,
    values: Vec<i64>,
}

impl Sums {
    /// Sets the sums to zero, for `pattern_count` patterns whose blocks have these lines of `exponents`.
    pub fn begin(
        &mut self,
        unit_count: usize,
        pattern_count: usize,
        layout: Layout,
        exponents: impl Iterator<Item = Line>,
    ) {
        self.job = Job { patterns: pattern_count as u32, layout, ..Job::default() };
        self.unit_count = unit_count;
        self.exponents.clear();
        self.exponents.extend(exponents.take(layout.blocks(pattern_count)));
        self.values.clear();
        self.values.resize(self.exponents.len() * layout.block_patterns() * unit_count, 0);
    }

    /// Adds the `sums` of a part with these `units`, which are in the order of [`SumBoard::sums`](super::SumBoard::sums).
    pub fn add(&mut self, units: Range<usize>, mut sums: impl Iterator<Item = i64>) {
        let lane_count = self.job.layout.block_patterns();
        for (index, block) in self.values.chunks_exact_mut(lane_count * self.unit_count).enumerate() {
            let pattern_count = lane_count.min(self.job.patterns as usize - index * lane_count);
            for lanes in block[units.start * lane_count..units.end * lane_count].chunks_exact_mut(lane_count) {
                for (total, sum) in lanes[..pattern_count].iter_mut().zip(&mut sums) {
                    *total = total.wrapping_add(sum);
                }
            }
        }
    }

    /// Writes the sums of a net in training, which fit 32 bits, as a line for each unit of each block.
    pub fn narrow(&self, lines: &mut Vec<Line>) {
        lines.resize(self.exponents.len() * self.unit_count, Line::default());
        Line::lanes_mut(lines).iter_mut().zip(&self.values).for_each(|(lane, &sum)| *lane = sum as i32);
    }

    pub(crate) fn job(&self) -> Job {
        self.job
    }
}

/// No DMA reaches a board's accumulators, so the host does the stages after them, with the data sheet's arithmetic.
#[derive(Debug, Default)]
pub(crate) struct HostEpilogue {
    kernel: LayerKernel,
    workspace: Workspace,
    zero_weights: Vec<Line>,
}

impl HostEpilogue {
    pub fn prepare(&mut self, isa: Isa, layer: &LayerDescriptor, records: &[RowRecord], segments: &[Segment]) {
        self.zero_weights.resize(layer.outputs as usize, Line::default());
        self.kernel.prepare(isa, &LayerDescriptor { inputs: 1, ..*layer }, &self.zero_weights, (records, segments));
    }

    /// Writes the layer's words for `sums` to `output`, and returns its saturations and unfitted lookups.
    pub fn run(&mut self, isa: Isa, sums: &Sums, output: &mut [Line]) -> Counters {
        let buffers = SummedBuffers { exponents: &sums.exponents, sums: &sums.values, output };
        self.kernel.run_from_sums(isa, &sums.job, buffers, &mut self.workspace)
    }
}
