//! The wire protocol. Decoding is a pure function of the bytes, and rejects malformed input.
//!
//! [`Frame::decode`] validates one frame, an [`Assembler`] joins frames, and [`Message::decode`] parses the result.

mod assembler;
mod error;
mod frame;
mod identity;
mod message;

pub use assembler::Assembler;
pub use error::WireError;
pub use frame::{Frame, HEADER_BYTES, MAX_MESSAGE_BYTES, frames};
pub use identity::{Address, Version};
pub(crate) use message::truncate_text;
pub use message::{BoardDescription, MAX_HELD_LEASES, MAX_SETUP_BYTES, Message, WorkerInfo};
