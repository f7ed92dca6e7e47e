//! Checks the network, and lowers its declarations and initialisation part to a constructor.

use super::checker::{Checker, Scope, ScopeKind, build_frame};
use super::statements::build_assignment;
use super::symbols::Symbol;
use crate::diagnostic::{DiagnosticResult, fail_at, suggest_name};
use crate::lowered::{Expr, Op, RoutineKind, StatementKind, Stmt, Type};
use crate::syntax::{LayerGroup, Name, Network};

pub fn create_network_scope<'a>() -> Scope<'a> {
    Scope { kind: ScopeKind::Network, allows_random: true, ..Scope::default() }
}

impl<'a> Checker<'a> {
    pub(super) fn check_network(&mut self, network: &'a Network<'a>) {
        self.program.name = network.name.text.to_owned();
        self.program.constructor = self.add_routine(Default::default(), RoutineKind::Internal, None);
        // The parameters are copied to globals at once, so the constructor's own copies get no names.
        self.scope = create_network_scope();
        self.frame = build_frame(network.name, &network.parameters);
        let mut body = Vec::new();
        for (slot, parameter) in network.parameters.iter().enumerate() {
            let Name { text, span } = parameter.name;
            let value = self.add_global(text.to_owned(), parameter.ty, span);
            body.push(build_assignment(value.clone(), Expr::new(Op::Local(slot), [], parameter.ty, span), span));
            self.declare_in_network(parameter.name, Symbol::Value { value, is_writable: false });
        }
        for variables in &network.variables {
            for &name in &variables.names {
                let value = self.add_global(name.text.to_owned(), variables.ty, name.span);
                self.lower_initialiser(variables, &value, &mut body);
                self.declare_in_network(name, Symbol::Value { value, is_writable: true });
            }
        }
        // The layers get their names only afterwards, so that sizes and arguments cannot depend on units.
        self.scope.allows_random = false;
        let mut layers = Vec::new();
        for declared in &network.layers {
            for &name in &declared.names {
                let result = self.check_layer(name, declared, &mut body);
                layers.push((name, self.record_error(result).unwrap_or(Symbol::Invalid)));
            }
        }
        self.scope.allows_random = true;
        layers.into_iter().for_each(|(name, symbol)| self.declare_in_network(name, symbol));
        self.program.network_global_count = self.program.globals.len();

        let first_method = self.program.routines.len();
        for procedure in &network.procedures {
            let routine = self.declare_routine(procedure, RoutineKind::Method);
            self.declare_in_network(procedure.name, Symbol::Routine(routine));
        }
        body.extend(self.lower_block(&network.body));
        self.finish_routine(self.program.constructor, body);
        for (routine, procedure) in (first_method..).zip(&network.procedures) {
            self.check_routine_body(procedure, routine, create_network_scope());
        }
    }

    fn declare_in_network(&mut self, name: Name<'a>, symbol: Symbol<'a>) {
        let result = self.network_symbols.declare(name, symbol);
        self.record_error(result);
    }

    fn check_layer(
        &mut self,
        name: Name<'a>,
        declared: &'a LayerGroup<'a>,
        body: &mut Vec<Stmt>,
    ) -> DiagnosticResult<Symbol<'a>> {
        let Name { text: type_name, span } = declared.unit;
        let Some(&Symbol::UnitType(unit)) = self.file_symbols.get(type_name) else {
            let is_unit = |name: &&str| matches!(self.file_symbols.get(name), Some(Symbol::UnitType(_)));
            let hint =
                suggest_name(type_name, self.file_symbols.keys().filter(is_unit), "define it with `unit ... end;`");
            return fail_at(span, format!("there is no unit type `{type_name}`"), hint);
        };
        self.add_nodes(64, name.span)?;
        let extents = declared.extents.iter().map(|extent| self.lower_with_type(extent, Type::Nat));
        let extents: Vec<Expr> = extents.collect::<DiagnosticResult<_>>()?;
        let types: Vec<Type> = unit.parameters.iter().map(|parameter| parameter.ty).collect();
        let mut arguments = self.lower_arguments(type_name, &types, &declared.arguments, span)?;
        // An `rt` argument is evaluated wherever it is used. Any other is evaluated now, and kept.
        for (parameter, argument) in
            unit.parameters.iter().zip(&mut arguments).filter(|(parameter, _)| !parameter.has_modifier)
        {
            let stored = self.add_global(format!("{}.{}", name.text, parameter.name.text), parameter.ty, argument.span);
            body.push(build_assignment(stored.clone(), std::mem::replace(argument, stored), span));
        }
        let (layer, initialiser) = self.add_layer(name.text, extents.len(), unit, arguments);
        body.push(Stmt { kind: StatementKind::Allocate(layer, extents), span: name.span.extend_to(span) });
        body.extend(initialiser);
        Ok(Symbol::Layer(layer))
    }
}
