//! Checks and lowers statements and the bodies of procedures.

use std::mem;

use super::checker::{Checker, Scope, ScopeKind, build_frame};
use super::expressions::{check_argument_count, coerce, coerce_to_real_or_vector};
use super::symbols::{Symbol, UnitSelector};
use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::limits;
use crate::lowered::{Body, Expr, Field, Op, RoutineId, RoutineKind, StatementKind, Stmt, Type};
use crate::syntax::{Expression, ExpressionKind, Name, Procedure, Statement, StatementSyntax, VariableGroup};

pub fn build_assignment(target: Expr, value: Expr, span: Span) -> Stmt {
    Stmt { kind: StatementKind::Assign(target, value), span }
}

fn always_returns(block: &[Stmt]) -> bool {
    block.iter().any(|stmt| match &stmt.kind {
        StatementKind::Return(_) => true,
        StatementKind::If(_, if_true, if_false) => always_returns(if_true) && always_returns(if_false),
        _ => false,
    })
}

impl<'a> Checker<'a> {
    pub(super) fn declare_routine(&mut self, procedure: &Procedure, kind: RoutineKind) -> RoutineId {
        self.reject_var_parameters(procedure);
        self.add_routine(build_frame(procedure.name, &procedure.parameters), kind, procedure.result)
    }

    pub(super) fn reject_var_parameters(&mut self, procedure: &Procedure) {
        if let Some(parameter) = procedure.parameters.iter().find(|parameter| parameter.has_modifier) {
            let hint = "only a procedure outside any unit and network, and without a result, takes one";
            self.record_error::<()>(fail_at(parameter.name.span, "this procedure cannot have a `var` parameter", hint));
        }
    }

    pub(super) fn check_routine_body(&mut self, procedure: &'a Procedure<'a>, routine: RoutineId, scope: Scope<'a>) {
        self.begin_frame(Scope { result: procedure.result, ..scope }, procedure.name, &procedure.parameters);
        let diagnostic_count = self.diagnostics.len();
        let span = procedure.name.span;
        let mut body = self.lower_procedure_body(procedure);
        if let Some(ty) =
            procedure.result.filter(|_| !always_returns(&body) && self.diagnostics.len() == diagnostic_count)
        {
            if !Stmt::walk_statements(&body).any(|stmt| matches!(stmt.kind, StatementKind::Return(Some(_)))) {
                self.record_error::<()>(fail_at(
                    span,
                    "this procedure never returns its result",
                    "end it with `return ...;`",
                ));
            }
            body.push(Stmt { kind: StatementKind::Return(Some(Expr::new(Op::NoResult(routine), [], ty, span))), span });
        }
        self.finish_routine(routine, body);
    }

    pub(super) fn finish_routine(&mut self, routine: RoutineId, body: Vec<Stmt>) {
        let routine = &mut self.program.routines[routine];
        routine.frame = mem::take(&mut self.frame);
        routine.body = Body::Statements(body);
    }

    pub(super) fn lower_procedure_body(&mut self, procedure: &'a Procedure<'a>) -> Vec<Stmt> {
        let mut body = Vec::new();
        for variables in &procedure.variables {
            for &name in &variables.names {
                let target = self.add_variable(name, variables.ty);
                // The variables of a routine's own frame start at zero, but the others keep their last value.
                if self.scope.executing_layer.is_some() || !self.scope.inline_stack.is_empty() {
                    let zero = if variables.ty == Type::Vector { Op::Join } else { Op::Const(0.0) };
                    body.push(build_assignment(
                        target.clone(),
                        Expr::new(zero, [], variables.ty, name.span),
                        name.span,
                    ));
                }
                self.lower_initialiser(variables, &target, &mut body);
                self.declare_local(name, target, true);
            }
        }
        body.extend(self.lower_block(&procedure.body));
        body
    }

    fn add_variable(&mut self, name: Name, ty: Type) -> Expr {
        let op = match self.scope.executing_layer {
            Some(layer) => {
                self.program.fields.push(Field::scratch(name.text, layer, ty));
                Op::Own(self.program.fields.len() - 1)
            }
            None => Op::Local(self.add_local(name.text, ty)),
        };
        Expr::new(op, [], ty, name.span)
    }

