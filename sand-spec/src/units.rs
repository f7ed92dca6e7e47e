//! Cycle counts and addresses as distinct types, so that one cannot be passed for another.

use core::fmt;

/// A number of board clock cycles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cycles(pub u64);

impl Cycles {
    /// No cycles: a wait with this limit only samples the interrupt line.
    pub const ZERO: Self = Self(0);
    /// A limit that no command reaches.
    pub const MAX: Self = Self(u64::MAX);
}

impl From<u64> for Cycles {
    #[inline(always)]
    fn from(cycle_count: u64) -> Self {
        Self(cycle_count)
    }
}

impl fmt::Display for Cycles {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} cycles", self.0)
    }
}

/// The offset of a [register](crate::registers) from BAR0, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RegisterOffset(pub u32);

/// An offset in [PCI configuration space](crate::pci), in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ConfigOffset(pub u32);

/// An address in one of the board's [memories](crate::Memory), in 16-bit words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct WordAddress(pub u32);
