//! ONNX import and export.

mod export;
mod import;
mod preflight;
mod proto;

pub(crate) use export::export_model;
pub(crate) use import::import_model;

use sand_net::{Binary, Unary};

/// The domain of the operators that scikit-learn's exporter uses.
const ML_DOMAIN: &str = "ai.onnx.ml";

/// The operators that are one step of a formula.
const UNARY_OPERATORS: [(&str, Unary); 23] = [
    ("Abs", Unary::Abs),
    ("Sign", Unary::Sign),
    ("Floor", Unary::Floor),
    ("Ceil", Unary::Ceil),
    ("Round", Unary::Round),
    ("Sqrt", Unary::Sqrt),
    ("Exp", Unary::Exp),
    ("Log", Unary::Log),
    ("Erf", Unary::Erf),
    ("Sigmoid", Unary::Sigmoid),
    ("Softplus", Unary::Softplus),
    ("Sin", Unary::Sin),
    ("Cos", Unary::Cos),
    ("Tan", Unary::Tan),
    ("Asin", Unary::Asin),
    ("Acos", Unary::Acos),
    ("Atan", Unary::Atan),
    ("Sinh", Unary::Sinh),
    ("Cosh", Unary::Cosh),
    ("Tanh", Unary::Tanh),
    ("Asinh", Unary::Asinh),
    ("Acosh", Unary::Acosh),
    ("Atanh", Unary::Atanh),
];
const BINARY_OPERATORS: [(&str, Binary); 10] = [
    ("Add", Binary::Add),
    ("Sub", Binary::Sub),
    ("Mul", Binary::Mul),
    ("Div", Binary::Div),
    ("Pow", Binary::Pow),
    ("Min", Binary::Min),
    ("Max", Binary::Max),
    ("Less", Binary::Less),
    ("LessOrEqual", Binary::LessOrEqual),
    ("Equal", Binary::Equal),
];

/// Writers emit a message's fields in order, so a model starts with the tag of field 1, its IR version.
pub(crate) fn matches_signature(bytes: &[u8]) -> bool {
    bytes.first() == Some(&0x08)
}
