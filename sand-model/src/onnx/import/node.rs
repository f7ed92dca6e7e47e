//! A graph node with its operands evaluated and its attributes resolved.

use std::collections::HashMap;

use super::element_type::ElementType;
use super::tensor::{Tensor, resolve_index};
use super::value::Value;
use crate::error::{Result, invalid};
use crate::onnx::proto::Attribute;

pub(super) type Attributes<'a> = HashMap<&'a str, &'a Attribute>;

pub(super) struct Node<'a> {
    pub operator: &'a str,
    /// The version of the standard operator set.
    pub opset: i64,
    /// `None` is an omitted optional operand.
    pub operands: Vec<Option<Value>>,
    pub attributes: Attributes<'a>,
    /// The number of outputs up to the last one that has a name.
    pub named_output_count: usize,
    /// The number of outputs, named or not.
    pub declared_output_count: usize,
}

impl Node<'_> {
    pub fn get_optional_operand(&self, index: usize) -> Option<&Value> {
        self.operands.get(index)?.as_ref()
    }

    pub fn get_operand(&self, index: usize) -> Result<&Value> {
        self.get_optional_operand(index).ok_or_else(|| invalid!("operand {} is missing", index + 1))
    }

    pub fn get_int(&self, name: &str, default: i64) -> i64 {
        self.attributes.get(name).map_or(default, |attribute| attribute.i.unwrap_or(0))
    }

    pub fn get_float(&self, name: &str, default: f64) -> f64 {
        // Some exporters write an integral value as an integer attribute.
        let read = |attribute: &&Attribute| attribute.f.map_or(attribute.i.unwrap_or(0) as f64, f64::from);
        self.attributes.get(name).map_or(default, read)
    }

    pub fn get_string(&self, name: &str) -> Option<&str> {
        self.attributes.get(name)?.s.as_deref()
    }

    /// Returns the list attribute `name`, of any element type, unless it is absent or empty.
    pub fn get_list(&self, name: &str) -> Option<Tensor> {
        read_list_attribute(self.attributes.get(name)?)
    }

    pub fn get_required_list(&self, name: &str) -> Result<Tensor> {
        self.get_list(name).ok_or_else(|| invalid!("the attribute {name} is missing"))
    }

    /// Returns the integers that old opsets pass as the attribute `name` and new ones as operand `index`.
    pub fn get_integers(&self, name: &str, index: usize) -> Result<Option<Vec<i64>>> {
        match self.get_optional_operand(index) {
            Some(value) => Ok(Some(value.as_constant()?.to_integers())),
            None => Ok(self.get_list(name).map(|list| list.to_integers())),
        }
    }

    pub fn get_required_integers(&self, name: &str, index: usize) -> Result<Vec<i64>> {
        self.get_integers(name, index)?.ok_or_else(|| invalid!("`{name}` is missing"))
    }

    /// Whether this is a reduction with `noop_with_empty_axes` set and no axes.
    pub fn is_noop_reduction(&self) -> Result<bool> {
        Ok(self.get_int("noop_with_empty_axes", 0) != 0
            && self.get_integers("axes", 1)?.is_none_or(|axes| axes.is_empty()))
    }

    /// Returns the attribute `axis` in the range `0..rank`.
    pub fn get_axis(&self, default: i64, rank: usize) -> Result<usize> {
        resolve_index(self.get_int("axis", default), rank)
    }
}

/// Returns the list in `attribute`, unless it is empty.
pub(super) fn read_list_attribute(attribute: &Attribute) -> Option<Tensor> {
    let Attribute { floats, ints, strings, .. } = attribute;
    match (floats.is_empty(), ints.is_empty(), strings.is_empty()) {
        (false, ..) => Some(Tensor::from_vector(floats.iter().map(|&value| value.into()), ElementType::Float)),
        (_, false, _) => Some(Tensor::from_vector(ints.iter().map(|&value| value as f64), ElementType::INT64)),
        (.., false) => Some(Tensor::from_strings(strings)),
        _ => None,
    }
}
