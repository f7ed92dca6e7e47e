//! Evaluates expressions, for the network or for one unit.

use super::cell::RuntimeValue;
use super::interpreter::Interpreter;
use super::kernels;
use super::vector::Vector;
use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::lowered::{Expr, LayerId, Op, Reduction, RoutineId, RoutineKind, Storage, Type};

pub fn fail_empty_vector<T>(span: Span) -> DiagnosticResult<T> {
    fail_at(span, "an empty vector has no least or greatest element", "check its length, or connect the port first")
}

pub fn fail_length_mismatch<T>(a: usize, b: usize, span: Span) -> DiagnosticResult<T> {
    fail_at(span, format!("vectors of {a} and {b} elements meet here"), "their lengths must be equal")
}

pub fn check_index(index: f64, length: usize, span: Span) -> DiagnosticResult<usize> {
    if index >= 0.0 && index < length as f64 {
        return Ok(index as usize);
    }
    fail_at(span, format!("index {index} is out of range for a length of {length}"), "indices run from 0 to length - 1")
}

/// Checks that the integer type `ty` can represent `value`. Adding zero turns a negative zero into zero.
fn check_integer(value: f64, ty: Type, span: Span) -> DiagnosticResult<f64> {
    if ty.can_represent(value) {
        return Ok(value + 0.0);
    }
    let hint = "an int runs from -2147483648 to 2147483647, and a nat from 0; compute with reals instead";
    fail_at(span, format!("{value} is out of range for {ty}"), hint)
}

