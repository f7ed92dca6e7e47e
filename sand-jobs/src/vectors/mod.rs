//! Test vectors: the driver's transfers and commands for a model and a table, as files for a Verilog testbench.

mod directory;
mod layout;
mod recorder;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

pub use directory::{RUN_COMMAND, write_directory};
pub use recorder::{MemoryBlock, Recorder, VectorStep};
use sand_driver::{Board, BoardOptions, Device, Precision, Program};
use sand_remedy::{Message, Setting, remedy};
use serde::Serialize;

use crate::{InputOptions, Inputs, JobError};

/// The model, rows and board for which vectors are written.
#[derive(Clone, Debug)]
pub struct VectorsOptions {
    /// The model and the table.
    pub inputs: InputOptions,
    /// The board that the vectors are for.
    pub board: BoardOptions,
    /// How floats are converted to 16-bit words.
    pub precision: Precision,
    /// The maximum number of rows to take from the start of the table.
    pub rows: NonZeroUsize,
    /// The output directory, which is created if it does not exist.
    pub output: PathBuf,
}

/// The size of the vectors that were written.
#[derive(Clone, Debug, Default, Serialize)]
pub struct VectorsReport {
    /// The number of rows taken from the table.
    pub rows: usize,
    /// The number of commands that run layers.
    pub commands: usize,
    /// The cycles of all those commands.
    pub cycles: u64,
    /// The number of saturations that the board counts in them.
    pub saturations: u64,
    /// The number of words that the testbench compares.
    pub expected_words: usize,
    /// What was assumed or omitted, as sentences.
    pub notes: Vec<String>,
}

/// Runs the model on the table's first rows, and writes all data that crosses the datapath's ports.
///
/// # Errors
/// If an input cannot be read, the board cannot run the net, or [`write_directory`] fails.
pub fn write_vectors(options: &VectorsOptions) -> Result<VectorsReport, JobError> {
    if options.output == Path::new("-") {
        let message = Message::new("vectors are several files, and cannot go to standard output");
        return Err(JobError::Usage(message.with_remedy(remedy!("{} needs a directory", Setting::Output))));
    }
    let mut inputs = Inputs::open(&options.inputs)?;
    let program = Program::compile(inputs.model.net(), &options.precision)?;
    let max_row_count = options.rows.get();
    // One extra row shows whether the table is longer than the limit.
    let mut patterns = inputs.read_patterns(max_row_count.saturating_add(1))?;
    let mut notes = inputs.collect_notes();
    if patterns.len() / program.inputs() > max_row_count {
        notes.push(format!("the vectors hold the table's first {max_row_count} rows; {} takes more", Setting::Rows));
        patterns.truncate(max_row_count * program.inputs());
    }

    let board = Board::new(&options.board).map_err(sand_driver::Error::from)?;
    let mut device = Device::open(Recorder::new(board), options.board.isa)?;
    device.load(&program)?;
    device.submit(&patterns[..])?;
    let steps = device.into_bus().steps;
    let input_paths: Vec<&Path> =
        inputs.model.external_files().chain([&*options.inputs.model, &*options.inputs.data]).collect();
    write_directory(&options.output, &steps, &options.board.config, &input_paths)?;

    let mut report = VectorsReport { rows: patterns.len() / program.inputs(), notes, ..Default::default() };
    for step in steps {
        match step {
            VectorStep::Load(_) => {}
            VectorStep::Run(_, counters) => {
                report.commands += 1;
                report.cycles += counters.cycles;
                report.saturations += counters.saturations;
            }
            VectorStep::Expect(block) => report.expected_words += block.words.len(),
        }
    }
    Ok(report)
}
