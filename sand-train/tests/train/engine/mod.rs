//! The backpropagation engine and the pool.

mod boards;
mod gradients;
mod limits;
mod parker;
mod problem;
mod reference;
mod split;
mod traffic;
