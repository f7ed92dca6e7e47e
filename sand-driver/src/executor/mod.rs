//! The command sequences that run each form of program on one board.

mod chain;
mod chunks;
mod multiword;
mod oversized;

pub(crate) use chain::ChainExecutor;
pub(crate) use chunks::divide_rows;
pub(crate) use multiword::MultiwordExecutor;
pub(crate) use oversized::OversizedPatterns;
