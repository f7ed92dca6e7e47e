//! The interface between the training loop and each kind of net.

use sand_data::Preprocessor;
use sand_model::Model;
use sand_net::Net;

use super::example_subset::ExampleSubset;
use crate::backprop::Settings;
use crate::pool::Pool;
use crate::{Context, Recipe, TrainError};

/// The inputs from which a [`TrainingAlgorithm`] is built.
pub(crate) struct TrainingInputs<'a> {
    /// The algorithm writes each default that it uses into the recipe, so that a checkpoint can store it.
    pub recipe: &'a mut Recipe,
    pub initial_net: Option<Net>,
    /// The number of classes, or of numeric targets.
    pub output_count: usize,
    pub training: ExampleSubset<'a>,
    pub validation: Option<ExampleSubset<'a>>,
    pub pool: &'a dyn Pool,
    pub context: &'a Context,
}

/// One net in training. Losses are weighted means over the rows.
pub(crate) trait TrainingAlgorithm {
    /// The initial settings of gradient descent; `None` for an algorithm with a fixed schedule.
    fn settings(&self) -> Option<Settings>;
    /// Runs the epoch with this index, from 0. Returns the mean of the losses that the rows had before their steps.
    fn run_epoch(&mut self, epoch_index: u64) -> Result<f64, TrainError>;
    fn compute_training_loss(&mut self) -> Result<f64, TrainError>;
    fn compute_validation_loss(&mut self) -> Result<Option<f64>, TrainError>;
    fn scale_learning_rate(&mut self, factor: f32) -> Result<(), TrainError>;
    fn save_weights(&self) -> Vec<u8>;
    fn restore_weights(&mut self, weights: &[u8]) -> Result<(), TrainError>;
    /// Returns the weights and all other state that training changes. Checkpoints store these bytes.
    fn save_state(&self) -> Vec<u8>;
    fn restore_state(&mut self, state: &[u8]) -> Result<(), TrainError>;
    /// Restores the state from a checkpoint of version 1.
    fn restore_version1_state(&mut self, state: &[u8]) -> Result<(), TrainError> {
        self.restore_state(state)
    }
    fn build_model(&self, preprocessor: Preprocessor) -> Result<Model, TrainError>;
    /// The board cycles so far. They may or may not include those before a restored state.
    fn cycles(&self) -> u64;
    fn remote_worker_count(&self) -> usize;
}
