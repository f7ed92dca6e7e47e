//! Packs layers into stages, each of which fits the weight and control memories at one time.

use sand_spec::{BoardConfig, DmaDescriptor, ENTRY_WORDS, LINE_WORDS, LayerDescriptor, Memory, WordAddress, row_lines};
use zerocopy::IntoBytes;

use super::planner::{MemoryPlanner, check_capacity};
use crate::chain::LayerImage;
use crate::error::CompileError;

/// An upload goes through host memory in pieces of this size, which stay in the processor's cache.
pub const UPLOAD_BYTES: usize = 256 << 10;

/// Contents for a range of one board memory.
#[derive(Clone, Copy, Debug)]
pub struct Upload<'a> {
    /// The destination memory.
    pub memory: Memory,
    /// The first word of the range.
    pub address: WordAddress,
    /// Whole words.
    pub bytes: &'a [u8],
}

/// What the weight and control memories hold at one time: whole layers or parts of them.
#[derive(Clone, Debug, Default)]
pub struct Stage {
    /// A descriptor for each part, with its addresses.
    pub descriptors: Vec<LayerDescriptor>,
    /// For each descriptor, the index of the image that it is a part of.
    pub image_indices: Vec<usize>,
}

impl Stage {
    /// What must be on the board for the stage to run. `get_image` returns the image at an index.
    pub(super) fn list_uploads<'a>(
        &'a self,
        get_image: impl Fn(usize) -> &'a LayerImage,
    ) -> impl Iterator<Item = Upload<'a>> {
        let upload = |memory, address, bytes| Upload { memory, address: WordAddress(address), bytes };
        let parts = self.descriptors.iter().zip(&self.image_indices).flat_map(move |(part, &index)| {
            let image = get_image(index);
            let first_unit = part.first_unit as usize;
            let weights = &image.weights[first_unit * row_lines(part.inputs as usize)..][..part.weight_lines().len()];
            let records = image.records.get(first_unit..first_unit + part.units as usize).unwrap_or_default();
            [
                upload(Memory::Weights, part.weights, weights.as_bytes()),
                upload(Memory::Control, part.records, records.as_bytes()),
                upload(Memory::Control, part.table, image.segments.as_bytes()),
            ]
        });
        parts.chain([upload(Memory::Control, 0, self.descriptors.as_bytes())])
    }
}

impl Upload<'_> {
    /// The 32-bit words that cross the bus, DMA descriptors included.
    pub(crate) fn count_bus_words(self) -> u64 {
        self.bytes.chunks(UPLOAD_BYTES).map(|piece| DmaDescriptor::bus_words(piece.len() / 2)).sum()
    }
}

/// Fills stages with `images` in order, each given with the index of the net's layer that errors name. An image is cut
/// into parts only if no stage could hold it whole. The descriptors get all addresses but those of their buffers.
pub(super) fn pack_stages<'a>(
    images: impl Iterator<Item = (usize, &'a LayerImage)>,
    config: &BoardConfig,
) -> Result<Vec<Stage>, CompileError> {
    let weight_capacity = config.total_weight_words();
    let control_capacity = config.control_words as usize;
    let mut stages = Vec::new();
    let mut stage = Stage::default();
    let mut planner = MemoryPlanner::default();
    for (image_index, (layer_index, image)) in images.enumerate() {
        let unit_count = image.descriptor.outputs as usize;
        let row_words = row_lines(image.descriptor.inputs as usize) * LINE_WORDS;
        let record_words = if image.records.is_empty() { 0 } else { ENTRY_WORDS };
        let fixed_words = LayerDescriptor::WORDS + image.segments.len() * ENTRY_WORDS;
        check_capacity(layer_index, "words of weight memory for one unit", row_words, weight_capacity)?;
        check_capacity(
            layer_index,
            "words of control memory for one unit",
            fixed_words + record_words,
            control_capacity,
        )?;
        let count_fitting_units = |planner: &MemoryPlanner, stage: &Stage| {
            let control_words = planner.control_words + stage.descriptors.len() * LayerDescriptor::WORDS + fixed_words;
            control_capacity.checked_sub(control_words).map_or(0, |free_words| {
                let row_count = (weight_capacity - planner.weight_words) / row_words;
                row_count.min(free_words.checked_div(record_words).unwrap_or(unit_count))
            })
        };
        let mut first_unit = 0;
        while first_unit < unit_count {
            let remaining = unit_count - first_unit;
            if count_fitting_units(&planner, &stage) < remaining && !stage.descriptors.is_empty() {
                stages.push(std::mem::take(&mut stage));
                planner = MemoryPlanner::default();
            }
            let part_units = match count_fitting_units(&planner, &stage) {
                capacity if capacity >= remaining => remaining,
                // Whole tiles, so that a part adds no padding.
                capacity if capacity >= config.pes() => capacity / config.pes() * config.pes(),
                capacity => capacity,
            };
            let mut part =
                LayerDescriptor { first_unit: first_unit as u32, units: part_units as u32, ..image.descriptor };
            planner.allocate_weights(&mut part);
            planner.allocate_records(&mut part);
            planner.allocate_table(&mut part);
            stage.descriptors.push(part);
            stage.image_indices.push(image_index);
            first_unit += part_units;
        }
    }
    stages.push(stage);
    // The descriptors come first in control memory, and their number is known only now.
    for Stage { descriptors, .. } in &mut stages {
        let descriptor_words = (descriptors.len() * LayerDescriptor::WORDS) as u32;
        for part in descriptors {
            part.records += descriptor_words;
            part.table += descriptor_words;
        }
    }
    Ok(stages)
}
