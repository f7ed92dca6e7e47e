//! Replays a window of a run on the cycle engine, and records every register in each of its cycles.
//!
//! A replay always starts from cycle 0, so stepping backwards needs no saved state. The cycles are those of the first
//! command of [`run`](crate::run::run), and are numbered as in its traces.

use board_sim::{Datapath, Observed, Observer};
use sand_driver::{Board, BoardOptions, Device, Engine, Precision, Program};
use sand_rtl_model::Signal;
use sand_spec::LayerFlags;
use serde::Serialize;

use crate::board::BoardRequest;
use crate::trace::{Window, get_written_word, write_events};
use crate::{InputOptions, Inputs, JobError};

/// The maximum number of cycles in one replay.
pub const MAX_FRAMES: u64 = 1024;

/// A compiled net with the patterns of its first command, ready to be replayed.
pub struct Stepper {
    program: Program,
    board: BoardOptions,
    patterns: Vec<f32>,
    summary: CommandSummary,
}

/// The command that a [`Stepper`] replays.
#[derive(Clone, Debug, Serialize)]
pub struct CommandSummary {
    /// The number of chips on the board.
    pub chips: u32,
    /// The number of table rows in the command.
    pub patterns: usize,
    /// The cycles of each layer.
    pub layer_cycles: Vec<u64>,
    /// The name of every register, in the order of a frame's values.
    pub signals: Vec<&'static str>,
}

/// The registers during one cycle, before its clock edge.
#[derive(Clone, Debug, Serialize)]
pub struct Frame {
    /// The cycle number.
    pub cycle: u64,
    /// The cycle's events, as in the text trace.
    pub events: String,
    /// Each register's value in decimal, separated by spaces. JavaScript numbers would round the widest registers.
    pub values: String,
    /// The word that is written to memory, after rounding, in decimal.
    pub written_word: Option<String>,
    /// Whether the PEs multiply the difference of activation and weight by itself, instead of one by the other.
    pub is_distance_mode: bool,
}

impl Stepper {
    /// Compiles the net, and reads as many rows as one command takes.
    ///
    /// # Errors
    /// If an input cannot be read, or the net cannot be compiled or does not fit the board.
    pub fn open(files: &InputOptions, board: &BoardRequest, precision: &Precision) -> Result<Self, JobError> {
        let mut inputs = Inputs::open(files)?;
        let board = BoardOptions { engine: Engine::Cycle, ..board.to_options()? };
        let program = Program::compile(inputs.model.net(), precision)?;
        let patterns = inputs.read_patterns(program.cost(&board.config, 0)?.chunk_patterns)?;
        let pattern_count = patterns.len() / program.inputs();
        let cost = program.cost(&board.config, pattern_count)?;
        let summary = CommandSummary {
            chips: board.config.chips,
            patterns: pattern_count,
            layer_cycles: cost.layers.iter().map(|layer| layer.total()).collect(),
            signals: Signal::all(board.config.chips as usize).map(|signal| signal.name.as_str()).collect(),
        };
        Ok(Self { program, board, patterns, summary })
    }

    /// The size of the command, and the names of the registers.
    pub fn summary(&self) -> &CommandSummary {
        &self.summary
    }

    /// Returns a frame for each cycle of `window`, up to the end of the command and at most [`MAX_FRAMES`].
    ///
    /// # Errors
    /// If the board cannot be built, or faults on these patterns.
    pub fn replay(&self, window: Window) -> Result<Vec<Frame>, JobError> {
        let window = Window { end: window.end.min(window.start.saturating_add(MAX_FRAMES)), ..window };
        let board = Board::new(&self.board).map_err(sand_driver::Error::from)?;
        let mut device =
            Device::open(Observed::new(board, FrameRecorder { window, frames: Vec::new() }), self.board.isa)?;
        device.load(&self.program)?;
        device.submit(&self.patterns[..])?;
        let mut results = vec![0.0f32; self.summary.patterns * self.program.outputs()];
        let frame_count = window.end.saturating_sub(window.start) as usize;
        while device.bus().observer.frames.len() < frame_count && device.poll(&mut results[..])?.is_none() {}
        Ok(device.into_bus().observer.frames)
    }
}

struct FrameRecorder {
    window: Window,
    frames: Vec<Frame>,
}

impl Observer for FrameRecorder {
    fn next_of_interest(&self, cycle: u64) -> u64 {
        self.window.find_next_cycle(cycle)
    }

    fn observe(&mut self, cycle: u64, datapath: &Datapath) {
        let mut events = Vec::new();
        write_events(&mut events, datapath).expect("writing to memory cannot fail");
        let values: Vec<String> = datapath.signals().map(|signal| signal.value(datapath).to_string()).collect();
        self.frames.push(Frame {
            cycle,
            events: String::from_utf8_lossy(&events).into(),
            values: values.join(" "),
            written_word: get_written_word(datapath).map(|word| word.to_string()),
            is_distance_mode: datapath.sequencer.layer.has(LayerFlags::DISTANCE),
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::run::{RunOptions, run};
    use crate::trace::TraceOptions;

    #[test]
    fn a_replay_matches_the_text_trace_of_the_same_run() {
        let examples = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("demo");
        let files = InputOptions {
            model: examples.join("digits.onnx"),
            data: examples.join("digits.csv"),
            ..Default::default()
        };
        let stepper = Stepper::open(&files, &BoardRequest::default(), &Precision::Default).unwrap();
        let second_layer_start = stepper.summary().layer_cycles[0];
        let window = Window { start: second_layer_start - 3, end: second_layer_start + 30 };

        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("trace.txt");
        let signal = "chip1.pe2.product";
        let trace = TraceOptions { text: Some(path.clone()), window, signals: vec![signal.into()], vcd: None };
        run(&files, &RunOptions { trace, ..Default::default() }, |_| {}).unwrap();

        let signal_index = stepper.summary().signals.iter().position(|&name| name == signal).unwrap();
        let frames = stepper.replay(window).unwrap();
        assert_eq!((frames.len(), frames[3].events.as_str()), (33, "fetch descriptor 1"));
        for (frame, line) in frames.iter().rev().zip(std::fs::read_to_string(path).unwrap().lines().rev()) {
            let expected = [&frame.cycle.to_string(), frame.values.split(' ').nth(signal_index).unwrap()];
            assert!(line.split_whitespace().take(2).eq(expected) && line.ends_with(&frame.events), "{line}");
        }
    }
}
