//! The errors of building, reading and writing a model.

use std::path::PathBuf;

use sand_net::{FormulaError, NetError};

use crate::{FORMAT_VERSION, MAX_FILE_BYTES};

/// Why a model cannot be built, read or written.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ModelError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: std::io::Error },
    #[error("{}: {cause}", path.display())]
    InFile { path: PathBuf, cause: Box<ModelError> },
    #[error("the file is larger than the limit of {} GiB", MAX_FILE_BYTES >> 30)]
    TooLarge,
    #[error("{0}; a model is a SAND model file, an ONNX file or a FANN .net file")]
    UnknownFormat(&'static str),
    #[error("the model file is damaged ({0}); copy or make it again")]
    Damaged(String),
    #[error("the model file has format version {0}, and this release reads up to {FORMAT_VERSION}; update SAND")]
    Newer(u64),
    #[error("node {name:?} ({operator}): {cause}")]
    Node { name: String, operator: String, cause: Box<ModelError> },
    #[error("the board cannot run this operator; it runs dense layers with elementwise activations")]
    UnsupportedOperator,
    #[error("it mixes the rows of a batch or treats them differently, and the board runs each row alone")]
    MixesRows,
    #[error("its result depends on the number of rows in the batch, and the board runs each row alone")]
    DependsOnBatchSize,
    #[error("{0}")]
    ShapeMismatch(String),
    #[error("line {line}: {reason}")]
    Line { line: usize, reason: String },
    #[error("{0}")]
    Invalid(String),
    #[error(transparent)]
    Net(#[from] NetError),
    #[error(transparent)]
    Formula(#[from] FormulaError),
}

impl ModelError {
    /// Whether the root cause is a [`ShapeMismatch`](Self::ShapeMismatch).
    pub(crate) fn is_shape_mismatch(&self) -> bool {
        match self {
            Self::Node { cause, .. } => cause.is_shape_mismatch(),
            other => matches!(other, Self::ShapeMismatch(_)),
        }
    }
}

pub(crate) type Result<T> = std::result::Result<T, ModelError>;

/// Creates a [`ModelError::Invalid`] with a formatted message.
macro_rules! invalid {
    ($($message:tt)+) => { $crate::ModelError::Invalid(format!($($message)+)) };
}

/// Returns a [`ModelError::Invalid`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let is_satisfied: bool = $condition;
        if !is_satisfied {
            return Err($crate::error::invalid!($($message)+));
        }
    };
}

/// Returns a [`ModelError::ShapeMismatch`] unless the condition holds.
macro_rules! require_shape {
    ($condition:expr, $($message:tt)+) => {
        let is_satisfied: bool = $condition;
        if !is_satisfied {
            return Err($crate::ModelError::ShapeMismatch(format!($($message)+)));
        }
    };
}
pub(crate) use {invalid, require, require_shape};

/// The graph node from which an operation was imported. The default stands for no node.
#[derive(Clone, Debug, Default)]
pub(crate) struct NodeOrigin {
    pub name: String,
    pub operator: String,
}

impl NodeOrigin {
    /// Wraps `error` in a [`ModelError::Node`] that names this node, unless it names a node already.
    pub fn with_node_context(&self, error: ModelError) -> ModelError {
        if self.operator.is_empty() || matches!(error, ModelError::Node { .. }) {
            return error;
        }
        let operator = self.operator.escape_debug().to_string();
        ModelError::Node { name: self.name.clone(), operator, cause: Box::new(error) }
    }
}
