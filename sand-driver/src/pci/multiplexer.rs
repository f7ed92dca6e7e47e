//! Runs the commands of several users on one physical board, one command at a time.
//!
//! When the user changes, the board's memories are reloaded from that user's shadow copy. The shadow lacks values that
//! were computed and not stored, so a command that runs layers without a store chain reserves the board for its user
//! until one with a store chain follows.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{process, thread};

use sand_spec::registers::*;
use sand_spec::{BoardConfig, Bus, BusError, Cycles, Line, Memory, WordAddress};
use zerocopy::IntoBytes;

use super::context::{Context, copy_chain};
use crate::channel::{COMMAND_PARAMETERS, STATUS_POLL_INTERVAL};
use crate::{CommandChannel, Error};

/// The time for which a command waits for the board while another user's command runs or reserves it.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(60);
const ACQUIRE_RETRY_INTERVAL: Duration = Duration::from_millis(1);

pub(super) type ContextId = u64;

/// One board, from which any number of [`SharedBus`](super::SharedBus) values are made.
#[derive(Debug)]
pub struct Multiplexer<B> {
    state: Mutex<Scheduler<B>>,
    config: BoardConfig,
    /// A child of `fork` shares the board with its parent, but not the lock.
    process_id: u32,
}

#[derive(Debug)]
pub(super) struct Scheduler<B> {
    pub channel: CommandChannel<B>,
    contexts: HashMap<ContextId, Context>,
    next_id: ContextId,
    /// The context whose words are in the board's memories.
    resident: Option<ContextId>,
    /// The resident context has values on the board that its shadow lacks.
    is_reserved: bool,
    /// The board's values of [`COMMAND_PARAMETERS`], if known.
    parameters: Option<[u32; 5]>,
}

impl<B: Bus> Multiplexer<B> {
    /// Opens and resets the board on `bus`.
    ///
    /// # Errors
    ///
    /// As [`CommandChannel::open`].
    pub fn new(bus: B) -> Result<Self, Error> {
        let channel = CommandChannel::open(bus)?;
        let config = *channel.config();
        let contexts = HashMap::new();
        let state = Scheduler { channel, contexts, next_id: 0, resident: None, is_reserved: false, parameters: None };
        Ok(Self { state: Mutex::new(state), config, process_id: process::id() })
    }

    pub(super) fn config(&self) -> &BoardConfig {
        &self.config
    }

    pub(super) fn lock(&self) -> Result<MutexGuard<'_, Scheduler<B>>, BusError> {
        if process::id() != self.process_id {
            return Err(BusError::InUse);
        }
        Ok(self.state.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Waits until the board is idle and holds the words of context `id`.
    pub(super) fn acquire(&self, id: ContextId) -> Result<MutexGuard<'_, Scheduler<B>>, BusError> {
        let deadline = Instant::now() + ACQUIRE_TIMEOUT;
        loop {
            let mut scheduler = self.lock()?;
            if scheduler.resident == Some(id) {
                return Ok(scheduler);
            }
            scheduler.poll_resident(STATUS_POLL_INTERVAL)?;
            if !scheduler.is_busy() && !scheduler.is_reserved {
                scheduler.switch_to(id)?;
                return Ok(scheduler);
            }
            if Instant::now() > deadline {
                return Err(BusError::InUse);
            }
            drop(scheduler);
            thread::sleep(ACQUIRE_RETRY_INTERVAL);
        }
    }
}

impl<B: Bus> Scheduler<B> {
    pub fn add_context(&mut self) -> ContextId {
        self.next_id += 1;
        self.contexts.insert(self.next_id, Context::default());
        self.next_id
    }

    pub fn remove_context(&mut self, id: ContextId) {
        // After a failure of the bus, the next user's access fails too.
        let _ = self.abort_command(id);
        self.contexts.remove(&id);
        self.resident.take_if(|resident| *resident == id);
    }

    pub fn get_context(&mut self, id: ContextId) -> &mut Context {
        self.contexts.get_mut(&id).expect("a context lives as long as its bus")
    }

