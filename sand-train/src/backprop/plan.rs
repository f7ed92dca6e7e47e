//! The constants of a backpropagation job: the net's shape, its loss, and the division of batches into shards.

use std::ops::Range;
use std::sync::Arc;

use sand_driver::training::TrainingPlan;
use sand_kernels::LANES;
use sand_kernels::training::{Function, Objective, Shape, TargetKind};
use sand_net::Activation;
use sand_remedy::{Message, Setting, remedy};
use sand_spec::{Layout, Line};
use serde::{Deserialize, Serialize};

use super::Loss;
use crate::TrainError;

/// Minimum connection updates in a shard, about 50 µs. Dispatching a smaller one costs more than it saves.
const MIN_SHARD_WORK: u64 = 4_000_000;
/// The fixed cost of each input and unit, in connection updates.
const UNIT_WORK: u64 = 32;
const MAX_SHARD_COUNT: u64 = 64;

/// The inputs from which a [`BackpropPlan`] is derived. It is sent to other hosts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct NetOutline {
    /// The input count, then each layer's unit count.
    pub sizes: Vec<usize>,
    pub activations: Vec<Activation>,
    pub loss: Loss,
    pub has_classes: bool,
    /// The row count of a full batch.
    pub batch_size: usize,
    /// Whether the job also computes Hessian-vector products and curvatures.
    pub is_second_order: bool,
}

#[derive(Debug)]
pub(crate) struct BackpropPlan {
    pub outline: NetOutline,
    pub shapes: Vec<Shape>,
    /// The functions that the board applies. For cross-entropy the last is the identity, and the host applies the rest.
    pub functions: Vec<Function>,
    pub objective: Objective,
    pub target_kind: TargetKind,
    /// The layout of the board's memories.
    pub board: Arc<TrainingPlan>,
    /// The first parameter line of each layer, then the total line count.
    layer_offsets: Vec<usize>,
}

impl BackpropPlan {
    pub fn new(outline: NetOutline) -> Result<Self, TrainError> {
        let NetOutline { sizes, activations, .. } = &outline;
        sand_driver::training::check_sizes(sizes)?;
        if activations.len() + 1 != sizes.len() {
            return Err(TrainError::Malformed("the outline of the net"));
        }
        let functions = activations.iter().enumerate().map(|(layer, activation)| select_function(layer, activation));
        let mut functions = functions.collect::<Result<Vec<_>, _>>()?;
        let output_function = functions.last_mut().expect("check_sizes requires at least one layer");
        let objective = select_objective(&outline, *output_function)?;
        if outline.loss == Loss::CrossEntropy {
            *output_function = Function::Identity;
        }
        let shapes: Vec<Shape> = sizes.windows(2).map(|pair| Shape { inputs: pair[0], units: pair[1] }).collect();
        let mut layer_offsets = vec![0];
        for (layer, shape) in shapes.iter().enumerate() {
            layer_offsets.push(layer_offsets[layer] + shape.parameter_lines());
        }
        let target_kind = if outline.has_classes { TargetKind::Classes } else { TargetKind::Values };
        let board = Arc::new(TrainingPlan::new(sizes, &functions, outline.batch_size)?);
        Ok(Self { outline, shapes, functions, objective, target_kind, board, layer_offsets })
    }

    pub fn input_count(&self) -> usize {
        self.shapes[0].inputs
    }

    pub fn output_count(&self) -> usize {
        self.shapes[self.shapes.len() - 1].units
    }

    /// The maximum row count of one board command.
    pub fn chunk_size(&self) -> usize {
        self.board.chunk()
    }

    /// The 32-bit lanes that hold a row's exponent and words.
    pub fn pattern_lanes(&self) -> usize {
        Layout::Interleaved.block_lines(self.input_count())
    }

    /// The 32-bit lanes that hold a row's weight and targets.
    pub fn target_lanes(&self) -> usize {
        self.target_kind.block_lines(self.output_count())
    }

