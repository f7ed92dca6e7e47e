//! Reads and writes of the registers in BAR0.

use sand_spec::registers::{self, Counters, InjectedFaults, Status};
use sand_spec::{Fault, MAX_PATTERNS, RegisterOffset, pci};

use crate::Board;

impl Board {
    /// Reads a register. As on PCI, a read to which nothing responds returns all ones.
    #[inline(always)]
    pub fn read(&mut self, offset: RegisterOffset) -> u32 {
        if !self.state.config_space.has(pci::MEMORY_ENABLE) {
            return u32::MAX;
        }
        self.get_register(offset).unwrap_or_else(|| {
            self.raise((Fault::NoRegister, offset.0));
            u32::MAX
        })
    }

    /// Writes a register. An invalid write sets `ERROR` in `STATUS`.
    #[inline(always)]
    pub fn write(&mut self, offset: RegisterOffset, value: u32) {
        if self.state.config_space.has(pci::MEMORY_ENABLE)
            && let Err(fault) = self.set_register(offset, value)
        {
            self.raise(fault);
        }
    }

    /// Adds `faults` to those that the next command will suffer, without using the bus.
    pub fn inject_faults(&mut self, faults: InjectedFaults) {
        self.state.injected_faults |= faults;
        self.update_direct_path();
    }

    #[inline(always)]
    fn get_register(&self, offset: RegisterOffset) -> Option<u32> {
        let config = &self.options.config;
        let state = &self.state;
        Some(match offset {
            registers::ID => registers::ID_VALUE,
            registers::CHIPS => config.chips,
            registers::CLOCK_HZ => config.clock_hz,
            registers::WEIGHT_WORDS => config.weight_words,
            registers::ACTIVITY_WORDS => config.activity_words,
            registers::CONTROL_WORDS => config.control_words,
            registers::WIDE_ENTRIES => config.wide_entries,
            registers::STATUS => state.status.bits(),
            registers::FAULT => state.fault.map_or(0, |(fault, _)| fault as u32),
            registers::FAULT_DETAIL => state.fault.map_or(0, |(_, detail)| detail),
            registers::INTERRUPT_ENABLE => state.interrupt_enable.bits(),
            registers::FIRST_LAYER => state.job.first_layer,
            registers::LAYER_COUNT => state.job.layers,
            registers::PATTERNS => state.job.patterns,
            registers::LOAD_CHAIN => state.load_chain,
            registers::STORE_CHAIN => state.store_chain,
            registers::INJECT => state.injected_faults.bits(),
            registers::WINDOW_BASE_LOW => state.window.base as u32,
            registers::WINDOW_BASE_HIGH => (state.window.base >> 32) as u32,
            registers::WINDOW_BYTES => state.window.byte_count,
            _ => {
                let (index, shift) = Counters::locate_register(offset)?;
                (state.counters.to_array()[index] >> shift) as u32
            }
        })
    }

    #[inline(always)]
    fn set_register(&mut self, offset: RegisterOffset, value: u32) -> Result<(), (Fault, u32)> {
        let is_busy = self.is_busy();
        let state = &mut self.state;
        let events = Status::from_bits(value).map(|bits| bits - Status::BUSY).ok_or((Fault::BadValue, offset.0));
        let register = match offset {
            registers::COMMAND => return self.write_command(value),
            registers::STATUS => {
                state.status.remove(events?);
                state.fault = state.fault.filter(|_| state.status.contains(Status::ERROR));
                return Ok(());
            }
            registers::INTERRUPT_ENABLE => return events.map(|bits| state.interrupt_enable = bits),
            registers::FIRST_LAYER => &mut state.job.first_layer,
            registers::LAYER_COUNT => &mut state.job.layers,
            registers::PATTERNS if (1..=MAX_PATTERNS as u32).contains(&value) => &mut state.job.patterns,
            registers::PATTERNS => return Err((Fault::BadValue, offset.0)),
            registers::LOAD_CHAIN => &mut state.load_chain,
            registers::STORE_CHAIN => &mut state.store_chain,
            _ => return self.set_system_register(offset, value).map_err(|fault| (fault, offset.0)),
        };
        if is_busy {
            return Err((Fault::Busy, offset.0));
        }
        *register = value;
        Ok(())
    }

    /// The registers that no ordinary command uses.
    #[cold]
    fn set_system_register(&mut self, offset: RegisterOffset, value: u32) -> Result<(), Fault> {
        let mut window = self.state.window;
        match offset {
            registers::ERASE if value == registers::ID_VALUE => self.erase(),
            registers::ERASE => return Err(Fault::BadValue),
            registers::INJECT => {
                self.state.injected_faults = InjectedFaults::from_bits(value).ok_or(Fault::BadValue)?
            }
            registers::WINDOW_BASE_LOW => window.base = (window.base & !u64::from(u32::MAX)) | u64::from(value),
            registers::WINDOW_BASE_HIGH => window.base = u64::from(value) << 32 | u64::from(window.base as u32),
            registers::WINDOW_BYTES if value <= registers::MAX_WINDOW_BYTES => window.byte_count = value,
            registers::WINDOW_BYTES => return Err(Fault::BadValue),
            _ => return Err(Fault::NoRegister),
        }
        if self.is_busy() && window != self.state.window {
            return Err(Fault::Busy);
        }
        self.state.window = window;
        self.update_direct_path();
        Ok(())
    }
}
