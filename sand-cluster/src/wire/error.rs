//! The errors of decoding frames and messages.

use super::identity::{Address, Version};

/// Why received bytes were rejected. Offsets and sizes are in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum WireError {
    #[error("the frame does not start with a SAND header")]
    UnknownProtocol,
    #[error("the frame is from version {version}, but this host runs {}", Version::CURRENT)]
    VersionMismatch { sender: Address, version: Version },
    #[error("the frame's checksum does not match its contents")]
    ChecksumMismatch,
    #[error("the frame's header has an invalid sender, offset or size")]
    InvalidHeader,
    #[error("message {message_id}: expected a frame at offset {expected_offset}, received offset {actual_offset}")]
    MissingFrame { message_id: u32, expected_offset: usize, actual_offset: usize },
    #[error("a message of {message_bytes} bytes exceeds the size limit or the reassembly capacity")]
    TooLarge { message_bytes: usize },
    #[error("the message cannot be parsed, or a field is out of range")]
    InvalidMessage,
}
