//! A numeric column in memory: four bytes a cell, unless that would lose the digits in which its values differ.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::labels::MAX_CATEGORIES;
use crate::read::is_padded_code;

const LANES: usize = 8;

/// The values of a numeric column. Collecting `f64` builds one, in which NaN is a missing cell.
#[derive(Clone, Debug)]
pub struct Numbers {
    storage: NumberStorage,
    min: f64,
    max: f64,
    missing_count: usize,
    /// The codes with leading zeros, by the bits of their values.
    spellings: HashMap<u64, String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum NumberStorage {
    Single(Vec<f32>),
    Double(Vec<f64>),
}

impl Default for Numbers {
    fn default() -> Self {
        Self {
            storage: NumberStorage::Single(Vec::new()),
            min: f64::INFINITY,
            max: f64::NEG_INFINITY,
            missing_count: 0,
            spellings: HashMap::new(),
        }
    }
}

impl Numbers {
    /// Returns a row's value; NaN if it is missing.
    pub fn get(&self, row: usize) -> f64 {
        match &self.storage {
            NumberStorage::Single(values) => values[row].into(),
            NumberStorage::Double(values) => values[row],
        }
    }

    /// Each row's value; NaN where it is missing.
    pub fn iter(&self) -> impl Iterator<Item = f64> {
        (0..self.row_count()).map(|row| self.get(row))
    }

    /// The number of rows, missing cells included.
    pub fn row_count(&self) -> usize {
        match &self.storage {
            NumberStorage::Single(values) => values.len(),
            NumberStorage::Double(values) => values.len(),
        }
    }

    /// The minimum and the maximum, if there is any value.
    pub fn range(&self) -> Option<(f64, f64)> {
        (self.min <= self.max).then_some((self.min, self.max))
    }

    /// A row's value as a class label, with no more digits than the file gave it, and with its leading zeros.
    pub fn label(&self, row: usize) -> String {
        if let Some(spelling) = self.spellings.get(&self.get(row).to_bits()) {
            return spelling.clone();
        }
        match &self.storage {
            NumberStorage::Single(values) => (values[row] + 0.0).to_string(),
            NumberStorage::Double(values) => (values[row] + 0.0).to_string(),
        }
    }

    /// Reserves capacity for `additional_rows`, if the memory is available.
    pub fn reserve(&mut self, additional_rows: usize) {
        // The count may be a gross overestimate, and incremental growth works too.
        let _ = match &mut self.storage {
            NumberStorage::Single(values) => values.try_reserve_exact(additional_rows),
            NumberStorage::Double(values) => values.try_reserve_exact(additional_rows),
        };
    }

    /// Appends rows, in which NaN is a missing cell.
    pub fn extend_from_slice(&mut self, values: &[f64]) {
        self.update_summary(values);
        if let NumberStorage::Single(stored) = &self.storage
            && self.needs_double_precision()
            && values.iter().any(|&value| !value.is_nan() && f64::from(value as f32) != value)
        {
            self.storage = NumberStorage::Double(stored.iter().map(|&value| value.into()).collect());
        }
        match &mut self.storage {
            NumberStorage::Single(stored) => stored.extend(values.iter().map(|&value| value as f32)),
            NumberStorage::Double(stored) => stored.extend_from_slice(values),
        }
    }

    pub(crate) fn storage(&self) -> &NumberStorage {
        &self.storage
    }

    /// Wraps `storage` without changing its precision.
    pub(crate) fn from_storage(storage: NumberStorage) -> Self {
        let mut numbers = Self { storage, ..Self::default() };
        numbers.update_summary(&Vec::from_iter(numbers.iter()));
        numbers
    }

    pub(super) fn missing_count(&self) -> usize {
        self.missing_count
    }

    pub(super) fn record_spelling(&mut self, value: f64, text: &str) {
        if self.spellings.len() < MAX_CATEGORIES && is_padded_code(text.as_bytes()) {
            self.spellings.entry(value.to_bits()).or_insert_with(|| text.to_owned());
        }
    }

    /// Adds `values` to the range and to the count of missing cells.
    fn update_summary(&mut self, values: &[f64]) {
        // Separate lanes let the comparisons be vectorised. NaN fails both of them.
        let mut minima = [self.min; LANES];
        let mut maxima = [self.max; LANES];
        let (chunks, remainder) = values.as_chunks::<LANES>();
        for chunk in chunks {
            minima = std::array::from_fn(|lane| if chunk[lane] < minima[lane] { chunk[lane] } else { minima[lane] });
            maxima = std::array::from_fn(|lane| if chunk[lane] > maxima[lane] { chunk[lane] } else { maxima[lane] });
        }
        self.min = minima.iter().chain(remainder).copied().fold(self.min, f64::min);
        self.max = maxima.iter().chain(remainder).copied().fold(self.max, f64::max);
        self.missing_count += values.iter().filter(|value| value.is_nan()).count();
    }

    /// Whether the values lie close together far from zero, as timestamps do, or beyond the integers of `f32`.
    fn needs_double_precision(&self) -> bool {
        let magnitude = self.max.abs().max(self.min.abs());
        magnitude > 16.0 * (self.max - self.min) || !(1e-30..=f64::from(1 << f32::MANTISSA_DIGITS)).contains(&magnitude)
    }
}

impl FromIterator<f64> for Numbers {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut numbers = Self::default();
        numbers.extend_from_slice(&Vec::from_iter(values));
        numbers
    }
}
