//! Types and lowers operators and calls.

use sand_net::Binary;

use super::checker::Checker;
use super::symbols::{Symbol, UnitSelector};
use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::lowered::{Expr, Op, Reduction, RoutineId, Type};
use crate::syntax::{Expression, ExpressionKind, Name};

/// Converts `value` to `ty`, if an implicit conversion exists.
pub fn coerce(value: Expr, ty: Type) -> DiagnosticResult<Expr> {
    let span = value.span;
    let hint = match (value.ty, ty) {
        (from, to) if from == to || (from, to) == (Type::Nat, Type::Int) => return Ok(value),
        (Type::Int | Type::Nat, Type::Real | Type::Nat) => match value.op {
            Op::Const(number) if ty.can_represent(number) => return Ok(Expr { ty, ..value }),
            Op::Const(_) => "a nat is not negative",
            _ => return Ok(Expr::new(Op::Convert, [value], ty, span)),
        },
        (Type::Real, Type::Int | Type::Nat) => "round it with `round(x)` or `floor(x)`; `a div b` divides integers",
        (Type::Vector, _) => "take an element `v[k]`, or reduce it with `sum(v)` or a dot product `v * w`",
        (_, Type::Vector) => "make a vector with `<x>` or `fill(n, x)`",
        (_, Type::Bool) => "compare it, as in `x > 0`",
        _ => "turn it into a number with `if b then 1 else 0`",
    };
    fail_at(span, format!("expected {ty}, found {}", value.ty), hint)
}

/// Returns a vector unchanged, and converts any other value to a real.
pub fn coerce_to_real_or_vector(value: Expr) -> DiagnosticResult<Expr> {
    if value.ty == Type::Vector { Ok(value) } else { coerce(value, Type::Real) }
}

/// Lowers `operator` on integers to an integer operation where possible, and on vectors to an elementwise one.
pub fn lower_arithmetic(operator: Binary, a: Expr, b: Expr, span: Span) -> DiagnosticResult<Expr> {
    if a.ty.is_integer() && b.ty.is_integer() && !matches!(operator, Binary::Div | Binary::Pow) {
        return Ok(Expr::new(Op::Binary(operator), [a, b], Type::Int, span));
    }
    let ty = if a.ty == Type::Vector || b.ty == Type::Vector { Type::Vector } else { Type::Real };
    Ok(Expr::new(Op::Binary(operator), [coerce_to_real_or_vector(a)?, coerce_to_real_or_vector(b)?], ty, span))
}

pub fn lower_comparison(operator: Binary, a: Expr, b: Expr) -> DiagnosticResult<Expr> {
    let are_integers = a.ty.is_integer() && b.ty.is_integer();
    if are_integers || (operator, a.ty, b.ty) == (Binary::Equal, Type::Bool, Type::Bool) {
        return Ok(a.binary(operator, b));
    }
    Ok(coerce(a, Type::Real)?.binary(operator, coerce(b, Type::Real)?))
}

fn lower_infix(operator: Name, a: Expr, b: Expr, span: Span) -> DiagnosticResult<Expr> {
    let value = match operator.text {
        "and" => coerce(a, Type::Bool)?.and(coerce(b, Type::Bool)?),
        "or" => coerce(a, Type::Bool)?.or(coerce(b, Type::Bool)?),
        "=" | "==" => lower_comparison(Binary::Equal, a, b)?,
        "<>" | "!=" => lower_comparison(Binary::Equal, a, b)?.not(),
        "<" => lower_comparison(Binary::Less, a, b)?,
        "<=" => lower_comparison(Binary::LessOrEqual, a, b)?,
        ">" => lower_comparison(Binary::Less, b, a)?,
        ">=" => lower_comparison(Binary::LessOrEqual, b, a)?,
        "div" | "mod" => {
            let op = if operator.text == "div" { Op::Quotient } else { Op::Remainder };
            Expr::new(op, [coerce(a, Type::Int)?, coerce(b, Type::Int)?], Type::Int, span)
        }
        "*" if a.ty == Type::Vector && b.ty == Type::Vector => {
            Expr::new(Op::Reduce(Reduction::Dot), [a, b], Type::Real, span)
        }
        "+" => lower_arithmetic(Binary::Add, a, b, span)?,
        "-" => lower_arithmetic(Binary::Sub, a, b, span)?,
        "/" => lower_arithmetic(Binary::Div, a, b, span)?,
        "^" => lower_arithmetic(Binary::Pow, a, b, span)?,
        _ => lower_arithmetic(Binary::Mul, a, b, span)?,
    };
    Ok(Expr { span, ..value })
}

fn lower_prefix(operator: &str, operand: Expr, span: Span) -> DiagnosticResult<Expr> {
    match (operator, operand.op) {
        ("not", _) => Ok(Expr { span, ..coerce(operand, Type::Bool)?.not() }),
        ("-", Op::Const(number)) if operand.ty != Type::Bool => Ok(Expr::constant(0.0 - number, operand.ty, span)),
        ("-", _) => lower_arithmetic(Binary::Mul, Expr::constant(-1.0, Type::Int, span), operand, span),
        _ if operand.ty == Type::Bool => coerce(operand, Type::Real),
        _ => Ok(operand),
    }
}

