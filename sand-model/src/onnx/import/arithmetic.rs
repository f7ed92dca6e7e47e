//! Unary and binary arithmetic on abstract values, with broadcasting and the semantics of integer types.

use sand_net::{Activation, Binary, Step, Term, Unary};

use super::element_type::{ElementType, build_truncation_term};
use super::reductions;
use super::tensor::{Tensor, broadcast_shapes};
use super::trace::Trace;
use super::value::{RowReduction, SymbolicTensor, Value};
use crate::ModelError;
use crate::chain::{LinearCombination, Operation, Scaling, SparseAffine};
use crate::error::{Result, invalid, require};

/// A bound of this magnitude or more means "unbounded".
pub(super) const UNBOUNDED: f64 = f32::MAX as f64;
/// The largest per-unit bound that is subtracted from its unit. A larger shift would cancel the unit's own digits.
const MAX_SHIFTED_BOUND: f64 = 64.0;
/// The relative error of a value that was multiplied by a rounded `f32` constant and rounded again.
const SCALING_ERROR: f64 = f32::EPSILON as f64;

/// Returns `term` if it is a valid formula: at most `MAX_STEPS` long, with finite constants.
pub(super) fn validate_term(term: Term) -> Result<Term> {
    Activation::try_from(term.clone())?;
    Ok(term)
}

/// Applies `term` to each element of `value`, whose element type is unchanged.
pub(super) fn apply_term(trace: &Trace, value: &Value, term: &Term) -> Result<Value> {
    match value {
        _ if *term == Term::input() => Ok(value.clone()),
        Value::Constant(tensor) => {
            trace.budget.charge(tensor.values.len())?;
            let function = Activation::try_from(term.clone())?;
            let values = tensor.as_numbers()?.iter().map(|&value| function.evaluate(value)).collect();
            Ok(Value::Constant(Tensor::new(tensor.shape.clone(), values, tensor.element_type.clone())))
        }
        Value::Symbolic(tensor) => {
            Ok(Value::Symbolic(tensor.with_term(validate_term(tensor.term.clone().then(term))?)))
        }
        Value::Reduction(reduction) => {
            let term = validate_term(reduction.term.clone().then(term))?;
            Ok(Value::Reduction(RowReduction { term, ..reduction.clone() }))
        }
        _ => Err(value.to_unsupported_error()),
    }
}

/// Applies the rounding function `term` to float elements.
///
/// The graph rounds `10 * 0.7f32` to exactly 7, whereas `f64` gives 6.99999988. So a scaled argument within
/// `SCALING_ERROR` of a multiple of one half, where rounding functions jump, is first moved onto that multiple.
pub(super) fn apply_rounding_term(trace: &Trace, value: &Value, term: &Term) -> Result<Value> {
    let is_scaled =
        value.as_symbolic().is_ok_and(|tensor| match (tensor.term.result(), trace.get_operation(tensor.base)) {
            (Step::Input, Operation::Affine(affine)) => !affine.is_selection(),
            (step, _) => matches!(step, Step::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Div, ..)),
        });
    if !is_scaled {
        return apply_term(trace, value, term);
    }
    let nearest_half = (Term::input() * 2.0).unary(Unary::Round) / 2.0;
    let distance = (Term::input() - nearest_half.clone()).unary(Unary::Abs);
    let is_near = distance.binary(Binary::LessOrEqual, Term::input().unary(Unary::Abs) * SCALING_ERROR);
    apply_term(trace, value, &is_near.select(nearest_half, Term::input()).then(term))
}

