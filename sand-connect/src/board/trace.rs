//! Executes a network procedure symbolically.

use std::collections::{HashMap, HashSet};

use super::mapping::{FullConnection, MappingFailure};
use crate::diagnostic::Span;
use crate::lowered::{
    Body, Expr, FieldId, LayerId, LoweredProgram, Op, Reduction, Role, RoutineId, RoutineKind, StatementKind, Stmt,
    Storage, Sweep, SweepStep, Type,
};

/// The maximum number of nodes in a traced expression. A quarter of it limits the traced statements.
const MAX_TRACE_NODES: usize = 300;

/// In a traced expression, `Op::Local(n)` stands for symbol `n`.
pub enum TraceSymbol {
    /// The procedure's argument; in a unit's expression, that unit's element of it.
    Pattern,
    /// For each unit, a reduction of the `signal`s that reach it, with its own `rows` if that takes two vectors.
    Reduced { reduction: Reduction, connection: FullConnection, rows: FieldId, signal: Expr },
    /// The vector of the values that an expression has for a layer's units.
    Column(LayerId, Expr),
}

pub struct Trace<'a> {
    pub program: &'a LoweredProgram,
    pub symbols: Vec<TraceSymbol>,
    pub result: Expr,
}

struct Tracer<'a> {
    program: &'a LoweredProgram,
    symbols: Vec<TraceSymbol>,
    written_fields: HashMap<FieldId, Expr>,
    /// The fields whose values from before the call are used.
    carried_fields: HashSet<FieldId>,
    statement_count: usize,
}

pub fn fail_mapping<T>(span: Span, reason: impl Into<String>) -> Result<T, MappingFailure> {
    Err(MappingFailure(span, reason.into()))
}

pub fn trace_procedure(program: &LoweredProgram, id: RoutineId) -> Result<Trace<'_>, MappingFailure> {
    let frame = &program.routines[id].frame;
    let mut tracer = Tracer {
        program,
        symbols: vec![TraceSymbol::Pattern],
        written_fields: HashMap::new(),
        carried_fields: HashSet::new(),
        statement_count: 0,
    };
    if program.routines[id].result.is_none() {
        return fail_mapping(frame.span, "it has no result; the board applies a net, and the host changes it");
    }
    if !matches!(frame.parameters(), [pattern] if pattern.ty == Type::Vector) {
        return fail_mapping(frame.span, "it does not take one pattern and nothing else");
    }
    let result = tracer.trace_routine(id, vec![Expr::new(Op::Local(0), [], Type::Vector, frame.span)])?;
    Ok(Trace { program, symbols: tracer.symbols, result })
}

