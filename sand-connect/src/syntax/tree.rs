//! The syntax tree of a network's source.

use crate::diagnostic::Span;
use crate::lowered::{Role, Type};

#[derive(Clone, Copy, Debug)]
pub struct Name<'a> {
    pub text: &'a str,
    pub span: Span,
}

#[derive(Debug)]
pub struct Expression<'a> {
    pub kind: ExpressionKind<'a>,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExpressionKind<'a> {
    Literal(f64, Type),
    Name(Name<'a>),
    Member(Box<Expression<'a>>, Name<'a>),
    Index(Box<Expression<'a>>, Vec<Expression<'a>>),
    Call(Box<Expression<'a>>, Vec<Expression<'a>>),
    Prefix(&'a str, Box<Expression<'a>>),
    Infix(Name<'a>, Box<[Expression<'a>; 2]>),
    If(Box<[Expression<'a>; 3]>),
    /// `<a, b : rest>`
    Vector(Vec<Expression<'a>>, Option<Box<Expression<'a>>>),
}

#[derive(Debug)]
pub struct Statement<'a> {
    pub kind: StatementSyntax<'a>,
    pub span: Span,
}

#[derive(Debug)]
pub enum StatementSyntax<'a> {
    Assign(Expression<'a>, Expression<'a>),
    Call(Expression<'a>),
    If(Expression<'a>, Vec<Statement<'a>>, Vec<Statement<'a>>),
    While(Expression<'a>, Vec<Statement<'a>>),
    For { counter: Name<'a>, bounds: [Expression<'a>; 2], is_down: bool, body: Vec<Statement<'a>> },
    Break,
    Return(Option<Expression<'a>>),
    Wire { connect: bool, ends: [Expression<'a>; 2], relation: Option<Expression<'a>> },
}

/// Names that are declared together.
#[derive(Debug)]
pub struct VariableGroup<'a> {
    pub names: Vec<Name<'a>>,
    pub role: Role,
    pub ty: Type,
    pub length: Option<Expression<'a>>,
    pub initial: Option<Expression<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter<'a> {
    pub name: Name<'a>,
    pub ty: Type,
    /// `rt` for a unit type, `var` for a procedure.
    pub has_modifier: bool,
}

#[derive(Debug)]
pub struct Procedure<'a> {
    pub name: Name<'a>,
    pub parameters: Vec<Parameter<'a>>,
    pub result: Option<Type>,
    pub variables: Vec<VariableGroup<'a>>,
    pub body: Vec<Statement<'a>>,
}

#[derive(Debug)]
pub struct Function<'a> {
    pub name: Name<'a>,
    pub parameters: Vec<Type>,
    pub result: Type,
    pub equations: Vec<Equation<'a>>,
}

/// Patterns are parsed as expressions.
#[derive(Debug)]
pub struct Equation<'a> {
    pub span: Span,
    pub patterns: Vec<Expression<'a>>,
    pub value: Expression<'a>,
}

#[derive(Debug)]
pub struct Relation<'a> {
    pub name: Name<'a>,
    pub parameters: Vec<Parameter<'a>>,
    pub clauses: Vec<Clause<'a>>,
}

#[derive(Debug)]
pub struct Clause<'a> {
    /// One pattern for the unit's number, or one for each of its coordinates.
    pub sides: [Vec<Expression<'a>>; 2],
    pub condition: Option<Expression<'a>>,
}

#[derive(Debug)]
pub struct Unit<'a> {
    pub name: Name<'a>,
    pub parameters: Vec<Parameter<'a>>,
    /// In their order, with the name of the port that holds them.
    pub members: Vec<(Option<Name<'a>>, Vec<VariableGroup<'a>>)>,
    pub procedures: Vec<Procedure<'a>>,
}

#[derive(Debug)]
pub struct LayerGroup<'a> {
    pub names: Vec<Name<'a>>,
    pub extents: Vec<Expression<'a>>,
    pub unit: Name<'a>,
    pub arguments: Vec<Expression<'a>>,
}

#[derive(Debug)]
pub struct Network<'a> {
    pub name: Name<'a>,
    pub parameters: Vec<Parameter<'a>>,
    pub variables: Vec<VariableGroup<'a>>,
    pub layers: Vec<LayerGroup<'a>>,
    pub procedures: Vec<Procedure<'a>>,
    pub body: Vec<Statement<'a>>,
}

#[derive(Debug, Default)]
pub struct File<'a> {
    pub functions: Vec<Function<'a>>,
    pub procedures: Vec<Procedure<'a>>,
    pub relations: Vec<Relation<'a>>,
    pub units: Vec<Unit<'a>>,
    pub networks: Vec<Network<'a>>,
    pub end: Span,
}
