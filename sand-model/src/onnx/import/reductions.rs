//! Imports the operators that work on a whole row, and so run in the host's head: softmax, norms and class selection.

use std::ops::Range;

use sand_net::{Activation, Binary, Step, Term, Unary};

use super::batch::BatchLayout;
use super::node::Node;
use super::tensor::{Tensor, TensorView, broadcast_shapes, count_elements, resolve_index};
use super::trace::Trace;
use super::value::{ClassPrediction, RowReduction, SymbolicTensor, Value, build_index_labels};
use crate::chain::Operation;
use crate::error::{Result, invalid, require};
use crate::{ModelError, Norm, Rule, Stage};

/// Nonzero norms at which a function of a norm is evaluated in order to identify it.
const NORM_PROBES: [f64; 5] = [-1.0, 1e-300, 1e-6, 1.0, 1e6];

/// Checks that `axes` of `tensor` span exactly the values of one row.
pub(super) fn check_spans_row(trace: &Trace, tensor: &SymbolicTensor, axes: Range<usize>) -> Result<()> {
    tensor.layout.check_within_row(&tensor.shape, axes.clone())?;
    let span = count_elements(&tensor.shape[axes.clone()])?;
    let width = trace.get_width(tensor);
    require!(span == width, "it works along axis {}, which holds {span} of a row's {width} values", axes.start);
    Ok(())
}

pub(super) fn apply_stage(trace: &mut Trace, tensor: &SymbolicTensor, stage: Stage) -> Result<Value> {
    trace.apply_operation(tensor, Operation::Stage(stage)).map(Value::Symbolic)
}

/// Imports `Softmax` or `LogSoftmax` as `stage`.
pub(super) fn import_softmax(trace: &mut Trace, node: &Node, stage: Stage) -> Result<Value> {
    let tensor = node.get_operand(0)?.as_symbolic()?;
    let rank = tensor.shape.len();
    // Before opset 13, all axes from `axis` on were flattened into one.
    let axes = match node.opset {
        ..13 => node.get_axis(1.min(rank as i64 - 1), rank)?..rank,
        _ => to_axis_range(node.get_axis(-1, rank)?),
    };
    check_spans_row(trace, tensor, axes)?;
    apply_stage(trace, tensor, stage)
}

fn to_axis_range(axis: usize) -> Range<usize> {
    axis..axis + 1
}

/// Imports `ArgMax` or `ArgMin`.
pub(super) fn import_argmax(trace: &Trace, node: &Node) -> Result<Value> {
    let mut scores = node.get_operand(0)?.as_symbolic()?.clone();
    check_spans_row(trace, &scores, to_axis_range(node.get_axis(0, scores.shape.len())?))?;
    require!(node.get_int("select_last_index", 0) == 0, "select_last_index is not supported; a tie goes to the first");
    if node.operator == "ArgMin" {
        scores.term = scores.term * -1.0;
    }
    let class_count = trace.get_width(&scores);
    trace.budget.charge(8 * class_count)?;
    Ok(Value::Class(ClassPrediction { scores, rule: Rule::Largest, labels: build_index_labels(class_count) }))
}

/// Imports the `Reduce` operator that computes `norm`.
pub(super) fn import_reduction(trace: &Trace, node: &Node, norm: Norm) -> Result<Value> {
    let tensor = node.get_operand(0)?.as_symbolic()?;
    let rank = tensor.shape.len();
    let axis = match node.get_integers("axes", 1)?.as_deref() {
        Some(&[axis]) => resolve_index(axis, rank)?,
        None | Some([]) if rank == 1 => 0,
        None | Some([]) if trace.row_count > 1 => return Err(ModelError::MixesRows),
        _ => return Err(invalid!("it must reduce exactly one axis")),
    };
    check_spans_row(trace, tensor, to_axis_range(axis))?;
    let kept_axis = if node.get_int("keepdims", 1) == 0 { &[][..] } else { &[1] };
    let shape = [&tensor.shape[..axis], kept_axis, &tensor.shape[axis + 1..]].concat();
    let layout = BatchLayout { row_stride: 1, ..tensor.layout };
    let reduction = RowReduction { shape, layout, norm, operand: tensor.clone(), term: Term::input() };
    Ok(Value::Reduction(match (norm, tensor.term.result()) {
        (Norm::Sum, Step::Unary(Unary::Abs, argument)) => {
            RowReduction { norm: Norm::L1, operand: tensor.with_term(tensor.term.up_to(argument)), ..reduction }
        }
        _ => reduction,
    }))
}

/// Broadcasts `reduction` to `shape`, with which its own shape must be compatible.
pub(super) fn broadcast_reduction(trace: &Trace, reduction: &RowReduction, shape: Vec<usize>) -> Result<RowReduction> {
    let indices = TensorView::broadcast(&reduction.shape, &shape, &trace.budget)?.list_indices(&trace.budget)?;
    Ok(RowReduction { shape, layout: reduction.layout.derive_layout(&indices)?, ..reduction.clone() })
}

