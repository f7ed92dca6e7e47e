//! Encodes one streamed column, and counts the cells that had to be replaced.

use sand_remedy::Message;

use crate::label_index::LabelIndex;
use crate::preprocessor::Encoding;
use crate::read::Batch;
use crate::wording::{format_count, quote, quote_list};

/// The most unseen categories of a column that a note lists.
const MAX_UNSEEN_EXAMPLES: usize = 5;

/// A table's column, bound to one of a model's inputs.
pub(super) struct BoundInput {
    pub column: usize,
    pub encoding: Encoding,
    /// The number of missing cells so far.
    pub filled_count: u64,
    /// The number of cells so far whose category the model never saw.
    pub unseen_count: u64,
    unseen_examples: Vec<String>,
    outlier_count: u64,
    first_outlier_line: Option<u64>,
    category_index: Option<LabelIndex>,
}

impl BoundInput {
    pub fn new(column: usize, encoding: Encoding) -> Self {
        let category_index = match &encoding {
            Encoding::Nominal { categories, .. } => Some(LabelIndex::new(categories)),
            Encoding::Numeric { .. } => None,
        };
        Self {
            column,
            encoding,
            filled_count: 0,
            unseen_count: 0,
            unseen_examples: Vec::new(),
            outlier_count: 0,
            first_outlier_line: None,
            category_index,
        }
    }

    /// Appends the features of this column's cell in `row`, whose number is `value`.
    #[inline]
    pub fn encode_cell(
        &mut self,
        batch: &Batch,
        row: usize,
        value: f64,
        features: &mut Vec<f32>,
    ) -> Result<(), Message> {
        match self.encoding {
            Encoding::Numeric { .. } => {
                self.filled_count += u64::from(value.is_nan());
                if self.encoding.is_outlier(value) {
                    self.outlier_count += 1;
                    self.first_outlier_line.get_or_insert(batch.lines()[row]);
                }
                features.push(self.encoding.encode_number(value)?);
            }
            Encoding::Nominal { fill, .. } => {
                let start = features.len();
                features.resize(start + self.encoding.width(), 0.0);
                if let Some(index) = self.find_category(batch.text(row, self.column), value.is_nan(), fill) {
                    features[start + index] = 1.0;
                }
            }
        }
        Ok(())
    }

    /// A category that the model knows is never missing, even if it is spelled `NA`.
    fn find_category(&mut self, text: &str, looks_missing: bool, fill: Option<usize>) -> Option<usize> {
        let category = self.category_index.as_ref().and_then(|index| index.find(text));
        if looks_missing && (category.is_none() || text.is_empty()) {
            self.filled_count += 1;
            return fill;
        }
        if category.is_none() {
            self.unseen_count += 1;
            let examples = &mut self.unseen_examples;
            if examples.len() < MAX_UNSEEN_EXAMPLES && !examples.iter().any(|example| example == text) {
                examples.push(text.to_owned());
            }
        }
        category
    }

    /// Describes the unseen categories or the outliers so far in the column `name`, if there are any.
    pub fn describe_replacements(&self, name: &str) -> Option<String> {
        if let Some(line) = self.first_outlier_line {
            let cells = format_count(self.outlier_count, "cell");
            return Some(format!("{} has outliers, which count as missing ({cells}, from line {line})", quote(name)));
        }
        (self.unseen_count > 0).then(|| {
            let cells = format_count(self.unseen_count, "cell");
            let examples = quote_list(&self.unseen_examples);
            format!("{} has categories that the model never saw ({cells}), such as {examples}", quote(name))
        })
    }
}
