//! The plan for a multiword net: its stages, its buffers, and the commands that each layer takes.

use std::ops::Range;
use std::sync::Arc;

use sand_spec::{BoardConfig, Job, LayerDescriptor, Layout, MAX_PATTERNS, WordAddress};

use super::planner::MemoryPlanner;
use super::stages::{Stage, Upload, pack_stages};
use crate::error::CompileError;
use crate::multiword::{DigitProduct, MultiwordNet};

/// The preferred number of patterns in a chunk. Each is several patterns on the board.
const CHUNK_PATTERNS: usize = 64;

/// One command of a multiword layer: one descriptor for one 16-bit slice of a group's sums.
#[derive(Clone, Debug)]
pub struct SumCommand {
    /// The index of the stage that must be uploaded first, if the board does not hold it.
    pub reloaded_stage: Option<usize>,
    /// The descriptor's index in its stage.
    pub descriptor_index: u32,
    /// The descriptor: a whole group, or a part of one if weight memory is small.
    pub descriptor: LayerDescriptor,
    /// The group's units.
    pub units: Range<usize>,
    /// The right shift of the sums.
    pub shift: i16,
}

impl SumCommand {
    /// The job for `pattern_count` board patterns.
    pub fn create_job(&self, pattern_count: usize) -> Job {
        Job { first_layer: self.descriptor_index, layers: 1, patterns: pattern_count as u32, layout: Layout::Rows }
    }
}

/// A multiword net, placed in one board's memories. The DMA window mirrors the activity memory.
#[derive(Clone, Debug)]
pub struct MultiwordPlan {
    /// The layers.
    pub net: Arc<MultiwordNet>,
    /// With one stage, the weights stay on the board.
    pub stages: Vec<Stage>,
    /// The maximum number of the caller's patterns in one command.
    pub chunk_patterns: usize,
    /// For each layer, its commands for one chunk.
    pub commands: Vec<Vec<SumCommand>>,
    /// For each image of the stages, the indices of its layer and its group.
    image_sources: Vec<[usize; 2]>,
}

impl MultiwordPlan {
    /// Places `net` on a board of `config`.
    ///
    /// # Errors
    ///
    /// If `config` is invalid, or one unit or one pattern of a layer does not fit.
    pub fn new(net: &Arc<MultiwordNet>, config: &BoardConfig) -> Result<Self, CompileError> {
        config.check()?;
        let products = || net.layers.iter().map(|layer| &layer.product).enumerate();
        let image_sources: Vec<[usize; 2]> = products()
            .flat_map(|(layer, product)| (0..product.groups.len()).map(move |group| [layer, group]))
            .collect();
        let images = image_sources.iter().map(|&[layer, group]| (layer, &net.layers[layer].product.groups[group]));
        let mut stages = pack_stages(images, config)?;

        let allocate_all = |pattern_count: usize| -> Result<Vec<WordAddress>, CompileError> {
            products().map(|(index, product)| allocate_buffers(product, config, pattern_count, index)).collect()
        };
        let mut candidates = (1..=CHUNK_PATTERNS.ilog2()).rev().map(|bits| 1 << bits);
        let chunk_patterns = candidates.find(|&count| allocate_all(count).is_ok()).unwrap_or(1);
        let result_buffers = allocate_all(chunk_patterns)?;

        // For each image, the stage and the descriptor index of each of its parts.
        let mut parts = vec![Vec::new(); image_sources.len()];
        for (stage_index, stage) in stages.iter_mut().enumerate() {
            for (index, (part, &image)) in stage.descriptors.iter_mut().zip(&stage.image_indices).enumerate() {
                part.output = result_buffers[image_sources[image][0]].0;
                parts[image].push([stage_index, index]);
            }
        }
        let mut parts_of_groups = parts.iter();
        let mut loaded_stage = (stages.len() == 1).then_some(0);
        let mut commands = vec![Vec::new(); net.layers.len()];
        for (layer, product) in products() {
            for (units, parts) in product.layout.groups().zip(&mut parts_of_groups) {
                for &shift in product.layout.shifts() {
                    commands[layer].extend(parts.iter().map(|&[stage, index]| SumCommand {
                        reloaded_stage: (loaded_stage.replace(stage) != Some(stage)).then_some(stage),
                        descriptor_index: index as u32,
                        descriptor: stages[stage].descriptors[index],
                        units: units.clone(),
                        shift,
                    }));
                }
            }
        }
        Ok(Self { net: net.clone(), stages, chunk_patterns, commands, image_sources })
    }

    /// What must be on the board for `stage` to run.
    pub fn list_uploads<'a>(&'a self, stage: &'a Stage) -> impl Iterator<Item = Upload<'a>> {
        stage.list_uploads(|index| {
            let [layer, group] = self.image_sources[index];
            &self.net.layers[layer].product.groups[group]
        })
    }
}

/// Returns the address of the result buffer, if the digits of `pattern_count` patterns fit the board and the window.
fn allocate_buffers(
    product: &DigitProduct,
    config: &BoardConfig,
    pattern_count: usize,
    layer_index: usize,
) -> Result<WordAddress, CompileError> {
    let board_patterns = pattern_count * product.input_word_count();
    debug_assert!(board_patterns <= MAX_PATTERNS);
    let [pattern_lines, result_lines] =
        [product.layout.width(), product.layout.group_units()].map(|width| Layout::Rows.lines(width, board_patterns));
    let mut planner = MemoryPlanner::default();
    planner.allocate_buffer(pattern_lines);
    let results = planner.allocate_buffer(result_lines);
    planner.reserve_wide_entries(board_patterns * product.layout.group_units());
    planner.check_buffers(config, pattern_lines + result_lines, layer_index)?;
    Ok(results)
}