pub fn check_argument_count(
    name: &str,
    expected_types: &[Type],
    actual_count: usize,
    span: Span,
) -> DiagnosticResult<()> {
    if expected_types.len() == actual_count {
        return Ok(());
    }
    let types: Vec<String> = expected_types.iter().map(Type::to_string).collect();
    let message = format!(
        "`{name}` takes {} argument{}, not {actual_count}",
        types.len(),
        ["s", ""][usize::from(types.len() == 1)]
    );
    fail_at(span, message, format!("call it as `{name}({})`", types.join(", ")))
}

impl<'a> Checker<'a> {
    pub(super) fn lower_with_type(&mut self, expression: &'a Expression<'a>, ty: Type) -> DiagnosticResult<Expr> {
        coerce(self.lower_expression(expression)?, ty)
    }

    pub(super) fn lower_expression(&mut self, expression: &'a Expression<'a>) -> DiagnosticResult<Expr> {
        let span = expression.span;
        self.add_nodes(1, span)?;
        match &expression.kind {
            ExpressionKind::Literal(value, ty) => Ok(Expr::constant(*value, *ty, span)),
            ExpressionKind::Name(_) | ExpressionKind::Member(..) | ExpressionKind::Index(..) => {
                let (symbol, selector) = self.resolve_path(expression)?;
                self.lower_read(symbol, selector, span)
            }
            ExpressionKind::Call(callee, arguments) => self.lower_call(callee, arguments, span),
            ExpressionKind::Prefix(operator, operand) => lower_prefix(operator, self.lower_expression(operand)?, span),
            ExpressionKind::Infix(operator, sides) => {
                lower_infix(*operator, self.lower_expression(&sides[0])?, self.lower_expression(&sides[1])?, span)
            }
            ExpressionKind::If(parts) => self.lower_conditional(parts, span),
            ExpressionKind::Vector(elements, rest) => {
                let typed = elements
                    .iter()
                    .map(|item| (item, Type::Real))
                    .chain(rest.iter().map(|item| (&**item, Type::Vector)));
                let parts: Vec<Expr> =
                    typed.map(|(part, ty)| self.lower_with_type(part, ty)).collect::<DiagnosticResult<_>>()?;
                Ok(Expr::new(Op::Join, parts, Type::Vector, span))
            }
        }
    }

    fn lower_conditional(&mut self, [condition, a, b]: &'a [Expression<'a>; 3], span: Span) -> DiagnosticResult<Expr> {
        let condition = self.lower_with_type(condition, Type::Bool)?;
        let a = self.lower_expression(a)?;
        let b = self.lower_expression(b)?;
        let ty = match (a.ty.is_integer(), b.ty) {
            (true, Type::Real) => Type::Real,
            (true, _) => Type::Int,
            _ => a.ty,
        };
        Ok(Expr { span, ty, ..condition.select(coerce(a, ty)?, coerce(b, ty)?) })
    }

    /// Resolves `callee`. Returns `None` for a name that is not bound to a callable symbol.
    pub(super) fn resolve_callee(
        &mut self,
        callee: &'a Expression<'a>,
    ) -> DiagnosticResult<Option<(Symbol<'a>, UnitSelector)>> {
        match callee.kind {
            ExpressionKind::Name(name) => Ok(self
                .list_symbols(name.text)
                .find(|item| item.is_callable())
                .map(|item| (item.clone(), UnitSelector::Current))),
            _ => self.resolve_path(callee).map(Some),
        }
    }

    fn lower_call(
        &mut self,
        callee: &'a Expression<'a>,
        arguments: &'a [Expression<'a>],
        span: Span,
    ) -> DiagnosticResult<Expr> {
        match (self.resolve_callee(callee)?, &callee.kind) {
            (Some((Symbol::Routine(routine), _)), _) if self.program.routines[routine].result.is_some() => {
                self.lower_routine_call(routine, arguments, span)
            }
            (None, ExpressionKind::Name(name)) => self.lower_builtin_call(*name, arguments, span),
            (Some((symbol, _)), _) if symbol.is_callable() => {
                fail_at(callee.span, "this procedure has no result", "call it as a statement of its own")
            }
            _ => fail_at(callee.span, "this is not a function", "write a product with `*` and an element with `[k]`"),
        }
    }

    pub(super) fn lower_routine_call(
        &mut self,
        id: RoutineId,
        arguments: &'a [Expression<'a>],
        span: Span,
    ) -> DiagnosticResult<Expr> {
        let routine = &self.program.routines[id];
        let types: Vec<Type> = routine.frame.parameters().iter().map(|parameter| parameter.ty).collect();
        let name = routine.frame.name.clone();
        let ty = routine.result.unwrap_or(Type::Bool);
        Ok(Expr::new(Op::Call(id), self.lower_arguments(&name, &types, arguments, span)?, ty, span))
    }

    pub(super) fn lower_arguments(
        &mut self,
        name: &str,
        types: &[Type],
        arguments: &'a [Expression<'a>],
        span: Span,
    ) -> DiagnosticResult<Vec<Expr>> {
        check_argument_count(name, types, arguments.len(), span)?;
        arguments.iter().zip(types).map(|(argument, &ty)| self.lower_with_type(argument, ty)).collect()
    }
}
