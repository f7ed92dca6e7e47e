//! Imports the operators that work on each element alone: activations, arithmetic, comparisons and selection.

use sand_net::{Activation, Binary, Term, Unary};

use super::activations::build_leaky_relu_term;
use super::arithmetic::{UNBOUNDED, apply_binary, apply_rounding_term, apply_term, validate_term};
use super::element_type::{ElementType, build_truncation_term};
use super::node::Node;
use super::tensor::{Tensor, broadcast_shapes, resolve_index};
use super::trace::Trace;
use super::value::{SymbolicTensor, Value};
use crate::error::{Result, invalid};
use crate::onnx::BINARY_OPERATORS;
use crate::{ModelError, Norm};

/// The largest lower bound on a row's norm that counts as a guard against division by zero.
const MAX_DIVISION_GUARD: f64 = 1e-9;

/// Imports a node that applies `term` to its only operand.
pub(super) fn import_activation(trace: &Trace, node: &Node, term: Term) -> Result<Value> {
    let operand = node.get_operand(0)?;
    match (operand.get_element_type(), node.operator) {
        (_, "Floor" | "Ceil" | "Round") => apply_rounding_term(trace, operand, &term),
        (ElementType::Integer(integer_type), "Neg" | "Abs") => {
            apply_term(trace, operand, &term.then(&integer_type.build_wrap_term()))
        }
        (ElementType::Integer(integer_type), "Shrink" | "Erf") => {
            apply_term(trace, operand, &term.then(&build_truncation_term()).then(&integer_type.build_wrap_term()))
        }
        _ => apply_term(trace, operand, &term),
    }
}

/// Returns the function that the operator folds over its operands, if it is a binary or variadic operator.
pub(super) fn find_binary_function(operator: &str) -> Option<Binary> {
    Some(match operator {
        "Greater" => Binary::Less,
        "GreaterOrEqual" => Binary::LessOrEqual,
        "Sum" | "Mean" => Binary::Add,
        "And" => Binary::Min,
        "Or" => Binary::Max,
        _ => BINARY_OPERATORS.iter().find(|(name, _)| *name == operator)?.1,
    })
}

/// Imports a node for which [`find_binary_function`] returned `function`.
pub(super) fn import_binary(trace: &mut Trace, node: &Node, function: Binary) -> Result<Value> {
    let mut result = node.get_operand(0)?.clone();
    for index in 1..node.operands.len() {
        let operand = align_legacy_broadcast(node, &result, node.get_operand(index)?)?;
        result = match node.operator {
            "Greater" | "GreaterOrEqual" => apply_binary(trace, function, &operand, &result)?,
            _ => apply_binary(trace, function, &result, &operand)?,
        };
    }
    match node.operator {
        "Mean" => apply_term(trace, &result, &(Term::input() / node.operands.len() as f64)),
        _ => Ok(result),
    }
}

/// Before opset 7, the attribute `axis` named the axis of `first` at which `second` starts.
fn align_legacy_broadcast(node: &Node, first: &Value, second: &Value) -> Result<Value> {
    if node.get_int("broadcast", 0) == 0 || !node.attributes.contains_key("axis") {
        return Ok(second.clone());
    }
    let rank = first.get_shape()?.len();
    Ok(pad_shape(second, rank - resolve_index(node.get_int("axis", 0), rank)?))
}

/// Appends axes of size 1 to `value` until it has `rank` axes.
pub(super) fn pad_shape(value: &Value, rank: usize) -> Value {
    let mut shape = value.get_shape().unwrap_or_default().to_vec();
    shape.resize(rank.max(shape.len()), 1);
    value.with_shape(shape)
}

/// Imports `Mod` as `a - b * round(a / b)`, where `fmod` selects rounding towards zero in place of rounding down.
pub(super) fn import_mod(trace: &mut Trace, node: &Node) -> Result<Value> {
    let element_type = node.get_operand(0)?.get_element_type();
    let dividend = node.get_operand(0)?.clone().with_element_type(ElementType::Float);
    let divisor = node.get_operand(1)?;
    let rounding_term =
        if node.get_int("fmod", 0) == 0 { Term::input().unary(Unary::Floor) } else { build_truncation_term() };
    let quotient = apply_binary(trace, Binary::Div, &dividend, divisor)?;
    let quotient = apply_term(trace, &quotient, &rounding_term)?;
    let multiple = apply_binary(trace, Binary::Mul, &quotient, divisor)?;
    Ok(apply_binary(trace, Binary::Sub, &dividend, &multiple)?.with_element_type(element_type))
}

