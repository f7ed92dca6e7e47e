//! The epoch loop of backpropagation: shuffles the rows, obtains each batch's gradient and applies the steps.

use std::sync::Arc;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use sand_driver::{Counters, DeviceFactory};
use sand_net::{Activation, Layer, Mlp};
use sand_spec::Line;

use super::board_pass::BoardPass;
use super::input_scaling::InputScaling;
use super::parker::CurvatureAverages;
use super::plan::{BackpropPlan, NetOutline};
use super::schedule::{StepStage, list_step_stages};
use super::shards::{ShardJob, ShardRequest, ShardSession};
use super::split::SplitLayer;
use super::tangents::BatchTotals;
use super::{ExampleSource, Loss, Optimizer, QuantisedRows, Settings};
use crate::TrainError;
use crate::optimizer::OptimizerState;
use crate::pool::Pool;

/// Training has diverged if an epoch's loss exceeds this multiple of both the first batch's loss and the output count.
const DIVERGENCE_FACTOR: f64 = 1000.0;

const NO_TARGETS: &str = "there are no rows with a target to train on";

/// Trains one MLP by backpropagation.
pub struct Trainer {
    pub(super) plan: Arc<BackpropPlan>,
    pub(super) settings: Settings,
    pub(super) optimizer: OptimizerState,
    pub(super) curvature_averages: CurvatureAverages,
    pub(super) pass: BoardPass,
    pub(super) epoch_count: u64,
    /// The epoch loss above which training has diverged; zero before the first batch.
    pub(super) loss_limit: f64,
    pub(super) counters: Counters,
    pub(super) input_scaling: InputScaling,
    pub(super) rows: QuantisedRows,
    row_order: Vec<u32>,
    /// The current batch's gradient; empty if every batch is one chunk, whose gradient is applied immediately.
    pub(super) gradient: Vec<Line>,
    pub(super) shards: ShardSession,
    /// A split first layer between epochs. During an epoch, `pass` owns it.
    pub(super) idle_split_layer: Option<Box<SplitLayer>>,
    /// With a split first layer, one shard's gradient of the other layers.
    pub(super) shard_gradient: Vec<Line>,
}

struct StepOutcome {
    /// The weighted sum of the batch's losses.
    loss: f64,
    /// False if a parameter has diverged.
    is_in_range: bool,
}

impl Trainer {
    /// Starts from `net`, for example from [`create_initial_net`](super::create_initial_net), and keeps a 16-bit copy
    /// of `examples`. `pool` runs the shards of large batches. `devices` opens the boards, and is asked for larger
    /// memories than its default if the net needs them.
    ///
    /// # Errors
    /// If a setting is out of range, the examples do not match the net, or a board cannot be opened.
    pub fn new(
        net: &Mlp,
        settings: &Settings,
        examples: &dyn ExampleSource,
        pool: &dyn Pool,
        devices: &DeviceFactory,
    ) -> Result<Self, TrainError> {
        settings.check()?;
        if examples.row_count() == 0 {
            return Err(TrainError::invalid(NO_TARGETS));
        }
        let plan = Arc::new(BackpropPlan::new(NetOutline {
            sizes: [net.inputs()].into_iter().chain(net.layers().iter().map(Layer::outputs)).collect(),
            activations: net.layers().iter().map(|layer| layer.activation().clone()).collect(),
            loss: settings.loss,
            has_classes: examples.has_classes(),
            batch_size: settings.batch.resolve_size(examples.row_count()),
            is_second_order: settings.optimizer == Optimizer::Parker,
        })?);
        let stores_gradient = plan.outline.batch_size > plan.chunk_size() || plan.outline.is_second_order;
        let input_scaling = InputScaling::new(net, examples)?;
        let rows = QuantisedRows::new(&plan, &input_scaling.quantiser, devices.isa(), examples)?;
        if !rows.has_targets() {
            return Err(TrainError::invalid(NO_TARGETS));
        }
        let optimizer = OptimizerState::new(input_scaling.pack_parameters(&plan, net));
        let mut pass = BoardPass::new(plan.clone(), devices)?;
        if !pass.set_parameters(&optimizer.parameters) {
            return Err(TrainError::invalid("the net's weights are too large to train: some exceed 10¹²"));
        }
        let job = ShardJob { plan: plan.clone(), rows: rows.clone(), devices: devices.clone() };
        Ok(Self {
            settings: *settings,
            optimizer,
            curvature_averages: CurvatureAverages::default(),
            pass,
            epoch_count: 0,
            loss_limit: 0.0,
            counters: Counters::default(),
            input_scaling,
            row_order: Vec::new(),
            gradient: if stores_gradient { plan.allocate_parameters() } else { Vec::new() },
            shards: ShardSession::open(job, pool)?,
            idle_split_layer: None,
            shard_gradient: Vec::new(),
            rows,
            plan,
        })
    }

