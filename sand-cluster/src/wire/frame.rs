//! The frame format, and the fragmentation of a message into checksummed frames.
//!
//! A frame is a [`FrameHeader`], a 64-bit checksum of all later bytes, a [`FragmentHeader`], and the payload.

use xxhash_rust::xxh3::xxh3_64;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::error::WireError;
use super::identity::{Address, Version};
use super::message::Message;

const MAGIC: [u8; 4] = *b"SAND";
/// Maximum size of one message, such as a net's weights. A job's rows are sent in many messages.
pub const MAX_MESSAGE_BYTES: usize = 1 << 30;
/// The bytes that precede the payload in each frame.
pub const HEADER_BYTES: usize = size_of::<FrameHeader>() + size_of::<U64>() + size_of::<FragmentHeader>();

/// Has the same layout in every protocol version, so that a version mismatch can be reported.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct FrameHeader {
    magic: [u8; 4],
    version: [U16; 4],
    sender: U64,
}

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct FragmentHeader {
    message_id: U32,
    offset: U32,
    message_bytes: U32,
}

/// One fragment of a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    /// The address to which replies go.
    pub sender: Address,
    /// Distinguishes the message from the sender's other messages.
    pub message_id: u32,
    /// The byte offset of `payload` in the message.
    pub offset: usize,
    /// The size of the complete message.
    pub message_bytes: usize,
    /// The fragment's contents.
    pub payload: &'a [u8],
}

impl<'a> Frame<'a> {
    /// Parses `bytes` as a frame.
    ///
    /// # Errors
    /// If the magic number, version, checksum, sender or sizes are invalid.
    pub fn decode(bytes: &'a [u8]) -> Result<Self, WireError> {
        let parsed = FrameHeader::read_from_prefix(bytes).ok().filter(|(header, _)| header.magic == MAGIC);
        let (header, remaining) = parsed.ok_or(WireError::UnknownProtocol)?;
        let sender = Address(header.sender.get());
        let version = Version(header.version.map(U16::get));
        if sender == Address::WORKERS {
            return Err(WireError::InvalidHeader);
        } else if version != Version::CURRENT {
            return Err(WireError::VersionMismatch { sender, version });
        }
        let (checksum, body) = U64::read_from_prefix(remaining).map_err(|_| WireError::ChecksumMismatch)?;
        if checksum.get() != compute_checksum(sender, body) {
            return Err(WireError::ChecksumMismatch);
        }
        let (fragment, payload) = FragmentHeader::read_from_prefix(body).map_err(|_| WireError::InvalidHeader)?;
        let offset = fragment.offset.get() as usize;
        let message_bytes = fragment.message_bytes.get() as usize;
        if message_bytes > MAX_MESSAGE_BYTES {
            return Err(WireError::TooLarge { message_bytes });
        } else if message_bytes.checked_sub(offset).is_none_or(|capacity| payload.len() > capacity) {
            return Err(WireError::InvalidHeader);
        }
        Ok(Self { sender, message_id: fragment.message_id.get(), offset, message_bytes, payload })
    }

    /// Serializes the frame in the format that [`decode`](Self::decode) parses.
    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = [&[0; HEADER_BYTES], self.payload].concat();
        self.write_header(&mut bytes);
        bytes
    }

    /// Overwrites the first [`HEADER_BYTES`] of `bytes`, after which the payload must already be in place.
    fn write_header(&self, bytes: &mut [u8]) {
        let saturate = |size: usize| U32::new(size.try_into().unwrap_or(u32::MAX));
        let header =
            FrameHeader { magic: MAGIC, version: Version::CURRENT.0.map(U16::new), sender: self.sender.0.into() };
        let fragment = FragmentHeader {
            message_id: self.message_id.into(),
            offset: saturate(self.offset),
            message_bytes: saturate(self.message_bytes),
        };
        let (header_bytes, remaining) = bytes.split_at_mut(size_of::<FrameHeader>());
        let (checksum_bytes, body) = remaining.split_at_mut(size_of::<U64>());
        header_bytes.copy_from_slice(header.as_bytes());
        body[..size_of::<FragmentHeader>()].copy_from_slice(fragment.as_bytes());
        checksum_bytes.copy_from_slice(&compute_checksum(self.sender, body).to_le_bytes());
    }
}

fn compute_checksum(sender: Address, body: &[u8]) -> u64 {
    xxh3_64(body) ^ sender.0
}

/// Serializes `message` into frames of at most `max_frame_bytes` each.
///
/// # Panics
/// If `max_frame_bytes` does not exceed [`HEADER_BYTES`].
pub fn frames(sender: Address, message_id: u32, message: &Message, max_frame_bytes: usize) -> Vec<Vec<u8>> {
    let mut bytes = postcard::to_extend(message, vec![0; HEADER_BYTES]).expect("every sequence has a known length");
    let message_bytes = bytes.len() - HEADER_BYTES;
    let max_payload_bytes = max_frame_bytes - HEADER_BYTES;
    let template = Frame { sender, message_id, offset: 0, message_bytes, payload: &[] };
    if message_bytes <= max_payload_bytes {
        // The message was serialized after space for a header, so a single frame needs no copy.
        template.write_header(&mut bytes);
        return vec![bytes];
    }
    let encode_fragment = |(index, payload)| Frame { offset: index * max_payload_bytes, payload, ..template }.encode();
    bytes[HEADER_BYTES..].chunks(max_payload_bytes).enumerate().map(encode_fragment).collect()
}
