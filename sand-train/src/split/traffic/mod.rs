//! The computation and the messages of each parallel strategy, as input to the planner.
//!
//! The order of a split layer's commands and the size of every training message come from the code that sends them.
//! The initial transfer of the rows to the nodes is not counted.

mod exchange;
mod layer;
mod strategies;
mod work;
mod workload;

pub use exchange::{Exchange, NodeWork};
pub use strategies::Traffic;
pub use work::Work;
pub use workload::{Phase, Way, Workload};