/// Computes `function(a, b)` where an operand is a reduction: one node of a normalisation or softmax that is written out.
pub(super) fn apply_binary_to_reduction(trace: &mut Trace, function: Binary, a: &Value, b: &Value) -> Result<Value> {
    match (a, b) {
        (Value::Symbolic(tensor), Value::Reduction(reduction)) => {
            let tensor = align_with_reduction(trace, tensor, reduction)?;
            let is_plain = reduction.term == Term::input();
            match (function, reduction.norm, tensor.term.result()) {
                (Binary::Add, ..) => Ok(Value::OperandPlusReduction(reduction.clone())),
                (Binary::Div, Norm::Sum, Step::Unary(Unary::Exp, logits)) if is_plain => {
                    apply_stage(trace, &tensor.with_term(tensor.term.up_to(logits)), Stage::Softmax)
                }
                (Binary::Div, norm, _) if is_plain => apply_stage(trace, &tensor, Stage::Normalise(norm)),
                (Binary::Sub, Norm::Max, _) if is_plain => apply_stage(trace, &tensor, Stage::SubtractLargest),
                _ => Err(invalid!("a reduction over a row can only divide that row, unchanged")),
            }
        }
        (Value::OperandPlusReduction(addend), Value::Reduction(divisor)) if function == Binary::Div => {
            let tensor = align_with_reduction(trace, &addend.operand, divisor)?;
            let width = trace.get_width(&tensor);
            require!(
                is_uniform_fallback(addend, divisor, width)?,
                "a reduction over a row can only divide that row, unchanged"
            );
            apply_stage(trace, &tensor, Stage::NormaliseOrUniform { norm: divisor.norm, width })
        }
        (Value::Reduction(reduction), other) | (other, Value::Reduction(reduction)) => {
            let to_term = |value: &Value| match value {
                Value::Constant(constant) => {
                    constant.as_numbers().ok().and(constant.get_uniform_value()).map(Term::from)
                }
                Value::Reduction(operand) => (is_same_reduction(operand, reduction)
                    && operand.shape == reduction.shape)
                    .then(|| operand.term.clone()),
                _ => None,
            };
            let (a_term, b_term) =
                to_term(a).zip(to_term(b)).ok_or_else(|| Value::Reduction(reduction.clone()).to_unsupported_error())?;
            let term = a_term.binary(function, b_term);
            Activation::try_from(term.clone())?;
            let shape = broadcast_shapes(&reduction.shape, other.get_shape()?)?;
            Ok(Value::Reduction(RowReduction { term, ..broadcast_reduction(trace, reduction, shape)? }))
        }
        _ => Err(a.to_unsupported_error()),
    }
}

fn is_same_reduction(a: &RowReduction, b: &RowReduction) -> bool {
    a.norm == b.norm && a.operand.base == b.operand.base && a.operand.term == b.operand.term
}

/// Checks that broadcasting pairs each row of `tensor` with its own reduction, and returns it in the broadcast shape.
fn align_with_reduction(trace: &Trace, tensor: &SymbolicTensor, reduction: &RowReduction) -> Result<SymbolicTensor> {
    let shape = broadcast_shapes(&tensor.shape, &reduction.shape)?;
    require!(
        tensor.base == reduction.operand.base && tensor.term == reduction.operand.term,
        "it combines a row with a reduction over other values"
    );
    let is_aligned = count_elements(&shape)? == count_elements(&tensor.shape)?
        && broadcast_reduction(trace, reduction, shape.clone())?.layout == tensor.layout;
    if is_aligned { Ok(SymbolicTensor { shape, ..tensor.clone() }) } else { Err(ModelError::MixesRows) }
}

/// Whether `(row + addend) / divisor` is `row / norm`, and `(row + 1) / width` where the norm is zero.
fn is_uniform_fallback(addend: &RowReduction, divisor: &RowReduction, width: usize) -> Result<bool> {
    let addend_function = Activation::try_from(addend.term.clone())?;
    let divisor_function = Activation::try_from(divisor.term.clone())?;
    let is_plain_division =
        |&norm: &f64| addend_function.evaluate(norm) == 0.0 && divisor_function.evaluate(norm) == norm;
    Ok(is_same_reduction(addend, divisor)
        && NORM_PROBES.iter().all(is_plain_division)
        && addend_function.evaluate(0.0) == 1.0
        && divisor_function.evaluate(0.0) == width as f64)
}

pub(super) fn import_lp_normalization(trace: &mut Trace, node: &Node) -> Result<Value> {
    let tensor = node.get_operand(0)?.as_symbolic()?;
    check_spans_row(trace, tensor, to_axis_range(node.get_axis(-1, tensor.shape.len())?))?;
    match node.get_int("p", 2) {
        1 => apply_stage(trace, tensor, Stage::Normalise(Norm::L1)),
        2 => apply_stage(trace, tensor, Stage::Normalise(Norm::L2)),
        other => Err(invalid!("the attribute p is {other}; expected 1 or 2")),
    }
}

/// Imports `ReduceProd`, which exporters apply to shapes.
pub(super) fn import_reduce_prod(trace: &Trace, node: &Node) -> Result<Value> {
    if node.is_noop_reduction()? {
        return node.get_operand(0).cloned();
    }
    let sizes = node.get_operand(0)?.as_constant()?;
    require!(sizes.shape.len() == 1, "it is supported only on a constant vector");
    trace.budget.charge(sizes.values.len())?;
    let shape = if node.get_int("keepdims", 1) == 0 { Vec::new() } else { vec![1] };
    let product = Tensor::new(shape, vec![sizes.as_numbers()?.iter().product()], sizes.element_type.clone());
    Ok(Value::Constant(product))
}
