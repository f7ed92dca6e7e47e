//! Turns any arithmetic on the vectors of one port into one pass over the layer's rows.

use sand_net::Binary;

use super::columns::Scheduler;
use super::locals::is_infallible_row_arithmetic;
use crate::lowered::{Expr, Field, FieldId, Op, PortId, Reduction, Storage, SweepStep, Type};

/// Returns the value that assigning `value` to `target` gives one connection, if it is infallible arithmetic within one
/// port.
pub fn match_row_assignment(target: &Expr, value: &Expr, fields: &[Field]) -> Option<Expr> {
    let is_row = matches!(target.op, Op::Own(field) if matches!(fields[field].storage(), Storage::Rows(_)));
    (is_row
        && value.ty == Type::Vector
        && is_infallible_row_arithmetic(&target.clone().binary(Binary::Add, value.clone()), fields))
    .then(|| to_element_expression(value))
}

/// Converts arithmetic on the vectors of one port to the expression for one connection.
fn to_element_expression(vector: &Expr) -> Expr {
    match vector.op {
        _ if vector.ty != Type::Vector => vector.clone(),
        Op::Own(row) => Expr::new(Op::Element(row), [], Type::Real, vector.span),
        op => Expr::new(op, Vec::from_iter(vector.args.iter().map(to_element_expression)), Type::Real, vector.span),
    }
}

impl Scheduler<'_> {
    /// Returns `expr` with its functions inlined and its scalars computed, if it is elementwise on the vectors of one
    /// port. The first vector sets `port`.
    pub fn schedule_elementwise(&mut self, expr: &Expr, port: &mut Option<PortId>) -> Option<Expr> {
        self.consume_fuel(1)?;
        match expr.op {
            _ if expr.ty != Type::Vector => self.schedule_scalar(expr).map(|value| match value.op {
                Op::Const(_) | Op::Local(_) | Op::Global(_) => value,
                _ => Expr::new(Op::Own(self.store_in_column(value)), [], expr.ty, expr.span),
            }),
            Op::Own(_) => {
                let field_port = self.fields[self.as_row_field(expr)?].port?;
                (*port.get_or_insert(field_port) == field_port).then(|| expr.clone())
            }
            Op::Unary(_) | Op::Binary(_) => {
                let args = expr.args.iter().map(|arg| self.schedule_elementwise(arg, port)).collect::<Option<_>>()?;
                Some(Expr { args, ..*expr })
            }
            Op::Call(routine) => {
                self.inline_function(routine, &expr.args).and_then(|body| self.schedule_elementwise(&body, port))
            }
            _ => None,
        }
    }

    /// Assigns `value` to the rows `target`, or with a reduction reduces it to the column `target`.
    pub fn schedule_row_map(
        &mut self,
        target: Option<FieldId>,
        reduction: Option<Reduction>,
        value: &Expr,
    ) -> Option<FieldId> {
        let mut port = target.and_then(|rows| self.fields[rows].port);
        let value = to_element_expression(&self.schedule_elementwise(value, &mut port)?);
        let target = target.unwrap_or_else(|| self.add_temporary(Type::Real));
        self.push_step(SweepStep::MapRows { target, reduction, port: port?, value });
        Some(target)
    }
}
