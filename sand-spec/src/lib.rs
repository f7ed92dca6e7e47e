//! The SAND data sheet as code: word formats, scalar arithmetic, registers, timing and the [`Bus`].
//!
//! Both engines, the vector kernels and the driver take these facts from here. `docs/data-sheet.md` says the same
//! in prose.
//!
//! ```
//! use sand_spec::arithmetic::{ACCUMULATOR_MAX, accumulate};
//!
//! // 512 times the largest product is one past 40 bits. The sum saturates; it never wraps.
//! let sum = (0..512).fold(0, |sum, _| accumulate(sum, -32768 * -32768));
//! assert_eq!(sum, ACCUMULATOR_MAX);
//! ```

#![no_std]

pub mod arithmetic;
mod bus;
mod config;
pub mod cut;
mod dma;
mod fault;
mod layer;
mod layout;
pub mod normaliser;
pub mod pci;
pub mod registers;
pub mod table;
pub mod timing;
mod units;
mod winner;

pub use bus::{Bus, BusError, HOST_MEMORY_BYTES};
pub use config::{BoardConfig, ConfigError};
pub use dma::{DmaDescriptor, Memory};
pub use fault::Fault;
pub use layer::{Job, LayerDescriptor, LayerFlags};
pub use layout::{LINE_WORDS, Layout, Line, row_lines};
pub use units::{ConfigOffset, Cycles, RegisterOffset, WordAddress};
pub use winner::Winner;

/// A chip's processing elements: the neurons that it works on at once.
pub const PES: usize = 4;
/// The patterns that a chip works on at once, and so the cycles for which a PE holds a weight.
pub const GROUP_PATTERNS: usize = 4;
/// The maximum number of chips on a board.
pub const MAX_CHIPS: usize = 4;
/// The maximum number of inputs that a chip sums in one pass.
pub const PASS_INPUTS: usize = 512;
/// The maximum number of inputs or outputs of a layer: 256 passes fill the 48-bit sum.
pub const MAX_WIDTH: usize = 256 * PASS_INPUTS;
/// The maximum number of patterns in one command.
pub const MAX_PATTERNS: usize = 1024;
/// The words in one entry of control memory: a row record, a table segment or a quarter of a layer descriptor.
pub const ENTRY_WORDS: usize = 8;