/// Computes `function(a, b)` with broadcasting, in the element type of `a`.
pub(super) fn apply_binary(trace: &mut Trace, function: Binary, a: &Value, b: &Value) -> Result<Value> {
    let element_type = if function.is_comparison() { ElementType::Boolean } else { a.get_element_type() };
    let result = match (&element_type, function) {
        (ElementType::Integer(_), Binary::Div) => {
            // Half a unit more in magnitude keeps the truncated quotient, and moves it away from the jumps, so that
            // it is still right when the division becomes a multiplication by a rounded reciprocal.
            let is_per_unit = b.as_constant().is_ok_and(|divisors| divisors.get_uniform_value().is_none());
            let offset_term = Term::input() + Term::input().unary(Unary::Sign) * 0.5;
            let dividend = if is_per_unit { apply_term(trace, a, &offset_term)? } else { a.clone() };
            let quotient = apply_real_binary(trace, function, &dividend, b)?;
            apply_term(trace, &quotient, &build_truncation_term())?
        }
        (ElementType::Integer(integer_type), Binary::Pow) => {
            let power = apply_real_binary(trace, function, a, b)?;
            apply_term(trace, &power, &build_truncation_term().then(&integer_type.build_wrap_term()))?
        }
        (ElementType::Integer(integer_type), Binary::Add | Binary::Sub | Binary::Mul) => {
            let unwrapped = apply_real_binary(trace, function, a, b)?;
            apply_term(trace, &unwrapped, &integer_type.build_wrap_term())?
        }
        _ => apply_real_binary(trace, function, a, b)?,
    };
    Ok(result.with_element_type(element_type))
}

/// Computes `function(a, b)` with broadcasting, on real numbers.
fn apply_real_binary(trace: &mut Trace, function: Binary, a: &Value, b: &Value) -> Result<Value> {
    if [a, b].iter().any(|operand| matches!(operand, Value::Reduction(_))) {
        return reductions::apply_binary_to_reduction(trace, function, a, b);
    }
    let shape = broadcast_shapes(a.get_shape()?, b.get_shape()?)?;
    let result = match (&trace.broadcast_value(a, &shape)?, &trace.broadcast_value(b, &shape)?) {
        (Value::Constant(a), Value::Constant(b)) => {
            trace.budget.charge(a.values.len())?;
            let values = a.as_numbers()?.iter().zip(b.as_numbers()?).map(|(&a, &b)| function.evaluate(a, b)).collect();
            return Ok(Value::Constant(Tensor::new(shape, values, a.element_type.clone())));
        }
        (Value::Symbolic(tensor), Value::Constant(constant)) => {
            combine_with_constant(trace, function, tensor, constant, ConstantSide::Right)?
        }
        (Value::Constant(constant), Value::Symbolic(tensor)) => {
            combine_with_constant(trace, function, tensor, constant, ConstantSide::Left)?
        }
        (a, b) => combine_symbolic_tensors(trace, function, a.as_symbolic()?, b.as_symbolic()?)?,
    };
    Ok(Value::Symbolic(result))
}

fn combine_symbolic_tensors(
    trace: &mut Trace,
    function: Binary,
    a: &SymbolicTensor,
    b: &SymbolicTensor,
) -> Result<SymbolicTensor> {
    if a.layout != b.layout {
        return Err(ModelError::MixesRows);
    }
    if a.base == b.base {
        return Ok(a.with_term(validate_term(a.term.clone().binary(function, b.term.clone()))?));
    }
    let sign = match function {
        Binary::Add => 1.0,
        Binary::Sub => -1.0,
        _ => return Err(invalid!("it combines two different computed tensors, which the board can only add")),
    };
    let concatenated = trace.concatenate_rows(&[a, b])?;
    let width = trace.get_width(a);
    let sums =
        (0..width).map(|index| LinearCombination { terms: vec![(index, 1.0), (width + index, sign)], shift: 0.0 });
    let sum = trace.apply_operation(&concatenated, Operation::Affine(SparseAffine(sums.collect())))?;
    Ok(SymbolicTensor { shape: a.shape.clone(), layout: a.layout, ..sum })
}

/// Which operand of a binary operator is the constant.
#[derive(Clone, Copy)]
enum ConstantSide {
    Left,
    Right,
}

