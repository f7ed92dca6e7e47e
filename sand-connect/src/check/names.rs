//! Resolves names and dotted paths.

use super::builtins;
use super::checker::{Checker, ScopeKind, fail_silently};
use super::symbols::{Symbol, SymbolTable, UnitSelector};
use crate::diagnostic::{DiagnosticResult, Span, fail_at, suggest_name};
use crate::lowered::{Expr, FieldId, LayerId, Op, Role, Storage, Type};
use crate::syntax::{Expression, ExpressionKind, Name};

impl<'a> Checker<'a> {
    fn list_visible_tables(&self) -> impl Iterator<Item = &SymbolTable<'a>> {
        let owner = match self.scope.kind {
            ScopeKind::File => None,
            ScopeKind::Unit(layer) => Some(&self.unit_symbols[layer]),
            ScopeKind::Network => Some(&self.network_symbols),
        };
        [&self.scope.symbols].into_iter().chain(owner).chain([&self.file_symbols])
    }

    /// Returns the symbols that `name` is bound to, innermost scope first.
    pub(super) fn list_symbols(&self, name: &str) -> impl Iterator<Item = &Symbol<'a>> {
        self.list_visible_tables().filter_map(move |names| names.get(name))
    }

    fn find_symbol(&self, name: &str) -> Option<Symbol<'a>> {
        self.list_symbols(name).next().cloned()
    }

    pub(super) fn fail_undeclared<T>(&self, name: Name) -> DiagnosticResult<T> {
        let in_port = |&field: &FieldId| {
            let field = &self.program.fields[field];
            field.name == name.text && field.port.is_some() && self.scope.kind == ScopeKind::Unit(field.layer)
        };
        let hint = if self.diagnostics.len() > 200 {
            "declare it".to_owned()
        } else if let Some(port) =
            (0..self.program.fields.len()).find(in_port).and_then(|id| self.program.fields[id].port)
        {
            format!("it belongs to a port, so write `{}.{}`", self.program.ports[port].name, name.text)
        } else {
            let fallback_hint = match self.scope.kind {
                ScopeKind::File => "this code sees only its own parameters and variables; pass the value in",
                ScopeKind::Unit(_) => "declare it with `var`; a network's variable reaches a unit as an `rt` parameter",
                ScopeKind::Network => "declare it with `var`, or reach a unit's member as `Layer.member`",
            };
            let candidates: Vec<&str> = self.list_visible_tables().flat_map(SymbolTable::keys).collect();
            suggest_name(
                name.text,
                candidates.into_iter().chain(builtins::list_builtin_names().map(|name| -> &str { name })),
                fallback_hint,
            )
        };
        fail_at(name.span, format!("`{}` is not declared", name.text), hint)
    }

    pub(super) fn resolve_path(&mut self, path: &'a Expression<'a>) -> DiagnosticResult<(Symbol<'a>, UnitSelector)> {
        match &path.kind {
            ExpressionKind::Name(name) => match self.find_symbol(name.text) {
                Some(Symbol::Invalid) => fail_silently(name.span),
                Some(symbol @ Symbol::Layer(_)) => Ok((symbol, UnitSelector::All)),
                Some(symbol) => Ok((symbol, UnitSelector::Current)),
                None => Ok((
                    Symbol::Value { value: self.lower_builtin_value(*name)?, is_writable: false },
                    UnitSelector::Current,
                )),
            },
            ExpressionKind::Member(owner, name) => {
                let (symbol, selector) = self.resolve_path(owner)?;
                Ok((self.resolve_member(&symbol, *name)?, selector))
            }
            ExpressionKind::Index(base, indices) => match self.resolve_path(base)? {
                (Symbol::Layer(layer), UnitSelector::All) => {
                    Ok((Symbol::Layer(layer), UnitSelector::Single(self.lower_unit_index(layer, indices, path.span)?)))
                }
                (symbol, selector) => {
                    let is_writable = self.is_writable(&symbol, &selector, true);
                    let vector = self.lower_read(symbol, selector, base.span)?;
                    let (Type::Vector, [index]) = (vector.ty, &indices[..]) else {
                        let message = format!("a {} cannot take {} indices", vector.ty, indices.len());
                        return fail_at(path.span, message, "a vector takes one index, and only a layer takes several");
                    };
                    let value =
                        Expr::new(Op::Item, [vector, self.lower_with_type(index, Type::Int)?], Type::Real, path.span);
                    Ok((Symbol::Value { value, is_writable }, UnitSelector::Current))
                }
            },
            _ => Ok((Symbol::Value { value: self.lower_expression(path)?, is_writable: false }, UnitSelector::Current)),
        }
    }

    fn resolve_member(&self, owner: &Symbol<'a>, name: Name) -> DiagnosticResult<Symbol<'a>> {
        let (description, candidates): (String, Vec<&str>) = match *owner {
            Symbol::Layer(layer) => match self.unit_symbols[layer].get(name.text) {
                Some(Symbol::Value { .. }) => {
                    let message = format!("`{}` is a parameter of the unit, not a member", name.text);
                    return fail_at(name.span, message, "use the network's variable that is passed for it");
                }
                Some(symbol) => return Ok(symbol.clone()),
                None => {
                    (format!("unit `{}`", self.program.layers[layer].unit), self.unit_symbols[layer].keys().collect())
                }
            },
            Symbol::Port(port) => {
                let port = &self.program.ports[port];
                let name_of = |&field: &FieldId| self.program.fields[field].name.as_str();
                if let Some(&field) = port.fields.iter().find(|field| name_of(field) == name.text) {
                    return Ok(Symbol::Field(field));
                }
                (format!("port `{}`", port.name), port.fields.iter().map(name_of).collect())
            }
            _ => {
                let message = format!("{} has no members", owner.describe());
                return fail_at(name.span, message, "a dot follows a layer, a unit or a port");
            }
        };
        let mut listed = candidates.clone();
        listed.sort_unstable();
        listed.truncate(20);
        let hint = suggest_name(name.text, candidates, &format!("it has: {}", listed.join(", ")));
        fail_at(name.span, format!("{description} has no member `{}`", name.text), hint)
    }

    fn lower_unit_index(
        &mut self,
        layer: LayerId,
        indices: &'a [Expression<'a>],
        span: Span,
    ) -> DiagnosticResult<Expr> {
        let rank = self.program.layers[layer].rank;
        if indices.len() != rank && indices.len() != 1 {
            let message = format!("{} indices for a layer of {rank} dimensions", indices.len());
            return fail_at(span, message, "give an index for each dimension, or the unit's number alone");
        }
        let indices: Vec<Expr> =
            indices.iter().map(|index| self.lower_with_type(index, Type::Int)).collect::<DiagnosticResult<_>>()?;
        Ok(Expr::new(Op::UnitAt(layer), indices, Type::Nat, span))
    }

    /// Whether `symbol` or, if `element` is set, one element of it can be assigned.
    fn is_writable(&self, symbol: &Symbol, selector: &UnitSelector, element: bool) -> bool {
        match *symbol {
            Symbol::Value { is_writable, .. } => is_writable,
            Symbol::Field(field) => {
                let field = &self.program.fields[field];
                let is_typed_column = field.storage() == Storage::Column && field.ty != Type::Real;
                let is_gathered = field.storage() == Storage::Vectors || (element && is_typed_column);
                field.role != Role::Input && !(is_gathered && matches!(selector, UnitSelector::All))
            }
            _ => false,
        }
    }

    pub(super) fn lower_read(
        &mut self,
        symbol: Symbol<'a>,
        selector: UnitSelector,
        span: Span,
    ) -> DiagnosticResult<Expr> {
        let field = match symbol {
            Symbol::Value { value, .. } => {
                self.add_nodes(value.nodes().count(), span)?;
                return Ok(Expr { span, ..value });
            }
            Symbol::Field(field) => field,
            _ => {
                let hint = if symbol.is_callable() { "call it, as in `f(x)`" } else { "name a member, as in `A.y`" };
                return fail_at(span, format!("this is {}, not a value", symbol.describe()), hint);
            }
        };
        let ty = self.program.fields[field].ty;
        let is_input = self.program.fields[field].role == Role::Input;
        Ok(match selector {
            UnitSelector::Current => Expr::new(Op::Own(field), [], ty, span),
            UnitSelector::All if is_input => self.lower_input_read(field, None, span),
            UnitSelector::Single(unit) if is_input => self.lower_input_read(field, Some(unit), span),
            UnitSelector::All => Expr::new(Op::All(field), [], Type::Vector, span),
            UnitSelector::Single(unit) => Expr::new(Op::Of(field), [unit], ty, span),
        })
    }

    pub(super) fn lower_assignment_target(&mut self, path: &'a Expression<'a>) -> DiagnosticResult<Expr> {
        let (symbol, selector) = self.resolve_path(path)?;
        if self.is_writable(&symbol, &selector, false) {
            return self.lower_read(symbol, selector, path.span);
        }
        let (description, hint) = match symbol {
            Symbol::Field(field) if self.program.fields[field].role == Role::Input => {
                ("an input vector", "it shows what other units send; assign their signals")
            }
            Symbol::Field(_) => ("a vector of all units at once", "assign it unit by unit, as in `A[k].v := x;`"),
            Symbol::Value { .. } => ("this", "parameters, loop counters and inputs are read-only; declare a `var`"),
            _ => (symbol.describe(), "assign a variable or a signal, as in `A.y := x;`"),
        };
        fail_at(path.span, format!("{description} cannot be assigned"), hint)
    }
}
