//! Symbols, and the tables that map names to them.

use std::collections::HashMap;

use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::lowered::{Expr, FieldId, LayerId, PortId, RoutineId};
use crate::syntax::{Name, Procedure, Relation, Unit};

#[derive(Clone)]
pub enum Symbol<'a> {
    Value {
        value: Expr,
        is_writable: bool,
    },
    Field(FieldId),
    Port(PortId),
    Layer(LayerId),
    Routine(RoutineId),
    /// A procedure of the file that has no result, and is inlined.
    Procedure(&'a Procedure<'a>),
    UnitProcedure(&'a Procedure<'a>, usize),
    Relation(&'a Relation<'a>),
    UnitType(&'a Unit<'a>),
    /// Its declaration has an error.
    Invalid,
}

impl Symbol<'_> {
    pub fn describe(&self) -> &'static str {
        match self {
            Self::Value { .. } | Self::Field(_) | Self::Invalid => "a variable",
            Self::Port(_) => "a port",
            Self::Layer(_) => "a layer",
            Self::Routine(_) => "a function or procedure",
            Self::Procedure(_) | Self::UnitProcedure(..) => "a procedure",
            Self::Relation(_) => "a relation",
            Self::UnitType(_) => "a unit type",
        }
    }

    pub fn is_callable(&self) -> bool {
        matches!(self, Self::Routine(_) | Self::Procedure(_) | Self::UnitProcedure(..))
    }
}

/// The units of a layer to which a path refers.
pub enum UnitSelector {
    Current,
    All,
    Single(Expr),
}

#[derive(Default)]
pub struct SymbolTable<'a>(HashMap<&'a str, (Symbol<'a>, Span)>);

impl<'a> SymbolTable<'a> {
    pub fn declare(&mut self, name: Name<'a>, symbol: Symbol<'a>) -> DiagnosticResult<()> {
        if let Some((previous, span)) = self.0.get(name.text) {
            let hint = format!("it is already {} on line {}; rename one", previous.describe(), span.line);
            return fail_at(name.span, format!("`{}` is declared twice", name.text), hint);
        }
        self.0.insert(name.text, (symbol, name.span));
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Symbol<'a>> {
        self.0.get(name).map(|(symbol, _)| symbol)
    }

    /// Binds `name` to `symbol`, or unbinds it, and returns its previous symbol.
    pub fn replace(&mut self, name: Name<'a>, symbol: Option<Symbol<'a>>) -> Option<Symbol<'a>> {
        let previous = self.0.remove(name.text).map(|(symbol, _)| symbol);
        self.0.extend(symbol.map(|symbol| (name.text, (symbol, name.span))));
        previous
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.0.keys().copied()
    }
}
