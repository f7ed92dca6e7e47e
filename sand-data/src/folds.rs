//! Stratified, seeded folds for cross-validation.

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_remedy::remedy;

use crate::error::DataErrorKind::{InvalidOption, LimitExceeded};
use crate::error::Result;
use crate::wording::format_count;

/// A partition of rows into folds. Fold sizes differ by at most one, and so do a class's row counts in them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Folds {
    /// Each row with its fold, in the order given. They are 32 bits because a row of a narrow table is only a few times that.
    assignments: Vec<(u32, u32)>,
    count: usize,
}

impl Folds {
    /// Partitions `rows` into `count` folds; as many folds as rows is leave-one-out. The same seed gives the same folds
    /// on every platform. For folds that are not stratified, give every row the same class.
    ///
    /// # Errors
    /// If `count` is not from 2 to the number of rows, or a row index exceeds `u32::MAX`.
    pub fn stratified(rows: &[usize], class_of: impl Fn(usize) -> u32, count: usize, seed: u64) -> Result<Self> {
        if count < 2 || count > rows.len() {
            let cause = format!("cannot make {} of {}", format_count(count, "fold"), format_count(rows.len(), "row"));
            return Err(InvalidOption.with_cause(cause).with_remedy(remedy!("give from 2 folds to one for each row")));
        }
        if rows.iter().chain([&rows.len()]).any(|&row| u32::try_from(row).is_err()) {
            return Err(LimitExceeded.with_cause(format!("folds can be made of at most {} rows", u32::MAX)));
        }
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut shuffled: Vec<_> =
            rows.iter().zip(0u32..).map(|(&row, index)| (class_of(row), random.next_u64(), index)).collect();
        shuffled.sort_unstable();
        // The round-robin continues from one class into the next, so that their remainders fall on different folds.
        let mut assignments = vec![(0, 0); rows.len()];
        for (position, (_, _, index)) in shuffled.into_iter().enumerate() {
            assignments[index as usize] = (rows[index as usize] as u32, (position % count) as u32);
        }
        Ok(Self { assignments, count })
    }

    /// The number of folds.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of rows in each fold.
    pub fn sizes(&self) -> Vec<usize> {
        (0..self.count).map(|fold| (self.assignments.len() - fold).div_ceil(self.count)).collect()
    }

    /// The rows that `fold` holds out, in the order given.
    pub fn held_out(&self, fold: usize) -> Vec<usize> {
        self.assignments
            .iter()
            .filter(|&&(_, row_fold)| row_fold as usize == fold)
            .map(|&(row, _)| row as usize)
            .collect()
    }

    /// All the other rows, in the order given.
    pub fn training(&self, fold: usize) -> Vec<usize> {
        self.assignments
            .iter()
            .filter(|&&(_, row_fold)| row_fold as usize != fold)
            .map(|&(row, _)| row as usize)
            .collect()
    }
}
