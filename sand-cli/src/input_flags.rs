//! The arguments that name a model and the table that it is run on.

use std::path::PathBuf;

use clap::Args;
use sand_data::BindOptions;
use sand_jobs::InputOptions;

use crate::table_flags::{COLUMNS, ReadFlags};

/// MODEL, DATA, and which columns are not inputs.
#[derive(Args)]
pub struct InputFlags {
    /// A SAND model file, an ONNX file or a FANN .net
    model: PathBuf,
    /// CSV or other delimited text, ARFF, FANN data or .npy; - for standard input
    data: PathBuf,
    /// The target columns [default: the model's own target, or an extra last column]
    #[arg(long, value_name = "COLUMNS", help_heading = COLUMNS)]
    target: Vec<String>,
    /// Columns that are not inputs
    #[arg(long, value_name = "COLUMNS", help_heading = COLUMNS)]
    ignore: Vec<String>,
    #[command(flatten)]
    read: ReadFlags,
}

impl From<InputFlags> for InputOptions {
    fn from(InputFlags { model, data, target, ignore, read }: InputFlags) -> Self {
        Self { model, data, read: read.into(), bind: BindOptions { target, ignore, ..BindOptions::default() } }
    }
}
