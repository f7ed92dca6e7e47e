//! Reads a model in whichever format its bytes have, and writes one atomically.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use crate::error::Result;
use crate::{Model, ModelError, fann, native, onnx};

/// The largest model file that is read. It is also the most that a Protocol Buffers message may hold.
pub const MAX_FILE_BYTES: u64 = 2 << 30;

/// The length of the prefix from which a file's format is identified.
const SIGNATURE_BYTES: u64 = 4096;

/// The signatures of formats that are often mistaken for a readable model, each with its message.
const UNSUPPORTED_SIGNATURES: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "this is a zip archive, such as PyTorch and Keras save, and needs exporting to ONNX"),
    (b"\x89HDF", "this is an HDF5 file, such as Keras saves, and needs exporting to ONNX"),
    (b"\x80", "this is a Python pickle, and needs exporting to ONNX"),
    (b"\x1f\x8b", "this file is compressed with gzip, and needs unpacking"),
    (b"version https://git-lfs", "this is a Git LFS pointer, and `git lfs pull` fetches the file itself"),
];

impl Model {
    /// Reads SAND's own model file, an ONNX file or a FANN `.net`. The format is identified by content, not by name.
    ///
    /// # Errors
    /// [`ModelError::Read`] for an I/O error, and [`ModelError::InFile`] if the file is damaged, too large, of an
    /// unknown format, or holds a net that the board cannot run.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let to_file_error = |cause| ModelError::InFile { path: path.into(), cause: Box::new(cause) };
        let to_read_error = |cause| ModelError::Read { path: path.into(), cause };
        let file = File::open(path).map_err(to_read_error)?;
        let mut prefix = Vec::new();
        (&file).take(SIGNATURE_BYTES).read_to_end(&mut prefix).map_err(to_read_error)?;
        let read = select_reader(&prefix).map_err(to_file_error)?;
        let bytes = read_within_limit(file, prefix).map_err(to_read_error)?;
        let directory = path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."));
        read(&bytes.ok_or(ModelError::TooLarge).map_err(to_file_error)?, Some(directory)).map_err(to_file_error)
    }

    /// Reads any of the formats of [`load`](Self::load) from memory.
    ///
    /// # Errors
    /// The causes that [`load`](Self::load) reports, and for an ONNX graph with external weights.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        select_reader(bytes)?(bytes, None)
    }

    /// Serialises the model in SAND's own format. Equal models give equal bytes.
    ///
    /// # Errors
    /// If the description exceeds the size limit of a safetensors header.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        native::encode_model(self)
    }

    /// The model as an ONNX file, with its preprocessing, head and labels.
    pub fn to_onnx(&self) -> Vec<u8> {
        onnx::export_model(self)
    }

    /// Writes [`to_bytes`](Self::to_bytes) to `path` atomically.
    ///
    /// # Errors
    /// Those of [`to_bytes`](Self::to_bytes), and [`ModelError::Write`]. An existing file is then unchanged.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), &self.to_bytes()?)
    }

    /// Writes [`to_onnx`](Self::to_onnx) to `path` atomically.
    ///
    /// # Errors
    /// [`ModelError::Write`]. An existing file is then unchanged.
    pub fn save_onnx(&self, path: impl AsRef<Path>) -> Result<()> {
        write_atomically(path.as_ref(), &self.to_onnx())
    }
}

/// Whether a file that starts with `prefix` is in one of the formats that [`Model::load`] reads.
pub fn has_model_signature(prefix: &[u8]) -> bool {
    select_reader(prefix).is_ok()
}

/// Appends the remainder of `file` to `bytes`. Returns `None` if the total exceeds [`MAX_FILE_BYTES`].
fn read_within_limit(file: File, mut bytes: Vec<u8>) -> io::Result<Option<Vec<u8>>> {
    let length = file.metadata()?.len();
    if length > MAX_FILE_BYTES {
        return Ok(None);
    }
    // A pipe has no length, so the reading is limited too.
    bytes.reserve_exact((length as usize).saturating_sub(bytes.len()));
    file.take(MAX_FILE_BYTES + 1 - bytes.len() as u64).read_to_end(&mut bytes)?;
    Ok((bytes.len() as u64 <= MAX_FILE_BYTES).then_some(bytes))
}

/// Decodes a whole file, given the directory that may hold its external weights.
type FormatReader = fn(&[u8], Option<&Path>) -> Result<Model>;

/// The reader for a file that starts with `bytes`.
fn select_reader(bytes: &[u8]) -> Result<FormatReader> {
    if bytes.is_empty() {
        Err(ModelError::UnknownFormat("the file is empty"))
    } else if native::matches_signature(bytes) {
        Ok(|bytes, _| native::decode_model(bytes))
    } else if fann::matches_signature(bytes) {
        Ok(|bytes, _| fann::import_model(bytes))
    } else if onnx::matches_signature(bytes) {
        Ok(onnx::import_model)
    } else {
        let unsupported = UNSUPPORTED_SIGNATURES.iter().find(|(start, _)| bytes.starts_with(start));
        Err(ModelError::UnknownFormat(unsupported.map_or("this file is not a model", |(_, hint)| hint)))
    }
}

fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        // Renaming over a device, a pipe or a symbolic link would replace it.
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return std::fs::write(path, bytes);
        }
        let mut file = AtomicWriteFile::open(path.canonicalize().as_deref().unwrap_or(path))?;
        file.write_all(bytes)?;
        file.commit()
    };
    write().map_err(|cause| ModelError::Write { path: path.into(), cause })
}
