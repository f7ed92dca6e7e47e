//! Validates a file name, and classifies it by its extension. The manager touches no file of another kind.

use serde::Serialize;

use crate::error::{Result, reject};

const MAX_NAME_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileKind {
    Table,
    Model,
    /// The external weights of an ONNX model.
    Weights,
    /// A simulator's CONNECT source.
    Network,
    /// A simulator's run script.
    Script,
    /// A simulator's learned state.
    State,
}

/// The first match decides, so `.onnx.data` comes before `.data`.
const EXTENSIONS: [(FileKind, &[&str]); 6] = [
    (FileKind::Weights, &[".onnx.data", ".onnx_data"]),
    (FileKind::Table, &[".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".arff", ".npy", ".train", ".test"]),
    (FileKind::Model, &[".sand", ".onnx", ".net"]),
    (FileKind::Network, &[".connect"]),
    (FileKind::Script, &[".run"]),
    (FileKind::State, &[".state"]),
];

impl FileKind {
    /// Returns the kind of the file `name`.
    ///
    /// # Errors
    /// If `name` is hidden, too long, contains a path separator or a control character, or has an unknown extension.
    pub fn from_name(name: &str) -> Result<Self> {
        let is_forbidden = |character: char| {
            character.is_control() || matches!(character, '/' | '\\') || (cfg!(windows) && character == ':')
        };
        if name.starts_with('.') || name.len() > MAX_NAME_BYTES || name.contains(is_forbidden) {
            return reject(format!(
                "{name:?} is not a valid file name: use up to {MAX_NAME_BYTES} bytes, no slash and no leading dot"
            ));
        }
        let lowercase_name = name.to_lowercase();
        let has_extension = |extension: &&str| lowercase_name.ends_with(extension);
        match EXTENSIONS.into_iter().find(|(_, extensions)| extensions.iter().any(has_extension)) {
            Some((kind, _)) => Ok(kind),
            None => {
                let known_extensions = EXTENSIONS.map(|(_, extensions)| extensions.join(" ")).join(" ");
                reject(format!("{name:?} must end in one of {known_extensions}"))
            }
        }
    }
}
