//! The plan for a net in training, whose weights change at every step while its addresses and tables stay.

use std::ops::Range;

use sand_kernels::training::{Activities, Function, Image, MAX_CHUNK, Shape};
use sand_net::MAX_LAYERS;
use sand_spec::cut::RowRecord;
use sand_spec::table::Segment;
use sand_spec::{BoardConfig, LINE_WORDS, LayerDescriptor, Layout, Line};
use zerocopy::{FromBytes, IntoBytes};

use super::planner::MemoryPlanner;
use super::training_layer::TrainingLayer;
use crate::error::CompileError;

/// The maximum total of inputs and units in a net that is trained: sixteen patterns of them fill the DMA window.
pub const MAX_TRAINED_WIDTH: usize = 80_000;
/// The maximum number of connections in a net that is trained.
pub const MAX_TRAINED_CONNECTIONS: usize = 1 << 26;
/// A chunk has fewer patterns if their activities would take more words than this.
const MAX_CHUNK_WORDS: usize = 1 << 19;

/// Checks that a net of these `sizes`, inputs first, can be trained.
///
/// # Errors
///
/// If a size is zero, or the net is past a limit.
pub fn check_sizes(sizes: &[usize]) -> Result<(), CompileError> {
    let width = sizes.iter().fold(0, |sum: usize, &size| sum.saturating_add(size));
    let count_connections = || sizes.windows(2).map(|pair| pair[0] as u64 * pair[1] as u64).sum::<u64>();
    let cause = if !(2..=MAX_LAYERS + 1).contains(&sizes.len()) || sizes.contains(&0) {
        format!("a net needs an input, and from 1 to {MAX_LAYERS} layers of at least one unit")
    } else if width > MAX_TRAINED_WIDTH {
        format!("the net has {width} inputs and units, and at most {MAX_TRAINED_WIDTH} can be trained; use fewer")
    } else if count_connections() > MAX_TRAINED_CONNECTIONS as u64 {
        let count = count_connections();
        format!(
            "the net has {count} connections, and at most {MAX_TRAINED_CONNECTIONS} can be trained; use fewer units"
        )
    } else {
        return Ok(());
    };
    Err(CompileError::TrainingSize(cause))
}

/// What stays the same while a net is trained: its addresses and its tables.
///
/// The net's *image* is every layer's steps and biases, followed by all that weight memory holds. Activity buffer 0
/// holds the patterns, and buffer `n + 1` the outputs of layer `n`.
#[derive(Debug)]
pub struct TrainingPlan {
    layers: Vec<TrainingLayer>,
    chunk_patterns: usize,
    /// The first line of each activity buffer.
    buffer_starts: Vec<usize>,
    /// The first line of each layer's steps and biases in the image, and then the end of the last.
    scale_starts: Vec<usize>,
    control_lines: usize,
    planner: MemoryPlanner,
}

impl TrainingPlan {
    /// Plans a net of these `sizes`, inputs first, with one of `functions` for each layer, for `batch_size` patterns.
    ///
    /// # Errors
    ///
    /// As [`check_sizes`].
    pub fn new(sizes: &[usize], functions: &[Function], batch_size: usize) -> Result<Self, CompileError> {
        check_sizes(sizes)?;
        assert_eq!(functions.len() + 1, sizes.len(), "each layer has a function");
        let max_patterns = (MAX_CHUNK_WORDS / sizes.iter().sum::<usize>()).clamp(16, MAX_CHUNK);
        let chunk_patterns = (1 << max_patterns.ilog2()).min(batch_size.clamp(1, MAX_CHUNK).next_multiple_of(16));

        let mut planner = MemoryPlanner::new(functions.len());
        let buffer_lines = sizes.iter().map(|&width| Layout::Interleaved.lines(width, chunk_patterns));
        let buffers: Vec<u32> = buffer_lines.map(|line_count| planner.allocate_buffer(line_count).0).collect();
        let mut layers = Vec::new();
        let mut scale_starts = vec![0];
        for (index, &function) in functions.iter().enumerate() {
            let shape = Shape { inputs: sizes[index], units: sizes[index + 1] };
            let mut layer = TrainingLayer::new(shape, function, index + 1 == functions.len())?;
            layer.descriptor.input = buffers[index];
            layer.descriptor.output = buffers[index + 1];
            planner.allocate_weights(&mut layer.descriptor);
            planner.allocate_records(&mut layer.descriptor);
            planner.reserve_wide_entries(shape.units * chunk_patterns);
            scale_starts.push(scale_starts[index] + 2 * shape.unit_lines());
            layers.push(layer);
        }
        // One transfer replaces the descriptors and records at every step, so the tables lie after them.
        let control_lines = planner.align_control();
        layers.iter_mut().for_each(|layer| planner.allocate_table(&mut layer.descriptor));
        let buffer_starts = buffers.iter().map(|&address| address as usize / LINE_WORDS).collect();
        Ok(Self { layers, chunk_patterns, buffer_starts, scale_starts, control_lines, planner })
    }

