//! The layout of a layer that gives exact sums, although the board writes only 16-bit words.
//!
//! The first command gives a sum's top 16 bits. They go back in as further inputs, whose weights subtract them from the
//! sum, so the next command gives the 16 bits below. The patterns' exponents select the bits that a command cuts out.

use std::ops::Range;

use sand_kernels::training::Shape;
use sand_spec::cut::{RowRecord, SLOPE_ONE};
use sand_spec::{BoardConfig, LINE_WORDS, LayerDescriptor, Layout, Line, WordAddress, row_lines};

use super::planner::{MemoryPlanner, check_capacity};
use crate::chain::LayerImage;
use crate::error::CompileError;

/// Sums up to this magnitude take two commands and fit 32 bits. Larger ones take three.
pub const MAX_NARROW_SUM: u64 = (1 << 31) - (1 << 16);
/// Units run in groups, each with its own feedback inputs. There are about this many data inputs to each of those,
const INPUTS_PER_FEEDBACK_INPUT: usize = 8;
/// unless the group would then be too small to keep the PEs busy.
const MIN_GROUP_UNITS: usize = 16;
/// The lines of host memory that the patterns of a [`SumPlan`] may take: 3 MiB.
const MAX_PATTERN_LINES: usize = 3 << 14;

/// The groups and feedback inputs of a layer with exact sums.
#[derive(Clone, Copy, Debug)]
pub struct SumLayout {
    shape: Shape,
    shifts: &'static [i16],
    feedback_per_unit: usize,
    group_units: usize,
}

impl SumLayout {
    /// The weight of each feedback input.
    pub const FEEDBACK_WEIGHT: i16 = i16::MIN;
    /// The record of every unit. The cut keeps one more bit, by which the word is rounded.
    pub const RECORD: RowRecord = RowRecord { bias: 0, multiplier: 2, shift: 0, reserved: 0 };

    /// The layout for a layer of `shape` whose sums are at most `max_sum` in magnitude.
    pub fn new(shape: Shape, max_sum: u64) -> Self {
        let (shifts, feedback_per_unit): (&[i16], _) = match max_sum {
            ..=MAX_NARROW_SUM => (&[16, 0], 2),
            _ => (&[32, 16, 0], (max_sum + (1 << 31)).div_ceil((i16::MAX as u64) << 15) as usize),
        };
        let tile_count = (shape.inputs / INPUTS_PER_FEEDBACK_INPUT / feedback_per_unit / MIN_GROUP_UNITS).max(1);
        Self { shape, shifts, feedback_per_unit, group_units: shape.units.min(tile_count * MIN_GROUP_UNITS) }
    }

    /// The size of the layer, without feedback.
    pub fn shape(&self) -> Shape {
        self.shape
    }

