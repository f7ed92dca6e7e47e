//! The parameters of a board.

use crate::{LINE_WORDS, MAX_CHIPS, PES};

/// The smallest memory, in words or entries.
const MIN_MEMORY: u64 = 256;
/// The largest memory, in words or entries.
const MAX_MEMORY: u64 = 1 << 28;

/// The parameters of a board. None of them changes a result's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BoardConfig {
    /// SAND chips, from 1 to 4.
    pub chips: u32,
    /// The board's clock, in Hz.
    pub clock_hz: u32,
    /// Weight memory for each chip, in 16-bit words.
    pub weight_words: u32,
    /// Activity memory, in 16-bit words.
    pub activity_words: u32,
    /// Control memory, for descriptors, row records and tables, in 16-bit words.
    pub control_words: u32,
    /// The wide buffer, where values wait for the normaliser, in 32-bit entries.
    pub wide_entries: u32,
    /// The PCI clock, in Hz.
    pub bus_hz: u32,
    /// The PCI data width, in bits: 32 or 64.
    pub bus_bits: u32,
}

impl Default for BoardConfig {
    fn default() -> Self {
        Self {
            chips: MAX_CHIPS as u32,
            clock_hz: 50_000_000,
            weight_words: 1 << 20,
            activity_words: 1 << 21,
            control_words: 1 << 21,
            wide_entries: 1 << 19,
            bus_hz: 33_000_000,
            bus_bits: 32,
        }
    }
}

/// An invalid board parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum ConfigError {
    #[error("a board has 1 to {MAX_CHIPS} chips, not {0}")]
    Chips(u32),
    #[error("the {0} must be at least 1 Hz")]
    Clock(&'static str),
    #[error("the {0} must be a multiple of {LINE_WORDS} from {MIN_MEMORY} to {MAX_MEMORY}, not {1}")]
    Memory(&'static str, u32),
    #[error("the bus is 32 or 64 bits wide, not {0}")]
    BusWidth(u32),
}

impl BoardConfig {
    /// The default board with another number of chips.
    pub fn with_chips(chips: u32) -> Self {
        Self { chips, ..Self::default() }
    }

    /// Checks that such a board can be built.
    ///
    /// # Errors
    ///
    /// Names the first parameter that is out of range.
    pub fn check(&self) -> Result<(), ConfigError> {
        if !(1..=MAX_CHIPS as u32).contains(&self.chips) {
            return Err(ConfigError::Chips(self.chips));
        }
        for (name, hz) in [("board clock", self.clock_hz), ("bus clock", self.bus_hz)] {
            if hz == 0 {
                return Err(ConfigError::Clock(name));
            }
        }
        let memories = [
            ("weight memory's words", self.weight_words),
            ("activity memory's words", self.activity_words),
            ("control memory's words", self.control_words),
            ("wide buffer's entries", self.wide_entries),
        ];
        for (name, size) in memories {
            if !(MIN_MEMORY..=MAX_MEMORY).contains(&size.into()) || !size.is_multiple_of(LINE_WORDS as u32) {
                return Err(ConfigError::Memory(name, size));
            }
        }
        if matches!(self.bus_bits, 32 | 64) { Ok(()) } else { Err(ConfigError::BusWidth(self.bus_bits)) }
    }

    /// All chips' weight memory. It is one address space, with a read port for each chip.
    pub fn total_weight_words(&self) -> usize {
        self.chips as usize * self.weight_words as usize
    }

    /// The board's processing elements: the units in a tile, and the products in a cycle.
    pub fn pes(&self) -> usize {
        self.chips as usize * PES
    }

    /// Millions of connections a second with every PE busy.
    pub fn peak_mcps(&self) -> f64 {
        self.pes() as f64 * f64::from(self.clock_hz) / 1e6
    }

    /// The seconds that the board takes for `cycles`.
    pub fn board_seconds(&self, cycles: u64) -> f64 {
        cycles as f64 / f64::from(self.clock_hz)
    }

    /// The seconds that the bus takes for `bus_words` 32-bit words, in bursts with no wait states.
    pub fn bus_seconds(&self, bus_words: u64) -> f64 {
        bus_words as f64 * 32.0 / (f64::from(self.bus_bits) * f64::from(self.bus_hz))
    }
}
