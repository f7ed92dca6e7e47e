//! `sand_options` and `sand_counters`: a board's parameters and a call's cost, as C structs.

use std::mem::offset_of;

use libc::{c_char, c_int};
use sand_driver::{BoardConfig, BoardOptions, Counters, DeviceFactory, Engine, Error};

use crate::arguments::to_str;
use crate::sized::Growable;
use crate::status::{Failure, SAND_ERROR_ARGUMENT};

/// Vector kernels.
pub const SAND_ENGINE_FAST: c_int = 1;
/// Every register, every cycle.
pub const SAND_ENGINE_CYCLE: c_int = 2;

/// A board's engine and size. A field that is zero takes its default, which for `engine` and `chips` is that of the
/// environment variables SAND_ENGINE and SAND_CHIPS.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Options {
    /// `SAND_ENGINE_FAST` or `SAND_ENGINE_CYCLE`.
    pub engine: c_int,
    /// The number of chips, from 1 to 4.
    pub chips: u32,
    /// The board's clock, in Hz.
    pub clock_hz: u32,
    /// Weight memory for each chip, in 16-bit words.
    pub weight_words: u32,
    /// Activity memory, in 16-bit words.
    pub activity_words: u32,
    /// Control memory, in 16-bit words.
    pub control_words: u32,
    /// The wide buffer, in 32-bit entries.
    pub wide_entries: u32,
    /// A PCI board's device file, such as "/dev/sand1", which has its own engine and size. NULL takes the environment
    /// variable SAND_DEVICE, and without that a built-in board.
    pub device: *const c_char,
}

// SAFETY: every bit pattern of each field is valid.
unsafe impl Growable for Options {
    const BASE_SIZE: usize = offset_of!(Self, wide_entries) + size_of::<u32>();
}

impl Options {
    /// The factory of such boards. `device` must be NULL or a C string.
    pub(crate) unsafe fn create_factory(&self) -> Result<DeviceFactory, Failure> {
        let default = BoardOptions::from_environment().map_err(Error::from)?;
        if !self.device.is_null() {
            // SAFETY: the caller guarantees the string.
            return Ok(DeviceFactory::pci(unsafe { to_str("device", self.device) }?.as_ref(), default.isa)?);
        }
        let or_default = |value: u32, default: u32| if value == 0 { default } else { value };
        let config = BoardConfig {
            chips: or_default(self.chips, default.config.chips),
            clock_hz: or_default(self.clock_hz, default.config.clock_hz),
            weight_words: or_default(self.weight_words, default.config.weight_words),
            activity_words: or_default(self.activity_words, default.config.activity_words),
            control_words: or_default(self.control_words, default.config.control_words),
            wide_entries: or_default(self.wide_entries, default.config.wide_entries),
            ..default.config
        };
        let engine = match self.engine {
            0 => default.engine,
            SAND_ENGINE_FAST => Engine::Fast,
            SAND_ENGINE_CYCLE => Engine::Cycle,
            other => {
                let message = format!("there is no engine {other}; expected SAND_ENGINE_FAST or SAND_ENGINE_CYCLE");
                return Err(Failure::new(SAND_ERROR_ARGUMENT, message));
            }
        };
        Ok(DeviceFactory::from_environment(&BoardOptions { config, engine, ..default })?)
    }
}

/// The cost of a call, and the warnings about its results.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct CounterValues {
    /// Board clock cycles, without bus transfers.
    pub cycles: u64,
    /// The cycles in which weights and activations entered the chips.
    pub busy_cycles: u64,
    /// Inputs, sums and words that saturated.
    pub saturations: u64,
    /// 32-bit words that crossed the bus.
    pub bus_words: u64,
    /// Patterns whose estimated rounding error exceeds 1% of their result: 16-bit words cannot hold the net for them.
    pub imprecise: u64,
}

// SAFETY: every bit pattern of each field is valid.
unsafe impl Growable for CounterValues {
    const BASE_SIZE: usize = offset_of!(Self, imprecise);
}

impl From<Counters> for CounterValues {
    fn from(counters: Counters) -> Self {
        let Counters { cycles, busy_cycles, saturations, bus_words, imprecise, .. } = counters;
        Self { cycles, busy_cycles, saturations, bus_words, imprecise }
    }
}
