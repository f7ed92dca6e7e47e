//! Code that can be called: routines, and the sweeps that run over a layer.

use super::expressions::{Expr, Reduction};
use super::ids::{FieldId, LayerId, PortId, RoutineId, Slot};
use super::statements::Stmt;
use super::types::{Type, Variable};
use crate::diagnostic::Span;

/// The name, parameters and locals of a routine or a sweep.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frame {
    pub name: String,
    pub span: Span,
    /// The number of leading `locals` that are parameters.
    pub parameter_count: usize,
    pub locals: Vec<Variable>,
}

impl Frame {
    pub fn parameters(&self) -> &[Variable] {
        &self.locals[..self.parameter_count]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RoutineKind {
    /// A pure function.
    Function,
    /// A procedure of the network.
    Method,
    /// The constructor, a part of the run script, or the reader of an input vector.
    Internal,
}

#[derive(Clone, Debug)]
pub(crate) struct Routine {
    pub frame: Frame,
    pub kind: RoutineKind,
    pub result: Option<Type>,
    pub body: Body,
    /// What the function computes, if it is a well-known reduction of vectors of one length.
    pub reduction: Option<Reduction>,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Statements(Vec<Stmt>),
    Value(Expr),
    /// Recursion over a vector. While `condition` holds, the arguments are pushed and replaced by `next_arguments`.
    /// Then `value` is computed for each set of arguments in reverse order, with the previous result in the local
    /// `inner`.
    Loop {
        condition: Expr,
        next_arguments: Vec<Expr>,
        inner: Slot,
        value: Expr,
    },
}

/// A unit procedure, for one layer.
#[derive(Clone, Debug)]
pub(crate) struct Sweep {
    pub frame: Frame,
    pub layer: LayerId,
    /// The input vectors that are sampled before the first step.
    pub inputs: Vec<FieldId>,
    /// The steps, each with the span of the statement that it was made from.
    pub steps: Vec<(SweepStep, Span)>,
}

/// An operation on a whole layer.
#[derive(Clone, Debug)]
pub(crate) enum SweepStep {
    /// A scalar of each unit, from scalars alone, by operations that cannot fail.
    Map { target: FieldId, value: Expr },
    /// A scalar of each unit, from one or two vectors of one port.
    Reduce { target: FieldId, reduction: Reduction, rows: [FieldId; 2] },
    /// The sum of an input that only other layers send to, which need not be sampled first.
    SumSignals { target: FieldId, input: FieldId },
    /// A vector of each unit, from another of the same port and the scalars `scale` and `factor` (1 if absent).
    Update { target: FieldId, rule: UpdateRule, source: FieldId, scale: FieldId, factor: Option<FieldId> },
    /// Any arithmetic on the elements of a port's vectors. It gives one of those vectors, or, with a reduction of
    /// one vector, a scalar of each unit.
    MapRows { target: FieldId, reduction: Option<Reduction>, port: PortId, value: Expr },
    /// Anything else, unit by unit; only where `guard` is true, if there is one.
    EachUnit { guard: Option<FieldId>, body: Vec<Stmt> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UpdateRule {
    /// `target = scale * source`
    Scale,
    /// `target = factor * target + scale * source`
    Add,
    /// `target = target + scale * (source - factor * target)`
    Approach,
}

/// A function of vectors with one equation for the base case and one for `<x:xs>`.
pub(crate) struct VectorFold {
    pub routine: RoutineId,
    /// The vectors' length in the base case: 0 or 1.
    pub base_length: usize,
    pub base: Expr,
    pub step: Expr,
}
