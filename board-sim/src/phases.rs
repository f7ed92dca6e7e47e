//! A command that takes time, as a sequence of phases: load chain, layers, store chain.
//!
//! The cycle engine runs every command this way. The fast engine does so only with external system memory, a moved
//! DMA window or an injected fault; `command.rs` has its direct path.

use std::mem::take;

use sand_spec::registers::{Counters, InjectedFaults, Status};
use sand_spec::timing::LayerTiming;
use sand_spec::{Fault, Job};

use crate::Board;
use crate::board::Core;
use crate::cycle::Step;
use crate::dma::Direction;
use crate::timed_dma::ChainCursor;

/// With external system memory, the fast engine starts no further layer within the write of `START` after this many
/// cycles. The transport then stays responsive, and a long command can be reset.
const START_CYCLE_BUDGET: u64 = 1 << 24;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Phase {
    #[default]
    Idle,
    Load(ChainCursor, Job),
    /// The layers that have not ended.
    Layers(Job),
    Store(ChainCursor),
    /// An injected fault, which only a reset ends.
    Hung,
}

impl Board {
    pub(crate) fn start_phases(&mut self, job: Job) -> Result<(), (Fault, u32)> {
        self.state.active_faults = take(&mut self.state.injected_faults);
        self.update_direct_path();
        self.state.status.insert(Status::BUSY);
        self.state.phase = if self.state.active_faults.contains(InjectedFaults::HUNG_COMMAND) {
            Phase::Hung
        } else {
            Phase::Load(ChainCursor::new(self.state.load_chain, Direction::ToBoard), job)
        };
        self.advance_phases(&mut match self.core {
            Core::Cycle(_) => 0,
            Core::Fast(_) if self.system_memory.is_some() => START_CYCLE_BUDGET,
            Core::Fast(_) => u64::MAX,
        })
    }

    /// Runs the command for at most `cycle_budget` cycles.
    pub(crate) fn advance_phases(&mut self, cycle_budget: &mut u64) -> Result<(), (Fault, u32)> {
        while self.advance_phase(cycle_budget)? {}
        Ok(())
    }

    /// Runs the current phase, subtracts its cycles from `cycle_budget`, and returns whether it has ended. A fault
    /// ends the command.
    pub(crate) fn advance_phase(&mut self, cycle_budget: &mut u64) -> Result<bool, (Fault, u32)> {
        let mut phase = take(&mut self.state.phase);
        let next_phase = self.run_phase(&mut phase, cycle_budget);
        if let Ok(next_phase) = next_phase {
            self.state.phase = next_phase.unwrap_or(phase);
        }
        self.state.status.set(Status::BUSY, !matches!(self.state.phase, Phase::Idle));
        next_phase.map(|next_phase| next_phase.is_some())
    }

    /// Returns the next phase if `phase` ends within the budget.
    fn run_phase(&mut self, phase: &mut Phase, cycle_budget: &mut u64) -> Result<Option<Phase>, (Fault, u32)> {
        let store = Phase::Store(ChainCursor::new(self.state.store_chain, Direction::ToHost));
        let (cursor, job) = match phase {
            Phase::Idle | Phase::Hung => return Ok(None),
            Phase::Layers(job) => return Ok(self.run_layers(job, cycle_budget).then_some(store)),
            Phase::Load(cursor, job) => (cursor, Some(*job)),
            Phase::Store(cursor) => (cursor, None),
        };
        if !self.advance_chain(cursor, cycle_budget).map_err(|error| self.record_dma_error(error))? {
            return Ok(None);
        }
        let Some(job) = job else {
            self.state.status.insert(Status::DONE);
            return Ok(Some(Phase::Idle));
        };
        if job.layers == 0 {
            return Ok(Some(store));
        }
        self.state.validator.check(&self.options.config, &self.memories, &job)?;
        if let Core::Cycle(datapath) = &mut self.core {
            datapath.start(job);
        }
        Ok(Some(Phase::Layers(job)))
    }

    /// Returns whether the last layer has ended. The fast engine runs whole layers, and so may exceed the budget.
    fn run_layers(&mut self, job: &mut Job, cycle_budget: &mut u64) -> bool {
        let isa = self.options.isa;
        let counters = &mut self.state.counters;
        match &mut self.core {
            Core::Cycle(datapath) => {
                isa.run(Step { datapath, memories: self.memories.ports(), cycles: *cycle_budget });
                *cycle_budget -= datapath.counters.cycles;
                *counters += take(&mut datapath.counters);
                !datapath.is_busy()
            }
            Core::Fast(engine) => {
                while job.layers > 0 && *cycle_budget > 0 {
                    engine.run(isa, &mut self.memories, &Job { layers: 1, ..*job }, counters);
                    let layer = self.memories.descriptor(job.first_layer).expect("the command was validated");
                    let timing = LayerTiming::new(layer, job.patterns as usize, self.options.config.pes());
                    *counters +=
                        Counters { cycles: timing.cycles(), busy_cycles: timing.streaming, ..Counters::default() };
                    *cycle_budget = cycle_budget.saturating_sub(timing.cycles());
                    job.first_layer += 1;
                    job.layers -= 1;
                }
                job.layers == 0
            }
        }
    }

    /// Runs the clock until the DMA chain in progress has ended, for at most `cycle_limit` cycles, and returns the
    /// cycles used. After a load chain the datapath is at its first cycle.
    pub fn finish_transfer(&mut self, cycle_limit: u64) -> u64 {
        let mut cycle_budget = cycle_limit;
        if matches!(self.state.phase, Phase::Load(..) | Phase::Store(_)) {
            let result = self.advance_phase(&mut cycle_budget).and_then(|_| self.advance_phases(&mut 0));
            result.unwrap_or_else(|fault| self.raise(fault));
        }
        cycle_limit - cycle_budget
    }

    /// Whether the running command hangs by an [injected fault](InjectedFaults::HUNG_COMMAND).
    pub fn is_hung(&self) -> bool {
        matches!(self.state.phase, Phase::Hung)
    }
}
