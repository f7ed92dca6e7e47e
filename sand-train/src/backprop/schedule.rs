//! The order of work in one training step. The trainer executes these stages, and the planner simulates them.

use std::ops::Range;

use super::plan::BackpropPlan;
use super::shards::ShardRequest;
use crate::split::commands::{GradientAction, ParameterVector};

/// One stage of a step on a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepStage {
    /// Backpropagates a batch of at most one chunk and updates the weights, without storing a gradient.
    TrainChunk,
    /// Selects the vector along which later stages predict the gradient or measure the curvature.
    SetDirection(ParameterVector),
    /// Computes the batch's gradient or curvature.
    Evaluate(ShardRequest),
    /// Adds the weight decay terms to the stored gradient.
    AddWeightDecay,
    /// Multiplies the stored gradient by the second-order rule's `−β`.
    ScaleGradient,
    /// Updates the weights with the stored gradient.
    ApplyGradient,
}

/// Lists the stages of a step on `batch_size` rows.
pub(crate) fn list_step_stages(plan: &BackpropPlan, batch_size: usize) -> &'static [StepStage] {
    if plan.outline.is_second_order {
        &[
            StepStage::SetDirection(ParameterVector::FirstMoment),
            StepStage::Evaluate(ShardRequest::Gradient),
            StepStage::AddWeightDecay,
            StepStage::SetDirection(ParameterVector::Gradient),
            StepStage::Evaluate(ShardRequest::Curvature),
            StepStage::ScaleGradient,
            StepStage::ApplyGradient,
        ]
    } else if batch_size <= plan.chunk_size() {
        &[StepStage::TrainChunk]
    } else {
        &[StepStage::Evaluate(ShardRequest::Gradient), StepStage::ApplyGradient]
    }
}

/// One stage of [`StepStage::Evaluate`] when the first layer is split. `rows` are positions in the batch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ChunkStage {
    /// Runs a chunk forward and backward, and stores its gradient in its shard's according to `action`.
    Gradient { shard_index: usize, rows: Range<usize>, action: GradientAction },
    /// Adds the shard's gradient and loss to the batch's.
    EndGradientShard { shard_index: usize },
    /// Runs a chunk forward, and measures its curvature.
    Curvature { rows: Range<usize> },
    /// Adds the shard's curvature to the batch's.
    EndCurvatureShard,
    /// Measures the curvature of a batch of one chunk, reusing the forward pass of its gradient.
    CachedCurvature,
}

/// Lists the stages that evaluate `request` on `batch_size` rows. They go shard by shard, so that every sum has the
/// same order as on a single node.
pub(crate) fn list_chunk_stages(
    plan: &BackpropPlan,
    request: ShardRequest,
    batch_size: usize,
) -> impl Iterator<Item = ChunkStage> {
    let chunk_size = plan.chunk_size();
    let is_cached = request == ShardRequest::Curvature && batch_size <= chunk_size;
    let list_shard_stages = move |shard_index| {
        let Range { start, end } = plan.locate_shard(batch_size, shard_index);
        let to_stage = move |first_row: usize| {
            let rows = first_row..end.min(first_row + chunk_size);
            let action = if first_row == start { GradientAction::Replace } else { GradientAction::Add };
            match request {
                ShardRequest::Gradient => ChunkStage::Gradient { shard_index, rows, action },
                ShardRequest::Curvature => ChunkStage::Curvature { rows },
            }
        };
        (start..end).step_by(chunk_size).map(to_stage).chain([match request {
            ShardRequest::Gradient => ChunkStage::EndGradientShard { shard_index },
            ShardRequest::Curvature => ChunkStage::EndCurvatureShard,
        }])
    };
    let shard_count = if is_cached { 0 } else { plan.count_shards(batch_size) };
    (0..shard_count).flat_map(list_shard_stages).chain(is_cached.then_some(ChunkStage::CachedCurvature))
}
