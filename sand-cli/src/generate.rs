//! `sand generate`: writes a synthetic table.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use sand_jobs::JobError;
use sand_jobs::generate::{DEFAULT_NOISE, GenerateOptions, Generator, generate};

use crate::console::Console;

#[derive(Args)]
pub struct Arguments {
    /// The kind of data
    kind: GeneratorKind,
    /// The CSV file to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The number of rows
    #[arg(long, value_name = "N", default_value = "5000")]
    rows: std::num::NonZeroUsize,
    /// The same seed gives the same bytes
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// For silhouettes, the fraction of the pixels that is flipped, from 0 to 0.5 [default: 0.1]
    #[arg(long, value_name = "FRACTION")]
    noise: Option<f64>,
    /// For silhouettes, draw the four shapes and the first rows
    #[arg(long, value_name = "FILE.svg")]
    picture: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum GeneratorKind {
    /// Breiman's waveforms: 21 noisy attributes, three classes
    Waveform,
    /// Noisy binary pictures of 58 by 16 pixels: a rocket, a fish, a submarine and a key
    Silhouettes,
}

pub fn run(arguments: Arguments, console: &Console) -> Result<(), JobError> {
    let Arguments { kind, output, rows, seed, noise, picture } = arguments;
    let is_piped = console.is_stdout_taken_by([&output].into_iter().chain(&picture))?;
    let generator = match kind {
        GeneratorKind::Waveform if noise.is_some() || picture.is_some() => {
            return Err(JobError::Usage("only silhouettes take --noise or --picture".into()));
        }
        GeneratorKind::Waveform => Generator::Waveform,
        GeneratorKind::Silhouettes => Generator::Silhouettes { noise: noise.unwrap_or(DEFAULT_NOISE), picture },
    };
    let options = GenerateOptions { generator, rows: rows.get(), seed, output };
    let report = generate(&options)?;
    if is_piped {
        return Ok(());
    }
    let path = options.output.display();
    console
        .print_report(&report, |report| format!("Wrote {} rows of {} columns to {path}", report.rows, report.columns))
}
