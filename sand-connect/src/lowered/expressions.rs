//! Typed expressions, with their constructors and traversals.

use sand_net::{Binary, Unary};

use super::ids::{FieldId, LayerId, RoutineId, Slot};
use super::types::Type;
use crate::diagnostic::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reduction {
    Sum,
    Min,
    Max,
    ArgMin,
    ArgMax,
    Dot,
    SquaredDistance,
}

impl Reduction {
    /// Whether it needs at least one element.
    pub fn is_extremum(self) -> bool {
        matches!(self, Self::Min | Self::Max | Self::ArgMin | Self::ArgMax)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Op {
    Const(f64),
    Local(Slot),
    Global(usize),
    /// A member of the unit that is running.
    Own(FieldId),
    /// In a [`SweepStep::MapRows`](super::SweepStep::MapRows): the current element of one of the running unit's rows.
    Element(FieldId),
    /// A member of the unit whose number is the argument.
    Of(FieldId),
    /// A member of all units, as one vector.
    All(FieldId),
    /// The number of the unit that is running.
    Index,
    /// The number of the unit at the arguments, which are checked.
    UnitAt(LayerId),
    /// One coordinate of the unit whose number is the argument.
    Coordinate(LayerId, usize),
    Units(LayerId),
    /// On a vector, element by element.
    Unary(Unary),
    /// A scalar operand is broadcast over a vector. An integer result is checked for overflow.
    Binary(Binary),
    Quotient,
    Remainder,
    /// Converts to the expression's type. A conversion to an integer truncates, and checks the range.
    Convert,
    If,
    Reduce(Reduction),
    Length,
    /// The index, which is the second argument, is evaluated first.
    Item,
    /// A vector without its first elements, which a pattern has shown to exist.
    Rest(usize),
    Slice,
    Fill,
    /// The concatenation of scalars and vectors.
    Join,
    /// Two parameters, then a length if the result is a vector.
    Uniform,
    Normal,
    Call(RoutineId),
    /// A run-time error: no equation of a function matches, or a procedure has ended without a result.
    NoResult(RoutineId),
}

#[derive(Clone, Debug)]
pub(crate) struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub ty: Type,
    pub span: Span,
}

/// Structural equality, which ignores types and spans.
impl PartialEq for Expr {
    fn eq(&self, other: &Self) -> bool {
        self.op == other.op && self.args == other.args
    }
}

impl Expr {
    pub fn new(op: Op, args: impl Into<Vec<Expr>>, ty: Type, span: Span) -> Self {
        Self { op, args: args.into(), ty, span }
    }

    pub fn constant(value: f64, ty: Type, span: Span) -> Self {
        Self::new(Op::Const(value), [], ty, span)
    }

    pub fn from_bool(value: bool, span: Span) -> Self {
        Self::constant(value.into(), Type::Bool, span)
    }

    /// An operation on two scalars, with a real or a bool as its result.
    pub fn binary(self, operator: Binary, other: Self) -> Self {
        let ty = if operator.is_comparison() { Type::Bool } else { Type::Real };
        let span = self.span;
        Self::new(Op::Binary(operator), [self, other], ty, span)
    }

    /// Returns `if self then if_true else if_false`, with a constant condition folded away.
    pub fn select(self, if_true: Self, if_false: Self) -> Self {
        let ty = if_true.ty;
        let span = self.span;
        match (self.op, if_true.op, if_false.op) {
            (Op::Const(0.0), ..) => if_false,
            (Op::Const(_), ..) => if_true,
            (_, Op::Const(1.0), Op::Const(0.0)) if ty == Type::Bool => self,
            _ => Self::new(Op::If, [self, if_true, if_false], ty, span),
        }
    }

    pub fn and(self, other: Self) -> Self {
        let never = Self::from_bool(false, self.span);
        self.select(other, never)
    }

    pub fn or(self, other: Self) -> Self {
        let always = Self::from_bool(true, self.span);
        self.select(always, other)
    }

    pub fn not(self) -> Self {
        let span = self.span;
        self.select(Self::from_bool(false, span), Self::from_bool(true, span))
    }

    /// Iterates over this expression and its subexpressions in pre-order.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.args.iter().rev())))
    }

    pub fn contains_op(&self, op: Op) -> bool {
        self.nodes().any(|node| node.op == op)
    }

    /// Returns a copy in which each outermost subexpression for which `replace` returns a value is replaced by it.
    pub fn rewrite(&self, replace: &impl Fn(&Self) -> Option<Self>) -> Self {
        let args = || self.args.iter().map(|arg| arg.rewrite(replace)).collect();
        replace(self).unwrap_or_else(|| Self { args: args(), ..*self })
    }
}

/// The functions of one number, by the names that CONNECT gives them.
pub(crate) const UNARY_NAMES: [(&str, Unary); 20] = [
    ("abs", Unary::Abs),
    ("sign", Unary::Sign),
    ("floor", Unary::Floor),
    ("ceil", Unary::Ceil),
    ("round", Unary::Round),
    ("sqrt", Unary::Sqrt),
    ("exp", Unary::Exp),
    ("log", Unary::Log),
    ("erf", Unary::Erf),
    ("sigmoid", Unary::Sigmoid),
    ("softplus", Unary::Softplus),
    ("sin", Unary::Sin),
    ("cos", Unary::Cos),
    ("tan", Unary::Tan),
    ("asin", Unary::Asin),
    ("acos", Unary::Acos),
    ("atan", Unary::Atan),
    ("sinh", Unary::Sinh),
    ("cosh", Unary::Cosh),
    ("tanh", Unary::Tanh),
];
