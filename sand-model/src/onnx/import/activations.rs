//! The operators that apply a fixed function to each element of one operand, as terms.

use std::f64::consts::{FRAC_2_PI, SQRT_2};

use sand_net::{Binary, Term, Unary};

use super::node::Node;
use crate::onnx::UNARY_OPERATORS;

/// Returns the function of `node`, or `None` if its operator is of another kind.
pub(super) fn build_activation_term(node: &Node) -> Option<Term> {
    let z = Term::input;
    let positive_part = || z().binary(Binary::Max, 0.0);
    let negative_part = || z().binary(Binary::Min, 0.0);
    let is_above = |threshold: f64| Term::from(threshold).binary(Binary::Less, z());
    let elu = |alpha: f64, width: f64| positive_part() + ((negative_part() / width).unary(Unary::Exp) - 1.0) * alpha;
    let get_alpha = |default| node.get_float("alpha", default);
    Some(match node.operator {
        "Relu" => positive_part(),
        "Neg" => z() * -1.0,
        "Not" => z().binary(Binary::Equal, 0.0),
        "Reciprocal" => Term::from(1.0) / z(),
        "LeakyRelu" => build_leaky_relu_term(get_alpha(0.01)),
        "ThresholdedRelu" => is_above(get_alpha(1.0)).select(z(), 0.0),
        "Elu" => elu(get_alpha(1.0), 1.0),
        "Celu" => elu(get_alpha(1.0), get_alpha(1.0)),
        "Selu" if node.opset < 6 => elu(get_alpha(1.6732), 1.0) * node.get_float("gamma", 1.0507),
        "Selu" => elu(get_alpha(1.673_263_192_176_818_8), 1.0) * node.get_float("gamma", 1.050_701_022_148_132_3),
        "Softsign" => z() / (z().unary(Unary::Abs) + 1.0),
        "HardSigmoid" => (z() * get_alpha(0.2) + node.get_float("beta", 0.5)).clip(0.0, 1.0),
        "HardSwish" => z() * (z() / 6.0 + 0.5).clip(0.0, 1.0),
        "Swish" => z() * (z() * get_alpha(1.0)).unary(Unary::Sigmoid),
        "Mish" => z() * z().unary(Unary::Softplus).unary(Unary::Tanh),
        "Gelu" if node.get_string("approximate") == Some("tanh") => {
            z() * (((z() + z() * z() * z() * 0.044715) * FRAC_2_PI.sqrt()).unary(Unary::Tanh) + 1.0) * 0.5
        }
        "Gelu" => z() * ((z() / SQRT_2).unary(Unary::Erf) + 1.0) * 0.5,
        "Shrink" => {
            let threshold = node.get_float("lambd", 0.5);
            let bias = node.get_float("bias", 0.0);
            z().binary(Binary::Less, -threshold).select(z() + bias, is_above(threshold).select(z() - bias, 0.0))
        }
        "Binarizer" => is_above(node.get_float("threshold", 0.0)),
        operator => z().unary(UNARY_OPERATORS.iter().find(|(name, _)| *name == operator)?.1),
    })
}

pub(super) fn build_leaky_relu_term(slope: f64) -> Term {
    Term::input().binary(Binary::Less, 0.0).select(Term::input() * slope, Term::input())
}
