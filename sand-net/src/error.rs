//! Why a net cannot be built.

use crate::{MAX_CONNECTIONS, MAX_LAYERS, MAX_WIDTH};

/// Why a net cannot be built.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum NetError {
    #[error("a layer has {input_count} inputs and {unit_count} units; each must be from 1 to {MAX_WIDTH}")]
    Width { input_count: usize, unit_count: usize },
    #[error("the net has {0} layers; it must have from 1 to {MAX_LAYERS}")]
    Depth(usize),
    #[error("the net has {0} connections or more; the limit is {MAX_CONNECTIONS}")]
    TooLarge(u64),
    #[error("there are {actual} {what} where {expected} are needed")]
    Length { what: &'static str, actual: usize, expected: usize },
    #[error("layer {layer} takes {input_count} inputs, but the layer before it has {previous_unit_count} units")]
    Mismatch { layer: usize, input_count: usize, previous_unit_count: usize },
    #[error("the {what} hold {value} at index {index}; every value must be finite")]
    NotFinite { what: &'static str, index: usize, value: f32 },
    #[error("the width of RBF unit {0} is zero")]
    ZeroWidth(usize),
}

/// Checks that `values` are `expected` finite numbers.
pub(crate) fn check_values(what: &'static str, values: &[f32], expected: usize) -> Result<(), NetError> {
    if values.len() != expected {
        return Err(NetError::Length { what, actual: values.len(), expected });
    }
    match values.iter().position(|value| !value.is_finite()) {
        Some(index) => Err(NetError::NotFinite { what, index, value: values[index] }),
        None => Ok(()),
    }
}
