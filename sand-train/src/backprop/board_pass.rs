//! The forward pass of a chunk of rows on one board, and its backward pass on the host.

use std::sync::Arc;

use sand_driver::training::{StagingBuffers, TrainingBoard};
use sand_driver::{Counters, DeviceFactory};
use sand_kernels::training::{
    Backward, Destination, Gradient, OutputCurvature, OutputDeltas, Quantise, Scratch, Update,
};
use sand_kernels::{Dequantiser, Isa};
use sand_spec::{Layout, Line};

use super::QuantisedRows;
use super::plan::BackpropPlan;
use super::split::SplitLayer;
use super::tangents::{BatchTotals, Tangents};
use crate::TrainError;
use crate::optimizer::OptimizerStep;
use crate::row_table::ExpansionBuffer;
use crate::split::commands::{GradientAction, ParameterVector};

/// Where the whole net's gradient goes.
pub(super) enum GradientSink<'a, 'b> {
    Replace(&'a mut [Line]),
    Add(&'a mut [Line]),
    /// It is applied immediately and never stored.
    Update(&'a mut OptimizerStep<'b>),
}

impl GradientSink<'_, '_> {
    fn action(&self) -> GradientAction {
        match self {
            Self::Replace(_) => GradientAction::Replace,
            Self::Add(_) => GradientAction::Add,
            Self::Update(_) => GradientAction::Update,
        }
    }
}

/// A board, and the host's buffers for backpropagation on it.
pub(super) struct BoardPass {
    plan: Arc<BackpropPlan>,
    board: TrainingBoard,
    pub isa: Isa,
    /// Whether the board holds the current weight image.
    is_image_loaded: bool,
    expansion_buffer: ExpansionBuffer,
    /// The row weights and targets of the current chunk.
    targets: Vec<Line>,
    /// The deltas of the current layer and of the layer before it.
    deltas: [Vec<Line>; 2],
    tangents: Tangents,
    scratch: Scratch,
    /// The first layer, during an epoch in which it is distributed over nodes.
    pub split_layer: Option<Box<SplitLayer>>,
}

impl BoardPass {
    pub fn new(plan: Arc<BackpropPlan>, devices: &DeviceFactory) -> Result<Self, TrainError> {
        // The gradient kernel reads blocks in pairs.
        let block_count = plan.chunk_block_count().next_multiple_of(2);
        Ok(Self {
            board: TrainingBoard::open(devices, plan.board.clone())?,
            isa: devices.isa(),
            is_image_loaded: false,
            expansion_buffer: ExpansionBuffer::default(),
            targets: vec![Line::default(); block_count * plan.target_lanes()],
            deltas: plan.allocate_deltas(block_count),
            tangents: Tangents::new(&plan),
            scratch: Scratch::new(&plan.shapes),
            split_layer: None,
            plan,
        })
    }

    /// The index of the first layer whose weights are on this board.
    pub fn first_local_layer(&self) -> usize {
        self.split_layer.is_some().into()
    }

    /// Writes the weight image to `images`, followed by the direction image of a second-order job.
    pub fn export_images(&mut self, images: &mut [Line]) {
        let (weights, direction) = images.split_at_mut(self.plan.board.image_lines());
        weights.copy_from_slice(self.board.staging_buffers().image);
        direction.copy_from_slice(&self.tangents.direction);
    }

    /// Takes the `images` that another pass has [exported](Self::export_images).
    pub fn import_images(&mut self, images: &[Line]) {
        let (weights, direction) = images.split_at(self.plan.board.image_lines());
        self.is_image_loaded = false;
        self.board.staging_buffers().image.copy_from_slice(weights);
        self.tangents.direction.copy_from_slice(direction);
    }

    /// Sets the direction of Hessian-vector products to `factor * values`. `vector` tells the nodes of a split layer
    /// which of their vectors that is. Returns whether the values are within range.
    pub fn set_direction(&mut self, factor: f32, vector: ParameterVector, values: &[Line]) -> bool {
        if let Some(split_layer) = &mut self.split_layer {
            split_layer.set_direction(factor, vector);
        }
        let first_layer = self.first_local_layer();
        self.tangents.set_direction(&self.plan, self.isa, factor, values, first_layer, &mut self.scratch)
    }

    /// Returns the squared norm of the direction. It is valid once a curvature has been measured along it.
    pub fn measure_direction_norm(&mut self) -> f64 {
        self.tangents.compute_squared_norm(&self.plan, self.isa, self.split_layer.as_deref())
    }

    /// Quantises `parameters` into the weight image. Returns whether they are within range.
    pub fn set_parameters(&mut self, parameters: &[Line]) -> bool {
        let Self { plan, board, isa, scratch, .. } = self;
        self.is_image_loaded = false;
        plan.shapes.iter().enumerate().all(|(layer, &shape)| {
            let image = plan.board.image(layer, board.staging_buffers().image);
            isa.run(Quantise { shape, parameters: &parameters[plan.layer_lines(layer)], image, scratch })
        })
    }

    /// Returns the board's counters since the last call.
    pub fn take_counters(&mut self) -> Counters {
        self.board.take_counters()
    }

    /// Returns the weighted sum of the losses of the rows at `indices`.
    pub fn compute_loss(&mut self, rows: &QuantisedRows, indices: &[u32]) -> Result<f64, TrainError> {
        let mut loss = 0.0;
        for chunk in indices.chunks(self.plan.chunk_size()) {
            self.run_forward(rows, chunk, self.plan.shapes.len() - 1)?;
            loss += self.compute_output_deltas(chunk.len(), 0.0);
        }
        Ok(loss)
    }

    /// Returns the board's outputs for the rows at `indices`, row-major.
    pub fn compute_outputs(&mut self, rows: &QuantisedRows, indices: &[u32]) -> Result<Vec<f32>, TrainError> {
        let output_count = self.plan.output_count();
        let chunk_size = self.plan.chunk_size();
        let layer_count = self.plan.shapes.len();
        let dequantiser = Dequantiser::new(&vec![1.0; output_count], &vec![0.0; output_count]);
        let mut outputs = vec![0.0; indices.len() * output_count];
        for (chunk, outputs) in indices.chunks(chunk_size).zip(outputs.chunks_mut(chunk_size * output_count)) {
            self.run_forward(rows, chunk, layer_count - 1)?;
            let words = self.plan.board.activities(layer_count, chunk.len(), self.board.staging_buffers().activities);
            dequantiser.dequantise(self.isa, words.lines, Layout::Interleaved, outputs);
        }
        Ok(outputs)
    }

    /// Writes the contribution of the rows at `indices` to the mean `gradient` of a batch of `batch_size` rows.
    /// Returns the sum of their losses.
    pub fn compute_gradient(
        &mut self,
        rows: &QuantisedRows,
        indices: &[u32],
        batch_size: usize,
        gradient: &mut [Line],
    ) -> Result<f64, TrainError> {
        let mut loss = 0.0;
        for (chunk_index, chunk) in indices.chunks(self.plan.chunk_size()).enumerate() {
            let sink = if chunk_index == 0 { GradientSink::Replace(gradient) } else { GradientSink::Add(gradient) };
            loss += self.backpropagate(rows, chunk, batch_size, sink)?;
        }
        Ok(loss)
    }

    /// Measures the curvature of the rows at `indices` along the direction.
    pub fn compute_curvature(&mut self, rows: &QuantisedRows, indices: &[u32]) -> Result<BatchTotals, TrainError> {
        let mut totals = BatchTotals::default();
        for chunk in indices.chunks(self.plan.chunk_size()) {
            self.run_forward(rows, chunk, 0)?;
            totals += self.add_curvature(chunk.len(), 0.0);
        }
        Ok(totals)
    }

    /// Measures the curvature of the last forward pass along the direction, and adds `factor` times the predicted
    /// change of the output deltas to them.
    pub fn add_curvature(&mut self, pattern_count: usize, factor: f32) -> BatchTotals {
        let Self { plan, board, isa, targets, deltas: [deltas, _], tangents, scratch, split_layer, .. } = self;
        let mut buffers = board.staging_buffers();
        let tangent_square =
            tangents.propagate(plan, *isa, &mut buffers, pattern_count, split_layer.as_deref(), scratch);
        let curvature = isa.run(OutputCurvature {
            objective: plan.objective,
            outputs: plan.board.activities(plan.shapes.len(), pattern_count, buffers.activities),
            target_kind: plan.target_kind,
            targets,
            tangents: tangents.output_tangents(),
            factor,
            deltas,
        });
        BatchTotals { loss: 0.0, curvature, tangent_square }
    }

    /// Applies `step` for a `batch` of at most one chunk, without storing the gradient. Returns the sum of its losses.
    pub fn train_chunk(
        &mut self,
        rows: &QuantisedRows,
        batch: &[u32],
        step: &mut OptimizerStep,
    ) -> Result<f64, TrainError> {
        self.backpropagate(rows, batch, batch.len(), GradientSink::Update(step))
    }

    /// Applies `step` with a stored `gradient`.
    pub fn apply_gradient(&mut self, gradient: &[Line], step: &mut OptimizerStep) {
        if let Some(split_layer) = &mut self.split_layer {
            split_layer.apply_gradient();
        }
        let first_layer = self.first_local_layer();
        let Self { plan, board, isa, scratch, .. } = self;
        self.is_image_loaded = false;
        for (layer, &shape) in plan.shapes.iter().enumerate().skip(first_layer) {
            let lines = plan.layer_lines(layer);
            let update = step.select_layer(lines.clone(), plan.board.image(layer, board.staging_buffers().image));
            step.is_in_range &= isa.run(Update { shape, gradient: &gradient[lines], update, scratch });
        }
    }

    /// Runs `chunk` on the board, and reads back the outputs of `first_read_layer` and all later layers.
    fn run_forward(&mut self, rows: &QuantisedRows, chunk: &[u32], first_read_layer: usize) -> Result<(), TrainError> {
        if let Some(split_layer) = &mut self.split_layer {
            let image = self.plan.board.image(0, self.board.staging_buffers().image);
            let sums = split_layer.run_forward(chunk, &mut self.targets, image)?;
            self.board.load_image(1)?;
            return Ok(self.board.forward_from_sums(self.isa, sums)?);
        }
        if !self.is_image_loaded {
            self.board.load_image(0)?;
            self.is_image_loaded = true;
        }
        rows.gather(
            self.isa,
            chunk,
            &mut self.expansion_buffer,
            self.board.staging_buffers().activities,
            &mut self.targets,
        );
        Ok(self.board.forward(chunk.len(), first_read_layer)?)
    }

    /// Writes the output deltas, multiplied by `factor`. Returns the weighted sum of the losses.
    fn compute_output_deltas(&mut self, pattern_count: usize, factor: f32) -> f64 {
        let Self { plan, board, isa, targets, deltas: [deltas, _], .. } = self;
        let outputs = plan.board.activities(plan.shapes.len(), pattern_count, board.staging_buffers().activities);
        isa.run(OutputDeltas {
            objective: plan.objective,
            outputs,
            target_kind: plan.target_kind,
            targets,
            factor,
            deltas,
        })
    }

    /// Runs `chunk` forward and backward, and passes its share of the gradient to `sink`. Returns the sum of its losses.
    pub fn backpropagate(
        &mut self,
        rows: &QuantisedRows,
        chunk: &[u32],
        batch_size: usize,
        mut sink: GradientSink,
    ) -> Result<f64, TrainError> {
        self.run_forward(rows, chunk, 0)?;
        let loss = self.compute_output_deltas(chunk.len(), 1.0 / batch_size as f32);
        if self.plan.outline.is_second_order {
            self.add_curvature(chunk.len(), 1.0 / batch_size as f32);
        }
        let Self { plan, board, isa, deltas: [deltas, previous_deltas], scratch, split_layer, .. } = self;
        let StagingBuffers { image, activities } = board.staging_buffers();
        for (layer, &shape) in plan.shapes.iter().enumerate().rev() {
            if let (0, Some(split_layer)) = (layer, &mut *split_layer) {
                split_layer.send_deltas(sink.action(), deltas);
                break;
            }
            let image = plan.board.image(layer, image);
            let lines = plan.layer_lines(layer);
            let inputs = plan.board.activities(layer, chunk.len(), activities);
            if layer > 0 {
                let function = plan.functions[layer - 1];
                isa.run(Backward { shape, image: &image, deltas, inputs, function, previous_deltas, scratch });
            }
            let destination = match &mut sink {
                GradientSink::Replace(gradient) => Destination::Replace(&mut gradient[lines]),
                GradientSink::Add(gradient) => Destination::Add(&mut gradient[lines]),
                GradientSink::Update(step) => Destination::Update(step.select_layer(lines, image)),
            };
            let is_in_range = isa.run(Gradient { shape, deltas, inputs, destination, scratch });
            if let GradientSink::Update(step) = &mut sink {
                step.is_in_range &= is_in_range;
                self.is_image_loaded = false;
            }
            std::mem::swap(deltas, previous_deltas);
        }
        Ok(loss)
    }
}
