//! The layer that NATS and MPI share: messages are sent as frames, and received frames become events.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::wire::{Address, Assembler, Message, WireError, frames};

/// The interval between [`TransportEvent::Tick`]s. Timeouts count ticks rather than wall-clock time, so a process that
/// was suspended does not time out its peers when it resumes.
pub(crate) const TICK_INTERVAL: Duration = Duration::from_millis(250);
/// The number of ticks without a message after which a peer is considered lost.
pub(crate) const PEER_TIMEOUT_TICKS: u32 = 40;
/// Bytes of a job's setup in one [`Message::Chunk`].
pub(crate) const CHUNK_BYTES: usize = 256 << 10;

/// Locks `mutex`, ignoring poisoning: the state in this crate stays usable after a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What a transport delivers to its endpoint.
pub(crate) enum TransportEvent<'a> {
    Message {
        sender: Address,
        message: Message<'a>,
    },
    InvalidFrame(WireError),
    Tick,
    /// The connection was lost or restored, or the server reported an error. The text is for the user.
    Status(String),
}

/// A client or a worker.
pub(crate) trait Endpoint: Send + Sync + 'static {
    /// Called on the transport's thread, so it must not block.
    fn handle_event(self: Arc<Self>, event: TransportEvent);
}

/// The frames of one message.
pub(crate) struct OutgoingFrames {
    pub destination: Address,
    pub frames: Vec<Vec<u8>>,
}

/// The sending half of a transport. Frames may be lost, but are never reordered.
pub(crate) trait FrameTransport: Send + Sync + 'static {
    fn max_frame_bytes(&self) -> usize;

    /// Queues `outgoing` without blocking.
    fn enqueue_frames(&self, outgoing: OutgoingFrames);
}

/// Fragments messages and queues them on a transport.
pub(crate) struct MessageSender {
    pub address: Address,
    transport: Box<dyn FrameTransport>,
    next_message_id: AtomicU32,
}

impl MessageSender {
    pub fn new(address: Address, transport: impl FrameTransport) -> Self {
        Self { address, transport: Box::new(transport), next_message_id: AtomicU32::new(0) }
    }

    /// Sends `message` and returns its size in bytes, frame headers included.
    pub fn send(&self, destination: Address, message: &Message) -> u64 {
        let message_id = self.next_message_id.fetch_add(1, Ordering::Relaxed);
        let frames = frames(self.address, message_id, message, self.transport.max_frame_bytes());
        let byte_count = frames.iter().map(|frame| frame.len() as u64).sum();
        self.transport.enqueue_frames(OutgoingFrames { destination, frames });
        byte_count
    }
}

/// Reassembles frames and delivers the messages to an endpoint.
pub(crate) struct MessageReceiver {
    endpoint: Arc<dyn Endpoint>,
    assembler: Assembler,
    ticks_since_eviction: u32,
}

impl MessageReceiver {
    pub fn new(endpoint: Arc<dyn Endpoint>) -> Self {
        Self { endpoint, assembler: Assembler::default(), ticks_since_eviction: 0 }
    }

    pub fn accept_frame(&mut self, frame: &[u8]) {
        match self.assembler.accept(frame) {
            Ok(None) => {}
            Ok(Some((sender, bytes))) => self.deliver_event(match Message::decode(&bytes) {
                Ok(message) => TransportEvent::Message { sender, message },
                Err(error) => TransportEvent::InvalidFrame(error),
            }),
            Err(error) => self.deliver_event(TransportEvent::InvalidFrame(error)),
        }
    }

    /// Call this every [`TICK_INTERVAL`].
    pub fn tick(&mut self) {
        self.ticks_since_eviction = (self.ticks_since_eviction + 1) % PEER_TIMEOUT_TICKS;
        if self.ticks_since_eviction == 0 {
            self.assembler.evict_stalled_messages();
        }
        self.deliver_event(TransportEvent::Tick);
    }

    pub fn deliver_event(&self, event: TransportEvent) {
        self.endpoint.clone().handle_event(event);
    }
}
