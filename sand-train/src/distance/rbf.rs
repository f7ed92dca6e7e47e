//! RBF nets: joint gradient descent on the centres, widths and output layer.

use sand_data::Preprocessor;
use sand_kernels::training::{floats, floats_mut};
use sand_kernels::{Isa, LANES};
use sand_model::Model;
use sand_net::{Matrix, Net, NetError, Rbf};
use sand_spec::Line;
use serde::{Deserialize, Serialize};

use super::rbf_initialisation::initialise_net;
use super::reductions::Reduction;
use super::shards::ReductionSession;
use super::shuffle_rows;
use crate::backprop::{Batch, ExampleSource, Loss, Optimizer, Settings};
use crate::encoding::{decode, encode};
use crate::optimizer::{ADAM_BETAS, OptimizerState, StepBounds};
use crate::training::algorithm::{TrainingAlgorithm, TrainingInputs};
use crate::{Recipe, TrainError};

/// RPROP's smallest step, and its largest as a multiple of the current learning rate. Widths are trained as logarithms,
/// so the bound for weights would let one step multiply a width by e⁵⁰.
const MIN_RPROP_STEP: f32 = 1e-7;
const MAX_RPROP_STEP_FACTOR: f32 = 10.0;
const STATE_DESCRIPTION: &str = "the checkpoint";

pub(crate) struct RbfTraining {
    /// The input, unit and output counts.
    sizes: [usize; 3],
    initial_settings: Settings,
    learning_rate: f32,
    optimizer: OptimizerState,
    isa: Isa,
    training: ReductionSession,
    validation: Option<ReductionSession>,
}

/// The state in a checkpoint.
#[derive(Serialize, Deserialize)]
struct StoredState {
    parameters: Vec<f32>,
    learning_rate: f32,
    moments: [Vec<f32>; 2],
    beta_powers: [f64; 2],
}

/// The state in a checkpoint of version 1, where Adam's moments are means and not decayed sums.
#[derive(Deserialize)]
struct Version1State {
    parameters: Vec<f32>,
    learning_rate: f32,
    moments: Vec<[f32; 2]>,
    step_count: u64,
}

/// Lists the trained values in the order of [`Reduction::Gradient`]. A width is stored as its logarithm, which keeps
/// it positive.
pub(super) fn pack_parameters(rbf: &Rbf) -> Vec<f32> {
    let log_widths: Vec<f32> = rbf.widths().iter().map(|width| libm::logf(width.abs())).collect();
    [rbf.centres().values(), &log_widths, rbf.output().weights().values(), rbf.output().biases()].concat()
}

/// The inverse of [`pack_parameters`], for a net with these input, unit and output counts.
pub(super) fn unpack_net(sizes: [usize; 3], parameters: &[f32]) -> Result<Rbf, NetError> {
    let [input_count, unit_count, output_count] = sizes;
    let mut remaining = parameters.iter().copied();
    let mut take_values = |count: usize| remaining.by_ref().take(count).collect::<Vec<f32>>();
    let centres = Matrix::new(unit_count, input_count, take_values(unit_count * input_count))?;
    let widths = take_values(unit_count).into_iter().map(libm::expf).collect();
    let weights = Matrix::new(output_count, unit_count, take_values(output_count * unit_count))?;
    Rbf::new(centres, widths, weights, take_values(output_count))
}

/// Copies `values` into whole lines, padded with zeros.
fn pad_to_lines(values: &[f32]) -> Vec<Line> {
    let mut lines = vec![Line::default(); values.len().div_ceil(LANES)];
    floats_mut(&mut lines)[..values.len()].copy_from_slice(values);
    lines
}

