//! Runs a simulator: a network with the run script that specifies how it learns from a table.

mod learner;
mod model;
mod simulator;
mod training;

pub use learner::ConnectLearner;
pub use model::Model;
pub use simulator::Simulator;
pub use training::{Progress, Training};
