//! An activation written as a sequence of elementary steps, so that it can be saved and exported.

mod names;
mod step;
mod term;

use serde::{Deserialize, Serialize};

pub use step::{Binary, Step, Unary};
pub use term::Term;

use crate::Activation;

/// The maximum number of steps of a formula.
pub const MAX_STEPS: usize = 128;

/// Why a formula cannot be built.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum FormulaError {
    #[error("an activation has {0} steps; it must have from 1 to {MAX_STEPS}")]
    Length(usize),
    #[error("step {0} of an activation reads a step that does not come before it")]
    Order(usize),
    #[error("an activation holds the constant {0}; every constant must be finite")]
    NotFinite(f64),
}

/// A function of one number. Build one from a [`Term`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedFormula")]
pub struct Formula {
    steps: Vec<Step>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
}

#[derive(Deserialize)]
struct UncheckedFormula {
    steps: Vec<Step>,
    name: Option<String>,
}

impl TryFrom<UncheckedFormula> for Formula {
    type Error = FormulaError;

    fn try_from(UncheckedFormula { steps, name }: UncheckedFormula) -> Result<Self, FormulaError> {
        Ok(Self { name, ..Self::new(steps)? })
    }
}

impl Formula {
    /// Takes steps that read only earlier ones. The last is the result.
    ///
    /// # Errors
    ///
    /// If there are no steps or too many, a step reads a later one, or a constant is not finite.
    pub fn new(steps: Vec<Step>) -> Result<Self, FormulaError> {
        if !(1..=MAX_STEPS).contains(&steps.len()) {
            return Err(FormulaError::Length(steps.len()));
        }
        for (index, step) in steps.iter().enumerate() {
            match *step {
                Step::Constant(value) if !value.is_finite() => return Err(FormulaError::NotFinite(value)),
                _ if step.operands().any(|operand| operand >= index) => return Err(FormulaError::Order(index)),
                _ => {}
            }
        }
        Ok(Self { steps, name: None })
    }

    /// The same function under the name that its source gives it.
    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The steps; there is at least one.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The function's value, with the same bits on every platform.
    pub fn evaluate(&self, z: f64) -> f64 {
        // Most formulas are short, and zeroing a buffer for the longest would cost more than their steps.
        const SHORT_STEP_COUNT: usize = 24;
        if self.steps.len() <= SHORT_STEP_COUNT {
            step::evaluate_steps(&self.steps, z, &mut [0.0; SHORT_STEP_COUNT])
        } else {
            step::evaluate_steps(&self.steps, z, &mut [0.0; MAX_STEPS])
        }
    }

    /// Whether a step rounds or tests for equality. Sampling could miss the discontinuities of such a function.
    pub fn is_staircase(&self) -> bool {
        self.steps.iter().any(|step| {
            matches!(step, Step::Unary(Unary::Floor | Unary::Ceil | Unary::Round, _) | Step::Binary(Binary::Equal, ..))
        })
    }

    /// The name that the function was given, or its conventional one if it is well known, such as `gelu`.
    pub fn known_name(&self) -> Option<&str> {
        self.name.as_deref().or_else(|| names::recognise(|z| self.evaluate(z)))
    }

    /// A short name for reports.
    pub fn name(&self) -> String {
        self.known_name().unwrap_or("formula").into()
    }
}

/// Gives a plain variant where the term is one.
impl TryFrom<Term> for Activation {
    type Error = FormulaError;

    fn try_from(term: Term) -> Result<Self, FormulaError> {
        Ok(match term.steps[..] {
            [Step::Input] => Self::Identity,
            [Step::Input, Step::Unary(Unary::Sigmoid, 0)] => Self::Sigmoid,
            [Step::Input, Step::Unary(Unary::Tanh, 0)] => Self::Tanh,
            [Step::Input, Step::Constant(0.0), Step::Binary(Binary::Max, a, b)]
            | [Step::Constant(0.0), Step::Input, Step::Binary(Binary::Max, a, b)]
                if a != b =>
            {
                Self::Relu
            }
            _ => Self::Formula(Formula::new(term.steps)?),
        })
    }
}

impl From<&Activation> for Term {
    fn from(activation: &Activation) -> Self {
        match activation {
            Activation::Identity => Self::input(),
            Activation::Relu => Self::input().binary(Binary::Max, 0.0),
            Activation::Sigmoid => Self::input().unary(Unary::Sigmoid),
            Activation::Tanh => Self::input().unary(Unary::Tanh),
            Activation::Formula(formula) => Self { steps: formula.steps.clone() },
        }
    }
}
