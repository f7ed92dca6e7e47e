//! Applies a CONNECT model to rows, scores its results and writes them as CSV.

use std::io;

use sand_connect::{Model, OutputKind};
use sand_data::{CsvWriter, LabelIndex, Target};
use sand_train::{Scorer, Scores};

use crate::{JobError, OutputFile};

/// The target that the table has for a row.
pub struct RowTarget<'a> {
    pub label: Option<&'a str>,
    /// One for each target column; NaN if it is missing.
    pub values: Vec<f64>,
    pub weight: f64,
}

/// The totals over all rows.
pub struct ResultSummary {
    pub row_count: u64,
    pub scores: Scores,
    /// The board's clock cycles; 0 if the host applied the network.
    pub cycles: u64,
}

struct CsvOutput {
    writer: CsvWriter<OutputFile>,
    to_job_error: Box<dyn Fn(io::Error) -> JobError>,
    /// The length of the first row's result, for which the header was written.
    result_length: usize,
}

pub struct ResultCollector {
    pub model: Model,
    labels: LabelIndex,
    scorer: Scorer,
    csv: Option<CsvOutput>,
    row_count: u64,
}

impl ResultCollector {
    pub fn new(model: Model, output: Option<OutputFile>) -> Self {
        let target = model.preprocessor().target.as_ref();
        let class_labels = match target {
            Some(Target::Classes { labels, .. }) => &labels[..],
            _ => &[],
        };
        let scorer = match target {
            Some(target @ Target::Numeric { .. }) => Scorer::for_targets(target.names()),
            _ => Scorer::for_classes(class_labels),
        };
        let csv = output.map(|file| {
            let to_job_error = Box::new(file.error_mapper());
            CsvOutput { writer: CsvWriter::new(file), to_job_error, result_length: 0 }
        });
        Self { labels: LabelIndex::new(class_labels), model, scorer, csv, row_count: 0 }
    }

    /// Applies the model to the rows of `features`. `get_target` takes the index of a row among them.
    pub fn add_rows<'a>(
        &mut self,
        features: &[f32],
        get_target: impl Fn(usize) -> RowTarget<'a>,
    ) -> Result<(), JobError> {
        let mut results = Vec::new();
        self.model.apply(features, |result| results.push(result.to_vec()))?;
        results.into_iter().enumerate().try_for_each(|(row, result)| self.add_row(result, get_target(row)))
    }

    fn add_row(&mut self, mut result: Vec<f64>, expected: RowTarget) -> Result<(), JobError> {
        let output_kind = self.model.simulator().output_kind();
        let target = self.model.preprocessor().target.as_ref();
        let mut predicted_label = None;
        match (target, Model::select_class(output_kind, target, &result)) {
            (Some(Target::Classes { labels, .. }), Some(class)) => {
                if let Some(label) = expected.label {
                    // An index past the labels is a class that the model has never seen.
                    self.scorer.add_class(self.labels.find(label).unwrap_or(labels.len()), class, expected.weight);
                }
                predicted_label = Some(&labels[class]);
                result.truncate(if output_kind == OutputKind::Class { 0 } else { labels.len() });
            }
            (Some(Target::Numeric { columns }), _) => {
                for (value, column) in result.iter_mut().zip(columns) {
                    *value = *value * column.scale + column.offset;
                }
                self.scorer.add_values(expected.values, result.iter().copied(), expected.weight);
            }
            _ => {}
        }
        self.row_count += 1;
        let Some(CsvOutput { writer, to_job_error, result_length }) = &mut self.csv else { return Ok(()) };
        if self.row_count == 1 {
            *result_length = result.len();
            let names: Vec<String> = match target {
                Some(Target::Classes { labels, .. }) => labels.iter().take(result.len()).cloned().collect(),
                Some(target) => target.names().into_iter().map(str::to_owned).collect(),
                None => (1..=result.len()).map(|number| format!("output{number}")).collect(),
            };
            let header = predicted_label.map(|_| "prediction".to_owned()).into_iter().chain(names);
            writer.write_text_row(header).map_err(&*to_job_error)?;
        }
        if result.len() != *result_length {
            return Err(JobError::input(format!(
                "the result of row {} has {} values; expected {result_length}, as for row 1",
                self.row_count,
                result.len()
            )));
        }
        predicted_label.into_iter().for_each(|label| writer.push_text(label));
        result.into_iter().for_each(|value| writer.push_double(value));
        writer.end_row().map_err(&*to_job_error)
    }

    /// Commits the CSV file, if there is one, and returns the totals.
    pub fn finish(self) -> Result<ResultSummary, JobError> {
        if let Some(CsvOutput { writer, to_job_error, .. }) = self.csv {
            writer.finish().map_err(to_job_error)?.commit()?;
        }
        Ok(ResultSummary {
            row_count: self.row_count,
            scores: self.scorer.get_scores(),
            cycles: self.model.board_cycles(),
        })
    }
}
