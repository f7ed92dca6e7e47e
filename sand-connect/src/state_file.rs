//! The container of a saved state, which the emitted C++ class reads and writes too.
//!
//! Version 2 is the line `CONNECT state 2 <network>`, the payload's length in bytes, the CRC-32 of that line and the
//! payload (both as little-endian `u64`), and the payload. In version 1 the payload follows the line directly.

const MAGIC: &str = "CONNECT state ";
const FORMAT_VERSION: u32 = 2;

/// Why a saved state cannot be loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum StateError {
    #[error("it is not the state of a CONNECT network")]
    UnknownFormat,
    #[error("it has format version {0}, and this release reads up to {FORMAT_VERSION}; update SAND")]
    NewerVersion(u32),
    #[error("it is damaged: it is shorter than its header says; copy or save it again")]
    Truncated,
    #[error("it is damaged: its checksum does not match; copy or save it again")]
    ChecksumMismatch,
    #[error("it belongs to another network than `{expected}`")]
    OtherNetwork { expected: String },
    #[error("the record `{record}` does not match the network; the state is damaged, or the source has changed since")]
    InvalidRecord { record: String },
    #[error("it has no preprocessing for a table, because it was saved by a program and not by a run script")]
    NoPreprocessor,
    #[error("{0}")]
    Invalid(String),
}

fn compute_checksum(heading: &[u8], payload: &[u8]) -> u64 {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(heading);
    hasher.update(payload);
    hasher.finalize().into()
}

/// Whether `bytes` starts a saved state of version 1, in which a changed value cannot be detected.
pub fn is_state_without_checksum(bytes: &[u8]) -> bool {
    bytes.starts_with(format!("{MAGIC}1 ").as_bytes())
}

pub(crate) fn encode_state_file(network_name: &str, payload: &[u8]) -> Vec<u8> {
    let heading = format!("{MAGIC}{FORMAT_VERSION} {network_name}\n").into_bytes();
    let checksum = compute_checksum(&heading, payload);
    [&heading[..], &(payload.len() as u64).to_le_bytes(), &checksum.to_le_bytes(), payload].concat()
}

/// Verifies the container in `bytes` and returns its payload.
pub(crate) fn decode_state_file<'a>(network_name: &str, bytes: &'a [u8]) -> Result<&'a [u8], StateError> {
    let heading = bytes.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    let body = &bytes[heading.len()..];
    let heading_text = String::from_utf8_lossy(heading);
    let fields = heading_text.strip_prefix(MAGIC).and_then(|fields| fields.split_once(' '));
    let (version, saved_name) = fields.ok_or(StateError::UnknownFormat)?;
    let payload = match version.parse() {
        Ok(1) => body,
        Ok(FORMAT_VERSION) => {
            let (length, body) = body.split_first_chunk().ok_or(StateError::Truncated)?;
            let (checksum, body) = body.split_first_chunk().ok_or(StateError::Truncated)?;
            let length = usize::try_from(u64::from_le_bytes(*length)).unwrap_or(usize::MAX);
            let payload = body.get(..length).ok_or(StateError::Truncated)?;
            if compute_checksum(heading, payload) != u64::from_le_bytes(*checksum) {
                return Err(StateError::ChecksumMismatch);
            }
            payload
        }
        Ok(0) | Err(_) => return Err(StateError::UnknownFormat),
        Ok(version) => return Err(StateError::NewerVersion(version)),
    };
    if saved_name.strip_suffix('\n') != Some(network_name) {
        return Err(StateError::OtherNetwork { expected: network_name.into() });
    }
    Ok(payload)
}
