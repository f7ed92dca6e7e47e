//! A board that runs the forward pass of an MLP in training.

use std::sync::Arc;

use sand_compiler::memory::TrainingPlan;
use sand_kernels::Isa;
use sand_spec::cut::RowRecord;
use sand_spec::registers::Counters;
use sand_spec::{Bus, Job, LINE_WORDS, LayerDescriptor, Layout, Line, Memory, WordAddress};
use zerocopy::{IntoBytes, transmute, transmute_ref};

use super::single_pattern;
use crate::any_bus::AnyBus;
use crate::channel::{CommandChannel, Transfer};
use crate::error::Error;
use crate::factory::DeviceFactory;
use crate::split::host_epilogue::{HostEpilogue, Sums};

/// The host's copies of a board's weights and activities.
#[derive(Debug)]
pub struct StagingBuffers<'a> {
    /// Every layer's image; see [`TrainingPlan::image`].
    pub image: &'a mut [Line],
    /// The patterns, and then every layer's outputs; see [`TrainingPlan::activities`].
    pub activities: &'a mut [Line],
}

/// A board that runs the forward pass of training. A call that returns a `Result` fails if the bus or the board does.
#[derive(Debug)]
pub struct TrainingBoard<B = AnyBus> {
    channel: CommandChannel<B>,
    plan: Arc<TrainingPlan>,
    /// The image, if it is too large for the DMA window.
    heap_image: Vec<Line>,
    /// For a first layer that is split.
    epilogue: Option<Box<HostEpilogue>>,
    /// Accumulated since [`take_counters`](Self::take_counters).
    counters: Counters,
}

impl TrainingBoard {
    /// Opens a board for `plan`. An emulated board gets larger memories than the factory's if the net needs them.
    ///
    /// # Errors
    ///
    /// If the board cannot be opened, or is not emulated and is too small.
    pub fn open(factory: &DeviceFactory, plan: Arc<TrainingPlan>) -> Result<Self, Error> {
        let mut channel = factory.open_channel(plan.enlarge(*factory.config()))?;
        for layer in 0..plan.layer_count() {
            let address = WordAddress(plan.descriptor(layer).table);
            channel.upload(Memory::Control, address, plan.segments(layer).as_bytes())?;
        }
        let fits_window = plan.control_lines() + plan.activity_lines() + plan.image_lines() <= channel.window().len();
        let heap_image = vec![Line::default(); if fits_window { 0 } else { plan.image_lines() }];
        let counters = channel.take_counters()?;
        Ok(Self { channel, plan, heap_image, epilogue: None, counters })
    }
}

impl<B: Bus> TrainingBoard<B> {
    /// The window holds the control entries, the activities, and the image if it fits.
    #[inline]
    fn split_window(&mut self) -> (&TrainingPlan, &mut [Line], StagingBuffers<'_>) {
        let (control, remaining) = self.channel.window().split_at_mut(self.plan.control_lines());
        let (activities, remaining) = remaining.split_at_mut(self.plan.activity_lines());
        let image =
            if self.heap_image.is_empty() { &mut remaining[..self.plan.image_lines()] } else { &mut self.heap_image };
        (&self.plan, control, StagingBuffers { image, activities })
    }

