//! Splits an elementwise term into scalings, which fold into weights, and the nonlinear function between them.

use sand_net::{Activation, Binary, Step, Term, Unary};

use crate::chain::Scaling;
use crate::error::Result;

/// A term as the sequence `input_scalings`, `function`, `output_scalings`.
pub(super) struct AffineSplit {
    pub input_scalings: Vec<Scaling>,
    pub function: Activation,
    pub output_scalings: Vec<Scaling>,
}

/// Returns the operand index and the scaling of step `index`, if that step scales or shifts by a constant.
fn match_scaling(term: &Term, index: usize) -> Option<(usize, Scaling)> {
    let Step::Binary(function, a, b) = term.steps()[index] else { return None };
    match (function, term.steps()[a], term.steps()[b]) {
        (Binary::Add, _, Step::Constant(value)) => Some((a, Scaling::from_shift(value))),
        (Binary::Add, Step::Constant(value), _) => Some((b, Scaling::from_shift(value))),
        (Binary::Sub, _, Step::Constant(value)) => Some((a, Scaling::from_shift(-value))),
        (Binary::Sub, Step::Constant(value), _) => Some((b, Scaling { scale: -1.0, shift: value })),
        (Binary::Mul, _, Step::Constant(value)) => Some((a, Scaling::from_scale(value))),
        (Binary::Mul, Step::Constant(value), _) => Some((b, Scaling::from_scale(value))),
        (Binary::Div, _, Step::Constant(value)) => Some((a, Scaling::from_scale(1.0 / value))),
        _ => None,
    }
}

/// Returns the scaling through which every use of the argument passes, if there is one, and the remaining term.
fn split_input_scaling(term: &Term) -> Option<(Scaling, Term)> {
    (0..term.steps().len()).find_map(|index| {
        let (_, scaling) = match_scaling(term, index).filter(|(operand, _)| term.steps()[*operand] == Step::Input)?;
        Some((scaling, term.after(index)?))
    })
}

fn has_known_name(term: &Term) -> bool {
    matches!(Activation::try_from(term.clone()), Ok(Activation::Formula(formula)) if formula.known_name().is_some())
}

/// Whether `function` may be discontinuous: it rounds or compares, and is not a known continuous function.
fn may_be_discontinuous(function: &Activation) -> bool {
    let Activation::Formula(formula) = function else { return false };
    let is_discrete = |step: &Step| match *step {
        Step::Unary(function, _) => matches!(function, Unary::Sign | Unary::Floor | Unary::Ceil | Unary::Round),
        Step::Binary(function, ..) => function.is_comparison(),
        _ => false,
    };
    formula.steps().iter().any(is_discrete) && formula.known_name().is_none_or(|name| name == "step")
}

/// Removes scalings from the end of `term` and, if `strips_input`, from its start, until `is_finished` holds.
fn strip_affine(term: &Term, strips_input: bool, is_finished: fn(&Term) -> bool) -> Result<AffineSplit> {
    let mut input_scalings = Vec::new();
    let mut output_scalings = Vec::new();
    let mut remaining = term.clone();
    while !is_finished(&remaining) {
        if let Some((scaling, inner)) = split_input_scaling(&remaining).filter(|_| strips_input) {
            input_scalings.push(scaling);
            remaining = inner;
        } else if let Some((operand, scaling)) = match_scaling(&remaining, remaining.steps().len() - 1) {
            output_scalings.insert(0, scaling);
            remaining = remaining.up_to(operand);
        } else {
            break;
        }
    }
    Ok(AffineSplit { input_scalings, function: remaining.try_into()?, output_scalings })
}

/// Splits `term` so that its function is a plain activation or else a known one, such as GELU, where possible.
pub(super) fn split_term(term: &Term) -> Result<AffineSplit> {
    let minimal = strip_affine(term, true, |_| false)?;
    if may_be_discontinuous(&minimal.function) {
        // Folded into `f32` weights, a scaling would move arguments across a jump: 60 * (1 / 60) may be below 1.
        strip_affine(term, false, |_| false)
    } else if matches!(minimal.function, Activation::Formula(_)) {
        strip_affine(term, true, has_known_name)
    } else {
        Ok(minimal)
    }
}
