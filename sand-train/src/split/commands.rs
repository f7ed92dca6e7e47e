//! The commands that the root sends to the nodes of a split layer in training, and their encoded lengths.
//!
//! A request is a list of commands, each a 32-bit code followed by its arguments. The reply is their responses in
//! order, followed by one lane that is 1 if the node's values are still within range.

use sand_kernels::LANES;
use sand_kernels::training::Shape;

/// A vector with one float for each parameter of a part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ParameterVector {
    Weights,
    /// The velocity, if the optimizer has one.
    FirstMoment,
    SecondMoment,
    Gradient,
}

impl ParameterVector {
    /// The vectors that persist from one step to the next.
    pub const PERSISTENT: [Self; 3] = [Self::Weights, Self::FirstMoment, Self::SecondMoment];
}

/// A quantised matrix that multiplies the patterns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operand {
    Weights,
    /// The second-order rule's `w′`.
    Direction,
}

/// What a node does with a chunk's gradient.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GradientAction {
    /// Applies an optimizer step immediately.
    Update,
    /// Overwrites the shard's gradient.
    Replace,
    /// Adds it to the shard's gradient.
    Add,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Command {
    /// Arguments: the learning rate and Adam's beta powers.
    BeginEpoch,
    /// Response: the boards' counters.
    EndEpoch,
    Store(ParameterVector),
    Fetch(ParameterVector),
    /// Quantises a vector into [`Operand::Direction`].
    SetDirection(ParameterVector),
    /// Response: the part's contribution to each unit's squared norm. Sent only if nodes share units.
    MeasureNorms(Operand),
    /// Arguments: the quantisation step of each shared unit.
    SetSteps(Operand),
    /// Arguments: the indices of this many rows, which become the current chunk.
    SelectRows(usize),
    /// Response: each unit's step and bias, for the direction also its words' squared norm, then the chunk's sums.
    Sum(Operand),
    /// Arguments: the units' deltas for the current chunk.
    Backpropagate(GradientAction),
    /// Moves the shard's gradient into the batch's if it is the first shard, and otherwise adds it.
    EndShard {
        is_first: bool,
    },
    /// Arguments: the factors of a linear combination of the gradient, the weights and the velocity.
    CombineGradient,
    /// Applies an optimizer step with the batch's gradient.
    ApplyGradient,
}

impl Command {
    /// Every command but [`SelectRows`](Self::SelectRows), indexed by its code.
    const BY_CODE: [Self; 24] = {
        use {Command::*, ParameterVector::*};
        [
            BeginEpoch,
            EndEpoch,
            Store(Weights),
            Store(FirstMoment),
            Store(SecondMoment),
            Fetch(Weights),
            Fetch(FirstMoment),
            Fetch(SecondMoment),
            Fetch(Gradient),
            SetDirection(FirstMoment),
            SetDirection(Gradient),
            MeasureNorms(Operand::Weights),
            MeasureNorms(Operand::Direction),
            SetSteps(Operand::Weights),
            SetSteps(Operand::Direction),
            Sum(Operand::Weights),
            Sum(Operand::Direction),
            Backpropagate(GradientAction::Update),
            Backpropagate(GradientAction::Replace),
            Backpropagate(GradientAction::Add),
            EndShard { is_first: true },
            EndShard { is_first: false },
            CombineGradient,
            ApplyGradient,
        ]
    };

    pub fn to_code(self) -> u32 {
        match self {
            Self::SelectRows(row_count) => (Self::BY_CODE.len() + row_count) as u32,
            _ => Self::BY_CODE.iter().position(|&command| command == self).expect("no other command is sent") as u32,
        }
    }

    pub fn from_code(code: u32) -> Self {
        let code = code as usize;
        Self::BY_CODE.get(code).copied().unwrap_or_else(|| Self::SelectRows(code - Self::BY_CODE.len()))
    }

    /// Returns the 32-bit lanes of the arguments, for a part of this `shape` and a current chunk of `row_count` rows.
    pub fn count_argument_lanes(self, shape: Shape, row_count: usize) -> usize {
        match self {
            Self::BeginEpoch => 5,
            Self::Store(_) => shape.parameter_lines() * LANES,
            Self::SetSteps(_) => shape.units,
            Self::SelectRows(selected_count) => selected_count,
            Self::Backpropagate(_) => shape.units * row_count,
            Self::CombineGradient => 3,
            _ => 0,
        }
    }

    /// Returns the 32-bit lanes of the response, for a part of this `shape` and a current chunk of `row_count` rows.
    pub fn count_response_lanes(self, shape: Shape, row_count: usize) -> usize {
        match self {
            Self::EndEpoch => 10,
            Self::Fetch(_) => shape.parameter_lines() * LANES,
            Self::MeasureNorms(_) => shape.units,
            Self::Sum(Operand::Weights) => shape.units * (2 + row_count),
            Self::Sum(Operand::Direction) => shape.units * (3 + row_count),
            _ => 0,
        }
    }
}

/// A command, with the row count of the chunk that is current when it executes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct QueuedCommand {
    pub command: Command,
    pub row_count: usize,
}

/// Returns the length of the request that carries `commands` to a part of this `shape`.
pub(crate) fn count_request_bytes(commands: &[QueuedCommand], shape: Shape) -> usize {
    let lane_counts = commands.iter().map(|queued| 1 + queued.command.count_argument_lanes(shape, queued.row_count));
    size_of::<u32>() * lane_counts.sum::<usize>()
}

/// Returns the length of the reply to `commands` from a part of this `shape`.
pub(crate) fn count_reply_bytes(commands: &[QueuedCommand], shape: Shape) -> usize {
    let lane_counts = commands.iter().map(|queued| queued.command.count_response_lanes(shape, queued.row_count));
    size_of::<u32>() * (1 + lane_counts.sum::<usize>())
}
