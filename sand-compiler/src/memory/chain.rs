//! The plan for a chain: its stages, its two activity buffers, and the patterns in a command.

use std::ops::Range;
use std::sync::Arc;

use sand_spec::{
    BoardConfig, GROUP_PATTERNS, Job, LayerDescriptor, LayerFlags, Layout, Line, MAX_PATTERNS, WordAddress, row_lines,
};

use super::planner::MemoryPlanner;
use super::stages::{Stage, Upload, pack_stages};
use crate::chain::Chain;
use crate::error::CompileError;

const BLOCK_PATTERNS: usize = Layout::Interleaved.block_patterns();
/// The most lines in a piece of a command's patterns, unless one block has more: 64 KiB.
const PIECE_LINES: usize = 1 << 10;
/// A chunk's widest buffer has about this many words, so that the fast engine works in its first-level cache.
const CHUNK_WORDS: usize = 4096;
/// The patterns in such a chunk are a multiple of this,
const MIN_CHUNK_PATTERNS: usize = 2 * BLOCK_PATTERNS;
/// and at most this many.
const MAX_CHUNK_PATTERNS: usize = 256;

/// A chain, placed in one board's memories.
#[derive(Clone, Debug)]
pub struct ChainPlan {
    /// The layers.
    pub chain: Arc<Chain>,
    /// With one stage, the weights stay on the board. With more, every chunk loads each in turn.
    pub stages: Vec<Stage>,
    /// The maximum number of patterns in one command.
    pub chunk_patterns: usize,
    /// The first line of the DMA window for results. Patterns start at line zero.
    pub results_line: usize,
}

impl ChainPlan {
    /// Places `chain` on a board of `config`.
    ///
    /// # Errors
    ///
    /// If `config` is invalid, or one unit or one pattern of a layer does not fit.
    pub fn new(chain: &Arc<Chain>, config: &BoardConfig) -> Result<Self, CompileError> {
        config.check()?;
        let mut stages = pack_stages(chain.layers.iter().map(|layer| &layer.image).enumerate(), config)?;
        let widths = chain.layers.iter().map(|layer| layer.image.descriptor.output_width());
        let cached_patterns = CHUNK_WORDS / widths.fold(chain.input_count(), usize::max);
        let preferred_patterns = match stages.len() {
            1 => {
                cached_patterns.clamp(MIN_CHUNK_PATTERNS, MAX_CHUNK_PATTERNS) / MIN_CHUNK_PATTERNS * MIN_CHUNK_PATTERNS
            }
            _ => MAX_PATTERNS,
        };
        let whole_blocks = (1..=preferred_patterns / BLOCK_PATTERNS).rev().map(|count| count * BLOCK_PATTERNS);
        let mut candidates = whole_blocks.chain((2..=GROUP_PATTERNS).rev());
        let chunk_patterns = candidates.find(|&count| allocate_buffers(chain, config, count).is_ok()).unwrap_or(1);

        // Layers take turns to read one buffer and write the other.
        let buffers = allocate_buffers(chain, config, chunk_patterns)?;
        for stage in &mut stages {
            for (part, layer_index) in stage.descriptors.iter_mut().zip(&stage.image_indices) {
                part.input = buffers[layer_index % 2].0;
                part.output = buffers[1 - layer_index % 2].0;
            }
        }
        Ok(Self {
            chain: chain.clone(),
            stages,
            chunk_patterns,
            results_line: count_input_lines(chain, chunk_patterns),
        })
    }

    /// The patterns that the host converts at a time, in whole blocks. Each piece but a job's last goes to the board by a
    /// command of its own, which takes no cycles.
    pub fn count_piece_patterns(&self) -> usize {
        let block_lines = self.chain.input_layout(Layout::Interleaved).lines(self.chain.input_count(), BLOCK_PATTERNS);
        (PIECE_LINES / block_lines).max(1) * BLOCK_PATTERNS
    }

    /// The lines that hold a job's patterns.
    #[inline(always)]
    pub fn pattern_lines(&self, job: &Job) -> Range<usize> {
        0..self.chain.input_layout(job.layout).lines(self.chain.input_count(), job.patterns as usize)
    }

    /// The lines of the window that take a layer's outputs.
    #[inline(always)]
    pub fn result_lines(&self, layer: &LayerDescriptor, job: &Job) -> Range<usize> {
        self.results_line..self.results_line + layer.output_lines(job).len()
    }

    /// What must be on the board for `stage` to run.
    pub fn list_uploads<'a>(&'a self, stage: &'a Stage) -> impl Iterator<Item = Upload<'a>> {
        stage.list_uploads(|index| &self.chain.layers[index].image)
    }

    /// The first layer's weight rows for `units`, to modify. Other owners of the chain keep the old weights.
    pub fn first_rows_mut(&mut self, units: Range<usize>) -> &mut [Line] {
        let line_count = row_lines(self.chain.input_count());
        &mut Arc::make_mut(&mut self.chain).layers[0].image.weights[units.start * line_count..units.end * line_count]
    }
}

/// A job of no layers for `pattern_count` patterns. A few run faster one by one than in a block of sixteen.
#[inline(always)]
pub fn create_job(pattern_count: usize) -> Job {
    let layout = if pattern_count <= GROUP_PATTERNS { Layout::Rows } else { Layout::Interleaved };
    Job { first_layer: 0, layers: 0, patterns: pattern_count as u32, layout }
}

/// The lines that hold up to `pattern_count` patterns of `width` words, in whichever layout their number takes.
fn count_buffer_lines(width: usize, pattern_count: usize) -> usize {
    let few_lines = Layout::Rows.lines(width, pattern_count.min(GROUP_PATTERNS));
    create_job(pattern_count).layout.lines(width, pattern_count).max(few_lines)
}

/// The same for the input patterns of `chain`.
fn count_input_lines(chain: &Chain, pattern_count: usize) -> usize {
    let lines = chain.input_layout(create_job(pattern_count).layout).lines(chain.input_count(), pattern_count);
    lines.max(count_buffer_lines(chain.input_count(), pattern_count))
}

/// Returns the addresses of the two buffers, if chunks of `pattern_count` patterns fit the board and the window.
fn allocate_buffers(
    chain: &Chain,
    config: &BoardConfig,
    pattern_count: usize,
) -> Result<[WordAddress; 2], CompileError> {
    let input_lines = count_input_lines(chain, pattern_count);
    let mut buffer_lines = [input_lines, 0];
    let mut addresses = [WordAddress(0); 2];
    for (index, layer) in chain.layers.iter().map(|layer| &layer.image.descriptor).enumerate() {
        let output_lines = count_buffer_lines(layer.output_width(), pattern_count);
        buffer_lines[1 - index % 2] = buffer_lines[1 - index % 2].max(output_lines);
        let mut planner = MemoryPlanner::default();
        addresses = buffer_lines.map(|line_count| planner.allocate_buffer(line_count));
        if !layer.has(LayerFlags::WINNER) {
            planner.reserve_wide_entries(pattern_count * layer.outputs as usize);
        }
        planner.check_buffers(config, input_lines + output_lines, index)?;
    }
    Ok(addresses)
}
