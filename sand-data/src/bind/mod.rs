//! Streams a table as the inputs of a model.

mod binder;
mod feature_batch;
mod input;
mod matching;
mod options;
mod positional;

pub use binder::Binder;
pub use feature_batch::FeatureBatch;
pub use options::{BindOptions, ModelInputs};
