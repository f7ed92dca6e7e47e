//! Turns recursion over vectors into loops, and each unit procedure into operations on whole layers.
//!
//! A unit reads other units only through inputs that are sampled beforehand, and draws from a random stream of
//! its own. So running each statement for all units in turn gives what running each unit in turn would.

mod columns;
mod locals;
mod recursion;
mod rows;
mod updates;

use std::collections::BTreeSet;
use std::mem;

use columns::Scheduler;
pub use rows::match_row_assignment;

use crate::lowered::{
    Expr, FieldId, LoweredProgram, Op, Role, StatementKind, Stmt, Storage, SweepStep, Type, VectorFold,
};

pub fn schedule_program(program: &mut LoweredProgram, folds: &[VectorFold]) {
    folds.iter().for_each(|fold| recursion::recognise_reduction(program, fold));
    for (id, routine) in program.routines.iter_mut().enumerate() {
        recursion::convert_to_loop(routine, id);
    }
    for sweep in &mut program.sweeps {
        let Some((SweepStep::EachUnit { body, .. }, _)) = sweep.steps.pop() else { continue };
        let body = locals::inline_local_vectors(body, &program.fields);
        let mut scheduler = Scheduler::new(&mut program.fields, &program.routines, sweep.layer);
        for (index, stmt) in body.iter().enumerate() {
            if !is_overwritten(stmt, &body[index + 1..]) {
                scheduler.schedule_statement(stmt);
            }
        }
        sweep.steps = mem::take(&mut scheduler.steps);
        let read: BTreeSet<FieldId> = sweep.steps.iter().flat_map(|(step, _)| list_vectors_read(step)).collect();
        sweep.inputs = read.into_iter().filter(|&field| program.fields[field].role == Role::Input).collect();
    }
}

/// Whether `stmt` sets a scalar to a constant that one of the next statements replaces unread.
fn is_overwritten(stmt: &Stmt, after: &[Stmt]) -> bool {
    let StatementKind::Assign(destination @ Expr { op: Op::Own(_), .. }, Expr { op: Op::Const(_), .. }) = &stmt.kind
    else {
        return false;
    };
    let mut plain = after.iter().take(16).take_while(|later| matches!(later.kind, StatementKind::Assign(..)));
    let next_use = plain.find(|later| later.expressions().iter().any(|expr| expr.contains_op(destination.op)));
    let replaces = |later: &Stmt| matches!(&later.kind, StatementKind::Assign(to, value) if to == destination && !value.contains_op(destination.op));
    destination.ty != Type::Vector && next_use.is_some_and(replaces)
}

fn list_vectors_read(step: &SweepStep) -> Vec<FieldId> {
    match step {
        SweepStep::Map { .. } | SweepStep::SumSignals { .. } => Vec::new(),
        SweepStep::Reduce { rows, .. } => rows.to_vec(),
        SweepStep::Update { source, .. } => vec![*source],
        SweepStep::MapRows { value, .. } => {
            value.nodes().filter_map(|node| if let Op::Element(row) = node.op { Some(row) } else { None }).collect()
        }
        SweepStep::EachUnit { body, .. } => Stmt::walk_expressions(body)
            .filter_map(|node| if let Op::Own(field) = node.op { Some(field) } else { None })
            .collect(),
    }
}

impl Scheduler<'_> {
    fn schedule_statement(&mut self, stmt: &Stmt) {
        self.span = stmt.span;
        if self.try_transaction(|this| this.schedule_for_layer(stmt)).is_some() {
            return;
        }
        if let StatementKind::If(condition, body, if_false) = &stmt.kind
            && if_false.is_empty()
            && let Some(guard) =
                self.try_transaction(|this| this.schedule_scalar(condition).map(|value| this.store_in_column(value)))
        {
            return self.push_step(SweepStep::EachUnit { guard: Some(guard), body: body.clone() });
        }
        match self.steps.last_mut() {
            Some((SweepStep::EachUnit { guard: None, body }, _)) => body.push(stmt.clone()),
            _ => self.push_step(SweepStep::EachUnit { guard: None, body: vec![stmt.clone()] }),
        }
    }

    fn schedule_for_layer(&mut self, stmt: &Stmt) -> Option<()> {
        match &stmt.kind {
            StatementKind::Assign(Expr { op: Op::Own(target), .. }, value) => match self.fields[*target].storage() {
                Storage::Column => self.schedule_scalar(value).map(|value| self.store_in_field(*target, value)),
                Storage::Rows(_) => (self.try_transaction(|this| this.schedule_update(*target, value))).or_else(|| {
                    self.try_transaction(|this| this.schedule_row_map(Some(*target), None, value).map(drop))
                }),
                Storage::Vectors => None,
            },
            // Both branches set the same scalar, as in a threshold or a winner's signal.
            StatementKind::If(condition, if_true, if_false) => match (&if_true[..], &if_false[..]) {
                (
                    [Stmt { kind: StatementKind::Assign(destination, a), .. }],
                    [Stmt { kind: StatementKind::Assign(other, b), .. }],
                ) if destination == other && destination.ty != Type::Vector => {
                    let value = condition.clone().select(a.clone(), b.clone());
                    self.schedule_for_layer(&Stmt {
                        kind: StatementKind::Assign(destination.clone(), value),
                        span: stmt.span,
                    })
                }
                _ => None,
            },
            _ => None,
        }
    }
}
