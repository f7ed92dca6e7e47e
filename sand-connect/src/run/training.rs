//! Runs a script's phases over a table, in steps between which training can be paused.

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_data::{CompactExamples, Target, Targets};
use sand_train::TrainingSet;
use serde::Serialize;

use super::model::Model;
use super::simulator::Simulator;
use crate::machine::RuntimeValue;
use crate::run_plan::Phase;
use crate::{Error, Options};

/// The progress of a training run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Progress {
    /// The phase that is running, or `init`.
    pub phase: String,
    /// The epochs that are complete, over all phases.
    pub epochs: u64,
    /// The rows that have been presented.
    pub done: u64,
    /// The rows that all phases present together.
    pub total: u64,
}

/// A training run of a simulator on a table. The result does not depend on how it is divided into steps.
pub struct Training {
    model: Model,
    examples: CompactExamples,
    /// The dense features of the row that is being presented.
    row_features: Vec<f32>,
    /// The remaining phases in reverse order, each with its number of iterations.
    phases: Vec<(Phase, u64)>,
    /// The number of completed iterations of the current phase.
    iteration: u64,
    row_order: Vec<usize>,
    rng: ChaCha8Rng,
    progress: Progress,
}

impl Training {
    /// Fits the preprocessing on `set`, and creates the network.
    ///
    /// # Errors
    /// If the table does not suit the script, or `create` fails at run time.
    pub fn new(simulator: &Simulator, set: &TrainingSet, options: &Options) -> Result<Self, Error> {
        Self::start(Model::create(simulator, set, options)?, set, options.seed, true)
    }

    /// Continues training `model`: its training phases run again, and its initialisation does not.
    ///
    /// # Errors
    /// If `set` cannot be encoded with the model's preprocessing, or a phase's count fails at run time.
    pub fn resume(mut model: Model, set: &TrainingSet, seed: u64) -> Result<Self, Error> {
        model.set_script_globals(set.rows().len());
        Self::start(model, set, seed, false)
    }

    fn start(mut model: Model, set: &TrainingSet, seed: u64, runs_initialisation: bool) -> Result<Self, Error> {
        let examples = set.compact_examples(model.preprocessor())?;
        let plan = model.simulator.plan.clone();
        let mut phases = Vec::new();
        for phase in plan.phases.iter().rev().filter(|phase| runs_initialisation || phase.name.is_some()) {
            let count = phase
                .count
                .map_or(Ok(1.0), |count| model.network.run_routine(count, []).map(|count| count.as_number()))?;
            let row_count = if phase.name.is_some() && phase.count.is_some() { set.rows().len() as u64 } else { 1 };
            phases.extend((count as u64 * row_count > 0).then(|| (phase.clone(), count as u64 * row_count)));
        }
        let progress = Progress { total: phases.iter().map(|phase| phase.1).sum(), ..Progress::default() };
        Ok(Self {
            model,
            row_features: vec![0.0; examples.width()],
            examples,
            phases,
            iteration: 0,
            row_order: Vec::new(),
            rng: ChaCha8Rng::seed_from_u64(seed),
            progress,
        })
    }

    /// Presents at most `row_count` more rows.
    ///
    /// # Errors
    /// [`Error::Source`] for a run-time error.
    pub fn step(&mut self, row_count: u64) -> Result<(), Error> {
        for _ in 0..row_count {
            let Some(&(Phase { ref name, count, body }, total)) = self.phases.last() else { break };
            let counts_epochs = name.is_some();
            if self.iteration == 0 {
                self.progress.phase = name.clone().unwrap_or_else(|| "init".into());
            }
            self.model.board = None;
            match count {
                Some(_) => self.present_row(body, total, counts_epochs)?,
                None => drop(self.model.network.run_routine(body, [])?),
            }
            self.iteration += 1;
            self.progress.done += 1;
            if self.iteration == total {
                self.phases.pop();
                self.iteration = 0;
            }
        }
        Ok(())
    }

    fn present_row(&mut self, body: usize, total: u64, counts_epochs: bool) -> Result<(), Error> {
        let row_count = self.examples.row_count() as u64;
        let epoch = self.iteration / row_count;
        let position = self.iteration % row_count;
        if position == 0 {
            self.shuffle_rows(row_count as usize, counts_epochs);
        }
        let row = self.row_order[position as usize];
        self.examples.expand_row(row, &mut self.row_features);
        let output_count = self.model.preprocessor().target.as_ref().map_or(0, Target::width);
        let (t, class) = match &self.examples.targets {
            Targets::None => (RuntimeValue::from_floats(&[]), -1.0),
            Targets::Values(values) => (RuntimeValue::from_floats(&values[row * output_count..][..output_count]), -1.0),
            Targets::Classes(classes) => {
                let one_hot: Vec<f64> =
                    (0..output_count as u32).map(|class| f64::from(class == classes[row])).collect();
                (RuntimeValue::Vector(one_hot.into()), classes[row].into())
            }
        };
        let number = if counts_epochs { position } else { self.iteration };
        let numbers =
            [class, number as f64, epoch as f64, self.iteration as f64 / total as f64].map(RuntimeValue::Number);
        self.model.run_on_row(body, &self.row_features, [t].into_iter().chain(numbers))?;
        self.progress.epochs += u64::from(counts_epochs && position + 1 == row_count);
        Ok(())
    }

    /// Chooses an epoch's rows and their order.
    fn shuffle_rows(&mut self, row_count: usize, is_training: bool) {
        self.row_order = match &self.examples.weights {
            // Systematic sampling: evenly spaced points on the cumulative weights select each row in proportion to its
            // weight.
            Some(weights) if is_training => {
                let sums = weights
                    .iter()
                    .scan(0.0, |sum, &weight| Some(*sum + f64::from(weight)).inspect(|next| *sum = *next));
                let sums: Vec<f64> = sums.collect();
                let first: f64 = self.rng.random();
                let row_at = |sample_point: f64| sums.partition_point(|&sum| sum <= sample_point).min(row_count - 1);
                (0..row_count)
                    .map(|sample_point| row_at((first + sample_point as f64) * sums[row_count - 1] / row_count as f64))
                    .collect()
            }
            _ => (0..row_count).collect(),
        };
        self.row_order.shuffle(&mut self.rng);
        // Initialisation interleaves the classes, so that the first few rows include every class.
        if let (Targets::Classes(classes), false) = (&self.examples.targets, is_training) {
            let mut class_counts = vec![0; self.model.preprocessor().target.as_ref().map_or(0, Target::width)];
            let mut assign_rank = |&row: &usize| {
                class_counts[classes[row] as usize] += 1;
                (class_counts[classes[row] as usize], row)
            };
            let mut ranked_rows: Vec<_> = self.row_order.iter().map(&mut assign_rank).collect();
            ranked_rows.sort_by_key(|&(rank, _)| rank);
            self.row_order = ranked_rows.into_iter().map(|(_, row)| row).collect();
        }
    }

    /// Whether all phases have run.
    pub fn is_finished(&self) -> bool {
        self.phases.is_empty()
    }

    /// Returns the progress so far.
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Returns the current model, to apply it, read its layers or save it.
    pub fn model(&mut self) -> &mut Model {
        &mut self.model
    }

    /// Runs the remaining phases, and returns the model.
    ///
    /// # Errors
    /// [`Error::Source`] for a run-time error.
    pub fn finish(mut self) -> Result<Model, Error> {
        self.step(u64::MAX).map(|()| self.model)
    }
}