    fn is_busy(&self) -> bool {
        self.resident.is_some_and(|id| self.contexts[&id].status.contains(Status::BUSY))
    }

    fn switch_to(&mut self, id: ContextId) -> Result<(), BusError> {
        self.resident = None;
        self.parameters = None;
        for (memory, shadow) in Memory::ALL.into_iter().zip(&self.contexts[&id].shadows) {
            self.channel.upload(memory, WordAddress(0), shadow.as_bytes()).map_err(to_bus_error)?;
        }
        self.resident = Some(id);
        Ok(())
    }

    /// Starts a command of the resident context `id`, whose chains and data are in `host`. `parameters` are the values
    /// of [`COMMAND_PARAMETERS`].
    pub fn start_command(
        &mut self,
        id: ContextId,
        command: Command,
        parameters: [u32; 5],
        host: &[Line],
    ) -> Result<(), BusError> {
        let [load_chain, store_chain, _, layer_count, _] = parameters;
        let config = *self.channel.config();
        let bus = self.channel.bus_mut();
        let context = self.contexts.get_mut(&id).expect("a context lives as long as its bus");
        for entry in copy_chain(load_chain, &config, host, bus.host_memory()) {
            entry.copy_host_words(host, bus.host_memory());
            context.update_shadow(&entry, host);
        }
        let stores = copy_chain(store_chain, &config, host, bus.host_memory());
        let previous = self.parameters.take();
        for (index, offset) in COMMAND_PARAMETERS.into_iter().enumerate() {
            if previous.is_none_or(|previous| previous[index] != parameters[index]) {
                bus.write(offset, parameters[index])?;
            }
        }
        self.parameters = Some(parameters);
        bus.write(COMMAND, (command | Command::CLEAR_COUNTERS).bits())?;
        context.stores = stores;
        context.status = (context.status - Status::DONE) | Status::BUSY;
        if layer_count > 0 {
            self.is_reserved = store_chain == 0;
        }
        Ok(())
    }

    /// Waits for at most `limit` for the running command, if there is one. Once it has ended, moves its status,
    /// counters and stored words into its context.
    pub fn poll_resident(&mut self, limit: Cycles) -> Result<(), BusError> {
        let Some(id) = self.resident.filter(|_| self.is_busy()) else { return Ok(()) };
        self.channel.bus_mut().wait(limit)?;
        let status = self.channel.read_status()?;
        if status.contains(Status::BUSY) {
            return Ok(());
        }
        let counters = self.channel.read_counters().map_err(to_bus_error)?;
        let bus = self.channel.bus_mut();
        let context = self.contexts.get_mut(&id).expect("a context lives as long as its bus");
        if status.contains(Status::ERROR) {
            context.raise([bus.read(FAULT)?, bus.read(FAULT_DETAIL)?]);
            bus.write(STATUS, Status::ERROR.bits())?;
        }
        if !status.contains(Status::DONE) {
            context.stores.clear();
            self.is_reserved = false;
        }
        for entry in context.stores.clone() {
            context.update_shadow(&entry, bus.host_memory());
        }
        context.counters += counters;
        context.status = (context.status - Status::BUSY) | (status & Status::DONE);
        Ok(())
    }

    /// The effect of `RESET` on context `id`.
    pub fn abort_command(&mut self, id: ContextId) -> Result<(), BusError> {
        let context = self.get_context(id);
        context.status = Status::empty();
        context.stores.clear();
        if self.resident == Some(id) {
            self.is_reserved = false;
            self.channel.bus_mut().write(COMMAND, Command::RESET.bits())?;
        }
        Ok(())
    }
}

/// To a context, a failure of the multiplexer's own commands is one of its transport.
fn to_bus_error(error: Error) -> BusError {
    match error {
        Error::Bus(error) => error,
        Error::Timeout(_) | Error::CycleLimit(_) => BusError::Timeout,
        _ => BusError::Os(libc::EIO),
    }
}
