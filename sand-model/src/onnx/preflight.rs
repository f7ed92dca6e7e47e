//! Counts a file's length-delimited fields before it is decoded: two bytes of file can become hundreds in memory.

use crate::ModelError;
use crate::error::{Result, require};

/// The maximum number of nodes, attributes, names and other length-delimited fields.
const MAX_FIELD_COUNT: usize = 1 << 21;
/// The maximum nesting depth of messages. A subgraph takes three levels.
const MAX_NESTING_DEPTH: usize = 48;

/// The fields of a message that hold decoded messages, as pairs of field number and schema.
struct Schema(&'static [(usize, &'static Schema)]);

static LEAF: Schema = Schema(&[]);
static ATTRIBUTE: Schema = Schema(&[(5, &LEAF), (6, &GRAPH)]);
static NODE: Schema = Schema(&[(5, &ATTRIBUTE)]);
static VALUE_INFO: Schema = Schema(&[(2, &Schema(&[(1, &Schema(&[(2, &LEAF)]))]))]);
static GRAPH: Schema = Schema(&[(1, &NODE), (5, &LEAF), (11, &VALUE_INFO), (12, &VALUE_INFO)]);
static FUNCTION: Schema = Schema(&[(7, &NODE), (11, &ATTRIBUTE)]);
static MODEL: Schema = Schema(&[(7, &GRAPH), (25, &FUNCTION)]);

/// Checks that `bytes` is a well-formed message with at most `MAX_FIELD_COUNT` length-delimited fields.
pub(super) fn check_field_count(bytes: &[u8]) -> Result<()> {
    let field_count = count_fields(bytes, &MODEL, MAX_NESTING_DEPTH)
        .ok_or_else(|| ModelError::Damaged("it is truncated, nested too deeply, or not ONNX".into()))?;
    require!(
        field_count <= MAX_FIELD_COUNT,
        "the ONNX file has more than {MAX_FIELD_COUNT} nodes, attributes and names"
    );
    Ok(())
}

/// Counts the length-delimited fields of a message and of those nested in it. Returns `None` if it is malformed.
fn count_fields(mut bytes: &[u8], schema: &Schema, remaining_depth: usize) -> Option<usize> {
    let mut field_count = 0;
    while !bytes.is_empty() {
        let key = prost::decode_length_delimiter(&mut bytes).ok()?;
        let field_number = key >> 3;
        let wire_type = key & 7;
        let length = match wire_type {
            0 => bytes.iter().position(|byte| byte & 0x80 == 0)? + 1,
            1 => 8,
            2 => prost::decode_length_delimiter(&mut bytes).ok()?,
            5 => 4,
            _ => return None,
        };
        let payload = bytes.split_off(..length)?;
        if wire_type == 2 {
            let nested = schema.0.iter().find(|(number, _)| *number == field_number);
            let count_nested =
                |(_, nested): &(_, &Schema)| count_fields(payload, nested, remaining_depth.checked_sub(1)?);
            field_count += 1 + nested.map_or(Some(0), count_nested)?;
        }
    }
    Some(field_count)
}
