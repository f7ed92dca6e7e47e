//! Lists the rounds of a workload under its parallel strategy.

use std::sync::OnceLock;

use sand_driver::split::{MAX_NARROW_SUM, MAX_ROUND_PATTERNS, Part};
use sand_net::Activation;
use sand_spec::Line;

use super::exchange::{Exchange, NodeWork, distribute_round_robin};
use super::layer::EpochTrace;
use super::work::{self, Work};
use super::workload::{BatchGroup, Phase, Way, Workload, group_batches};
use crate::TrainError;
use crate::backprop::plan::{BackpropPlan, NetOutline};
use crate::backprop::shards::ShardRequest;
use crate::backprop::{Loss, Optimizer};
use crate::split::protocol::shares_units;
use crate::split::{apply, partition_layer};

/// A validated [`Workload`], from which its rounds on any number of nodes are derived.
#[derive(Debug)]
pub struct Traffic {
    workload: Workload,
    plan: BackpropPlan,
    /// A split layer's epoch, indexed by whether nodes share units. Each is recorded on first use.
    epoch_traces: [OnceLock<EpochTrace>; 2],
}

impl Traffic {
    /// Validates `workload`. A batch size above the row count is reduced to the row count.
    ///
    /// # Errors
    /// If a count is out of range, or the net is too large to train.
    pub fn new(workload: &Workload) -> Result<Self, TrainError> {
        workload.validate()?;
        let batch = workload.batch.min(workload.rows);
        let plan = BackpropPlan::new(NetOutline {
            sizes: workload.sizes.clone(),
            activations: vec![Activation::Identity; workload.sizes.len().saturating_sub(1)],
            loss: Loss::CrossEntropy,
            has_classes: true,
            batch_size: batch,
            is_second_order: workload.optimizer == Optimizer::Parker,
        })?;
        Ok(Self { workload: Workload { batch, ..workload.clone() }, plan, epoch_traces: Default::default() })
    }

    /// The workload, with its effective batch size.
    pub fn workload(&self) -> &Workload {
        &self.workload
    }

    /// The computation of the whole job on a single node, without a split layer.
    pub fn estimate_single_node_work(&self) -> Work {
        let exchanges = match self.workload.split {
            Way::Folds => vec![self.describe_folds(1)],
            Way::Layer | Way::Batch => self.list_data_parallel_exchanges(self.workload.rows, 1),
        };
        exchanges.iter().map(Exchange::total_work).sum()
    }

    /// Lists the job's rounds on at most `node_count` nodes, in no particular order.
    pub fn list_exchanges(&self, node_count: usize) -> Vec<Exchange> {
        let partition = || partition_layer(self.plan.shapes[0], node_count);
        match (self.workload.split, self.workload.phase) {
            (Way::Layer, Phase::Train) => {
                let parts = partition();
                let trace = &self.epoch_traces[usize::from(shares_units(&self.plan, &parts))];
                trace
                    .get_or_init(|| EpochTrace::record(&self.workload, &self.plan, &parts))
                    .list_exchanges(&self.workload, &parts)
            }
            (Way::Layer, Phase::Apply) => self.list_split_inference_exchanges(&partition()),
            (Way::Batch, _) => self.list_data_parallel_exchanges(self.workload.rows, node_count),
            (Way::Folds, _) => vec![self.describe_folds(node_count)],
        }
    }

    fn list_split_inference_exchanges(&self, parts: &[Part]) -> Vec<Exchange> {
        let shapes = &self.plan.shapes;
        let additions: Work = parts.iter().map(|part| Work::from_updates(part.units.len())).sum();
        let serial_work_per_row =
            additions + work::estimate_activations(shapes[0]) + work::estimate_forward(&shapes[1..]);
        let mut exchanges = Vec::new();
        for calls in group_batches(self.workload.rows, self.workload.batch) {
            for BatchGroup { row_count, batch_count } in group_batches(calls.row_count, MAX_ROUND_PATTERNS) {
                let to_node_work = |part: &Part| {
                    let request_bytes = apply::count_request_bytes(part.shape(), row_count);
                    let reply_bytes = apply::count_reply_bytes(part.shape(), row_count, MAX_NARROW_SUM);
                    let work_per_task = work::estimate_product(part.shape()) * row_count as f64;
                    NodeWork { request_bytes, task_count: 1, work_per_task, reply_bytes }
                };
                exchanges.push(Exchange {
                    repeat_count: batch_count * calls.batch_count,
                    nodes: parts.iter().map(to_node_work).collect(),
                    serial_work: serial_work_per_row * row_count as f64,
                });
            }
        }
        exchanges
    }

