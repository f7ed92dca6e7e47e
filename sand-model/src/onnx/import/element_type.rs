//! The element type of a tensor, and the rounding and wrap-around that integer types imply.

use std::rc::Rc;

use sand_net::{Term, Unary};

use crate::onnx::proto::data_type;

/// An integer type of 8 to 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct IntegerType {
    bit_count: i32,
    is_signed: bool,
}

/// The type of a tensor's elements. The importer holds every element as `f64`.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum ElementType {
    /// A float of any width.
    Float,
    Integer(IntegerType),
    /// 0 or 1.
    Boolean,
    /// Each element is an index into this string table.
    Text(Rc<[String]>),
}

impl ElementType {
    /// The type of shapes, indices and integer attributes.
    pub const INT64: Self = Self::Integer(IntegerType { bit_count: 64, is_signed: true });

    /// Returns the type for a numeric or Boolean `TensorProto.DataType`, and `None` for any other.
    pub fn from_data_type(data_type: i32) -> Option<Self> {
        let integer = |bit_count, is_signed| Self::Integer(IntegerType { bit_count, is_signed });
        Some(match data_type {
            data_type::FLOAT | data_type::DOUBLE | data_type::FLOAT16 | data_type::BFLOAT16 => Self::Float,
            data_type::BOOL => Self::Boolean,
            data_type::INT8 => integer(8, true),
            data_type::INT16 => integer(16, true),
            data_type::INT32 => integer(32, true),
            data_type::INT64 => integer(64, true),
            data_type::UINT8 => integer(8, false),
            data_type::UINT16 => integer(16, false),
            data_type::UINT32 => integer(32, false),
            data_type::UINT64 => integer(64, false),
            _ => return None,
        })
    }
}

impl IntegerType {
    /// Whether every value of `other` is a value of this type.
    pub fn contains(self, other: Self) -> bool {
        self.get_minimum() <= other.get_minimum()
            && self.get_minimum() + self.get_modulus() >= other.get_minimum() + other.get_modulus()
    }

    /// Returns the value of this type that has the same low bits as `integer`.
    pub fn wrap_value(self, integer: f64) -> f64 {
        let unused_bit_count = 64 - self.bit_count;
        let bits = (integer as i64) << unused_bit_count;
        if self.is_signed { (bits >> unused_bit_count) as f64 } else { (bits as u64 >> unused_bit_count) as f64 }
    }

    /// Returns [`wrap_value`](Self::wrap_value) as a term. It is the identity for `int32` and `int64`, whose overflow
    /// ONNX leaves undefined.
    pub fn build_wrap_term(self) -> Term {
        if self.is_signed && self.bit_count >= 32 {
            return Term::input();
        }
        // The half keeps the quotient away from integers, so an inexact argument cannot change the period.
        let period_index = ((Term::input() - (self.get_minimum() - 0.5)) / self.get_modulus()).unary(Unary::Floor);
        Term::input() - period_index * self.get_modulus()
    }

    fn get_modulus(self) -> f64 {
        libm::ldexp(1.0, self.bit_count)
    }

    fn get_minimum(self) -> f64 {
        if self.is_signed { -self.get_modulus() / 2.0 } else { 0.0 }
    }
}

/// Returns the term that rounds towards zero.
pub(super) fn build_truncation_term() -> Term {
    Term::input().unary(Unary::Sign) * Term::input().unary(Unary::Abs).unary(Unary::Floor)
}
