//! Writes functions, procedures and the constructor as C++.

use std::collections::HashSet;

use super::emitter::{Emitter, get_storage_type, get_value_type};
use super::expressions::join_with_commas;
use super::statements::format_owned;
use crate::lowered::{Body, Expr, Frame, Op, Routine, RoutineId, RoutineKind, StatementKind, Stmt, Type};

fn list_expressions(body: &Body) -> Vec<&Expr> {
    match body {
        Body::Statements(block) => Stmt::walk_expressions(block).collect(),
        Body::Value(value) => value.nodes().collect(),
        Body::Loop { condition, next_arguments: next, value, .. } => {
            next.iter().chain([condition, value]).flat_map(Expr::nodes).collect()
        }
    }
}

/// Returns for each routine whether its calls can nest without bound, by repeatedly removing the routines that call no
/// remaining one.
pub fn find_recursive_routines(routines: &[Routine]) -> Vec<bool> {
    let mut callers = vec![Vec::new(); routines.len()];
    let mut unresolved_call_counts = vec![0; routines.len()];
    for (caller, routine) in routines.iter().enumerate() {
        for node in list_expressions(&routine.body) {
            if let Op::Call(callee) = node.op {
                callers[callee].push(caller);
                unresolved_call_counts[caller] += 1;
            }
        }
    }
    let mut terminating: Vec<RoutineId> = (0..routines.len()).filter(|&id| unresolved_call_counts[id] == 0).collect();
    while let Some(callee) = terminating.pop() {
        for &caller in &callers[callee] {
            unresolved_call_counts[caller] -= 1;
            terminating.extend((unresolved_call_counts[caller] == 0).then_some(caller));
        }
    }
    unresolved_call_counts.into_iter().map(|calls| calls > 0).collect()
}

impl Emitter<'_> {
    /// Makes `frame` the one whose locals expressions name, and gives its parameters' declarations.
    pub(super) fn enter_frame(&mut self, frame: &Frame, vector: &str, is_used: impl Fn(usize) -> bool) -> Vec<String> {
        self.locals = self.names.allocate_locals(frame);
        let declare = |(slot, (local, name)): (usize, (&crate::Variable, &String))| {
            let ty = if local.ty == Type::Vector { vector } else { get_value_type(local.ty) };
            format!("{}{ty} {name}", if is_used(slot) { "" } else { "[[maybe_unused]] " })
        };
        frame.parameters().iter().zip(&self.locals).enumerate().map(declare).collect()
    }

    pub(super) fn emit_routine(&mut self, id: RoutineId) {
        let Routine { frame, kind, result, body, .. } = &self.program.routines[id];
        let used = list_expressions(body);
        let is_function = *kind == RoutineKind::Function;
        let vector = if is_function { "rt::Vec" } else { "const std::vector<double>&" };
        let mut parameters = self.enter_frame(frame, vector, |slot| used.iter().any(|node| node.op == Op::Local(slot)));
        let is_view = is_function && !matches!(body, Body::Statements(_));
        let returns = result.map_or("void", if is_view { get_value_type } else { get_storage_type });
        self.write_line("");
        if id == self.program.constructor {
            parameters.push("std::uint64_t first_seed_ = 1".into());
            self.open_block(format!(
                "explicit {}({}) : seed_(first_seed_)",
                self.names.class,
                join_with_commas(parameters)
            ));
        } else {
            let name = if is_function { self.names.routines[id].clone() } else { self.get_host_name(id) };
            self.open_block(format!(
                "{}{returns} {name}({})",
                if is_function { "static " } else { "" },
                join_with_commas(parameters)
            ));
        }
        if self.is_recursive[id] {
            self.write_line(format!("const rt::Nested nested_({});", self.format_location(frame.span)));
        }
        // Calls from inside have checked their naturals, but a program that uses the class has not.
        for (slot, parameter) in frame.parameters().iter().enumerate() {
            if parameter.ty == Type::Nat && !is_function {
                self.write_line(format!("rt::to_nat({}, {});", self.locals[slot], self.format_location(frame.span)));
            }
        }
        match body {
            Body::Value(value) if is_view => self.write_line(format!("return {};", self.format_expression(value))),
            Body::Value(value) => {
                self.write_line(format!("return {};", format_owned(&self.format_expression(value), value.ty)))
            }
            Body::Statements(block) => {
                self.declare_locals(frame, block);
                self.emit_block(block);
            }
            Body::Loop { condition, next_arguments: next, inner, value } => {
                self.emit_recursion_loop(condition, next, *inner, value)
            }
        }
        self.close_block("");
    }

    /// Loops and relations declare their own.
    fn declare_locals(&mut self, frame: &Frame, block: &[Stmt]) {
        let list_bound_slots = |stmt: &Stmt| match &stmt.kind {
            StatementKind::For { counter, .. } => vec![*counter],
            StatementKind::Wire { ends, .. } => ends.iter().map(|end| end.slot).collect(),
            _ => Vec::new(),
        };
        let bound: HashSet<usize> = Stmt::walk_statements(block).flat_map(list_bound_slots).collect();
        for slot in (frame.parameter_count..frame.locals.len()).filter(|slot| !bound.contains(slot)) {
            self.write_line(format!(
                "[[maybe_unused]] {} {}{{}};",
                get_storage_type(frame.locals[slot].ty),
                self.locals[slot]
            ));
        }
    }

    fn emit_recursion_loop(&mut self, condition: &Expr, next: &[Expr], inner: usize, value: &Expr) {
        let types = join_with_commas(next.iter().map(|arg| get_value_type(arg.ty)));
        let parameters = join_with_commas(&self.locals[..next.len()]);
        self.write_line(format!("std::vector<std::tuple<{types}>> callers_;"));
        self.open_block(format!("while ({})", self.format_expression(condition)));
        self.write_line(format!("callers_.emplace_back({parameters});"));
        let arguments = join_with_commas(next.iter().map(|arg| self.format_expression(arg)));
        self.write_line(format!("std::tie({parameters}) = std::tuple<{types}>({arguments});"));
        self.close_block("");
        let inner = self.locals[inner].clone();
        self.open_block(format!("for ({} {inner}{{}};; callers_.pop_back())", get_value_type(value.ty)));
        self.write_line(format!("{inner} = {};", self.format_expression(value)));
        self.write_line(format!("if (callers_.empty()) return {inner};"));
        self.write_line(format!("std::tie({parameters}) = callers_.back();"));
        self.close_block("");
    }

    pub(super) fn get_sweep_name(&self, id: usize) -> String {
        let sweep = &self.program.sweeps[id];
        format!("{}_{}_{id}_", self.program.layers[sweep.layer].name, sweep.frame.name)
    }

    pub(super) fn emit_sweep(&mut self, id: usize) {
        let sweep = &self.program.sweeps[id];
        let parameters = self.enter_frame(&sweep.frame, "const std::vector<double>&", |_| false);
        self.running_layer = Some(sweep.layer);
        self.write_line("");
        self.open_block(format!(
            "void {}({})",
            self.get_sweep_name(id),
            join_with_commas(["rt::Units units_".into()].into_iter().chain(parameters))
        ));
        self.emit_steps(sweep);
        self.close_block("");
        self.running_layer = None;
    }
}