/// Fills the unset options of `recipe` with the defaults, and returns them as settings.
fn resolve_settings(recipe: &mut Recipe, seed: u64) -> Settings {
    let is_full_batch = recipe.batch.is_none_or(|batch| batch == Batch::All);
    let optimizer = *recipe.optimizer.get_or_insert(if is_full_batch { Optimizer::Rprop } else { Optimizer::Adam });
    let is_rprop = optimizer == Optimizer::Rprop;
    Settings {
        optimizer,
        learning_rate: *recipe.learning_rate.get_or_insert(if is_rprop { 0.003 } else { 0.001 }),
        momentum: recipe.resolve_momentum(),
        weight_decay: recipe.resolve_weight_decay(1e-5),
        batch: *recipe.batch.get_or_insert(if is_rprop { Batch::All } else { Batch::Rows(256) }),
        loss: Loss::SquaredError,
        seed,
    }
}

impl RbfTraining {
    pub fn new(inputs: TrainingInputs) -> Result<Self, TrainError> {
        let TrainingInputs { recipe, initial_net, output_count, training, validation, pool, context } = inputs;
        let settings = resolve_settings(recipe, context.seed);
        settings.check()?;
        let row_count = training.row_count();
        let mut training = ReductionSession::open(training, pool, &context.devices)?;
        let validation = validation.map(|subset| ReductionSession::open(subset, pool, &context.devices)).transpose()?;
        let net = match initial_net {
            Some(Net::Rbf(net)) => net,
            _ => {
                let default_unit_count = (2 * row_count.isqrt()).max(3 * output_count).min(256).min(row_count);
                let unit_count = recipe.hidden.iter().flatten().next().copied().unwrap_or(default_unit_count);
                recipe.hidden = Some(vec![unit_count]);
                initialise_net(&mut training, unit_count, output_count, context)?
            }
        };
        Ok(Self {
            sizes: [net.centres().columns(), net.centres().rows(), net.output().outputs()],
            initial_settings: settings,
            learning_rate: settings.learning_rate,
            optimizer: OptimizerState::new(pad_to_lines(&pack_parameters(&net))),
            isa: context.devices.isa(),
            training,
            validation,
        })
    }

    fn build_net(&self) -> Result<Net, NetError> {
        unpack_net(self.sizes, floats(&self.optimizer.parameters)).map(Net::from)
    }

    fn parameter_count(&self) -> usize {
        let [input_count, unit_count, output_count] = self.sizes;
        unit_count * (input_count + 1 + output_count) + output_count
    }

    /// Pads stored `values`, which must be one for each parameter.
    fn import_vector(&self, values: &[f32]) -> Result<Vec<Line>, TrainError> {
        (values.len() == self.parameter_count())
            .then(|| pad_to_lines(values))
            .ok_or(TrainError::Malformed(STATE_DESCRIPTION))
    }

    fn import_state(&mut self, state: StoredState) -> Result<(), TrainError> {
        let parameters = self.import_vector(&state.parameters)?;
        let moments = [self.import_vector(&state.moments[0])?, self.import_vector(&state.moments[1])?];
        self.optimizer = OptimizerState { parameters, moments, beta_powers: state.beta_powers };
        self.learning_rate = state.learning_rate;
        Ok(())
    }

    /// Takes one step on `rows`, or on all rows if that is `None`. Returns their mean loss before the step.
    fn take_step(&mut self, rows: Option<&[u32]>, epoch_index: u64) -> Result<f64, TrainError> {
        let mut means = self.training.reduce(Reduction::Gradient, self.build_net()?, rows)?;
        let [input_count, unit_count, output_count] = self.sizes;
        let parameters = floats(&self.optimizer.parameters);
        // Only the output weights decay.
        let output_weights = unit_count * (input_count + 1)..means.values.len() - output_count;
        for (derivative, weight) in means.values[output_weights.clone()].iter_mut().zip(&parameters[output_weights]) {
            *derivative += f64::from(self.initial_settings.weight_decay * weight);
        }
        let gradient = pad_to_lines(&Vec::from_iter(means.values.iter().map(|&value| value as f32)));
        let settings = Settings { learning_rate: self.learning_rate, ..self.initial_settings };
        let step_bounds = StepBounds { min: MIN_RPROP_STEP, max: MAX_RPROP_STEP_FACTOR * self.learning_rate };
        self.optimizer.apply_gradient(self.isa, &settings, step_bounds, &gradient);
        let diverged =
            TrainError::Diverged { epoch: epoch_index + 1, learning_rate: self.initial_settings.learning_rate };
        self.build_net().map(|_| means.loss).map_err(|_| diverged)
    }
}

