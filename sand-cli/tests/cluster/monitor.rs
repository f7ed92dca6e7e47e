//! An additional client of a test's own server, which records every frame and can inject frames.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread::{self, JoinHandle};

use async_nats::ConnectOptions;
use futures_util::StreamExt;
use sand_cluster::wire::{Address, Frame, Message};
use tokio::sync::oneshot;

use crate::process::wait_until;
use crate::sandbox::{Client, SECRET_PATH, Sandbox};

/// The frames that have passed through the server.
#[derive(Default)]
pub struct Traffic {
    pub offer_count: usize,
    /// The number of task results from each worker.
    pub result_counts: BTreeMap<Address, usize>,
    /// Every frame, if the monitor was started by [`Monitor::capture`].
    pub frames: Vec<Vec<u8>>,
}

impl Traffic {
    pub fn has_result(&self) -> bool {
        !self.result_counts.is_empty()
    }

    /// The number of workers that have sent at least two results.
    pub fn count_active_workers(&self) -> usize {
        self.result_counts.values().filter(|&&count| count >= 2).count()
    }
}

/// Returns the sender and message of a `frame` that holds a complete message.
pub fn decode_frame(frame: &[u8]) -> Option<(Address, Message<'_>)> {
    let frame = Frame::decode(frame).ok()?;
    Some((frame.sender, Message::decode(frame.payload).ok()?))
}

pub struct Monitor {
    traffic: Arc<Mutex<Traffic>>,
    stop: Option<oneshot::Sender<()>>,
    thread: Option<JoinHandle<()>>,
}

impl Monitor {
    /// Counts messages.
    pub fn observe(sandbox: &Sandbox, url: &str) -> Self {
        Self::start(sandbox, url, |_, _| Vec::new())
    }

    /// Counts messages and keeps every frame.
    pub fn capture(sandbox: &Sandbox, url: &str) -> Self {
        Self::start(sandbox, url, |frame, traffic| {
            traffic.frames.push(frame.to_vec());
            Vec::new()
        })
    }

    /// After each frame, sends the frames that `derive_frames` returns to the same destination.
    pub fn inject(
        sandbox: &Sandbox,
        url: &str,
        mut derive_frames: impl FnMut(&[u8]) -> Vec<Vec<u8>> + Send + 'static,
    ) -> Self {
        Self::start(sandbox, url, move |frame, _| derive_frames(frame))
    }

    fn start(
        sandbox: &Sandbox,
        url: &str,
        mut on_frame: impl FnMut(&[u8], &mut Traffic) -> Vec<Vec<u8>> + Send + 'static,
    ) -> Self {
        let mut options = ConnectOptions::new().no_echo().request_timeout(None);
        options = options.connection_timeout(std::time::Duration::from_secs(60));
        if sandbox.path(SECRET_PATH).exists() {
            options = options.token(sandbox.read_token()).tls_server_name("sand-hub.invalid");
            options = options.add_root_certificates(sandbox.path(SECRET_PATH));
        }
        let url = url.to_owned();
        let traffic = Arc::new(Mutex::new(Traffic::default()));
        let shared_traffic = traffic.clone();
        let (subscribed_sender, subscribed) = mpsc::channel();
        let (stop, stop_signal) = oneshot::channel::<()>();
        let record_frames = async move {
            let client = options.connect(url).await.unwrap();
            let mut messages = client.subscribe("sand.>").await.unwrap().take_until(stop_signal);
            // The server's "no responders" reply shows that it has processed the subscription.
            client.request("nobody", "".into()).await.unwrap_err();
            subscribed_sender.send(()).unwrap();
            while let Some(message) = messages.next().await {
                // An empty message is a permission check, not a frame.
                if message.payload.is_empty() {
                    continue;
                }
                let injected = {
                    let mut traffic = shared_traffic.lock().unwrap();
                    match decode_frame(&message.payload) {
                        Some((_, Message::Offer { .. })) => traffic.offer_count += 1,
                        Some((sender, Message::TaskResult { .. })) => {
                            *traffic.result_counts.entry(sender).or_default() += 1
                        }
                        _ => {}
                    }
                    on_frame(&message.payload, &mut traffic)
                };
                for frame in injected {
                    let _ = client.publish(message.subject.clone(), frame.into()).await;
                }
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let thread = thread::spawn(move || runtime.block_on(record_frames));
        subscribed.recv().unwrap();
        Self { traffic, stop: Some(stop), thread: Some(thread) }
    }

    pub fn lock_traffic(&self) -> MutexGuard<'_, Traffic> {
        self.traffic.lock().unwrap()
    }

    /// Waits until the traffic satisfies `condition`, or `client` exits.
    #[track_caller]
    pub fn wait_during_job(&self, client: &mut Client, condition: impl Fn(&Traffic) -> bool) {
        wait_until("traffic", || (condition(&self.lock_traffic()) || !client.process.is_running()).then_some(()));
    }
}

impl Drop for Monitor {
    fn drop(&mut self) {
        self.stop.take();
        self.thread.take().map(JoinHandle::join);
    }
}
