//! The lexer, the parsers and the syntax trees of networks and run scripts.

mod declarations;
mod expressions;
pub mod interface;
mod lexer;
mod parser;
pub mod script;
mod statements;
mod tree;

pub use declarations::parse_file;
pub use tree::{
    Clause, Equation, Expression, ExpressionKind, File, Function, LayerGroup, Name, Network, Parameter, Procedure,
    Relation, Statement, StatementSyntax, Unit, VariableGroup,
};