    /// The right shift of the sums in each of a group's commands.
    pub fn shifts(&self) -> &'static [i16] {
        self.shifts
    }

    /// The index of the first feedback input: the number of data inputs, padded to a line.
    pub fn feedback_start(&self) -> usize {
        row_lines(self.shape.inputs) * LINE_WORDS
    }

    /// The inputs that the board reads: data, then the group's feedback, each padded to a line.
    pub fn width(&self) -> usize {
        self.feedback_start() + row_lines(self.group_units * self.feedback_per_unit) * LINE_WORDS
    }

    /// The units of each group.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = Range<usize>> + use<> {
        let Self { shape, group_units, .. } = *self;
        (0..shape.units).step_by(group_units).map(move |first| first..shape.units.min(first + group_units))
    }

    /// The maximum number of units in a group.
    pub fn group_units(&self) -> usize {
        self.group_units
    }

    /// The inputs that feed back the known bits of `unit`.
    #[inline]
    pub fn feedback_inputs(&self, unit: usize) -> Range<usize> {
        let first = self.feedback_start() + unit % self.group_units * self.feedback_per_unit;
        first..first + self.feedback_per_unit
    }

    /// Fills the `row` of `unit`, which has [`width`](Self::width) words, from the start of `weights`.
    pub fn write_row(&self, unit: usize, weights: &[i16], row: &mut [Line]) {
        let words = Line::words_mut(row);
        let (data, padding) = words.split_at_mut(self.shape.inputs);
        data.copy_from_slice(&weights[..self.shape.inputs]);
        padding.fill(0);
        words[self.feedback_inputs(unit)].fill(Self::FEEDBACK_WEIGHT);
    }

    fn create_descriptor(&self, unit_count: usize) -> LayerDescriptor {
        LayerDescriptor {
            inputs: self.width() as u32,
            outputs: unit_count as u32,
            units: unit_count as u32,
            output_shift: 1,
            negative_slope: SLOPE_ONE,
            positive_slope: SLOPE_ONE,
            ..LayerDescriptor::default()
        }
    }

    /// The board layer for the group of `units`. `read_weights` returns a unit's weights.
    pub(crate) fn create_image<'a>(
        &self,
        units: Range<usize>,
        read_weights: impl Fn(usize) -> &'a [i16],
    ) -> LayerImage {
        let line_count = row_lines(self.width());
        let mut weights = vec![Line::default(); units.len() * line_count];
        for (unit, row) in units.clone().zip(weights.chunks_mut(line_count)) {
            self.write_row(unit, read_weights(unit), row);
        }
        let records = vec![Self::RECORD; units.len()];
        LayerImage { descriptor: self.create_descriptor(units.len()), weights, records, segments: Vec::new() }
    }
}

/// A layer with exact sums that has a board to itself, and whose weights are replaced often.
#[derive(Clone, Debug)]
pub struct SumPlan {
    /// The groups and feedback inputs.
    pub layout: SumLayout,
    /// A descriptor for each group. The rows are consecutive from address zero, and the groups share their records.
    pub descriptors: Vec<LayerDescriptor>,
    /// The maximum number of patterns in a command.
    pub chunk_patterns: usize,
    /// The lines of the pattern buffer, which starts at address zero. The result buffer follows it.
    pub pattern_lines: usize,
    planner: MemoryPlanner,
}

impl SumPlan {
    /// Places `layout` for about `pattern_count` patterns at a time.
    ///
    /// # Errors
    ///
    /// If one block of patterns does not fit host memory.
    pub fn new(layout: SumLayout, pattern_count: usize) -> Result<Self, CompileError> {
        let block_lines = Layout::Interleaved.block_lines(layout.width());
        check_capacity(0, "lines of host memory", block_lines, MAX_PATTERN_LINES)?;
        let block_count = (MAX_PATTERN_LINES / block_lines).min(Layout::Interleaved.blocks(pattern_count).max(1));
        let chunk_patterns = block_count * Layout::Interleaved.block_patterns();
        let pattern_lines = block_count * block_lines;

        let mut planner = MemoryPlanner::new(layout.groups().len());
        let mut first_group = layout.create_descriptor(layout.group_units);
        planner.allocate_records(&mut first_group);
        planner.reserve_wide_entries(layout.group_units * chunk_patterns);
        let WordAddress(input) = planner.allocate_buffer(pattern_lines);
        let WordAddress(output) = planner.allocate_buffer(Layout::Rows.lines(layout.group_units, chunk_patterns));
        let place_group = |units: Range<usize>| {
            let mut descriptor = LayerDescriptor {
                records: first_group.records,
                input,
                output,
                ..layout.create_descriptor(units.len())
            };
            planner.allocate_weights(&mut descriptor);
            descriptor
        };
        let descriptors = layout.groups().map(place_group).collect();
        Ok(Self { layout, descriptors, chunk_patterns, pattern_lines, planner })
    }

    /// Returns `config` with every memory that is too small for this layer made large enough.
    pub fn enlarge(&self, config: BoardConfig) -> BoardConfig {
        self.planner.enlarge(config)
    }
}
