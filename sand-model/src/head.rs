//! The stages that the host applies to a net's outputs to get the model's. The serde form is stored in model files.

use std::cell::RefCell;

use sand_net::{Activation, MAX_WIDTH};
use serde::{Deserialize, Serialize};

use crate::error::{Result, require};

const MAX_STAGES: usize = 64;
/// The sigmoid `1 / (1 + exp(-z))` is zero in `f32` below this value, where the exponential overflows.
const MIN_DIVISOR: f64 = 1.0 / f32::MAX as f64;

/// `f32`, as the board gives, or `f64`, as the float reference does.
pub trait Real: Copy + Into<f64> {
    /// Rounds `value` to this type.
    fn nearest(value: f64) -> Self;
}

impl Real for f32 {
    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    fn nearest(value: f64) -> Self {
        value
    }
}

/// One result of [`Stage::Columns`]: `row[source] * scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// The index of the value that it is made from.
    pub source: usize,
    /// Multiplied first.
    pub scale: f64,
    /// Added second.
    pub offset: f64,
}

/// A reduction of a row to one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Norm {
    /// The sum of the values.
    Sum,
    /// The sum of their magnitudes.
    L1,
    /// The Euclidean length.
    L2,
    /// The largest value.
    Max,
}

impl Norm {
    fn compute(self, row: &[f64]) -> f64 {
        match self {
            Self::Sum => row.iter().sum(),
            Self::L1 => row.iter().map(|value| value.abs()).sum(),
            Self::L2 => row.iter().map(|value| value * value).sum::<f64>().sqrt(),
            Self::Max => row.iter().copied().fold(f64::NEG_INFINITY, f64::max),
        }
    }
}

/// One operation on a row of outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    /// Turns logits into probabilities.
    Softmax,
    /// Turns logits into the logarithms of probabilities.
    LogSoftmax,
    /// Divides the row by its norm, unless that is zero.
    Normalise(Norm),
    /// Divides the row by its `norm`. If that is zero as an `f32`, each value becomes `(value + 1) / width`, so that
    /// scores that have all underflowed become equal probabilities.
    NormaliseOrUniform {
        /// The divisor.
        norm: Norm,
        /// The number of values in the row.
        width: usize,
    },
    /// Subtracts the row's largest value, as a softmax that is written out does first.
    SubtractLargest,
    /// Applies a function to each value.
    Function(Activation),
    /// Picks, scales and shifts values.
    Columns(Vec<Column>),
}

impl Stage {
    /// `y * scale + offset` for each output, from pairs of `(scale, offset)`.
    pub fn affine(pairs: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let columns = pairs.into_iter().enumerate().map(|(source, (scale, offset))| Column { source, scale, offset });
        Self::Columns(columns.collect())
    }

    /// Widens a binary classifier's one probability `p` to the two columns `1 - p` and `p`.
    pub fn both_classes() -> Self {
        let column = |scale, offset| Column { source: 0, scale, offset };
        Self::Columns(vec![column(-1.0, 1.0), column(1.0, 0.0)])
    }

    fn apply(&self, row: &mut Vec<f64>) {
        match self {
            Self::SubtractLargest => {
                let largest = Norm::Max.compute(row);
                row.iter_mut().for_each(|value| *value -= largest);
            }
            Self::Softmax => {
                Self::SubtractLargest.apply(row);
                row.iter_mut().for_each(|value| *value = libm::exp(*value));
                Self::Normalise(Norm::Sum).apply(row);
            }
            Self::LogSoftmax => {
                Self::SubtractLargest.apply(row);
                let log_sum = libm::log(row.iter().map(|&value| libm::exp(value)).sum());
                row.iter_mut().for_each(|value| *value -= log_sum);
            }
            Self::Normalise(norm) => {
                let divisor = norm.compute(row);
                if divisor != 0.0 {
                    row.iter_mut().for_each(|value| *value /= divisor);
                }
            }
            Self::NormaliseOrUniform { norm, width } => match norm.compute(row) {
                divisor if divisor.abs() < MIN_DIVISOR => {
                    row.iter_mut().for_each(|value| *value = (*value + 1.0) / *width as f64);
                }
                divisor => row.iter_mut().for_each(|value| *value /= divisor),
            },
            Self::Function(function) => row.iter_mut().for_each(|value| *value = function.evaluate(*value)),
            Self::Columns(columns) => {
                let width = row.len();
                for column in columns {
                    row.push(row[column.source] * column.scale + column.offset);
                }
                row.drain(..width);
            }
        }
    }
}

/// The stages that turn a net's outputs into a model's. The default has none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Head {
    stages: Vec<Stage>,
}

impl Head {
    /// Takes the stages in order. A model checks them against its net.
    pub fn new(stages: Vec<Stage>) -> Self {
        Self { stages }
    }

    /// The stages in order.
    pub fn stages(&self) -> &[Stage] {
        &self.stages
    }

    /// Whether a stage adds a constant. The sum may then need more digits than an `f32` has.
    pub fn has_offset(&self) -> bool {
        let is_shifted = |column: &Column| column.offset != 0.0;
        self.stages.iter().any(|stage| matches!(stage, Stage::Columns(columns) if columns.iter().any(is_shifted)))
    }

    /// The length of a result, for a net with `net_outputs` outputs.
    pub(crate) fn count_outputs(&self, net_outputs: usize) -> usize {
        self.stages.iter().fold(net_outputs, |width, stage| match stage {
            Stage::Columns(columns) => columns.len(),
            _ => width,
        })
    }

    pub(crate) fn validate(&self, net_outputs: usize) -> Result<()> {
        require!(self.stages.len() <= MAX_STAGES, "more than {MAX_STAGES} operations follow the net's last layer");
        let mut width = net_outputs;
        for stage in &self.stages {
            if let Stage::NormaliseOrUniform { width: stated_width, .. } = stage {
                require!(*stated_width == width, "a stage normalises {stated_width} values; the row has {width}");
            }
            let Stage::Columns(columns) = stage else { continue };
            require!((1..=MAX_WIDTH).contains(&columns.len()), "a model must have from 1 to {MAX_WIDTH} outputs");
            for Column { source, scale, offset } in columns {
                require!(*source < width, "the head reads output {source}, but there are only {width}");
                require!(scale.is_finite() && offset.is_finite(), "the scaling of output {source} is not finite");
            }
            width = columns.len();
        }
        Ok(())
    }
}

/// Runs `stages` on one row in `f64`, and passes the result to `consume`. It reuses a buffer for each thread.
pub(crate) fn run_stages<T: Real, R>(stages: &[Stage], row: &[T], consume: impl FnOnce(&[f64]) -> R) -> R {
    thread_local!(static SCRATCH: RefCell<Vec<f64>> = const { RefCell::new(Vec::new()) });
    SCRATCH.with_borrow_mut(|scratch| {
        scratch.clear();
        scratch.extend(row.iter().map(|&value| value.into()));
        stages.iter().for_each(|stage| stage.apply(scratch));
        consume(scratch)
    })
}
