//! Imports the operators that become a layer's weights: matrix products and batch normalisation.

use std::rc::Rc;

use sand_net::{Binary, Term, Unary};

use super::arithmetic::{apply_binary, apply_term};
use super::batch::BatchLayout;
use super::element_type::ElementType;
use super::elementwise::pad_shape;
use super::layout::transpose_value;
use super::node::Node;
use super::tensor::{Tensor, count_elements};
use super::trace::Trace;
use super::value::{SymbolicTensor, Value};
use crate::chain::{Operation, WeightMatrix};
use crate::error::{Result, invalid, require, require_shape};

const TRAINING_MODE_MESSAGE: &str = "it is in training mode; export the model in evaluation mode";

/// The meaning of the last two axes of a weight tensor.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum WeightOrder {
    UnitsByInputs,
    InputsByUnits,
}

/// Multiplies each row of `tensor` by `weights`. The units replace `axis`, which must span the whole row.
pub(super) fn apply_weights(
    trace: &mut Trace,
    tensor: &SymbolicTensor,
    axis: usize,
    weights: &Tensor,
    order: WeightOrder,
) -> Result<SymbolicTensor> {
    let (unit_count, input_count) = match (&weights.shape[..], order) {
        (&[input_count], _) => (1, input_count),
        ([leading @ .., unit_count, input_count], WeightOrder::UnitsByInputs)
        | ([leading @ .., input_count, unit_count], WeightOrder::InputsByUnits)
            if count_elements(leading)? == 1 =>
        {
            (*unit_count, *input_count)
        }
        (shape, _) => return Err(invalid!("its weights have the shape {shape:?}; expected one matrix")),
    };
    let shape = &tensor.shape;
    require_shape!(
        shape.get(axis) == Some(&input_count),
        "its weights take {input_count} inputs, but the operand has the shape {shape:?}"
    );
    tensor.layout.check_within_row(shape, axis..axis + 1)?;
    let width = trace.get_width(tensor);
    require!(
        width == input_count,
        "it applies one matrix to {input_count} of a row's {width} values at a time; a dense layer takes the whole row"
    );
    require!(weights.values.iter().all(|weight| weight.is_finite()), "its weights hold NaN or infinity");
    let mut matrix = WeightMatrix::zeros(unit_count, input_count, &trace.budget)?;
    for (unit, row) in matrix.rows_mut().enumerate() {
        for (input, weight) in row.iter_mut().enumerate() {
            *weight = weights.values[match order {
                WeightOrder::UnitsByInputs => unit * input_count + input,
                WeightOrder::InputsByUnits => input * unit_count + unit,
            }];
        }
    }
    let is_batch_first = count_elements(&shape[axis + 1..])? == 1;
    let layout = BatchLayout { row_stride: if is_batch_first { unit_count } else { 1 }, ..tensor.layout };
    let mut shape = shape.clone();
    shape[axis] = unit_count;
    if weights.shape.len() == 1 {
        shape.remove(axis);
    }
    let leading_axes = vec![1; weights.shape.len().saturating_sub(tensor.shape.len().max(2))];
    let product = trace.apply_operation(tensor, Operation::Dense(Rc::new(matrix)))?;
    Ok(SymbolicTensor { shape: [leading_axes, shape].concat(), layout, ..product })
}

fn multiply_matrices(trace: &mut Trace, a: &Value, b: &Value, transposes_b: bool) -> Result<Value> {
    let product = match (a, b) {
        (Value::Symbolic(tensor), Value::Constant(weights)) => {
            let order = if transposes_b { WeightOrder::UnitsByInputs } else { WeightOrder::InputsByUnits };
            apply_weights(trace, tensor, tensor.shape.len().saturating_sub(1), weights, order)?
        }
        (Value::Constant(_), Value::Symbolic(_)) if transposes_b => {
            let transposed = transpose_value(trace, b, None)?;
            return multiply_matrices(trace, a, &transposed, false);
        }
        (Value::Constant(weights), Value::Symbolic(tensor)) => {
            apply_weights(trace, tensor, tensor.shape.len().saturating_sub(2), weights, WeightOrder::UnitsByInputs)?
        }
        (Value::Symbolic(_), Value::Symbolic(_)) => {
            return Err(invalid!("it multiplies two computed tensors, and the board's weights are constants"));
        }
        (Value::Constant(a), Value::Constant(b)) => return multiply_constants(trace, a, b, transposes_b),
        (Value::Constant(_) | Value::Symbolic(_), other) | (other, _) => return Err(other.to_unsupported_error()),
    };
    Ok(Value::Symbolic(product))
}

