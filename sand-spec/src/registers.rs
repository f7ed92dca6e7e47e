//! The board's 32-bit registers. The data sheet's table and `sand_regs.h` are generated from here.

use bitflags::bitflags;

use crate::RegisterOffset;

/// The value of [`ID`]: "SAND" in ASCII.
pub const ID_VALUE: u32 = u32::from_be_bytes(*b"SAND");

/// The largest value of [`WINDOW_BYTES`].
pub const MAX_WINDOW_BYTES: u32 = 1 << 31;

/// A row of the register map.
#[derive(Clone, Copy, Debug)]
pub struct Register {
    /// Its name in the data sheet and the C header.
    pub name: &'static str,
    /// Its offset in bytes from BAR0.
    pub offset: u32,
    /// `r`, `w` or `rw`.
    pub access: &'static str,
    /// What it holds.
    pub meaning: &'static str,
}

macro_rules! registers {
    ($($offset:literal $access:ident $name:ident $meaning:literal;)*) => {
        $(#[doc = $meaning] pub const $name: RegisterOffset = RegisterOffset($offset);)*

        /// Every register, by offset.
        pub const MAP: &[Register] = &[$(
            Register { name: stringify!($name), offset: $offset, access: stringify!($access), meaning: $meaning }
        ),*];
    };
}

registers! {
    0x00 r ID "The letters SAND in ASCII.";
    0x04 r CHIPS "The number of chips.";
    0x08 r CLOCK_HZ "The board's clock.";
    0x0c r WEIGHT_WORDS "Words of weight memory for each chip.";
    0x10 r ACTIVITY_WORDS "Words of activity memory.";
    0x14 r CONTROL_WORDS "Words of control memory.";
    0x18 r WIDE_ENTRIES "Entries of the wide buffer.";
    0x20 w COMMAND "Command bits. Only RESET is allowed while the board is busy.";
    0x24 rw STATUS "Status bits. Writing a one clears DONE or ERROR.";
    0x28 r FAULT "The first fault since ERROR was cleared, or zero.";
    0x2c r FAULT_DETAIL "That fault's register offset, DMA descriptor address or layer number.";
    0x30 rw INTERRUPT_ENABLE "Which of the status bits DONE and ERROR raise the interrupt.";
    0x34 rw INJECT "Faults that the next command will suffer, for testing a driver. START clears it.";
    0x38 w ERASE "Writing the value of ID zeroes every memory and resets every register but the window's.";
    0x40 rw FIRST_LAYER "The first layer descriptor that START runs.";
    0x44 rw LAYER_COUNT "How many descriptors START runs; zero for DMA alone.";
    0x48 rw PATTERNS "Patterns in each activity buffer, from 1 to 1024.";
    0x4c rw LOAD_CHAIN "Bus address of the transfers to the board that START does first; zero for none.";
    0x50 rw STORE_CHAIN "Bus address of the transfers to the host that START does last; zero for none.";
    0x60 r CYCLES_LOW "Clock cycles in which the sequencer ran.";
    0x64 r CYCLES_HIGH "The high half of that count.";
    0x68 r BUSY_CYCLES_LOW "Cycles in which weights and activations entered the chips.";
    0x6c r BUSY_CYCLES_HIGH "The high half of that count.";
    0x70 r SATURATIONS_LOW "Sums, arguments, words and exponents that saturated.";
    0x74 r SATURATIONS_HIGH "The high half of that count.";
    0x78 r UNFITTED_LOW "Lookups that met an unfitted segment.";
    0x7c r UNFITTED_HIGH "The high half of that count.";
    0x80 r BUS_WORDS_LOW "32-bit words moved by DMA, descriptors included.";
    0x84 r BUS_WORDS_HIGH "The high half of that count.";
    0x100 rw WINDOW_BASE_LOW "System address of the DMA window, which is bus address zero.";
    0x104 rw WINDOW_BASE_HIGH "The high half of that address.";
    0x108 rw WINDOW_BYTES "Size of the DMA window: 4 MiB after a reset, and at most 2 GiB.";
}

bitflags! {
    /// The bits of [`COMMAND`]. When several are set they act in the order reset, clear, start.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Command: u32 {
        /// Clear DONE, then run the load chain, the layers and the store chain.
        const START = 1 << 0;
        /// With `START`: activity buffers have the interleaved layout.
        const INTERLEAVED = 1 << 1;
        /// Set the counters to zero.
        const CLEAR_COUNTERS = 1 << 2;
        /// Abandon the running command and clear the status. Memories keep their contents.
        const RESET = 1 << 3;
    }
}

bitflags! {
    /// The bits of [`STATUS`] and [`INTERRUPT_ENABLE`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Status: u32 {
        /// A command is running.
        const BUSY = 1 << 0;
        /// A command has ended, and its results are in host memory.
        const DONE = 1 << 1;
        /// [`FAULT`] says what went wrong.
        const ERROR = 1 << 2;
    }
}

bitflags! {
    /// The bits of [`INJECT`].
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct InjectedFaults: u32 {
        /// The command sets `STATUS` as usual, but raises no interrupt.
        const LOST_INTERRUPT = 1 << 0;
        /// The command's first DMA access ends in a master abort.
        const DMA_ABORT = 1 << 1;
        /// The command stays busy and does nothing until `RESET`.
        const HUNG_COMMAND = 1 << 2;
    }
}

/// The board's counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// Clock cycles in which the sequencer ran. Bus transfers are not among them.
    pub cycles: u64,
    /// Cycles in which weights and activations entered the chips.
    pub busy_cycles: u64,
    /// Sums, arguments, words and exponents that saturated.
    pub saturations: u64,
    /// Lookups that met an unfitted segment.
    pub unfitted: u64,
    /// 32-bit words moved by DMA, descriptors included.
    pub bus_words: u64,
    /// Patterns whose estimated rounding error exceeds 1% of their result. The driver counts these; no register holds
    /// them.
    pub imprecise: u64,
}

impl Counters {
    /// If `offset` is a counter register, returns its counter's index in [`to_array`](Self::to_array) and the right
    /// shift to its half.
    #[inline(always)]
    pub fn locate_register(offset: RegisterOffset) -> Option<(usize, u32)> {
        let is_counter = (CYCLES_LOW..=BUS_WORDS_HIGH).contains(&offset) && offset.0.is_multiple_of(4);
        is_counter.then(|| ((offset.0 - CYCLES_LOW.0) as usize / 8, 8 * (offset.0 % 8)))
    }

    /// The counters that have registers, in their order from [`CYCLES_LOW`].
    #[inline(always)]
    pub fn to_array(self) -> [u64; 5] {
        [self.cycles, self.busy_cycles, self.saturations, self.unfitted, self.bus_words]
    }

    /// The inverse of [`to_array`](Self::to_array).
    #[inline(always)]
    pub fn from_array([cycles, busy_cycles, saturations, unfitted, bus_words]: [u64; 5]) -> Self {
        Self { cycles, busy_cycles, saturations, unfitted, bus_words, imprecise: 0 }
    }
}

impl core::ops::AddAssign for Counters {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        self.cycles = self.cycles.wrapping_add(other.cycles);
        self.busy_cycles = self.busy_cycles.wrapping_add(other.busy_cycles);
        self.saturations = self.saturations.wrapping_add(other.saturations);
        self.unfitted = self.unfitted.wrapping_add(other.unfitted);
        self.bus_words = self.bus_words.wrapping_add(other.bus_words);
        self.imprecise = self.imprecise.wrapping_add(other.imprecise);
    }
}
