//! Tables: reading, fitted preprocessing, folds and generators.
//!
//! ```
//! use sand_data::{Dataset, ReadOptions, Reader, RoleOptions, Table, Targets};
//!
//! let csv = "length;colour;kind\n1,5;red;small\n2,5;blue;large\n";
//! let reader = Reader::from_stream("parts.csv", csv.as_bytes(), &ReadOptions::default())?;
//! let dataset = Dataset::new(Table::load(reader, |_| {})?, &RoleOptions::default())?;
//!
//! let preprocessor = dataset.fit(dataset.rows())?;
//! let examples = dataset.transform(&preprocessor, dataset.rows())?;
//! assert_eq!(examples.features, [-1.0, 0.0, 1.0, 1.0, 1.0, 0.0]); // length, blue, red
//! assert_eq!(examples.targets, Targets::Classes(vec![1, 0])); // large, small
//! # Ok::<(), sand_data::DataError>(())
//! ```
//!
//! A [`Reader`] streams any format in batches. To train, load it into a [`Table`], or build one with
//! [`Table::from_columns`], and make that a [`Dataset`]. To run a model, pass the reader to a [`Binder`], which streams
//! the model's inputs. [`CsvWriter`] writes the results.

mod bind;
mod csv_writer;
mod dataset;
mod error;
mod folds;
mod label_index;
mod names;
mod preprocessor;
mod read;
mod roles;
mod row_numbers;
mod silhouettes;
mod statistics;
mod table;
mod waveform;
mod wording;

pub use bind::{BindOptions, Binder, FeatureBatch, ModelInputs};
pub use csv_writer::CsvWriter;
pub use dataset::{CompactExamples, Dataset, Examples, Projection, Targets};
pub use error::{DataError, DataErrorKind};
pub use folds::Folds;
pub use label_index::{FALSE_SPELLINGS, LabelIndex, TRUE_SPELLINGS, parse_boolean};
pub use preprocessor::{
    Encoding, InputColumn, InvalidPreprocessor, Notation, NumericTarget, Preprocessor, Target, Temporal,
};
pub use read::{Batch, Column, Format, Kind, MISSING_LABELS, Progress, ReadOptions, Reader};
pub use roles::{Classes, ExclusionReason, Role, RoleOptions, Roles, Scaling, Task};
pub use silhouettes::Silhouette;
pub use table::{Cells, Labels, Numbers, Table, TableColumn};
pub use waveform::{WAVEFORM_ATTRIBUTES, Waveform};
