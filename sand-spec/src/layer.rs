//! The layer descriptor, which is the sequencer's one instruction, and what makes one valid.

use core::ops::Range;

use bitflags::bitflags;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::cut::SLOPE_ONE;
use crate::table::TableKind;
use crate::{BoardConfig, ENTRY_WORDS, Fault, LINE_WORDS, Layout, MAX_WIDTH, Winner, row_lines};

bitflags! {
    /// A layer's modes.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct LayerFlags: u16 {
        /// The PEs sum squared differences instead of products.
        const DISTANCE = 1 << 0;
        /// The output is the nearest unit. Needs `DISTANCE` and excludes all other flags.
        const WINNER = 1 << 1;
        /// `z` takes its scale from each pattern's exponent.
        const FLOATING = 1 << 2;
        /// The normaliser picks each pattern's output shift.
        const NORMALISE = 1 << 3;
        /// Output words are rounded down instead of to the nearest.
        const TRUNCATE = 1 << 4;
        /// The function includes a coarse table.
        const COARSE_TABLE = 1 << 5;
        /// The function includes a fine table.
        const FINE_TABLE = 1 << 6;
        /// The input buffer is in rows, whatever the command's layout.
        const INPUT_ROWS = 1 << 7;
    }
}

/// What a command asks of the sequencer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Job {
    /// The first descriptor to run.
    pub first_layer: u32,
    /// The number of descriptors to run.
    pub layers: u32,
    /// The number of patterns in each buffer.
    pub patterns: u32,
    /// The layout of every buffer, but see [`LayerFlags::INPUT_ROWS`].
    pub layout: Layout,
}

/// One layer, or some of its units. Descriptor `n` lies at word `32 n` of control memory.
///
/// Addresses count words. A layer too large for weight memory is run as several parts in order, each with its own
/// `first_unit`; the last part writes the whole layer's output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct LayerDescriptor {
    /// [`LayerFlags`]
    pub flags: u16,
    /// The normaliser keeps a pattern's squared norm below two to this power.
    pub norm_bits: u16,
    /// The words of an input pattern.
    pub inputs: u32,
    /// The units of the whole layer.
    pub outputs: u32,
    /// This part's first unit.
    pub first_unit: u32,
    /// This part's number of units.
    pub units: u32,
    /// This part's first row, in weight memory.
    pub weights: u32,
    /// This part's first row record, in control memory.
    pub records: u32,
    /// The table's first segment, in control memory.
    pub table: u32,
    /// The input buffer, in activity memory.
    pub input: u32,
    /// The output buffer, in activity memory.
    pub output: u32,
    /// With `FLOATING`, a pattern's lift is its sums' exponent plus this, and at least zero.
    pub headroom: i16,
    /// The right shift from `z` at no lift to the table's input.
    pub table_shift: i16,
    /// Without `NORMALISE`, the right shift from a value at no lift to its word.
    pub output_shift: i16,
    /// The exponent of a value at no lift.
    pub base_exponent: i16,
    /// The ramp's slope below zero, with 30 fraction bits.
    pub negative_slope: i32,
    /// The ramp's slope from zero up, with 30 fraction bits.
    pub positive_slope: i32,
    /// The right shift from the table's output to a value at no lift.
    pub value_shift: u16,
    /// Must be zero.
    pub reserved: [u16; 3],
}

impl LayerDescriptor {
    /// The words that a descriptor takes.
    pub const WORDS: usize = size_of::<Self>() / 2;

    /// Whether any of `flags` is set.
    #[inline(always)]
    pub fn has(&self, flags: LayerFlags) -> bool {
        self.flags & flags.bits() != 0
    }

    /// The kind of the layer's table, if it has one.
    #[inline(always)]
    pub fn table_kind(&self) -> Option<TableKind> {
        if self.has(LayerFlags::COARSE_TABLE) {
            Some(TableKind::Coarse)
        } else {
            self.has(LayerFlags::FINE_TABLE).then_some(TableKind::Fine)
        }
    }

    /// Whether this part ends its layer, and so writes the output.
    #[inline(always)]
    pub fn is_last_part(&self) -> bool {
        self.first_unit + self.units == self.outputs
    }

