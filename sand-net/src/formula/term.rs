//! Builds formulas with ordinary arithmetic, and takes them apart again.

use std::ops::{Add, Div, Mul, Sub};

use super::step::{Binary, Step, Unary};

/// A formula under construction. Equal parts are stored once, and the last step is the result.
///
/// ```
/// use sand_net::{Activation, Term, Unary};
///
/// let silu = Activation::try_from(Term::input() * Term::input().unary(Unary::Sigmoid))?;
/// assert_eq!(silu.name(), "silu");
/// # Ok::<(), sand_net::FormulaError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Term {
    pub(super) steps: Vec<Step>,
}

impl Term {
    /// The function's argument.
    pub fn input() -> Self {
        Self { steps: vec![Step::Input] }
    }

    /// `function(self)`
    pub fn unary(mut self, function: Unary) -> Self {
        self.steps.push(Step::Unary(function, self.result_index()));
        self
    }

    /// `function(self, other)`
    pub fn binary(mut self, function: Binary, other: impl Into<Self>) -> Self {
        let a = self.result_index();
        let b = self.merge_steps(&other.into());
        self.steps.push(Step::Binary(function, a, b));
        self
    }

    /// `chosen` where `self` is not zero, and `otherwise` where it is.
    pub fn select(mut self, chosen: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        let step =
            Step::Select(self.result_index(), self.merge_steps(&chosen.into()), self.merge_steps(&otherwise.into()));
        self.steps.push(step);
        self
    }

    /// `self`, held between `low` and `high`.
    pub fn clip(self, low: f64, high: f64) -> Self {
        self.binary(Binary::Max, low).binary(Binary::Min, high)
    }

    /// `outer(self)`
    pub fn then(mut self, outer: &Self) -> Self {
        let result = self.merge_with_argument(outer, Some(self.result_index()));
        self.up_to(result)
    }

    /// The steps; there is at least one.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The last step.
    pub fn result(&self) -> Step {
        self.steps[self.result_index()]
    }

    /// The part of this term whose result is step `index`.
    pub fn up_to(&self, index: usize) -> Self {
        let mut is_live = vec![false; index + 1];
        is_live[index] = true;
        for reader in (0..=index).rev() {
            if is_live[reader] {
                self.steps[reader].operands().for_each(|operand| is_live[operand] = true);
            }
        }
        let mut steps = Vec::new();
        let mut new_indices = Vec::new();
        for (step, is_live) in self.steps.iter().zip(is_live) {
            new_indices.push(steps.len());
            if is_live {
                steps.push(step.reindex(&new_indices));
            }
        }
        Self { steps }
    }

    /// This term as a function of step `index`, if the argument reaches the result only through that step.
    pub fn after(&self, index: usize) -> Option<Self> {
        let mut outer = self.clone();
        outer.steps[index] = Step::Input;
        let outer = outer.up_to(outer.result_index());
        (outer.steps.iter().filter(|step| **step == Step::Input).count() == 1).then_some(outer)
    }

    fn result_index(&self) -> usize {
        self.steps.len() - 1
    }

    /// Adds those of `other`'s steps that are new, and returns the index of its result.
    fn merge_steps(&mut self, other: &Self) -> usize {
        self.merge_with_argument(other, None)
    }

    /// Like [`merge_steps`](Self::merge_steps), with step `argument` in place of `other`'s argument.
    fn merge_with_argument(&mut self, other: &Self, argument: Option<usize>) -> usize {
        let mut new_indices = Vec::with_capacity(other.steps.len());
        for step in &other.steps {
            let step = step.reindex(&new_indices);
            let existing =
                argument.filter(|_| step == Step::Input).or_else(|| self.steps.iter().position(|s| *s == step));
            new_indices.push(existing.unwrap_or_else(|| {
                self.steps.push(step);
                self.result_index()
            }));
        }
        new_indices[other.result_index()]
    }
}

impl From<f64> for Term {
    fn from(value: f64) -> Self {
        Self { steps: vec![Step::Constant(value)] }
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl<T: Into<Term>> $operator<T> for Term {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Binary::$operator, other)
            }
        }
    )*};
}
arithmetic!(Add add, Sub sub, Mul mul, Div div);
