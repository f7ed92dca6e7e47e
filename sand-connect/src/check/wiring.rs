//! Checks `connect` and `disconnect`, and lowers their relation to a condition on two unit numbers.

use std::mem;

use super::checker::{Checker, Scope, ScopeKind};
use super::functions::build_conjunction;
use super::statements::build_assignment;
use super::symbols::{Symbol, UnitSelector};
use crate::diagnostic::{DiagnosticResult, Span, fail_at, suggest_name};
use crate::lowered::{Endpoint, Expr, FieldId, LayerId, Op, PortId, Role, StatementKind, Stmt, Type};
use crate::syntax::{Clause, Expression, ExpressionKind, Relation};

/// A unit's number, and its layer if that is known.
type RelationOperand = (Expr, Option<LayerId>);

impl<'a> Checker<'a> {
    pub(super) fn check_relation(&mut self, relation: &'a Relation<'a>) {
        let unknown = |ty| Expr::new(Op::Index, [], ty, relation.name.span);
        let arguments: Vec<Expr> = relation.parameters.iter().map(|parameter| unknown(parameter.ty)).collect();
        for clause in &relation.clauses {
            let result = self.lower_clause(relation, clause, &arguments, &[0, 1].map(|_| (unknown(Type::Nat), None)));
            self.record_error(result);
        }
    }

