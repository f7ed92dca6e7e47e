//! Finds the functions that are sums, extremes, dot products or distances, and makes a loop of any other
//! recursion over a vector.

use sand_net::Binary;

use crate::lowered::{Body, Expr, LoweredProgram, Op, Reduction, Routine, RoutineId, Type, Variable, VectorFold};

/// A function's body with `args` in place of its parameters.
pub fn substitute_arguments(body: &Expr, args: &[Expr]) -> Expr {
    body.rewrite(&|node| if let Op::Local(slot) = node.op { Some(args[slot].clone()) } else { None })
}

/// Returns `expr` with its calls of small helper functions inlined, to `depth` levels.
fn inline_helpers(expr: &Expr, routines: &[Routine], this: RoutineId, depth: usize) -> Expr {
    let is_small = |expr: &Expr| expr.nodes().nth(32).is_none();
    expr.rewrite(&|node| match node.op {
        Op::Call(helper) if helper != this && depth > 0 && is_small(node) => match &routines[helper].body {
            Body::Value(body) if is_small(body) => {
                Some(inline_helpers(&substitute_arguments(body, &node.args), routines, this, depth - 1))
            }
            _ => None,
        },
        _ => None,
    })
}

/// Arithmetic on the first elements of vectors, as arithmetic on the vectors.
fn vectorise_head_term(term: &Expr) -> Option<Expr> {
    match (term.op, &term.args[..]) {
        (Op::Const(_), _) if term.ty == Type::Real => Some(term.clone()),
        (Op::Item, [vector @ Expr { op: Op::Local(_), .. }, Expr { op: Op::Const(0.0), .. }]) => Some(vector.clone()),
        (Op::Unary(_) | Op::Binary(_), args) if term.ty == Type::Real => {
            let args: Vec<Expr> = args.iter().map(vectorise_head_term).collect::<Option<_>>()?;
            let ty = if args.iter().any(|arg| arg.ty == Type::Vector) { Type::Vector } else { Type::Real };
            Some(Expr { args, ty, ..*term })
        }
        _ => None,
    }
}

pub fn recognise_reduction(program: &mut LoweredProgram, fold: &VectorFold) {
    let span = fold.step.span;
    let vectors = program.routines[fold.routine].frame.parameter_count;
    if vectors == 0 {
        return;
    }
    let vector = |slot| Expr::new(Op::Local(slot), [], Type::Vector, span);
    let head = |slot| Expr::new(Op::Item, [vector(slot), Expr::constant(0.0, Type::Int, span)], Type::Real, span);
    let tails: Vec<Expr> =
        (0..vectors).map(|slot| Expr::new(Op::Rest(1), [vector(slot)], Type::Vector, span)).collect();
    let x = head(0);
    let y = head(1);
    let rest = Expr::new(Op::Call(fold.routine), tails, Type::Real, span);
    let step = inline_helpers(&fold.step, &program.routines, fold.routine, 3);
    let is_pair = |args: &[Expr], a: &Expr, b: &Expr| matches!(args, [p, q] if (p, q) == (a, b) || (p, q) == (b, a));
    let is_difference = |expr: &Expr| expr.op == Op::Binary(Binary::Sub) && is_pair(&expr.args, &x, &y);

    let reduction = match (step.op, &step.args[..], vectors) {
        (Op::Binary(Binary::Add), [term, inner] | [inner, term], _) if *inner == rest => {
            let is_base = fold.base_length == 0 && fold.base.op == Op::Const(0.0);
            match (term.op, &term.args[..], vectors) {
                _ if !is_base => return,
                (_, _, 1) if *term == x => Reduction::Sum,
                (Op::Binary(Binary::Mul), factors, 2) if is_pair(factors, &x, &y) => Reduction::Dot,
                (Op::Binary(Binary::Mul), [a, b], 2) if a == b && is_difference(a) => Reduction::SquaredDistance,
                (Op::Binary(Binary::Pow), [a, b], 2) if b.op == Op::Const(2.0) && is_difference(a) => {
                    Reduction::SquaredDistance
                }
                _ => {
                    // Each vector has to take part, so that unequal lengths stay an error.
                    if let Some(terms) =
                        vectorise_head_term(term).filter(|all| (0..vectors).all(|v| all.contains_op(Op::Local(v))))
                    {
                        let sum = Expr::new(Op::Reduce(Reduction::Sum), [terms], Type::Real, span);
                        program.routines[fold.routine].body = Body::Value(sum);
                    }
                    return;
                }
            }
        }
        _ if fold.base_length != 1 || fold.base != x => return,
        (Op::Binary(Binary::Min), args, 1) if is_pair(args, &x, &rest) => Reduction::Min,
        (Op::Binary(Binary::Max), args, 1) if is_pair(args, &x, &rest) => Reduction::Max,
        (Op::If, [test, if_true, _], 1)
            if matches!(test.op, Op::Binary(Binary::Less | Binary::LessOrEqual))
                && is_pair(&test.args, &x, &rest)
                && is_pair(&step.args[1..], &x, &rest) =>
        {
            if *if_true == test.args[0] {
                Reduction::Min
            } else {
                Reduction::Max
            }
        }
        _ => return,
    };
    let routine = &mut program.routines[fold.routine];
    let span = routine.frame.span;
    routine.reduction = Some(reduction);
    routine.body =
        Body::Value(Expr::new(Op::Reduce(reduction), Vec::from_iter((0..vectors).map(vector)), Type::Real, span));
}