    /// The host's copies, to fill in and to read.
    #[inline]
    pub fn staging_buffers(&mut self) -> StagingBuffers<'_> {
        self.split_window().2
    }

    /// Sends the staged image to the board. The staged activities are lost.
    ///
    /// The words of the layers before `first_layer` are left out, since other boards hold them.
    pub fn load_image(&mut self, first_layer: usize) -> Result<(), Error> {
        let plan = &self.plan;
        let skipped_lines = first_layer.checked_sub(1).map_or(0, |layer| plan.descriptor(layer).weight_lines().end);
        let lines = plan.scale_lines() + skipped_lines..plan.image_lines();
        let address = WordAddress((skipped_lines * LINE_WORDS) as u32);
        if self.heap_image.is_empty() {
            let window_line = plan.control_lines() + plan.activity_lines() + lines.start;
            let words = lines.len() * LINE_WORDS;
            self.channel.load(Transfer { memory: Memory::Weights, address, window_line, words })?;
        } else {
            self.channel.upload(Memory::Weights, address, self.heap_image[lines].as_bytes())?;
        }
        let (plan, entries, buffers) = self.split_window();
        plan.write_control(buffers.image, entries);
        let words = entries.len() * LINE_WORDS;
        self.channel.load(Transfer { memory: Memory::Control, address: WordAddress(0), window_line: 0, words })?;
        self.counters += self.channel.take_counters()?;
        Ok(())
    }

    /// Runs the net on the first `pattern_count` staged patterns, and brings back the outputs from `first_layer` on.
    pub fn forward(&mut self, pattern_count: usize, first_layer: usize) -> Result<(), Error> {
        self.run_layers(0, pattern_count, first_layer)
    }

    /// The same from the first layer's `sums` on, and for all outputs. The image must just have been loaded.
    pub fn forward_from_sums(&mut self, isa: Isa, sums: &Sums) -> Result<(), Error> {
        let mut epilogue = self.epilogue.take().unwrap_or_default();
        let pattern_count = sums.job().patterns as usize;
        let (plan, entries, buffers) = self.split_window();
        let descriptor: LayerDescriptor = transmute!(entries[0]);
        let records: &[RowRecord] = transmute_ref!(&*entries);
        epilogue.prepare(isa, &descriptor, &records[descriptor.record_entries()], plan.segments(0));
        let output = &mut buffers.activities[plan.buffer_lines(1, Layout::Interleaved, pattern_count)];
        // The word after a pattern's last must be zero, and is not written.
        output.fill(Line::default());
        let counters = epilogue.run(isa, sums, output);
        self.epilogue = Some(epilogue);
        self.counters += counters;
        if self.plan.layer_count() > 1 { self.run_layers(1, pattern_count, 1) } else { Ok(()) }
    }

    /// Runs the layers from `first_run` on, and stores the outputs of those from `first_stored` on.
    #[inline]
    fn run_layers(&mut self, first_run: usize, pattern_count: usize, first_stored: usize) -> Result<(), Error> {
        let layer_count = self.plan.layer_count();
        assert!((1..=self.plan.chunk()).contains(&pattern_count), "a command has from one pattern to a chunk");
        // A single pattern runs as a row, which has the same bits for a sixteenth of the work.
        let layout = if pattern_count == 1 { Layout::Rows } else { Layout::Interleaved };
        if layout == Layout::Rows {
            self.convert_buffer(first_run, single_pattern::convert_to_row);
        }
        let plan = &self.plan;
        let transfer_buffers = |first: usize, last: usize| {
            let start = plan.buffer_lines(first, layout, pattern_count).start;
            let end = plan.buffer_lines(last, layout, pattern_count).end;
            let window_lines = plan.control_lines() + start..plan.control_lines() + end;
            Transfer::activities(WordAddress((start * LINE_WORDS) as u32), window_lines)
        };
        let load = transfer_buffers(first_run, first_run);
        let store = transfer_buffers(first_stored + 1, layer_count);
        let layers = (layer_count - first_run) as u32;
        let job = Job { first_layer: first_run as u32, layers, patterns: pattern_count as u32, layout };
        self.channel.start(&job, Some(load), Some(store))?;
        self.channel.wait_for_completion()?;
        self.counters += self.channel.take_counters()?;
        if layout == Layout::Rows {
            for buffer in (first_stored + 1..=layer_count).chain([first_run]) {
                self.convert_buffer(buffer, single_pattern::convert_to_block);
            }
        }
        Ok(())
    }

    #[inline]
    fn convert_buffer(&mut self, buffer: usize, convert: impl Fn(&mut [Line], usize)) {
        let (plan, _, buffers) = self.split_window();
        convert(&mut buffers.activities[plan.buffer_lines(buffer, Layout::Interleaved, 1)], plan.buffer_width(buffer));
    }

    /// Returns the counters since the last call of this method.
    pub fn take_counters(&mut self) -> Counters {
        std::mem::take(&mut self.counters)
    }
}
