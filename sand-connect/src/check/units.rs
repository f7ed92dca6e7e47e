//! Gives a layer the fields and sweeps of its unit type.

use std::mem;

use super::checker::{Checker, Scope, ScopeKind, build_frame};
use super::statements::wrap_inlined_body;
use super::symbols::{Symbol, SymbolTable};
use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::lowered::{
    Expr, Field, FieldId, Frame, Layer, LayerId, Op, Port, PortId, Role, RoutineKind, StatementKind, Stmt, Sweep,
    SweepStep, Type, Variable,
};
use crate::syntax::{Name, Unit, VariableGroup};

fn check_member(variables: &VariableGroup, is_in_port: bool) -> DiagnosticResult<()> {
    let span = variables.names[0].span;
    let is_wired = variables.ty == Type::Vector && (is_in_port || variables.role != Role::Variable);
    match (variables.role, variables.ty) {
        (Role::Fanout, ty) if ty != Type::Real => {
            fail_at(span, "a fanout signal is one real", "write `: real`; `output` sends each receiver its own value")
        }
        (Role::Input | Role::Output, ty) if ty != Type::Vector => {
            fail_at(span, "inputs and outputs have an element for each connection", "write `: vector of real`")
        }
        _ if is_wired && (variables.length.is_some() || variables.initial.is_some()) => {
            let hint = "it has an element for each connection, at first 0; fill it in a procedure, after `connect`";
            fail_at(span, "a port's vector takes no length or initial value", hint)
        }
        _ => Ok(()),
    }
}

impl<'a> Checker<'a> {
    /// Checks a unit type by instantiating a temporary layer.
    pub(super) fn check_unit_type(&mut self, unit: &'a Unit<'a>) {
        let arguments = unit
            .parameters
            .iter()
            .map(|parameter| Expr::new(Op::Index, [], parameter.ty, parameter.name.span))
            .collect();
        self.add_layer(unit.name.text, usize::MAX, unit, arguments);
        self.unit_symbols.clear();
        self.program.layers.clear();
        self.program.ports.clear();
        self.program.fields.clear();
        self.program.sweeps.clear();
    }

    /// Also returns the statement that gives the units' variables their first values, if they have any.
    pub(super) fn add_layer(
        &mut self,
        name: &str,
        rank: usize,
        unit: &'a Unit<'a>,
        arguments: Vec<Expr>,
    ) -> (LayerId, Option<Stmt>) {
        let layer = self.program.layers.len();
        self.program.layers.push(Layer { name: name.to_owned(), unit: unit.name.text.to_owned(), rank });
        self.unit_symbols.push(SymbolTable::default());
        for (parameter, value) in unit.parameters.iter().zip(arguments) {
            self.declare_member(layer, parameter.name, Symbol::Value { value, is_writable: false });
        }
        let fields = self.add_fields(layer, unit);
        let first_sweep = self.program.sweeps.len();
        for procedure in &unit.procedures {
            let sweep = self.add_sweep(build_frame(procedure.name, &procedure.parameters), layer, Vec::new());
            self.declare_member(layer, procedure.name, Symbol::UnitProcedure(procedure, sweep));
            self.reject_var_parameters(procedure);
            if procedure.result.is_some() {
                let hint = "leave the value in one of the unit's variables, or make it a function";
                self.record_error::<()>(fail_at(procedure.name.span, "a unit's procedure has no result", hint));
            }
        }

        let scope = || Scope {
            kind: ScopeKind::Unit(layer),
            executing_layer: Some(layer),
            allows_random: true,
            ..Scope::default()
        };
        let outer = (mem::take(&mut self.scope), mem::take(&mut self.frame));
        for (sweep, procedure) in (first_sweep..).zip(&unit.procedures) {
            let Name { span, .. } = procedure.name;
            let scope = Scope { result: procedure.result, inline_stack: vec![span], ..scope() };
            self.begin_frame(scope, procedure.name, &procedure.parameters);
            let body = wrap_inlined_body(self.lower_procedure_body(procedure), span);
            self.program.sweeps[sweep].frame = mem::take(&mut self.frame);
            self.program.sweeps[sweep].steps = vec![(SweepStep::EachUnit { guard: None, body }, span)];
        }
        let span = unit.name.span;
        let mut body = Vec::new();
        self.begin_frame(scope(), Name { text: "first_values", span }, &[]);
        for (variables, target) in fields {
            self.lower_initialiser(variables, &target, &mut body);
        }
        let frame = mem::take(&mut self.frame);
        (self.scope, self.frame) = outer;
        let first_values = (!body.is_empty()).then(|| {
            let sweep = self.add_sweep(frame, layer, Vec::new());
            self.program.sweeps[sweep].steps = vec![(SweepStep::EachUnit { guard: None, body }, span)];
            Stmt { kind: StatementKind::Sweep { sweep, unit: None, args: Vec::new() }, span }
        });
        (layer, first_values)
    }

