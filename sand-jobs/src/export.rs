//! Writes any model as an ONNX file, or in SAND's own format.

use std::io::Write;
use std::path::Path;

use sand_model::Model;
use serde::Serialize;

use crate::run::NetReport;
use crate::{FileKind, JobError, OutputFile};

/// The result of an export.
#[derive(Clone, Debug, Serialize)]
pub struct ExportReport {
    /// The net's kind and shape.
    pub net: NetReport,
    /// The size of the file, in bytes.
    pub bytes: usize,
    /// What the importer assumed or omitted, as sentences.
    pub notes: Vec<String>,
}

/// Writes the model at `model_path`, with its preprocessing and labels, to `output_path`; `-` is standard output.
/// The format is ONNX unless the extension is `.sand`.
///
/// # Errors
/// If the model cannot be read, or the output is not writable, is an input, or holds a file that is not a model.
pub fn export_model(model_path: &Path, output_path: &Path) -> Result<ExportReport, JobError> {
    let model = Model::load(model_path)?;
    let is_native = output_path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sand"));
    let bytes = if is_native { model.to_bytes()? } else { model.to_onnx() };
    let input_paths: Vec<&Path> = model.external_files().chain([model_path]).collect();
    OutputFile::write_with(output_path, FileKind::Model, &input_paths, |file| file.write_all(&bytes))?;
    Ok(ExportReport { net: NetReport::new(&model), bytes: bytes.len(), notes: model.notes().to_vec() })
}
