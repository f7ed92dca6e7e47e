//! Writes statements, and the steps of unit procedures, as C++.

use super::emitter::Emitter;
use super::expressions::{CppExpression, join_with_commas};
use crate::diagnostic::Span;
use crate::lowered::{Endpoint, Expr, FieldId, Op, StatementKind, Stmt, Storage, Sweep, SweepStep, Type};
use crate::schedule::match_row_assignment;

impl Emitter<'_> {
    pub(super) fn emit_block(&mut self, block: &[Stmt]) {
        block.iter().for_each(|stmt| self.emit_statement(stmt));
    }

    fn emit_braced_block(&mut self, opening: impl AsRef<str>, block: &[Stmt], closing: &str) {
        self.open_block(opening);
        self.emit_block(block);
        self.close_block(closing);
    }

    fn emit_statement(&mut self, Stmt { kind: act, span }: &Stmt) {
        match act {
            StatementKind::Assign(target, value) => {
                self.write_line(format!("{};", self.format_assignment(target, value, *span)))
            }
            StatementKind::Evaluate(call) => self.write_line(format!("{};", self.format_expression(call))),
            StatementKind::If(condition, if_true, if_false) => {
                self.open_block(format!("if ({})", self.format_expression(condition)));
                self.emit_block(if_true);
                if !if_false.is_empty() {
                    self.indent_level -= 1;
                    self.open_block("} else");
                    self.emit_block(if_false);
                }
                self.close_block("");
            }
            StatementKind::While(condition, body) => {
                self.emit_braced_block(format!("while ({})", self.format_expression(condition)), body, "")
            }
            // The counter is wider than an int, so that it cannot overflow after the last round.
            StatementKind::For { counter, bounds: [from, to], is_down, body } => {
                let (test, step) = if *is_down { (">=", "--") } else { ("<=", "++") };
                let k = format!("k{counter}_");
                let last = format!("last{counter}_");
                let from = self.format_expression(from);
                let to = self.format_expression(to);
                self.open_block(format!("for (long long {k} = {from}, {last} = {to}; {k} {test} {last}; {step}{k})"));
                self.write_line(format!("[[maybe_unused]] const int {} = int({k});", self.locals[*counter]));
                self.emit_block(body);
                self.close_block("");
            }
            StatementKind::Break => self.write_line("break;"),
            StatementKind::Return(None) => self.write_line("return;"),
            StatementKind::Return(Some(value)) => {
                self.write_line(format!("return {};", format_owned(&self.format_expression(value), value.ty)))
            }
            StatementKind::Inlined(body) => self.emit_braced_block("[&]", body, "();"),
            StatementKind::Sweep { sweep, unit, args } => {
                let layer = self.program.sweeps[*sweep].layer;
                let operands = Vec::from_iter(unit.iter().chain(args));
                let call = self.format_in_order(&operands, |texts| {
                    let (number, texts) = texts.split_at(usize::from(unit.is_some()));
                    let units = self.format_unit_range(layer, number.first());
                    let args = texts.iter().zip(args).map(|(text, arg)| format_owned(text, arg.ty));
                    CppExpression::atom(format!(
                        "{}({})",
                        self.get_sweep_name(*sweep),
                        join_with_commas([units].into_iter().chain(args))
                    ))
                });
                self.write_line(format!("{call};"));
            }
            StatementKind::Wire { connect, ends, condition } => self.emit_connection(*connect, ends, condition, *span),
            StatementKind::Allocate(layer, extents) => {
                let extents = join_with_commas(extents.iter().map(|extent| self.format_expression(extent)));
                self.write_line(format!(
                    "{}.resize(std::vector<int>{{{extents}}}, {});",
                    self.format_layer(*layer),
                    self.format_location(*span)
                ));
                self.write_line(format!("allocate_{}_();", self.program.layers[*layer].name));
            }
        }
    }

    fn format_unit_range(&self, layer: usize, unit: Option<&CppExpression>) -> String {
        unit.map_or_else(|| format!("{}.all()", self.format_layer(layer)), |unit| format!("rt::Units::only({unit})"))
    }

    fn format_assignment(&self, target: &Expr, value: &Expr, span: Span) -> CppExpression {
        if let Some(element) = match_row_assignment(target, value, &self.program.fields) {
            let row = self.format_expression(target);
            let element = self.format_expression(&element);
            return CppExpression::atom(format!("rt::set_row({row}, [&](rt::Size k_) {{ return {element}; }})"));
        }
        let (container, index) =
            if target.op == Op::Item { (&target.args[0], Some(&target.args[1])) } else { (target, None) };
        let operands: Vec<&Expr> = [value].into_iter().chain(index).chain(&container.args).collect();
        self.format_in_order(&operands, |texts| {
            let is_free = |field: FieldId| self.program.fields[field].storage() == Storage::Vectors;
            let (to, is_free) = match container.op {
                Op::Own(field) => (format!("{}[u_]", self.format_field(field)), is_free(field)),
                Op::Of(field) => (format!("{}[{}]", self.format_field(field), texts[texts.len() - 1]), is_free(field)),
                Op::All(field) => (self.format_all_units(field), false),
                _ => (self.format_expression(container).0, true),
            };
            let from = &texts[0];
            CppExpression::atom(match (index, container.ty, value.ty) {
                (Some(index), ..) => {
                    format!("rt::set_item({to}, {}, {from}, {})", texts[1], self.format_location(index.span))
                }
                (_, Type::Vector, Type::Vector) if !is_free => {
                    format!("rt::set_all({to}, {from}, {})", self.format_location(span))
                }
                (_, Type::Vector, Type::Real | Type::Int | Type::Nat | Type::Bool) => {
                    format!("rt::set_all({to}, {from})")
                }
                _ => format!("{to} = {}", format_owned(from, value.ty)),
            })
        })
    }

    fn emit_connection(&mut self, connect: bool, ends: &[Endpoint; 2], condition: &Expr, span: Span) {
        let program = self.program;
        let at = self.format_location(span);
        self.write_source_comment(span);
        self.open_block("");
        for (end, side) in ends.iter().zip(["left_", "right_"]) {
            let unit = end.unit.as_ref().map(|unit| self.format_expression(unit));
            self.write_line(format!(
                "const rt::Units {side} = {};",
                self.format_unit_range(program.ports[end.port].layer, unit.as_ref())
            ));
        }
        let name = |end: &Endpoint| {
            if condition.contains_op(Op::Local(end.slot)) {
                format!("int {}", self.locals[end.slot])
            } else {
                "int".into()
            }
        };
        let test = format!(
            "[&]({}) {{ return {}; }}",
            join_with_commas(ends.iter().map(name)),
            self.format_expression(condition)
        );
        self.write_line(format!("const rt::Pairs pairs_ = rt::related(left_, right_, {at}, {test});"));
        for (side, [local_port, peer]) in
            [[0, 1], [1, 0]].map(|order| order.map(|end| ends[end].port)).into_iter().enumerate()
        {
            let Some(first) = program.list_row_fields(local_port).next() else { continue };
            let wiring = format!("wiring{side}_");
            self.write_line(format!(
                "const auto {wiring} = {}.wiring->changed({connect}, pairs_, {side}, {peer}, {at});",
                self.format_field(first)
            ));
            program
                .list_row_fields(local_port)
                .for_each(|row| self.write_line(format!("{}.rewire({wiring});", self.format_field(row))));
            let reads_port = |&field: &FieldId| program.fields[field].sources.iter().any(|feed| feed.0 == local_port);
            (0..program.fields.len())
                .filter(reads_port)
                .for_each(|input| self.write_line(format!("{}.forget();", self.format_field(input))));
        }
        self.close_block("");
    }

    /// The arguments that tell an input where its signals come from.
    fn format_sources(&self, input: FieldId) -> String {
        let feeds = self.program.fields[input]
            .sources
            .iter()
            .map(|&(port, signal)| format!("{{{port}, {}}}", self.format_field(signal)));
        format!("units_, {}, {{{}}}", self.program.get_port(input), join_with_commas(feeds))
    }

    pub(super) fn emit_steps(&mut self, sweep: &Sweep) {
        self.write_line("if (units_.first == units_.last) return;");
        for &input in &sweep.inputs {
            self.write_line(format!("{}.sample({});", self.format_field(input), self.format_sources(input)));
        }
        let mut commented = None;
        for (step, span) in &sweep.steps {
            if commented.replace(span) != Some(span) {
                self.write_source_comment(*span);
            }
            match *step {
                SweepStep::Map { target, ref value } => {
                    let target = self.format_field(target);
                    let value = self.format_expression(value);
                    self.write_line(format!("rt::each(units_, [&](rt::Size u_) {{ {target}[u_] = {value}; }});"));
                }
                SweepStep::Reduce { target, reduction, rows: [a, b] } => {
                    let fields = join_with_commas([target, a, b].map(|field| self.format_field(field)));
                    self.write_line(format!(
                        "rt::reduce<rt::{reduction:?}>(units_, {fields}, {});",
                        self.format_location(*span)
                    ));
                }
                SweepStep::SumSignals { target, input } => {
                    self.write_line(format!(
                        "{}.sum({}, {});",
                        self.format_field(input),
                        self.format_sources(input),
                        self.format_field(target)
                    ));
                }
                SweepStep::Update { target, rule, source, scale, factor } => {
                    let fields = join_with_commas(
                        [target, source, scale].into_iter().chain(factor).map(|field| self.format_field(field)),
                    );
                    self.write_line(format!("rt::update<rt::{rule:?}>(units_, {fields});"));
                }
                SweepStep::MapRows { target, reduction, port, ref value } => {
                    let element = format!(
                        "[&]({}) {{ return {}; }}",
                        format_index_parameters(value),
                        self.format_expression(value)
                    );
                    let target = self.format_field(target);
                    let at = self.format_location(*span);
                    let rows =
                        self.format_field(self.program.list_row_fields(port).next().expect("the value reads one"));
                    self.write_line(match reduction {
                        Some(kind) => {
                            format!("rt::reduce_each<rt::{kind:?}>(units_, {target}, {rows}, {at}, {element});")
                        }
                        None => format!("rt::set_each(units_, {target}, {element});"),
                    });
                }
                SweepStep::EachUnit { guard, ref body } => {
                    self.open_block("for (rt::Size u_ = units_.first; u_ < units_.last; ++u_)");
                    if let Some(guard) = guard {
                        self.write_line(format!("if ({}[u_] == 0) continue;", self.format_field(guard)));
                    }
                    self.emit_block(body);
                    self.close_block("");
                }
            }
        }
    }
}

/// The parameters of a function that gives `element`; only those that it reads are named.
fn format_index_parameters(element: &Expr) -> String {
    let reads_row = element.nodes().any(|node| matches!(node.op, Op::Element(_)));
    let reads_unit = reads_row || element.nodes().any(|node| matches!(node.op, Op::Own(_)));
    join_with_commas(
        [(reads_unit, " u_"), (reads_row, " k_")]
            .map(|(is_read, name)| format!("rt::Size{}", if is_read { name } else { "" })),
    )
}

/// A value that outlives whatever it was a view of.
pub fn format_owned(text: &CppExpression, ty: Type) -> String {
    if ty == Type::Vector { format!("rt::copy({text})") } else { text.0.clone() }
}
