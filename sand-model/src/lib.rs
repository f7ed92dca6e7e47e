//! A net with its preprocessing and names, as a file: SAND's own, ONNX or FANN.
//!
//! The board runs a [`Model`]'s [net](Model::net). The host then turns the net's outputs into the model's with its
//! [head](Model::head), and into a class with [`Model::classify`].
//!
//! ```
//! use sand_model::{Head, Model, Stage};
//! use sand_net::{Activation, Layer, Matrix, Mlp};
//!
//! let layer = Layer::new(Matrix::new(2, 1, vec![1.0, -1.0])?, vec![0.0, 0.0], Activation::Identity)?;
//! let model = Model::new(Mlp::new(vec![layer])?)
//!     .with_head(Head::new(vec![Stage::Softmax]))?
//!     .with_labels(vec!["up".into(), "down".into()])?;
//!
//! let imported = Model::from_bytes(&model.to_onnx())?;
//! assert_eq!(imported.evaluate(&[0.0]), [0.5, 0.5]);
//! assert_eq!(imported.label(&imported.net().evaluate(&[-2.0])), Some("down"));
//! # Ok::<(), sand_model::ModelError>(())
//! ```

mod cells;
mod chain;
mod decision;
mod error;
mod fann;
mod files;
mod head;
mod model;
mod native;
mod onnx;

pub use decision::{Decision, Rule};
pub use error::ModelError;
pub use files::{MAX_FILE_BYTES, has_model_signature};
pub use head::{Column, Head, Norm, Real, Stage};
pub use model::{Grid, Model};
pub use native::FORMAT_VERSION;
