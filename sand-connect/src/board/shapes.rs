//! Matches a traced procedure against an MLP, an RBF net, a distance layer or a winner search.

use sand_net::{Binary, Unary};

use super::algebra::{is_symbol, match_neuron, match_power};
use super::mapping::{DenseLayer, FullConnection, MappingFailure, NetShape, WeightField};
use super::trace::{Trace, TraceSymbol, fail_mapping};
use crate::diagnostic::Span;
use crate::lowered::{Expr, LayerId, Op, Reduction, Type};

/// Returns the expression with which the epilogue reads the board's outputs.
fn read_outputs(span: Span) -> Expr {
    Expr::new(Op::Local(0), [], Type::Vector, span)
}

fn read_output(index: f64, span: Span) -> Expr {
    Expr::new(Op::Item, [read_outputs(span), Expr::constant(index, Type::Int, span)], Type::Real, span)
}

fn read_winner(span: Span) -> Expr {
    Expr::new(Op::Convert, [read_output(0.0, span)], Type::Nat, span)
}

/// A unit's expression as arithmetic on vectors, with the board's outputs for its symbol.
fn vectorise_expression(expr: &Expr) -> Result<Expr, MappingFailure> {
    let args = || expr.args.iter().map(vectorise_expression).collect::<Result<Vec<_>, _>>();
    match expr.op {
        Op::Local(_) => Ok(read_outputs(expr.span)),
        Op::Own(field) => Ok(Expr::new(Op::All(field), [], Type::Vector, expr.span)),
        _ if !expr.nodes().any(|node| matches!(node.op, Op::Local(_) | Op::Own(_) | Op::Index)) => Ok(expr.clone()),
        Op::Convert => vectorise_expression(&expr.args[0]),
        Op::Unary(_) | Op::Binary(_) => Ok(Expr::new(expr.op, args()?, Type::Vector, expr.span)),
        _ => fail_mapping(expr.span, "after a distance layer, a unit does something other than arithmetic"),
    }
}

/// The shape, and the procedure's result in terms of the board's outputs.
pub fn match_net_shape(trace: &Trace) -> Result<(NetShape, Expr), MappingFailure> {
    let result = &trace.result;
    let span = trace.result.span;
    let columns: Vec<_> = result.nodes().filter(|node| is_symbol(node)).map(|node| trace.get_column(node)).collect();
    let Some(&Some((layer, column))) = columns.first().filter(|first| columns.iter().all(|other| other == *first))
    else {
        return fail_mapping(span, "its result does not come from one signal of one layer");
    };
    if let Some((centres, sign, is_plain)) = trace.match_distance_ranking(column) {
        let nearest = if sign > 0.0 { Reduction::ArgMin } else { Reduction::ArgMax };
        let search = |node: &Expr| match node.op {
            Op::Reduce(_) if !is_symbol(&node.args[0]) => None,
            Op::Reduce(reduction) if reduction == nearest => Some(read_winner(span)),
            Op::Reduce(Reduction::Min) if is_plain => Some(read_output(1.0, span)),
            Op::Call(id) if is_plain && trace.program.routines[id].reduction == Some(Reduction::Min) => {
                is_symbol(&node.args[0]).then(|| read_output(1.0, span))
            }
            _ => None,
        };
        let remaining = result.rewrite(&|node| search(node).map(|_| Expr::from_bool(true, span)));
        if !remaining.nodes().any(is_symbol) {
            return Ok((NetShape::Winner { centres, competitors: None }, result.rewrite(&search)));
        }
    }
    let (shape, values) = match (trace.match_winner_takes_all(layer, column), trace.match_centres(column)) {
        (Some(found), _) => found,
        (None, Some(centres)) => (NetShape::Distances(centres), vectorise_expression(column)?),
        (None, None) => (trace.match_layers(column)?, read_outputs(span)),
    };
    Ok((shape, result.rewrite(&|node| is_symbol(node).then(|| values.clone()))))
}

