//! Places programs in one board's memories, and chooses how many patterns a command takes.
//!
//! Every plan takes its addresses and its sizes from one allocator, the `MemoryPlanner`.

mod chain;
mod multiword;
mod planner;
mod stages;
pub(crate) mod sums;
mod training;
mod training_layer;

pub use chain::{ChainPlan, create_job};
pub use multiword::{MultiwordPlan, SumCommand};
pub use stages::{Stage, UPLOAD_BYTES, Upload};
pub use sums::{MAX_NARROW_SUM, SumLayout, SumPlan};
pub use training::{MAX_TRAINED_CONNECTIONS, MAX_TRAINED_WIDTH, TrainingPlan, check_sizes};
