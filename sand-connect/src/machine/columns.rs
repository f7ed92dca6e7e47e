//! Evaluates a scalar expression for many units, or for many elements of their rows, one operation at a time.

use std::ops::Range;

use super::evaluate::fail_empty_vector;
use super::interpreter::Interpreter;
use super::kernels;
use super::state::{BufferPool, State};
use crate::diagnostic::{DiagnosticResult, Span};
use crate::lowered::{Expr, FieldId, LayerId, LoweredProgram, Op, PortId, Reduction, Storage};

/// Rows are computed in batches of about this many elements, so that the values in between stay in the cache.
const BATCH_ELEMENTS: usize = 512;

/// The lanes of a column: each of `units`, or each of their connections at `port`.
pub struct Lanes {
    units: Range<usize>,
    port: Option<PortId>,
    /// The indices of the lanes in a field's values.
    indices: Range<usize>,
}

impl Lanes {
    pub fn from_units(units: Range<usize>) -> Self {
        Self { indices: units.clone(), units, port: None }
    }
}

/// A value for each lane. It is two machine words, so that it is passed in registers.
#[derive(Clone, Copy)]
pub enum Column {
    /// The bits of a number that is the same in all lanes.
    Uniform(u64),
    Field(FieldId),
    /// One of the [`BufferPool`].
    Computed(usize),
}

fn to_uniform_column(number: f64) -> Column {
    Column::Uniform(number.to_bits())
}