    /// Returns `config` with every memory that is too small for the whole net made large enough.
    pub fn enlarge(&self, config: BoardConfig) -> BoardConfig {
        self.planner.enlarge(config)
    }

    /// The maximum number of patterns in one command.
    #[inline]
    pub fn chunk(&self) -> usize {
        self.chunk_patterns
    }

    /// The number of layers.
    #[inline]
    pub fn layer_count(&self) -> usize {
        self.layers.len()
    }

    /// The descriptor of `layer`, without the scales that follow the weights.
    #[inline]
    pub fn descriptor(&self, layer: usize) -> &LayerDescriptor {
        &self.layers[layer].descriptor
    }

    /// The table of `layer`; empty if it has none.
    #[inline]
    pub fn segments(&self, layer: usize) -> &[Segment] {
        &self.layers[layer].segments
    }

    /// The lines of the descriptors and row records, at the start of control memory.
    #[inline]
    pub fn control_lines(&self) -> usize {
        self.control_lines
    }

    /// The lines of all activity buffers.
    #[inline]
    pub fn activity_lines(&self) -> usize {
        self.planner.activity_words / LINE_WORDS
    }

    /// The lines of all steps and biases, at the start of the image.
    #[inline]
    pub fn scale_lines(&self) -> usize {
        self.scale_starts[self.layers.len()]
    }

    /// The lines of the whole image.
    #[inline]
    pub fn image_lines(&self) -> usize {
        self.scale_lines() + self.planner.weight_words / LINE_WORDS
    }

    /// The part of the net's `image` that belongs to `layer`.
    #[inline]
    pub fn image<'a>(&self, layer: usize, image: &'a mut [Line]) -> Image<'a> {
        let TrainingLayer { shape, descriptor, .. } = &self.layers[layer];
        let (scales, words) = image.split_at_mut(self.scale_lines());
        let layer_scales = &mut scales[self.scale_starts[layer]..self.scale_starts[layer + 1]];
        let (steps, biases) = layer_scales.split_at_mut(shape.unit_lines());
        Image { steps, biases, words: &mut words[descriptor.weight_lines()] }
    }

    /// The first `pattern_count` patterns of `buffer`, within all `activities`.
    #[inline]
    pub fn activities<'a>(&self, buffer: usize, pattern_count: usize, activities: &'a [Line]) -> Activities<'a> {
        let lines = &activities[self.buffer_lines(buffer, Layout::Interleaved, pattern_count)];
        Activities { lines, width: self.buffer_width(buffer), patterns: pattern_count }
    }

    /// The lines of activity memory that hold `pattern_count` patterns of `buffer` in `layout`.
    #[inline]
    pub fn buffer_lines(&self, buffer: usize, layout: Layout, pattern_count: usize) -> Range<usize> {
        let start = self.buffer_starts[buffer];
        start..start + layout.lines(self.buffer_width(buffer), pattern_count)
    }

    /// The words of a pattern in `buffer`.
    #[inline]
    pub fn buffer_width(&self, buffer: usize) -> usize {
        if buffer == 0 { self.layers[0].shape.inputs } else { self.layers[buffer - 1].shape.units }
    }

    /// Fills `entries`, the first [`control_lines`](Self::control_lines) of control memory, for the current `image`.
    pub fn write_control(&self, image: &mut [Line], entries: &mut [Line]) {
        for (index, layer) in self.layers.iter().enumerate() {
            let records = <[RowRecord]>::mut_from_bytes(entries.as_mut_bytes()).expect("a line is four records");
            let records = &mut records[layer.descriptor.record_entries()];
            let descriptor = layer.write_records(&self.image(index, image), records);
            entries[index].as_mut_bytes().copy_from_slice(descriptor.as_bytes());
        }
    }
}
