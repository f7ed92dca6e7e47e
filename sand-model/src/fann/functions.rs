//! FANN's activation functions. Their argument is a neuron's sum, multiplied by its steepness.

use sand_net::{Activation, Binary, Term, Unary};

use crate::error::{Result, invalid};

/// The slope below zero of `FANN_LINEAR_PIECE_RECT_LEAKY`.
const LEAKY_SLOPE: f64 = 0.01;

/// One of FANN's activation functions.
pub(super) struct FannActivation {
    pub name: &'static str,
    term: Term,
    /// The factor on the argument that turns FANN's function into `term`.
    pub gain: f64,
    /// The magnitude of the argument beyond which the function is constant, to `f32` precision.
    pub saturation_point: f64,
    /// Whether every value lies within ±1.
    pub is_bounded: bool,
}

impl FannActivation {
    /// Returns the function whose value in `fann_activationfunc_enum` is `code`.
    pub fn from_code(code: usize) -> Result<Self> {
        let z = Term::input;
        let to_unit_range = |symmetric: Term| symmetric * 0.5 + 0.5;
        let is_negative = || z().binary(Binary::Less, 0.0);
        let gaussian = || (z() * z() * -1.0).unary(Unary::Exp);
        let elliot = || z() / (z().unary(Unary::Abs) + 1.0);
        let bounded = |name, term, saturation_point| Self { name, term, gain: 1.0, saturation_point, is_bounded: true };
        let unbounded = |name, term| Self { is_bounded: false, ..bounded(name, term, f64::INFINITY) };
        Ok(match code {
            0 => unbounded("linear", z()),
            1 => bounded("threshold", is_negative().select(0.0, 1.0), 0.0),
            2 => bounded("threshold_symmetric", is_negative().select(-1.0, 1.0), 0.0),
            3 => Self { gain: 2.0, ..bounded("sigmoid", z().unary(Unary::Sigmoid), 9.0) },
            4 => bounded("sigmoid_stepwise", to_unit_range(build_stepwise_tanh()), 3.0),
            5 => bounded("sigmoid_symmetric", z().unary(Unary::Tanh), 9.0),
            6 => bounded("sigmoid_symmetric_stepwise", build_stepwise_tanh(), 3.0),
            7 => bounded("gaussian", gaussian(), 5.0),
            8 => bounded("gaussian_symmetric", gaussian() * 2.0 - 1.0, 5.0),
            9 => return Err(invalid!("FANN names gaussian_stepwise but does not implement it; train with gaussian")),
            10 => bounded("elliot", to_unit_range(elliot()), f64::INFINITY),
            11 => bounded("elliot_symmetric", elliot(), f64::INFINITY),
            12 => bounded("linear_piece", z().clip(0.0, 1.0), 1.0),
            13 => bounded("linear_piece_symmetric", z().clip(-1.0, 1.0), 1.0),
            14 => bounded("sin_symmetric", z().unary(Unary::Sin), f64::INFINITY),
            15 => bounded("cos_symmetric", z().unary(Unary::Cos), f64::INFINITY),
            16 => bounded("sin", to_unit_range(z().unary(Unary::Sin)), f64::INFINITY),
            17 => bounded("cos", to_unit_range(z().unary(Unary::Cos)), f64::INFINITY),
            18 => unbounded("linear_piece_rect", Term::from(&Activation::Relu)),
            19 => unbounded("linear_piece_rect_leaky", is_negative().select(z() * LEAKY_SLOPE, z())),
            _ => return Err(invalid!("activation function {code} is unknown; expected 0 to 19")),
        })
    }

    pub fn is_linear(&self) -> bool {
        self.term == Term::input()
    }

    /// Returns the function of an argument that includes `gain`, and is first clipped to ±`sum_limit` if that is given.
    pub fn to_activation(&self, sum_limit: Option<f64>) -> Result<Activation> {
        let clip_first = |limit: f64| Term::input().clip(-limit * self.gain, limit * self.gain).then(&self.term);
        Ok(match Activation::try_from(sum_limit.map_or_else(|| self.term.clone(), clip_first))? {
            Activation::Formula(formula) => Activation::Formula(formula.named(self.name)),
            plain => plain,
        })
    }
}

/// Returns the piecewise linear function through the points where tanh is ±0.5, ±0.9 and ±0.99, and ±1 beyond them.
fn build_stepwise_tanh() -> Term {
    let knots = [-0.99, -0.9, -0.5, 0.5, 0.9, 0.99].map(|y| (libm::atanh(y), y));
    let is_below = |x: f64| Term::input().binary(Binary::Less, x);
    let from_first_knot = knots.windows(2).rev().fold(Term::from(1.0), |later_segments, pair| {
        let (x0, y0) = pair[0];
        let (x1, y1) = pair[1];
        is_below(x1).select((Term::input() - x0) * ((y1 - y0) / (x1 - x0)) + y0, later_segments)
    });
    is_below(knots[0].0).select(-1.0, from_first_knot)
}
