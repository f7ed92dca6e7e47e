//! An authenticated connection to the hub. Each address is a NATS subject, and all workers share one more.

use std::time::Duration;

use async_nats::connection::State;
use async_nats::{Client, ConnectOptions, Event, ServerError, Subscriber};
use futures_util::StreamExt;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{MissedTickBehavior, interval, timeout};

use super::authentication::{CONNECT_TIMEOUT, connect_authenticated};
use super::options::ResolvedHub;
use crate::error::ClusterError;
use crate::transport::{MessageReceiver, TICK_INTERVAL, TransportEvent};
use crate::wire::Address;

/// The interval between pings to an idle server. Three unanswered pings end the connection.
const PING_INTERVAL: Duration = Duration::from_secs(5);
/// The delay before reconnecting grows by this with each attempt, up to [`MAX_RECONNECT_DELAY`].
const RECONNECT_DELAY_STEP: Duration = Duration::from_millis(100);
const MAX_RECONNECT_DELAY: Duration = Duration::from_secs(1);
/// The smallest frame that holds any `Offer`.
pub(super) const MIN_FRAME_BYTES: usize = 2048;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Client,
    Worker,
}

pub(super) fn to_subject(address: Address) -> String {
    if address == Address::WORKERS { "sand.workers".to_owned() } else { format!("sand.{:016x}", address.0) }
}

/// A connection that the NATS library reopens whenever it is lost.
pub(super) struct Connection {
    pub client: Client,
    unicast: Subscriber,
    /// `None` for a client.
    broadcast: Option<Subscriber>,
    events: UnboundedReceiver<Event>,
}

impl Connection {
    /// Connects and subscribes to `address`. When this returns, the server has confirmed the subscriptions.
    pub async fn open(hub: &ResolvedHub, address: Address, role: Role) -> Result<Self, ClusterError> {
        let (event_sender, events) = unbounded_channel();
        let options = ConnectOptions::new()
            .name(if role == Role::Worker { "sand worker" } else { "sand client" })
            .ping_interval(PING_INTERVAL)
            .ignore_discovered_servers()
            .reconnect_delay_callback(|attempt| {
                RECONNECT_DELAY_STEP.saturating_mul(attempt.saturating_sub(1) as u32).min(MAX_RECONNECT_DELAY)
            })
            .event_callback(move |event| std::future::ready(_ = event_sender.send(event)));
        let client = connect_authenticated(hub, options).await?;
        let url = || hub.url.clone();
        let max_payload = client.max_payload();
        if max_payload < MIN_FRAME_BYTES {
            return Err(ClusterError::PayloadLimit { url: url(), max_payload, min_payload: MIN_FRAME_BYTES });
        }
        let to_error = |cause: String| ClusterError::Unreachable { url: url(), cause };
        let subscribe =
            async |address| client.subscribe(to_subject(address)).await.map_err(|error| to_error(error.to_string()));
        let broadcast = if role == Role::Worker { Some(subscribe(Address::WORKERS).await?) } else { None };
        let unicast = subscribe(address).await?;
        let mut connection = Self { client, unicast, broadcast, events };
        match timeout(CONNECT_TIMEOUT, connection.check_permissions(address, role)).await {
            Ok(Ok(())) => Ok(connection),
            Ok(Err(server_message)) => Err(ClusterError::PermissionDenied { url: url(), server_message }),
            Err(_) => Err(to_error("it did not deliver a test message".into())),
        }
    }

    /// Publishes empty test messages, and fails with the server's message if it denies one or a subscription.
    ///
    /// A server reports a violation asynchronously and keeps the connection open. It handles operations in order, so
    /// the echo of a message to this host's own `address` confirms all earlier ones.
    async fn check_permissions(&mut self, address: Address, role: Role) -> Result<(), String> {
        let publish_empty = async |destination| _ = self.client.publish(to_subject(destination), "".into()).await;
        if role == Role::Client {
            publish_empty(Address::WORKERS).await;
        }
        // The library passes events through a task of its own, so an error can trail the first echo, but not the second.
        for _ in 0..2 {
            publish_empty(address).await;
            loop {
                tokio::select! {
                    biased;
                    Some(event) = self.events.recv() => match event {
                        Event::ServerError(ServerError::Other(text)) if text.contains("Permissions") => return Err(text),
                        _ => {}
                    },
                    _ = self.unicast.next() => break,
                }
            }
        }
        Ok(())
    }

    /// Passes frames, ticks and status changes to `receiver`, and calls `on_tick` before each tick. Never returns.
    pub async fn receive_events(self, mut receiver: MessageReceiver, on_tick: impl Fn()) {
        let Self { mut unicast, broadcast, mut events, .. } = self;
        let mut broadcast = futures_util::stream::iter(broadcast).flatten().fuse();
        let mut ticks = interval(TICK_INTERVAL);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut last_status = None;
        loop {
            tokio::select! {
                // An offer must not overtake the tasks that were sent before it.
                biased;
                _ = ticks.tick() => {
                    on_tick();
                    receiver.tick();
                }
                Some(message) = unicast.next() => receiver.accept_frame(&message.payload),
                // An empty message is a client's permission check.
                Some(message) = broadcast.next() => if !message.payload.is_empty() {
                    receiver.accept_frame(&message.payload);
                },
                Some(event) = events.recv() => {
                    if let Some(status) = describe_event(event, last_status.is_some())
                        && last_status.as_ref() != Some(&status)
                    {
                        last_status = Some(status.clone());
                        receiver.deliver_event(TransportEvent::Status(status));
                    }
                }
            }
        }
    }
}

pub(super) fn is_connected(client: &Client) -> bool {
    client.connection_state() == State::Connected
}

fn describe_event(event: Event, follows_failure: bool) -> Option<String> {
    match event {
        Event::Connected if follows_failure => Some("reconnected to the hub".into()),
        Event::Disconnected => Some("the connection to the hub is lost; reconnecting".into()),
        Event::ServerError(error) => Some(format!("the hub reports an error: {error}")),
        _ => None,
    }
}
