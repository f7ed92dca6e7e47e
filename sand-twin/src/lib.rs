//! Holds the Verilog twin and the cycle engine to each other. It needs Verilator, a C++ compiler and `make`.
//!
//! A driver's work is recorded as [`VectorStep`](sand_jobs::vectors::VectorStep)s, and [`lock_step`] replays those on both.
//!
//! ```no_run
//! use board_sim::Isa;
//! use sand_spec::BoardConfig;
//! use sand_twin::{Build, Nets, Twin, lock_step};
//!
//! let config = BoardConfig::default();
//! let mut nets = Nets::new(1);
//! let net = nets.kohonen(8, 20);
//! let steps = nets.record(&net, &Default::default(), 10, &config);
//! let twin = Twin::start(&Build::probed(config).compile("target/twin".as_ref()));
//! assert!(lock_step(twin, &config, Isa::best(), &steps).is_ok());
//! ```

mod build;
#[allow(missing_docs, reason = "the board's tests own this file")]
#[path = "../../board-sim/tests/board/host.rs"]
pub mod host;
mod lock_step;
mod nets;
mod register_list;
mod twin;

pub use build::{Build, run_tool, write_sources};
pub use lock_step::{Mismatch, lock_step};
pub use nets::Nets;
pub use twin::Twin;
