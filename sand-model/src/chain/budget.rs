//! Keeps the time and memory of an import proportional to the size of its files.

use std::cell::Cell;

use crate::error::{Result, invalid};

/// The budget of an empty file, in numbers.
const BASE_BUDGET: usize = 1 << 26;
/// The numbers that each byte of input adds to the budget.
const BUDGET_PER_BYTE: usize = 4;

/// The remaining count of numbers that an import may compute.
pub(crate) struct Budget(Cell<usize>);

impl Budget {
    pub fn for_file(byte_count: usize) -> Self {
        let budget = Self(Cell::new(BASE_BUDGET));
        budget.add_file(byte_count);
        budget
    }

    pub fn add_file(&self, byte_count: usize) {
        self.0.set(self.0.get().saturating_add(byte_count.saturating_mul(BUDGET_PER_BYTE)));
    }

    /// Subtracts `number_count` and returns it, or returns an error if the budget is exhausted.
    pub fn charge(&self, number_count: usize) -> Result<usize> {
        let remaining = self.0.get().checked_sub(number_count).ok_or_else(|| {
            invalid!("the model unfolds beyond the limit of {BASE_BUDGET} numbers and {BUDGET_PER_BYTE} for each byte of its files")
        })?;
        self.0.set(remaining);
        Ok(number_count)
    }
}
