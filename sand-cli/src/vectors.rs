//! `sand vectors`: writes test vectors and their testbench.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use sand_jobs::JobError;
use sand_jobs::board::BoardRequest;
use sand_jobs::vectors::{RUN_COMMAND, VectorsOptions, VectorsReport, write_vectors};

use crate::board_flags::{BoardFlags, PrecisionFlags};
use crate::console::Console;
use crate::input_flags::InputFlags;

#[derive(Args)]
pub struct Arguments {
    /// The output directory, which is created if it does not exist
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The maximum number of rows to take from the start of the table
    #[arg(long, value_name = "N", default_value = "64")]
    rows: NonZeroUsize,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    precision: PrecisionFlags,
    #[command(flatten)]
    board: BoardFlags,
}

pub fn run(arguments: Arguments, console: &Console) -> Result<(), JobError> {
    let options = VectorsOptions {
        inputs: arguments.inputs.into(),
        board: BoardRequest::from(arguments.board).to_options()?,
        precision: arguments.precision.into(),
        rows: arguments.rows,
        output: arguments.output,
    };
    let report = write_vectors(&options)?;
    console.print_notes(&report.notes);
    console.print_report(&report, |VectorsReport { rows, cycles, saturations, expected_words, .. }| {
        format!(
            "Wrote {rows} rows to {}: {expected_words} expected words, {cycles} cycles, {saturations} saturations\n\
             To check them on the twin, run this in that directory: {RUN_COMMAND}",
            options.output.display()
        )
    })
}
