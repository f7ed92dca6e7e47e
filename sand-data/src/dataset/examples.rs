//! Rows as a net takes them: as dense features, or with one number for each source column.

use crate::preprocessor::Encoding;

/// The compact cell of a nominal column in which no category's feature is set.
pub(super) const NO_CATEGORY: f32 = -1.0;

/// Rows as dense features.
#[derive(Clone, Debug, PartialEq)]
pub struct Examples {
    /// The number of features in a row.
    pub width: usize,
    /// The features, row-major.
    pub features: Vec<f32>,
    /// The expected outputs.
    pub targets: Targets,
    /// Each row's weight; `None` if every weight is 1.
    pub weights: Option<Vec<f32>>,
}

/// The expected outputs of a net for some rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    /// The preprocessing has no target.
    None,
    /// Each row's class index.
    Classes(Vec<u32>),
    /// Standardised values, row-major, one per target column.
    Values(Vec<f32>),
}

/// Rows in four bytes for each source column, however many categories it has. Rows are expanded one at a time.
#[derive(Clone, Debug, PartialEq)]
pub struct CompactExamples {
    /// For each source column, its number of categories; `None` if it is numeric.
    category_counts: Vec<Option<usize>>,
    /// Row-major: a numeric column's feature, or a nominal column's category index or [`NO_CATEGORY`].
    cells: Vec<f32>,
    /// The expected outputs.
    pub targets: Targets,
    /// Each row's weight; `None` if every weight is 1.
    pub weights: Option<Vec<f32>>,
}

impl CompactExamples {
    pub(super) fn new<'a>(
        encodings: impl Iterator<Item = &'a Encoding>,
        cells: Vec<f32>,
        targets: Targets,
        weights: Option<Vec<f32>>,
    ) -> Self {
        let count_categories =
            |encoding: &Encoding| matches!(encoding, Encoding::Nominal { .. }).then(|| encoding.width());
        Self { category_counts: encodings.map(count_categories).collect(), cells, targets, weights }
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.cells.len() / self.category_counts.len()
    }

    /// The number of features in an expanded row.
    pub fn width(&self) -> usize {
        self.category_counts.iter().map(|count| count.unwrap_or(1)).sum()
    }

    /// Overwrites `features` with the dense features of the row at index `row`.
    ///
    /// # Panics
    /// If `row` is out of range, or `features` is shorter than [`width`](Self::width).
    pub fn expand_row(&self, row: usize, features: &mut [f32]) {
        let cells = &self.cells[row * self.category_counts.len()..][..self.category_counts.len()];
        let mut start = 0;
        for (&cell, &category_count) in cells.iter().zip(&self.category_counts) {
            match category_count {
                None => features[start] = cell,
                Some(count) => {
                    features[start..start + count].fill(0.0);
                    if cell != NO_CATEGORY {
                        features[start + cell as usize] = 1.0;
                    }
                }
            }
            start += category_count.unwrap_or(1);
        }
    }

    /// Expands every row.
    pub(super) fn into_dense(self) -> Examples {
        let width = self.width();
        if self.category_counts.iter().all(Option::is_none) {
            return Examples { width, features: self.cells, targets: self.targets, weights: self.weights };
        }
        let mut features = vec![0.0; self.row_count() * width];
        features.chunks_exact_mut(width).enumerate().for_each(|(row, features)| self.expand_row(row, features));
        Examples { width, features, targets: self.targets, weights: self.weights }
    }
}
