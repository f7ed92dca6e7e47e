//! A board that holds part of a layer, and gives that part's exact sums.

use sand_compiler::memory::{SumLayout, SumPlan, UPLOAD_BYTES};
use sand_kernels::training::Shape;
use sand_spec::registers::Counters;
use sand_spec::{Bus, Job, LINE_WORDS, Layout, Line, Memory, WordAddress, row_lines};
use zerocopy::IntoBytes;

use crate::any_bus::AnyBus;
use crate::channel::{CommandChannel, Transfer};
use crate::error::Error;
use crate::exact_sums::SumSlice;
use crate::factory::DeviceFactory;

/// A board that holds part of a layer.
#[derive(Debug)]
pub struct SumBoard<B = AnyBus> {
    channel: CommandChannel<B>,
    plan: SumPlan,
    sums: Vec<i64>,
    /// Accumulated since [`take_counters`](Self::take_counters).
    counters: Counters,
}

impl SumBoard {
    /// Opens a board for a part of this `shape`, whose sums are at most `max_sum` in magnitude, and for about
    /// `pattern_count` patterns at a time. An emulated board gets larger memories than the factory's if it needs them.
    ///
    /// # Errors
    ///
    /// If the board cannot be opened, or the part does not fit it.
    pub fn open(factory: &DeviceFactory, shape: Shape, max_sum: u64, pattern_count: usize) -> Result<Self, Error> {
        let plan = SumPlan::new(SumLayout::new(shape, max_sum), pattern_count)?;
        let mut channel = factory.open_channel(plan.enlarge(*factory.config()))?;
        channel.upload(Memory::Control, WordAddress(0), plan.descriptors.as_bytes())?;
        let records = vec![SumLayout::RECORD; plan.layout.group_units()];
        channel.upload(Memory::Control, WordAddress(plan.descriptors[0].records), records.as_bytes())?;
        let counters = channel.take_counters()?;
        Ok(Self { channel, plan, sums: Vec::new(), counters })
    }
}

impl<B: Bus> SumBoard<B> {
    /// Replaces the weights with `words`, which has a row of whole lines for each unit.
    ///
    /// # Errors
    ///
    /// If the bus or the board fails.
    pub fn load(&mut self, words: &[Line]) -> Result<(), Error> {
        let layout = &self.plan.layout;
        assert_eq!(words.len(), layout.shape().word_lines(), "each unit has a row");
        let source_lines = row_lines(layout.shape().inputs);
        let board_lines = row_lines(layout.width());
        let rows_per_transfer = (UPLOAD_BYTES / size_of::<Line>() / board_lines).max(1);
        for (index, rows) in words.chunks(rows_per_transfer * source_lines).enumerate() {
            let first_unit = index * rows_per_transfer;
            let rows = rows.chunks_exact(source_lines);
            let words = rows.len() * board_lines * LINE_WORDS;
            let destinations = self.channel.window().chunks_exact_mut(board_lines);
            for (unit, (row, destination)) in (first_unit..).zip(rows.zip(destinations)) {
                layout.write_row(unit, Line::words(row), destination);
            }
            let address = WordAddress((first_unit * board_lines * LINE_WORDS) as u32);
            self.channel.load(Transfer { memory: Memory::Weights, address, window_line: 0, words })?;
        }
        self.counters += self.channel.take_counters()?;
        Ok(())
    }

    /// The sums for `pattern_count` patterns, ordered by block, then by unit, then by pattern within the block.
    /// `blocks` gives each block's lines after its exponents.
    ///
    /// # Errors
    ///
    /// If the bus or the board fails.
    pub fn sums<'a>(
        &mut self,
        pattern_count: usize,
        layout: Layout,
        mut blocks: impl Iterator<Item = &'a [Line]>,
    ) -> Result<&[i64], Error> {
        let Self { channel, plan, sums, counters } = self;
        let unit_count = plan.layout.shape().units;
        sums.clear();
        sums.resize(pattern_count * unit_count, 0);
        let block_lines = layout.block_lines(plan.layout.width());
        // A block of one pattern has a line of exponents to itself, so fewer than a chunk may fit.
        let chunk_patterns = plan.chunk_patterns.min(plan.pattern_lines / block_lines * layout.block_patterns());
        for sums in sums.chunks_mut(chunk_patterns * unit_count) {
            let chunk_size = sums.len() / unit_count;
            let destinations =
                channel.window()[..layout.blocks(chunk_size) * block_lines].chunks_exact_mut(block_lines);
            for (destination, lines) in destinations.zip(&mut blocks) {
                destination[1..=lines.len()].copy_from_slice(lines);
            }
            for (index, (units, descriptor)) in plan.layout.groups().zip(&plan.descriptors).enumerate() {
                let job = Job { first_layer: index as u32, layers: 1, patterns: chunk_size as u32, layout };
                // The DMA window mirrors the activity memory.
                let load = Transfer::activities(WordAddress(descriptor.input), descriptor.input_lines(&job));
                let store = Transfer::activities(WordAddress(descriptor.output), descriptor.output_lines(&job));
                for &shift in plan.layout.shifts() {
                    let slice = SumSlice { sum_layout: &plan.layout, layout, units: units.clone(), shift };
                    slice.write_feedback(sums, channel.window());
                    channel.start(&job, Some(load), Some(store))?;
                    channel.wait_for_completion()?;
                    slice.add_results(&channel.window()[store.window_line..], sums);
                }
            }
        }
        *counters += channel.take_counters()?;
        Ok(sums)
    }

    /// Returns the counters since the last call of this method.
    pub fn take_counters(&mut self) -> Counters {
        std::mem::take(&mut self.counters)
    }
}