impl TrainingAlgorithm for RbfTraining {
    fn settings(&self) -> Option<Settings> {
        Some(self.initial_settings)
    }

    fn run_epoch(&mut self, epoch_index: u64) -> Result<f64, TrainError> {
        let Batch::Rows(batch_size) = self.initial_settings.batch else { return self.take_step(None, epoch_index) };
        let order = shuffle_rows(self.training.patterns().row_count(), self.initial_settings.seed, epoch_index);
        let batches = order.chunks(batch_size);
        batches.map(|rows| Ok(rows.len() as f64 / order.len() as f64 * self.take_step(Some(rows), epoch_index)?)).sum()
    }

    fn compute_training_loss(&mut self) -> Result<f64, TrainError> {
        Ok(self.training.reduce(Reduction::Loss, self.build_net()?, None)?.loss)
    }

    fn compute_validation_loss(&mut self) -> Result<Option<f64>, TrainError> {
        let net = self.build_net()?;
        self.validation.as_mut().map(|session| Ok(session.reduce(Reduction::Loss, net, None)?.loss)).transpose()
    }

    fn scale_learning_rate(&mut self, factor: f32) -> Result<(), TrainError> {
        self.learning_rate *= factor;
        Ok(())
    }

    fn save_weights(&self) -> Vec<u8> {
        encode(&&floats(&self.optimizer.parameters)[..self.parameter_count()])
    }

    fn restore_weights(&mut self, weights: &[u8]) -> Result<(), TrainError> {
        self.optimizer.parameters = self.import_vector(&decode::<Vec<f32>>(weights, STATE_DESCRIPTION)?)?;
        Ok(())
    }

    fn save_state(&self) -> Vec<u8> {
        let export_vector = |lines: &Vec<Line>| floats(lines)[..self.parameter_count()].to_vec();
        encode(&StoredState {
            parameters: export_vector(&self.optimizer.parameters),
            learning_rate: self.learning_rate,
            moments: self.optimizer.moments.each_ref().map(export_vector),
            beta_powers: self.optimizer.beta_powers,
        })
    }

    fn restore_state(&mut self, state: &[u8]) -> Result<(), TrainError> {
        self.import_state(decode(state, STATE_DESCRIPTION)?)
    }

    fn restore_version1_state(&mut self, state: &[u8]) -> Result<(), TrainError> {
        let Version1State { parameters, learning_rate, moments, step_count } = decode(state, STATE_DESCRIPTION)?;
        let is_adam = self.initial_settings.optimizer == Optimizer::Adam;
        let moments = [0, 1].map(|index| {
            let divisor = if is_adam { 1.0 - ADAM_BETAS[index] } else { 1.0 };
            moments.iter().map(|pair| pair[index] / divisor).collect()
        });
        let beta_powers = ADAM_BETAS.map(|beta| libm::pow(beta.into(), step_count as f64));
        self.import_state(StoredState { parameters, learning_rate, moments, beta_powers })
    }

    fn build_model(&self, preprocessor: Preprocessor) -> Result<Model, TrainError> {
        Ok(Model::trained(self.build_net()?, preprocessor)?)
    }

    fn cycles(&self) -> u64 {
        self.training.cycles + self.validation.as_ref().map_or(0, |session| session.cycles)
    }

    fn remote_worker_count(&self) -> usize {
        self.training.remote_worker_count()
    }
}
