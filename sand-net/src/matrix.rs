//! A layer's weights or centres, a row for each unit.

use crate::error::{NetError, check_values};

/// The maximum number of inputs or units of a layer.
pub const MAX_WIDTH: usize = 1 << 17;
/// The maximum number of connections of a net.
pub const MAX_CONNECTIONS: usize = 1 << 28;

/// Finite numbers in row-major order: a row for each unit, a column for each input.
#[derive(Clone, Debug, PartialEq)]
pub struct Matrix {
    columns: usize,
    values: Vec<f32>,
}

impl Matrix {
    /// Takes `rows * columns` values.
    ///
    /// # Errors
    ///
    /// If a size is past a limit, the number of values differs, or a value is not finite.
    pub fn new(rows: usize, columns: usize, values: Vec<f32>) -> Result<Self, NetError> {
        check_values("weights or centres", &values, Self::checked_len(rows, columns)?)?;
        Ok(Self { columns, values })
    }

    /// `rows * columns`, if a layer may be that size. Call it before allocating or reading the values.
    ///
    /// # Errors
    ///
    /// If a size is zero or past a limit.
    pub fn checked_len(rows: usize, columns: usize) -> Result<usize, NetError> {
        if ![rows, columns].iter().all(|size| (1..=MAX_WIDTH).contains(size)) {
            return Err(NetError::Width { input_count: columns, unit_count: rows });
        }
        match rows as u64 * columns as u64 {
            len if len > MAX_CONNECTIONS as u64 => Err(NetError::TooLarge(len)),
            len => Ok(len as usize),
        }
    }

    /// The number of units.
    pub fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    /// The number of inputs.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// All values, row after row.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The values of the unit at `index`.
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.columns..][..self.columns]
    }

    /// Each unit's values.
    pub fn iter_rows(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.columns)
    }

    /// The squared Euclidean distance from `pattern` to each row.
    pub fn squared_distances<'a>(&'a self, pattern: &'a [f32]) -> impl Iterator<Item = f64> + 'a {
        self.iter_rows().map(|row| sum_pairs(row, pattern, |centre, x| (f64::from(x) - centre).powi(2)))
    }
}

/// Adds up `term` over pairs. Eight running sums let the compiler use vectors and keep the order fixed.
pub(crate) fn sum_pairs<T: Copy>(row: &[f32], pattern: &[T], term: impl Fn(f64, T) -> f64) -> f64 {
    assert_eq!(row.len(), pattern.len(), "a pattern must have one value for each input");
    let (row_chunks, row_tail) = row.as_chunks::<8>();
    let (pattern_chunks, pattern_tail) = pattern.as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (weights, values) in row_chunks.iter().zip(pattern_chunks) {
        for lane in 0..8 {
            sums[lane] += term(weights[lane].into(), values[lane]);
        }
    }
    let tail_sum: f64 = row_tail.iter().zip(pattern_tail).map(|(&weight, &value)| term(weight.into(), value)).sum();
    sums.iter().sum::<f64>() + tail_sum
}
