//! Boards for nets whose weights change at every step.
//!
//! A [`Program`](crate::Program) has every scale chosen with care, once. In training the addresses and tables are
//! fixed by a [`TrainingPlan`], the host's update writes new words straight into the DMA window, and one transfer
//! brings back every layer's outputs.

mod board;
mod online_som;
mod single_pattern;

pub use board::{StagingBuffers, TrainingBoard};
pub use online_som::OnlineSomDevice;
pub use sand_compiler::memory::{MAX_TRAINED_CONNECTIONS, MAX_TRAINED_WIDTH, TrainingPlan, check_sizes};
