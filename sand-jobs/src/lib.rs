//! SAND's jobs. Each is a module with one function, which takes options, reads and writes files, and returns a
//! serialisable report.
//!
//! ```
//! use sand_jobs::{data, generate};
//!
//! let directory = tempfile::tempdir()?;
//! let path = directory.path().join("waveform.csv");
//! let generator = generate::Generator::Waveform;
//! generate::generate(&generate::GenerateOptions { generator, rows: 300, seed: 1, output: path.clone() })?;
//!
//! let report = data::describe(&data::DataOptions { path, ..Default::default() }, |_| {})?;
//! assert_eq!((report.rows, report.columns, report.classes), (300, 22, Some(3)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod board;
pub mod cells;
pub mod connect;
pub mod cv;
pub mod data;
mod error;
pub mod examples;
pub mod export;
pub mod generate;
pub mod hosts;
mod inputs;
mod output;
pub mod plot;
pub mod run;
pub mod scale;
pub mod stepper;
pub mod sweep;
pub mod timing;
pub mod trace;
pub mod train;
pub mod vectors;
#[cfg(target_os = "linux")]
pub mod vfio;

pub use error::JobError;
pub use inputs::{InputOptions, Inputs};
pub use output::{FileKind, OutputFile};