    /// Runs one pass over the rows. Returns the mean of their losses, each taken before its batch's step.
    ///
    /// # Errors
    /// [`TrainError::Diverged`], or the failure of a board or a host. The trainer is then unusable until
    /// [`restore_state`](Self::restore_state).
    pub fn run_epoch(&mut self) -> Result<f64, TrainError> {
        let mut row_order = std::mem::take(&mut self.row_order);
        row_order.clear();
        row_order.extend(0..self.rows.len() as u32);
        if self.plan.outline.batch_size < row_order.len() {
            let mut random = ChaCha8Rng::seed_from_u64(self.settings.seed);
            // Stream 0 of the same seed generates the initial weights.
            random.set_stream(self.epoch_count.wrapping_add(1));
            row_order.shuffle(&mut random);
        }
        let diverged = TrainError::Diverged { epoch: self.epoch_count + 1, learning_rate: self.settings.learning_rate };
        let Some(total_loss) = self.run_with_split_layer(|trainer| trainer.run_batches(&row_order))? else {
            return Err(diverged);
        };
        self.counters += self.pass.take_counters();
        self.epoch_count += 1;
        self.row_order = row_order;
        let loss = total_loss / self.rows.len() as f64;
        if loss <= self.loss_limit { Ok(loss) } else { Err(diverged) }
    }

    /// Takes a step for each batch of `row_order`. Returns the sum of the losses, or `None` if a step diverges.
    fn run_batches(&mut self, row_order: &[u32]) -> Result<Option<f64>, TrainError> {
        let mut total_loss = 0.0;
        let mut batches = row_order.chunks(self.plan.outline.batch_size).peekable();
        while let Some(batch) = batches.next() {
            self.rows.prefetch(self.pass.isa, batches.peek().copied().unwrap_or_default());
            let outcome = self.take_step(batch)?;
            total_loss += outcome.loss;
            if self.loss_limit == 0.0 {
                let first_loss = total_loss / batch.len() as f64;
                self.loss_limit = DIVERGENCE_FACTOR * first_loss.max(self.plan.output_count() as f64);
            }
            if !(outcome.is_in_range && total_loss.is_finite()) {
                return Ok(None);
            }
        }
        Ok(Some(total_loss))
    }

    /// Takes one step on `batch` by executing its [`StepStage`]s.
    fn take_step(&mut self, batch: &[u32]) -> Result<StepOutcome, TrainError> {
        let mut outcome = StepOutcome { loss: 0.0, is_in_range: true };
        let mut curvature = BatchTotals::default();
        for &stage in list_step_stages(&self.plan, batch.len()) {
            match stage {
                StepStage::TrainChunk => {
                    let mut step = self.optimizer.begin_step(&self.settings);
                    outcome.loss = self.pass.train_chunk(&self.rows, batch, &mut step)?;
                    outcome.is_in_range &= step.is_in_range;
                }
                StepStage::SetDirection(vector) => outcome.is_in_range &= self.set_direction(vector),
                StepStage::Evaluate(request @ ShardRequest::Gradient) => {
                    outcome.loss = self.evaluate_batch(request, batch)?.loss
                }
                StepStage::Evaluate(request @ ShardRequest::Curvature) => {
                    curvature = self.evaluate_batch(request, batch)?
                }
                StepStage::AddWeightDecay => self.add_weight_decay(),
                StepStage::ScaleGradient => self.scale_gradient(curvature, batch.len()),
                StepStage::ApplyGradient => {
                    let mut step = self.optimizer.begin_step(&self.settings);
                    self.pass.apply_gradient(&self.gradient, &mut step);
                    outcome.is_in_range &= step.is_in_range;
                }
            }
        }
        Ok(outcome)
    }

