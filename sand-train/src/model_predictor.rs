//! Adapts a runtime [`Session`] to the [`Predictor`] trait.

use sand_data::{Preprocessor, Target, Targets};
use sand_driver::DeviceFactory;
use sand_model::Model;
use sand_runtime::{Session, SessionOptions};

use crate::{Family, Predictor, TrainError};

/// Predicts with a model from [`Training`](crate::Training), with the same bits as any other run of it on a board.
pub struct ModelPredictor {
    session: Session,
    preprocessor: Preprocessor,
    is_regression: bool,
    cycles: u64,
}

impl ModelPredictor {
    /// Loads `model` on one board from `devices`. The cycle count starts at `initial_cycles`.
    ///
    /// # Errors
    /// If the model has no preprocessor, or cannot be compiled or loaded.
    pub fn new(model: Model, devices: &DeviceFactory, initial_cycles: u64) -> Result<Self, TrainError> {
        let preprocessor = model.preprocessor().cloned();
        let preprocessor = preprocessor.ok_or_else(|| TrainError::invalid("the model has no preprocessor"))?;
        let is_regression =
            matches!(preprocessor.target, Some(Target::Numeric { .. })) && Family::of(model.net()) != Family::Kohonen;
        let session = Session::new(model, &SessionOptions { devices: devices.clone(), ..SessionOptions::default() })?;
        Ok(Self { session, preprocessor, is_regression, cycles: initial_cycles })
    }
}

impl Predictor for ModelPredictor {
    fn preprocessor(&self) -> &Preprocessor {
        &self.preprocessor
    }

    fn predict(&mut self, features: &[f32]) -> Result<Targets, TrainError> {
        let predictions = self.session.predict_patterns(features)?;
        self.cycles += predictions.counters().cycles;
        Ok(if self.is_regression {
            Targets::Values(predictions.net_outputs().to_vec())
        } else {
            Targets::Classes(predictions.classes().map(|class| class as u32).collect())
        })
    }

    fn cycles(&self) -> u64 {
        self.cycles
    }
}
