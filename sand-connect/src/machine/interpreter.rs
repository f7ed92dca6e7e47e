//! The interpreter of one top-level call, and its step limit.

use std::ops::Range;

use super::cell::RuntimeValue;
use super::state::State;
use crate::diagnostic::{DiagnosticResult, Span, fail_at};
use crate::lowered::{Expr, LayerId, LoweredProgram, RoutineId};

/// The interpreter of one top-level call.
pub struct Interpreter<'a> {
    pub program: &'a LoweredProgram,
    pub state: &'a mut State,
    /// Where the running routine's locals start on the stack.
    pub frame_base: usize,
    /// The unit whose code is running.
    pub unit: Option<(LayerId, usize)>,
    pub call_depth: usize,
    /// The steps that remain of the step limit.
    pub remaining_steps: u64,
}

impl Interpreter<'_> {
    /// A step is one operation on numbers, or on up to this many elements of a vector.
    pub const ELEMENTS_PER_STEP: usize = 16;

    #[inline]
    pub fn consume_steps(&mut self, element_count: usize, span: Span) -> DiagnosticResult<()> {
        match self.remaining_steps.checked_sub(1 + (element_count / Self::ELEMENTS_PER_STEP) as u64) {
            Some(remaining) => self.remaining_steps = remaining,
            None => return self.fail_step_limit(span),
        }
        Ok(())
    }

    #[cold]
    pub fn fail_step_limit(&self, span: Span) -> DiagnosticResult<()> {
        let message = format!("one call has taken {} steps and is stopped here", self.state.step_limit);
        fail_at(span, message, "look for a loop that never ends; if there is none, raise the step limit")
    }

    pub fn current_unit(&self) -> usize {
        self.unit.map_or(0, |(_, unit)| unit)
    }

    /// All of a layer's units, or the one that `unit` names.
    pub fn evaluate_unit_range(&mut self, layer: LayerId, unit: Option<&Expr>) -> DiagnosticResult<Range<usize>> {
        match unit {
            Some(unit) => self.evaluate_number(unit).map(|unit| unit as usize..unit as usize + 1),
            None => Ok(0..self.state.layers[layer].unit_count()),
        }
    }
}

impl State {
    /// Runs `routine` as a top-level call. The `arguments` must have its parameters' types.
    pub fn call(
        &mut self,
        program: &LoweredProgram,
        routine: RoutineId,
        arguments: impl IntoIterator<Item = RuntimeValue>,
    ) -> DiagnosticResult<RuntimeValue> {
        self.stack.clear();
        self.stack.extend(arguments);
        self.create_interpreter(program).run_routine(routine, 0, program.routines[routine].frame.span)
    }

    pub fn create_interpreter<'a>(&'a mut self, program: &'a LoweredProgram) -> Interpreter<'a> {
        Interpreter { program, remaining_steps: self.step_limit, state: self, frame_base: 0, unit: None, call_depth: 0 }
    }
}
