//! Inlines a unit procedure's local vectors where they are used, so that no unit has to store them.

use crate::lowered::{Expr, Field, Op, PortId, Role, StatementKind, Stmt, Storage, Type};

/// The maximum number of nodes in an inlined value, and of statements in a procedure that is searched.
const MAX_INLINED_NODES: usize = 64;

/// Whether `value` is arithmetic that cannot fail, on scalars and the vectors of one port.
pub fn is_infallible_row_arithmetic(value: &Expr, fields: &[Field]) -> bool {
    let mut port: Option<PortId> = None;
    let mut is_safe = |node: &Expr| match node.op {
        Op::Own(field) => match fields[field].storage() {
            Storage::Column => true,
            Storage::Rows(current) => *port.get_or_insert(current) == current,
            Storage::Vectors => false,
        },
        Op::Const(_) | Op::Local(_) | Op::Global(_) => node.ty != Type::Vector,
        Op::Unary(_) | Op::Binary(_) | Op::Convert => !node.ty.is_integer(),
        Op::Join => node.args.is_empty() && value.op == Op::Join,
        _ => false,
    };
    value.nodes().nth(MAX_INLINED_NODES).is_none() && value.nodes().all(&mut is_safe)
}

/// The statements up to the last use of `local`, with `value` in its place; `None` if that could change their meaning.
fn substitute_local(local: &Expr, value: &Expr, after: &[Stmt]) -> Option<Vec<Stmt>> {
    let mut changed = Vec::new();
    let mut is_stale = false;
    for stmt in after {
        let current = std::slice::from_ref(stmt);
        let mut act = stmt.kind.clone();
        match &mut act {
            StatementKind::Assign(target, to) if target == local || !target.contains_op(local.op) => {
                if to.contains_op(local.op) && (is_stale || to.nodes().nth(MAX_INLINED_NODES).is_some()) {
                    return None;
                }
                *to = to.rewrite(&|node| (node == local).then(|| value.clone()));
            }
            _ if Stmt::walk_expressions(current).any(|node| node == local) => return None,
            _ => {}
        }
        changed.push(Stmt { kind: act, span: stmt.span });
        // A number that is assigned to a vector fills it, and so needs its length.
        if let StatementKind::Assign(target, to) = &stmt.kind
            && target == local
        {
            return (to.ty == Type::Vector).then_some(changed);
        }
        is_stale |= Stmt::walk_statements(current).any(|inner| {
            matches!(&inner.kind, StatementKind::Assign(target, _) if target.nodes().any(|to| matches!(to.op, Op::Own(_)) && value.contains_op(to.op)))
        });
    }
    Some(changed)
}

pub fn inline_local_vectors(mut body: Vec<Stmt>, fields: &[Field]) -> Vec<Stmt> {
    if body.len() > MAX_INLINED_NODES {
        return body;
    }
    let is_local_vector = |field: usize| fields[field].role == Role::Scratch && fields[field].ty == Type::Vector;
    let mut index = 0;
    while let Some(stmt) = body.get(index) {
        if let StatementKind::Assign(local @ Expr { op: Op::Own(field), .. }, value) = &stmt.kind
            && is_local_vector(*field)
            && value.ty == Type::Vector
            && is_infallible_row_arithmetic(value, fields)
            && let Some(changed) = substitute_local(local, value, &body[index + 1..])
        {
            body.splice(index..=index + changed.len(), changed);
        } else {
            index += 1;
        }
    }
    body
}
