//! The root's end of a split layer: each method runs one operation of the [`RootProtocol`] on the real nodes.

use std::sync::Arc;

use sand_driver::Counters;
use sand_driver::split::Sums;
use sand_kernels::training::{Activities, Image, floats_mut};
use sand_spec::Line;

use super::command_batcher::CommandBatcher;
use super::node::SplitJob;
use super::node_sink::{NodeChannel, NodeSink, OperationData};
use crate::TrainError;
use crate::backprop::QuantisedRows;
use crate::backprop::shards::ShardJob;
use crate::optimizer::OptimizerState;
use crate::pool::Pool;
use crate::row_table::ExpansionBuffer;
use crate::split::commands::{Command, GradientAction, Operand, ParameterVector};
use crate::split::partition_layer;
use crate::split::protocol::RootProtocol;

pub(in crate::backprop) struct SplitLayer {
    protocol: RootProtocol,
    pub(super) channel: NodeChannel,
    /// The rows' exponents, weights and targets, without their words.
    rows: QuantisedRows,
    expansion_buffer: ExpansionBuffer,
    /// Whether the nodes hold the same weights as the root.
    pub is_synchronised: bool,
    direction_factor: f32,
}

impl SplitLayer {
    pub(super) fn open(job: SplitJob, pool: &dyn Pool) -> Result<Self, TrainError> {
        let ShardJob { plan, rows, devices } = &job.data;
        let shape = plan.shapes[0];
        let parts = partition_layer(shape, job.node_count);
        Ok(Self {
            protocol: RootProtocol::new(plan, &parts),
            rows: rows.select_word_lanes(1..1)?,
            expansion_buffer: ExpansionBuffer::default(),
            is_synchronised: false,
            direction_factor: 1.0,
            channel: NodeChannel {
                shape,
                isa: devices.isa(),
                epoch: 0,
                learning_rate: 0.0,
                pattern_count: 0,
                exponents: vec![Line::default(); plan.chunk_block_count()],
                sums: Default::default(),
                direction_source: ParameterVector::Gradient,
                direction_scales: [(); 2].map(|()| vec![0.0; shape.units]),
                word_squares: vec![0; shape.units],
                batcher: CommandBatcher::new(pool.open_group(Arc::new(job), parts.len())?, parts),
            },
        })
    }

    /// Sends the nodes the epoch's hyperparameters and, unless they are synchronised, the weights and moments.
    pub(super) fn begin_epoch(&mut self, epoch: u64, learning_rate: f32, optimizer: &mut OptimizerState) {
        self.channel.epoch = epoch;
        self.channel.learning_rate = learning_rate;
        self.channel.batcher.clear();
        let stores_parameters = !std::mem::take(&mut self.is_synchronised);
        let data = OperationData { optimizer: Some(optimizer), ..OperationData::default() };
        self.protocol.begin_epoch(&mut NodeSink::new(&mut self.channel, data), stores_parameters);
    }

    /// Fetches the weights and moments into `optimizer`. Returns the nodes' counters.
    pub(super) fn end_epoch(&mut self, optimizer: &mut OptimizerState) -> Result<Counters, TrainError> {
        let data = OperationData { optimizer: Some(optimizer), ..OperationData::default() };
        let mut sink = NodeSink::new(&mut self.channel, data);
        self.protocol.end_epoch(&mut sink)?;
        Ok(sink.counters)
    }

    /// Gathers the `targets` of `chunk`, writes the layer's steps and biases to `image`, and returns its sums.
    pub fn run_forward(&mut self, chunk: &[u32], targets: &mut [Line], image: Image) -> Result<&Sums, TrainError> {
        self.rows.gather(self.channel.isa, chunk, &mut self.expansion_buffer, &mut self.channel.exponents, targets);
        let data = OperationData { row_indices: chunk, weight_image: Some(image), ..OperationData::default() };
        self.protocol.run_forward(&mut NodeSink::new(&mut self.channel, data), chunk.len())?;
        Ok(&self.channel.sums[Operand::Weights as usize])
    }

    /// Recomputes the current chunk's sums with a new direction.
    pub(super) fn refresh_direction_sums(&mut self) -> Result<(), TrainError> {
        self.protocol.refresh_direction_sums(&mut NodeSink::new(&mut self.channel, OperationData::default()))
    }

    fn defer_command(&mut self, command: Command, data: OperationData) {
        self.protocol.defer_command(&mut NodeSink::new(&mut self.channel, data), command);
    }

    /// Sends the layer's `deltas` for the current chunk. The nodes compute their gradients and perform `action`.
    pub fn send_deltas(&mut self, action: GradientAction, deltas: &[Line]) {
        self.defer_command(Command::Backpropagate(action), OperationData { deltas, ..OperationData::default() });
    }

    /// Makes the nodes add the gradient of the shard at `shard_index` to the batch's.
    pub(super) fn end_shard(&mut self, shard_index: usize) {
        self.defer_command(Command::EndShard { is_first: shard_index == 0 }, OperationData::default());
    }

    /// Makes the nodes take a step with their stored gradient.
    pub fn apply_gradient(&mut self) {
        self.defer_command(Command::ApplyGradient, OperationData::default());
    }

    /// Makes the nodes replace their gradient with a combination, by `factors`, of it, the weights and the velocity.
    pub fn combine_gradient(&mut self, factors: [f32; 3]) {
        self.defer_command(Command::CombineGradient, OperationData { factors, ..OperationData::default() });
    }

    /// Sets the direction to `factor * vector`.
    pub fn set_direction(&mut self, factor: f32, vector: ParameterVector) {
        self.direction_factor = factor;
        self.defer_command(Command::SetDirection(vector), OperationData::default());
    }

    /// Writes the direction's steps and biases to `image`, and its sums for the current chunk to `sums`. Returns the
    /// chunk's patterns, of which only the exponents are present.
    pub fn export_direction(&self, image: &mut Image, sums: &mut Vec<Line>) -> Activities<'_> {
        let channel = &self.channel;
        for (lines, values) in [&mut *image.steps, &mut *image.biases].into_iter().zip(&channel.direction_scales) {
            for (scaled, value) in floats_mut(lines).iter_mut().zip(values) {
                *scaled = value * self.direction_factor;
            }
        }
        channel.sums[Operand::Direction as usize].narrow(sums);
        Activities { lines: &channel.exponents, width: 0, patterns: channel.pattern_count }
    }

    /// The squared norm of each unit's direction words.
    pub fn word_squares(&self) -> &[i32] {
        &self.channel.word_squares
    }

    pub fn remote_worker_count(&self) -> usize {
        self.channel.batcher.remote_worker_count()
    }
}