    /// The words of an output pattern.
    #[inline(always)]
    pub fn output_width(&self) -> usize {
        if self.has(LayerFlags::WINNER) { Winner::WORDS } else { self.outputs as usize }
    }

    /// This part's lines of weight memory.
    #[inline(always)]
    pub fn weight_lines(&self) -> Range<usize> {
        get_line_range(self.weights, self.units as usize * row_lines(self.inputs as usize))
    }

    /// This part's row records, as entries of control memory. A winner search has none.
    pub fn record_entries(&self) -> Range<usize> {
        get_entry_range(self.records, if self.has(LayerFlags::WINNER) { 0 } else { self.units as usize })
    }

    /// The table's segments, as entries of control memory.
    pub fn table_entries(&self) -> Range<usize> {
        get_entry_range(self.table, self.table_kind().map_or(0, TableKind::segments))
    }

    /// The input buffer's layout in a command of this layout.
    #[inline(always)]
    pub fn input_layout(&self, command: Layout) -> Layout {
        if self.has(LayerFlags::INPUT_ROWS) { Layout::Rows } else { command }
    }

    /// The input buffer's lines of activity memory.
    #[inline(always)]
    pub fn input_lines(&self, job: &Job) -> Range<usize> {
        get_line_range(self.input, self.input_layout(job.layout).lines(self.inputs as usize, job.patterns as usize))
    }

    /// The output buffer's lines of activity memory.
    #[inline(always)]
    pub fn output_lines(&self, job: &Job) -> Range<usize> {
        get_line_range(self.output, job.layout.lines(self.output_width(), job.patterns as usize))
    }

    /// Checks that a board of this size can run the descriptor for `job`.
    ///
    /// # Errors
    ///
    /// The `Layer*` fault that the board would report.
    pub fn check(&self, config: &BoardConfig, job: &Job) -> Result<(), Fault> {
        let require = |condition: bool, fault| if condition { Ok(()) } else { Err(fault) };
        let flags = LayerFlags::from_bits(self.flags).ok_or(Fault::LayerMode)?;
        let is_winner = flags.contains(LayerFlags::WINNER);
        require(!is_winner || flags == LayerFlags::WINNER | LayerFlags::DISTANCE, Fault::LayerMode)?;
        require(!flags.contains(LayerFlags::COARSE_TABLE | LayerFlags::FINE_TABLE), Fault::LayerMode)?;
        let max_slope = self.negative_slope.unsigned_abs().max(self.positive_slope.unsigned_abs());
        require(max_slope <= SLOPE_ONE as u32 && self.reserved == [0; 3], Fault::LayerMode)?;

        let sizes = [self.inputs, self.outputs, self.units];
        require(sizes.iter().all(|&size| (1..=MAX_WIDTH as u32).contains(&size)), Fault::LayerSize)?;
        require(self.first_unit.saturating_add(self.units) <= self.outputs, Fault::LayerSize)?;
        let buffered_count = u64::from(job.patterns) * u64::from(self.outputs);
        require(is_winner || buffered_count <= config.wide_entries.into(), Fault::LayerSize)?;

        let is_line_aligned = (self.weights | self.input | self.output).is_multiple_of(LINE_WORDS as u32);
        require(
            is_line_aligned && (self.records | self.table).is_multiple_of(ENTRY_WORDS as u32),
            Fault::LayerAlignment,
        )?;
        let input = self.input_lines(job);
        let output = self.output_lines(job);
        let control_end = self.record_entries().end.max(self.table_entries().end);
        require(self.weight_lines().end <= config.total_weight_words() / LINE_WORDS, Fault::LayerRange)?;
        require(control_end <= config.control_words as usize / ENTRY_WORDS, Fault::LayerRange)?;
        require(input.end.max(output.end) <= config.activity_words as usize / LINE_WORDS, Fault::LayerRange)?;
        require(input.end <= output.start || output.end <= input.start, Fault::LayerOverlap)
    }
}

#[inline(always)]
fn get_line_range(address: u32, count: usize) -> Range<usize> {
    let first = address as usize / LINE_WORDS;
    first..first + count
}

fn get_entry_range(address: u32, count: usize) -> Range<usize> {
    let first = address as usize / ENTRY_WORDS;
    first..first + count
}
