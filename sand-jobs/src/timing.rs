//! Converts cycles and bus words to times and rates.

use sand_spec::BoardConfig;
use serde::Serialize;

/// A [`BoardConfig`] as it appears in a report.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct BoardParameters {
    /// The number of chips.
    pub chips: u32,
    /// The board's clock frequency, in hertz.
    pub clock_hz: u32,
    /// The weight memory of each chip, in 16-bit words.
    pub weight_words: u32,
    /// The activity memory, in 16-bit words.
    pub activity_words: u32,
    /// The control memory, in 16-bit words.
    pub control_words: u32,
    /// The wide buffer, in 32-bit entries.
    pub wide_entries: u32,
    /// The PCI clock frequency, in hertz.
    pub bus_hz: u32,
    /// The PCI width, in bits.
    pub bus_bits: u32,
}

impl From<BoardConfig> for BoardParameters {
    fn from(config: BoardConfig) -> Self {
        Self {
            chips: config.chips,
            clock_hz: config.clock_hz,
            weight_words: config.weight_words,
            activity_words: config.activity_words,
            control_words: config.control_words,
            wide_entries: config.wide_entries,
            bus_hz: config.bus_hz,
            bus_bits: config.bus_bits,
        }
    }
}

/// The time that the hardware takes for some patterns, excluding the initial load of the net.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Timing {
    /// Board clock cycles; with several boards, those of the busiest.
    pub cycles: u64,
    /// The duration of `cycles`.
    pub board_seconds: f64,
    /// Millions of connections per second of `board_seconds`.
    pub mcps: f64,
    /// The fraction of all PE cycles that compute the net's connections.
    pub utilisation: f64,
    /// The number of 32-bit words that cross the bus, which all boards share.
    pub bus_words: u64,
    /// The duration of `bus_words`.
    pub bus_seconds: f64,
    /// `board_seconds + bus_seconds`, since a board does not compute during a transfer.
    pub total_seconds: f64,
    /// Patterns per second of `total_seconds`.
    pub patterns_per_second: f64,
    /// Whether `bus_seconds` exceeds `board_seconds`.
    pub bus_is_limit: bool,
}

/// The amount of work that a [`Timing`] describes.
#[derive(Clone, Copy)]
pub(crate) struct Workload {
    pub pattern_count: u64,
    /// The net's connections for one pattern.
    pub connection_count: usize,
    pub board_count: usize,
}

impl Timing {
    pub(crate) fn new(config: &BoardConfig, workload: Workload, cycles: u64, bus_words: u64) -> Self {
        let board_seconds = config.board_seconds(cycles);
        let bus_seconds = config.bus_seconds(bus_words);
        let total_seconds = board_seconds + bus_seconds;
        let mcps = workload.pattern_count as f64 * workload.connection_count as f64 / board_seconds / 1e6;
        Self {
            cycles,
            board_seconds,
            mcps,
            utilisation: mcps / config.peak_mcps() / workload.board_count as f64,
            bus_words,
            bus_seconds,
            total_seconds,
            patterns_per_second: workload.pattern_count as f64 / total_seconds,
            bus_is_limit: bus_seconds > board_seconds,
        }
    }
}
