//! The run-time value of a variable.

use super::vector::Vector;
use crate::lowered::Type;

/// The value of a global or a local. Integers and Booleans are stored as floats.
#[derive(Clone, Debug)]
pub enum RuntimeValue {
    Number(f64),
    Vector(Vector),
}

impl RuntimeValue {
    pub fn zero(ty: Type) -> Self {
        if ty == Type::Vector { Self::Vector(Vector::default()) } else { Self::Number(0.0) }
    }

    pub fn from_floats(floats: &[f32]) -> Self {
        Self::Vector(floats.iter().map(|&float| f64::from(float)).collect::<Vec<_>>().into())
    }

    pub fn as_slice(&self) -> &[f64] {
        match self {
            Self::Number(number) => std::slice::from_ref(number),
            Self::Vector(vector) => vector,
        }
    }

    pub fn as_number(&self) -> f64 {
        self.as_slice()[0]
    }

    pub fn into_vector(self) -> Vector {
        match self {
            Self::Vector(vector) => vector,
            Self::Number(_) => unreachable!("the checker has typed this as a vector"),
        }
    }
}