impl Tracer<'_> {
    fn add_symbol(&mut self, symbol: TraceSymbol, ty: Type, span: Span) -> Expr {
        self.symbols.push(symbol);
        Expr::new(Op::Local(self.symbols.len() - 1), [], ty, span)
    }

    fn trace_routine(&mut self, id: RoutineId, mut locals: Vec<Expr>) -> Result<Expr, MappingFailure> {
        let routine = &self.program.routines[id];
        let zero =
            |ty| Expr::new(if ty == Type::Vector { Op::Join } else { Op::Const(0.0) }, [], ty, routine.frame.span);
        locals.extend(routine.frame.locals[locals.len()..].iter().map(|local| zero(local.ty)));
        let (Body::Statements(block), RoutineKind::Method) = (&routine.body, routine.kind) else {
            return fail_mapping(routine.frame.span, "it reads an input vector from outside its unit");
        };
        for Stmt { kind, span } in block {
            self.statement_count += 1;
            match kind {
                _ if self.statement_count > MAX_TRACE_NODES / 4 => {
                    return fail_mapping(*span, "it is too long to follow");
                }
                StatementKind::Return(Some(result)) => return self.trace_expression(result, &locals),
                StatementKind::Return(None) => break,
                StatementKind::Evaluate(call) => drop(self.trace_expression(call, &locals)?),
                StatementKind::Assign(target, value) => match (target.op, self.trace_expression(value, &locals)?) {
                    (Op::Local(slot), value) if value.ty == target.ty => locals[slot] = value,
                    (Op::All(field), value) => self.assign_layer(field, value, *span)?,
                    _ => return fail_mapping(*span, "it assigns a variable of the network, one unit or one element"),
                },
                StatementKind::Sweep { sweep, unit: None, args } => {
                    let args: Vec<Expr> =
                        args.iter().map(|arg| self.trace_expression(arg, &locals)).collect::<Result<_, _>>()?;
                    if args.iter().flat_map(Expr::nodes).any(|node| !matches!(node.op, Op::Const(_) | Op::Global(_))) {
                        return fail_mapping(*span, "it passes a computed value to a layer");
                    }
                    self.trace_sweep(&self.program.sweeps[*sweep], &args)?;
                }
                StatementKind::Sweep { .. } => return fail_mapping(*span, "it runs one unit and not a whole layer"),
                StatementKind::Wire { .. } => return fail_mapping(*span, "it changes connections"),
                _ => return fail_mapping(*span, "it has a loop or a branch"),
            }
        }
        Ok(zero(Type::Bool))
    }

    fn assign_layer(&mut self, field: FieldId, value: Expr, span: Span) -> Result<(), MappingFailure> {
        let is_column = self.program.fields[field].storage() == Storage::Column;
        match value.op {
            Op::Local(0) | Op::Const(_) if is_column => self.write_field(field, Expr { ty: Type::Real, ..value }, span),
            _ => fail_mapping(
                span,
                format!("it sets `{}` to something other than the pattern", self.program.get_field_path(field)),
            ),
        }
    }

    fn write_field(&mut self, field: FieldId, value: Expr, span: Span) -> Result<(), MappingFailure> {
        if self.carried_fields.contains(&field) {
            return fail_mapping(
                span,
                format!("`{}` carries a value from one call to the next", self.program.get_field_path(field)),
            );
        }
        self.written_fields.insert(field, value);
        Ok(())
    }

    /// An expression of the network, or of a unit.
    fn trace_expression(&mut self, expr: &Expr, locals: &[Expr]) -> Result<Expr, MappingFailure> {
        let span = expr.span;
        let has_state =
            |node: &Expr| matches!(node.op, Op::Call(id) if self.program.routines[id].kind != RoutineKind::Function);
        if expr.op == Op::If && expr.nodes().any(has_state) {
            return fail_mapping(span, "it calls a procedure under a condition");
        }
        let calls_procedure = has_state(expr);
        let args: Vec<Expr> =
            expr.args.iter().map(|arg| self.trace_expression(arg, locals)).collect::<Result<_, _>>()?;
        let value = match expr.op {
            Op::Local(slot) => locals[slot].clone(),
            Op::Uniform | Op::Normal => return fail_mapping(span, "it draws random numbers"),
            Op::Call(id) if calls_procedure => self.trace_routine(id, args)?,
            Op::Own(field) | Op::All(field) | Op::Of(field) => {
                match (self.written_fields.get(&field).cloned(), expr.op) {
                    (None, _) => {
                        self.carried_fields.insert(field);
                        Expr { args, ..*expr }
                    }
                    (Some(value), Op::Own(_)) => value,
                    (Some(value), op) => {
                        let column = self.add_symbol(
                            TraceSymbol::Column(self.program.fields[field].layer, value),
                            Type::Vector,
                            span,
                        );
                        let of_unit = |column| Expr::new(Op::Item, [vec![column], args].concat(), Type::Real, span);
                        match op {
                            Op::All(_) => column,
                            _ => Expr::new(Op::Convert, [of_unit(column)], expr.ty, span),
                        }
                    }
                }
            }
            _ => Expr { args, ..*expr },
        };
        if value.nodes().nth(MAX_TRACE_NODES).is_some() {
            fail_mapping(span, "an expression is too long to follow")
        } else {
            Ok(value)
        }
    }

    fn trace_sweep(&mut self, sweep: &Sweep, args: &[Expr]) -> Result<(), MappingFailure> {
        let sampled = self.written_fields.clone();
        for &(ref step, span) in &sweep.steps {
            let (target, reduction, rows) = match *step {
                SweepStep::Map { target, ref value } => {
                    let value = self.trace_expression(value, args)?;
                    self.write_field(target, value, span)?;
                    continue;
                }
                SweepStep::Reduce { target, reduction, rows } => (target, reduction, rows),
                SweepStep::SumSignals { target, input } => (target, Reduction::Sum, [input; 2]),
                SweepStep::Update { target, .. } | SweepStep::MapRows { target, reduction: None, .. } => {
                    return fail_mapping(span, format!("it changes `{}`", self.program.get_field_path(target)));
                }
                SweepStep::MapRows { .. } | SweepStep::EachUnit { .. } => {
                    return fail_mapping(
                        span,
                        "a unit does something other than products, distances and arithmetic on them",
                    );
                }
            };
            let is_input = |row: FieldId| self.program.fields[row].role == Role::Input;
            let [input, unit_rows] = if is_input(rows[0]) { rows } else { [rows[1], rows[0]] };
            let takes_two = matches!(reduction, Reduction::Dot | Reduction::SquaredDistance);
            let (&[(sender, signal)], false) =
                (&self.program.fields[input].sources[..], takes_two && is_input(unit_rows))
            else {
                return fail_mapping(span, "this does not combine a unit's own vector with the signals of one layer");
            };
            let Some(signal) = sampled.get(&signal).cloned() else {
                return fail_mapping(
                    span,
                    format!("`{}` is read before this call has computed it", self.program.get_field_path(signal)),
                );
            };
            let connection = FullConnection { port: self.program.get_port(input), sender };
            let value = self.add_symbol(
                TraceSymbol::Reduced { reduction, connection, rows: unit_rows, signal },
                Type::Real,
                span,
            );
            self.write_field(target, value, span)?;
        }
        Ok(())
    }
}
