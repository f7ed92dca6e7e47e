//! Splits a unit's scalar expression into reductions over ports and arithmetic on whole columns.

use std::mem;

use sand_net::Binary;

use crate::diagnostic::Span;
use crate::lowered::{
    Body, Expr, Field, FieldId, LayerId, Op, Reduction, Role, Routine, RoutineId, Storage, SweepStep, Type,
};

/// The maximum number of nodes to which one statement may grow as functions are inlined.
const INITIAL_FUEL: usize = 400;

pub struct Scheduler<'a> {
    pub fields: &'a mut Vec<Field>,
    routines: &'a [Routine],
    layer: LayerId,
    pub steps: Vec<(SweepStep, Span)>,
    pub span: Span,
    fuel: usize,
    /// Inside a branch of a conditional, which a column computes even for the units that do not take it.
    is_speculative: bool,
}

impl<'a> Scheduler<'a> {
    pub fn new(fields: &'a mut Vec<Field>, routines: &'a [Routine], layer: LayerId) -> Self {
        Self { fields, routines, layer, steps: Vec::new(), span: Span::default(), fuel: 0, is_speculative: false }
    }

    /// Runs `body`, and rolls back the steps and fields that it added if it fails.
    pub fn try_transaction<T>(&mut self, body: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let steps = self.steps.len();
        let fields = self.fields.len();
        self.fuel = INITIAL_FUEL;
        self.is_speculative = false;
        let result = body(self);
        if result.is_none() {
            self.steps.truncate(steps);
            self.fields.truncate(fields);
        }
        result
    }

    pub fn push_step(&mut self, step: SweepStep) {
        self.steps.push((step, self.span));
    }

    pub fn consume_fuel(&mut self, fuel: usize) -> Option<()> {
        self.fuel.checked_sub(fuel).map(|remaining| self.fuel = remaining)
    }

    pub fn add_temporary(&mut self, ty: Type) -> FieldId {
        self.fields.push(Field::scratch("", self.layer, ty));
        self.fields.len() - 1
    }

    /// A column that holds `value`.
    pub fn store_in_column(&mut self, value: Expr) -> FieldId {
        if let Op::Own(field) = value.op {
            return field;
        }
        let target = self.add_temporary(value.ty);
        self.push_step(SweepStep::Map { target, value });
        target
    }

    fn store_unless_leaf(&mut self, value: Expr) -> Expr {
        let ty = value.ty;
        let span = value.span;
        if value.args.is_empty() { value } else { Expr::new(Op::Own(self.store_in_column(value)), [], ty, span) }
    }

    pub fn store_in_field(&mut self, field: FieldId, value: Expr) {
        match self.steps.last_mut() {
            // A reduction that is the whole value can write directly to `field`.
            Some((
                SweepStep::Reduce { target, .. }
                | SweepStep::SumSignals { target, .. }
                | SweepStep::MapRows { target, .. },
                _,
            )) if value.op == Op::Own(*target) && self.fields[*target].name.is_empty() => {
                *target = field;
                self.fields.pop();
            }
            _ => self.push_step(SweepStep::Map { target: field, value }),
        }
    }

    /// `expr` as a vector of a port.
    pub fn as_row_field(&self, expr: &Expr) -> Option<FieldId> {
        match expr.op {
            Op::Own(field) if matches!(self.fields[field].storage(), Storage::Rows(_)) => Some(field),
            _ => None,
        }
    }

