//! Compiles a float net for the SAND board. It does no I/O and never touches a board; `sand-driver` runs its output.
//!
//! A [`Program`] is a net as 16-bit words, with every scale chosen from the net alone. It is independent of the
//! board's size. A plan from [`memory`] places it in one board's memories, and gives its exact [`Cost`].
//!
//! ```
//! use sand_compiler::{LayerMethod, Precision, Program};
//! use sand_net::{Activation, Layer, Matrix, Mlp};
//! use sand_spec::BoardConfig;
//!
//! let compile = |weights: [f32; 2], bias: f32| {
//!     let layer = Layer::new(Matrix::new(1, 2, weights.into())?, vec![bias], Activation::Identity)?;
//!     Program::compile(&Mlp::new(vec![layer])?.into(), &Precision::Default)
//! };
//! let ordinary = compile([0.5, -2.0], 0.25)?;
//! assert_eq!(ordinary.layer_methods(), [LayerMethod::Default]);
//!
//! // This bias cancels a timestamp, which one word cannot hold.
//! let ill_scaled = compile([4e-5, 1.0], -68_000.0)?;
//! assert!(matches!(ill_scaled.layer_methods()[0], LayerMethod::Multiword { .. }));
//!
//! let board = BoardConfig::default();
//! assert!(ill_scaled.cost(&board, 100)?.cycles() > ordinary.cost(&board, 100)?.cycles());
//! # Ok::<(), sand_compiler::CompileError>(())
//! ```

pub mod chain;
mod compile;
mod cost;
mod curve;
mod error;
pub mod lower;
pub mod memory;
pub mod multiword;
mod numeric;
mod precision;
mod program;
mod select;

pub use compile::WordLayer;
pub use cost::{Cost, LayerCycles};
pub use curve::Curve;
pub use error::CompileError;
pub use precision::{Format, Formats, LayerFormats, LayerMethod, Precision, Rounding};
pub use program::{NetKind, Program, ProgramBody};
