//! DMA descriptors.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

/// A board memory that DMA can reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// Weights and centres.
    Weights = 0,
    /// Patterns, hidden activations and results.
    Activities = 1,
    /// Layer descriptors, row records and tables.
    Control = 2,
}

impl Memory {
    /// Every memory, in the order of their codes.
    pub const ALL: [Self; 3] = [Self::Weights, Self::Activities, Self::Control];
}

/// One transfer. A chain is an array of these in host memory, on a 16-byte boundary, that ends with a `LAST` one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct DmaDescriptor {
    /// The bus address of the data in bytes, a multiple of four.
    pub host_address: u32,
    /// The address in the board's memory, in words.
    pub board_address: u32,
    /// The length in 16-bit words.
    pub words: u32,
    /// A [`Memory`] code, with [`LAST`](Self::LAST) if the chain ends here.
    pub control: u32,
}

impl DmaDescriptor {
    /// Marks a chain's last descriptor.
    pub const LAST: u32 = 1 << 31;
    /// The maximum number of descriptors in a chain.
    pub const MAX_CHAIN: usize = 256;

    /// The memory named by `control`, if it is valid.
    #[inline(always)]
    pub fn memory(&self) -> Option<Memory> {
        Memory::ALL.get((self.control & !Self::LAST) as usize).copied()
    }

    /// The 32-bit words that cross the bus for a transfer of `words`, its descriptor included.
    #[inline(always)]
    pub const fn bus_words(words: usize) -> u64 {
        (size_of::<Self>() / 4 + words.div_ceil(2)) as u64
    }
}
