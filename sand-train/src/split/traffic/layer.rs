//! Records the rounds of one epoch with a split layer, by running the trainer's schedule and protocol without data.

use std::convert::Infallible;

use sand_driver::split::Part;
use sand_kernels::training::Shape;

use super::exchange::{Exchange, NodeWork};
use super::work::{self, COMBINATION_COST, QUANTISATION_COST, Work};
use super::workload::{BatchGroup, Workload, group_batches};
use crate::backprop::Optimizer;
use crate::backprop::plan::BackpropPlan;
use crate::backprop::schedule::{ChunkStage, StepStage, list_chunk_stages, list_step_stages};
use crate::backprop::shards::ShardRequest;
use crate::split::commands::{
    Command, GradientAction, ParameterVector, QueuedCommand, count_reply_bytes, count_request_bytes,
};
use crate::split::protocol::{CommandSink, RootProtocol};

#[derive(Debug)]
struct RecordedRound {
    commands: Vec<QueuedCommand>,
    /// The number of such rounds in the epoch.
    repeat_count: f64,
}

/// Any epoch but the first, which also sends the nodes their initial weights.
#[derive(Debug)]
pub(super) struct EpochTrace {
    /// The distinct rounds.
    rounds: Vec<RecordedRound>,
    /// The root's computation outside the rounds.
    serial_work: Work,
}

/// The planner's [`CommandSink`].
#[derive(Default)]
struct RoundRecorder {
    rounds: Vec<RecordedRound>,
    pending: Vec<QueuedCommand>,
    /// The row count of the last [`Command::SelectRows`].
    row_count: usize,
    /// The number of identical batches that the current one represents.
    repeat_count: f64,
}

impl CommandSink for RoundRecorder {
    type Error = Infallible;

    fn enqueue_command(&mut self, command: Command) {
        if let Command::SelectRows(row_count) = command {
            self.row_count = row_count;
        }
        self.pending.push(QueuedCommand { command, row_count: self.row_count });
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        match self.rounds.iter_mut().find(|round| round.commands == self.pending) {
            Some(round) => round.repeat_count += self.repeat_count,
            None => self.rounds.push(RecordedRound { commands: self.pending.clone(), repeat_count: self.repeat_count }),
        }
        self.pending.clear();
        Ok(())
    }
}

impl EpochTrace {
    /// Records an epoch of `workload`. The trace is valid for all `parts` that agree on whether they share units.
    pub fn record(workload: &Workload, plan: &BackpropPlan, parts: &[Part]) -> Self {
        let mut protocol = RootProtocol::new(plan, parts);
        let mut recorder = RoundRecorder::default();
        let mut serial_work = Work::ZERO;
        protocol.begin_epoch(&mut recorder, false);
        // The first batch is recorded separately, because no commands of a previous batch are pending before it.
        let first_batch = BatchGroup { row_count: workload.batch, batch_count: 1.0 };
        let later_batches = group_batches(workload.rows - workload.batch, workload.batch);
        for BatchGroup { row_count, batch_count } in [first_batch].into_iter().chain(later_batches) {
            recorder.repeat_count = batch_count;
            let Ok(()) = record_step(plan, row_count, &mut protocol, &mut recorder);
            for &request in ShardRequest::list_for(plan) {
                serial_work =
                    serial_work + work::estimate_row(plan, request, row_count, 1) * row_count as f64 * batch_count;
            }
            serial_work = serial_work + work::estimate_step(&plan.shapes[1..], workload.optimizer) * batch_count;
        }
        recorder.repeat_count = 1.0;
        let Ok(()) = protocol.end_epoch(&mut recorder);
        let fetch_cost = ParameterVector::PERSISTENT.len() + QUANTISATION_COST;
        Self {
            rounds: recorder.rounds,
            serial_work: serial_work + work::estimate_parameter_pass(plan.shapes[0], fetch_cost),
        }
    }

