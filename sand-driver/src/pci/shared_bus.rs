//! A virtual board: one user's registers and host memory, whose commands a `Multiplexer` runs on a physical board.

use std::mem::take;
use std::sync::Arc;

use memmap2::MmapMut;
use sand_spec::registers::*;
use sand_spec::{
    Bus, BusError, ConfigOffset, Cycles, Fault, HOST_MEMORY_BYTES, Line, MAX_PATTERNS, RegisterOffset, pci,
};
use zerocopy::FromBytes;

use super::context::Context;
use super::multiplexer::{ContextId, Multiplexer};
use crate::Error;
use crate::channel::COMMAND_PARAMETERS;

/// A [`Bus`] to a board that other `SharedBus` values use too. It behaves as a board of its own, except that memory
/// which it has not written is not zero, and that `ERASE` and the window's registers are absent.
#[derive(Debug)]
pub struct SharedBus<B: Bus> {
    multiplexer: Arc<Multiplexer<B>>,
    id: ContextId,
    host: MmapMut,
    /// The values of [`COMMAND_PARAMETERS`].
    parameters: [u32; 5],
    interrupt_enable: Status,
    injected_faults: InjectedFaults,
}

fn as_lines(memory: &mut MmapMut) -> &mut [Line] {
    <[Line]>::mut_from_bytes(memory).expect("host memory is whole pages")
}

fn find_parameter(offset: RegisterOffset) -> Option<usize> {
    COMMAND_PARAMETERS.iter().position(|&parameter| parameter == offset)
}

impl<B: Bus> SharedBus<B> {
    /// Adds a user to the board of `multiplexer`.
    ///
    /// # Errors
    ///
    /// If host memory cannot be allocated, or the multiplexer was made by another process.
    pub fn new(multiplexer: Arc<Multiplexer<B>>) -> Result<Self, Error> {
        let host = MmapMut::map_anon(HOST_MEMORY_BYTES).map_err(|_| BusError::Os(libc::ENOMEM))?;
        let id = multiplexer.lock()?.add_context();
        let parameters = COMMAND_PARAMETERS.map(|offset| (offset == PATTERNS).into());
        let interrupt_enable = Status::empty();
        Ok(Self { multiplexer, id, host, parameters, interrupt_enable, injected_faults: InjectedFaults::empty() })
    }

    /// Runs `call` on this user's context, after waiting for its running command for at most `limit`, if given.
    fn with_context<T>(&mut self, limit: Option<Cycles>, call: impl FnOnce(&mut Context) -> T) -> Result<T, BusError> {
        let mut scheduler = self.multiplexer.lock()?;
        if let Some(limit) = limit
            && scheduler.get_context(self.id).status.contains(Status::BUSY)
        {
            scheduler.poll_resident(limit)?;
        }
        let context = scheduler.get_context(self.id);
        context.deliver_stores(as_lines(&mut self.host));
        Ok(call(context))
    }

    fn raise(&mut self, fault: Fault, offset: RegisterOffset) -> Result<(), BusError> {
        self.with_context(None, |context| context.raise([fault as u32, offset.0]))
    }

    fn is_busy(&mut self) -> Result<bool, BusError> {
        self.with_context(Some(Cycles::ZERO), |context| context.status.contains(Status::BUSY))
    }

    fn write_command(&mut self, command: Command) -> Result<(), BusError> {
        if command.contains(Command::RESET) {
            self.multiplexer.lock()?.abort_command(self.id)?;
        } else if self.is_busy()? {
            return self.raise(Fault::Busy, COMMAND);
        }
        if command.contains(Command::CLEAR_COUNTERS) {
            self.with_context(None, |context| context.counters = Counters::default())?;
        }
        if command.contains(Command::START) {
            let mut scheduler = self.multiplexer.acquire(self.id)?;
            if !self.injected_faults.is_empty() {
                scheduler.channel.bus_mut().write(INJECT, take(&mut self.injected_faults).bits())?;
            }
            scheduler.start_command(self.id, command - Command::RESET, self.parameters, as_lines(&mut self.host))?;
        }
        Ok(())
    }
}

