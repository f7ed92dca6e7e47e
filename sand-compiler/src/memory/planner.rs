//! The allocator for a board's four memories.

use sand_spec::{BoardConfig, ENTRY_WORDS, LINE_WORDS, LayerDescriptor, WordAddress};

use crate::error::CompileError;

/// The lines of host memory that a command's patterns and results may take: 2 MiB.
const MAX_WINDOW_LINES: usize = 1 << 15;

/// Allocates each memory from address zero upwards, and so knows the size that each must have.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct MemoryPlanner {
    pub weight_words: usize,
    pub control_words: usize,
    pub activity_words: usize,
    wide_entries: usize,
}

impl MemoryPlanner {
    /// Starts with `descriptor_count` descriptors, which must lie at the start of control memory.
    pub fn new(descriptor_count: usize) -> Self {
        Self { control_words: descriptor_count * LayerDescriptor::WORDS, ..Self::default() }
    }

    pub fn allocate_weights(&mut self, layer: &mut LayerDescriptor) {
        layer.weights = allocate(&mut self.weight_words, layer.weight_lines().len() * LINE_WORDS);
    }

    pub fn allocate_records(&mut self, layer: &mut LayerDescriptor) {
        layer.records = allocate(&mut self.control_words, layer.record_entries().len() * ENTRY_WORDS);
    }

    pub fn allocate_table(&mut self, layer: &mut LayerDescriptor) {
        layer.table = allocate(&mut self.control_words, layer.table_entries().len() * ENTRY_WORDS);
    }

    /// Pads control memory to a whole line, and returns its length in lines.
    pub fn align_control(&mut self) -> usize {
        self.control_words = self.control_words.next_multiple_of(LINE_WORDS);
        self.control_words / LINE_WORDS
    }

    pub fn allocate_buffer(&mut self, line_count: usize) -> WordAddress {
        WordAddress(allocate(&mut self.activity_words, line_count * LINE_WORDS))
    }

    /// Makes the wide buffer, which layers use in turn, hold at least `entry_count` values.
    pub fn reserve_wide_entries(&mut self, entry_count: usize) {
        self.wide_entries = self.wide_entries.max(entry_count);
    }

    /// Returns `config` with every memory that is too small made large enough.
    pub fn enlarge(&self, config: BoardConfig) -> BoardConfig {
        let enlarge = |size: u32, required: usize| size.max(required.next_multiple_of(LINE_WORDS) as u32);
        BoardConfig {
            weight_words: enlarge(config.weight_words, self.weight_words.div_ceil(config.chips.max(1) as usize)),
            activity_words: enlarge(config.activity_words, self.activity_words),
            control_words: enlarge(config.control_words, self.control_words),
            wide_entries: enlarge(config.wide_entries, self.wide_entries),
            ..config
        }
    }

    /// Checks that the buffers fit a board of `config`, and that `window_lines` fit host memory. An error names the
    /// layer at `layer_index`.
    pub fn check_buffers(
        &self,
        config: &BoardConfig,
        window_lines: usize,
        layer_index: usize,
    ) -> Result<(), CompileError> {
        check_capacity(layer_index, "words of activity memory", self.activity_words, config.activity_words as usize)?;
        check_capacity(layer_index, "entries of the wide buffer", self.wide_entries, config.wide_entries as usize)?;
        check_capacity(layer_index, "lines of host memory", window_lines, MAX_WINDOW_LINES)
    }
}

fn allocate(used_words: &mut usize, word_count: usize) -> u32 {
    std::mem::replace(used_words, *used_words + word_count) as u32
}

pub(super) fn check_capacity(
    layer_index: usize,
    memory: &'static str,
    required: usize,
    available: usize,
) -> Result<(), CompileError> {
    match required <= available {
        true => Ok(()),
        false => Err(CompileError::DoesNotFit { layer: layer_index + 1, memory, required, available }),
    }
}
