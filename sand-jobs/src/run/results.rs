//! Writes the board's results as CSV: the predicted label, the model's outputs, and the kept columns.

use std::io;
use std::path::Path;

use sand_data::{Binder, CsvWriter, Target};
use sand_model::Model;
use sand_net::Net;
use sand_runtime::has_f64_outputs;

use super::batch::{Batch, BatchResults};
use crate::{FileKind, JobError, OutputFile};

pub(super) struct ResultsFile {
    csv: CsvWriter<OutputFile>,
    to_job_error: Box<dyn Fn(io::Error) -> JobError>,
    kept_column_count: usize,
}

impl ResultsFile {
    /// Opens the file, which may not be one of `input_paths`, and writes its header.
    pub fn create(path: &Path, input_paths: &[&Path], model: &Model, table: &Binder) -> Result<Self, JobError> {
        let file = OutputFile::create(path, FileKind::Table, input_paths)?;
        let to_job_error = Box::new(file.error_mapper());
        let kept_names = table.kept_names();
        let mut header = Vec::from_iter(model.labels().map(|_| "prediction".to_owned()));
        header.extend(list_output_names(model));
        for &name in &kept_names {
            let is_duplicate = header.iter().any(|existing| existing == name);
            header.push(if is_duplicate { format!("kept_{name}") } else { name.to_owned() });
        }
        let mut csv = CsvWriter::new(file);
        csv.write_text_row(header).map_err(&to_job_error)?;
        Ok(Self { csv, to_job_error, kept_column_count: kept_names.len() })
    }

    pub fn write_batch(&mut self, model: &Model, batch: &Batch, results: &BatchResults) -> Result<(), JobError> {
        // A Kohonen map's first output is a node index.
        let index_column_count = usize::from(matches!(model.net(), Net::Kohonen(_)));
        let is_f64 = has_f64_outputs(model);
        for (row, outputs) in results.outputs.chunks_exact(model.output_count()).enumerate() {
            if let Some(labels) = model.labels() {
                self.csv.push_text(&labels[results.classes[row]]);
            }
            outputs[..index_column_count].iter().for_each(|&node| self.csv.push_integer(node as u64));
            for &output in &outputs[index_column_count..] {
                if is_f64 { self.csv.push_double(output) } else { self.csv.push_floats(&[output as f32]) }
            }
            let kept_cells = &batch.kept_cells[row * self.kept_column_count..][..self.kept_column_count];
            kept_cells.iter().for_each(|cell| self.csv.push_text(cell));
            self.csv.end_row().map_err(&self.to_job_error)?;
        }
        Ok(())
    }

    pub fn commit(self) -> Result<(), JobError> {
        self.csv.finish().map_err(self.to_job_error)?.commit()
    }
}

fn list_output_names(model: &Model) -> Vec<String> {
    let target = model.preprocessor().and_then(|preprocessor| preprocessor.target.as_ref());
    match (model.net(), model.labels(), target) {
        (Net::Kohonen(_), ..) if model.output_count() == 2 => vec!["node".to_owned(), "distance".to_owned()],
        (_, Some(labels), _) if labels.len() == model.output_count() => {
            labels.iter().map(|label| format!("score_{label}")).collect()
        }
        (_, _, Some(Target::Numeric { columns })) if columns.len() == model.output_count() => {
            columns.iter().map(|column| format!("predicted_{}", column.name)).collect()
        }
        _ => (1..=model.output_count()).map(|number| format!("output_{number}")).collect(),
    }
}
