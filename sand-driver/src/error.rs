//! The driver's errors.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use sand_compiler::{CompileError, Program};
use sand_net::NetError;
use sand_spec::{BusError, ConfigError, Cycles, Fault, HOST_MEMORY_BYTES};

/// The maximum number of boards in a [`Boards`](crate::Boards).
pub const MAX_BOARDS: usize = 256;

/// Why a call failed. The loaded net stays usable, unless the board or its bus failed while weights were being loaded.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error(transparent)]
    Net(#[from] NetError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[cfg(feature = "emulator")]
    #[error(transparent)]
    Board(#[from] board_sim::BoardError),
    #[error("the device on this bus is not a SAND board: its PCI ID is {0:#010x}")]
    NotSand(u32),
    #[error("the board reported a fault at {detail:#x}: {fault}")]
    Fault { fault: Fault, detail: u32 },
    #[error("the board went idle without finishing its command")]
    Stopped,
    #[error(transparent)]
    Bus(#[from] BusError),
    #[error("cannot open the board at {}: {source}", path.display())]
    DeviceFile { path: PathBuf, source: io::Error },
    #[error("the board's command made no progress for {0:?}; the board was reset")]
    Timeout(Duration),
    #[error("the board's command did not end within its limit of {0}; the board was reset")]
    CycleLimit(Cycles),
    #[error("the bus has {0} bytes of host memory; the driver needs {HOST_MEMORY_BYTES}")]
    HostMemorySize(usize),
    #[error("this net needs {required} {memory}, but the board has {actual}")]
    BoardTooSmall { memory: &'static str, required: u32, actual: u32 },
    #[error("the number of boards must be from 1 to {MAX_BOARDS}, not {0}")]
    BoardCount(usize),
    #[error("no net is loaded; load one first")]
    NoNet,
    #[error("there are no results to read; apply the net first")]
    NothingApplied,
    #[error("{value_count} values are not a whole number of patterns of {input_count} inputs")]
    PatternLength { value_count: usize, input_count: usize },
    #[error("the result buffer has {actual} values; expected {expected}")]
    ResultLength { expected: usize, actual: usize },
    #[error("{0}")]
    WrongKind(&'static str),
    #[error("input {input} of pattern {pattern}, both counted from 0, is {value}; every input must be finite")]
    NotFinite { pattern: usize, input: usize, value: f32 },
    #[error("{count} of the net's sums fell outside the range of their function: {ranges}")]
    Unfitted { count: u64, ranges: String },
    #[error("there is not enough memory for the results of {0} patterns")]
    OutOfMemory(usize),
}

impl Error {
    /// The error for `count` sums of `program` at which a function has no value.
    #[cold]
    pub(crate) fn unfitted(program: &Program, count: u64) -> Self {
        let ranges = program.describe_function_ranges();
        let ranges = if ranges.is_empty() { "a value overflowed".into() } else { ranges.join("; ") };
        Self::Unfitted { count, ranges }
    }
}
