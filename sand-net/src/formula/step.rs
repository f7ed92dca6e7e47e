//! The elementary steps that a formula is made of. Their serde form is stored in model files.

use serde::{Deserialize, Serialize};

/// One step of a formula. Its operands are the indices of earlier steps.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The function's argument.
    Input,
    /// A finite number.
    Constant(f64),
    /// A function of one earlier step.
    Unary(Unary, usize),
    /// A function of two earlier steps.
    Binary(Binary, usize, usize),
    /// The second step where the first is not zero, and the third where it is.
    Select(usize, usize, usize),
}

impl Step {
    /// The steps that this one reads.
    pub fn operands(self) -> impl Iterator<Item = usize> {
        let (operands, count) = match self {
            Self::Input | Self::Constant(_) => ([0; 3], 0),
            Self::Unary(_, a) => ([a, 0, 0], 1),
            Self::Binary(_, a, b) => ([a, b, 0], 2),
            Self::Select(a, b, c) => ([a, b, c], 3),
        };
        operands.into_iter().take(count)
    }

    /// The same step after each earlier step `i` has moved to `new_indices[i]`.
    pub(super) fn reindex(self, new_indices: &[usize]) -> Self {
        match self {
            Self::Input | Self::Constant(_) => self,
            Self::Unary(function, a) => Self::Unary(function, new_indices[a]),
            Self::Binary(function, a, b) => Self::Binary(function, new_indices[a], new_indices[b]),
            Self::Select(a, b, c) => Self::Select(new_indices[a], new_indices[b], new_indices[c]),
        }
    }
}

/// A function of one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "these are the functions' conventional names")]
pub enum Unary {
    Abs,
    Sign,
    Floor,
    Ceil,
    /// Halves go to the even neighbour.
    Round,
    Sqrt,
    Exp,
    /// The natural logarithm.
    Log,
    Erf,
    Sigmoid,
    /// `log(1 + exp(z))`
    Softplus,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    Sinh,
    Cosh,
    Tanh,
    Asinh,
    Acosh,
    Atanh,
}

impl Unary {
    /// The function's value, with the same bits on every platform.
    pub fn evaluate(self, z: f64) -> f64 {
        match self {
            Self::Abs => z.abs(),
            Self::Sign if z == 0.0 => 0.0,
            Self::Sign => z.signum(),
            Self::Floor => z.floor(),
            Self::Ceil => z.ceil(),
            Self::Round => z.round_ties_even(),
            Self::Sqrt => z.sqrt(),
            Self::Exp => libm::exp(z),
            Self::Log => libm::log(z),
            Self::Erf => libm::erf(z),
            Self::Sigmoid => 1.0 / (1.0 + libm::exp(-z)),
            Self::Softplus => z.max(0.0) + libm::log1p(libm::exp(-z.abs())),
            Self::Sin => libm::sin(z),
            Self::Cos => libm::cos(z),
            Self::Tan => libm::tan(z),
            Self::Asin => libm::asin(z),
            Self::Acos => libm::acos(z),
            Self::Atan => libm::atan(z),
            Self::Sinh => libm::sinh(z),
            Self::Cosh => libm::cosh(z),
            Self::Tanh => libm::tanh(z),
            Self::Asinh => libm::asinh(z),
            Self::Acosh => libm::acosh(z),
            Self::Atanh => libm::atanh(z),
        }
    }
}

/// A function of two numbers. A comparison gives 1 or 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "these are the functions' conventional names")]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    Pow,
    Min,
    Max,
    Less,
    LessOrEqual,
    Equal,
}

impl Binary {
    /// The function's value, with the same bits on every platform.
    pub fn evaluate(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Add => a + b,
            Self::Sub => a - b,
            Self::Mul => a * b,
            Self::Div => a / b,
            Self::Pow => libm::pow(a, b),
            Self::Min => libm::fmin(a, b),
            Self::Max => libm::fmax(a, b),
            Self::Less => f64::from(a < b),
            Self::LessOrEqual => f64::from(a <= b),
            Self::Equal => f64::from(a == b),
        }
    }

    /// Whether the result is a truth value.
    pub fn is_comparison(self) -> bool {
        matches!(self, Self::Less | Self::LessOrEqual | Self::Equal)
    }
}

/// The last step's value. `values` has an entry for every step.
pub(super) fn evaluate_steps(steps: &[Step], z: f64, values: &mut [f64]) -> f64 {
    for (index, step) in steps.iter().enumerate() {
        values[index] = match *step {
            Step::Input => z,
            Step::Constant(value) => value,
            Step::Unary(function, a) => function.evaluate(values[a]),
            Step::Binary(function, a, b) => function.evaluate(values[a], values[b]),
            Step::Select(condition, a, b) => values[if values[condition] != 0.0 { a } else { b }],
        };
    }
    values[steps.len() - 1]
}
