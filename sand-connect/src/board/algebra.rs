//! Rewrites a unit's expression as an affine function, or a power, of its one symbol.

use sand_net::{Binary, Unary};

use crate::lowered::{Expr, Op, Type};

pub fn is_symbol(node: &Expr) -> bool {
    matches!(node.op, Op::Local(_))
}

fn is_symbol_free(expr: &Expr) -> bool {
    !expr.nodes().any(is_symbol)
}

fn fold_binary(operator: Binary, a: Expr, b: Expr) -> Expr {
    match (operator, a.op, b.op) {
        (_, Op::Const(x), Op::Const(y)) => Expr::constant(operator.evaluate(x, y), Type::Real, a.span),
        (Binary::Mul, Op::Const(1.0), _) | (Binary::Add, Op::Const(0.0), _) | (Binary::Mul, _, Op::Const(0.0)) => b,
        (Binary::Mul | Binary::Div, Op::Const(0.0), _) => a,
        (Binary::Mul | Binary::Div, _, Op::Const(1.0)) | (Binary::Add | Binary::Sub, _, Op::Const(0.0)) => a,
        _ => a.binary(operator, b),
    }
}

/// `(scale, offset)` if `expr` is `scale * symbol + offset`.
pub fn match_affine(expr: &Expr) -> Option<(Expr, Expr)> {
    let constant = |value| Expr::constant(value, Type::Real, expr.span);
    let both = |operator, (scale, offset): (Expr, Expr), by: &Expr| {
        (fold_binary(operator, scale, by.clone()), fold_binary(operator, offset, by.clone()))
    };
    match (expr.op, &expr.args[..]) {
        (Op::Local(_), _) => Some((constant(1.0), constant(0.0))),
        _ if is_symbol_free(expr) => Some((constant(0.0), expr.clone())),
        (Op::Binary(operator @ (Binary::Add | Binary::Sub)), [a, b]) => {
            let a = match_affine(a)?;
            let b = match_affine(b)?;
            Some((fold_binary(operator, a.0, b.0), fold_binary(operator, a.1, b.1)))
        }
        (Op::Binary(operator @ (Binary::Mul | Binary::Div)), [a, b]) if is_symbol_free(b) => {
            Some(both(operator, match_affine(a)?, b))
        }
        (Op::Binary(Binary::Mul), [a, b]) if is_symbol_free(a) => Some(both(Binary::Mul, match_affine(b)?, a)),
        _ => None,
    }
}

/// `(factor, exponent)` if `expr` is `factor * symbol ^ exponent`, for a symbol that is not negative.
pub fn match_power(expr: &Expr) -> Option<(Expr, f64)> {
    match (expr.op, &expr.args[..]) {
        (Op::Local(_), _) => Some((Expr::constant(1.0, Type::Real, expr.span), 1.0)),
        _ if is_symbol_free(expr) => Some((expr.clone(), 0.0)),
        (Op::Unary(Unary::Sqrt), [root]) => match_power(root).map(|(factor, exponent)| {
            (fold_binary(Binary::Pow, factor, Expr::constant(0.5, Type::Real, expr.span)), exponent / 2.0)
        }),
        (Op::Binary(operator @ (Binary::Mul | Binary::Div)), [a, b]) => {
            let a = match_power(a)?;
            let b = match_power(b)?;
            Some((fold_binary(operator, a.0, b.0), if operator == Binary::Mul { a.1 + b.1 } else { a.1 - b.1 }))
        }
        _ => None,
    }
}

/// `(scale, bias, activation)` if `expr` is `activation(scale * symbol + bias)` with one activation for all units.
pub fn match_neuron(expr: &Expr) -> Option<(Expr, Expr, Expr)> {
    // Innermost first, so that the activation keeps the shape in which it was written.
    let candidates: Vec<&Expr> = expr.nodes().filter(|node| !is_symbol_free(node)).collect();
    let split = |sum: &Expr| {
        let (scale, bias) = match_affine(sum)?;
        let remaining = expr.rewrite(&|node| (node == sum).then(|| Expr::new(Op::Join, [], Type::Real, node.span)));
        let is_per_unit = |node: &Expr| matches!(node.op, Op::Local(_) | Op::Own(_) | Op::Index);
        let argument = |node: &Expr| (node.op == Op::Join).then(|| Expr { op: Op::Local(0), ..node.clone() });
        (!remaining.nodes().any(is_per_unit)).then(|| (scale, bias, remaining.rewrite(&argument)))
    };
    // An expression that is affine as a whole needs no activation.
    split(expr).or_else(|| candidates.into_iter().rev().find_map(split))
}
