//! The error type of training and cross-validation.

use sand_pool::PoolError;
use sand_remedy::{Message, Remedy, Setting, remedy};

/// Why training or cross-validation failed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum TrainError {
    #[error(transparent)]
    Data(#[from] sand_data::DataError),
    #[error(transparent)]
    Net(#[from] sand_net::NetError),
    #[error(transparent)]
    Model(#[from] sand_model::ModelError),
    #[error(transparent)]
    Driver(#[from] sand_driver::Error),
    /// A setting is out of range, or does not match the net or the rows.
    #[error(transparent)]
    Invalid(#[from] Message),
    #[error(
        "training diverged in epoch {epoch}: the step size {learning_rate} is too large; {}",
        suggest_smaller_step()
    )]
    Diverged { epoch: u64, learning_rate: f32 },
    #[error("the checkpoint was made with other data, settings or seed")]
    CheckpointMismatch,
    /// The named bytes, from a checkpoint or another host, are invalid.
    #[error("{0} is damaged, or belongs to another job")]
    Malformed(&'static str),
    /// A thread or another host failed.
    #[error("{0}")]
    Pool(String),
    /// The stop flag was set, or a callback ended the run.
    #[error("training was interrupted")]
    Interrupted,
}

fn suggest_smaller_step() -> Remedy {
    remedy!("set {} to a tenth of it", Setting::LearningRate)
}

impl TrainError {
    /// Creates an [`Invalid`](Self::Invalid) error without a remedy.
    pub fn invalid(cause: impl Into<String>) -> Self {
        Self::Invalid(Message::new(cause))
    }

    /// Returns what the user can change to avoid the error, with the settings as data.
    pub fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::Invalid(message) => message.remedy.clone(),
            Self::Diverged { .. } => Some(suggest_smaller_step()),
            _ => None,
        }
    }
}

impl From<sand_runtime::RuntimeError> for TrainError {
    fn from(error: sand_runtime::RuntimeError) -> Self {
        match error {
            sand_runtime::RuntimeError::Driver(error) => error.into(),
            other => Self::invalid(other.to_string()),
        }
    }
}

impl From<TrainError> for PoolError {
    fn from(error: TrainError) -> Self {
        Self::Job(Box::new(error))
    }
}

impl From<PoolError> for TrainError {
    /// Recovers a `TrainError` that passed through a pool.
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Job(error) => {
                error.downcast().map_or_else(|other| Self::Pool(other.to_string()), |error| *error)
            }
            PoolError::ThreadCount(_) | PoolError::GroupUnsupported | PoolError::GroupSize { .. } => {
                Self::invalid(error.to_string())
            }
            _ => Self::Pool(error.to_string()),
        }
    }
}

impl From<sand_driver::CompileError> for TrainError {
    fn from(error: sand_driver::CompileError) -> Self {
        sand_driver::Error::from(error).into()
    }
}