    /// `expr` in the terms that a [`SweepStep::Map`] may use, if it has such a form.
    pub fn schedule_scalar(&mut self, expr: &Expr) -> Option<Expr> {
        self.consume_fuel(1)?;
        let args = match (expr.op, &expr.args[..]) {
            _ if expr.ty == Type::Vector => return None,
            (Op::Const(_) | Op::Local(_) | Op::Global(_) | Op::Own(_) | Op::Index | Op::Coordinate(..), _) => {
                return Some(expr.clone());
            }
            (Op::If, [condition, if_true, if_false]) => {
                let condition = self.schedule_scalar(condition)?;
                let was_speculative = mem::replace(&mut self.is_speculative, true);
                let args = vec![condition, self.schedule_scalar(if_true)?, self.schedule_scalar(if_false)?];
                self.is_speculative = was_speculative;
                args
            }
            (Op::Reduce(reduction), args) => return self.schedule_reduction(reduction, args, expr.span),
            (Op::Call(routine), args) => {
                return match self.routines[routine].reduction {
                    Some(reduction) => self.schedule_reduction(reduction, args, expr.span),
                    None => self.inline_function(routine, args).and_then(|body| self.schedule_scalar(&body)),
                };
            }
            (Op::Length, [vector]) => return self.as_row_field(vector).map(|_| expr.clone()),
            // Integer operations are checked for overflow, so they can fail.
            _ if expr.ty.is_integer() => return None,
            (Op::Binary(Binary::Pow), [base, Expr { op: Op::Const(2.0), .. }]) => {
                let base = self.schedule_scalar(base).map(|base| self.store_unless_leaf(base))?;
                return Some(base.clone().binary(Binary::Mul, base));
            }
            (Op::Unary(_) | Op::Binary(_) | Op::Convert, args) => {
                args.iter().map(|arg| self.schedule_scalar(arg)).collect::<Option<_>>()?
            }
            _ => return None,
        };
        Some(Expr { args, ..*expr })
    }

    /// A function's value in terms of its arguments.
    pub fn inline_function(&mut self, routine: RoutineId, args: &[Expr]) -> Option<Expr> {
        let routines = self.routines;
        let Body::Value(body) = &routines[routine].body else { return None };
        self.consume_fuel(body.nodes().take(2 * INITIAL_FUEL + 2).count() / 2)?;
        let bind = |arg: &Expr| match arg.ty {
            Type::Vector => self.schedule_elementwise(arg, &mut None),
            _ => self.schedule_scalar(arg).map(|value| self.store_unless_leaf(value)),
        };
        let args: Vec<Expr> = args.iter().map(bind).collect::<Option<_>>()?;
        Some(super::recursion::substitute_arguments(body, &args))
    }

    fn schedule_reduction(&mut self, reduction: Reduction, args: &[Expr], span: Span) -> Option<Expr> {
        match (reduction, args) {
            (Reduction::Dot, [a, b]) if a == b && a.op == Op::Binary(Binary::Sub) => {
                return self.schedule_reduction(Reduction::SquaredDistance, &a.args, span);
            }
            (Reduction::Sum, [product]) if product.op == Op::Binary(Binary::Mul) => {
                return self.schedule_reduction(Reduction::Dot, &product.args, span);
            }
            (Reduction::Sum, [Expr { op: Op::Binary(Binary::Pow), args, .. }]) if args[1].op == Op::Const(2.0) => {
                return self.schedule_reduction(Reduction::Dot, &[args[0].clone(), args[0].clone()], span);
            }
            (Reduction::ArgMin | Reduction::ArgMax, _) => return None,
            (Reduction::Min | Reduction::Max, _) if self.is_speculative => return None,
            _ => {}
        }
        let a = args.first()?;
        let b = args.last()?;
        let (Some(first), Some(second)) = (self.as_row_field(a), self.as_row_field(b)) else {
            let each = |operator, a: &Expr, b: &Expr| {
                Expr::new(Op::Binary(operator), [a.clone(), b.clone()], Type::Vector, span)
            };
            let (reduction, terms) = match reduction {
                Reduction::Dot => (Reduction::Sum, each(Binary::Mul, a, b)),
                Reduction::SquaredDistance => {
                    let two = Expr::constant(2.0, Type::Real, span);
                    (Reduction::Sum, each(Binary::Pow, &each(Binary::Sub, a, b), &two))
                }
                _ => (reduction, a.clone()),
            };
            let target = self.schedule_row_map(None, Some(reduction), &terms)?;
            return Some(Expr::new(Op::Own(target), [], Type::Real, span));
        };
        let rows = [first, second];
        let [first, second] = rows.map(|row| &self.fields[row]);
        if first.port != second.port {
            return None;
        }
        let has_external_sources = first.sources.iter().all(|&(_, signal)| self.fields[signal].layer != self.layer);
        let sums_signals = reduction == Reduction::Sum && first.role == Role::Input && has_external_sources;
        let target = self.add_temporary(Type::Real);
        self.push_step(match sums_signals {
            true => SweepStep::SumSignals { target, input: rows[0] },
            false => SweepStep::Reduce { target, reduction, rows },
        });
        Some(Expr::new(Op::Own(target), [], Type::Real, span))
    }
}