/// Rewrites a function that, on any path, calls itself with one set of arguments, always on the rest of one vector.
pub fn convert_to_loop(routine: &mut Routine, id: RoutineId) {
    let Body::Value(body) = &routine.body else { return };
    let calls: Vec<&Expr> = body.nodes().filter(|node| node.op == Op::Call(id)).collect();
    let shortens = |slot: usize| {
        calls
            .iter()
            .all(|call| matches!(call.args[slot].op, Op::Rest(_)) && call.args[slot].args[0].op == Op::Local(slot))
    };
    if calls.is_empty() || body.nodes().nth(2000).is_some() || !(0..routine.frame.parameter_count).any(shortens) {
        return;
    }
    let Some(Some((condition, next))) = analyse_recursive_calls(body, id) else { return };
    let inner = routine.frame.locals.len();
    routine.frame.locals.push(Variable { name: "inner".into(), ty: body.ty });
    let value =
        body.rewrite(&|node| (node.op == Op::Call(id)).then(|| Expr::new(Op::Local(inner), [], node.ty, node.span)));
    routine.body = Body::Loop { condition, next_arguments: next, inner, value };
}

/// When `expr` calls the function, and with which arguments; inside `None` if it never does. `None` if the calls
/// on one path differ, or depend on each other's results.
fn analyse_recursive_calls(expr: &Expr, id: RoutineId) -> Option<Option<(Expr, Vec<Expr>)>> {
    if expr.op == Op::Call(id) {
        let is_nested = expr.args.iter().any(|arg| arg.contains_op(expr.op));
        return (!is_nested).then(|| Some((Expr::from_bool(true, expr.span), expr.args.clone())));
    }
    let mut parts: Vec<_> = expr.args.iter().map(|arg| analyse_recursive_calls(arg, id)).collect::<Option<_>>()?;
    if expr.op == Op::If && parts[0].is_none() {
        let test = || expr.args[0].clone();
        return Some(match (parts[1].take(), parts[2].take()) {
            (None, None) => None,
            (Some((condition, args)), None) => Some((test().and(condition), args)),
            (None, Some((condition, args))) => Some((test().not().and(condition), args)),
            (Some((a_when, a)), Some((b_when, b))) => {
                let args = a.into_iter().zip(b).map(|(a, b)| if a == b { a } else { test().select(a, b) });
                Some((test().select(a_when, b_when), args.collect()))
            }
        });
    }
    // A condition that may skip its own call leaves it open whether a branch makes one.
    if expr.op == Op::If && parts[0].as_ref().is_some_and(|(condition, _)| condition.op != Op::Const(1.0)) {
        return None;
    }
    let mut calling = parts.into_iter().flatten();
    let Some(first) = calling.next() else { return Some(None) };
    calling
        .try_fold(first, |(condition, args), (other, others)| (args == others).then(|| (condition.or(other), args)))
        .map(Some)
}
