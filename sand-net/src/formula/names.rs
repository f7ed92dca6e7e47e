//! Recognises well-known activations by their values, however they were written. Names serve reports only.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

use super::step::Unary::{Cos, Erf, Exp, Sigmoid, Sin, Softplus, Tanh};

const PROBES: [f64; 14] = [-40.0, -7.0, -3.5, -2.2, -1.3, -0.6, -0.1, 0.0, 0.2, 0.7, 1.6, 2.7, 6.5, 40.0];
/// Allows for constants that an exporter rounded to `f32`.
const TOLERANCE: f64 = 2e-6;

/// The conventional name of `f`, if it has one.
pub(super) fn recognise(f: impl Fn(f64) -> f64) -> Option<&'static str> {
    let low = f(-1e9);
    let high = f(1e9);
    let leak = -f(-1.0);
    let elu = |z: f64| low * (1.0 - Exp.evaluate(z));
    let known: [(&str, &dyn Fn(f64) -> f64); 24] = [
        ("gelu", &|z| z * (1.0 + Erf.evaluate(z / SQRT_2)) / 2.0),
        ("gelu_tanh", &|z| z * (1.0 + Tanh.evaluate(FRAC_2_PI.sqrt() * (z + 0.044715 * z * z * z))) / 2.0),
        ("silu", &|z| z * Sigmoid.evaluate(z)),
        ("mish", &|z| z * Tanh.evaluate(Softplus.evaluate(z))),
        ("softplus", &|z| Softplus.evaluate(z)),
        ("softsign", &|z| z / (1.0 + z.abs())),
        ("elliot", &|z| 0.5 + 0.5 * z / (1.0 + z.abs())),
        ("abs", &f64::abs),
        ("relu", &|z| z.max(0.0)),
        ("leaky_relu", &|z| if z < 0.0 { leak * z } else { z }),
        ("elu", &|z| if z < 0.0 { elu(z) } else { z }),
        ("selu", &|z| if z < 0.0 { elu(z) } else { 1.050_701 * z }),
        ("relu6", &|z| z.clamp(0.0, 6.0)),
        ("hard_tanh", &|z| z.clamp(-1.0, 1.0)),
        ("clip", &|z| z.max(low).min(high)),
        ("hard_sigmoid", &|z| (z / 6.0 + 0.5).clamp(0.0, 1.0)),
        ("hard_sigmoid", &|z| (z / 5.0 + 0.5).clamp(0.0, 1.0)),
        ("hard_swish", &|z| z * (z / 6.0 + 0.5).clamp(0.0, 1.0)),
        ("step", &|z| if z < 0.0 { low } else { high }),
        ("gaussian", &|z| Exp.evaluate(-z * z)),
        ("gaussian_symmetric", &|z| 2.0 * Exp.evaluate(-z * z) - 1.0),
        ("exp", &|z| Exp.evaluate(z)),
        ("sin", &|z| Sin.evaluate(z)),
        ("cos", &|z| Cos.evaluate(z)),
    ];
    let values = PROBES.map(f);
    let close = |a: f64, b: f64| b.is_finite() && (a - b).abs() <= TOLERANCE * b.abs().max(1.0);
    let matches = |candidate: &dyn Fn(f64) -> f64| PROBES.iter().zip(values).all(|(&z, y)| close(y, candidate(z)));
    known.iter().find(|(_, candidate)| matches(candidate)).map(|(name, _)| *name)
}
