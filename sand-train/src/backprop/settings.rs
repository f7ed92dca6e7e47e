//! The hyperparameters of gradient descent.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumMessage, EnumString, IntoStaticStr, VariantArray};

use crate::TrainError;

/// The rule that turns a gradient into a weight update.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumMessage,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Optimizer {
    /// Adam, with β₁ = 0.9, β₂ = 0.999 and ε = 10⁻⁸.
    #[default]
    Adam,
    /// Gradient descent with momentum.
    Sgd,
    /// iRPROP⁻: each weight has its own step, which starts at the learning rate. It needs [`Batch::All`] to work well.
    Rprop,
    /// A Parker-style second-order rule, for MLPs. It measures the curvature along each step. The learning rate is the
    /// fraction of the distance to the minimum along that line; 1 suits [`Batch::All`].
    Parker,
}

/// The rows from which one step's gradient is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Batch {
    /// This many rows, reshuffled each epoch. One row is pattern mode.
    Rows(usize),
    /// The whole training set.
    All,
}

impl Batch {
    /// Returns the size of a full batch from a training set of `row_count` rows.
    pub fn resolve_size(self, row_count: usize) -> usize {
        if let Self::Rows(size) = self { size.min(row_count) } else { row_count }
    }
}

/// The function that is minimised, as a weighted mean over the rows.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumMessage,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Loss {
    /// Half the sum of the outputs' squared errors. A class is a 1 among 0s, or among -1s for tanh outputs.
    #[strum(to_string = "squared-error", serialize = "mse")]
    SquaredError,
    /// The cross-entropy of the softmax of identity outputs. A single output, or each sigmoid output, is an
    /// independent probability.
    #[default]
    CrossEntropy,
}

/// The fully specified hyperparameters of a [`Trainer`](super::Trainer).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The weight update rule.
    pub optimizer: Optimizer,
    /// The step size, above 0.
    pub learning_rate: f32,
    /// For [`Optimizer::Sgd`] and [`Optimizer::Parker`], the fraction of each step that carries over, from 0 to below 1.
    pub momentum: f32,
    /// The L2 penalty: this factor times each weight is added to its mean gradient. Biases do not decay.
    pub weight_decay: f32,
    /// The rows per step.
    pub batch: Batch,
    /// The loss function.
    pub loss: Loss,
    /// Seeds the order of the rows.
    pub seed: u64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            optimizer: Optimizer::Adam,
            learning_rate: 1e-3,
            momentum: 0.9,
            weight_decay: 0.0,
            batch: Batch::Rows(32),
            loss: Loss::CrossEntropy,
            seed: 0,
        }
    }
}

impl Settings {
    /// Checks the range of every field.
    ///
    /// # Errors
    /// [`TrainError::Invalid`], naming the first field that is out of range and its value.
    pub fn check(&self) -> Result<(), TrainError> {
        let Self { learning_rate, momentum, weight_decay, batch, .. } = *self;
        let cause = if !(learning_rate > 0.0 && learning_rate.is_finite()) {
            format!("the step size must be a number above 0, not {learning_rate}")
        } else if !(0.0..1.0).contains(&momentum) {
            format!("the momentum must be at least 0 and below 1, not {momentum}")
        } else if !(weight_decay >= 0.0 && weight_decay.is_finite()) {
            format!("the weight decay must be finite and non-negative, not {weight_decay}")
        } else if batch == Batch::Rows(0) {
            "a batch must have at least one row".into()
        } else {
            return Ok(());
        };
        Err(TrainError::invalid(cause))
    }
}