    /// Statements that compute the relation's arguments go to `before`.
    pub(super) fn lower_connection(
        &mut self,
        connect: bool,
        [left, right]: &'a [Expression<'a>; 2],
        using: Option<&'a Expression<'a>>,
        span: Span,
        before: &mut Vec<Stmt>,
    ) -> DiagnosticResult<StatementKind> {
        if self.scope.kind != ScopeKind::Network {
            return fail_at(span, "only the network connects units", "move this to one of the network's procedures");
        }
        let ends = [self.lower_endpoint(left, "a")?, self.lower_endpoint(right, "b")?];
        let [a, b] = [ends[0].port, ends[1].port];
        if self.add_sources(a, b) + self.add_sources(b, a) == 0 {
            let message = format!(
                "no signal can pass between `{}` and `{}`",
                self.program.get_port_path(a),
                self.program.get_port_path(b)
            );
            return fail_at(span, message, "one side needs an `input`, and the other a `fanout` or an `output`");
        }
        let condition = match using {
            Some(using) => self.lower_relation(using, &ends, before)?,
            None => Expr::from_bool(true, span),
        };
        Ok(StatementKind::Wire { connect, ends, condition })
    }

    fn lower_endpoint(&mut self, path: &'a Expression<'a>, local: &str) -> DiagnosticResult<Endpoint> {
        let (symbol, selector) = self.resolve_path(path)?;
        let port = match symbol {
            Symbol::Port(port) => Some(port),
            Symbol::Field(field) if self.program.fields[field].role != Role::Variable => {
                self.program.fields[field].port
            }
            _ => None,
        };
        let Some(port) = port else {
            let hint = "name a port, or a fanout, input or output, as in `Hid.I`";
            return fail_at(path.span, format!("{} cannot be connected", symbol.describe()), hint);
        };
        let unit = if let UnitSelector::Single(unit) = selector { Some(unit) } else { None };
        Ok(Endpoint { port, unit, slot: self.add_local(local, Type::Nat) })
    }

    /// Pairs the receiver's inputs with the sender's signals in their order, and counts the pairs.
    fn add_sources(&mut self, receiver: PortId, sender: PortId) -> usize {
        let with_roles = |port: PortId, roles: &[Role]| -> Vec<FieldId> {
            let fields = self.program.ports[port].fields.iter().copied();
            fields.filter(|&field| roles.contains(&self.program.fields[field].role)).collect()
        };
        let inputs = with_roles(receiver, &[Role::Input]);
        let signals = with_roles(sender, &[Role::Fanout, Role::Output]);
        for (&input, &signal) in inputs.iter().zip(&signals) {
            let sources = &mut self.program.fields[input].sources;
            if let Err(index) = sources.binary_search(&(sender, signal)) {
                sources.insert(index, (sender, signal));
            }
        }
        inputs.len().min(signals.len())
    }

    fn lower_relation(
        &mut self,
        using: &'a Expression<'a>,
        ends: &[Endpoint; 2],
        before: &mut Vec<Stmt>,
    ) -> DiagnosticResult<Expr> {
        let (name, arguments) = match &using.kind {
            ExpressionKind::Call(name, arguments) => (&**name, &arguments[..]),
            _ => (using, &[][..]),
        };
        let text = if let ExpressionKind::Name(name) = name.kind { name.text } else { "" };
        let Some(&Symbol::Relation(relation)) = self.file_symbols.get(text) else {
            let is_relation = |name: &&str| matches!(self.file_symbols.get(name), Some(Symbol::Relation(_)));
            let fallback_hint =
                "define it, as in `relation Full; x Full y;`, or leave out `using` to connect all pairs";
            let hint = suggest_name(text, self.file_symbols.keys().filter(is_relation), fallback_hint);
            return fail_at(name.span, "there is no relation of this name", hint);
        };
        let types: Vec<Type> = relation.parameters.iter().map(|parameter| parameter.ty).collect();
        let mut arguments = self.lower_arguments(text, &types, arguments, using.span)?;
        for (argument, parameter) in arguments.iter_mut().zip(&relation.parameters) {
            let stored =
                Expr::new(Op::Local(self.add_local(parameter.name.text, parameter.ty)), [], parameter.ty, using.span);
            before.push(build_assignment(stored.clone(), mem::replace(argument, stored), using.span));
        }
        let side = |end: &Endpoint| {
            (Expr::new(Op::Local(end.slot), [], Type::Nat, using.span), Some(self.program.ports[end.port].layer))
        };
        let sides = ends.each_ref().map(side);
        let outer = mem::take(&mut self.scope);
        let never = Expr::from_bool(false, using.span);
        let condition = relation.clauses.iter().try_fold(never, |earlier, clause| {
            Ok(earlier.or(self.lower_clause(relation, clause, &arguments, &sides)?))
        });
        self.scope = outer;
        condition
    }

    fn lower_clause(
        &mut self,
        relation: &'a Relation<'a>,
        clause: &'a Clause<'a>,
        arguments: &[Expr],
        sides: &[RelationOperand; 2],
    ) -> DiagnosticResult<Expr> {
        self.scope = Scope { allows_random: true, ..Scope::default() };
        for (parameter, argument) in relation.parameters.iter().zip(arguments) {
            self.declare_local(parameter.name, argument.clone(), false);
        }
        let mut tests = Vec::new();
        for (patterns, (number, layer)) in clause.sides.iter().zip(sides) {
            let grid = layer.filter(|_| patterns.len() > 1);
            if let Some(layer) =
                grid.map(|layer| &self.program.layers[layer]).filter(|layer| layer.rank != patterns.len())
            {
                let message = format!(
                    "`{}` takes {} coordinates, but layer `{}` has {}",
                    relation.name.text,
                    patterns.len(),
                    layer.name,
                    layer.rank
                );
                return fail_at(number.span, message, "a plain name in place of `[r, c]` stands for the unit's number");
            }
            for (axis, pattern) in patterns.iter().enumerate() {
                let coordinate =
                    |layer| Expr::new(Op::Coordinate(layer, axis), [number.clone()], Type::Nat, pattern.span);
                self.check_pattern(pattern, grid.map_or_else(|| number.clone(), coordinate), &mut tests)?;
            }
        }
        if let Some(condition) = &clause.condition {
            tests.push(self.lower_with_type(condition, Type::Bool)?);
        }
        build_conjunction(tests, relation.name.span)
    }
}
