//! A simulator as a learner for cross-validation, on this host or on another.

use sand_data::{Preprocessor, Targets};
use sand_train::{Context, Description, Learner, Predictor, TrainError, TrainingSet};
use serde::{Deserialize, Serialize};

use super::model::Model;
use super::simulator::Simulator;
use super::training::Training;
use crate::run_plan::OutputKind;
use crate::{Diagnostic, Error, Options, Source, limits};

/// A simulator that predicts a table's target.
#[derive(Clone, Debug)]
pub struct ConnectLearner {
    simulator: Simulator,
    step_limit: u64,
}

#[derive(Serialize, Deserialize)]
struct LearnerSettings {
    source: Source,
    script: Source,
    parameters: Vec<(String, f64)>,
    step_limit: u64,
}

impl ConnectLearner {
    /// The [`Description::kind`] of such a learner.
    pub const KIND: &str = "connect";

    /// Creates a learner in which each call of the network is limited to `step_limit` steps.
    ///
    /// # Errors
    /// [`Error::Request`] if the simulator predicts no target.
    pub fn new(simulator: Simulator, step_limit: u64) -> Result<Self, Error> {
        if simulator.output_kind() == OutputKind::Values {
            let cause = "this simulator gives values and predicts no target, so there is nothing to score it by";
            return Err(Error::request(cause));
        }
        Ok(Self { simulator, step_limit })
    }

    /// Rebuilds the learner from another host's `description`. Its step limit is capped at [`limits::DEFAULT_STEP_LIMIT`].
    ///
    /// # Errors
    /// If the description is malformed, or its sources do not compile.
    pub fn from_description(description: &Description) -> Result<Self, TrainError> {
        let LearnerSettings { source, script, parameters, step_limit } = description.settings()?;
        let mut simulator = Simulator::compile(source, script)?;
        parameters.iter().try_for_each(|(name, value)| simulator.set(name, *value))?;
        Ok(Self::new(simulator, step_limit.min(limits::DEFAULT_STEP_LIMIT))?)
    }
}

impl Learner for ConnectLearner {
    fn description(&self) -> Description {
        let [source, script] = [0, 1].map(|file| self.simulator.program.lowered.sources[file].clone());
        let parameters =
            self.simulator.parameters().into_iter().map(|parameter| (parameter.name, parameter.value)).collect();
        Description::new(Self::KIND, &LearnerSettings { source, script, parameters, step_limit: self.step_limit })
    }

    fn learn(&self, set: &TrainingSet, context: &Context) -> Result<Box<dyn Predictor>, TrainError> {
        let mut training =
            Training::new(&self.simulator, set, &Options { seed: context.seed, step_limit: self.step_limit })?;
        while !training.is_finished() {
            context.check_stop()?;
            training.step(1)?;
        }
        Ok(Box::new(training.finish()?))
    }
}

impl Predictor for Model {
    fn preprocessor(&self) -> &Preprocessor {
        self.preprocessor()
    }

    fn predict(&mut self, features: &[f32]) -> Result<Targets, TrainError> {
        Ok(self.predict(features)?)
    }

    fn cycles(&self) -> u64 {
        self.cycles
    }
}

impl From<Error> for TrainError {
    fn from(error: Error) -> Self {
        // A training error is one line, in a report or a worker's log.
        Self::invalid(match error.diagnostics() {
            [Diagnostic { file, line, column, message, hint, .. }, ..] => {
                format!("{file}:{line}:{column}: {message}; {hint}")
            }
            [] => error.to_string(),
        })
    }
}

impl From<TrainError> for Error {
    fn from(error: TrainError) -> Self {
        match error {
            TrainError::Data(error) => Self::Data(error),
            other => Self::request(other.to_string()),
        }
    }
}