impl<B: Bus> Drop for SharedBus<B> {
    fn drop(&mut self) {
        if let Ok(mut scheduler) = self.multiplexer.lock() {
            scheduler.remove_context(self.id);
        }
    }
}

impl<B: Bus> Bus for SharedBus<B> {
    fn read_config(&mut self, offset: ConfigOffset) -> Result<u32, BusError> {
        self.multiplexer.lock()?.channel.bus_mut().read_config(offset)
    }

    /// The board is enabled, and one user may not change that for the others.
    fn write_config(&mut self, offset: ConfigOffset, value: u32) -> Result<(), BusError> {
        let is_enable = offset == pci::COMMAND && value == pci::MEMORY_ENABLE | pci::BUS_MASTER;
        if is_enable { Ok(()) } else { Err(BusError::Os(libc::EPERM)) }
    }

    fn read(&mut self, offset: RegisterOffset) -> Result<u32, BusError> {
        let config = self.multiplexer.config();
        let get_fault = |context: &mut Context| context.status.contains(Status::ERROR).then_some(context.fault);
        Ok(match offset {
            ID => ID_VALUE,
            CHIPS => config.chips,
            CLOCK_HZ => config.clock_hz,
            WEIGHT_WORDS => config.weight_words,
            ACTIVITY_WORDS => config.activity_words,
            CONTROL_WORDS => config.control_words,
            WIDE_ENTRIES => config.wide_entries,
            STATUS => self.with_context(Some(Cycles::ZERO), |context| context.status.bits())?,
            FAULT => self.with_context(None, get_fault)?.unwrap_or_default()[0],
            FAULT_DETAIL => self.with_context(None, get_fault)?.unwrap_or_default()[1],
            INTERRUPT_ENABLE => self.interrupt_enable.bits(),
            INJECT => self.injected_faults.bits(),
            _ => match (find_parameter(offset), Counters::locate_register(offset)) {
                (Some(index), _) => self.parameters[index],
                (_, Some((index, shift))) => (self.read_counters()?.to_array()[index] >> shift) as u32,
                _ => self.raise(Fault::NoRegister, offset).map(|()| u32::MAX)?,
            },
        })
    }

    fn write(&mut self, offset: RegisterOffset, value: u32) -> Result<(), BusError> {
        let events = Status::from_bits(value).map(|bits| bits - Status::BUSY);
        let result = match (offset, find_parameter(offset)) {
            (COMMAND, _) => Command::from_bits(value).map(|command| self.write_command(command)),
            (STATUS, _) => events.map(|events| self.with_context(None, |context| context.status.remove(events))),
            (INTERRUPT_ENABLE, _) => events.map(|events| self.interrupt_enable = events).map(Ok),
            (INJECT, _) => InjectedFaults::from_bits(value).map(|faults| self.injected_faults = faults).map(Ok),
            (PATTERNS, _) if !(1..=MAX_PATTERNS as u32).contains(&value) => None,
            (_, Some(_)) if self.is_busy()? => Some(self.raise(Fault::Busy, offset)),
            (_, Some(index)) => {
                self.parameters[index] = value;
                Some(Ok(()))
            }
            (_, None) => Some(self.raise(Fault::NoRegister, offset)),
        };
        result.unwrap_or_else(|| self.raise(Fault::BadValue, offset))
    }

    fn host_memory(&mut self) -> &mut [Line] {
        as_lines(&mut self.host)
    }

    fn wait(&mut self, limit: Cycles) -> Result<bool, BusError> {
        let interrupt_enable = self.interrupt_enable;
        self.with_context(Some(limit), |context| context.status.intersects(interrupt_enable))
    }

    fn read_counters(&mut self) -> Result<Counters, BusError> {
        let mut scheduler = self.multiplexer.lock()?;
        let context = scheduler.get_context(self.id);
        let mut counters = context.counters;
        if context.status.contains(Status::BUSY) {
            counters += scheduler.channel.bus_mut().read_counters()?;
        }
        Ok(counters)
    }
}
