//! Runs a unit procedure's steps over a layer.

use std::mem;
use std::ops::Range;

use super::columns::Lanes;
use super::evaluate::fail_empty_vector;
use super::interpreter::Interpreter;
use super::kernels::{self, run_vectorised};
use super::rows::{self, RowBlock, UpdateOperands};
use super::state::State;
use crate::diagnostic::{DiagnosticResult, Span};
use crate::lowered::{Expr, FieldId, Reduction, Sweep, SweepStep, UpdateRule};

impl State {
    /// Splits `units` into runs of equal row width: a single run, unless the port is ragged.
    fn list_equal_width_runs(&self, port: usize, units: &Range<usize>) -> impl Iterator<Item = (Range<usize>, usize)> {
        let wiring = &self.wirings[port];
        let length = if wiring.width.is_some() { units.len() } else { 1 };
        units.clone().step_by(length).map(move |first| (first..first + length, wiring.row_range(first).len()))
    }

    fn get_row_block(&self, field: FieldId, start: usize, width: usize) -> RowBlock<'_> {
        let values = &self.values[field];
        if self.is_shared(field) {
            RowBlock { values, stride: 0 }
        } else {
            RowBlock { values: &values[start..], stride: width }
        }
    }
}

impl Interpreter<'_> {
    pub(super) fn execute_sweep(
        &mut self,
        sweep: &Sweep,
        unit: Option<&Expr>,
        args: &[Expr],
        span: Span,
    ) -> DiagnosticResult<()> {
        let units = self.evaluate_unit_range(sweep.layer, unit)?;
        let base = self.push_arguments(args)?;
        self.with_frame(&sweep.frame, base, |interpreter| {
            if units.is_empty() {
                return Ok(());
            }
            for &input in &sweep.inputs {
                let sampled = interpreter.state.sample_input(interpreter.program, input, units.clone());
                interpreter.consume_steps(sampled, span)?;
            }
            for (step, span) in &sweep.steps {
                let element_count = interpreter.execute_step(sweep, step, &units, *span)?;
                interpreter.consume_steps(element_count + 4 * units.len(), *span)?;
            }
            Ok(())
        })
    }

    /// Returns the number of row elements that the step processed.
    fn execute_step(
        &mut self,
        sweep: &Sweep,
        step: &SweepStep,
        units: &Range<usize>,
        span: Span,
    ) -> DiagnosticResult<usize> {
        let program = self.program;
        let port_of = |row| program.get_port(row);
        let port = match *step {
            SweepStep::Map { target, ref value } => {
                self.map_column(target, value, &Lanes::from_units(units.clone()));
                return Ok(0);
            }
            SweepStep::Reduce { target, reduction, rows } => {
                self.reduce_rows(target, reduction, rows, units, span)?;
                if rows.iter().all(|&row| self.state.is_shared(row)) {
                    return Ok(self.state.values[rows[0]].len());
                }
                port_of(rows[0])
            }
            SweepStep::SumSignals { target, input } => {
                self.sum_signals(target, input, units, span).map(|()| port_of(input))?
            }
            SweepStep::Update { target, rule, source, scale, factor } => {
                self.execute_update(target, rule, source, (scale, factor), units);
                port_of(target)
            }
            SweepStep::MapRows { target, reduction, port, ref value } => {
                self.map_rows((target, reduction), port, value, units.clone(), span).map(|()| port)?
            }
            SweepStep::EachUnit { guard, ref body } => {
                for unit in units.clone() {
                    if guard.is_none_or(|guard| self.state.values[guard][unit] != 0.0) {
                        self.unit = Some((sweep.layer, unit));
                        self.execute_block(body)?;
                    }
                }
                self.unit = None;
                return Ok(0);
            }
        };
        let starts = &self.state.wirings[port].row_starts;
        Ok(starts[units.end] - starts[units.start])
    }

    fn reduce_rows(
        &mut self,
        target: FieldId,
        reduction: Reduction,
        rows: [FieldId; 2],
        units: &Range<usize>,
        span: Span,
    ) -> DiagnosticResult<()> {
        let port = self.program.get_port(rows[0]);
        if reduction.is_extremum() && self.state.list_equal_width_runs(port, units).any(|(_, width)| width == 0) {
            return fail_empty_vector(span);
        }
        let mut column = mem::take(&mut self.state.values[target]);
        for (run, width) in self.state.list_equal_width_runs(port, units) {
            let [a, b] =
                rows.map(|row| self.state.get_row_block(row, self.state.wirings[port].row_starts[run.start], width));
            let output = &mut column[run];
            if a.stride + b.stride == 0 {
                output.fill(kernels::reduce(reduction, &a.values[..width], &b.values[..width]));
                continue;
            }
            // Both reductions of two vectors are symmetric, so a shared row can always come second.
            let (a, b) = if a.stride == 0 { (b, a) } else { (a, b) };
            if b.stride == 0 {
                rows::reduce_with_shared(self.state.isa, reduction, a.values, &b.values[..width], output);
            } else {
                for ((output, a), b) in
                    output.iter_mut().zip(a.values.chunks_exact(width)).zip(b.values.chunks_exact(width))
                {
                    *output = kernels::reduce(reduction, a, b);
                }
            }
        }
        self.state.values[target] = column;
        Ok(())
    }

    fn sum_signals(
        &mut self,
        target: FieldId,
        input: FieldId,
        units: &Range<usize>,
        span: Span,
    ) -> DiagnosticResult<()> {
        let Some(signal) = self.state.get_sampling_plan(self.program, input).transposed_signal else {
            self.state.sample_input(self.program, input, units.clone());
            return self.reduce_rows(target, Reduction::Sum, [input; 2], units, span);
        };
        let mut column = mem::take(&mut self.state.values[target]);
        let senders = self.state.values[signal].chunks_exact(column.len());
        let output = &mut column[units.clone()];
        run_vectorised(
            self.state.isa,
            #[inline(always)]
            || {
                output.fill(0.0);
                for sender in senders {
                    output.iter_mut().zip(&sender[units.clone()]).for_each(|(output, value)| *output += value);
                }
            },
        );
        self.state.values[target] = column;
        Ok(())
    }

    fn execute_update(
        &mut self,
        target: FieldId,
        rule: UpdateRule,
        source: FieldId,
        (scale, factor): (FieldId, Option<FieldId>),
        units: &Range<usize>,
    ) {
        let port = self.program.get_port(target);
        let mut rows = mem::take(&mut self.state.values[target]);
        for (run, width) in self.state.list_equal_width_runs(port, units).filter(|(_, width)| *width > 0) {
            let start = self.state.wirings[port].row_starts[run.start];
            let source_rows = self.state.get_row_block(source, start, width);
            let output = &mut rows[start..];
            let scales = &self.state.values[scale][run.clone()];
            let factors = factor.map(|factor| &self.state.values[factor][run]);
            rows::update_rows(
                self.state.isa,
                rule,
                width,
                output,
                UpdateOperands { source: source_rows, scales, factors },
            );
        }
        self.state.values[target] = rows;
    }
}
