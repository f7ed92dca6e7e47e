//! The thread that owns a hub connection: it publishes queued frames and delivers received ones.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc as std_mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use async_nats::{Client, ConnectOptions};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use super::authentication::{connect_authenticated, is_server_acceptable};
use super::connection::{Connection, MIN_FRAME_BYTES, Role, is_connected, to_subject};
use super::options::{HubOptions, ResolvedHub};
use crate::error::ClusterError;
use crate::transport::{Endpoint, FrameTransport, MessageReceiver, MessageSender, OutgoingFrames};
use crate::wire::Address;

/// The interval at which a disconnected worker checks whether authentication is the cause.
const AUTHENTICATION_CHECK_INTERVAL: Duration = Duration::from_secs(1);
/// The time allowed for sending the last messages on closing. If they are lost, workers time the client out.
const FLUSH_TIMEOUT: Duration = Duration::from_millis(300);
/// Larger frames would only delay the small ones queued behind them.
const MAX_FRAME_BYTES: usize = 1 << 20;

enum Command {
    Publish(OutgoingFrames),
    Close,
}

/// The sending half, which any thread may use.
#[derive(Clone)]
struct Outbox {
    commands: UnboundedSender<Command>,
    /// The server's `max_payload`, in bytes.
    max_payload: Arc<AtomicUsize>,
}

impl FrameTransport for Outbox {
    fn max_frame_bytes(&self) -> usize {
        self.max_payload.load(Ordering::Relaxed).clamp(MIN_FRAME_BYTES, MAX_FRAME_BYTES)
    }

    fn enqueue_frames(&self, outgoing: OutgoingFrames) {
        // After the transport has closed, frames are lost, which the protocol tolerates.
        let _ = self.commands.send(Command::Publish(outgoing));
    }
}

struct TransportThread {
    /// Dropping it starts the [`FLUSH_TIMEOUT`].
    shutdown: oneshot::Sender<()>,
    handle: JoinHandle<Option<ClusterError>>,
}

/// Keeps a hub connection open until it is dropped.
pub(super) struct NatsTransport {
    pub url: String,
    outbox: Outbox,
    thread: Option<TransportThread>,
}

impl NatsTransport {
    /// Connects to the hub, and attaches the endpoint that `create_endpoint` returns.
    pub fn connect<E: Endpoint>(
        options: &HubOptions,
        role: Role,
        create_endpoint: impl FnOnce(MessageSender) -> Arc<E>,
    ) -> Result<(Arc<E>, Self), ClusterError> {
        let hub = options.resolve()?;
        let url = hub.url.clone();
        let random =
            getrandom::u64().map_err(|error| ClusterError::System(format!("cannot get a random address: {error}")))?;
        // The shift excludes the broadcast address.
        let address = Address(random >> 1);
        let (commands, command_queue) = unbounded_channel();
        let outbox = Outbox { commands, max_payload: Arc::default() };
        let endpoint = create_endpoint(MessageSender::new(address, outbox.clone()));

        let receiver = MessageReceiver::new(endpoint.clone());
        let max_payload = outbox.max_payload.clone();
        let (startup_sender, startup) = std_mpsc::channel();
        let (shutdown, shutdown_signal) = oneshot::channel::<()>();
        let run_connection = async move {
            let connection = match Connection::open(&hub, address, role).await {
                Ok(connection) => connection,
                Err(error) => {
                    let _ = startup_sender.send(Err(error));
                    return None;
                }
            };
            let client = connection.client.clone();
            let update_max_payload = || max_payload.store(client.max_payload(), Ordering::Relaxed);
            update_max_payload();
            let _ = startup_sender.send(Ok(()));
            let flush_deadline = async {
                let _ = shutdown_signal.await;
                tokio::time::sleep(FLUSH_TIMEOUT).await;
            };
            tokio::select! {
                () = publish_until_closed(&hub, &client, command_queue) => None,
                () = connection.receive_events(receiver, update_max_payload) => None,
                () = flush_deadline => None,
                error = wait_for_authentication_failure(&hub, &client), if role == Role::Worker => Some(error),
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(ClusterError::from_spawn_error)?;
        let run_thread = move || {
            let failure = runtime.block_on(run_connection);
            // A pending DNS lookup must not delay the end of the job.
            runtime.shutdown_background();
            failure
        };
        let handle = thread::Builder::new().name("sand transport".into()).spawn(run_thread);
        let handle = handle.map_err(ClusterError::from_spawn_error)?;
        startup.recv().unwrap_or_else(|_| Err(ClusterError::System("the hub connection's thread panicked".into())))?;
        Ok((endpoint, Self { url, outbox, thread: Some(TransportThread { shutdown, handle }) }))
    }

    /// Blocks until a worker's transport ends, which it does only when authentication fails on reconnecting.
    pub fn wait_for_failure(mut self) -> ClusterError {
        let failure =
            self.thread.take().and_then(|TransportThread { shutdown: _keep_open, handle }| handle.join().ok()?);
        failure.unwrap_or_else(|| ClusterError::System("the hub connection's thread has exited".into()))
    }
}

impl Drop for NatsTransport {
    fn drop(&mut self) {
        let _ = self.outbox.commands.send(Command::Close);
        if let Some(TransportThread { shutdown, handle }) = self.thread.take() {
            drop(shutdown);
            let _ = handle.join();
        }
    }
}

/// Whether `client` is connected, and not to an open server that has replaced the hub.
fn is_usable(hub: &ResolvedHub, client: &Client) -> bool {
    is_connected(client) && is_server_acceptable(hub, client)
}

async fn publish_until_closed(hub: &ResolvedHub, client: &Client, mut commands: UnboundedReceiver<Command>) {
    while let Some(Command::Publish(OutgoingFrames { destination, frames })) = commands.recv().await {
        // Frames that cannot be sent at once are dropped: they would be stale later, and the protocol recovers.
        for frame in frames.into_iter().take_while(|_| is_usable(hub, client)) {
            let _ = client.publish(to_subject(destination), frame.into()).await;
        }
    }
    if is_connected(client) {
        let _ = client.flush().await;
    }
}

/// Returns once two consecutive attempts to reach a lost hub fail to authenticate. One failure may be a hub that
/// stopped during a handshake. The attempts use a separate connection, because the library does not report why its own
/// reconnections fail.
async fn wait_for_authentication_failure(hub: &ResolvedHub, client: &Client) -> ClusterError {
    let mut has_failed_before = false;
    loop {
        tokio::time::sleep(AUTHENTICATION_CHECK_INTERVAL).await;
        let error =
            if is_usable(hub, client) { None } else { connect_authenticated(hub, ConnectOptions::new()).await.err() };
        match error.filter(|error| matches!(error, ClusterError::Authentication { .. })) {
            Some(error) if has_failed_before => return error,
            error => has_failed_before = error.is_some(),
        }
    }
}
