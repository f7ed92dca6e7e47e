//! A board whose every cycle can be watched.

use sand_rtl_model::Datapath;
use sand_spec::{Bus, BusError, ConfigOffset, Cycles, Line, RegisterOffset};

use crate::Board;

/// Watches the cycle engine's one tick. The cycles in which the sequencer runs are numbered from zero over the life
/// of an [`Observed`]; those of DMA transfers are skipped.
pub trait Observer {
    /// The first cycle, from `cycle` on, that is of interest. Those before it run at full speed.
    fn next_of_interest(&self, cycle: u64) -> u64 {
        cycle
    }

    /// Sees the registers as they are during `cycle`, before its clock edge.
    fn observe(&mut self, cycle: u64, datapath: &Datapath);
}

impl<F: FnMut(u64, &Datapath)> Observer for F {
    fn observe(&mut self, cycle: u64, datapath: &Datapath) {
        self(cycle, datapath);
    }
}

/// Observes no cycle.
impl Observer for () {
    fn next_of_interest(&self, _: u64) -> u64 {
        u64::MAX
    }

    fn observe(&mut self, _: u64, _: &Datapath) {}
}

/// A [`Bus`] that shows a board's cycles to an [`Observer`]. The fast engine has none to show.
#[derive(Debug)]
pub struct Observed<O> {
    /// The observed board. Cycles that it runs directly are not observed.
    pub board: Board,
    /// Receives the cycles.
    pub observer: O,
    cycle: u64,
}

impl<O: Observer> Observed<O> {
    /// Starts watching at cycle zero.
    pub fn new(board: Board, observer: O) -> Self {
        Self { board, observer, cycle: 0 }
    }
}

impl<O: Observer> Bus for Observed<O> {
    fn read_config(&mut self, offset: ConfigOffset) -> Result<u32, BusError> {
        Bus::read_config(&mut self.board, offset)
    }

    fn write_config(&mut self, offset: ConfigOffset, value: u32) -> Result<(), BusError> {
        Bus::write_config(&mut self.board, offset, value)
    }

    fn read(&mut self, offset: RegisterOffset) -> Result<u32, BusError> {
        Bus::read(&mut self.board, offset)
    }

    fn write(&mut self, offset: RegisterOffset, value: u32) -> Result<(), BusError> {
        Bus::write(&mut self.board, offset, value)
    }

    fn host_memory(&mut self) -> &mut [Line] {
        self.board.host_memory()
    }

    fn wait(&mut self, limit: Cycles) -> Result<bool, BusError> {
        let mut remaining = limit.0;
        while remaining > 0 && self.board.is_busy() && !self.board.is_hung() {
            remaining -= self.board.finish_transfer(remaining);
            let Some(datapath) = self.board.datapath() else { return Ok(self.board.wait(remaining)) };
            if remaining == 0 || !datapath.is_busy() {
                continue;
            }
            let unobserved_count = self.observer.next_of_interest(self.cycle).saturating_sub(self.cycle);
            if unobserved_count == 0 {
                self.observer.observe(self.cycle, datapath);
            }
            let step_count = unobserved_count.clamp(1, remaining);
            let cycles_before = self.board.counters().cycles;
            self.board.wait(step_count);
            self.cycle += self.board.counters().cycles - cycles_before;
            remaining -= step_count;
        }
        Ok(self.board.is_interrupt_line_high())
    }
}
