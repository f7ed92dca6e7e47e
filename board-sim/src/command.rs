//! Writes to `COMMAND`, and the fast engine's direct path, which ends a command within the write that starts it.

use sand_kernels::{Simd, Task};
use sand_rtl_model::Datapath;
use sand_spec::registers::{COMMAND, Command, Counters, InjectedFaults, Status};
use sand_spec::{Fault, Layout, pci};

use crate::Board;
use crate::board::{Core, State};
use crate::dma::{Direction, DmaError, run_chain, try_copy_lines};
use crate::phases::Phase;
use crate::system_memory::DmaWindow;
use crate::validation::Validator;

impl Board {
    /// A write to `COMMAND`.
    #[inline(always)]
    pub(crate) fn write_command(&mut self, value: u32) -> Result<(), (Fault, u32)> {
        let command = Command::from_bits(value).ok_or((Fault::BadValue, COMMAND.0))?;
        if command.contains(Command::RESET) {
            self.abort_command();
        } else if self.is_busy() {
            return Err((Fault::Busy, COMMAND.0));
        }
        if command.contains(Command::CLEAR_COUNTERS) {
            self.state.counters = Counters::default();
        }
        if command.contains(Command::START) {
            self.state.job.layout =
                if command.contains(Command::INTERLEAVED) { Layout::Interleaved } else { Layout::Rows };
            self.state.status.remove(Status::DONE);
            self.state.is_message_sent = false;
            if !self.state.has_direct_path {
                return self.start_phases(self.state.job);
            }
            self.options.isa.run(RunCommand { board: self });
        }
        Ok(())
    }

    /// Call this after any change to what it reads.
    pub(crate) fn update_direct_path(&mut self) {
        self.state.has_direct_path = matches!(self.core, Core::Fast(_))
            && self.system_memory.is_none()
            && self.state.window == DmaWindow::default()
            && (self.state.injected_faults | self.state.active_faults).is_empty();
    }

    #[cold]
    fn abort_command(&mut self) {
        self.state.status = Status::empty();
        self.state.fault = None;
        self.state.validator = Validator::default();
        self.state.phase = Phase::Idle;
        self.state.active_faults = InjectedFaults::empty();
        if let Core::Cycle(datapath) = &mut self.core {
            **datapath = Datapath::new(&self.options.config);
        }
        self.update_direct_path();
    }

    /// A write to `ERASE`: nothing of the board's earlier use remains but its configuration space and DMA window.
    #[cold]
    pub(crate) fn erase(&mut self) {
        self.state = State { config_space: self.state.config_space, window: self.state.window, ..State::new() };
        self.core = Core::new(&self.options);
        self.memories.erase();
        self.update_direct_path();
    }

    /// Runs the command in the registers from its load chain to its end.
    #[inline(always)]
    fn run_directly<S: Simd>(&mut self, simd: S) -> Result<(), (Fault, u32)> {
        self.transfer(simd, self.state.load_chain, Direction::ToBoard)?;
        let State { job, validator, counters, .. } = &mut self.state;
        if job.layers > 0
            && let Core::Fast(engine) = &mut self.core
        {
            validator.check(&self.options.config, &self.memories, job)?;
            counters.cycles = counters.cycles.wrapping_add(validator.timing.cycles);
            counters.busy_cycles = counters.busy_cycles.wrapping_add(validator.timing.busy_cycles);
            engine.run_inline(simd, self.options.isa, &mut self.memories, job, counters);
        }
        self.transfer(simd, self.state.store_chain, Direction::ToHost)?;
        self.state.status.insert(Status::DONE);
        Ok(())
    }

    #[inline(always)]
    fn transfer<S: Simd>(&mut self, simd: S, chain: u32, direction: Direction) -> Result<(), (Fault, u32)> {
        let State { config_space, counters, .. } = &mut self.state;
        let is_done = chain == 0
            || (config_space.has(pci::BUS_MASTER)
                && try_copy_lines(simd, &mut self.memories, chain, direction, &mut counters.bus_words).is_some());
        if is_done { Ok(()) } else { self.transfer_chain(chain, direction) }
    }

    #[inline(never)]
    fn transfer_chain(&mut self, chain: u32, direction: Direction) -> Result<(), (Fault, u32)> {
        if !self.state.config_space.has(pci::BUS_MASTER) {
            return Err((Fault::NotBusMaster, chain));
        }
        run_chain(&mut self.memories, chain, direction, &mut self.state.counters.bus_words)
            .map_err(|error| self.record_dma_error(error))
    }

    /// Updates the PCI status register, and returns the values for `FAULT` and `FAULT_DETAIL`.
    #[cold]
    pub(crate) fn record_dma_error(&mut self, error: DmaError) -> (Fault, u32) {
        if error.is_master_abort {
            self.state.config_space.record_master_abort();
        }
        (error.fault, error.address)
    }
}

/// A whole command as one routine, compiled for the board's instruction set.
struct RunCommand<'a> {
    board: &'a mut Board,
}

impl Task for RunCommand<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        if let Err(fault) = self.board.run_directly(simd) {
            self.board.raise(fault);
        }
    }
}