impl Trace<'_> {
    fn get_symbol(&self, node: &Expr) -> Option<&TraceSymbol> {
        if let Op::Local(symbol) = node.op { self.symbols.get(symbol) } else { None }
    }

    fn get_column(&self, node: &Expr) -> Option<(LayerId, &Expr)> {
        if let TraceSymbol::Column(layer, column) = self.get_symbol(node)? { Some((*layer, column)) } else { None }
    }

    /// The matrix and the signals, if `column` depends on the pattern through one reduction of this kind alone.
    fn match_reduction(&self, column: &Expr, expected: Reduction) -> Option<(WeightField, &Expr)> {
        let mut symbols = column.nodes().filter(|node| is_symbol(node));
        let first = symbols.next()?;
        match *self.get_symbol(first)? {
            TraceSymbol::Reduced { reduction, connection, rows, ref signal } if reduction == expected => {
                symbols.all(|other| other == first).then_some((WeightField { connection, field: rows }, signal))
            }
            _ => None,
        }
    }

    fn match_centres(&self, column: &Expr) -> Option<WeightField> {
        let (centres, signal) = self.match_reduction(column, Reduction::SquaredDistance)?;
        matches!(self.get_symbol(signal)?, TraceSymbol::Pattern).then_some(centres)
    }

    /// If `column` ranks units by their distance from the pattern: the centres, a number that is positive if it
    /// rises with the distance, and whether it is the distance itself.
    fn match_distance_ranking(&self, column: &Expr) -> Option<(WeightField, f64, bool)> {
        let centres = self.match_centres(column)?;
        let (factor, exponent) = match_power(column)?;
        let Op::Const(factor) = factor.op else { return None };
        (factor.is_normal() && exponent > 0.0).then_some((centres, factor, (factor, exponent) == (1.0, 0.5)))
    }

    /// Units that signal one constant if their distance is the least of their layer's, and another if not.
    fn match_winner_takes_all(&self, layer: LayerId, column: &Expr) -> Option<(NetShape, Expr)> {
        let (Op::If, [test, winner_value @ Expr { op: Op::Const(_), .. }, loser_value @ Expr { op: Op::Const(_), .. }]) =
            (column.op, &column.args[..])
        else {
            return None;
        };
        let match_minimum = |distance: &Expr, minimum: &Expr| -> Option<(WeightField, FullConnection)> {
            let (competitors, signal) = self.match_reduction(minimum, Reduction::Min).filter(|_| is_symbol(minimum))?;
            let (centres, sign, _) = self.match_distance_ranking(distance)?;
            (signal == distance && sign > 0.0).then_some((centres, competitors.connection))
        };
        let (centres, competitors) = match (test.op, &test.args[..]) {
            (Op::Binary(Binary::Equal), [a, b]) => match_minimum(a, b).or_else(|| match_minimum(b, a))?,
            (Op::Binary(Binary::LessOrEqual), [distance, minimum]) => match_minimum(distance, minimum)?,
            _ => return None,
        };
        let span = column.span;
        let real = |constant: &Expr| Expr { ty: Type::Real, ..constant.clone() };
        let losers = |count| Expr::new(Op::Fill, [count, real(loser_value)], Type::Vector, span);
        let less = |a, b| Expr::new(Op::Binary(Binary::Sub), [a, b], Type::Int, span);
        let others = less(Expr::new(Op::Units(layer), [], Type::Nat, span), Expr::constant(1.0, Type::Int, span));
        let parts = [losers(read_winner(span)), real(winner_value), losers(less(others, read_winner(span)))];
        Some((
            NetShape::Winner { centres, competitors: Some(competitors) },
            Expr::new(Op::Join, parts, Type::Vector, span),
        ))
    }

    fn match_layers(&self, last: &Expr) -> Result<NetShape, MappingFailure> {
        let mut layers = Vec::new();
        let mut column = last;
        while let Some((weights, signal)) = self.match_reduction(column, Reduction::Dot) {
            let Some((scale, bias, activation)) = match_neuron(column) else {
                return fail_mapping(column.span, "the units of a layer do not share one activation function");
            };
            layers.insert(0, DenseLayer { weights, scale, bias, activation });
            column = signal;
        }
        if matches!(self.get_symbol(column), Some(TraceSymbol::Pattern)) && !layers.is_empty() {
            return Ok(NetShape::Mlp(layers));
        }
        let Some(centres) = self.match_centres(column) else {
            return fail_mapping(
                column.span,
                "this is neither a product with the signals of a layer nor a distance from the pattern",
            );
        };
        let exponent = column.args.first().filter(|_| column.op == Op::Unary(Unary::Exp));
        let Some((rate, 1.0)) = exponent.and_then(match_power) else {
            return fail_mapping(
                column.span,
                "between two layers, the board puts distances only through a Gaussian, `exp(-d*d/(w*w))`",
            );
        };
        match <[DenseLayer; 1]>::try_from(layers) {
            Ok([output]) if is_symbol(&output.activation) => {
                Ok(NetShape::Rbf { centres, rate, output: Box::new(output) })
            }
            _ => fail_mapping(last.span, "the board follows Gaussian units with exactly one layer, of linear outputs"),
        }
    }
}