    /// Lists the rounds of all epochs of `workload`, on one node for each of `parts`.
    pub fn list_exchanges(&self, workload: &Workload, parts: &[Part]) -> Vec<Exchange> {
        let epoch_count = workload.epochs as f64;
        let sums_per_row: usize = parts.iter().map(|part| part.units.len()).sum();
        let to_exchange = |RecordedRound { commands, repeat_count }: &RecordedRound| {
            let to_node_work = |part: &Part| NodeWork {
                request_bytes: count_request_bytes(commands, part.shape()),
                task_count: 1,
                work_per_task: commands
                    .iter()
                    .map(|&queued| estimate_command(queued, part.shape(), workload.optimizer))
                    .sum(),
                reply_bytes: count_reply_bytes(commands, part.shape()),
            };
            let sum_commands = commands.iter().filter(|queued| matches!(queued.command, Command::Sum(_)));
            Exchange {
                repeat_count: repeat_count * epoch_count,
                nodes: parts.iter().map(to_node_work).collect(),
                serial_work: Work::from_updates(sum_commands.map(|queued| queued.row_count * sums_per_row).sum()),
            }
        };
        let root_only = Exchange { repeat_count: epoch_count, nodes: Vec::new(), serial_work: self.serial_work };
        self.rounds.iter().map(to_exchange).chain([root_only]).collect()
    }
}

/// Runs the protocol operations of each stage of a step on `batch_size` rows.
fn record_step(
    plan: &BackpropPlan,
    batch_size: usize,
    protocol: &mut RootProtocol,
    sink: &mut RoundRecorder,
) -> Result<(), Infallible> {
    for &stage in list_step_stages(plan, batch_size) {
        match stage {
            StepStage::TrainChunk => {
                protocol.run_forward(sink, batch_size)?;
                protocol.defer_command(sink, Command::Backpropagate(GradientAction::Update));
            }
            StepStage::SetDirection(vector) => protocol.defer_command(sink, Command::SetDirection(vector)),
            StepStage::Evaluate(request) => {
                list_chunk_stages(plan, request, batch_size)
                    .try_for_each(|stage| record_chunk(stage, protocol, sink))?;
            }
            StepStage::AddWeightDecay | StepStage::ScaleGradient => {
                protocol.defer_command(sink, Command::CombineGradient)
            }
            StepStage::ApplyGradient => protocol.defer_command(sink, Command::ApplyGradient),
        }
    }
    Ok(())
}

fn record_chunk(stage: ChunkStage, protocol: &mut RootProtocol, sink: &mut RoundRecorder) -> Result<(), Infallible> {
    match stage {
        ChunkStage::Gradient { rows, action, .. } => {
            protocol.run_forward(sink, rows.len())?;
            protocol.defer_command(sink, Command::Backpropagate(action));
        }
        ChunkStage::EndGradientShard { shard_index } => {
            protocol.defer_command(sink, Command::EndShard { is_first: shard_index == 0 });
        }
        ChunkStage::Curvature { rows } => protocol.run_forward(sink, rows.len())?,
        ChunkStage::EndCurvatureShard => {}
        ChunkStage::CachedCurvature => protocol.refresh_direction_sums(sink)?,
    }
    Ok(())
}

/// The computation of one command on a part of this `shape`.
fn estimate_command(QueuedCommand { command, row_count }: QueuedCommand, shape: Shape, optimizer: Optimizer) -> Work {
    let chunk_product = work::estimate_product(shape) * row_count as f64;
    let parameter_pass = |cost: usize| work::estimate_parameter_pass(shape, cost);
    match command {
        Command::Sum(_) => chunk_product,
        Command::Backpropagate(GradientAction::Update) => chunk_product + work::estimate_update(shape, optimizer),
        Command::Backpropagate(_) => chunk_product + parameter_pass(usize::from(row_count > 1)),
        Command::ApplyGradient => work::estimate_update(shape, optimizer),
        Command::SetDirection(_) | Command::MeasureNorms(_) => parameter_pass(QUANTISATION_COST),
        Command::CombineGradient => parameter_pass(COMBINATION_COST),
        Command::EndShard { is_first: false } | Command::Store(_) | Command::Fetch(_) => parameter_pass(1),
        Command::EndShard { is_first: true } | Command::SetSteps(_) | Command::SelectRows(_) => Work::ZERO,
        Command::BeginEpoch | Command::EndEpoch => Work::ZERO,
    }
}
