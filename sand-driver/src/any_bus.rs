//! One type for every transport, so that code above the driver need not be generic over `Bus`.

use std::fmt;

#[cfg(feature = "emulator")]
use board_sim::Board;
use sand_spec::registers::Counters;
use sand_spec::{Bus, BusError, ConfigOffset, Cycles, Line, RegisterOffset};

/// The transport of a [`Device`](crate::Device) whose type names none.
#[cfg(feature = "emulator")]
pub(crate) type DefaultBus = Board;
#[cfg(not(feature = "emulator"))]
pub(crate) type DefaultBus = AnyBus;

/// The transport that a [`DeviceFactory`](crate::DeviceFactory) opened.
#[allow(clippy::large_enum_variant, reason = "the emulated board is reached in every short call")]
pub enum AnyBus {
    /// A board in this process. Its accesses are inlined.
    #[cfg(feature = "emulator")]
    Emulated(Board),
    /// Any other transport.
    External(Box<dyn Bus + Send + Sync>),
}

#[cfg(feature = "emulator")]
impl AnyBus {
    /// The emulated board, if that is the transport.
    pub fn as_emulated(&self) -> Option<&Board> {
        match self {
            Self::Emulated(board) => Some(board),
            Self::External(_) => None,
        }
    }
}

impl fmt::Debug for AnyBus {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            #[cfg(feature = "emulator")]
            Self::Emulated(board) => board.fmt(formatter),
            Self::External(_) => formatter.write_str("External"),
        }
    }
}

macro_rules! dispatch {
    ($bus:expr, $method:ident($($argument:expr),*)) => {
        match $bus {
            #[cfg(feature = "emulator")]
            AnyBus::Emulated(board) => Bus::$method(board, $($argument),*),
            AnyBus::External(bus) => bus.$method($($argument),*),
        }
    };
}

impl Bus for AnyBus {
    fn read_config(&mut self, offset: ConfigOffset) -> Result<u32, BusError> {
        dispatch!(self, read_config(offset))
    }

    fn write_config(&mut self, offset: ConfigOffset, value: u32) -> Result<(), BusError> {
        dispatch!(self, write_config(offset, value))
    }

    #[inline(always)]
    fn read(&mut self, offset: RegisterOffset) -> Result<u32, BusError> {
        dispatch!(self, read(offset))
    }

    #[inline(always)]
    fn write(&mut self, offset: RegisterOffset, value: u32) -> Result<(), BusError> {
        dispatch!(self, write(offset, value))
    }

    #[inline(always)]
    fn host_memory(&mut self) -> &mut [Line] {
        dispatch!(self, host_memory())
    }

    #[inline(always)]
    fn wait(&mut self, limit: Cycles) -> Result<bool, BusError> {
        dispatch!(self, wait(limit))
    }

    #[inline(always)]
    fn read_counters(&mut self) -> Result<Counters, BusError> {
        dispatch!(self, read_counters())
    }
}
