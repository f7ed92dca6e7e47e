//! Lowers a function's equations to one conditional expression.

use sand_net::Binary;

use super::checker::{Checker, Scope};
use super::expressions::{check_argument_count, lower_comparison};
use super::symbols::Symbol;
use crate::diagnostic::{DiagnosticResult, fail_at};
use crate::lowered::{Body, Expr, Frame, Op, RoutineId, Type, Variable, VectorFold};
use crate::syntax::{Equation, Expression, ExpressionKind, Function, Name};

/// Parameters take their names from the equations, where those give any.
pub fn build_function_frame(function: &Function) -> Frame {
    let parameter = |(index, &ty): (usize, &Type)| {
        let named = function.equations.iter().find_map(|equation| match equation.patterns.get(index)?.kind {
            ExpressionKind::Name(name) if name.text != "_" => Some(name.text),
            _ => None,
        });
        Variable { name: named.unwrap_or(if ty == Type::Vector { "v" } else { "x" }).to_owned(), ty }
    };
    let locals: Vec<Variable> = function.parameters.iter().enumerate().map(parameter).collect();
    Frame { name: function.name.text.to_owned(), span: function.name.span, parameter_count: locals.len(), locals }
}

/// Whether every pattern is a vector of `count` plain names, with or without a rest.
fn all_have_shape(equation: &Equation, count: usize, has_rest: bool) -> bool {
    let is_name = |pattern: &Expression| matches!(pattern.kind, ExpressionKind::Name(_));
    equation.patterns.iter().all(|pattern| match &pattern.kind {
        ExpressionKind::Vector(heads, rest) => {
            heads.len() == count
                && heads.iter().all(is_name)
                && rest.as_deref().map(is_name) == has_rest.then_some(true)
        }
        _ => false,
    })
}

impl<'a> Checker<'a> {
    pub(super) fn check_function(&mut self, function: &'a Function<'a>, routine: RoutineId) {
        let mut lowered = Vec::new();
        for equation in &function.equations {
            let result = self.check_equation(function, equation);
            lowered.extend(self.record_error(result));
        }
        if let ([first, second], [(_, a), (_, b)]) = (&function.equations[..], &lowered[..]) {
            let orders = [(first, second, a, b, 0), (first, second, a, b, 1), (second, first, b, a, 0)];
            let fold = orders.into_iter().find(|&(base, step, _, _, base_length)| {
                all_have_shape(base, base_length, false) && all_have_shape(step, 1, true)
            });
            self.folds.extend(fold.map(|(_, _, base, step, base_length)| VectorFold {
                routine,
                base_length,
                base: base.clone(),
                step: step.clone(),
            }));
        }
        let no_result = Expr::new(Op::NoResult(routine), [], function.result, function.name.span);
        let value = lowered.into_iter().rfold(no_result, |rest, (is_match, value)| is_match.select(value, rest));
        self.program.routines[routine].body = Body::Value(value);
    }

    /// Returns the condition under which `equation` matches, and its value.
    fn check_equation(&mut self, function: &Function, equation: &'a Equation<'a>) -> DiagnosticResult<(Expr, Expr)> {
        self.scope = Scope::default();
        check_argument_count(function.name.text, &function.parameters, equation.patterns.len(), equation.span)?;
        let mut tests = Vec::new();
        for (slot, (pattern, &ty)) in equation.patterns.iter().zip(&function.parameters).enumerate() {
            self.check_pattern(pattern, Expr::new(Op::Local(slot), [], ty, pattern.span), &mut tests)?;
        }
        Ok((build_conjunction(tests, equation.span)?, self.lower_with_type(&equation.value, function.result)?))
    }

    /// Binds the names in `pattern` to parts of `value`, and adds the conditions for a match to `tests`.
    pub(super) fn check_pattern(
        &mut self,
        pattern: &'a Expression<'a>,
        value: Expr,
        tests: &mut Vec<Expr>,
    ) -> DiagnosticResult<()> {
        let span = pattern.span;
        let integer = |number: usize| Expr::constant(number as f64, Type::Int, span);
        match &pattern.kind {
            ExpressionKind::Name(Name { text: "_", .. }) => {}
            ExpressionKind::Name(name) => match self.scope.symbols.get(name.text) {
                Some(Symbol::Value { value: previous, .. })
                    if previous.ty != Type::Vector && value.ty != Type::Vector =>
                {
                    tests.push(lower_comparison(Binary::Equal, previous.clone(), value)?);
                }
                _ => self.declare_local(*name, value, false),
            },
            ExpressionKind::Vector(heads, rest) if value.ty == Type::Vector => {
                let operator = if rest.is_some() { Binary::LessOrEqual } else { Binary::Equal };
                tests.push(
                    integer(heads.len()).binary(operator, Expr::new(Op::Length, [value.clone()], Type::Nat, span)),
                );
                for (index, head) in heads.iter().enumerate() {
                    self.check_pattern(
                        head,
                        Expr::new(Op::Item, [value.clone(), integer(index)], Type::Real, span),
                        tests,
                    )?;
                }
                if let Some(rest) = rest {
                    self.check_pattern(rest, Expr::new(Op::Rest(heads.len()), [value], Type::Vector, span), tests)?;
                }
            }
            ExpressionKind::Literal(..) | ExpressionKind::Prefix("-", _) if value.ty != Type::Vector => {
                tests.push(lower_comparison(Binary::Equal, value, self.lower_expression(pattern)?)?);
            }
            _ => {
                let hint = "a name or `_` matches anything, a number matches itself, and `<>`, `<x>` and `<x:xs>` match vectors";
                return fail_at(span, format!("this is not a pattern for {}", value.ty), hint);
            }
        }
        Ok(())
    }
}

pub fn build_conjunction(tests: Vec<Expr>, span: crate::diagnostic::Span) -> DiagnosticResult<Expr> {
    if tests.len() > crate::limits::MAX_NESTING {
        return fail_at(
            span,
            "these patterns make too many tests",
            "match a whole vector, and take its elements by index",
        );
    }
    Ok(tests.into_iter().fold(Expr::from_bool(true, span), Expr::and))
}