impl Interpreter<'_> {
    pub(super) fn evaluate(&mut self, expr: &Expr) -> DiagnosticResult<RuntimeValue> {
        if expr.ty == Type::Vector {
            self.evaluate_vector(expr).map(RuntimeValue::Vector)
        } else {
            self.evaluate_number(expr).map(RuntimeValue::Number)
        }
    }

    pub(super) fn evaluate_bool(&mut self, expr: &Expr) -> DiagnosticResult<bool> {
        Ok(self.evaluate_number(expr)? != 0.0)
    }

    pub(super) fn evaluate_number(&mut self, expr: &Expr) -> DiagnosticResult<f64> {
        let Expr { op, ref args, ty, span } = *expr;
        self.consume_steps(0, span)?;
        Ok(match op {
            Op::Const(value) => value,
            Op::Local(slot) => self.state.stack[self.frame_base + slot].as_number(),
            Op::Global(global) => self.state.globals[global].as_number(),
            Op::Own(field) => self.state.values[field][self.current_unit()],
            Op::Of(field) => self.evaluate_number(&args[0]).map(|unit| self.state.values[field][unit as usize])?,
            Op::Index => self.current_unit() as f64,
            Op::UnitAt(layer) => self.evaluate_unit_index(layer, args)? as f64,
            Op::Coordinate(layer, axis) => {
                self.evaluate_number(&args[0]).map(|unit| self.get_coordinate(layer, axis, unit as usize))?
            }
            Op::Units(layer) => self.state.layers[layer].unit_count() as f64,
            Op::Unary(function) => kernels::evaluate_unary(function, self.evaluate_number(&args[0])?),
            Op::Binary(operator) => {
                let value = kernels::evaluate_binary(
                    operator,
                    self.evaluate_number(&args[0])?,
                    self.evaluate_number(&args[1])?,
                );
                if ty.is_integer() { check_integer(value, ty, span)? } else { value }
            }
            Op::Quotient | Op::Remainder => {
                let a = self.evaluate_number(&args[0])?;
                let b = self.evaluate_number(&args[1])?;
                if b == 0.0 {
                    return fail_at(span, "a whole number is divided by zero", "test the divisor first");
                }
                let quotient = (a / b).floor();
                check_integer(if op == Op::Quotient { quotient } else { a - b * quotient }, ty, span)?
            }
            Op::Convert if ty == Type::Real => self.evaluate_number(&args[0])?,
            Op::Convert => check_integer(self.evaluate_number(&args[0])?.trunc(), ty, span)?,
            Op::If => self.select_branch(args).and_then(|branch| self.evaluate_number(branch))?,
            Op::Reduce(reduction) => self.evaluate_reduction(reduction, args, span)?,
            Op::Length => self.inspect_vector(&args[0], |_| Ok(0.0), |vector, _| Ok(vector.len() as f64))?,
            Op::Item => self.inspect_vector(
                &args[0],
                |interpreter| interpreter.evaluate_number(&args[1]),
                |vector, index| Ok(vector[check_index(index, vector.len(), args[1].span)?]),
            )?,
            Op::Uniform | Op::Normal => {
                let a = self.evaluate_number(&args[0])?;
                let b = self.evaluate_number(&args[1])?;
                if op == Op::Uniform { self.draw_uniform(a, b) } else { self.draw_normal(a, b) }
            }
            Op::Call(routine) => self.call_routine(routine, args, span)?.as_number(),
            Op::NoResult(routine) => return self.fail_no_result(routine, span),
            Op::Element(_) => unreachable!("only columns have elements"),
            Op::All(_) | Op::Rest(_) | Op::Slice | Op::Fill | Op::Join => unreachable!("these are vectors"),
        })
    }

    fn select_branch<'e>(&mut self, args: &'e [Expr]) -> DiagnosticResult<&'e Expr> {
        Ok(&args[if self.evaluate_bool(&args[0])? { 1 } else { 2 }])
    }

    /// Evaluates `index`, and then calls `inspect` with it and with `vector`, which is not copied if it is stored.
    fn inspect_vector(
        &mut self,
        vector: &Expr,
        index: impl FnOnce(&mut Self) -> DiagnosticResult<f64>,
        inspect: impl FnOnce(&[f64], f64) -> DiagnosticResult<f64>,
    ) -> DiagnosticResult<f64> {
        let index = index(self)?;
        match vector.op {
            Op::Own(field) => inspect(self.state.get_unit_values(self.program, field, self.current_unit()), index),
            Op::Of(field) => {
                let unit = self.evaluate_number(&vector.args[0])? as usize;
                inspect(self.state.get_unit_values(self.program, field, unit), index)
            }
            Op::All(field) if self.is_contiguous(field) => inspect(&self.state.values[field], index),
            _ => inspect(&self.evaluate_vector(vector)?, index),
        }
    }

    fn is_contiguous(&self, field: usize) -> bool {
        self.program.fields[field].storage() != Storage::Vectors && !self.state.is_shared(field)
    }

    fn evaluate_unit_index(&mut self, layer: LayerId, indices: &[Expr]) -> DiagnosticResult<usize> {
        let mut unit = 0;
        for (axis, index) in indices.iter().enumerate() {
            let value = self.evaluate_number(index)?;
            let layer = &self.state.layers[layer];
            let extent = if indices.len() == 1 { layer.unit_count() } else { layer.extents[axis] };
            unit = usize::wrapping_mul(unit, extent).wrapping_add(check_index(value, extent, index.span)?);
        }
        Ok(unit)
    }

    pub(super) fn get_coordinate(&self, layer: LayerId, axis: usize, unit: usize) -> f64 {
        let extents = &self.state.layers[layer].extents;
        (unit / extents[axis + 1..].iter().product::<usize>() % extents[axis]) as f64
    }

    fn evaluate_reduction(&mut self, reduction: Reduction, args: &[Expr], span: Span) -> DiagnosticResult<f64> {
        let a = self.evaluate_vector(&args[0])?;
        let b = args.get(1).map_or_else(|| Ok(a.clone()), |b| self.evaluate_vector(b))?;
        self.consume_steps(a.len(), span)?;
        match () {
            () if a.len() != b.len() => fail_length_mismatch(a.len(), b.len(), span),
            () if a.is_empty() && reduction.is_extremum() => fail_empty_vector(span),
            () => Ok(kernels::reduce(reduction, &a, &b)),
        }
    }

    fn fail_no_result<T>(&self, routine: RoutineId, span: Span) -> DiagnosticResult<T> {
        let routine = &self.program.routines[routine];
        let hint = match routine.kind {
            RoutineKind::Function => "add an equation, or a `return`, for the case that is missing",
            _ => "end every path through it with `return`",
        };
        fail_at(span, format!("`{}` has no result for these arguments", routine.frame.name), hint)
    }

    /// A new vector of `length`, which `fill` writes.
    fn build_vector(
        &mut self,
        length: usize,
        span: Span,
        fill: impl FnOnce(&mut Self, &mut [f64]),
    ) -> DiagnosticResult<Vector> {
        Vector::check_length(length, span)?;
        self.consume_steps(length + 4 * Self::ELEMENTS_PER_STEP, span)?;
        let mut elements = vec![0.0; length];
        fill(self, &mut elements);
        Ok(elements.into())
    }

    fn copy_unit_values(
        &mut self,
        field: usize,
        units: std::ops::Range<usize>,
        span: Span,
    ) -> DiagnosticResult<Vector> {
        let length = units.clone().map(|unit| self.state.get_unit_values(self.program, field, unit).len()).sum();
        self.consume_steps(units.len(), span)?;
        self.build_vector(length, span, |interpreter, output| {
            concatenate_into(
                units.map(|unit| interpreter.state.get_unit_values(interpreter.program, field, unit)),
                output,
            );
        })
    }

    pub(super) fn evaluate_vector(&mut self, expr: &Expr) -> DiagnosticResult<Vector> {
        let Expr { op, ref args, span, .. } = *expr;
        self.consume_steps(0, span)?;
        let isa = self.state.isa;
        match op {
            Op::Local(slot) => Ok(self.state.stack[self.frame_base + slot].clone().into_vector()),
            Op::Global(global) => Ok(self.state.globals[global].clone().into_vector()),
            Op::Own(field) | Op::Of(field) => {
                let unit =
                    args.first().map_or(Ok(self.current_unit() as f64), |unit| self.evaluate_number(unit))? as usize;
                match self.program.fields[field].storage() {
                    Storage::Vectors => Ok(self.state.vectors[field][unit].clone()),
                    _ => self.copy_unit_values(field, unit..unit + 1, span),
                }
            }
            Op::All(field) if self.is_contiguous(field) => {
                self.build_vector(self.state.values[field].len(), span, |this, output| {
                    output.copy_from_slice(&this.state.values[field])
                })
            }
            Op::All(field) => {
                self.copy_unit_values(field, 0..self.state.layers[self.program.fields[field].layer].unit_count(), span)
            }
            Op::Unary(function) => {
                let source = self.evaluate_vector(&args[0])?;
                self.build_vector(source.len(), span, |_, output| kernels::apply_unary(isa, function, &source, output))
            }
            Op::Binary(operator) => {
                let a = self.evaluate(&args[0])?;
                let b = self.evaluate(&args[1])?;
                let length = match (&a, &b) {
                    (RuntimeValue::Vector(a), RuntimeValue::Vector(b)) if a.len() != b.len() => {
                        return fail_length_mismatch(a.len(), b.len(), span);
                    }
                    (RuntimeValue::Vector(vector), _) => vector.len(),
                    (_, other) => other.as_slice().len(),
                };
                self.build_vector(length, span, |_, output| {
                    kernels::apply_binary(isa, operator, a.as_slice(), b.as_slice(), output)
                })
            }
            Op::If => self.select_branch(args).and_then(|branch| self.evaluate_vector(branch)),
            Op::Rest(count) => Ok(self.evaluate_vector(&args[0])?.skip_elements(count)),
            Op::Slice => {
                let source = self.evaluate_vector(&args[0])?;
                let first = self.evaluate_number(&args[1])?;
                let count = self.evaluate_number(&args[2])?;
                let Some(part) = source.get(first as usize..(first + count) as usize) else {
                    let message =
                        format!("{count} elements from index {first} do not fit a length of {}", source.len());
                    return fail_at(span, message, "`slice(v, first, count)` needs first + count <= length(v)");
                };
                self.build_vector(part.len(), span, |_, output| output.copy_from_slice(part))
            }
            Op::Fill => {
                let length = self.evaluate_number(&args[0])?;
                let value = self.evaluate_number(&args[1])?;
                self.build_vector(length as usize, span, |_, output| output.fill(value))
            }
            Op::Join => {
                let parts: Vec<RuntimeValue> =
                    args.iter().map(|part| self.evaluate(part)).collect::<DiagnosticResult<_>>()?;
                let parts = parts.iter().map(RuntimeValue::as_slice);
                self.build_vector(parts.clone().map(<[f64]>::len).sum(), span, |_, output| {
                    concatenate_into(parts, output)
                })
            }
            Op::Uniform | Op::Normal => {
                let a = self.evaluate_number(&args[0])?;
                let b = self.evaluate_number(&args[1])?;
                let length = self.evaluate_number(&args[2])?;
                let draw = if op == Op::Uniform { Self::draw_uniform } else { Self::draw_normal };
                self.build_vector(length as usize, span, |interpreter, output| {
                    output.fill_with(|| draw(interpreter, a, b))
                })
            }
            Op::Call(routine) => self.call_routine(routine, args, span).map(RuntimeValue::into_vector),
            Op::NoResult(routine) => self.fail_no_result(routine, span),
            _ => unreachable!("the others are numbers"),
        }
    }
}

fn concatenate_into<'a>(parts: impl Iterator<Item = &'a [f64]>, output: &mut [f64]) {
    parts.fold(0, |filled, part| {
        output[filled..filled + part.len()].copy_from_slice(part);
        filled + part.len()
    });
}
