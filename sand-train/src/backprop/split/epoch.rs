//! A trainer's epochs and batches when its first layer is split.

use sand_driver::DeviceFactory;
use sand_kernels::training::AddFloats;

use super::layer::SplitLayer;
use super::node::SplitJob;
use crate::TrainError;
use crate::backprop::Trainer;
use crate::backprop::board_pass::GradientSink;
use crate::backprop::schedule::{ChunkStage, list_chunk_stages};
use crate::backprop::shards::{ShardJob, ShardRequest};
use crate::backprop::tangents::BatchTotals;
use crate::pool::Pool;
use crate::split::commands::GradientAction;

impl Trainer {
    /// Distributes the first layer's products and updates over the nodes of `pool`, with boards from `devices`, in
    /// place of distributing batches. The weights stay bit-identical to a single node's. Returns the node count.
    ///
    /// # Errors
    /// If `pool` does not support a group of nodes.
    pub fn split_layer(&mut self, pool: &dyn Pool, devices: &DeviceFactory) -> Result<usize, TrainError> {
        let data = ShardJob { devices: devices.clone(), ..ShardJob::clone(&self.shards.job) };
        let job = SplitJob { data, settings: self.settings, node_count: pool.max_node_count() };
        Ok(self.idle_split_layer.insert(Box::new(SplitLayer::open(job, pool)?)).channel.batcher.node_count())
    }

    /// Calls `run_batches`, which returns the epoch's loss or `None` on divergence. If the first layer is split, the
    /// nodes own it for the duration of the call.
    pub(in crate::backprop) fn run_with_split_layer(
        &mut self,
        run_batches: impl FnOnce(&mut Self) -> Result<Option<f64>, TrainError>,
    ) -> Result<Option<f64>, TrainError> {
        let Some(mut layer) = self.idle_split_layer.take() else { return run_batches(self) };
        layer.begin_epoch(self.epoch_count + 1, self.settings.learning_rate, &mut self.optimizer);
        self.pass.split_layer = Some(layer);
        let outcome = run_batches(self);
        let layer = self.idle_split_layer.insert(self.pass.split_layer.take().expect("it was set above"));
        let Some(loss) = outcome? else { return Ok(None) };
        self.counters += layer.end_epoch(&mut self.optimizer)?;
        layer.channel.check_in_range(self.pass.set_parameters(&self.optimizer.parameters))?;
        layer.is_synchronised = true;
        Ok(Some(loss))
    }

    /// Evaluates `request` for `batch` by executing its [`ChunkStage`]s.
    pub(in crate::backprop) fn evaluate_batch_on_nodes(
        &mut self,
        request: ShardRequest,
        batch: &[u32],
    ) -> Result<BatchTotals, TrainError> {
        let Self { plan, pass, rows, gradient, shard_gradient, .. } = self;
        let first_local_line = plan.layer_lines(0).end;
        let mut totals = BatchTotals::default();
        let mut shard_totals = BatchTotals::default();
        shard_gradient.resize(gradient.len(), Default::default());
        for stage in list_chunk_stages(plan, request, batch.len()) {
            match stage {
                ChunkStage::Gradient { shard_index, rows: chunk, action } => {
                    let destination = if shard_index == 0 { &mut gradient[..] } else { &mut shard_gradient[..] };
                    let sink = if action == GradientAction::Add {
                        GradientSink::Add(destination)
                    } else {
                        GradientSink::Replace(destination)
                    };
                    shard_totals.loss += pass.backpropagate(rows, &batch[chunk], batch.len(), sink)?;
                }
                ChunkStage::EndGradientShard { shard_index } => {
                    totals += std::mem::take(&mut shard_totals);
                    if shard_index > 0 {
                        let accumulator = &mut gradient[first_local_line..];
                        pass.isa.run(AddFloats { addend: &shard_gradient[first_local_line..], accumulator });
                    }
                    pass.split_layer.iter_mut().for_each(|layer| layer.end_shard(shard_index));
                }
                ChunkStage::Curvature { rows: chunk } => shard_totals += pass.compute_curvature(rows, &batch[chunk])?,
                ChunkStage::EndCurvatureShard => totals += std::mem::take(&mut shard_totals),
                ChunkStage::CachedCurvature => {
                    pass.split_layer.iter_mut().try_for_each(|layer| layer.refresh_direction_sums())?;
                    totals = pass.add_curvature(batch.len(), 0.0);
                }
            }
        }
        Ok(totals)
    }
}
