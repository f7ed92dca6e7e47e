//! Dense weight matrices in `f64`.

use sand_net::Matrix;

use super::budget::Budget;
use crate::error::Result;

/// A row-major matrix with a row for each unit.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct WeightMatrix {
    pub input_count: usize,
    pub weights: Vec<f64>,
}

/// The map `weights * x + biases`.
pub(crate) struct DenseAffine {
    pub weights: WeightMatrix,
    pub biases: Vec<f64>,
}

impl WeightMatrix {
    /// Returns a zero matrix, or an error if a layer cannot have that size.
    pub fn zeros(unit_count: usize, input_count: usize, budget: &Budget) -> Result<Self> {
        Ok(Self { input_count, weights: vec![0.0; budget.charge(Matrix::checked_len(unit_count, input_count)?)?] })
    }

    /// Returns the block-diagonal matrix of `blocks`.
    pub fn from_diagonal_blocks(blocks: &[&Self], budget: &Budget) -> Result<Self> {
        let unit_count = blocks.iter().map(|block| block.get_unit_count()).sum();
        let input_count = blocks.iter().map(|block| block.input_count).sum();
        let mut matrix = Self::zeros(unit_count, input_count, budget)?;
        let mut rows = matrix.rows_mut();
        let mut first_column = 0;
        for block in blocks {
            for (block_row, row) in block.rows().zip(&mut rows) {
                row[first_column..first_column + block.input_count].copy_from_slice(block_row);
            }
            first_column += block.input_count;
        }
        Ok(matrix)
    }

    pub fn get_unit_count(&self) -> usize {
        self.weights.len() / self.input_count
    }

    pub fn rows(&self) -> std::slice::ChunksExact<'_, f64> {
        self.weights.chunks_exact(self.input_count)
    }

    pub fn rows_mut(&mut self) -> std::slice::ChunksExactMut<'_, f64> {
        self.weights.chunks_exact_mut(self.input_count)
    }
}
