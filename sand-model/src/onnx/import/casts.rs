//! Imports `Cast` and `CastLike`. A cast between float types rounds nothing.

use sand_net::{Binary, Term, Unary};

use super::arithmetic::{apply_rounding_term, apply_term};
use super::element_type::{ElementType, build_truncation_term};
use super::node::Node;
use super::tensor::Tensor;
use super::trace::Trace;
use super::value::{ClassPrediction, Value};
use crate::error::{Result, invalid, require};

/// The type names that the attribute `to` held before opset 6, indexed by `TensorProto.DataType`.
const TYPE_NAMES: [&str; 14] = [
    "UNDEFINED",
    "FLOAT",
    "UINT8",
    "INT8",
    "UINT16",
    "INT16",
    "INT32",
    "INT64",
    "STRING",
    "BOOL",
    "FLOAT16",
    "DOUBLE",
    "UINT32",
    "UINT64",
];

pub(super) fn import_cast(trace: &Trace, node: &Node) -> Result<Value> {
    let named_type = TYPE_NAMES.iter().position(|&name| node.get_string("to") == Some(name));
    let data_type = named_type.map_or(node.get_int("to", 0) as i32, |index| index as i32);
    match (node.get_operand(0)?, ElementType::from_data_type(data_type)) {
        (value, Some(target_type)) => convert_value(trace, value, target_type),
        // Labels are kept as text whatever their type.
        (class @ Value::Class(_), None) => Ok(class.clone()),
        (_, None) => Err(invalid!("a cast to data type {data_type} is not supported")),
    }
}

pub(super) fn import_cast_like(trace: &Trace, node: &Node) -> Result<Value> {
    convert_value(trace, node.get_operand(0)?, node.get_operand(1)?.get_element_type())
}

fn convert_value(trace: &Trace, value: &Value, target_type: ElementType) -> Result<Value> {
    let converted = match (value, value.get_element_type(), &target_type) {
        (Value::Class(class), ..) => check_labels_preserved(trace, class, &target_type).map(|()| value.clone())?,
        (_, ElementType::Text(_), _) | (.., ElementType::Text(_)) => {
            return Err(invalid!("a cast from or to text is not supported"));
        }
        (_, ElementType::Boolean, _) | (.., ElementType::Float) => value.clone(),
        (Value::Symbolic(tensor), ..) if tensor.is_comparison() => value.clone(),
        (.., ElementType::Boolean) => {
            apply_term(trace, value, &Term::from(0.0).binary(Binary::Less, Term::input().unary(Unary::Abs)))?
        }
        (_, ElementType::Integer(source), ElementType::Integer(target)) if target.contains(source) => value.clone(),
        (Value::Constant(tensor), _, ElementType::Integer(target)) => {
            let values = tensor.values.iter().map(|&value| target.wrap_value(value)).collect();
            Value::Constant(Tensor::new(tensor.shape.clone(), values, target_type.clone()))
        }
        (_, ElementType::Integer(_), ElementType::Integer(target)) => {
            apply_term(trace, value, &target.build_wrap_term())?
        }
        (_, ElementType::Float, ElementType::Integer(target)) => {
            apply_rounding_term(trace, value, &build_truncation_term().then(&target.build_wrap_term()))?
        }
    };
    Ok(converted.with_element_type(target_type))
}

fn check_labels_preserved(trace: &Trace, class: &ClassPrediction, target_type: &ElementType) -> Result<()> {
    trace.budget.charge(class.labels.len())?;
    let is_preserved = match target_type {
        ElementType::Boolean => *class.labels == ["0", "1"],
        ElementType::Integer(integer_type) => class.labels.iter().all(|label| {
            label.parse::<i64>().is_ok_and(|integer| integer_type.wrap_value(integer as f64) == integer as f64)
        }),
        ElementType::Float | ElementType::Text(_) => true,
    };
    require!(is_preserved, "the cast changes the class labels");
    Ok(())
}
