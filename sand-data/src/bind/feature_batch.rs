//! A batch of rows as a model takes them, with their targets and kept cells.

use super::options::ColumnMatch;
use crate::read::{Batch, Kind};
use crate::roles::decode_one_hot;

/// Some rows of a table, as a model takes them.
#[derive(Clone, Copy)]
pub struct FeatureBatch<'a> {
    /// The features, row-major. All are finite.
    pub features: &'a [f32],
    /// Each row's weight; 1 unless the file or a weight column gives another.
    pub weights: &'a [f64],
    pub(super) batch: &'a Batch,
    pub(super) columns: &'a ColumnMatch,
}

impl<'a> FeatureBatch<'a> {
    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.batch.row_count()
    }

    /// The line on which each row starts, from 1.
    pub fn lines(&self) -> &'a [u64] {
        self.batch.lines()
    }

    /// A row's target as text, for [`LabelIndex`](crate::LabelIndex); `None` if it is missing or there is no target.
    /// Of several target columns it is the name of the one that is set, and `None` if the row is not one-hot.
    pub fn label(&self, row: usize) -> Option<&'a str> {
        match self.columns.targets[..] {
            [] => None,
            [column] => self.batch.label(row, column),
            ref columns => Some(&self.batch.columns()[columns[decode_one_hot(self.target_values(row))?]].name),
        }
    }

    /// A row's target values in the columns' units, one per target column; NaN where one is missing or is text.
    pub fn target_values(&self, row: usize) -> impl Iterator<Item = f64> + Clone + use<'a> {
        let batch = self.batch;
        let is_text = |column: usize| batch.columns()[column].kind == Kind::Text;
        self.columns.targets.iter().map(move |&column| if is_text(column) { f64::NAN } else { batch.row(row)[column] })
    }

    /// A row's kept cells, as they were written.
    pub fn kept(&self, row: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        let batch = self.batch;
        self.columns.kept.iter().map(move |&column| batch.text(row, column))
    }
}
