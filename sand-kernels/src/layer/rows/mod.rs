//! A layer specialised for commands of few patterns in rows, where latency and fixed costs matter most.
//!
//! All that does not depend on the pattern is computed once. Layers of up to 32 units keep their values in registers
//! from the products to the output words. Whatever this path cannot prove exact it leaves to the general one.

mod packed;
mod writer;

use packed::PackedWeights;
use sand_spec::cut::PatternScale;
use sand_spec::{LINE_WORDS, LayerFlags, Layout, Line, row_lines};
use writer::RowWriter;

use super::block::sum_squares;
use super::{LayerKernel, Workspace, ensure_len};
use crate::Task;
use crate::shuffle::{Fold, SaturatingSum};
use crate::simd::Simd;

/// More weights than this do not stay in the first-level cache, so several patterns should share each load of them.
const MAX_CACHED_WEIGHTS: usize = 12 << 10;

#[derive(Clone, Debug)]
pub(super) struct RowLayer {
    weights: PackedWeights,
    /// `None` if the layer's function or output format needs the general path.
    writer: Option<RowWriter>,
    /// Whether several patterns are summed together.
    shares_weights: bool,
    /// The first line of each buffer in activity memory, and the lines of one pattern's block in it.
    input_start: usize,
    input_line_count: usize,
    output_start: usize,
    output_line_count: usize,
}

impl LayerKernel {
    /// Rearranges the layer for commands in the row layout. This costs as much as a few such commands, and lasts until
    /// the next [`prepare`](Self::prepare). `weights` are those that it was prepared from.
    #[cold]
    pub fn specialise_for_rows(&mut self, weights: &[Line]) {
        let layer = &self.layer;
        let input_count = layer.inputs as usize;
        let unit_count = layer.units as usize;
        let has_writer = layer.units == layer.outputs && !layer.has(LayerFlags::DISTANCE);
        self.row_layer = Some(RowLayer {
            weights: PackedWeights::new(&self.get_rows(weights, 0..input_count)),
            writer: has_writer.then(|| RowWriter::new(self)).flatten(),
            shares_weights: unit_count > LINE_WORDS && input_count * unit_count > MAX_CACHED_WEIGHTS,
            input_start: layer.input as usize / LINE_WORDS,
            input_line_count: Layout::Rows.block_lines(input_count),
            output_start: layer.output as usize / LINE_WORDS,
            output_line_count: Layout::Rows.block_lines(layer.output_width()),
        });
    }

    /// Runs the layer on `pattern_count` patterns in rows, in `activities`, the whole activity memory. Returns `false`
    /// if [`run`](Self::run) must do so. `is_bounded` is the result of [`is_bounded_by`](Self::is_bounded_by).
    ///
    /// # Panics
    ///
    /// If the descriptor is not valid for that many patterns.
    #[inline(always)]
    pub fn try_run_rows<S: Simd>(
        &self,
        simd: S,
        activities: &mut [Line],
        pattern_count: usize,
        is_bounded: bool,
        workspace: &mut Workspace,
    ) -> bool {
        let Some(layer @ RowLayer { weights, writer: Some(writer), .. }) = &self.row_layer else { return false };
        let input_end = layer.input_start + pattern_count * layer.input_line_count;
        let output_end = layer.output_start + pattern_count * layer.output_line_count;
        assert!(input_end.max(output_end) <= activities.len());
        assert!(input_end <= layer.output_start || output_end <= layer.input_start);
        let is_shared = pattern_count > 1 && layer.shares_weights;
        if is_shared {
            let input = &activities[layer.input_start..input_end];
            simd.run(SumPatterns { layer, input, pattern_count, sums: &mut workspace.pattern_sums });
        }
        let start = activities.as_mut_ptr();
        for pattern in 0..pattern_count {
            // SAFETY: the buffers are disjoint and within `activities`, and a block has at least two lines.
            let (input, output) = unsafe {
                std::hint::assert_unchecked(layer.input_line_count > 1);
                let input = start.add(layer.input_start + pattern * layer.input_line_count);
                let output = start.add(layer.output_start + pattern * layer.output_line_count);
                (
                    std::slice::from_raw_parts(input, layer.input_line_count),
                    std::slice::from_raw_parts_mut(output, layer.output_line_count),
                )
            };
            let Some(scale) = self.get_scale_if_narrow(simd, input, is_bounded) else { return false };
            let words = &input[1..];
            macro_rules! write_row {
                ($width:literal, $values:expr, $is_shared:expr) => {
                    // SAFETY: the blocks have the layer's sizes, and each arm below has the right width and length.
                    unsafe {
                        writer.write::<S, $width>(
                            simd,
                            self,
                            scale,
                            $values,
                            output,
                            #[inline(always)]
                            |line| match $is_shared {
                                true => get_pattern_sums(simd, &workspace.pattern_sums, pattern_count, pattern, line),
                                false => weights.sum_pattern::<S, $width>(simd, words, line),
                            },
                        )
                    }
                };
            }
            let mut one_line = [[Line::default(); 2]];
            let is_written = match self.layer.units as usize {
                ..=8 if const { S::IS_SPLIT } => write_row!(8, &mut one_line, false),
                ..=16 => write_row!(16, &mut one_line, false),
                17..=32 => write_row!(32, &mut one_line, false),
                unit_count => write_row!(32, ensure_len(&mut workspace.row_values, row_lines(unit_count)), is_shared),
            };
            if !is_written {
                return false;
            }
        }
        true
    }

    /// The scale of the pattern in the `input` block, if 32-bit lanes hold its sums and its cut.
    #[inline(always)]
    fn get_scale_if_narrow<S: Simd>(&self, simd: S, input: &[Line], is_bounded: bool) -> Option<PatternScale> {
        let scale = PatternScale::new(&self.layer, input[0].0[0]);
        let is_narrow = scale.shift >= self.narrow_shift
            && (is_bounded || {
                let squares = sum_squares::<S, 1>(simd, &input[1..], self.layer.inputs as usize);
                SaturatingSum::to_scalar(simd, squares) <= self.narrow_square
            });
        is_narrow.then_some(scale)
    }
}

/// Sums every pattern of an `input` buffer in rows, loading each weight once.
pub(super) struct SumPatterns<'a> {
    pub layer: &'a RowLayer,
    pub input: &'a [Line],
    pub pattern_count: usize,
    pub sums: &'a mut Vec<Line>,
}

impl Task for SumPatterns<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { layer, input, pattern_count, sums } = self;
        let sums = ensure_len(sums, layer.weights.count_sum_lines(pattern_count));
        layer.weights.sum_patterns(simd, input, pattern_count, sums);
    }
}

/// From the results of [`SumPatterns`], one pattern's for the 32 units from `32 * output_line`. Lanes past the last unit
/// are unspecified.
#[inline(always)]
pub(super) fn get_pattern_sums<S: Simd>(
    simd: S,
    sums: &[Line],
    pattern_count: usize,
    pattern: usize,
    output_line: usize,
) -> [S::Vector; 2] {
    let stride = pattern_count.next_multiple_of(2);
    let first = 2 * output_line * stride + pattern;
    [simd.load(&sums[first]), simd.load(&sums[first + stride])]
}
