//! The checker's state: the program that it builds, the symbol tables and the current scope.

use std::collections::HashMap;

use super::symbols::{Symbol, SymbolTable};
use crate::diagnostic::{DiagnosticResult, RawDiagnostic, Span, fail_at};
use crate::limits;
use crate::lowered::{
    Body, Expr, Frame, LayerId, LoweredProgram, Op, Routine, RoutineId, RoutineKind, Type, Variable, VectorFold,
};
use crate::syntax::{self, Parameter};

#[derive(Default)]
pub struct Checker<'a> {
    pub program: LoweredProgram,
    pub diagnostics: Vec<RawDiagnostic>,
    pub folds: Vec<VectorFold>,
    pub file_symbols: SymbolTable<'a>,
    pub network_symbols: SymbolTable<'a>,
    /// The members of each layer's units.
    pub unit_symbols: Vec<SymbolTable<'a>>,
    /// The routines that read an input vector, by what they return.
    pub input_readers: HashMap<(usize, bool), RoutineId>,
    pub scope: Scope<'a>,
    pub frame: Frame,
    pub node_count: usize,
}

/// The visible names and the permitted operations of the code that is being checked.
#[derive(Default)]
pub struct Scope<'a> {
    pub symbols: SymbolTable<'a>,
    pub kind: ScopeKind,
    /// The layer whose units run the code, and so hold its variables.
    pub executing_layer: Option<LayerId>,
    pub allows_random: bool,
    pub result: Option<Type>,
    pub is_in_loop: bool,
    /// The procedures that are being inlined, outermost first.
    pub inline_stack: Vec<Span>,
    pub depth: usize,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ScopeKind {
    #[default]
    File,
    Unit(LayerId),
    Network,
}

impl<'a> Checker<'a> {
    pub fn add_routine(&mut self, frame: Frame, kind: RoutineKind, result: Option<Type>) -> RoutineId {
        self.program.routines.push(Routine {
            frame,
            kind,
            result,
            body: Body::Statements(Vec::new()),
            reduction: None,
        });
        self.program.routines.len() - 1
    }

    /// Records the error in `result`, if any, so that checking can continue.
    pub fn record_error<T>(&mut self, result: DiagnosticResult<T>) -> Option<T> {
        result.map_err(|diagnostic| self.diagnostics.push(*diagnostic)).ok()
    }

    /// Starts the body of a routine or a sweep.
    pub fn begin_frame(&mut self, scope: Scope<'a>, name: syntax::Name<'a>, parameters: &[Parameter<'a>]) {
        self.scope = scope;
        self.frame = build_frame(name, parameters);
        for (slot, parameter) in parameters.iter().enumerate() {
            let value = Expr::new(Op::Local(slot), [], parameter.ty, parameter.name.span);
            self.declare_local(parameter.name, value, parameter.has_modifier);
        }
    }

    pub fn declare_local(&mut self, name: syntax::Name<'a>, value: Expr, is_writable: bool) {
        let result = self.scope.symbols.declare(name, Symbol::Value { value, is_writable });
        self.record_error(result);
    }

    pub fn add_local(&mut self, name: &str, ty: Type) -> usize {
        self.frame.locals.push(Variable { name: name.to_owned(), ty });
        self.frame.locals.len() - 1
    }

    pub fn add_global(&mut self, name: String, ty: Type, span: Span) -> Expr {
        self.program.globals.push(Variable { name, ty });
        Expr::new(Op::Global(self.program.globals.len() - 1), [], ty, span)
    }

    /// Adds `node_count` to the program's size, which is limited because inlining can grow it exponentially.
    pub fn add_nodes(&mut self, node_count: usize, span: Span) -> DiagnosticResult<()> {
        let was_too_large = self.node_count > limits::MAX_PROGRAM_SIZE;
        self.node_count += node_count;
        if was_too_large {
            return fail_silently(span);
        }
        if self.node_count > limits::MAX_PROGRAM_SIZE {
            let message = format!("the program grows past {} operations here", limits::MAX_PROGRAM_SIZE);
            return fail_at(span, message, "each call of a procedure without a result is a copy of it; use loops");
        }
        Ok(())
    }
}

pub fn build_frame(name: syntax::Name, parameters: &[Parameter]) -> Frame {
    let locals = parameters
        .iter()
        .map(|parameter| Variable { name: parameter.name.text.to_owned(), ty: parameter.ty })
        .collect();
    Frame { name: name.text.to_owned(), span: name.span, parameter_count: parameters.len(), locals }
}

/// Fails without a message, because the cause has already been reported.
pub fn fail_silently<T>(span: Span) -> DiagnosticResult<T> {
    fail_at(span, "", "")
}
