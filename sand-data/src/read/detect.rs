//! Detects a stream's format from its content, and opens it with that format's parser.

use std::fs::File;
use std::io::{Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use sand_remedy::{Remedy, remedy};

use super::lines::Lines;
use super::options::ReadOptions;
use super::source::OpenedTable;
use super::{arff, delimited, fann, npy};
use crate::error::DataErrorKind::Malformed;
use crate::error::{DataError, Result};

/// Opens `stream`. `file` is the same data if it is seekable; what is read from it is added to `bytes_read`.
pub(super) fn open_table(
    name: &str,
    mut stream: impl Read + Send + 'static,
    file: Option<File>,
    bytes_read: &Arc<AtomicU64>,
    options: &ReadOptions,
) -> Result<OpenedTable> {
    let mut magic = Vec::new();
    stream.by_ref().take(8).read_to_end(&mut magic)?;
    if let Some(error) = refuse_unsupported_format(&magic) {
        return Err(error);
    }
    let is_npy = magic.starts_with(b"\x93NUMPY");
    let stream = Box::new(Cursor::new(magic).chain(stream));
    if is_npy { npy::open(stream, file, bytes_read) } else { open_text(name, stream, options) }
}

/// Recognises, by their first bytes, files that users mistake for supported tables.
fn refuse_unsupported_format(magic: &[u8]) -> Option<DataError> {
    let (description, remedy): (&str, Option<Remedy>) = match magic {
        [b'P', b'K', 3, 4, ..] => {
            ("a zip archive, such as a workbook or an .npz file", Some(remedy!("save the table as CSV or .npy")))
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => ("an Excel workbook", Some(remedy!("save the sheet as CSV"))),
        [0x1f, 0x8b, ..] => {
            ("compressed with gzip", Some(remedy!("unpack it, or pipe it in with zcat and give - as the file")))
        }
        _ if magic.starts_with(b"PAR1\x15") => ("a Parquet file", Some(remedy!("save the table as CSV or .npy"))),
        b"FANN_FLO" => ("a FANN net, not a table", Some(remedy!("give it as the model"))),
        b"FANN_FIX" => ("a fixed-point FANN net, not a table", None),
        [b'{', b'"', ..] | [b'[', b'{', ..] => ("JSON", Some(remedy!("save the table as CSV"))),
        _ if magic.starts_with(b"<?xml") => ("XML", Some(remedy!("save the table as CSV"))),
        _ => return None,
    };
    Some(DataError { remedy, ..Malformed.with_cause(format!("this is {description}")) })
}

fn open_text(name: &str, stream: Box<dyn Read + Send>, options: &ReadOptions) -> Result<OpenedTable> {
    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(stream);
    let mut lines = Lines::new(Box::new(decoded));
    let head = lines.peek_head()?;
    if head.reaches_end && head.bytes.trim_ascii().is_empty() {
        return Err(Malformed.with_cause("the file is empty"));
    }
    if let Some(offset) = memchr::memchr(0, head.bytes) {
        let cause = "this is not text (it has a zero byte); tables are read from CSV, ARFF, FANN data and .npy";
        let line = memchr::memchr_iter(b'\n', &head.bytes[..offset]).count() as u64 + 1;
        return Err(Malformed.with_cause(cause).at_line(line));
    }
    let extension = Path::new(name).extension().unwrap_or_default().to_ascii_lowercase();
    if arff::is_arff(head.bytes) {
        arff::open(lines)
    } else if options.delimiter.is_none() && fann::is_fann_data(head, extension == "train" || extension == "test") {
        fann::open(lines)
    } else {
        delimited::open(lines, options)
    }
}