    /// Adds the statements that give a variable its declared length and first value.
    pub(super) fn lower_initialiser(&mut self, variables: &'a VariableGroup<'a>, target: &Expr, body: &mut Vec<Stmt>) {
        if let Some(length) = &variables.length {
            let result = self.lower_with_type(length, Type::Nat);
            let span = length.span;
            let zeros = |length| Expr::new(Op::Fill, [length, Expr::constant(0.0, Type::Real, span)], target.ty, span);
            body.extend(
                self.record_error(result).map(|length| build_assignment(target.clone(), zeros(length), target.span)),
            );
        }
        if let Some(initial) = &variables.initial {
            let result = self.lower_assignment(target.clone(), initial);
            body.extend(self.record_error(result).map(|kind| Stmt { kind, span: target.span.extend_to(initial.span) }));
        }
    }

    pub(super) fn lower_block(&mut self, block: &'a [Statement<'a>]) -> Vec<Stmt> {
        self.scope.depth += 1;
        let mut lowered = Vec::new();
        for statement in block {
            let result = self.add_nodes(1, statement.span).and_then(|()| self.lower_statement(statement, &mut lowered));
            self.record_error(result);
        }
        self.scope.depth -= 1;
        lowered
    }

    fn lower_loop_body(&mut self, block: &'a [Statement<'a>]) -> Vec<Stmt> {
        let was_in_loop = mem::replace(&mut self.scope.is_in_loop, true);
        let body = self.lower_block(block);
        self.scope.is_in_loop = was_in_loop;
        body
    }

    fn lower_statement(&mut self, statement: &'a Statement<'a>, lowered: &mut Vec<Stmt>) -> DiagnosticResult<()> {
        let span = statement.span;
        // An error in a heading is returned only after the block under it has been checked too.
        let kind = match &statement.kind {
            StatementSyntax::Assign(target, value) => {
                self.lower_assignment_target(target).and_then(|target| self.lower_assignment(target, value))?
            }
            StatementSyntax::Call(call) => return self.lower_call_statement(call, lowered),
            StatementSyntax::If(condition, if_true, if_false) => {
                let parts = (
                    self.lower_with_type(condition, Type::Bool),
                    self.lower_block(if_true),
                    self.lower_block(if_false),
                );
                StatementKind::If(parts.0?, parts.1, parts.2)
            }
            StatementSyntax::While(condition, body) => {
                let condition = self.lower_with_type(condition, Type::Bool);
                let body = self.lower_loop_body(body);
                StatementKind::While(condition?, body)
            }
            StatementSyntax::For { counter: name, bounds, is_down, body } => {
                let [from, to] = bounds.each_ref().map(|bound| self.lower_with_type(bound, Type::Int));
                let counter = self.add_local(name.text, Type::Int);
                let value = Expr::new(Op::Local(counter), [], Type::Int, name.span);
                let shadowed = self.scope.symbols.replace(*name, Some(Symbol::Value { value, is_writable: false }));
                let body = self.lower_loop_body(body);
                self.scope.symbols.replace(*name, shadowed);
                StatementKind::For { counter, bounds: [from?, to?], is_down: *is_down, body }
            }
            StatementSyntax::Break if self.scope.is_in_loop => StatementKind::Break,
            StatementSyntax::Break => {
                return fail_at(span, "`break` is outside any loop", "leave a procedure with `return;`");
            }
            StatementSyntax::Return(value) => StatementKind::Return(match (value, self.scope.result) {
                (Some(value), Some(ty)) => Some(self.lower_with_type(value, ty)?),
                (None, None) => None,
                (None, Some(ty)) => return fail_at(span, "the result is missing", format!("return a {ty}")),
                (Some(value), None) => {
                    return fail_at(value.span, "this procedure has no result", "declare one: `procedure P : real is`");
                }
            }),
            StatementSyntax::Wire { connect, ends, relation } => {
                self.lower_connection(*connect, ends, relation.as_ref(), span, lowered)?
            }
        };
        lowered.push(Stmt { kind, span });
        Ok(())
    }

    fn lower_assignment(&mut self, target: Expr, value: &'a Expression<'a>) -> DiagnosticResult<StatementKind> {
        let value = self.lower_expression(value)?;
        let element = if let Op::All(field) = target.op { self.program.fields[field].ty } else { target.ty };
        let value = match element {
            Type::Real | Type::Vector if target.ty == Type::Vector => coerce_to_real_or_vector(value)?,
            _ => coerce(value, element)?,
        };
        Ok(StatementKind::Assign(target, value))
    }

    fn lower_call_statement(&mut self, call: &'a Expression<'a>, lowered: &mut Vec<Stmt>) -> DiagnosticResult<()> {
        let span = call.span;
        let (callee, arguments) = match &call.kind {
            ExpressionKind::Call(callee, arguments) => (&**callee, &arguments[..]),
            _ => (call, &[][..]),
        };
        let kind = match (self.resolve_callee(callee)?, &callee.kind) {
            (Some((Symbol::Routine(id), _)), _) if self.program.routines[id].kind == RoutineKind::Method => {
                StatementKind::Evaluate(self.lower_routine_call(id, arguments, span)?)
            }
            (Some((Symbol::Procedure(procedure), _)), _) => {
                return self.inline_procedure(procedure, ScopeKind::File, arguments, span, lowered);
            }
            (Some((Symbol::UnitProcedure(procedure, _), UnitSelector::Current)), _) => {
                return self.inline_procedure(procedure, self.scope.kind, arguments, span, lowered);
            }
            (Some((Symbol::UnitProcedure(procedure, sweep), selector)), _) => {
                let types: Vec<Type> = procedure.parameters.iter().map(|parameter| parameter.ty).collect();
                let args = self.lower_arguments(procedure.name.text, &types, arguments, span)?;
                StatementKind::Sweep {
                    sweep,
                    unit: if let UnitSelector::Single(unit) = selector { Some(unit) } else { None },
                    args,
                }
            }
            _ => {
                self.lower_expression(call)?;
                return fail_at(span, "this value is not used", "assign it, as in `y := ...;`");
            }
        };
        lowered.push(Stmt { kind, span });
        Ok(())
    }

    /// Copies the arguments in, runs the body, and copies the `var` parameters back out.
    fn inline_procedure(
        &mut self,
        procedure: &'a Procedure<'a>,
        scope_kind: ScopeKind,
        arguments: &'a [Expression<'a>],
        span: Span,
        lowered: &mut Vec<Stmt>,
    ) -> DiagnosticResult<()> {
        if self.scope.inline_stack.contains(&procedure.name.span) {
            let hint = "use a loop; only functions, procedures with a result and the network's procedures recurse";
            return fail_at(span, format!("`{}` calls itself", procedure.name.text), hint);
        }
        if self.scope.depth > limits::MAX_NESTING / 4 {
            return fail_at(
                span,
                "procedures and statements are nested too deeply here",
                "join some of the procedures",
            );
        }
        let types: Vec<Type> = procedure.parameters.iter().map(|parameter| parameter.ty).collect();
        check_argument_count(procedure.name.text, &types, arguments.len(), span)?;
        let mut copies = Vec::new();
        let mut copies_back = Vec::new();
        for (parameter, argument) in procedure.parameters.iter().zip(arguments) {
            let copy = self.add_variable(parameter.name, parameter.ty);
            let value = if parameter.has_modifier {
                self.lower_assignment_target(argument)?
            } else {
                self.lower_expression(argument)?
            };
            if parameter.has_modifier {
                let stored = if let Op::All(field) = value.op { self.program.fields[field].ty } else { Type::Real };
                let ty = if matches!(stored, Type::Real | Type::Vector) { value.ty } else { stored };
                copies_back.push(build_assignment(
                    value.clone(),
                    coerce(Expr { span: value.span, ..copy.clone() }, ty)?,
                    span,
                ));
            }
            lowered.push(build_assignment(copy.clone(), coerce(value, parameter.ty)?, span));
            copies.push(copy);
        }
        let Scope { executing_layer, allows_random, depth, .. } = self.scope;
        let inline_stack = [&self.scope.inline_stack[..], &[procedure.name.span]].concat();
        let outer = mem::replace(
            &mut self.scope,
            Scope { kind: scope_kind, executing_layer, allows_random, depth, inline_stack, ..Scope::default() },
        );
        for (parameter, copy) in procedure.parameters.iter().zip(copies) {
            self.declare_local(parameter.name, copy, parameter.has_modifier);
        }
        let body = self.lower_procedure_body(procedure);
        self.scope = outer;
        lowered.extend(wrap_inlined_body(body, span));
        lowered.extend(copies_back);
        Ok(())
    }
}

/// Wraps the body of a procedure, if it has a `return`, so that it can be inlined.
pub fn wrap_inlined_body(body: Vec<Stmt>, span: Span) -> Vec<Stmt> {
    let returns = Stmt::walk_statements(&body).any(|stmt| matches!(stmt.kind, StatementKind::Return(_)));
    if returns { vec![Stmt { kind: StatementKind::Inlined(body), span }] } else { body }
}