    /// Lists the rounds that distribute the batches of a table of `table_row_count` rows.
    fn list_data_parallel_exchanges(&self, table_row_count: usize, node_count: usize) -> Vec<Exchange> {
        let mut exchanges = Vec::new();
        for batches in group_batches(table_row_count, self.workload.batch) {
            match self.workload.phase {
                Phase::Apply => exchanges.push(self.describe_inference_batch(batches, node_count)),
                Phase::Train => {
                    let is_whole_table = batches.row_count == table_row_count;
                    let describe = |&request| self.describe_shard_round(request, batches, is_whole_table, node_count);
                    exchanges.extend(ShardRequest::list_for(&self.plan).iter().map(describe));
                }
            }
        }
        exchanges
    }

    fn describe_inference_batch(&self, batches: BatchGroup, node_count: usize) -> Exchange {
        let used_node_count = node_count.min(batches.row_count);
        let first_row_of = |node_index: usize| batches.row_count * node_index / used_node_count;
        let to_node_work = |node_index: usize| {
            let row_count = first_row_of(node_index + 1) - first_row_of(node_index);
            NodeWork {
                request_bytes: row_count * self.plan.input_count() * size_of::<f32>(),
                task_count: 1,
                work_per_task: work::estimate_forward(&self.plan.shapes) * row_count as f64,
                reply_bytes: row_count * self.plan.output_count() * size_of::<f32>(),
            }
        };
        let nodes = (0..used_node_count).map(to_node_work).collect();
        Exchange { repeat_count: batches.batch_count, nodes, serial_work: Work::ZERO }
    }

    /// The round that evaluates `request` on the shards of each of `batches`, in every epoch.
    fn describe_shard_round(
        &self,
        request: ShardRequest,
        batches: BatchGroup,
        is_whole_table: bool,
        node_count: usize,
    ) -> Exchange {
        let plan = &self.plan;
        let batch_size = batches.row_count;
        let shard_count = plan.count_shards(batch_size);
        let mut work_per_task =
            work::estimate_row(plan, request, batch_size, 0) * (batch_size as f64 / shard_count as f64);
        let mut serial_work = Work::ZERO;
        if request == ShardRequest::Gradient {
            let accumulation: Work = plan.shapes.iter().map(|&shape| work::estimate_parameter_pass(shape, 1)).sum();
            if batch_size > plan.chunk_size() {
                work_per_task =
                    work_per_task + accumulation * (batch_size / shard_count).div_ceil(plan.chunk_size()) as f64;
            }
            serial_work = work::estimate_step(&plan.shapes, self.workload.optimizer);
            if shard_count > 1 {
                serial_work = serial_work + accumulation * shard_count as f64;
            }
        }
        // A request lists the batch's row indices unless the batch is the whole table.
        let index_count = if is_whole_table { 0 } else { batch_size };
        let all_shards = NodeWork {
            request_bytes: ShardRequest::count_payload_lines(plan, index_count) * size_of::<Line>(),
            task_count: shard_count,
            work_per_task,
            reply_bytes: request.count_result_lines(plan) * size_of::<Line>(),
        };
        let repeat_count = batches.batch_count * self.workload.epochs as f64;
        Exchange { repeat_count, nodes: distribute_round_robin(all_shards, node_count), serial_work }
    }

    /// Every node has the table, so a request is a fold index, and a reply is about one byte per held-out row.
    fn describe_folds(&self, node_count: usize) -> Exchange {
        let held_out_count = self.workload.rows / self.workload.folds;
        let mut work_per_task = work::estimate_forward(&self.plan.shapes) * held_out_count as f64;
        if self.workload.phase == Phase::Train {
            let training = self.list_data_parallel_exchanges(self.workload.rows - held_out_count, 1);
            work_per_task = training.iter().map(Exchange::total_work).fold(work_per_task, |total, work| total + work);
        }
        let all_folds = NodeWork {
            request_bytes: size_of::<u64>(),
            task_count: self.workload.folds,
            work_per_task,
            reply_bytes: size_of::<u64>() + held_out_count,
        };
        Exchange { repeat_count: 1.0, nodes: distribute_round_robin(all_folds, node_count), serial_work: Work::ZERO }
    }
}