    /// The lines of `layer` within the net's parameters.
    pub fn layer_lines(&self, layer: usize) -> Range<usize> {
        self.layer_offsets[layer]..self.layer_offsets[layer + 1]
    }

    pub fn parameter_lines(&self) -> usize {
        self.layer_offsets[self.shapes.len()]
    }

    /// The line count of the weight image plus, in a second-order job, the direction image.
    pub fn image_lines(&self) -> usize {
        self.board.image_lines() << u8::from(self.outline.is_second_order)
    }

    /// Allocates a zero for each parameter.
    pub fn allocate_parameters(&self) -> Vec<Line> {
        vec![Line::default(); self.parameter_lines()]
    }

    /// The number of sixteen-row blocks in a full chunk.
    pub fn chunk_block_count(&self) -> usize {
        self.chunk_size().div_ceil(LANES)
    }

    /// Allocates two buffers, each for `block_count` blocks of the widest layer's deltas.
    pub fn allocate_deltas(&self, block_count: usize) -> [Vec<Line>; 2] {
        let block_lines = self.shapes.iter().map(|shape| shape.delta_lines()).max().unwrap_or(0);
        [(); 2].map(|()| vec![Line::default(); block_count * block_lines])
    }

    /// Returns the shard count of a batch. It is a power of two, so that common board counts divide it evenly.
    pub fn count_shards(&self, batch_size: usize) -> usize {
        let estimate_row_work =
            |shape: &Shape| shape.inputs as u64 * shape.units as u64 + UNIT_WORK * (shape.inputs + shape.units) as u64;
        let limit_by_work = self.shapes.iter().map(estimate_row_work).sum::<u64>() * batch_size as u64 / MIN_SHARD_WORK;
        let chunk_count = (batch_size / self.chunk_size()) as u64;
        // The root adds one full gradient for each shard, so the shard size must grow with the batch too.
        let limit_by_reduction = (4 * chunk_count).isqrt();
        1 << limit_by_work.min(chunk_count).min(limit_by_reduction).clamp(1, MAX_SHARD_COUNT).ilog2()
    }

    /// Returns the indices within a batch that form a shard. Every shard but the last consists of whole blocks.
    pub fn locate_shard(&self, batch_size: usize, shard_index: usize) -> Range<usize> {
        let block_count = Layout::Interleaved.blocks(batch_size);
        let shard_count = self.count_shards(batch_size);
        let find_start =
            |index: usize| (block_count * index / shard_count * Layout::Interleaved.block_patterns()).min(batch_size);
        find_start(shard_index)..find_start(shard_index + 1)
    }
}

fn select_objective(outline: &NetOutline, output_function: Function) -> Result<Objective, TrainError> {
    let reject = |cause: &str| {
        Err(Message::new(cause).with_remedy(remedy!("use {}", Setting::Loss.with_value(Loss::SquaredError))).into())
    };
    match (outline.loss, output_function, outline.sizes[outline.sizes.len() - 1]) {
        (Loss::SquaredError, function, _) => Ok(Objective::SquaredError(function)),
        _ if !outline.has_classes => reject("cross-entropy needs classes, but the target is numeric"),
        (_, Function::Sigmoid, _) | (_, Function::Identity, 1) => Ok(Objective::Logistic),
        (_, Function::Identity, _) => Ok(Objective::Softmax),
        _ => reject("cross-entropy needs an identity or sigmoid output layer"),
    }
}

fn select_function(layer: usize, activation: &Activation) -> Result<Function, TrainError> {
    match activation {
        Activation::Identity => Ok(Function::Identity),
        Activation::Relu => Ok(Function::Relu),
        Activation::Sigmoid => Ok(Function::Sigmoid),
        Activation::Tanh => Ok(Function::Tanh),
        Activation::Formula(_) => Err(TrainError::invalid(format!(
            "layer {} has the function {}; only relu, sigmoid, tanh and identity layers can be trained",
            layer + 1,
            activation.name()
        ))),
    }
}
