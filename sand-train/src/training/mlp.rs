//! Multilayer perceptrons: their default settings, and backpropagation as a [`TrainingAlgorithm`].

use sand_data::{Preprocessor, Target};
use sand_model::Model;
use sand_net::{Activation, Mlp, Net};

use super::algorithm::{TrainingAlgorithm, TrainingInputs};
use crate::TrainError;
use crate::backprop::{Batch, ExampleSource, Loss, Optimizer, QuantisedRows, Settings, Trainer, create_initial_net};
use crate::pool::Threads;
use crate::split::Split;

const DEFAULT_HIDDEN_UNIT_COUNT: usize = 128;
/// With more rows than this, the Parker-style rule converges sooner with mini-batches.
const MAX_PARKER_FULL_BATCH_SIZE: usize = 2048;
/// The default learning rate is divided by this for a net that has already been trained.
const FINE_TUNING_DIVISOR: f32 = 3.0;

pub(super) struct MlpTraining {
    trainer: Trainer,
    validation_rows: Option<QuantisedRows>,
    initial_settings: Settings,
}

impl MlpTraining {
    pub fn new(mut inputs: TrainingInputs) -> Result<Self, TrainError> {
        let TrainingInputs { pool, context, training, .. } = inputs;
        if inputs.recipe.stop_error.is_some() {
            inputs.recipe.loss.get_or_insert(Loss::SquaredError);
        }
        let net = match &inputs.initial_net {
            Some(Net::Mlp(net)) => net.clone(),
            _ => create_random_net(&mut inputs)?,
        };
        let settings = resolve_settings(&mut inputs, &net);
        let batch_pool = if context.split == Split::Batch { pool } else { &Threads::ONE };
        let mut trainer = Trainer::new(&net, &settings, &training, batch_pool, &context.devices)?;
        if context.split == Split::Layer {
            trainer.split_layer(pool, &context.devices)?;
        }
        let validation_rows = inputs.validation.map(|subset| trainer.quantise_rows(&subset)).transpose()?;
        Ok(Self { trainer, validation_rows, initial_settings: settings })
    }
}

fn create_random_net(inputs: &mut TrainingInputs) -> Result<Mlp, TrainError> {
    let recipe = &mut *inputs.recipe;
    let hidden_sizes = recipe.hidden.get_or_insert(vec![DEFAULT_HIDDEN_UNIT_COUNT]);
    let sizes = [&[inputs.training.feature_count()], &hidden_sizes[..], &[inputs.output_count]].concat();
    let has_sigmoid_outputs = inputs.training.has_classes() && recipe.loss == Some(Loss::SquaredError);
    let output_activation = if has_sigmoid_outputs { Activation::Sigmoid } else { Activation::Identity };
    create_initial_net(
        &sizes,
        recipe.activation.get_or_insert(Activation::Relu),
        &output_activation,
        inputs.context.seed,
    )
}

fn get_output_activation(net: &Mlp) -> &Activation {
    net.layers()[net.layers().len() - 1].activation()
}

/// Fills the recipe's unset options with the defaults for `net` and the row count, and returns them as settings.
fn resolve_settings(inputs: &mut TrainingInputs, net: &Mlp) -> Settings {
    let recipe = &mut *inputs.recipe;
    let row_count = inputs.training.row_count();
    let optimizer = *recipe.optimizer.get_or_insert_default();
    let batch = *recipe.batch.get_or_insert(match optimizer {
        Optimizer::Rprop => Batch::All,
        Optimizer::Parker if row_count <= MAX_PARKER_FULL_BATCH_SIZE => Batch::All,
        _ => Batch::Rows((row_count / 64).next_power_of_two().clamp(32, 512)),
    });
    let batch_size = batch.resolve_size(row_count);
    // Gradient noise falls with the square root of the batch size, so the step can grow by the same factor.
    let batch_factor = (batch_size as f32 / 32.0).sqrt().min(3.0);
    let max_fan_in = net.layers().iter().map(|layer| layer.inputs()).max().unwrap_or(1);
    let width_factor = (max_fan_in as f32 / DEFAULT_HIDDEN_UNIT_COUNT as f32).max(1.0);
    let default_rate = match optimizer {
        Optimizer::Sgd => 0.01 * batch_factor / width_factor.sqrt(),
        Optimizer::Rprop => 0.01 / width_factor,
        // A mini-batch's minimum differs from the whole set's, and momentum accumulates about ten steps towards it.
        Optimizer::Parker if batch_size < row_count => (0.02 * (batch_size as f32).sqrt()).min(0.5),
        Optimizer::Parker => 1.0,
        Optimizer::Adam => 0.003 * batch_factor / width_factor.sqrt(),
    };
    let default_rate = default_rate / if inputs.initial_net.is_some() { FINE_TUNING_DIVISOR } else { 1.0 };
    let supports_cross_entropy = inputs.training.has_classes()
        && matches!(get_output_activation(net), Activation::Identity | Activation::Sigmoid);
    Settings {
        optimizer,
        batch,
        learning_rate: *recipe.learning_rate.get_or_insert(default_rate),
        momentum: recipe.resolve_momentum(),
        // A fixed prior on the weights, whose share in the mean loss falls with the row count.
        weight_decay: recipe.resolve_weight_decay(0.1 / row_count as f32),
        loss: *recipe.loss.get_or_insert(if supports_cross_entropy { Loss::CrossEntropy } else { Loss::SquaredError }),
        seed: inputs.context.seed,
    }
}

impl TrainingAlgorithm for MlpTraining {
    fn settings(&self) -> Option<Settings> {
        Some(self.initial_settings)
    }

    fn run_epoch(&mut self, _epoch_index: u64) -> Result<f64, TrainError> {
        self.trainer.run_epoch()
    }

    fn compute_training_loss(&mut self) -> Result<f64, TrainError> {
        let rows = self.trainer.training_rows();
        self.trainer.compute_loss(&rows)
    }

    fn compute_validation_loss(&mut self) -> Result<Option<f64>, TrainError> {
        self.validation_rows.as_ref().map(|rows| self.trainer.compute_loss(rows)).transpose()
    }

    fn scale_learning_rate(&mut self, factor: f32) -> Result<(), TrainError> {
        self.trainer.set_learning_rate(self.trainer.settings().learning_rate * factor)
    }

    fn save_weights(&self) -> Vec<u8> {
        self.trainer.save_weights()
    }

    fn restore_weights(&mut self, weights: &[u8]) -> Result<(), TrainError> {
        self.trainer.restore_weights(weights)
    }

    fn save_state(&self) -> Vec<u8> {
        self.trainer.save_state()
    }

    fn restore_state(&mut self, state: &[u8]) -> Result<(), TrainError> {
        self.trainer.restore_state(state)
    }

    fn build_model(&self, preprocessor: Preprocessor) -> Result<Model, TrainError> {
        let net = self.trainer.build_net()?;
        Ok(match (&preprocessor.target, get_output_activation(&net)) {
            // A single tanh output is not a probability: its class threshold is zero.
            (Some(Target::Classes { labels, .. }), Activation::Tanh) if net.outputs() == 1 => {
                Model::new(net).with_labels(labels.clone())?.with_preprocessor(preprocessor)?
            }
            _ => Model::trained(net, preprocessor)?,
        })
    }

    fn cycles(&self) -> u64 {
        self.trainer.counters().cycles
    }

    fn remote_worker_count(&self) -> usize {
        self.trainer.remote_worker_count()
    }
}
