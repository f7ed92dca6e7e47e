//! The options of a run.

use std::path::{Path, PathBuf};

use sand_driver::Precision;
use sand_train::split::Split;

use crate::board::BoardRequest;
use crate::trace::TraceOptions;

/// How to run a model, and which files to write.
#[derive(Clone, Debug)]
pub struct RunOptions {
    /// The parameters of each board.
    pub board: BoardRequest,
    /// The number of boards that share the work.
    pub boards: usize,
    /// Whether the boards divide the rows or the first layer.
    pub split: Split,
    /// How floats are converted to 16-bit words.
    pub precision: Precision,
    /// Whether to measure each layer's error, range and saturations. Static formats imply it.
    pub layers: bool,
    /// Labels that replace the model's own, in the order of its outputs; empty to keep them.
    pub classes: Vec<String>,
    /// The label of the signal class, of two; by default the second.
    pub signal: Option<String>,
    /// The background rate, from 0 to 1, at which the signal efficiency is reported.
    pub background_rate: f64,
    /// A CSV file for the board's results, or `-` for standard output.
    pub output: Option<PathBuf>,
    /// An SVG file for a plot of the board's outputs against the float net's.
    pub plot: Option<PathBuf>,
    /// Traces, which require the cycle engine and one board.
    pub trace: TraceOptions,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            board: BoardRequest::default(),
            boards: 1,
            split: Split::Batch,
            precision: Precision::Default,
            layers: false,
            classes: Vec::new(),
            signal: None,
            background_rate: 0.01,
            output: None,
            plot: None,
            trace: TraceOptions::default(),
        }
    }
}

impl RunOptions {
    /// The paths of all files that the run writes.
    pub fn output_paths(&self) -> impl Iterator<Item = &Path> {
        self.trace.paths().chain(self.output.as_deref()).chain(self.plot.as_deref())
    }
}
