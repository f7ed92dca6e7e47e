//! Loads compiled nets onto a SAND board, and runs them.
//!
//! A [`Program`] is a net that `sand-compiler` has turned into 16-bit words. A [`Device`] loads it into a board's
//! memories and streams patterns through it, reaching the board only through [`Bus`](sand_spec::Bus). The default
//! feature `emulator` provides such a board.
//!
//! ```
//! use sand_driver::{BoardOptions, Device, Precision, Program};
//! use sand_net::{Activation, Layer, Matrix, Mlp, Net};
//!
//! let layer = Layer::new(Matrix::new(1, 2, vec![0.5, -2.0])?, vec![0.25], Activation::Tanh)?;
//! let net = Net::from(Mlp::new(vec![layer])?);
//!
//! let mut device = Device::emulated(&BoardOptions::default())?;
//! device.load(&Program::compile(&net, &Precision::Default)?)?;
//! let mut results = [0.0; 2];
//! let counters = device.apply(&[1.0, 0.5, -3.0, -1.0], &mut results)?;
//!
//! assert!((results[0] - (-0.25f32).tanh()).abs() < 1e-3 && (results[1] - 0.75f32.tanh()).abs() < 1e-3);
//! assert_eq!(counters.saturations, 0);
//! # Ok::<(), sand_driver::Error>(())
//! ```

mod any_bus;
mod boards;
mod channel;
mod device;
#[cfg(feature = "emulator")]
mod emulated;
mod error;
mod exact_sums;
mod executor;
mod factory;
mod host_function;
mod patterns;
pub mod pci;
mod results;
pub mod split;
pub mod training;
mod watchdog;

pub use any_bus::AnyBus;
#[cfg(feature = "emulator")]
pub use board_sim::{Board, BoardOptions, Engine};
pub use boards::Boards;
pub use channel::{CommandChannel, Transfer};
pub use device::Device;
pub use error::{Error, MAX_BOARDS};
pub use factory::DeviceFactory;
pub use patterns::Patterns;
pub use results::{LayerResults, Results};
pub use sand_compiler::{
    CompileError, Cost, Curve, Format, Formats, LayerCycles, LayerFormats, LayerMethod, NetKind, Precision, Program,
    Rounding, WordLayer,
};
pub use sand_kernels::Isa;
pub use sand_spec::registers::Counters;
pub use sand_spec::{BoardConfig, BusError};
pub use watchdog::DEFAULT_TIMEOUT;
