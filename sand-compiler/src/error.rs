//! The compiler's errors.

use sand_net::NetError;
use sand_spec::{ConfigError, MAX_WIDTH};

/// Why a net cannot be compiled, or placed on a board.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum CompileError {
    #[error(transparent)]
    Net(#[from] NetError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("{0}")]
    Format(String),
    #[error("{0}")]
    WrongKind(&'static str),
    #[error("{0}")]
    TrainingSize(String),
    #[error("the function {0} cannot be put in the board's table: no part of it near zero could be fitted")]
    Unfittable(String),
    #[error("RBF unit {unit} is {width} wide; at the distance between these centres, the minimum width is {min_width}")]
    NarrowUnit { unit: usize, width: f32, min_width: f32 },
    #[error(
        "16 bits cannot hold this net, and several words per value need {required} inputs in a layer of \
         {input_count}; the limit is {MAX_WIDTH}"
    )]
    TooWideForMultiword { input_count: usize, required: usize },
    #[error("layer {layer} does not fit the board: it needs {required} {memory}, and there are {available}")]
    DoesNotFit { layer: usize, memory: &'static str, required: usize, available: usize },
}
