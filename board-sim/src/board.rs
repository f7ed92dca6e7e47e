//! The board: its state, construction, and a debugger's view.

use sand_rtl_model::Datapath;
use sand_spec::registers::{Counters, InjectedFaults, Status};
use sand_spec::{Cycles, Fault, Job, Line, Memory};

use crate::config_space::ConfigSpace;
use crate::fast::FastEngine;
use crate::memory::Memories;
use crate::phases::Phase;
use crate::system_memory::DmaWindow;
use crate::validation::Validator;
use crate::{BoardError, BoardOptions, Engine, SystemMemory};

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a board has one, and the fast engine is reached in every short call")]
pub(crate) enum Core {
    Fast(FastEngine),
    Cycle(Box<Datapath>),
}

impl Core {
    pub fn new(options: &BoardOptions) -> Self {
        match options.engine {
            Engine::Fast => Self::Fast(FastEngine::default()),
            Engine::Cycle => Self::Cycle(Box::new(Datapath::new(&options.config))),
        }
    }
}

/// The registers' values, and the progress of the running command.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct State {
    pub config_space: ConfigSpace,
    pub status: Status,
    /// The values of `FAULT` and `FAULT_DETAIL`.
    pub fault: Option<(Fault, u32)>,
    pub interrupt_enable: Status,
    pub job: Job,
    pub load_chain: u32,
    pub store_chain: u32,
    pub counters: Counters,
    pub validator: Validator,
    pub window: DmaWindow,
    /// The faults that the next command will suffer.
    pub injected_faults: InjectedFaults,
    /// The faults of the last command that was started.
    pub active_faults: InjectedFaults,
    pub phase: Phase,
    /// Commands bypass `phase`; see [`Board::update_direct_path`].
    pub has_direct_path: bool,
    /// The pending interrupt has had its MSI message.
    pub is_message_sent: bool,
}

impl State {
    /// The state at power-on.
    pub fn new() -> Self {
        Self { job: Job { patterns: 1, ..Job::default() }, ..Self::default() }
    }
}

/// An emulated board. Its accesses cannot fail; a driver reaches them through [`Bus`](sand_spec::Bus).
#[derive(Debug)]
pub struct Board {
    pub(crate) options: BoardOptions,
    pub(crate) state: State,
    pub(crate) memories: Memories,
    pub(crate) core: Core,
    /// If present, DMA uses this in place of the built-in host memory.
    pub(crate) system_memory: Option<Box<dyn SystemMemory>>,
}

impl Board {
    /// A board as it is at power-on: memories zero, and registers off until configuration space enables them.
    ///
    /// # Errors
    ///
    /// If `options.config` is invalid, or the memories cannot be allocated.
    pub fn new(options: &BoardOptions) -> Result<Self, BoardError> {
        options.config.check()?;
        let memories = Memories::new(&options.config)?;
        let core = Core::new(options);
        let mut board = Self { options: *options, state: State::new(), memories, core, system_memory: None };
        board.update_direct_path();
        Ok(board)
    }

    /// Makes DMA use `memory` in place of [`host_memory`](Self::host_memory). On either engine, a long command then
    /// needs [`wait`](Self::wait) to end.
    pub fn attach_system_memory(&mut self, memory: Box<dyn SystemMemory>) {
        self.system_memory = Some(memory);
        self.update_direct_path();
    }

    /// A PCI reset: returns the board to its state at power-on. Host memory is not changed.
    pub fn reset(&mut self) {
        self.state = State::new();
        self.erase();
    }

    /// A copy of the whole board, built-in host memory and any running command included.
    ///
    /// # Errors
    ///
    /// If the memories cannot be allocated, or external system memory is attached.
    pub fn try_clone(&self) -> Result<Self, BoardError> {
        if self.system_memory.is_some() {
            return Err(BoardError::ExternalMemory);
        }
        Ok(Self { memories: self.memories.try_clone()?, core: self.core.clone(), system_memory: None, ..*self })
    }

    /// The options that the board was built from.
    pub fn options(&self) -> &BoardOptions {
        &self.options
    }

    /// A memory's words, without using the bus.
    pub fn memory(&self, memory: Memory) -> &[i16] {
        self.memories.words(memory)
    }

    /// Every clocked register, on the cycle engine.
    pub fn datapath(&self) -> Option<&Datapath> {
        match &self.core {
            Core::Cycle(datapath) => Some(datapath),
            Core::Fast(_) => None,
        }
    }

    /// The counters, without using the bus.
    pub fn counters(&self) -> Counters {
        self.state.counters
    }

    /// The value of `STATUS`, without using the bus.
    pub fn status(&self) -> Status {
        self.state.status
    }

    /// Whether a command is running.
    #[inline(always)]
    pub fn is_busy(&self) -> bool {
        self.state.status.contains(Status::BUSY)
    }

    /// The built-in host memory that DMA can reach.
    #[inline(always)]
    pub fn host_memory(&mut self) -> &mut [Line] {
        self.memories.host.view_mut()
    }

    /// Runs the clock for at most `limit`, or until the board is idle, and returns the level of the interrupt line.
    #[inline(always)]
    pub fn wait(&mut self, limit: impl Into<Cycles>) -> bool {
        if self.is_busy()
            && let Err(fault) = self.advance_phases(&mut limit.into().0)
        {
            self.raise(fault);
        }
        self.is_interrupt_line_high()
    }

    #[cold]
    pub(crate) fn raise(&mut self, fault: (Fault, u32)) {
        self.state.status.insert(Status::ERROR);
        self.state.fault.get_or_insert(fault);
    }
}
