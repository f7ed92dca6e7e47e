//! `sand export`: writes a model as ONNX.

use std::path::PathBuf;

use clap::Args;
use sand_jobs::JobError;
use sand_jobs::export::export_model;

use crate::console::Console;
use crate::formatting::{format_count, format_shape};

#[derive(Args)]
pub struct Arguments {
    /// A SAND model file, an ONNX file or a FANN .net
    model: PathBuf,
    /// The ONNX file to write, or - for standard output. A name that ends in .sand gives SAND's own format
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(arguments: Arguments, console: &Console) -> Result<(), JobError> {
    let is_piped = console.is_stdout_taken_by([&arguments.output])?;
    let report = export_model(&arguments.model, &arguments.output)?;
    console.print_notes(&report.notes);
    if is_piped {
        return Ok(());
    }
    console.print_report(&report, |report| {
        let size = format_count(report.bytes as u64, "byte");
        format!("Wrote the {} net to {} ({size})", format_shape(&report.net.sizes), arguments.output.display())
    })
}