pub(super) fn import_clip(trace: &mut Trace, node: &Node) -> Result<Value> {
    let get_bound = |index, name, default| {
        let attribute = || Value::Constant(Tensor::from_scalar(node.get_float(name, default), ElementType::Float));
        node.get_optional_operand(index).cloned().unwrap_or_else(attribute)
    };
    let lower_bound = get_bound(1, "min", f64::NEG_INFINITY);
    let upper_bound = get_bound(2, "max", f64::INFINITY);
    let operand = node.get_operand(0)?;
    if let Value::Reduction(reduction) = operand {
        // Normalising already guards against division by zero. The bound would also replace a negative sum, though.
        let is_guard = lower_bound.as_constant()?.get_uniform_value().is_some_and(|bound| bound <= MAX_DIVISION_GUARD)
            && upper_bound.as_constant()?.get_uniform_value().is_some_and(|bound| bound >= UNBOUNDED)
            && reduction.term == Term::input()
            && (matches!(reduction.norm, Norm::L1 | Norm::L2) || trace.is_non_negative(&reduction.operand));
        return if is_guard { Ok(operand.clone()) } else { Err(operand.to_unsupported_error()) };
    }
    let bounded_below = apply_binary(trace, Binary::Max, operand, &lower_bound)?;
    apply_binary(trace, Binary::Min, &bounded_below, &upper_bound)
}

pub(super) fn import_prelu(trace: &mut Trace, node: &Node) -> Result<Value> {
    let input = node.get_operand(0)?;
    let mut slopes = node.get_operand(1)?.clone();
    if let Some(slope) = slopes.as_constant()?.get_uniform_value() {
        return apply_term(trace, input, &build_leaky_relu_term(slope));
    }
    if node.opset < 7 {
        slopes = pad_shape(&slopes, input.get_shape()?.len().saturating_sub(1));
    }
    // A layer has one function, so each unit becomes two: relu(z) - slope * relu(-z).
    let input = input.as_symbolic()?;
    let base = trace.materialize_term(input)?;
    let input = Value::Symbolic(SymbolicTensor { base, ..input.with_term(Term::input()) });
    let positive_part = apply_term(trace, &input, &Term::from(&Activation::Relu))?;
    let negative_part = apply_term(trace, &input, &(Term::input() * -1.0).binary(Binary::Max, 0.0))?;
    let scaled_negative_part = apply_binary(trace, Binary::Mul, &negative_part, &slopes)?;
    apply_binary(trace, Binary::Sub, &positive_part, &scaled_negative_part)
}

pub(super) fn import_where(trace: &mut Trace, node: &Node) -> Result<Value> {
    let operands = [node.get_operand(0)?, node.get_operand(1)?, node.get_operand(2)?];
    let element_type = operands[1].get_element_type();
    let shape =
        operands.iter().try_fold(Vec::new(), |shape, operand| broadcast_shapes(&shape, operand.get_shape()?))?;
    let [condition, if_true, if_false] = operands.map(|operand| trace.broadcast_value(operand, &shape));
    let operands = [condition?, if_true?, if_false?];
    let Some(tensor) = operands.iter().find_map(|operand| operand.as_symbolic().ok()) else {
        let [condition, if_true, if_false] = operands.each_ref().map(|operand| operand.as_constant()?.as_numbers());
        trace.budget.charge(shape.iter().product())?;
        let values = condition?.iter().zip(if_true?).zip(if_false?).map(|((&c, &a), &b)| if c != 0.0 { a } else { b });
        return Ok(Value::Constant(Tensor::new(shape, values.collect(), element_type)));
    };
    let [condition, if_true, if_false] = operands.each_ref().map(|operand| {
        let term = match operand {
            Value::Symbolic(other) if other.layout != tensor.layout => return Err(ModelError::MixesRows),
            Value::Symbolic(other) => (other.base == tensor.base).then(|| other.term.clone()),
            Value::Constant(constant) => constant.as_numbers().ok().and(constant.get_uniform_value()).map(Term::from),
            _ => None,
        };
        term.ok_or_else(|| invalid!("its operands are not all elementwise functions of the same tensor"))
    });
    let term = validate_term(condition?.select(if_true?, if_false?))?;
    Ok(Value::Symbolic(tensor.with_term(term)).with_element_type(element_type))
}
