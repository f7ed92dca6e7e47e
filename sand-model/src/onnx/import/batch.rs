//! Tracks the batch axis: which row of the batch each element of a tensor belongs to.
//!
//! The position of the batch axis is stored as a stride, which reshaping preserves.

use std::ops::Range;

use crate::ModelError;
use crate::error::Result;

/// The row-major arrangement `[block][row][row_stride]` of a tensor that holds `row_count` rows.
///
/// If the batch axis is first, there is one block and `row_stride` is the row's width. If it is last, `row_stride` is 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct BatchLayout {
    pub row_count: usize,
    /// The number of consecutive elements that belong to the same row.
    pub row_stride: usize,
}

impl BatchLayout {
    /// Returns the layout of a tensor whose elements are taken from `source_indices` of a tensor in this layout.
    ///
    /// # Errors
    /// [`ModelError::MixesRows`] if the selection drops or reorders rows.
    pub fn derive_layout(self, source_indices: &[usize]) -> Result<Self> {
        let row_stride = source_indices.iter().take_while(|&&index| self.get_row(index) == 0).count();
        let derived = Self { row_stride, ..self };
        let is_regular = row_stride > 0
            && source_indices.len().is_multiple_of(row_stride * self.row_count)
            && source_indices.iter().enumerate().all(|(index, &source)| self.get_row(source) == derived.get_row(index));
        if is_regular { Ok(derived) } else { Err(ModelError::MixesRows) }
    }

    /// Returns the row to which element `index` belongs.
    pub fn get_row(self, index: usize) -> usize {
        index / self.row_stride % self.row_count
    }

    /// Returns the position of element `index` within its row.
    pub fn get_column(self, index: usize) -> usize {
        index / (self.row_stride * self.row_count) * self.row_stride + index % self.row_stride
    }

    /// Returns the first row of `elements`.
    ///
    /// # Errors
    /// [`ModelError::MixesRows`] if another row differs from it.
    pub fn extract_common_row<T: Copy + PartialEq>(self, elements: &[T]) -> Result<Vec<T>> {
        let mut row = Vec::with_capacity(elements.len() / self.row_count);
        for block in elements.chunks(self.row_stride * self.row_count) {
            let first = &block[..self.row_stride];
            if block.chunks(self.row_stride).any(|other| other != first) {
                return Err(ModelError::MixesRows);
            }
            row.extend_from_slice(first);
        }
        Ok(row)
    }

    /// Checks that moving along `axes` of `shape` never leaves a row.
    ///
    /// # Errors
    /// [`ModelError::MixesRows`] if `axes` include the batch axis.
    pub fn check_within_row(self, shape: &[usize], axes: Range<usize>) -> Result<()> {
        let inner_size: usize = shape[axes.end..].iter().product();
        let block_size: usize = shape[axes.start..].iter().product();
        let is_inside_run = block_size != 0 && self.row_stride.is_multiple_of(block_size);
        let is_across_blocks = inner_size.is_multiple_of(self.row_stride * self.row_count);
        let is_within_row = self.row_count == 1 || block_size == inner_size || is_inside_run || is_across_blocks;
        if is_within_row { Ok(()) } else { Err(ModelError::MixesRows) }
    }
}