/// Computes `function` of `tensor` and `constant`, which have the same shape.
fn combine_with_constant(
    trace: &mut Trace,
    function: Binary,
    tensor: &SymbolicTensor,
    constant: &Tensor,
    side: ConstantSide,
) -> Result<SymbolicTensor> {
    trace.budget.charge(constant.values.len())?;
    require!(constant.as_numbers()?.iter().all(|value| !value.is_nan()), "one of its constants is NaN");
    let combine = |term: Term, value: f64| match side {
        ConstantSide::Left => Term::from(value).binary(function, term),
        ConstantSide::Right => term.binary(function, value),
    };
    if let Some(value) = constant.get_uniform_value() {
        let is_noop =
            (function == Binary::Min && value >= UNBOUNDED) || (function == Binary::Max && value <= -UNBOUNDED);
        let term = if is_noop { tensor.term.clone() } else { combine(tensor.term.clone(), value) };
        return Ok(tensor.with_term(validate_term(term)?));
    }
    let unit_constants = tensor.layout.extract_common_row(&constant.values)?;
    let bound_sign = if function == Binary::Min { 1.0 } else { -1.0 };
    if matches!(function, Binary::Min | Binary::Max)
        && unit_constants.iter().any(|bound| bound * bound_sign > MAX_SHIFTED_BOUND)
    {
        return apply_distant_bounds(trace, tensor, &unit_constants, bound_sign);
    }
    let mut scale_units = |tensor: &SymbolicTensor, to_scaling: fn(f64) -> Scaling| {
        let scalings: Vec<Scaling> = unit_constants.iter().map(|&value| to_scaling(value)).collect();
        let is_finite = scalings.iter().all(|scaling| scaling.scale.is_finite() && scaling.shift.is_finite());
        require!(is_finite, "it divides by zero, or one of its constants is infinite");
        trace.apply_operation(tensor, Operation::Affine(SparseAffine::from_scalings(scalings)))
    };
    match (function, side) {
        (Binary::Add, _) => scale_units(tensor, Scaling::from_shift),
        (Binary::Sub, ConstantSide::Right) => scale_units(tensor, |value| Scaling::from_shift(-value)),
        (Binary::Sub, ConstantSide::Left) => scale_units(tensor, |value| Scaling { scale: -1.0, shift: value }),
        (Binary::Mul, _) => scale_units(tensor, Scaling::from_scale),
        (Binary::Div, ConstantSide::Right) => scale_units(tensor, |value| Scaling::from_scale(1.0 / value)),
        (Binary::Div, ConstantSide::Left) => {
            scale_units(&tensor.with_term(combine(tensor.term.clone(), 1.0)), Scaling::from_scale)
        }
        (Binary::Pow, _) => Err(invalid!("its units have different functions, and a layer has only one")),
        _ => {
            // After a shift, a bound or threshold for each unit is a shared one at zero.
            let shifted = scale_units(tensor, |value| Scaling::from_shift(-value))?;
            let compared = shifted.with_term(combine(Term::input(), 0.0));
            if function.is_comparison() { Ok(compared) } else { scale_units(&compared, Scaling::from_shift) }
        }
    }
}

/// Computes `min(z, bound)` for each unit if `sign` is 1, and `max(z, bound)` if it is -1, from ReLU units.
///
/// For a distant bound `min(z, bound)` is `relu(z) - relu(-z) - relu(z - bound)`, in which the bound touches only
/// the values that exceed it. For a near one it is `bound - relu(bound - z)`.
fn apply_distant_bounds(
    trace: &mut Trace,
    tensor: &SymbolicTensor,
    bounds: &[f64],
    sign: f64,
) -> Result<SymbolicTensor> {
    require!(bounds.iter().all(|bound| bound * sign > f64::NEG_INFINITY), "one of its constants is infinite");
    let mut relu_arguments = Vec::new();
    let mut results = Vec::new();
    for (unit, &bound) in bounds.iter().enumerate() {
        let mut add_relu = |scale: f64, shift: f64, factor: f64| {
            relu_arguments.push(LinearCombination { terms: vec![(unit, scale * sign)], shift: shift * sign });
            (relu_arguments.len() - 1, factor * sign)
        };
        results.push(if bound * sign <= MAX_SHIFTED_BOUND {
            LinearCombination { terms: vec![add_relu(-1.0, bound, -1.0)], shift: bound }
        } else {
            let mut terms = vec![add_relu(1.0, 0.0, 1.0), add_relu(-1.0, 0.0, -1.0)];
            terms.extend((bound * sign < UNBOUNDED).then(|| add_relu(1.0, -bound, -1.0)));
            LinearCombination { terms, shift: 0.0 }
        });
    }
    let operations = [
        Operation::Affine(SparseAffine(relu_arguments)),
        Operation::Function(Activation::Relu),
        Operation::Affine(SparseAffine(results)),
    ];
    operations.into_iter().try_fold(tensor.clone(), |tensor, operation| trace.apply_operation(&tensor, operation))
}
