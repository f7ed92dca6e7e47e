//! The predefined functions and values. A user's own definition of the same name hides one.

use sand_net::{Binary, Unary};

use super::checker::{Checker, ScopeKind};
use super::expressions::{check_argument_count, coerce, coerce_to_real_or_vector, lower_arithmetic};
use super::symbols::{Symbol, UnitSelector};
use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::lowered::Type::{Int, Nat, Real, Vector};
use crate::lowered::{Expr, Op, Reduction, Type, UNARY_NAMES};
use crate::syntax::{Expression, ExpressionKind, Name};

/// The functions with fixed signatures. Overloads are distinguished by their argument count.
const FIXED_SIGNATURES: [(&str, &[Type], Type, Op); 16] = [
    ("sum", &[Vector], Real, Op::Reduce(Reduction::Sum)),
    ("min", &[Vector], Real, Op::Reduce(Reduction::Min)),
    ("max", &[Vector], Real, Op::Reduce(Reduction::Max)),
    ("argmin", &[Vector], Nat, Op::Reduce(Reduction::ArgMin)),
    ("argmax", &[Vector], Nat, Op::Reduce(Reduction::ArgMax)),
    ("squared_distance", &[Vector, Vector], Real, Op::Reduce(Reduction::SquaredDistance)),
    ("length", &[Vector], Nat, Op::Length),
    ("fill", &[Nat, Real], Vector, Op::Fill),
    ("slice", &[Vector, Nat, Nat], Vector, Op::Slice),
    ("join", &[Vector, Vector], Vector, Op::Join),
    ("int", &[Real], Int, Op::Convert),
    ("real", &[Real], Real, Op::Convert),
    ("uniform", &[Real, Real], Real, Op::Uniform),
    ("uniform", &[Real, Real, Nat], Vector, Op::Uniform),
    ("normal", &[Real, Real], Real, Op::Normal),
    ("normal", &[Real, Real, Nat], Vector, Op::Normal),
];

const BINARY_FUNCTIONS: [(&str, Binary); 3] = [("min", Binary::Min), ("max", Binary::Max), ("pow", Binary::Pow)];

pub fn list_builtin_names() -> impl Iterator<Item = &'static str> {
    UNARY_NAMES
        .iter()
        .map(|entry| entry.0)
        .chain(FIXED_SIGNATURES.iter().map(|entry| entry.0))
        .chain(["pow", "pi", "index"])
}

fn lower_unary(function: Unary, operand: Expr, span: Span) -> DiagnosticResult<Expr> {
    let was_integer = operand.ty.is_integer();
    let operand = coerce_to_real_or_vector(operand)?;
    let ty = operand.ty;
    let value = Expr::new(Op::Unary(function), [operand], ty, span);
    let rounds = matches!(function, Unary::Floor | Unary::Ceil | Unary::Round);
    let is_integer = ty == Real && (rounds || (was_integer && function == Unary::Abs));
    Ok(if is_integer { Expr::new(Op::Convert, [value], Int, span) } else { value })
}

impl<'a> Checker<'a> {
    pub(super) fn lower_builtin_value(&mut self, name: Name) -> DiagnosticResult<Expr> {
        match (name.text, self.scope.kind) {
            ("pi", _) => Ok(Expr::constant(std::f64::consts::PI, Real, name.span)),
            ("index", ScopeKind::Unit(_)) => Ok(Expr::new(Op::Index, [], Nat, name.span)),
            ("index", _) => fail_at(name.span, "only a unit has an `index`", "use it in a unit's procedure"),
            (text, _) if list_builtin_names().any(|known| known == text) => {
                fail_at(name.span, "this is a function, not a value", format!("call it, as in `{text}(...)`"))
            }
            _ => self.fail_undeclared(name),
        }
    }

    pub(super) fn lower_builtin_call(
        &mut self,
        name: Name<'a>,
        arguments: &'a [Expression<'a>],
        span: Span,
    ) -> DiagnosticResult<Expr> {
        if let Some(&(_, function)) = UNARY_NAMES.iter().find(|entry| entry.0 == name.text) {
            check_argument_count(name.text, &[Real], arguments.len(), span)?;
            return lower_unary(function, self.lower_expression(&arguments[0])?, span);
        }
        if let Some(&(_, operator)) = BINARY_FUNCTIONS.iter().find(|entry| entry.0 == name.text)
            && (arguments.len() > 1 || operator == Binary::Pow)
        {
            check_argument_count(name.text, &[Real, Real], arguments.len(), span)?;
            return lower_arithmetic(
                operator,
                self.lower_expression(&arguments[0])?,
                self.lower_expression(&arguments[1])?,
                span,
            );
        }
        match (name.text, arguments) {
            ("index", [axis]) => return self.lower_coordinate(name, axis, span),
            ("length", [argument]) => {
                return Ok(match self.resolve_path(argument)? {
                    (Symbol::Layer(layer), UnitSelector::All) => Expr::new(Op::Units(layer), [], Nat, span),
                    (symbol, selector) => Expr::new(
                        Op::Length,
                        [coerce(self.lower_read(symbol, selector, argument.span)?, Vector)?],
                        Nat,
                        span,
                    ),
                });
            }
            _ => {}
        }
        let named = FIXED_SIGNATURES.iter().filter(|entry| entry.0 == name.text);
        let Some(&(_, types, ty, op)) = named.min_by_key(|entry| entry.1.len().abs_diff(arguments.len())) else {
            return match self.list_symbols(name.text).next() {
                Some(symbol) => {
                    let message = format!("`{}` is {}, not a function", name.text, symbol.describe());
                    fail_at(name.span, message, "write a product with `*` and an element with `[k]`")
                }
                None => self.fail_undeclared(name),
            };
        };
        if matches!(op, Op::Uniform | Op::Normal) && !self.scope.allows_random {
            return fail_at(span, "no random number can be drawn here", "draw it in a procedure, and pass it on");
        }
        Ok(Expr::new(op, self.lower_arguments(name.text, types, arguments, span)?, ty, span))
    }

    fn lower_coordinate(&mut self, name: Name, axis: &Expression, span: Span) -> DiagnosticResult<Expr> {
        let index = self.lower_builtin_value(name)?;
        match (self.scope.kind, &axis.kind) {
            (ScopeKind::Unit(layer), &ExpressionKind::Literal(axis, Int))
                if (axis as usize) < self.program.layers[layer].rank =>
            {
                Ok(Expr::new(Op::Coordinate(layer, axis as usize), [index], Nat, span))
            }
            _ => {
                let hint = "write a number: `index(0)` is the row and `index(1)` the column of an `array[r, c]`";
                fail_at(axis.span, "this is not a dimension of the unit's layer", hint)
            }
        }
    }
}
