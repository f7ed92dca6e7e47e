//! Recognises the assignments to a port's vector that learning rules are made of.

use sand_net::Binary;

use super::columns::Scheduler;
use crate::lowered::{Expr, FieldId, Op, SweepStep, Type, UpdateRule};

/// A vector, with the scalar that it is multiplied by, if any.
fn split_scale(expr: &Expr) -> (Option<&Expr>, &Expr) {
    match (expr.op, &expr.args[..]) {
        (Op::Binary(Binary::Mul), [scale, vector] | [vector, scale])
            if scale.ty == Type::Real && vector.ty == Type::Vector =>
        {
            (Some(scale), vector)
        }
        _ => (None, expr),
    }
}

impl Scheduler<'_> {
    pub fn schedule_update(&mut self, target: FieldId, value: &Expr) -> Option<()> {
        let is_target = |expr: &Expr| expr.op == Op::Own(target);
        let (retained, term, is_subtracted) = match (value.op, &value.args[..]) {
            (Op::Binary(Binary::Add), [retained, term] | [term, retained]) if is_target(split_scale(retained).1) => {
                (Some(retained), term, false)
            }
            (Op::Binary(Binary::Sub), [retained, term]) if is_target(split_scale(retained).1) => {
                (Some(retained), term, true)
            }
            _ => (None, value, false),
        };
        let (scale, vector) = split_scale(term);
        let (rule, source, factor) = match (retained.map(split_scale), vector.op, &vector.args[..]) {
            (None, ..) => (UpdateRule::Scale, vector, None),
            (Some((None, _)), Op::Binary(Binary::Sub), [source, subtrahend])
                if is_target(split_scale(subtrahend).1) =>
            {
                (UpdateRule::Approach, source, split_scale(subtrahend).0)
            }
            (Some((factor, _)), ..) => (UpdateRule::Add, vector, factor),
        };
        let source = self
            .as_row_field(source)
            .filter(|&row| row != target && self.fields[row].port == self.fields[target].port)?;
        let constant = |number| Expr::constant(number, Type::Real, value.span);
        let mut scale = scale.map_or(Some(constant(1.0)), |scale| self.schedule_scalar(scale))?;
        if is_subtracted {
            scale = constant(-1.0).binary(Binary::Mul, scale);
        }
        let scale = self.store_in_column(scale);
        let factor = match factor {
            Some(factor) => Some(self.schedule_scalar(factor).map(|factor| self.store_in_column(factor))?),
            None => None,
        };
        self.push_step(SweepStep::Update { target, rule, source, scale, factor });
        Some(())
    }
}
