//! The interpreter. Whole-layer steps run as vector kernels; all other code is evaluated from the lowered tree.

mod cell;
mod columns;
mod connections;
mod evaluate;
mod execute;
mod interpreter;
mod kernels;
mod random;
mod rows;
mod sampling;
mod saved;
mod state;
mod sweep;
mod vector;
mod wiring;

pub use cell::RuntimeValue;
pub use state::State;
