//! `sand run` and `sand demo`: run a model on the board.

mod tables;
mod text;
mod verdict;

use std::path::PathBuf;

use clap::Args;
use clap::builder::RangedU64ValueParser;
use sand_jobs::hosts::{RemoteHosts, Venue};
use sand_jobs::run::{RunOptions, RunReport, run_on_pool};
use sand_jobs::{InputOptions, JobError};
use sand_train::split::Split;

use crate::board_flags::{BoardFlags, PrecisionFlags};
use crate::console::Console;
use crate::input_flags::InputFlags;
use crate::split_flag::SplitFlag;
use crate::table_flags::COLUMNS;
use crate::trace_flags::TraceFlags;

const CLASSES_HEADING: &str = "Classes";

#[derive(Args)]
#[group(id = "run")]
pub struct Arguments {
    #[command(flatten)]
    inputs: InputFlags,
    /// Columns to copy to the output, such as an ID
    #[arg(long, value_name = "COLUMNS", help_heading = COLUMNS)]
    keep: Vec<String>,
    /// The column of row weights for all scores
    #[arg(long, value_name = "COLUMN", help_heading = COLUMNS)]
    weight: Option<String>,
    /// Labels for the model's classes, in the order of its outputs
    #[arg(long, value_name = "LABELS", value_delimiter = ',', allow_hyphen_values = true, help_heading = CLASSES_HEADING)]
    classes: Vec<String>,
    /// Which of two classes is the signal [default: the second]
    #[arg(long, value_name = "LABEL", allow_negative_numbers = true, help_heading = CLASSES_HEADING)]
    signal: Option<String>,
    /// The background rate at which to report the signal efficiency, such as 0.001 or 0.1% [default: 1%]
    #[arg(long, value_name = "RATE", value_parser = parse_rate, help_heading = CLASSES_HEADING)]
    background_rate: Option<f64>,
    /// With --split layer, use one board on each rank that mpirun or srun started
    #[arg(long, conflicts_with = "boards", help_heading = "The board")]
    mpi: bool,
    #[command(flatten)]
    run_flags: RunFlags,
}

/// The flags that `run` shares with `demo`.
#[derive(Args)]
#[command(next_help_heading = "Results")]
pub struct RunFlags {
    /// Write the board's results as CSV; - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Plot the board's outputs against the float net's, as SVG
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    /// Show each layer's range, saturations and error at both precisions
    #[arg(long)]
    layers: bool,
    #[command(flatten)]
    precision: PrecisionFlags,
    #[command(flatten)]
    board: BoardFlags,
    /// The number of boards that share the work
    #[arg(long, value_name = "N", default_value_t = 1, help_heading = "The board")]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=sand_driver::MAX_BOARDS as u64))]
    boards: usize,
    /// How the work is divided among the boards; results do not depend on it
    #[arg(long, value_name = "WHAT", default_value = "batch", help_heading = "The board")]
    split: SplitFlag,
    #[command(flatten)]
    trace: TraceFlags,
}

/// Parses a fraction such as `0.01`, or a percentage such as `1%`.
fn parse_rate(text: &str) -> Result<f64, &'static str> {
    let percentage = text.trim().strip_suffix('%');
    let divisor = if percentage.is_some() { 100.0 } else { 1.0 };
    let rate = percentage.unwrap_or(text).trim().parse::<f64>().ok().map(|number| number / divisor);
    rate.filter(|rate| (0.0..1.0).contains(rate)).ok_or("expected a fraction below 1, such as 0.01 or 1%")
}

impl From<RunFlags> for RunOptions {
    fn from(flags: RunFlags) -> Self {
        Self {
            board: flags.board.into(),
            boards: flags.boards,
            split: flags.split.into(),
            precision: flags.precision.into(),
            layers: flags.layers,
            output: flags.output,
            plot: flags.plot,
            trace: flags.trace.into(),
            ..Self::default()
        }
    }
}

pub fn run(arguments: Arguments, console: &Console) -> Result<(), JobError> {
    let mut files = InputOptions::from(arguments.inputs);
    files.bind.keep = arguments.keep;
    files.bind.weight = arguments.weight;
    let mut options = RunOptions::from(arguments.run_flags);
    options.classes = arguments.classes.iter().map(|label| label.trim().to_owned()).collect();
    options.signal = arguments.signal;
    options.background_rate = arguments.background_rate.unwrap_or(options.background_rate);
    if !arguments.mpi {
        return run_and_report(console, &options, || {
            sand_jobs::run::run(&files, &options, console.create_read_progress())
        });
    } else if options.split != Split::Layer {
        return Err(JobError::usage("--mpi divides a net's first layer among the ranks; add --split layer"));
    }
    let Some(ranks) = Venue { threads: None, remote_hosts: RemoteHosts::Mpi }.open(&options.board.to_options()?)?
    else {
        return Ok(());
    };
    options.boards = ranks.max_node_count();
    run_and_report(console, &options, || {
        run_on_pool(Some(ranks.as_ref()), &files, &options, console.create_read_progress())
    })
}

pub fn demo(flags: RunFlags, console: &Console) -> Result<(), JobError> {
    let options = flags.into();
    // The notes concern a table that the user did not choose.
    let remove_notes = |report| RunReport { notes: Vec::new(), ..report };
    run_and_report(console, &options, || sand_jobs::run::demo(&options).map(remove_notes))
}

/// Prints the report of `job`. If an output takes standard output, only a failed verdict is printed, as a note.
fn run_and_report(
    console: &Console,
    options: &RunOptions,
    job: impl FnOnce() -> Result<RunReport, JobError>,
) -> Result<(), JobError> {
    let is_piped = console.is_stdout_taken_by(options.output_paths())?;
    let report = job()?;
    console.print_notes(&report.notes);
    if !is_piped {
        return console.print_report(&report, |report| text::render_report(report, options));
    }
    if !report.comparison.enough_bits {
        console.print_notes(&[format!("16 bits are not enough: {}", verdict::explain_failure(&report).join("; "))]);
    }
    Ok(())
}
