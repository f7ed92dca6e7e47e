//! Reassembles messages from their frames.

use std::borrow::Cow;
use std::collections::HashMap;

use super::error::WireError;
use super::frame::Frame;
use super::identity::Address;

/// Maximum number of senders that may each have a partial message.
const MAX_PARTIAL_MESSAGES: usize = 4096;

/// Joins frames, which may be lost but not reordered. It allocates only for bytes that have arrived.
#[derive(Debug, Default)]
pub struct Assembler(HashMap<Address, PartialMessage>);

#[derive(Debug)]
struct PartialMessage {
    message_id: u32,
    message_bytes: usize,
    received: Vec<u8>,
    /// Whether a frame has arrived since the last [`Assembler::evict_stalled_messages`].
    has_progressed: bool,
}

/// The sender and the bytes of a complete message.
type CompleteMessage<'a> = (Address, Cow<'a, [u8]>);

impl Assembler {
    /// Adds an encoded `frame`. If it completes a message, returns that message's sender and bytes.
    ///
    /// # Errors
    /// Those of [`Frame::decode`]; [`WireError::MissingFrame`] if an earlier frame of the message was lost; and
    /// [`WireError::TooLarge`] if memory or the table of partial messages is exhausted.
    pub fn accept<'a>(&mut self, frame: &'a [u8]) -> Result<Option<CompleteMessage<'a>>, WireError> {
        let Frame { sender, message_id, offset, message_bytes, payload } = Frame::decode(frame)?;
        if payload.len() == message_bytes {
            return Ok(Some((sender, payload.into())));
        }
        let is_continued = |partial: &PartialMessage| {
            offset > 0 && partial.message_id == message_id && partial.message_bytes == message_bytes
        };
        let mut received =
            self.0.remove(&sender).filter(is_continued).map_or_else(Vec::new, |partial| partial.received);
        if received.len() != offset {
            return Err(WireError::MissingFrame { message_id, expected_offset: received.len(), actual_offset: offset });
        } else if self.0.len() >= MAX_PARTIAL_MESSAGES || received.try_reserve(payload.len()).is_err() {
            return Err(WireError::TooLarge { message_bytes });
        }
        received.extend_from_slice(payload);
        if received.len() == message_bytes {
            return Ok(Some((sender, received.into())));
        }
        self.0.insert(sender, PartialMessage { message_id, message_bytes, received, has_progressed: true });
        Ok(None)
    }

    /// Discards the partial messages that have received no frame since the previous call.
    pub fn evict_stalled_messages(&mut self) {
        self.0.retain(|_, partial| std::mem::take(&mut partial.has_progressed));
    }
}
