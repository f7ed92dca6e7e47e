//! The rows on which monitors evaluate a model.

use sand_data::{Dataset, Encoding, Preprocessor, Target, Targets};

use crate::error::{Result, reject};

const MIN_ROW_COUNT: usize = 64;
const MAX_ROW_COUNT: usize = 1000;
/// The limit on rows times features, which gives a very wide table fewer rows.
const MAX_VALUE_COUNT: usize = 1 << 19;

/// Some rows of a table, preprocessed for a model.
pub struct Sample {
    /// Their indices in the table. There is at least one.
    pub row_indices: Vec<usize>,
    pub(super) preprocessor: Preprocessor,
    /// Row-major.
    pub(super) features: Vec<f32>,
    /// The weight of each row.
    pub(super) weights: Vec<f32>,
    /// The class labels; empty unless the table has classes.
    pub(super) labels: Vec<String>,
    /// Each row's index in `labels`, if it has one.
    pub(super) classes: Vec<Option<u32>>,
    /// The first target's value in each row, in its own units; empty unless the target is numeric.
    pub(super) target_values: Vec<f64>,
}

impl Sample {
    /// Takes the rows of `dataset` at `candidate_rows`, or an even selection of them if they are many.
    ///
    /// # Errors
    /// If `candidate_rows` is empty or out of range, or the table does not fit `preprocessor`.
    pub fn new(dataset: &Dataset, preprocessor: &Preprocessor, candidate_rows: &[usize]) -> Result<Self> {
        if candidate_rows.is_empty() || candidate_rows.iter().any(|&row| row >= dataset.table().row_count()) {
            return reject("the table does not have the rows of this run");
        }
        let row_count =
            candidate_rows.len().min((MAX_VALUE_COUNT / preprocessor.width()).clamp(MIN_ROW_COUNT, MAX_ROW_COUNT));
        let stride = candidate_rows.len() / row_count;
        // The varying offset within each stride keeps classes that alternate from being skipped.
        let select_row =
            |index: usize| candidate_rows[index * candidate_rows.len() / row_count + (index * 7 + index / 7) % stride];
        let row_indices: Vec<usize> = (0..row_count).map(select_row).collect();
        let examples = dataset.transform(preprocessor, &row_indices)?;
        let mut sample = Self {
            row_indices,
            preprocessor: preprocessor.clone(),
            features: examples.features,
            weights: examples.weights.unwrap_or_else(|| vec![1.0; row_count]),
            labels: Vec::new(),
            classes: vec![None; row_count],
            target_values: Vec::new(),
        };
        match (&preprocessor.target, examples.targets, dataset.classes()) {
            (Some(Target::Classes { labels, .. }), Targets::Classes(classes), _) => {
                sample.labels.clone_from(labels);
                sample.classes = classes.into_iter().map(Some).collect();
            }
            (Some(Target::Numeric { columns }), Targets::Values(values), _) => {
                sample.target_values =
                    values.iter().step_by(columns.len()).map(|&value| columns[0].restore(value)).collect();
            }
            (_, _, Some(table_classes)) => {
                let get_class = |&row: &usize| Some(table_classes.of_row[row]).filter(|&class| class != u32::MAX);
                sample.labels.clone_from(&table_classes.labels);
                sample.classes = sample.row_indices.iter().map(get_class).collect();
            }
            _ => {}
        }
        Ok(sample)
    }

    pub fn row_count(&self) -> usize {
        self.row_indices.len()
    }

    /// The features of each row.
    pub(super) fn patterns(&self) -> std::slice::ChunksExact<'_, f32> {
        self.features.chunks_exact(self.features.len() / self.row_count())
    }

    /// Converts the numeric features of `pattern` back to the table's units.
    pub(super) fn unscale_pattern(&self, pattern: &[f32]) -> Vec<f64> {
        let encodings = self
            .preprocessor
            .inputs
            .iter()
            .flat_map(|input| std::iter::repeat_n(&input.encoding, input.encoding.width()));
        let unscale = |(&feature, encoding): (&f32, &Encoding)| match encoding {
            Encoding::Numeric { offset, scale, .. } => {
                let value = f64::from(feature) * scale + offset;
                // Rounding would turn a cell of 0 into a tiny number.
                if value.abs() > 1e-6 * offset.abs() { value } else { 0.0 }
            }
            _ => feature.into(),
        };
        pattern.iter().zip(encodings).map(unscale).collect()
    }

    /// The table's row number, from 1, and the class of the sample's row at `index`.
    pub(super) fn describe_row(&self, index: usize) -> String {
        let class = self.classes[index].map(|class| format!(", class {}", self.labels[class as usize]));
        format!("Row {}{}", self.row_indices[index] + 1, class.unwrap_or_default())
    }
}
