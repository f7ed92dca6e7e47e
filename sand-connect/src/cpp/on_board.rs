//! Writes the methods that run a mapped procedure through libsand.

use super::emitter::{Emitter, get_storage_type};
use super::expressions::{format_string_literal, join_with_commas};
use crate::board::{BoardMapping, DenseLayer, NetShape, WeightField};
use crate::lowered::{Expr, Op, RoutineId, Type};

impl Emitter<'_> {
    fn emit_matrix(&mut self, matrix: &WeightField, scale: &str, value: &str) {
        let of_unit = |text| format!("[&]([[maybe_unused]] rt::Size u_) {{ return {text}; }}");
        self.write_line(format!(
            "net_.add({}, {}, {});",
            self.format_field(matrix.field),
            of_unit(scale),
            of_unit(value)
        ));
    }

    fn emit_dense_layer(&mut self, dense: &DenseLayer) {
        self.emit_matrix(
            &dense.weights,
            &self.format_expression(&dense.scale).0,
            &self.format_expression(&dense.bias).0,
        );
    }

    pub(super) fn emit_board_methods(&mut self, id: RoutineId, BoardMapping { shape, epilogue }: &BoardMapping) {
        let program = self.program;
        let routine = &self.program.routines[id];
        let name = &self.names.routines[id];
        let batch = &self.names.batches[id];
        let result = get_storage_type(routine.result.unwrap_or(Type::Real));
        self.locals = vec!["z_".into()];
        self.write_line("");
        self.write_line("/// Runs on the board, and leaves the units' signals as they were.");
        self.write_line(format!(
            "{result} {name}(const std::vector<double>& pattern_) {{ return {batch}({{pattern_}})[0]; }}"
        ));
        self.write_line("");
        self.write_line("/// The same for many patterns, with one look at the weights.");
        self.open_block(format!("std::vector<{result}> {batch}(const std::vector<std::vector<double>>& patterns_)"));
        for connection in shape.list_connections() {
            let rows = self.format_field(program.list_row_fields(connection.port).next().unwrap_or_default());
            let senders = self.format_layer(program.ports[connection.sender].layer);
            let port = format_string_literal(&program.get_port_path(connection.port));
            self.write_line(format!("rt::require_full({rows}, {}, {senders}.size(), {port});", connection.sender));
        }
        self.write_line("rt::BoardNet net_;");
        self.write_line("std::vector<sand_function> activations_;");
        match shape {
            NetShape::Mlp(layers) => {
                self.write_line("// libsand's functions take no context, and are called only during `apply`.");
                self.write_line("static thread_local const rt::Values* constants_;");
                layers.iter().for_each(|dense| self.emit_dense_layer(dense));
                self.emit_activations(&Vec::from_iter(layers.iter().map(|dense| &dense.activation)));
            }
            NetShape::Rbf { centres, rate, output } => {
                self.write_line("net_.kind = rt::BoardNet::rbf;");
                self.emit_matrix(centres, "1.0", &format!("std::sqrt(-1.0 / ({}))", self.format_expression(rate)));
                self.emit_dense_layer(output);
            }
            NetShape::Distances(centres) | NetShape::Winner { centres, .. } => {
                let kind = if matches!(shape, NetShape::Distances(_)) { "distances" } else { "winner" };
                self.write_line(format!("net_.kind = rt::BoardNet::{kind};"));
                self.emit_matrix(centres, "1.0", "0.0");
            }
        }
        self.write_line(format!("std::vector<{result}> results_;"));
        let at = self.format_location(routine.frame.span);
        self.write_line(format!(
            "for (const auto& outputs_ : board{id}_.apply(net_, activations_, patterns_, board_cycles, {at}))"
        ));
        self.write_line(format!("    results_.push_back({}(outputs_));", self.names.routines[*epilogue]));
        self.write_line("return results_;");
        self.close_block("");
    }

    /// Each becomes a plain function, which finds the network's variables among the net's constants.
    fn emit_activations(&mut self, activations: &[&Expr]) {
        let read: Vec<&Expr> = activations
            .iter()
            .flat_map(|activation| activation.nodes())
            .filter(|node| matches!(node.op, Op::Global(_)))
            .collect();
        self.write_line(format!(
            "net_.constants = {{{}}};",
            join_with_commas(read.iter().map(|global| format!("double({})", self.format_expression(global))))
        ));
        self.write_line("constants_ = &net_.constants;");
        self.write_line("static_cast<void>(constants_);");
        self.locals = vec!["double(z_)".into()];
        let constants = read
            .iter()
            .enumerate()
            .map(|(index, global)| format!("{}((*constants_)[{index}])", get_storage_type(global.ty)));
        self.locals.extend(constants);
        for activation in activations {
            let as_local = |node: &Expr| {
                Some(Expr { op: Op::Local(1 + read.iter().position(|global| *global == node)?), ..node.clone() })
            };
            self.write_line(format!(
                "activations_.push_back([](float z_) {{ return float({}); }});",
                self.format_expression(&activation.rewrite(&as_local))
            ));
        }
    }
}
