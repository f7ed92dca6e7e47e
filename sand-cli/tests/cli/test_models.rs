//! Small models whose results can be computed by hand, and assertions on reports.

use sand_model::Model;
use sand_net::{Activation, Layer, Matrix, Mlp};

use crate::scratch::Scratch;

/// Returns one linear layer with these rows of weights, and no biases.
pub fn build_linear(rows: &[&[f32]]) -> Model {
    let weights = Matrix::new(rows.len(), rows[0].len(), rows.concat()).unwrap();
    Model::new(Mlp::new(vec![Layer::new(weights, vec![0.0; rows.len()], Activation::Identity).unwrap()]).unwrap())
}

/// Returns a model whose outputs are its two inputs, so its class is the index of the larger.
pub fn build_identity() -> Model {
    build_linear(&[&[1.0, 0.0], &[0.0, 1.0]])
}

/// Returns a directory with the model as `m` and the table as `t.csv`.
pub fn create_scratch(model: &Model, table: &str) -> Scratch {
    let scratch = Scratch::new();
    model.save(scratch.path("m")).unwrap();
    scratch.write("t.csv", table);
    scratch
}

/// Returns a directory with the digits example as `m` and `t.csv`.
pub fn create_digits_scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("m", include_bytes!("../../../examples/digits.onnx"));
    scratch.write("t.csv", include_bytes!("../../../examples/digits.csv"));
    scratch
}

/// Asserts a relative error of at most 1e-3.
#[track_caller]
pub fn assert_near(actual: &serde_json::Value, expected: f64) {
    let is_near = actual.as_f64().is_some_and(|actual| (actual - expected).abs() <= 1e-3 * expected.abs());
    assert!(is_near, "{actual} is not {expected}");
}

#[track_caller]
pub fn assert_contains(text: &str, phrase: &str) {
    assert!(text.contains(phrase), "{phrase:?} is not in:\n{text}");
}
