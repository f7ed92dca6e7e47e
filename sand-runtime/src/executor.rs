//! The step between preprocessing and the head: a loaded net that maps patterns to its outputs.

use sand_driver::{Boards, Counters, Device};
use sand_spec::Bus;

use crate::RuntimeError;

/// A loaded net.
///
/// A [`Session`](crate::Session) assumes nothing about how the outputs are computed. An implementation may spread the
/// work over devices or hosts, or alternate programs on a board with operators on the host.
pub trait Executor {
    /// The error of [`execute`](Self::execute), and of a session that uses this executor.
    type Error: From<RuntimeError>;

    /// Runs the net on row-major `patterns`, fills `net_outputs` row by row, and returns the cost of the call.
    ///
    /// # Errors
    /// If the slices do not hold the same number of whole rows, an input is not finite, or a device fails.
    fn execute(&mut self, patterns: &[f32], net_outputs: &mut [f32]) -> Result<Counters, Self::Error>;
}

impl<B: Bus> Executor for Device<B> {
    type Error = RuntimeError;

    fn execute(&mut self, patterns: &[f32], net_outputs: &mut [f32]) -> Result<Counters, RuntimeError> {
        Ok(self.apply(patterns, net_outputs)?)
    }
}

/// The boards run concurrently, so the cycles are those of the busiest board. The other counters are sums.
impl<B: Bus + Send> Executor for Boards<B> {
    type Error = RuntimeError;

    fn execute(&mut self, patterns: &[f32], net_outputs: &mut [f32]) -> Result<Counters, RuntimeError> {
        let board_counters = self.apply(patterns, net_outputs)?;
        let mut total = Counters::default();
        board_counters.iter().for_each(|&counters| total += counters);
        let busiest = board_counters.into_iter().max_by_key(|counters| counters.cycles).unwrap_or_default();
        Ok(Counters { cycles: busiest.cycles, busy_cycles: busiest.busy_cycles, ..total })
    }
}
