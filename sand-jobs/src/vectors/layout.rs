//! Converts recorded steps into the testbench's instructions and the word files that they index.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use sand_spec::{Layout, Memory};

use super::{MemoryBlock, VectorStep};

/// The names of the word files: one for each [`Memory`], indexed by its code, and then the expected results.
pub(super) const WORD_FILE_NAMES: [&str; 4] = ["weights", "stimulus", "control", "expected"];
const EXPECTED_FILE_INDEX: usize = 3;

// An instruction's opcode. That of a load is its memory's code.
const OPCODE_CLEAR: u32 = 3;
const OPCODE_RUN: u32 = 4;
const OPCODE_COMPARE_COUNTERS: u32 = 5;
const OPCODE_COMPARE_WORDS: u32 = 6;

/// One line of `steps.hex`.
pub(super) struct Instruction {
    pub opcode: u32,
    pub operands: [u32; 4],
    pub comment: String,
}

/// The content of one `$readmemh` file.
#[derive(Default)]
pub(super) struct WordFile<'a> {
    pub words: Vec<i16>,
    occupied: Vec<Range<usize>>,
    /// The offset of each block stored so far, so that a reloaded block is stored once.
    offsets: HashMap<&'a [i16], usize>,
}

impl<'a> WordFile<'a> {
    /// Stores `block`, and returns its offset. That is its board address if the range is free, so the file of a net
    /// that fits is an image of its memory. Patterns and results are appended instead.
    fn insert_block(&mut self, block: &'a MemoryBlock) -> usize {
        let address_range = block.address as usize..block.address as usize + block.words.len();
        let is_free =
            self.occupied.iter().all(|range| range.end <= address_range.start || address_range.end <= range.start);
        let offset = match self.offsets.get(&block.words[..]) {
            _ if block.memory == Memory::Activities => self.words.len(),
            _ if is_free => address_range.start,
            Some(&existing_offset) => return existing_offset,
            None => self.words.len(),
        };
        let range = offset..offset + block.words.len();
        self.words.resize(self.words.len().max(range.end), 0);
        self.words[range.clone()].copy_from_slice(&block.words);
        if block.memory != Memory::Activities {
            self.occupied.push(range);
            self.offsets.insert(&block.words, offset);
        }
        offset
    }
}

/// All that the testbench reads.
#[derive(Default)]
pub(super) struct TestbenchData<'a> {
    pub instructions: Vec<Instruction>,
    /// In the order of [`WORD_FILE_NAMES`].
    pub word_files: [WordFile<'a>; 4],
}

impl<'a> TestbenchData<'a> {
    pub fn new(steps: &'a [VectorStep]) -> Self {
        let mut data = Self::default();
        // Results are read in whole lines, whose unused words keep the memory's power-on content.
        let result_buffers = steps.iter().filter_map(|step| match step {
            VectorStep::Expect(block) => Some((block.address, block.words.len() as u32)),
            _ => None,
        });
        for (address, word_count) in result_buffers.collect::<BTreeSet<_>>() {
            data.push_instruction(OPCODE_CLEAR, [address, word_count, 0, 0], "clear a buffer of results");
        }
        for step in steps {
            match step {
                VectorStep::Load(block) => {
                    data.push_transfer(block.memory as u32, block.memory as usize, block, "load from")
                }
                VectorStep::Expect(block) => {
                    data.push_transfer(OPCODE_COMPARE_WORDS, EXPECTED_FILE_INDEX, block, "compare with")
                }
                VectorStep::Run(job, counters) => {
                    let is_interleaved = u32::from(job.layout == Layout::Interleaved);
                    data.push_instruction(
                        OPCODE_RUN,
                        [job.first_layer, job.layers, job.patterns, is_interleaved],
                        "run",
                    );
                    let counts = [counters.cycles, counters.busy_cycles, counters.saturations, counters.unfitted];
                    data.push_instruction(
                        OPCODE_COMPARE_COUNTERS,
                        counts.map(|count| count as u32),
                        "compare its counts",
                    );
                }
            }
        }
        data
    }

    fn push_instruction(&mut self, opcode: u32, operands: [u32; 4], comment: &str) {
        self.instructions.push(Instruction { opcode, operands, comment: comment.to_owned() });
    }

    fn push_transfer(&mut self, opcode: u32, file_index: usize, block: &'a MemoryBlock, action: &str) {
        let offset = self.word_files[file_index].insert_block(block) as u32;
        let comment = format!("{action} {}.hex", WORD_FILE_NAMES[file_index]);
        self.push_instruction(opcode, [block.address, block.words.len() as u32, offset, 0], &comment);
    }
}
