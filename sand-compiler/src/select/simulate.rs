//! Runs a chain on a few patterns with the board's arithmetic.

use sand_kernels::{Buffers, Isa, LayerKernel, Workspace};
use sand_spec::registers::Counters;
use sand_spec::{Job, LayerDescriptor, Layout, Line};

use crate::chain::{Chain, Encoder};

/// Patterns as words, in the layout [`Layout::Rows`].
pub(super) struct WordRows {
    lines: Vec<Line>,
    width: usize,
}

impl WordRows {
    /// The input words of `chain` for finite `patterns`.
    pub fn encode(chain: &Chain, patterns: &[f32]) -> Self {
        let Encoder::Scaled(quantiser) = &chain.encoder else { unreachable!("static formats are not selected") };
        let width = chain.input_count();
        let mut lines = vec![Line::default(); Layout::Rows.lines(width, patterns.len() / width)];
        quantiser.quantise(Isa::best(), patterns, Layout::Rows, &mut lines).expect("probes are finite");
        Self { lines, width }
    }

    /// The words that the last layer of `chain` writes for these input words.
    pub fn run_chain(self, chain: &Chain) -> Self {
        let pattern_count = self.lines.len() / Layout::Rows.block_lines(self.width);
        let job = Job { first_layer: 0, layers: 1, patterns: pattern_count as u32, layout: Layout::Rows };
        let mut workspace = Workspace::default();
        chain.layers.iter().map(|layer| &layer.image).fold(self, |input, image| {
            let descriptor: &LayerDescriptor = &image.descriptor;
            let width = descriptor.output_width();
            let mut lines = vec![Line::default(); Layout::Rows.lines(width, pattern_count)];
            let mut kernel = LayerKernel::default();
            kernel.prepare(Isa::best(), descriptor, &image.weights, (&image.records, &image.segments));
            let buffers =
                Buffers { weights: &image.weights, input: &input.lines, output: &mut lines, is_bounded: false };
            kernel.run(Isa::best(), &job, buffers, &mut workspace, &mut Counters::default());
            Self { lines, width }
        })
    }

    /// Each word times two to its pattern's exponent, pattern after pattern.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        self.lines.chunks(Layout::Rows.block_lines(self.width)).flat_map(|block| {
            let exponent = i32::from(block[0].0[0]);
            Line::words(&block[1..])[..self.width].iter().map(move |&word| libm::ldexp(word.into(), exponent))
        })
    }
}
