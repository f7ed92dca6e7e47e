//! The root's protocol for training a split layer: which commands each operation sends, and when a round trip occurs.
//!
//! It drives a [`CommandSink`]. The trainer's sink exchanges real messages, and the planner's records their sizes.

use sand_driver::split::Part;

use super::commands::{Command, GradientAction, Operand, ParameterVector};
use crate::backprop::plan::BackpropPlan;

/// Receives the commands that the root broadcasts to all nodes.
pub(crate) trait CommandSink {
    type Error;

    /// Appends `command` to the pending request.
    fn enqueue_command(&mut self, command: Command);

    /// Sends the pending request and waits for the replies: one round trip.
    fn flush(&mut self) -> Result<(), Self::Error>;
}

/// Returns whether a unit's weights span several of `parts`, which must then agree on its quantisation step.
pub(crate) fn shares_units(plan: &BackpropPlan, parts: &[Part]) -> bool {
    parts[0].inputs.len() < plan.input_count()
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RootProtocol {
    shares_units: bool,
    is_second_order: bool,
    /// For each [`Operand`], whether it has changed since its quantisation steps were last synchronised.
    is_stale: [bool; 2],
}

impl RootProtocol {
    /// Starts with stale weights, as every epoch does: they were either just stored or just updated.
    pub fn new(plan: &BackpropPlan, parts: &[Part]) -> Self {
        let is_second_order = plan.outline.is_second_order;
        Self { shares_units: shares_units(plan, parts), is_second_order, is_stale: [true, false] }
    }

    /// Sends the epoch's hyperparameters and, if `stores_parameters`, the weights and moments.
    pub fn begin_epoch(&mut self, sink: &mut impl CommandSink, stores_parameters: bool) {
        sink.enqueue_command(Command::BeginEpoch);
        if stores_parameters {
            ParameterVector::PERSISTENT.into_iter().for_each(|vector| sink.enqueue_command(Command::Store(vector)));
            self.is_stale[Operand::Weights as usize] = true;
        }
    }

    /// Fetches the weights, the moments and the boards' counters.
    pub fn end_epoch<S: CommandSink>(&self, sink: &mut S) -> Result<(), S::Error> {
        ParameterVector::PERSISTENT.into_iter().for_each(|vector| sink.enqueue_command(Command::Fetch(vector)));
        sink.enqueue_command(Command::EndEpoch);
        sink.flush()
    }

    /// Selects a chunk of `row_count` rows, and gathers its sums with the weights and with any direction.
    pub fn run_forward<S: CommandSink>(&mut self, sink: &mut S, row_count: usize) -> Result<(), S::Error> {
        self.synchronise_steps(sink)?;
        sink.enqueue_command(Command::SelectRows(row_count));
        sink.enqueue_command(Command::Sum(Operand::Weights));
        if self.is_second_order {
            sink.enqueue_command(Command::Sum(Operand::Direction));
        }
        sink.flush()
    }

    /// Gathers the current chunk's sums with a new direction.
    pub fn refresh_direction_sums<S: CommandSink>(&mut self, sink: &mut S) -> Result<(), S::Error> {
        self.synchronise_steps(sink)?;
        sink.enqueue_command(Command::Sum(Operand::Direction));
        sink.flush()
    }

    /// Queues a `command` that has no response. It travels with the next round trip.
    pub fn defer_command(&mut self, sink: &mut impl CommandSink, command: Command) {
        match command {
            Command::Backpropagate(GradientAction::Update) | Command::ApplyGradient => {
                self.is_stale[Operand::Weights as usize] = true;
            }
            Command::SetDirection(_) => self.is_stale[Operand::Direction as usize] = true,
            _ => {}
        }
        sink.enqueue_command(command);
    }

    /// If nodes share units, gathers the norms of the stale operands and queues the resulting quantisation steps.
    fn synchronise_steps<S: CommandSink>(&mut self, sink: &mut S) -> Result<(), S::Error> {
        let is_stale = std::mem::take(&mut self.is_stale);
        if self.shares_units && is_stale.contains(&true) {
            let operands =
                [Operand::Weights, Operand::Direction].into_iter().filter(|&operand| is_stale[operand as usize]);
            operands.clone().for_each(|operand| sink.enqueue_command(Command::MeasureNorms(operand)));
            sink.flush()?;
            operands.for_each(|operand| sink.enqueue_command(Command::SetSteps(operand)));
        }
        Ok(())
    }
}
