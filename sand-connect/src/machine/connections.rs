//! Executes `connect` and `disconnect`.

use super::cell::RuntimeValue;
use super::interpreter::Interpreter;
use super::wiring::encode_peer;
use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::limits;
use crate::lowered::{Endpoint, Expr, Op, PortId, Role};

impl Interpreter<'_> {
    pub(super) fn execute_connection(
        &mut self,
        connect: bool,
        [a, b]: &[Endpoint; 2],
        condition: &Expr,
        span: Span,
    ) -> DiagnosticResult<()> {
        let left = self.evaluate_unit_range(self.program.ports[a.port].layer, a.unit.as_ref())?;
        let right = self.evaluate_unit_range(self.program.ports[b.port].layer, b.unit.as_ref())?;
        if condition.op == Op::Const(1.0) {
            check_connection_count(left.len().saturating_mul(right.len()), span)?;
        }
        let mut pairs = Vec::new();
        for (x, y) in left.flat_map(|x| right.clone().map(move |y| (x, y))) {
            self.state.stack[self.frame_base + a.slot] = RuntimeValue::Number(x as f64);
            self.state.stack[self.frame_base + b.slot] = RuntimeValue::Number(y as f64);
            if self.evaluate_bool(condition)? {
                pairs.push((x, y));
                check_connection_count(pairs.len(), span)?;
            }
        }
        let forward = |&(x, y): &_| (x, encode_peer(b.port, y));
        let backward = |&(x, y): &_| (y, encode_peer(a.port, x));
        self.rewire(a.port, connect, pairs.iter().map(forward), span)?;
        self.rewire(b.port, connect, pairs.iter().map(backward), span)
    }

    fn rewire(
        &mut self,
        port: PortId,
        connect: bool,
        changes: impl Iterator<Item = (usize, u64)>,
        span: Span,
    ) -> DiagnosticResult<()> {
        let program = self.program;
        if program.list_row_fields(port).next().is_none() {
            return Ok(());
        }
        let mut changes: Vec<_> = changes.collect();
        changes.sort_unstable();
        let new = self.state.wirings[port].with_changes(connect, &changes);
        check_connection_count(new.peers.len(), span)?;
        self.consume_steps(new.element_count() * Self::ELEMENTS_PER_STEP, span)?;
        let added = new.peers.len().saturating_sub(self.state.wirings[port].peers.len());
        self.state.check_capacity(added * (1 + program.list_row_fields(port).count()), span)?;

        // A connection that stays keeps its values.
        let old = std::mem::replace(&mut self.state.wirings[port], new);
        for field in program.list_row_fields(port).filter(|&field| program.fields[field].role != Role::Input) {
            let before = &self.state.values[field];
            let old = &old;
            let rows = self.state.wirings[port].rows().enumerate();
            let old_indices = rows.flat_map(|(unit, row)| row.iter().map(move |&end| old.find_connection(unit, end)));
            self.state.values[field] = old_indices.map(|index| index.map_or(0.0, |index| before[index])).collect();
        }
        for (field, plan) in program.fields.iter().zip(&mut self.state.sampling_plans) {
            if field.port == Some(port) || field.sources.iter().any(|feed| feed.0 == port) {
                *plan = None;
            }
        }
        Ok(())
    }
}

fn check_connection_count(connections: usize, span: Span) -> DiagnosticResult<()> {
    if connections > limits::MAX_ELEMENTS {
        let message = format!("a port would have more than {} connections", limits::MAX_ELEMENTS);
        return fail_at(span, message, "use smaller layers, or a relation that connects fewer pairs");
    }
    Ok(())
}
