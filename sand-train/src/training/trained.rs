//! The result of a training run.

use sand_data::Dataset;
use sand_driver::DeviceFactory;
use sand_model::Model;
use sand_runtime::{Session, SessionOptions};

use super::Epoch;
use crate::backprop::Settings;
use crate::{ModelPredictor, Predictions, Scores, TrainError};

/// A trained model, and the statistics of its run.
#[derive(Clone, Debug)]
pub struct Trained {
    /// The net, with its preprocessing and labels.
    pub model: Model,
    /// The number of epochs that were run.
    pub epochs: u64,
    /// The number of the epoch whose weights were kept; 0 for the initial weights.
    pub best_epoch: u64,
    /// The model's mean loss on all the rows. For a map it is the mean distance to the winning node.
    pub loss: f64,
    /// The squared error summed over the training rows and outputs, if the recipe has a `stop_error`.
    pub squared_error: Option<f64>,
    /// The losses after each epoch.
    pub curve: Vec<Epoch>,
    /// The table indices of the rows that neither this run nor its initial model was trained on.
    pub validation_rows: Vec<usize>,
    /// The initial settings of gradient descent; `None` for a map.
    pub settings: Option<Settings>,
    /// The clock cycles of all boards together.
    pub cycles: u64,
    /// The number of other hosts whose results were used.
    pub remote_worker_count: usize,
}

impl Trained {
    /// Scores the model on `rows` of `dataset`, on a board from `devices`. Returns `None` for a map without labels.
    ///
    /// # Errors
    /// If the rows cannot be encoded, or the board fails.
    pub fn score_rows(
        &self,
        dataset: &Dataset,
        rows: &[usize],
        devices: &DeviceFactory,
    ) -> Result<Option<Scores>, TrainError> {
        if self.model.grid().is_some() && self.model.labels().is_none() {
            return Ok(None);
        }
        let predictions = Predictions::of(&mut ModelPredictor::new(self.model.clone(), devices, 0)?, dataset, rows)?;
        Ok(Some(Scores::of(dataset, rows, &predictions)))
    }

    /// Loads the model on an emulated board, to predict from rows in the table's own units.
    ///
    /// # Errors
    /// If the net cannot be compiled for the default board.
    pub fn into_session(self) -> Result<Session, TrainError> {
        Ok(Session::new(self.model, &SessionOptions::default())?)
    }
}
