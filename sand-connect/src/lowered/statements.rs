//! Statements, and their traversals.

use super::expressions::Expr;
use super::ids::{LayerId, PortId, Slot};
use crate::diagnostic::Span;

#[derive(Clone, Debug)]
pub(crate) struct Stmt {
    pub kind: StatementKind,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(crate) enum StatementKind {
    /// The target, then the value. The target is a variable, a member, or an [`Op::Item`](super::Op::Item) of one. The
    /// value is computed first.
    Assign(Expr, Expr),
    Evaluate(Expr),
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    While(Expr, Vec<Stmt>),
    For {
        counter: Slot,
        bounds: [Expr; 2],
        is_down: bool,
        body: Vec<Stmt>,
    },
    Break,
    Return(Option<Expr>),
    /// The body of an inlined procedure, which a `Return` leaves.
    Inlined(Vec<Stmt>),
    /// Runs a sweep over its whole layer, or over one unit.
    Sweep {
        sweep: usize,
        unit: Option<Expr>,
        args: Vec<Expr>,
    },
    Wire {
        connect: bool,
        ends: [Endpoint; 2],
        condition: Expr,
    },
    Allocate(LayerId, Vec<Expr>),
}

/// One side of a `connect` or `disconnect`.
#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    pub port: PortId,
    pub unit: Option<Expr>,
    /// Holds the unit's number while the condition is evaluated.
    pub slot: Slot,
}

impl Stmt {
    /// Iterates over the statements of `block` and their nested statements.
    pub fn walk_statements(block: &[Self]) -> impl Iterator<Item = &Self> {
        let mut pending: Vec<&Self> = block.iter().rev().collect();
        std::iter::from_fn(move || {
            pending.pop().inspect(|stmt| match &stmt.kind {
                StatementKind::If(_, if_true, if_false) => pending.extend(if_true.iter().chain(if_false).rev()),
                StatementKind::While(_, body) | StatementKind::For { body, .. } | StatementKind::Inlined(body) => {
                    pending.extend(body.iter().rev())
                }
                _ => {}
            })
        })
    }

    /// The statement's own expressions, without those of statements inside it.
    pub fn expressions(&self) -> Vec<&Expr> {
        match &self.kind {
            StatementKind::Assign(target, value) => vec![target, value],
            StatementKind::Evaluate(expr)
            | StatementKind::If(expr, ..)
            | StatementKind::While(expr, _)
            | StatementKind::Return(Some(expr)) => vec![expr],
            StatementKind::For { bounds, .. } => bounds.iter().collect(),
            StatementKind::Sweep { unit, args, .. } => unit.iter().chain(args).collect(),
            StatementKind::Wire { ends, condition, .. } => {
                ends.iter().flat_map(|end| &end.unit).chain([condition]).collect()
            }
            StatementKind::Allocate(_, extents) => extents.iter().collect(),
            StatementKind::Break | StatementKind::Return(None) | StatementKind::Inlined(_) => Vec::new(),
        }
    }

    /// Every expression node in `block`.
    pub fn walk_expressions(block: &[Self]) -> impl Iterator<Item = &Expr> {
        Self::walk_statements(block).flat_map(Self::expressions).flat_map(Expr::nodes)
    }
}