fn multiply_constants(trace: &Trace, a: &Tensor, b: &Tensor, transposes_b: bool) -> Result<Value> {
    let (&[row_count, inner_size], &[b_row_count, b_column_count]) = (&a.shape[..], &b.shape[..]) else {
        return Err(invalid!("a product of constants is supported only for two matrices"));
    };
    let b_inner_size = if transposes_b { b_column_count } else { b_row_count };
    let column_count = if transposes_b { b_row_count } else { b_column_count };
    require_shape!(inner_size == b_inner_size, "the shapes {:?} and {:?} cannot be multiplied", a.shape, b.shape);
    trace.budget.charge(count_elements(&[row_count, inner_size.max(1), column_count])?)?;
    let get_b = |k: usize, column: usize| {
        b.values[if transposes_b { column * inner_size + k } else { k * column_count + column }]
    };
    let compute_element = |index: usize| {
        (0..inner_size).map(|k| a.values[index / column_count * inner_size + k] * get_b(k, index % column_count)).sum()
    };
    let values = (0..row_count * column_count).map(compute_element).collect();
    Ok(Value::Constant(Tensor::new(vec![row_count, column_count], values, ElementType::Float)))
}

pub(super) fn import_matmul(trace: &mut Trace, node: &Node) -> Result<Value> {
    let a = node.get_operand(0)?;
    let product = multiply_matrices(trace, a, node.get_operand(1)?, false)?;
    Ok(match a.get_element_type() {
        ElementType::Integer(integer_type) => apply_term(trace, &product, &integer_type.build_wrap_term())?
            .with_element_type(ElementType::Integer(integer_type)),
        _ => product,
    })
}

pub(super) fn import_gemm(trace: &mut Trace, node: &Node) -> Result<Value> {
    let mut a = node.get_operand(0)?.clone();
    // Exporters for opset 6 and below relied on Gemm to flatten its input.
    if let [row_count, trailing @ ..] = a.get_shape()?
        && trailing.len() > 1
    {
        a = a.with_shape(vec![*row_count, count_elements(trailing)?]);
    }
    if node.get_int("transA", 0) != 0 {
        a = transpose_value(trace, &a, None)?;
    }
    let scale_by_attribute = |trace: &Trace, value: &Value, name| match node.get_float(name, 1.0) {
        1.0 => Ok(value.clone()),
        factor => apply_term(trace, value, &(Term::input() * factor)),
    };
    let mut b = node.get_operand(1)?.clone();
    let scaled_operand = if matches!(b, Value::Constant(_)) { &mut b } else { &mut a };
    *scaled_operand = scale_by_attribute(trace, scaled_operand, "alpha")?;
    let product = multiply_matrices(trace, &a, &b, node.get_int("transB", 0) != 0)?;
    match node.get_optional_operand(2) {
        Some(biases) => apply_binary(trace, Binary::Add, &product, &scale_by_attribute(trace, biases, "beta")?),
        None => Ok(product),
    }
}

pub(super) fn import_batch_normalization(trace: &mut Trace, node: &Node) -> Result<Value> {
    // Statistics among the outputs indicate training, unless `is_test`, which ended with opset 6, is set.
    let is_inference = node.get_int("is_test", (node.named_output_count == 1).into()) != 0;
    require!(is_inference && node.get_int("training_mode", 0) == 0, "{TRAINING_MODE_MESSAGE}");
    let input = node.get_operand(0)?;
    let rank = input.get_shape()?.len().saturating_sub(1);
    let [scale, bias, mean, variance] =
        [1, 2, 3, 4].map(|index| node.get_operand(index).map(|value| pad_shape(value, rank)));
    let deviation_term = (Term::input() + node.get_float("epsilon", 1e-5)).unary(Unary::Sqrt);
    let deviation = apply_term(trace, &variance?, &deviation_term)?;
    let factor = apply_binary(trace, Binary::Div, &scale?, &deviation)?;
    let scaled_mean = apply_binary(trace, Binary::Mul, &mean?, &factor)?;
    let shift = apply_binary(trace, Binary::Sub, &bias?, &scaled_mean)?;
    let scaled_input = apply_binary(trace, Binary::Mul, input, &factor)?;
    apply_binary(trace, Binary::Add, &scaled_input, &shift)
}

pub(super) fn import_dropout(node: &Node) -> Result<Value> {
    require!(node.get_int("is_test", 1) != 0, "{TRAINING_MODE_MESSAGE}");
    let training_mode = node.get_optional_operand(2).map(Value::as_constant).transpose()?;
    require!(training_mode.is_none_or(|mode| mode.get_uniform_value() == Some(0.0)), "{TRAINING_MODE_MESSAGE}");
    node.get_operand(0).cloned()
}
