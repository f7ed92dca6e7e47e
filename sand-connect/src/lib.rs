//! The CONNECT language, in which a net and its learning rule are written unit by unit.
//!
//! ```
//! use sand_connect::{Network, Options, Program, Source, Value};
//!
//! let program = Program::compile(Source::new("mean.connect", "
//!     unit Cell(rt eta : real) is
//!       var x, mean : real;
//!       procedure Follow is mean := mean + eta * (x - mean); end;
//!     end;
//!     network Means(n : nat) is
//!       var eta : real := 0.5;
//!       layer Cells : array[n] of Cell(eta);
//!       procedure See(x : array of real) : array of real is
//!         Cells.x := x; Cells.Follow();
//!         return Cells.mean;
//!       end;
//!     end;"))?;
//!
//! let mut network = Network::new(&program, &[2.into()], &Options::default())?;
//! assert_eq!(network.call("See", &[[4.0, 8.0].into()])?, Some(Value::Vector(vec![2.0, 4.0])));
//! assert_eq!(network.array("Cells.mean")?.values, [2.0, 4.0]);
//! assert!(program.emit(false).contains("class Means"));
//! # Ok::<(), sand_connect::Error>(())
//! ```
//!
//! A [`Program`] is checked source, and a [`Network`] one instance of it in the interpreter. A [`Simulator`] adds a
//! run script, which says how to learn from a table; [`Training`] follows it a few rows at a time, and gives a
//! [`Model`]. [`PREDEFINED`] lists the simulators that come with the library.

mod board;
mod check;
mod cpp;
mod diagnostic;
mod interface;
pub mod limits;
mod lowered;
mod machine;
mod network;
mod predefined;
mod program;
mod run;
mod run_plan;
mod schedule;
mod state_file;
mod syntax;

pub use board::Placement;
pub use diagnostic::{Diagnostic, Error, Source};
pub use interface::{Interface, Menu, MenuItem, Monitor, MonitorKind, Panel};
pub use lowered::{Type, Variable};
pub use network::{Array, Network, Options, Value};
pub use predefined::{PREDEFINED, Predefined};
pub use program::{LayerOutline, Outline, Program, Signature};
pub use run::{ConnectLearner, Model, Progress, Simulator, Training};
pub use run_plan::{OutputKind, Parameter};
pub use state_file::{StateError, is_state_without_checksum};
