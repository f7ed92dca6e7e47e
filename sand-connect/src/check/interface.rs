//! Checks a run script's `interface` section against the network, and lowers its expressions and actions.

use std::collections::HashSet;

use super::checker::Checker;
use super::script::ScriptEnvironment;
use crate::diagnostic::{DiagnosticResult, fail_at, suggest_name};
use crate::interface::{Interface, Menu, MenuItem, Monitor, MonitorKind, Panel};
use crate::lowered::{Role, Type};
use crate::run_plan::{OutputKind, Parameter};
use crate::syntax::interface::{self as tree, MenuEntry};
use crate::syntax::{Expression, ExpressionKind, Name};

impl<'a> Checker<'a> {
    pub(super) fn check_interface(
        &mut self,
        tree: &'a tree::Interface<'a>,
        environment: &ScriptEnvironment<'a>,
        parameters: &[Parameter],
        output_kind: OutputKind,
    ) -> Interface {
        let mut interface = Interface::default();
        let mut actions = HashSet::new();
        for (title, entries) in &tree.menus {
            let mut items = Vec::new();
            for (title, item) in entries {
                let result = match item {
                    MenuEntry::Action(_) if !actions.insert(title.text) => {
                        fail_at(title.span, "another action has this title", "choose another")
                    }
                    _ => self.check_menu_item(*title, item, environment, parameters),
                };
                items.extend(self.record_error(result));
            }
            interface.menus.push(Menu { title: title.text.to_owned(), items });
        }
        for (title, entries) in &tree.panels {
            let mut monitors = Vec::new();
            for (title, monitor) in entries {
                let result = self.check_monitor(*title, monitor, environment, output_kind);
                monitors.extend(self.record_error(result));
            }
            interface.panels.push(Panel { title: title.text.to_owned(), monitors });
        }
        let parameter_names: Vec<&str> = parameters.iter().map(|parameter| parameter.name.as_str()).collect();
        interface.with_defaults(&parameter_names, output_kind != OutputKind::Values)
    }

    fn check_menu_item(
        &mut self,
        title: Name,
        item: &'a MenuEntry<'a>,
        environment: &ScriptEnvironment<'a>,
        declared: &[Parameter],
    ) -> DiagnosticResult<MenuItem> {
        let known = || declared.iter().map(|parameter| parameter.name.as_str());
        let (parameters, action) = match item {
            MenuEntry::Dialogue(names) => {
                if let Some(name) = names.iter().find(|name| !known().any(|known| known == name.text)) {
                    let hint = suggest_name(name.text, known(), "declare it with `parameter`");
                    return fail_at(name.span, format!("the script has no parameter `{}`", name.text), hint);
                }
                (names.iter().map(|name| name.text.to_owned()).collect(), None)
            }
            MenuEntry::Action(body) => (
                Vec::new(),
                Some(
                    self.add_script_routine(environment, 0, title.span, None, |checker| Ok(checker.lower_block(body))),
                ),
            ),
        };
        Ok(MenuItem { title: title.text.to_owned(), parameters, action })
    }

    fn check_monitor(
        &mut self,
        title: Name,
        tree: &'a tree::Monitor<'a>,
        environment: &ScriptEnvironment<'a>,
        output_kind: OutputKind,
    ) -> DiagnosticResult<Monitor> {
        let mut monitor = Monitor::new(tree.kind, title.text);
        match (tree.kind, &tree.subject) {
            (MonitorKind::Weights | MonitorKind::Map, Some(subject)) => {
                monitor.member = Some(self.check_vector_member(subject)?)
            }
            (MonitorKind::Activations, Some(subject)) => {
                monitor.expression = Some(self.lower_row_routine(environment, subject, Type::Vector))
            }
            (_, Some(subject)) => monitor.expression = Some(self.lower_row_routine(environment, subject, Type::Real)),
            (_, None) if output_kind == OutputKind::Values => {
                let hint = "use `curve \"Title\" of` a number, or `weights`, `map`, `activations` or `value`";
                return fail_at(title.span, "this monitor needs predictions, and `apply` gives values", hint);
            }
            (MonitorKind::Roc, None) if output_kind == OutputKind::Class => {
                return fail_at(title.span, "a ROC curve needs scores, and `apply` gives a class", "use `confusion`");
            }
            (_, None) => {}
        }
        Ok(monitor)
    }

    fn check_vector_member(&self, expression: &Expression) -> DiagnosticResult<String> {
        let fields = self.program.fields.iter().enumerate();
        let vectors = fields.filter(|(_, field)| field.ty == Type::Vector && field.role != Role::Scratch);
        let known: Vec<String> = vectors.map(|(id, _)| self.program.get_field_path(id)).collect();
        let path = format_path(expression);
        if known.contains(&path) {
            return Ok(path);
        }
        let hint = suggest_name(&path, known.iter().map(String::as_str), &format!("there are: {}", known.join(", ")));
        fail_at(expression.span, "this is not a vector member of a layer's units", hint)
    }
}

/// Names with dots between them. Anything else is left out, so that it matches no member.
fn format_path(expression: &Expression) -> String {
    match &expression.kind {
        ExpressionKind::Name(name) => name.text.to_owned(),
        ExpressionKind::Member(owner, name) => format!("{}.{}", format_path(owner), name.text),
        _ => String::new(),
    }
}
