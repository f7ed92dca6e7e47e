//! Reads a board file: TOML with a key for any of the parameters.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use toml::{Spanned, Value};

use super::{Parameter, ParameterValues};
use crate::JobError;

const MAX_FILE_BYTES: u64 = 1 << 20;

struct ParseError {
    /// The byte offset in the file.
    offset: usize,
    cause: String,
}

pub(super) fn read_board_file(path: &Path) -> Result<ParameterValues, JobError> {
    let name = path.display();
    let mut text = String::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
        .map_err(|error| JobError::input(format!("cannot read {name}: {error}")))?;
    if text.len() as u64 > MAX_FILE_BYTES {
        return Err(JobError::input(format!("{name} exceeds 1 MiB, the limit for a board file")));
    }
    parse_board_file(&text).map_err(|error| {
        let line = text.bytes().take(error.offset).filter(|&byte| byte == b'\n').count() + 1;
        JobError::input(format!("{name} line {line}: {}", error.cause))
    })
}

fn parse_board_file(text: &str) -> Result<ParameterValues, ParseError> {
    let table: BTreeMap<Spanned<String>, Value> = toml::from_str(text).map_err(|error| ParseError {
        offset: error.span().map_or(0, |span| span.start),
        cause: format!("{}; a board file is TOML, with lines like clock = \"50MHz\"", error.message().trim()),
    })?;
    let mut parameter_values = ParameterValues::new();
    for (key, value) in table {
        let error_at_key = |cause: String| ParseError { offset: key.span().start, cause };
        let parameter: Parameter = key.get_ref().parse().map_err(error_at_key)?;
        let values = format_as_list(&value)
            .and_then(|list| parameter.parse_list(&list))
            .map_err(|cause| error_at_key(format!("{}: {cause}", key.get_ref())))?;
        if parameter_values.insert(parameter, values).is_some() {
            return Err(error_at_key(format!("{} is given twice", parameter.name())));
        }
    }
    Ok(parameter_values)
}

/// Returns `value` in the syntax of [`Parameter::parse_list`].
fn format_as_list(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Integer(number) => Ok(number.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Array(values) => Ok(values.iter().map(format_as_list).collect::<Result<Vec<_>, _>>()?.join(",")),
        other => Err(format!("expected a number, a string or a list, not a {}", other.type_str())),
    }
}
