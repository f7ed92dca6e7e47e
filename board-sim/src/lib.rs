//! The emulated PCI board: configuration space, registers, memories, DMA, and two engines behind them.
//!
//! The [`Cycle`](Engine::Cycle) engine steps every register of `sand-rtl-model` every cycle. The
//! [`Fast`](Engine::Fast) engine carries out the same command from the same memories with `sand-kernels`. They leave
//! the same bits in every memory, and the same counters.
//!
//! ```
//! use board_sim::{Board, BoardOptions};
//! use sand_spec::{Fault, pci, registers};
//!
//! let mut board = Board::new(&BoardOptions::default())?;
//! board.write_config(pci::COMMAND, pci::MEMORY_ENABLE | pci::BUS_MASTER);
//! assert_eq!(board.read(registers::CHIPS), 4);
//! board.write(registers::CHIPS, 8);
//! assert_eq!(board.read(registers::FAULT), Fault::NoRegister as u32);
//! # Ok::<(), board_sim::BoardError>(())
//! ```

mod board;
mod bus;
mod command;
mod config_space;
mod cycle;
mod dma;
mod fast;
mod memory;
mod observed;
mod options;
mod pci_function;
mod phases;
mod register_file;
mod system_memory;
mod timed_dma;
mod validation;

pub use board::Board;
pub use observed::{Observed, Observer};
pub use options::{BoardError, BoardOptions, Engine};
pub use sand_kernels::Isa;
pub use sand_rtl_model::Datapath;
pub use system_memory::{MasterAbort, SystemMemory};
