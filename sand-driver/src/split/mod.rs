//! A first layer whose products are computed by several boards.
//!
//! Each [`SumBoard`] holds a [`Part`] of the weights, and gives exact sums. Added up, they are the integers that one
//! board's accumulators would hold, so all that follows has the same bits. [`ModelParallelRoot`] does the remaining work for a
//! compiled net, and [`TrainingBoard`](crate::training::TrainingBoard) for a net in training.

pub(crate) mod host_epilogue;
mod part;
mod root;
mod sum_board;

pub use host_epilogue::Sums;
pub use part::{Part, choose_layout};
pub use root::{MAX_ROUND_PATTERNS, ModelParallelRoot};
pub use sand_compiler::memory::MAX_NARROW_SUM;
pub use sum_board::SumBoard;
