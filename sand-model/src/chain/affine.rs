//! Sparse affine maps: biases, scalers, batch normalisation and the selection of columns.

use super::budget::Budget;
use super::weights::{DenseAffine, WeightMatrix};
use crate::error::Result;

/// The budget charged for the memory of an empty [`LinearCombination`].
const COMBINATION_COST: usize = 8;

/// The function `x * scale + shift`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Scaling {
    pub scale: f64,
    pub shift: f64,
}

impl Scaling {
    pub fn from_scale(scale: f64) -> Self {
        Self { scale, shift: 0.0 }
    }

    pub fn from_shift(shift: f64) -> Self {
        Self { scale: 1.0, shift }
    }
}

/// One output of a [`SparseAffine`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LinearCombination {
    /// Pairs of an input index and its factor.
    pub terms: Vec<(usize, f64)>,
    pub shift: f64,
}

/// An affine map in which each output depends on few inputs, usually one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SparseAffine(pub Vec<LinearCombination>);

impl SparseAffine {
    /// Returns the map that applies one of `scalings` to each input.
    pub fn from_scalings(scalings: impl IntoIterator<Item = Scaling>) -> Self {
        let to_combination =
            |(source, Scaling { scale, shift })| LinearCombination { terms: vec![(source, scale)], shift };
        Self(scalings.into_iter().enumerate().map(to_combination).collect())
    }

    /// Returns the map whose outputs are the inputs at the indices `sources`.
    pub fn from_selection(sources: impl IntoIterator<Item = usize>) -> Self {
        Self(sources.into_iter().map(|source| LinearCombination { terms: vec![(source, 1.0)], shift: 0.0 }).collect())
    }

    /// Returns the number of outputs.
    pub fn get_width(&self) -> usize {
        self.0.len()
    }

    /// Returns the map's size in the units of [`Budget`].
    pub fn get_cost(&self) -> usize {
        self.0.iter().map(|combination| COMBINATION_COST + 2 * combination.terms.len()).sum()
    }

    /// Whether each output is a copy of an input.
    pub fn is_selection(&self) -> bool {
        self.0.iter().all(|combination| matches!(combination.terms[..], [(_, 1.0)]) && combination.shift == 0.0)
    }

    /// Whether the map only adds a constant to each of `input_count` inputs.
    pub fn is_shift(&self, input_count: usize) -> bool {
        self.get_width() == input_count
            && self.0.iter().enumerate().all(|(index, combination)| combination.terms == [(index, 1.0)])
    }

    pub fn is_identity(&self, input_count: usize) -> bool {
        self.is_shift(input_count) && self.is_selection()
    }

    /// Returns the composition that applies this map first and `next` second.
    pub fn then(&self, next: &Self, budget: &Budget) -> Result<Self> {
        let compose = |outer: &LinearCombination| {
            let mut composed = LinearCombination { terms: Vec::with_capacity(outer.terms.len()), shift: outer.shift };
            budget.charge(1)?;
            for &(inner_index, factor) in &outer.terms {
                let inner = &self.0[inner_index];
                budget.charge(2 * inner.terms.len())?;
                composed.shift += factor * inner.shift;
                composed.terms.extend(inner.terms.iter().map(|&(source, scale)| (source, factor * scale)));
            }
            Ok(composed)
        };
        next.0.iter().map(compose).collect::<Result<_>>().map(Self)
    }

    /// Returns the composition that applies this map, of `input_count` inputs, first and `matrix` second.
    pub fn fold_before(&self, matrix: &WeightMatrix, input_count: usize, budget: &Budget) -> Result<DenseAffine> {
        let mut weights = WeightMatrix::zeros(matrix.get_unit_count(), input_count, budget)?;
        let term_count: usize = self.0.iter().map(|combination| combination.terms.len()).sum();
        budget.charge(term_count.saturating_sub(input_count).saturating_mul(matrix.get_unit_count()))?;
        let mut biases = vec![0.0; matrix.get_unit_count()];
        for ((row, bias), matrix_row) in weights.rows_mut().zip(&mut biases).zip(matrix.rows()) {
            for (combination, weight) in self.0.iter().zip(matrix_row) {
                *bias += weight * combination.shift;
                combination.terms.iter().for_each(|&(source, factor)| row[source] += weight * factor);
            }
        }
        Ok(DenseAffine { weights, biases })
    }

    /// Returns the composition that applies `dense` first and this map second.
    pub fn fold_after(&self, dense: &DenseAffine, budget: &Budget) -> Result<DenseAffine> {
        let input_count = dense.weights.input_count;
        let mut weights = WeightMatrix::zeros(self.get_width(), input_count, budget)?;
        let mut biases = Vec::with_capacity(self.get_width());
        for (row, LinearCombination { terms, shift }) in weights.rows_mut().zip(&self.0) {
            budget.charge(terms.len().saturating_sub(1).saturating_mul(input_count))?;
            for &(source, factor) in terms {
                let source_row = &dense.weights.weights[source * input_count..];
                row.iter_mut().zip(source_row).for_each(|(sum, weight)| *sum += factor * weight);
            }
            biases.push(terms.iter().fold(*shift, |sum, &(source, factor)| sum + factor * dense.biases[source]));
        }
        Ok(DenseAffine { weights, biases })
    }

    /// Converts this map, of `input_count` inputs, to dense form.
    pub fn to_dense(&self, input_count: usize, budget: &Budget) -> Result<DenseAffine> {
        let mut weights = WeightMatrix::zeros(self.get_width(), input_count, budget)?;
        for (row, combination) in weights.rows_mut().zip(&self.0) {
            combination.terms.iter().for_each(|&(source, factor)| row[source] += factor);
        }
        Ok(DenseAffine { weights, biases: self.0.iter().map(|combination| combination.shift).collect() })
    }
}
