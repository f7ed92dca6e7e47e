//! A table prepared for training: preprocessing is fitted on some rows and applied to others.

mod examples;
mod fit;
mod projection;
mod training_table;
mod transform;

pub use examples::{CompactExamples, Examples, Targets};
pub use projection::Projection;
pub use training_table::Dataset;
