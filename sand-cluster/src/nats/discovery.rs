//! Lists a hub's workers, and measures the hub's latency and bandwidth.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, Sender, unbounded};
use serde::Serialize;

use super::connection::Role;
use super::options::HubOptions;
use super::transport::NatsTransport;
use crate::error::ClusterError;
use crate::transport::{CHUNK_BYTES, Endpoint, MessageSender, TransportEvent};
use crate::wire::{Address, Message, WireError, WorkerInfo};

const ECHO_TIMEOUT: Duration = Duration::from_secs(10);
/// Each message size is measured for this long, and at least [`MIN_ECHO_COUNT`] times.
const MEASUREMENT_DURATION: Duration = Duration::from_millis(150);
const MIN_ECHO_COUNT: usize = 5;

/// The workers that replied to a discovery request. The field names are JSON keys of reports.
#[derive(Clone, Debug, Serialize)]
pub struct WorkerList {
    /// The hub's URL.
    pub hub: String,
    /// The usable workers, sorted by name.
    pub hosts: Vec<WorkerInfo>,
    /// One for each worker of another version, and for each error that the hub reported.
    pub notes: Vec<String>,
}

/// The cost of a message from one host through the hub to another.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct HubSpeed {
    /// The median time of an empty message from this host to the hub and back.
    pub round_trip_seconds: f64,
    /// The size of a large message, divided by the additional time that it takes.
    pub bytes_per_second: f64,
}

enum Reply {
    Worker(Address, WorkerInfo),
    Note(String),
    Echo,
}

/// An endpoint that forwards replies to a channel.
struct ReplyCollector {
    sender: MessageSender,
    replies: Sender<Reply>,
}

impl Endpoint for ReplyCollector {
    fn handle_event(self: Arc<Self>, event: TransportEvent) {
        let _ = self.replies.send(match event {
            TransportEvent::Message { sender, message: Message::Announce(info) } => Reply::Worker(sender, info),
            TransportEvent::Message { message: Message::Echo(_), .. } => Reply::Echo,
            TransportEvent::InvalidFrame(WireError::VersionMismatch { version, .. }) => {
                Reply::Note(version.describe_incompatible_worker())
            }
            TransportEvent::Status(status) => Reply::Note(status),
            _ => return,
        });
    }
}

/// A connection on which the caller sends requests and blocks for replies.
struct QueryConnection {
    collector: Arc<ReplyCollector>,
    transport: NatsTransport,
    replies: Receiver<Reply>,
}

impl QueryConnection {
    fn open(hub: &HubOptions) -> Result<Self, ClusterError> {
        let (reply_sender, replies) = unbounded();
        let create_collector = |sender| Arc::new(ReplyCollector { sender, replies: reply_sender });
        let (collector, transport) = NatsTransport::connect(hub, Role::Client, create_collector)?;
        Ok(Self { collector, transport, replies })
    }

    /// Returns the median seconds in which `payload` travels to the hub and back.
    fn measure_round_trip(&self, payload: &[u8]) -> Result<f64, ClusterError> {
        let sender = &self.collector.sender;
        let measurement_start = Instant::now();
        let mut durations = Vec::new();
        while durations.len() < MIN_ECHO_COUNT || measurement_start.elapsed() < MEASUREMENT_DURATION {
            let start = Instant::now();
            sender.send(sender.address, &Message::Echo(payload));
            let cause = match self.replies.recv_timeout(ECHO_TIMEOUT) {
                Ok(Reply::Note(note)) => note,
                Err(_) => "it did not deliver a test message".into(),
                Ok(_) => {
                    durations.push(start.elapsed());
                    continue;
                }
            };
            return Err(ClusterError::Unreachable { url: self.transport.url.clone(), cause });
        }
        durations.sort_unstable();
        Ok(durations[durations.len() / 2].as_secs_f64())
    }
}

/// Lists the workers of `hub` that reply within `timeout`.
///
/// # Errors
/// If the configuration is invalid, the hub is unreachable, or authentication or authorization fails.
pub fn discover_workers(hub: &HubOptions, timeout: Duration) -> Result<WorkerList, ClusterError> {
    let connection = QueryConnection::open(hub)?;
    connection.collector.sender.send(Address::WORKERS, &Message::Discover);
    let start = Instant::now();
    let mut workers = BTreeMap::new();
    let mut notes = Vec::new();
    while let Some(Ok(reply)) =
        timeout.checked_sub(start.elapsed()).map(|remaining| connection.replies.recv_timeout(remaining))
    {
        match reply {
            Reply::Worker(address, info) => _ = workers.insert(address, info),
            Reply::Note(note) => notes.push(note),
            Reply::Echo => {}
        }
    }
    let mut hosts: Vec<WorkerInfo> = workers.into_values().collect();
    hosts.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(WorkerList { hub: connection.transport.url.clone(), hosts, notes })
}

/// Times messages that this host sends to itself through `hub`. It needs no worker, and takes about 0.3 s.
///
/// # Errors
/// Those of [`discover_workers`], or if a message does not return within ten seconds.
pub fn measure_hub(hub: &HubOptions) -> Result<HubSpeed, ClusterError> {
    let connection = QueryConnection::open(hub)?;
    let empty_seconds = connection.measure_round_trip(&[])?;
    let large_seconds = connection.measure_round_trip(&vec![0; CHUNK_BYTES])?;
    // The floor keeps the rate finite on a loaded host, where the empty message may be no faster.
    let transfer_seconds = (large_seconds - empty_seconds).max(large_seconds / 10.0);
    Ok(HubSpeed { round_trip_seconds: empty_seconds, bytes_per_second: CHUNK_BYTES as f64 / transfer_seconds })
}
