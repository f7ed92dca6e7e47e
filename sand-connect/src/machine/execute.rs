//! Executes statements and calls.

use std::mem;

use super::cell::RuntimeValue;
use super::evaluate::check_index;
use super::interpreter::Interpreter;
use super::vector::Vector;
use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::limits;
use crate::lowered::{Body, Expr, Frame, Op, RoutineId, StatementKind, Stmt, Storage, Type};

/// How a block ends.
pub enum ControlFlow {
    Next,
    Break,
    Return(RuntimeValue),
}

/// The storage that an assignment writes to.
enum AssignmentTarget<'a> {
    /// Keeps its length.
    Fixed(&'a mut [f64]),
    Free(&'a mut Vector),
}

impl<'a> From<&'a mut RuntimeValue> for AssignmentTarget<'a> {
    fn from(cell: &'a mut RuntimeValue) -> Self {
        match cell {
            RuntimeValue::Number(number) => Self::Fixed(std::slice::from_mut(number)),
            RuntimeValue::Vector(vector) => Self::Free(vector),
        }
    }
}

impl Interpreter<'_> {
    /// Pushes the arguments, and returns where they start.
    pub(super) fn push_arguments(&mut self, args: &[Expr]) -> DiagnosticResult<usize> {
        let base = self.state.stack.len();
        for arg in args {
            let value = self.evaluate(arg)?;
            self.state.stack.push(value);
        }
        Ok(base)
    }

    /// Runs `body` in a frame whose arguments are on the stack from `base`.
    pub(super) fn with_frame<T>(&mut self, frame: &Frame, base: usize, body: impl FnOnce(&mut Self) -> T) -> T {
        self.state.stack.extend(frame.locals[frame.parameter_count..].iter().map(|local| RuntimeValue::zero(local.ty)));
        let outer = mem::replace(&mut self.frame_base, base);
        let result = body(self);
        self.frame_base = outer;
        self.state.stack.truncate(base);
        result
    }

    pub(super) fn call_routine(
        &mut self,
        routine: RoutineId,
        args: &[Expr],
        span: Span,
    ) -> DiagnosticResult<RuntimeValue> {
        let base = self.push_arguments(args)?;
        // One call may nest expressions and statements to the parser's limit before it makes the next.
        stacker::maybe_grow(512 << 10, 8 << 20, || self.run_routine(routine, base, span))
    }

    pub(super) fn run_routine(
        &mut self,
        routine: RoutineId,
        base: usize,
        span: Span,
    ) -> DiagnosticResult<RuntimeValue> {
        let routine = &self.program.routines[routine];
        if self.call_depth == limits::MAX_CALL_DEPTH {
            let message =
                format!("calls of `{}` are nested more than {} deep", routine.frame.name, limits::MAX_CALL_DEPTH);
            return fail_at(span, message, "the recursion may never end; give it a case that stops, or use a loop");
        }
        self.consume_steps(routine.frame.locals.len(), span)?;
        self.call_depth += 1;
        let result = self.with_frame(&routine.frame, base, |interpreter| match &routine.body {
            Body::Value(value) => interpreter.evaluate(value),
            Body::Statements(block) => Ok(if let ControlFlow::Return(result) = interpreter.execute_block(block)? {
                result
            } else {
                RuntimeValue::Number(0.0)
            }),
            Body::Loop { condition, next_arguments: next, inner, value } => {
                interpreter.run_recursion_loop(condition, next, *inner, value)
            }
        });
        self.call_depth -= 1;
        result
    }

    fn run_recursion_loop(
        &mut self,
        condition: &Expr,
        next: &[Expr],
        inner: usize,
        value: &Expr,
    ) -> DiagnosticResult<RuntimeValue> {
        let outermost = self.frame_base;
        while self.evaluate_bool(condition)? {
            self.frame_base = self.push_arguments(next)?;
            self.state.stack.push(RuntimeValue::zero(value.ty));
            Vector::check_length(self.frame_base, condition.span)?;
        }
        loop {
            let result = self.evaluate(value)?;
            if self.frame_base == outermost {
                return Ok(result);
            }
            self.state.stack.truncate(self.frame_base);
            self.frame_base -= inner + 1;
            self.state.stack[self.frame_base + inner] = result;
        }
    }

    pub(super) fn execute_block(&mut self, block: &[Stmt]) -> DiagnosticResult<ControlFlow> {
        for stmt in block {
            match self.execute_statement(stmt)? {
                ControlFlow::Next => {}
                flow => return Ok(flow),
            }
        }
        Ok(ControlFlow::Next)
    }

    /// Runs a loop's body while `condition`.
    fn execute_loop(
        &mut self,
        body: &[Stmt],
        mut condition: impl FnMut(&mut Self) -> DiagnosticResult<bool>,
    ) -> DiagnosticResult<ControlFlow> {
        while condition(self)? {
            match self.execute_block(body)? {
                ControlFlow::Next => {}
                ControlFlow::Break => break,
                flow => return Ok(flow),
            }
        }
        Ok(ControlFlow::Next)
    }

    fn execute_statement(&mut self, Stmt { kind, span }: &Stmt) -> DiagnosticResult<ControlFlow> {
        match kind {
            StatementKind::Assign(target, value) => self.execute_assignment(target, value, *span)?,
            StatementKind::Evaluate(call) => drop(self.evaluate(call)?),
            StatementKind::If(condition, if_true, if_false) => {
                return self
                    .evaluate_bool(condition)
                    .and_then(|is_true| self.execute_block(if is_true { if_true } else { if_false }));
            }
            StatementKind::While(condition, body) => {
                return self.execute_loop(body, |interpreter| interpreter.evaluate_bool(condition));
            }
            StatementKind::For { counter, bounds, is_down, body } => {
                let from = self.evaluate_number(&bounds[0])?;
                let to = self.evaluate_number(&bounds[1])?;
                let mut value = from;
                let step = if *is_down { -1.0 } else { 1.0 };
                return self.execute_loop(body, |interpreter| {
                    interpreter.state.stack[interpreter.frame_base + counter] = RuntimeValue::Number(value);
                    let is_inside = (to - value) * step >= 0.0;
                    value += step;
                    interpreter.consume_steps(0, *span).map(|()| is_inside)
                });
            }
            StatementKind::Break => return Ok(ControlFlow::Break),
            StatementKind::Return(None) => return Ok(ControlFlow::Return(RuntimeValue::Number(0.0))),
            StatementKind::Return(Some(result)) => return self.evaluate(result).map(ControlFlow::Return),
            StatementKind::Inlined(body) => drop(self.execute_block(body)?),
            StatementKind::Sweep { sweep, unit, args } => {
                self.execute_sweep(&self.program.sweeps[*sweep], unit.as_ref(), args, *span)?
            }
            StatementKind::Wire { connect, ends, condition } => {
                self.execute_connection(*connect, ends, condition, *span)?
            }
            StatementKind::Allocate(layer, extents) => {
                let extents = extents
                    .iter()
                    .map(|extent| Ok(self.evaluate_number(extent)? as usize))
                    .collect::<DiagnosticResult<_>>()?;
                self.state.allocate(self.program, *layer, extents, *span)?;
            }
        }
        Ok(ControlFlow::Next)
    }

    fn execute_assignment(&mut self, target: &Expr, value: &Expr, span: Span) -> DiagnosticResult<()> {
        let value = self.evaluate(value)?;
        let (target, index) = match target.op {
            Op::Item => (&target.args[0], Some((self.evaluate_number(&target.args[1])?, target.args[1].span))),
            _ => (target, None),
        };
        let mut touched_count = 0;
        let to = match (self.resolve_target(target)?, &value, index) {
            (AssignmentTarget::Free(to), RuntimeValue::Vector(vector), _) => {
                *to = vector.clone();
                return Ok(());
            }
            (AssignmentTarget::Free(to), ..) => {
                if to.is_shared() {
                    Vector::check_length(to.len(), span)?;
                    touched_count = to.len();
                }
                to.make_mut()
            }
            (AssignmentTarget::Fixed(to), ..) => to,
        };
        let to = match index {
            Some((index, span)) => std::slice::from_mut(&mut to[check_index(index, to.len(), span)?]),
            None => to,
        };
        match value {
            RuntimeValue::Number(number) => to.fill(number),
            RuntimeValue::Vector(vector) if vector.len() == to.len() => to.copy_from_slice(&vector),
            RuntimeValue::Vector(vector) => {
                let message = format!("a vector of {} elements is assigned to one of {}", vector.len(), to.len());
                return fail_at(
                    span,
                    message,
                    "a layer's signal has an element for each unit, and a port's vector one for each connection",
                );
            }
        }
        touched_count += to.len();
        if target.ty == Type::Vector { self.consume_steps(touched_count, span) } else { Ok(()) }
    }

    fn resolve_target(&mut self, target: &Expr) -> DiagnosticResult<AssignmentTarget<'_>> {
        let (field, unit) = match target.op {
            Op::Local(slot) => return Ok((&mut self.state.stack[self.frame_base + slot]).into()),
            Op::Global(global) => return Ok((&mut self.state.globals[global]).into()),
            Op::All(field) => return Ok(AssignmentTarget::Fixed(&mut self.state.values[field])),
            Op::Own(field) => (field, self.current_unit()),
            Op::Of(field) => (field, self.evaluate_number(&target.args[0])? as usize),
            _ => unreachable!("the checker allows no other places"),
        };
        Ok(match self.program.fields[field].storage() {
            Storage::Column => AssignmentTarget::Fixed(&mut self.state.values[field][unit..=unit]),
            Storage::Rows(port) => {
                AssignmentTarget::Fixed(&mut self.state.values[field][self.state.wirings[port].row_range(unit)])
            }
            Storage::Vectors => AssignmentTarget::Free(&mut self.state.vectors[field][unit]),
        })
    }
}
