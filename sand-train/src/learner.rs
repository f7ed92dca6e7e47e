//! The interface between cross-validation and a learning method.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use sand_data::{Preprocessor, Targets};
use sand_driver::DeviceFactory;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::split::Split;
use crate::{TrainError, TrainingSet};

/// A learning method with its settings, such as a [`Recipe`](crate::Recipe).
pub trait Learner: Send + Sync {
    /// Returns what another host needs to build the same learner. It also ties a checkpoint to the learner.
    fn description(&self) -> Description;

    /// Trains on `set`. The same set and seed must give the same predictions on every host.
    ///
    /// # Errors
    /// If training fails, or [`TrainError::Interrupted`] once the context's stop flag is set.
    fn learn(&self, set: &TrainingSet, context: &Context) -> Result<Box<dyn Predictor>, TrainError>;

    /// Returns the rows of `set` that the learner's initial state was not trained on. Only these are held out. The
    /// default, for a learner that starts untrained, is all of them.
    ///
    /// # Errors
    /// If the learner cannot determine them.
    fn select_unseen_rows(&self, set: &TrainingSet) -> Result<Vec<usize>, TrainError> {
        Ok(set.rows().to_vec())
    }
}

/// The result of [`Learner::learn`].
pub trait Predictor {
    /// The preprocessing that it was trained with, from [`TrainingSet::prepare`].
    fn preprocessor(&self) -> &Preprocessor;

    /// Returns a class index, or a standardised value of each target, for each row of the row-major `features`.
    ///
    /// # Errors
    /// If the prediction fails, for example on a board.
    fn predict(&mut self, features: &[f32]) -> Result<Targets, TrainError>;

    /// The board cycles that training and prediction have taken so far.
    fn cycles(&self) -> u64 {
        0
    }
}

/// The environment of a training run. Only `seed` affects the trained model.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// Seeds every random choice.
    pub seed: u64,
    /// Opens the boards, on any bus. The default opens emulated boards.
    pub devices: DeviceFactory,
    /// How an MLP's training is distributed over a pool's nodes.
    pub split: Split,
    /// Set it, from any thread or a signal handler, to end the run with [`TrainError::Interrupted`].
    pub stop: Arc<AtomicBool>,
}

impl Context {
    /// Polls [`stop`](Self::stop). A learner calls this at least once per epoch.
    ///
    /// # Errors
    /// [`TrainError::Interrupted`] if the flag is set.
    pub fn check_stop(&self) -> Result<(), TrainError> {
        if self.stop.load(Ordering::Relaxed) { Err(TrainError::Interrupted) } else { Ok(()) }
    }
}

/// The serialised form of a [`Learner`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    /// The name of the learner's type.
    pub kind: String,
    /// The learner's settings, as JSON.
    pub settings: String,
}

impl Description {
    /// Describes a learner of type `kind` with these `settings`.
    ///
    /// # Panics
    /// If `settings` has no JSON form, such as a map whose keys are not strings.
    pub fn new(kind: &str, settings: &impl Serialize) -> Self {
        Self { kind: kind.into(), settings: serde_json::to_string(settings).expect("the settings have a JSON form") }
    }

    /// Deserialises the settings.
    ///
    /// # Errors
    /// [`TrainError::Malformed`] if they are not the JSON form of a `T`.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T, TrainError> {
        serde_json::from_str(&self.settings).map_err(|_| TrainError::Malformed("a learner's description"))
    }
}
