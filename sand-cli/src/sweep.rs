//! `sand sweep`: a net's timing on many boards.

use std::path::PathBuf;

use clap::Args;
use sand_jobs::JobError;
use sand_jobs::board::Unit;
use sand_jobs::sweep::{SweepOptions, SweepPoint, SweepReport, sweep};

use crate::board_flags::{HardwareFlags, PrecisionFlags, ValueList};
use crate::console::{Console, render_table};
use crate::formatting::{format_duration, format_integer, format_percent, format_significant};

/// The maximum number of rows in the printed table.
const MAX_SHOWN_POINTS: usize = 2000;

#[derive(Args)]
#[command(
    after_help = "The batch and every board flag take lists and ranges: 1,2,4 or 1..4 or 25..100:25 or 1..4096:x4."
)]
pub struct Arguments {
    /// A SAND model file, an ONNX file or a FANN .net
    model: PathBuf,
    /// The number of patterns in a call [default: 1,64,4096]
    #[arg(long, value_name = "N", value_parser = |text: &str| Unit::Count.parse_list(text))]
    batch: Option<ValueList>,
    /// Write every point as CSV; - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Plot the points, as SVG
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    hardware: HardwareFlags,
    #[command(flatten)]
    precision: PrecisionFlags,
}

pub fn run(arguments: Arguments, console: &Console) -> Result<(), JobError> {
    let is_piped = console.is_stdout_taken_by(arguments.output.iter().chain(&arguments.plot))?;
    let report = sweep(&SweepOptions {
        model: arguments.model,
        board: arguments.hardware.into(),
        batches: arguments.batch.unwrap_or_default(),
        precision: arguments.precision.into(),
        output: arguments.output,
        plot: arguments.plot,
    })?;
    console.print_notes(&report.notes);
    if is_piped { Ok(()) } else { console.print_report(&report, render_report) }
}

fn render_report(report: &SweepReport) -> String {
    let timing_header = ["batch", "cycles", "MCPS", "PE use", "board time", "PCI time", "patterns/s", "limit"];
    let header: Vec<&str> = report.varied.iter().map(|parameter| parameter.name()).chain(timing_header).collect();
    let rows = report.points.iter().take(MAX_SHOWN_POINTS).map(|point| {
        let board = report.varied.iter().map(|&parameter| parameter.unit().format_value(point.get_value(parameter)));
        board.chain([format_integer(point.batch.into())]).chain(format_timing_cells(point)).collect()
    });
    let text = render_table(&header, &Vec::from_iter(0..header.len() - 1), rows);
    match report.points.len().saturating_sub(MAX_SHOWN_POINTS) {
        0 => text,
        omitted_count => {
            format!("{text}\nand {} more; -o FILE.csv and --json give them all", format_integer(omitted_count as u64))
        }
    }
}

fn format_timing_cells(point: &SweepPoint) -> [String; 7] {
    let Some(timing) = &point.timing else { return ["-", "-", "-", "-", "-", "-", "does not fit"].map(String::from) };
    [
        format_integer(timing.cycles),
        format_significant(timing.mcps, 3),
        format_percent(timing.utilisation, 1),
        format_duration(timing.board_seconds),
        format_duration(timing.bus_seconds),
        format_significant(timing.patterns_per_second, 3),
        format!(
            "{}{}",
            if timing.bus_is_limit { "bus" } else { "board" },
            if point.reloads { ", reloads" } else { "" }
        ),
    ]
}
