//! The kinds of file that jobs write, and how an existing file's kind is detected.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Length of the file prefix from which the kind is detected.
const PREFIX_BYTES: u64 = 1 << 20;

/// What an output file holds. An output replaces an existing file only if both have the same kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// Delimited text, such as predictions or a generated data set.
    Table,
    /// A SAND, ONNX or FANN model.
    Model,
    /// An SVG image.
    Plot,
    /// A Value Change Dump.
    Waveform,
    /// A text trace with one line per cycle.
    Trace,
    /// A training or cross-validation checkpoint.
    Checkpoint,
    /// The saved state of a CONNECT network.
    ConnectState,
    /// A C++ header generated from a CONNECT network.
    EmittedHeader,
    /// A generated manual page.
    ManualPage,
}

/// The bytes with which each kind starts.
const SIGNATURES: [(&str, FileKind); 8] = [
    ("<svg", FileKind::Plot),
    ("$version", FileKind::Waveform),
    ("$date", FileKind::Waveform),
    ("# Each line shows the registers", FileKind::Trace),
    ("SAND checkpoint", FileKind::Checkpoint),
    ("CONNECT state", FileKind::ConnectState),
    ("// The class ", FileKind::EmittedHeader),
    (".ie \\n(.g .ds Aq", FileKind::ManualPage),
];

/// Extensions that decide the kind of a file whose content does not, such as a truncated model.
const EXTENSIONS: [(&str, FileKind); 9] = [
    ("csv", FileKind::Table),
    ("tsv", FileKind::Table),
    ("sand", FileKind::Model),
    ("onnx", FileKind::Model),
    ("svg", FileKind::Plot),
    ("vcd", FileKind::Waveform),
    ("checkpoint", FileKind::Checkpoint),
    ("cv-checkpoint", FileKind::Checkpoint),
    ("state", FileKind::ConnectState),
];

/// Signatures of common formats that no job writes: NumPy, zip, Parquet, HDF5, gzip, PDF and PNG.
const FOREIGN_SIGNATURES: [&[u8]; 7] =
    [b"\x93NUMPY", b"PK\x03\x04", b"PAR1", b"\x89HDF", b"\x1f\x8b", b"%PDF", b"\x89PNG"];

impl FileKind {
    /// Returns the kind as a noun phrase for messages, such as "a table".
    pub fn describe(self) -> &'static str {
        match self {
            Self::Table => "a table",
            Self::Model => "a model",
            Self::Plot => "a plot",
            Self::Waveform => "a waveform",
            Self::Trace => "a text trace",
            Self::Checkpoint => "a checkpoint",
            Self::ConnectState => "a CONNECT state",
            Self::EmittedHeader => "an emitted C++ header",
            Self::ManualPage => "a manual page",
        }
    }

    /// Detects the kind of the regular file at `path`, by content first and then by extension. Returns `None` for a
    /// file of a kind that no job writes.
    pub(super) fn detect(path: &Path) -> io::Result<Option<Self>> {
        let mut prefix = Vec::new();
        File::open(path)?.take(PREFIX_BYTES).read_to_end(&mut prefix)?;
        if FOREIGN_SIGNATURES.iter().any(|signature| prefix.starts_with(signature)) {
            return Ok(None);
        }
        Ok(Self::from_content(&prefix).or_else(|| Self::from_extension(path)))
    }

    fn from_content(prefix: &[u8]) -> Option<Self> {
        let signature = SIGNATURES.iter().find(|(signature, _)| prefix.starts_with(signature.as_bytes()));
        match signature {
            Some(&(_, kind)) => Some(kind),
            None if sand_model::has_model_signature(prefix) => Some(Self::Model),
            None => is_delimited_text(prefix).then_some(Self::Table),
        }
    }

    fn from_extension(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        EXTENSIONS.iter().find(|(name, _)| extension.eq_ignore_ascii_case(name)).map(|&(_, kind)| kind)
    }
}

/// Whether `prefix` has at least two records with equal field counts. A single column must be numeric below its header,
/// or be named `prediction`, since any text is otherwise a table of one column.
fn is_delimited_text(prefix: &[u8]) -> bool {
    if prefix.contains(&0) {
        return false;
    }
    let mut records = split_unquoted(prefix, b'\n');
    if prefix.len() as u64 == PREFIX_BYTES {
        // The last record is truncated. If it is the first or second, only the header can be examined.
        records.pop();
        if records.len() < 2 {
            return split_unquoted(records.first().unwrap_or(&prefix), b',').len() > 1;
        }
    }
    records.retain(|record| !record.trim_ascii().is_empty());
    let Some((header, rows)) = records.split_first().filter(|(_, rows)| !rows.is_empty()) else { return false };
    let is_rectangular = |delimiter: u8| {
        let field_count = split_unquoted(header, delimiter).len();
        field_count > 1 && rows.iter().all(|row| split_unquoted(row, delimiter).len() == field_count)
    };
    let is_number = |row: &&[u8]| String::from_utf8_lossy(row).trim().parse::<f64>().is_ok();
    [b',', b';', b'\t'].into_iter().any(is_rectangular) || *header == b"prediction" || rows.iter().all(is_number)
}

/// Splits `text` at each `separator` outside double quotes.
fn split_unquoted(text: &[u8], separator: u8) -> Vec<&[u8]> {
    let mut is_quoted = false;
    let is_separator = |&byte: &u8| {
        is_quoted ^= byte == b'"';
        byte == separator && !is_quoted
    };
    text.split(is_separator).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn detect_kind(name: &str, content: impl AsRef<[u8]>) -> Option<FileKind> {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join(name);
        std::fs::write(&path, content).unwrap();
        FileKind::detect(&path).unwrap()
    }

    #[test]
    fn content_takes_precedence_over_the_extension() {
        assert_eq!(detect_kind("model.sand", "a,b\n1,2\n"), Some(FileKind::Table));
        assert_eq!(detect_kind("table.csv", crate::examples::DIGITS_MODEL), Some(FileKind::Model));
        assert_eq!(detect_kind("table.csv", b"\x93NUMPY\x01\x00"), None);
        assert_eq!(detect_kind("model.SAND", "truncated"), Some(FileKind::Model));
    }

    #[test]
    fn tables_of_any_shape_are_detected_without_an_extension() {
        let wide_row = "0.125,".repeat(200_000) + "1\n";
        let long_table = "a,b\n".to_owned() + &"0.125,1\n".repeat(200_000);
        for table in
            ["a;b\r\n1;2\r\n", "a,b\n\"x,\ny\",2\n", "y\n0.5\nNaN\n", "prediction\ncat\n", &wide_row, &long_table]
        {
            assert_eq!(detect_kind("out", table), Some(FileKind::Table), "{table:.40}");
        }
    }

    #[test]
    fn other_text_is_not_a_table() {
        for text in ["one line", "Dear all,\nsee below\n", "import sys\nprint(1, 2)\n", "@relation r\n@data\n1,2\n"] {
            assert_eq!(detect_kind("file.txt", text), None, "{text}");
        }
    }
}
