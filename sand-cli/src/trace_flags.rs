//! The flags that request traces of the cycle engine.

use std::path::PathBuf;

use clap::{ArgGroup, Args};
use sand_jobs::trace::{TraceOptions, Window};

/// The trace files, and the cycles and signals in them.
#[derive(Args)]
#[command(next_help_heading = "Traces (these run the cycle engine)")]
#[command(group = ArgGroup::new("traces").multiple(true))]
pub struct TraceFlags {
    /// Write a waveform for GTKWave or Surfer
    #[arg(long, value_name = "FILE", group = "traces")]
    vcd: Option<PathBuf>,
    /// Write a text trace, one line per cycle ("-" for standard output)
    #[arg(long, value_name = "FILE", group = "traces")]
    trace: Option<PathBuf>,
    /// The cycles to trace, such as 100..250 [default: all]
    #[arg(long, value_name = "START..END", requires = "traces")]
    window: Option<Window>,
    /// The registers to trace: names, scopes or patterns, such as "chip0.pe1,*.product" [default: all in a
    /// waveform, the first PE's in text]
    #[arg(long, value_name = "NAMES", requires = "traces")]
    signals: Vec<String>,
}

impl From<TraceFlags> for TraceOptions {
    fn from(TraceFlags { vcd, trace, window, signals }: TraceFlags) -> Self {
        Self { vcd, text: trace, window: window.unwrap_or_default(), signals }
    }
}
