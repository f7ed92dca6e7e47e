//! Tests of models and their files.

mod fann;
mod graphs;
mod heads;
mod native_file;
mod onnx_batch_axis;
mod onnx_element_types;
mod onnx_import;
mod onnx_opsets;
mod onnx_refusals;
#[allow(dead_code, reason = "the fixtures use only some of the constants")]
#[path = "../../src/onnx/proto.rs"]
mod proto;
mod released_files;
mod samples;

use sand_model::{Model, ModelError};

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64]) {
    let is_close = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-5 * b.abs().max(1.0);
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "{actual:?} is not {expected:?}"
    );
}

#[track_caller]
fn assert_refused(result: Result<Model, ModelError>, expected_text: &str) {
    let message = result.expect_err(expected_text).to_string();
    assert!(message.contains(expected_text), "{message:?} does not say {expected_text:?}");
}
