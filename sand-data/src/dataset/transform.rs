//! Applies fitted preprocessing to some rows of a dataset.

use std::cell::OnceCell;

use sand_remedy::{Message, Setting, remedy};

use super::examples::{CompactExamples, Examples, NO_CATEGORY, Targets};
use super::training_table::Dataset;
use crate::error::DataErrorKind::{InvalidCell, ModelMismatch};
use crate::error::Result;
use crate::label_index::LabelIndex;
use crate::names::find_model_inputs;
use crate::preprocessor::{Encoding, Preprocessor, Target};
use crate::table::{Cells, Labels, Numbers};

/// Columns are read and rows are written, so the transposition goes by blocks of rows that stay in the cache.
const BLOCK_ROW_COUNT: usize = 64;

/// One of the table's columns, paired with the model's encoding of it.
enum ColumnEncoder<'a> {
    Numeric { column: usize, numbers: &'a Numbers, encoding: &'a Encoding },
    Nominal { labels: &'a Labels, categories: CategoryMap<'a>, fill: Option<usize> },
}

/// Maps a table's category codes to indices into a model's categories.
struct CategoryMap<'a> {
    table_categories: &'a [String],
    model_categories: &'a [String],
    index_of_code: Vec<OnceCell<Option<usize>>>,
    /// Built only if a row needs it: normalising thousands of labels costs more than encoding a batch.
    label_index: OnceCell<LabelIndex>,
}

impl<'a> CategoryMap<'a> {
    fn new(table_categories: &'a [String], model_categories: &'a [String]) -> Self {
        // A model fitted on this table has a subsequence of its categories, which one pass matches.
        let mut remaining = model_categories.iter().enumerate().peekable();
        let match_next = |category: &String| match remaining.next_if(|(_, candidate)| *candidate == category) {
            Some((index, _)) => OnceCell::from(Some(index)),
            None => OnceCell::new(),
        };
        let index_of_code = table_categories.iter().map(match_next).collect();
        Self { table_categories, model_categories, index_of_code, label_index: OnceCell::new() }
    }

    fn find_index(&self, code: usize) -> Option<usize> {
        *self.index_of_code[code].get_or_init(|| {
            self.label_index.get_or_init(|| LabelIndex::new(self.model_categories)).find(&self.table_categories[code])
        })
    }
}

impl Dataset {
    /// Applies preprocessing, fitted here or on another table with the same columns, to `rows`. The result takes four
    /// bytes for each feature; see [`transform_compact`](Self::transform_compact) for columns of many categories.
    ///
    /// # Errors
    /// If the table lacks an input or has it in another type, or a row has no finite feature or no known target.
    pub fn transform(&self, preprocessor: &Preprocessor, rows: &[usize]) -> Result<Examples> {
        self.transform_compact(preprocessor, rows).map(CompactExamples::into_dense)
    }

    /// Like [`transform`](Self::transform), but the result takes four bytes for each input column.
    ///
    /// # Errors
    /// Those of [`transform`](Self::transform).
    pub fn transform_compact(&self, preprocessor: &Preprocessor, rows: &[usize]) -> Result<CompactExamples> {
        let weights = (!self.weights.is_empty()).then(|| rows.iter().map(|&row| self.weights[row]).collect());
        let targets = match &preprocessor.target {
            Some(target) => self.encode_targets(target, rows)?,
            None => Targets::None,
        };
        let cells = self.encode_inputs(&self.create_encoders(preprocessor)?, rows)?;
        Ok(CompactExamples::new(preprocessor.inputs.iter().map(|input| &input.encoding), cells, targets, weights))
    }

