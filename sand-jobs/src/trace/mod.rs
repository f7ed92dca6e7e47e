//! Streaming traces of the cycle engine: a VCD waveform, and text with a line for each cycle.
//!
//! Attach a [`Tracer`] to a board with [`Observed`](board_sim::Observed), run the board, then call [`Tracer::finish`].

mod events;
mod format;
mod selection;
#[cfg(test)]
mod tests;
mod text;
mod waveform;
mod window;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use board_sim::{Datapath, Observer};
pub(crate) use events::{get_written_word, write_events};
use format::{TraceFormat, TraceWriter};
use sand_remedy::{Message, Setting, remedy};
use sand_spec::BoardConfig;
use selection::select_signals;
use serde::Serialize;
use text::TextFormat;
use waveform::VcdFormat;
pub use window::Window;

use crate::output::check_distinct;
use crate::{FileKind, JobError, OutputFile};

const BUFFER_BYTES: usize = 1 << 16;

/// Which cycles and signals to trace, and into which files.
#[derive(Clone, Debug, Default)]
pub struct TraceOptions {
    /// The waveform's path, or `-` for standard output.
    pub vcd: Option<PathBuf>,
    /// The text trace's path, or `-` for standard output.
    pub text: Option<PathBuf>,
    /// The cycles to trace, counted from the start of the run.
    pub window: Window,
    /// Names, scopes, or patterns with `*`. If it is empty, the waveform has every register and the text has one PE.
    pub signals: Vec<String>,
}

impl TraceOptions {
    /// Whether any trace is requested.
    pub fn is_enabled(&self) -> bool {
        self.paths().next().is_some()
    }

    /// The paths of the requested traces.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.vcd.iter().chain(&self.text).map(PathBuf::as_path)
    }
}

/// The cycles that were traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct TraceReport {
    /// The number of the first cycle.
    pub first_cycle: u64,
    /// The number of cycles.
    pub cycles: u64,
}

struct TraceFile {
    format: Box<dyn TraceFormat>,
    writer: TraceWriter,
}

impl TraceFile {
    /// Creates the file, and writes its header.
    fn create(
        path: &Path,
        kind: FileKind,
        input_paths: &[&Path],
        format: Box<dyn TraceFormat>,
    ) -> Result<Self, JobError> {
        let writer = BufWriter::with_capacity(BUFFER_BYTES, OutputFile::create(path, kind, input_paths)?);
        let mut file = Self { format, writer };
        file.write_with(|format, writer| format.write_header(writer))?;
        Ok(file)
    }

    /// Calls `write`, and adds the file's name to its error.
    fn write_with(
        &mut self,
        write: impl FnOnce(&mut dyn TraceFormat, &mut TraceWriter) -> io::Result<()>,
    ) -> Result<(), JobError> {
        write(&mut *self.format, &mut self.writer).map_err(|error| self.writer.get_ref().error_mapper()(error))
    }
}

/// Writes the traces that [`TraceOptions`] describe. Dropping it without [`finish`](Self::finish) leaves no file.
pub struct Tracer {
    files: Vec<TraceFile>,
    window: Window,
    cycle_count: u64,
    /// The first write error, which an observer cannot return.
    error: Option<JobError>,
}

impl Tracer {
    /// Resolves the signal names for a board of size `config`, and opens the files.
    ///
    /// # Errors
    /// If a name matches no signal, or a file is not writable, is one of `input_paths`, or holds other content.
    pub fn new(options: &TraceOptions, config: &BoardConfig, input_paths: &[&Path]) -> Result<Self, JobError> {
        check_distinct(options.paths())?;
        let select_or = |default_patterns: &[&str]| match options.signals.as_slice() {
            [] => select_signals(default_patterns, config.chips as usize),
            patterns => select_signals(patterns, config.chips as usize),
        };
        let mut files = Vec::new();
        if let Some(path) = &options.vcd {
            let format = VcdFormat::new(select_or(&["*"])?, config.clock_hz);
            files.push(TraceFile::create(path, FileKind::Waveform, input_paths, Box::new(format))?);
        }
        if let Some(path) = &options.text {
            let format = TextFormat::new(select_or(text::DEFAULT_SIGNALS)?);
            files.push(TraceFile::create(path, FileKind::Trace, input_paths, Box::new(format))?);
        }
        Ok(Self { files, window: options.window, cycle_count: 0, error: None })
    }

    /// Commits the files.
    ///
    /// # Errors
    /// If a write has failed, or the run ended before the window began.
    pub fn finish(mut self) -> Result<TraceReport, JobError> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let first_cycle = self.window.start;
        if self.cycle_count == 0 && first_cycle > 0 && !self.files.is_empty() {
            let message = Message::new(format!("the run ends before the window's first cycle, {first_cycle}"));
            return Err(JobError::Usage(message.with_remedy(remedy!("choose an earlier {}", Setting::Window))));
        }
        // No file is committed until all are complete.
        let end_cycle = first_cycle + self.cycle_count;
        for file in &mut self.files {
            file.write_with(|format, writer| format.write_footer(writer, end_cycle).and_then(|()| writer.flush()))?;
        }
        for file in self.files {
            file.writer.into_parts().0.commit()?;
        }
        Ok(TraceReport { first_cycle, cycles: self.cycle_count })
    }
}

impl Observer for Tracer {
    fn next_of_interest(&self, cycle: u64) -> u64 {
        if self.files.is_empty() { u64::MAX } else { self.window.find_next_cycle(cycle) }
    }

    fn observe(&mut self, cycle: u64, datapath: &Datapath) {
        self.cycle_count += 1;
        let write_cycle =
            |file: &mut TraceFile| file.write_with(|format, writer| format.write_cycle(writer, cycle, datapath));
        if let Err(error) = self.files.iter_mut().try_for_each(write_cycle) {
            // Dropping the files frees their disk space at once.
            self.files.clear();
            self.error = Some(error);
        }
    }
}