impl Interpreter<'_> {
    pub(super) fn map_column(&mut self, target: FieldId, value: &Expr, lanes: &Lanes) {
        let column = self.evaluate_column(value, lanes);
        let indices = lanes.indices.clone();
        let mut output = std::mem::take(&mut self.state.values[target]);
        match column {
            Column::Uniform(bits) => output[indices].fill(f64::from_bits(bits)),
            Column::Field(field) if field == target => {}
            _ => output[indices].copy_from_slice(self.get_elements(&column, lanes)),
        }
        self.state.values[target] = output;
        self.release_column(column);
    }

    /// Computes `value` for each connection of `units`. It goes to the rows `target`, or reduced to that column.
    pub(super) fn map_rows(
        &mut self,
        (target, reduction): (FieldId, Option<Reduction>),
        port: PortId,
        value: &Expr,
        mut units: Range<usize>,
        span: Span,
    ) -> DiagnosticResult<()> {
        while !units.is_empty() {
            let starts = &self.state.wirings[port].row_starts[units.start..=units.end];
            let count = starts[2..].partition_point(|&end| end <= starts[0] + BATCH_ELEMENTS) + 1;
            let batch = units.start..units.start + count;
            let lanes = Lanes { units: batch.clone(), port: Some(port), indices: starts[0]..starts[count] };
            units.start = batch.end;
            let Some(reduction) = reduction else {
                self.map_column(target, value, &lanes);
                continue;
            };
            let column = self.evaluate_column(value, &lanes);
            for unit in batch {
                let indices = self.state.wirings[port].row_range(unit);
                let row = &self.get_elements(&column, &lanes)[indices.start - lanes.indices.start..][..indices.len()];
                if row.is_empty() && reduction.is_extremum() {
                    self.release_column(column);
                    return fail_empty_vector(span);
                }
                self.state.values[target][unit] = kernels::reduce(reduction, row, row);
            }
            self.release_column(column);
        }
        Ok(())
    }

    /// Returns the elements of `column`; a single element if it is uniform.
    #[inline(always)]
    pub(super) fn get_elements<'s>(&'s self, column: &'s Column, lanes: &Lanes) -> &'s [f64] {
        match column {
            Column::Uniform(bits) => std::slice::from_ref(zerocopy::transmute_ref!(bits)),
            Column::Field(field) => &self.state.values[*field][lanes.indices.clone()],
            Column::Computed(buffer) => &self.state.buffers.buffers[*buffer][..lanes.indices.len()],
        }
    }

    pub(super) fn release_column(&mut self, column: Column) {
        if let Column::Computed(buffer) = column {
            self.state.buffers.free_indices.push(buffer);
        }
    }

    /// Computes a column from `operands` with `fill`, and releases the operands' buffers.
    #[inline(always)]
    fn compute_column<const N: usize>(
        &mut self,
        operands: [Column; N],
        lanes: &Lanes,
        fill: impl FnOnce(&Self, [&[f64]; N], &mut [f64]),
    ) -> Column {
        let BufferPool { buffers, free_indices } = &mut self.state.buffers;
        let buffer = free_indices.pop().unwrap_or_else(|| {
            buffers.push(Vec::new());
            buffers.len() - 1
        });
        let mut computed = std::mem::take(&mut buffers[buffer]);
        let count = lanes.indices.len();
        if computed.len() < count {
            computed.resize(count, 0.0);
        }
        fill(self, operands.each_ref().map(|operand| self.get_elements(operand, lanes)), &mut computed[..count]);
        self.state.buffers.buffers[buffer] = computed;
        operands.iter().for_each(|&operand| self.release_column(operand));
        Column::Computed(buffer)
    }

    /// Broadcasts a per-unit scalar, or a row that all units share, to the lanes of `port`.
    fn broadcast_field(&mut self, field: FieldId, port: PortId, lanes: &Lanes) -> Column {
        let is_number = self.program.fields[field].storage() == Storage::Column;
        if is_number && lanes.units.len() == 1 {
            return to_uniform_column(self.state.values[field][lanes.units.start]);
        }
        self.compute_column([], lanes, |Interpreter { state, .. }, [], output| {
            for unit in lanes.units.clone() {
                let indices = state.wirings[port].row_range(unit);
                let source = &state.values[field];
                let row = &mut output[indices.start - lanes.indices.start..][..indices.len()];
                if is_number { row.fill(source[unit]) } else { row.copy_from_slice(source) }
            }
        })
    }

    #[inline(always)]
    pub(super) fn evaluate_column(&mut self, expr: &Expr, lanes: &Lanes) -> Column {
        match expr.op {
            Op::Own(field) if lanes.port.is_none() => Column::Field(field),
            Op::Const(number) => to_uniform_column(number),
            Op::Local(slot) => to_uniform_column(self.state.stack[self.frame_base + slot].as_number()),
            Op::Global(global) => to_uniform_column(self.state.globals[global].as_number()),
            _ => self.evaluate_column_operation(expr, lanes),
        }
    }

    fn evaluate_column_operation(&mut self, Expr { op, args, .. }: &Expr, lanes: &Lanes) -> Column {
        let isa = self.state.isa;
        match *op {
            Op::Element(field) if !self.state.is_shared(field) => Column::Field(field),
            Op::Own(field) | Op::Element(field) => {
                self.broadcast_field(field, lanes.port.expect("these lanes are rows"), lanes)
            }
            Op::Convert => self.evaluate_column(&args[0], lanes),
            Op::Index | Op::Coordinate(..) | Op::Length => self.compute_column([], lanes, |interpreter, [], output| {
                for (output, unit) in output.iter_mut().zip(lanes.units.clone()) {
                    *output = match (*op, args.first().map(|arg| arg.op)) {
                        (Op::Coordinate(layer, axis), _) => interpreter.get_coordinate(layer, axis, unit),
                        (Op::Length, Some(Op::Own(row))) => {
                            interpreter.state.wirings[interpreter.program.get_port(row)].row_range(unit).len() as f64
                        }
                        _ => unit as f64,
                    };
                }
            }),
            Op::Unary(function) => match self.evaluate_column(&args[0], lanes) {
                Column::Uniform(x) => to_uniform_column(kernels::evaluate_unary(function, f64::from_bits(x))),
                x => self.compute_column([x], lanes, |_, [x], output| kernels::apply_unary(isa, function, x, output)),
            },
            Op::Binary(operator) => {
                match [self.evaluate_column(&args[0], lanes), self.evaluate_column(&args[1], lanes)] {
                    [Column::Uniform(a), Column::Uniform(b)] => {
                        to_uniform_column(kernels::evaluate_binary(operator, f64::from_bits(a), f64::from_bits(b)))
                    }
                    sides => self.compute_column(sides, lanes, |_, [a, b], output| {
                        kernels::apply_binary(isa, operator, a, b, output)
                    }),
                }
            }
            Op::If => match self.evaluate_column(&args[0], lanes) {
                Column::Uniform(condition) => {
                    self.evaluate_column(&args[if f64::from_bits(condition) != 0.0 { 1 } else { 2 }], lanes)
                }
                condition => {
                    let parts =
                        [condition, self.evaluate_column(&args[1], lanes), self.evaluate_column(&args[2], lanes)];
                    self.compute_column(parts, lanes, |_, [condition, if_true, if_false], output| {
                        for (unit, (output, &condition)) in output.iter_mut().zip(condition).enumerate() {
                            let branch = if condition != 0.0 { if_true } else { if_false };
                            *output = branch[unit.min(branch.len() - 1)];
                        }
                    })
                }
            },
            _ => unreachable!("the scheduler maps no other operations"),
        }
    }
}

impl State {
    /// Evaluates `value`, a scalar expression without locals, for each unit of `layer`.
    pub fn evaluate_for_layer(&mut self, program: &LoweredProgram, layer: LayerId, value: &Expr) -> Vec<f64> {
        let mut column = vec![0.0; self.layers[layer].unit_count()];
        let units = Lanes::from_units(0..column.len());
        let mut interpreter = self.create_interpreter(program);
        let computed = interpreter.evaluate_column(value, &units);
        match interpreter.get_elements(&computed, &units) {
            &[uniform] => column.fill(uniform),
            elements => column.copy_from_slice(elements),
        }
        interpreter.release_column(computed);
        column
    }
}
