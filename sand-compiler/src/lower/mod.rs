//! Lowers float layers to words, row records, tables and descriptors, with one word per value.
//!
//! Every product with constant weights is a [`DenseLayer`]. [`lower_input`] gives the [`WordFormat`] of values that
//! come from the host; [`DenseLayer::lower`] takes the format of its inputs and gives that of its outputs.
//!
//! ```
//! use sand_compiler::chain::Chain;
//! use sand_compiler::lower::{Consumer, DenseLayer, WordPrecision, lower_input};
//! use sand_compiler::{Curve, NetKind, Precision, Program};
//! use sand_net::{Activation, Matrix, Standardiser};
//!
//! let precision = WordPrecision::Default;
//! let (encoder, format) = lower_input(&Standardiser::identity(3), &[1.0; 3], precision);
//! let dense = DenseLayer {
//!     weights: &Matrix::new(2, 3, vec![0.5, -1.0, 2.0, 0.0, 0.25, 1.0])?,
//!     biases: &[0.1, -0.2],
//!     curve: &Curve::of(&Activation::Relu, &Precision::Default)?,
//!     unit_gains: &[1.0; 2],
//!     precision,
//!     consumer: Consumer::Host { offsets: &[0.0; 2] },
//! };
//! let (layer, _) = dense.lower(&format);
//! let program = Program::from_chain(NetKind::Mlp, Chain { encoder, layers: vec![layer], monitor: None });
//! assert_eq!((program.inputs(), program.outputs()), (3, 2));
//! # Ok::<(), sand_compiler::CompileError>(())
//! ```

mod assemble;
mod dense;
pub(crate) mod distance;
pub(crate) mod fixed;
mod format;
pub(crate) mod gains;
pub(crate) mod mlp;
mod rows;

pub use dense::{Consumer, DenseLayer, lower_input};
pub use format::{WordFormat, WordPrecision};