    fn create_encoders<'a>(&'a self, preprocessor: &'a Preprocessor) -> Result<Vec<ColumnEncoder<'a>>> {
        let table = &self.table;
        preprocessor.validate().map_err(|error| ModelMismatch.with_cause(error.to_string()).in_file(table.name()))?;
        let columns = find_model_inputs(&table.column_names(), &preprocessor.input_names())
            .map_err(|error| error.in_file(table.name()))?;
        let create_encoder = |column: usize, encoding: &'a Encoding| match (encoding, &table.columns()[column].cells) {
            (Encoding::Numeric { .. }, _) => {
                Ok(ColumnEncoder::Numeric { column, numbers: table.require_numbers(column, "the model")?, encoding })
            }
            (Encoding::Nominal { categories, fill }, Cells::Labels(labels)) => {
                let categories = CategoryMap::new(labels.categories(), categories);
                Ok(ColumnEncoder::Nominal { labels, categories, fill: *fill })
            }
            _ => {
                let remedy = remedy!("name it with {}", Setting::Nominal);
                Err(table.locate(column, ModelMismatch.with_cause("the model needs categories").with_remedy(remedy)))
            }
        };
        columns
            .iter()
            .zip(&preprocessor.inputs)
            .map(|(&column, input)| create_encoder(column, &input.encoding))
            .collect()
    }

    fn encode_inputs(&self, encoders: &[ColumnEncoder], rows: &[usize]) -> Result<Vec<f32>> {
        let mut cells = vec![0.0; rows.len() * encoders.len()];
        for (rows, block) in rows.chunks(BLOCK_ROW_COUNT).zip(cells.chunks_mut(BLOCK_ROW_COUNT * encoders.len())) {
            for (input, encoder) in encoders.iter().enumerate() {
                let outputs = rows.iter().zip(block.chunks_exact_mut(encoders.len()));
                match encoder {
                    ColumnEncoder::Numeric { column, numbers, encoding } => {
                        for (&row, cells) in outputs {
                            cells[input] = encoding.encode_number(numbers.get(row)).map_err(|message| {
                                let cause = format!("in row {}, {}", row + 1, message.cause);
                                self.table.locate(*column, InvalidCell.with_cause(Message { cause, ..message }))
                            })?;
                        }
                    }
                    ColumnEncoder::Nominal { labels, categories, fill } => outputs.for_each(|(&row, cells)| {
                        let index = labels.get(row).map_or(*fill, |code| categories.find_index(code));
                        cells[input] = index.map_or(NO_CATEGORY, |index| index as f32);
                    }),
                }
            }
        }
        Ok(cells)
    }

    fn encode_targets(&self, target: &Target, rows: &[usize]) -> Result<Targets> {
        let unknown_target = |row: usize| {
            let cause = format!("row {} has no target that the model knows", row + 1);
            ModelMismatch.with_cause(cause).in_file(self.table.name())
        };
        match (target, self.classes()) {
            (Target::Classes { labels, .. }, Some(classes)) => {
                let class_map = CategoryMap::new(&classes.labels, labels);
                let encode_class = |&row: &usize| {
                    let class = Some(classes.of_row[row] as usize).filter(|&class| class < classes.labels.len());
                    let index = class.and_then(|class| class_map.find_index(class));
                    index.map(|index| index as u32).ok_or_else(|| unknown_target(row))
                };
                rows.iter().map(encode_class).collect::<Result<_>>().map(Targets::Classes)
            }
            (Target::Numeric { columns }, _) if columns.len() == self.roles.targets.len() => {
                let mut values = vec![0.0; rows.len() * columns.len()];
                for (output, (scaling, &column)) in columns.iter().zip(&self.roles.targets).enumerate() {
                    let numbers = self.table.require_numbers(column, "regression")?;
                    for (&row, values) in rows.iter().zip(values.chunks_exact_mut(columns.len())) {
                        let value = Some(scaling.standardise(numbers.get(row))).filter(|value| value.is_finite());
                        values[output] = value.ok_or_else(|| unknown_target(row))?;
                    }
                }
                Ok(Targets::Values(values))
            }
            _ => Err(ModelMismatch
                .with_cause("the target is not of the kind that the model predicts")
                .with_remedy(remedy!("check {} and {}", Setting::Target, Setting::Task))
                .in_file(self.table.name())),
        }
    }
}
