//! Lowers a run script to routines beside the network's own.

use super::checker::{Checker, Scope};
use super::expressions::coerce;
use super::network::create_network_scope;
use super::symbols::Symbol;
use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::lowered::{Expr, Op, RoutineId, RoutineKind, StatementKind, Stmt, Type};
use crate::run_plan::{OutputKind, Parameter as Setting, Phase, ROW_PARAMETERS, RunPlan, TABLE_GLOBALS};
use crate::syntax::script::Script;
use crate::syntax::{Expression, Name, Parameter};

/// The names that are visible to the routines of a run script.
pub(super) struct ScriptEnvironment<'a> {
    /// The table's dimensions, and the script's parameters.
    globals: Vec<(Name<'a>, Expr)>,
    /// `x` and the column groups, then [`ROW_PARAMETERS`].
    row_parameters: Vec<Parameter<'a>>,
    feature_parameter_count: usize,
}

impl<'a> Checker<'a> {
    pub(super) fn check_script(&mut self, script: &'a Script<'a>) -> Option<RunPlan> {
        let result = self.lower_script(script);
        self.record_error(result)
    }

    fn lower_script(&mut self, script: &'a Script<'a>) -> DiagnosticResult<RunPlan> {
        let Some((network, arguments)) = &script.create else {
            let hint = format!("add `create {}(...);` with the constructor's arguments", self.program.name);
            return fail_at(script.end, "the script does not create the network", hint);
        };
        let Some((applied, output_kind)) = &script.apply else {
            return fail_at(script.end, "the script does not apply the network", "add `apply Apply(x) gives targets;`");
        };
        if network.text != self.program.name {
            let hint = format!("the source defines `{}`", self.program.name);
            return fail_at(network.span, format!("there is no network `{}`", network.text), hint);
        }
        let (environment, parameters) = self.build_environment(script)?;
        let create = self.add_script_routine(&environment, 0, network.span, None, |checker| {
            let call = checker.lower_routine_call(checker.program.constructor, arguments, network.span)?;
            Ok(vec![Stmt { kind: StatementKind::Evaluate(call), span: network.span }])
        });

        let mut phases = Vec::new();
        for phase in &script.phases {
            let span = phase.name.map_or(script.end, |name| name.span);
            let count = phase.count.as_ref().map(|count| {
                self.add_script_routine(&environment, 0, count.span, Some(Type::Nat), |checker| {
                    Ok(vec![Stmt {
                        kind: StatementKind::Return(Some(checker.lower_with_type(count, Type::Nat)?)),
                        span: count.span,
                    }])
                })
            });
            let visible_count = if count.is_some() { environment.row_parameters.len() } else { 0 };
            let body = self.add_script_routine(&environment, visible_count, span, None, |checker| {
                Ok(checker.lower_block(&phase.body))
            });
            phases.push(Phase { name: phase.name.map(|name| name.text.to_owned()), count, body });
        }

        let apply = self.lower_row_routine(
            &environment,
            applied,
            if *output_kind == OutputKind::Class { Type::Real } else { Type::Vector },
        );
        let interface = self.check_interface(&script.interface, &environment, &parameters, *output_kind);
        let groups = script
            .column_groups
            .iter()
            .map(|(name, columns)| (name.span, columns.iter().map(|&column| column.to_owned()).collect()));
        let title = script.title.to_owned();
        let has_raw_inputs = script.has_raw_inputs;
        Ok(RunPlan {
            title,
            has_raw_inputs,
            parameters,
            column_groups: groups.collect(),
            create,
            phases,
            apply,
            output_kind: *output_kind,
            interface,
        })
    }

    /// Adds a routine that evaluates `expression` on a row's features. The targets are not in scope, so a script cannot
    /// return them as its prediction.
    pub(super) fn lower_row_routine(
        &mut self,
        environment: &ScriptEnvironment<'a>,
        expression: &'a Expression<'a>,
        ty: Type,
    ) -> RoutineId {
        let span = expression.span;
        self.add_script_routine(environment, environment.feature_parameter_count, span, Some(ty), |checker| {
            let value = match checker.lower_expression(expression)? {
                value if value.ty == Type::Vector || ty == Type::Real => coerce(value, ty)?,
                value => Expr::new(Op::Join, [coerce(value, Type::Real)?], ty, span),
            };
            Ok(vec![Stmt { kind: StatementKind::Return(Some(value)), span }])
        })
    }

    fn build_environment(&mut self, script: &'a Script<'a>) -> DiagnosticResult<(ScriptEnvironment<'a>, Vec<Setting>)> {
        let name = |text| Name { text, span: script.end };
        let row_value = |name, ty| Parameter { name, ty, has_modifier: false };
        let features = [name("x")].into_iter().chain(script.column_groups.iter().map(|group| group.0));
        let mut row: Vec<Parameter> = features.map(|name| row_value(name, Type::Vector)).collect();
        let features = row.len();
        row.extend(ROW_PARAMETERS.map(|(text, ty)| row_value(name(text), ty)));

        let declared_names = script
            .parameters
            .iter()
            .map(|setting| setting.name)
            .chain(script.column_groups.iter().map(|group| group.0));
        for Name { text, span } in declared_names {
            if text == "x" || TABLE_GLOBALS.contains(&text) || ROW_PARAMETERS.iter().any(|value| value.0 == text) {
                return fail_at(span, format!("`{text}` already has a meaning in a run script"), "choose another name");
            }
        }
        let mut parameters = Vec::new();
        for setting in &script.parameters {
            self.scope = Scope::default();
            let Op::Const(value) = self.lower_with_type(&setting.default, setting.ty)?.op else {
                return fail_at(
                    setting.default.span,
                    "a default must be a constant",
                    "write a number, `true` or `false`",
                );
            };
            let name = setting.name.text.to_owned();
            let description = setting.description.to_owned();
            parameters.push(Setting { name, ty: setting.ty, value, description });
        }
        let globals = TABLE_GLOBALS.map(|text| (name(text), Type::Nat)).into_iter();
        let globals = globals.chain(script.parameters.iter().map(|setting| (setting.name, setting.ty)));
        let globals = globals.map(|(name, ty)| (name, self.add_global(name.text.to_owned(), ty, name.span))).collect();
        Ok((ScriptEnvironment { globals, row_parameters: row, feature_parameter_count: features }, parameters))
    }

    /// Adds a routine whose parameters are the first `visible_count` of the row parameters.
    pub(super) fn add_script_routine(
        &mut self,
        environment: &ScriptEnvironment<'a>,
        visible_count: usize,
        span: Span,
        result: Option<Type>,
        lower: impl FnOnce(&mut Self) -> DiagnosticResult<Vec<Stmt>>,
    ) -> RoutineId {
        let routine = self.add_routine(Default::default(), RoutineKind::Internal, result);
        self.begin_frame(
            create_network_scope(),
            Name { text: "the run script", span },
            &environment.row_parameters[..visible_count],
        );
        for (name, value) in &environment.globals {
            let result = self.scope.symbols.declare(*name, Symbol::Value { value: value.clone(), is_writable: false });
            self.record_error(result);
        }
        let body = lower(self);
        let body = self.record_error(body).unwrap_or_default();
        self.finish_routine(routine, body);
        routine
    }
}
