//! The types of values.

use std::fmt;

use serde::Serialize;

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// A 64-bit float.
    Real,
    /// A 32-bit signed integer.
    Int,
    /// An `int` that is not negative.
    Nat,
    /// True or false.
    Bool,
    /// Any number of reals.
    Vector,
}

impl Type {
    pub(crate) fn is_integer(self) -> bool {
        matches!(self, Self::Int | Self::Nat)
    }

    /// Whether a scalar of this type can be `value`.
    pub(crate) fn can_represent(self, value: f64) -> bool {
        match self {
            Self::Real => true,
            Self::Int => f64::from(value as i32) == value,
            Self::Nat => value >= 0.0 && Self::Int.can_represent(value),
            Self::Bool => value == 0.0 || value == 1.0,
            Self::Vector => false,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(["real", "int", "nat", "bool", "vector of real"][*self as usize])
    }
}

/// A parameter or a variable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Variable {
    /// Its name in the source.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
}
