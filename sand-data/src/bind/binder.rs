//! Converts a reader's batches to a model's features.

use sand_remedy::Message;

use super::feature_batch::FeatureBatch;
use super::input::BoundInput;
use super::options::{BindOptions, ColumnMatch, ModelInputs};
use crate::error::DataErrorKind::{InvalidCell, ModelMismatch, Unsuitable};
use crate::error::Result;
use crate::preprocessor::{Encoding, Preprocessor, Target};
use crate::read::{Kind, Progress, Reader};
use crate::wording::format_count;

/// The most features in a batch, unless one row has more.
const MAX_BATCH_FEATURES: usize = 1 << 21;

/// Streams a table as rows of features, in memory that does not grow with the table.
pub struct Binder {
    reader: Reader,
    columns: ColumnMatch,
    inputs: Vec<BoundInput>,
    width: usize,
    features: Vec<f32>,
    weights: Vec<f64>,
    has_read_row: bool,
}

impl Binder {
    /// Matches the table's columns to the model's inputs. Columns without a role are not parsed.
    ///
    /// # Errors
    /// If an input is absent or in a notation that cannot be converted, the match is ambiguous, or `options` name a
    /// column that does not exist.
    pub fn new(mut reader: Reader, model: ModelInputs, options: &BindOptions) -> Result<Self> {
        let preprocessor = if let ModelInputs::Fitted(preprocessor) = model { Some(preprocessor) } else { None };
        if let Some(Err(error)) = preprocessor.map(Preprocessor::validate) {
            return Err(ModelMismatch.with_cause(error.to_string()));
        }
        let columns = ColumnMatch::find(&reader, model, options).map_err(|error| error.in_file(reader.name()))?;
        select_parsed_columns(&mut reader, &columns);
        if let Some(preprocessor) = preprocessor {
            read_targets_as_trained(&mut reader, &columns.targets, preprocessor)?;
        }
        let mut inputs = Vec::new();
        for (index, &column) in columns.inputs.iter().enumerate() {
            let input = preprocessor.map(|preprocessor| &preprocessor.inputs[index]);
            let encoding = input.map_or(Encoding::IDENTITY, |input| input.encoding.clone());
            let notation = preprocessor.zip(input).and_then(|(fitted, input)| fitted.notations.get(&input.name));
            reader.read_input_as_trained(column, &encoding, notation)?;
            inputs.push(BoundInput::new(column, encoding));
        }
        let width: usize = inputs.iter().map(|input| input.encoding.width()).sum();
        reader.set_max_batch_rows((MAX_BATCH_FEATURES / width.max(1)).max(1));
        Ok(Self { reader, columns, inputs, width, features: Vec::new(), weights: Vec::new(), has_read_row: false })
    }

    /// Sets, by feature, the values that replace missing cells which would otherwise be an error.
    pub fn with_fills(mut self, fills: &[Option<f32>]) -> Self {
        let mut feature = 0;
        for input in &mut self.inputs {
            if let Encoding::Numeric { fill: fill @ None, offset, scale, .. } = &mut input.encoding {
                *fill = fills.get(feature).copied().flatten().map(|value| f64::from(value) * *scale + *offset);
            }
            feature += input.encoding.width();
        }
        self
    }

    /// The number of features in a row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The names of the target columns; empty if the table has none.
    pub fn target_names(&self) -> Vec<&str> {
        self.list_names(&self.columns.targets)
    }

    /// Whether the target holds text rather than numbers.
    pub fn target_is_text(&self) -> bool {
        self.columns.targets.iter().any(|&column| self.reader.columns()[column].kind == Kind::Text)
    }

    /// The names of the kept columns.
    pub fn kept_names(&self) -> Vec<&str> {
        self.list_names(&self.columns.kept)
    }

    /// How many bytes of the file have been read.
    pub fn progress(&self) -> Progress {
        self.reader.progress()
    }

    /// The number of cells so far whose category the model never saw.
    pub fn unseen_cell_count(&self) -> u64 {
        self.inputs.iter().map(|input| input.unseen_count).sum()
    }

    /// The reader, whose notes say how the file itself was parsed.
    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// How the columns were matched, and which cells so far were missing, unseen or outliers, as sentences.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = self.columns.notes.clone();
        let filled_count: u64 = self.inputs.iter().map(|input| input.filled_count).sum();
        if filled_count > 0 {
            notes.push(format!("missing values are filled in as in training ({})", format_count(filled_count, "cell")));
        }
        let columns = self.reader.columns();
        notes.extend(self.inputs.iter().filter_map(|input| input.describe_replacements(&columns[input.column].name)));
        notes
    }

    /// Returns the next rows, or `None` at the end.
    ///
    /// # Errors
    /// Those of [`Reader::next_batch`]; or if the table has no rows, a cell has no finite feature, or a weight is invalid.
    pub fn next_batch(&mut self) -> Result<Option<FeatureBatch<'_>>> {
        if self.reader.next_batch()?.is_none() {
            let error = Unsuitable.with_cause("the table has no rows").in_file(self.reader.name());
            return if self.has_read_row { Ok(None) } else { Err(error) };
        }
        self.has_read_row = true;
        let batch = self.reader.batch();
        let create_error = |row: usize, column: usize, message: Message| {
            let error = InvalidCell.with_cause(message).in_file(self.reader.name());
            error.at_line(batch.lines()[row]).in_column(&batch.columns()[column].name)
        };
        self.features.clear();
        self.weights.clear();
        for row in 0..batch.row_count() {
            let values = batch.row(row);
            for input in &mut self.inputs {
                let outcome = input.encode_cell(batch, row, values[input.column], &mut self.features);
                outcome.map_err(|message| create_error(row, input.column, message))?;
            }
            self.weights.push(match self.columns.weight {
                Some(column) if values[column] >= 0.0 => values[column] * batch.weights()[row],
                Some(column) => return Err(create_error(row, column, "the weight is missing or negative".into())),
                None => batch.weights()[row],
            });
        }
        Ok(Some(FeatureBatch { features: &self.features, weights: &self.weights, batch, columns: &self.columns }))
    }

    fn list_names(&self, columns: &[usize]) -> Vec<&str> {
        columns.iter().map(|&column| self.reader.columns()[column].name.as_str()).collect()
    }
}

/// Makes `reader` skip the columns without a role, and keep the text that results and labels need.
fn select_parsed_columns(reader: &mut Reader, columns: &ColumnMatch) {
    let mut is_parsed = vec![false; reader.columns().len()];
    columns.inputs.iter().chain(&columns.targets).chain(&columns.weight).for_each(|&column| is_parsed[column] = true);
    (0..is_parsed.len()).filter(|&column| !is_parsed[column]).for_each(|column| reader.skip_column(column));
    columns.kept.iter().for_each(|&column| reader.keep_text(column));
    if let [target] = columns.targets[..] {
        reader.keep_text(target);
    }
    columns.weight.iter().for_each(|&column| reader.set_kind(column, Kind::Number));
}

fn read_targets_as_trained(reader: &mut Reader, columns: &[usize], preprocessor: &Preprocessor) -> Result<()> {
    match (&preprocessor.target, columns) {
        (Some(Target::Classes { labels, .. }), &[column])
            if labels.iter().any(|label| label.parse::<f64>().is_err()) =>
        {
            reader.set_kind(column, Kind::Text);
        }
        (Some(Target::Numeric { columns: targets }), _) => {
            for (&column, target) in columns.iter().zip(targets) {
                reader.read_target_as_trained(column, target, preprocessor.notations.get(&target.name))?;
            }
        }
        _ => {}
    }
    Ok(())
}