    /// Evaluates `request` for `batch` on the split layer's nodes, the pool or the local board. A gradient is written
    /// to `self.gradient`.
    pub(super) fn evaluate_batch(&mut self, request: ShardRequest, batch: &[u32]) -> Result<BatchTotals, TrainError> {
        if self.pass.split_layer.is_some() {
            return self.evaluate_batch_on_nodes(request, batch);
        }
        let Self { plan, pass, rows, gradient, counters, .. } = self;
        if plan.count_shards(batch.len()) > 1 {
            return self.shards.evaluate_batch(request, pass, batch, gradient, counters);
        }
        match request {
            ShardRequest::Gradient => {
                let loss = pass.compute_gradient(rows, batch, batch.len(), gradient)?;
                Ok(BatchTotals { loss, ..BatchTotals::default() })
            }
            // The activities of the gradient's forward pass are still valid.
            ShardRequest::Curvature if batch.len() <= plan.chunk_size() => Ok(pass.add_curvature(batch.len(), 0.0)),
            ShardRequest::Curvature => pass.compute_curvature(rows, batch),
        }
    }

    /// The number of completed epochs.
    pub fn epoch_count(&self) -> u64 {
        self.epoch_count
    }

    /// The settings, with the current learning rate.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Sets the learning rate of later steps. RPROP uses it only for its initial steps.
    ///
    /// # Errors
    /// Unless `learning_rate` is finite and above 0.
    pub fn set_learning_rate(&mut self, learning_rate: f32) -> Result<(), TrainError> {
        let settings = Settings { learning_rate, ..self.settings };
        settings.check().map(|()| self.settings = settings)
    }

    /// A shared handle to the training rows.
    pub fn training_rows(&self) -> QuantisedRows {
        self.rows.clone()
    }

    /// Quantises other rows, such as a validation set, for [`compute_loss`](Self::compute_loss) and
    /// [`compute_outputs`](Self::compute_outputs).
    ///
    /// # Errors
    /// If `examples` do not match the net.
    pub fn quantise_rows(&self, examples: &dyn ExampleSource) -> Result<QuantisedRows, TrainError> {
        QuantisedRows::new(&self.plan, &self.input_scaling.quantiser, self.pass.isa, examples)
    }

    /// Runs `rows` on the board and returns their weighted mean loss, without the weight decay term.
    ///
    /// # Errors
    /// If `rows` is empty, has no targets or was quantised for another net, or if the board fails.
    pub fn compute_loss(&mut self, rows: &QuantisedRows) -> Result<f64, TrainError> {
        if rows.is_empty() || !rows.has_targets() {
            return Err(TrainError::invalid("a loss needs at least one row with targets"));
        }
        let total_loss = self.pass.compute_loss(rows, &self.list_row_indices(rows)?)?;
        self.counters += self.pass.take_counters();
        Ok(total_loss / rows.len() as f64)
    }

    /// Runs `rows` on the board and returns the net's outputs, row-major and before any softmax.
    ///
    /// # Errors
    /// If `rows` was quantised for another net, or if the board fails.
    pub fn compute_outputs(&mut self, rows: &QuantisedRows) -> Result<Vec<f32>, TrainError> {
        let mut outputs = self.pass.compute_outputs(rows, &self.list_row_indices(rows)?)?;
        self.counters += self.pass.take_counters();
        let board_omits_sigmoid = self.settings.loss == Loss::CrossEntropy
            && self.plan.outline.activations.last() == Some(&Activation::Sigmoid);
        if board_omits_sigmoid {
            outputs.iter_mut().for_each(|output| *output = Activation::Sigmoid.evaluate((*output).into()) as f32);
        }
        Ok(outputs)
    }

    fn list_row_indices(&self, rows: &QuantisedRows) -> Result<Vec<u32>, TrainError> {
        if !rows.matches_plan(&self.plan) {
            return Err(TrainError::invalid("`rows` was quantised for a net with another input or output count"));
        }
        Ok((0..rows.len() as u32).collect())
    }

    /// Builds a float net from the current weights.
    ///
    /// # Errors
    /// If a weight is not finite, which only follows divergence.
    pub fn build_net(&self) -> Result<Mlp, TrainError> {
        self.input_scaling.unpack_net(&self.plan, &self.optimizer.parameters)
    }

    /// The sum of all boards' counters. Only `bus_words` depends on the number of boards.
    pub fn counters(&self) -> Counters {
        self.counters
    }

    /// The number of other hosts whose results were used.
    pub fn remote_worker_count(&self) -> usize {
        let node_count = self.idle_split_layer.as_ref().map_or(0, |layer| layer.remote_worker_count());
        self.shards.remote_worker_count().max(node_count)
    }
}