    fn add_sweep(&mut self, frame: Frame, layer: LayerId, inputs: Vec<FieldId>) -> usize {
        self.program.sweeps.push(Sweep { frame, layer, inputs, steps: Vec::new() });
        self.program.sweeps.len() - 1
    }

    fn declare_member(&mut self, layer: LayerId, name: Name<'a>, symbol: Symbol<'a>) {
        let result = self.add_nodes(8, name.span).and_then(|()| self.unit_symbols[layer].declare(name, symbol));
        self.record_error(result);
    }

    fn add_port(&mut self, name: Name, layer: LayerId, is_bare: bool) -> PortId {
        self.program.ports.push(Port { name: name.text.to_owned(), layer, is_bare, fields: Vec::new() });
        self.program.ports.len() - 1
    }

    /// Returns each field's declaration, and the field as an assignment target.
    fn add_fields(&mut self, layer: LayerId, unit: &'a Unit<'a>) -> Vec<(&'a VariableGroup<'a>, Expr)> {
        let mut targets = Vec::new();
        for (port_name, declared) in &unit.members {
            let named_port = port_name.map(|name| {
                let port = self.add_port(name, layer, false);
                self.declare_member(layer, name, Symbol::Port(port));
                port
            });
            let mut port_members = SymbolTable::default();
            for variables in declared {
                let VariableGroup { role, ty, .. } = *variables;
                self.record_error(check_member(variables, named_port.is_some()));
                for &name in &variables.names {
                    let field = self.program.fields.len();
                    let port =
                        named_port.or_else(|| (role != Role::Variable).then(|| self.add_port(name, layer, true)));
                    self.program.fields.push(Field { port, role, ..Field::scratch(name.text, layer, ty) });
                    if let Some(port) = port {
                        self.program.ports[port].fields.push(field);
                    }
                    if named_port.is_some() {
                        let result = self.add_nodes(8, name.span).and(port_members.declare(name, Symbol::Field(field)));
                        self.record_error(result);
                    } else {
                        self.declare_member(layer, name, Symbol::Field(field));
                    }
                    targets.push((variables, Expr::new(Op::Own(field), [], ty, name.span)));
                }
            }
        }
        targets
    }

    /// Reads an input vector from the network, through a routine that samples it first.
    pub(super) fn lower_input_read(&mut self, field: FieldId, unit: Option<Expr>, span: Span) -> Expr {
        let key = (field, unit.is_some());
        if !self.input_readers.contains_key(&key) {
            let Field { ref name, layer, .. } = self.program.fields[field];
            let frame = Frame { name: format!("sample_{name}"), span, ..Frame::default() };
            let sweep = self.add_sweep(frame.clone(), layer, vec![field]);
            let number = unit.as_ref().map(|_| Expr::new(Op::Local(0), [], Type::Nat, span));
            let locals: Vec<_> = unit.iter().map(|_| Variable { name: "unit".into(), ty: Type::Nat }).collect();
            let op = if unit.is_some() { Op::Of(field) } else { Op::All(field) };
            let value = Expr::new(op, Vec::from_iter(number.clone()), Type::Vector, span);
            let kinds =
                [StatementKind::Sweep { sweep, unit: number, args: Vec::new() }, StatementKind::Return(Some(value))];
            let frame = Frame { parameter_count: locals.len(), locals, ..frame };
            let reader = self.add_routine(frame, RoutineKind::Internal, Some(Type::Vector));
            self.program.routines[reader].body =
                crate::lowered::Body::Statements(kinds.map(|kind| Stmt { kind, span }).into());
            self.input_readers.insert(key, reader);
            self.program.input_readers.push(reader);
        }
        Expr::new(Op::Call(self.input_readers[&key]), Vec::from_iter(unit), Type::Vector, span)
    }
}
