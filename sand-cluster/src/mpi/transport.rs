//! Transports frames between ranks. A blocking MPI call spins, so this polls and sleeps instead.

use std::ops::Range;
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, Sender, unbounded};
use mpi::Rank;
use mpi::point_to_point::MatchedReceiveVec;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination, Source};

use super::runtime::{AbortOnPanic, FRAME_TAG, MpiLock};
use crate::transport::{FrameTransport, MessageReceiver, OutgoingFrames, TICK_INTERVAL, lock};
use crate::wire::Address;

const MIN_POLL_INTERVAL: Duration = Duration::from_micros(20);
const MAX_POLL_INTERVAL: Duration = Duration::from_millis(1);
const MAX_FRAME_BYTES: usize = 64 << 20;

/// The empty frame, addressed to every peer, after which a rank sends nothing.
fn create_closing_frame() -> OutgoingFrames {
    OutgoingFrames { destination: Address::WORKERS, frames: vec![Vec::new()] }
}

/// The sending half, which any thread may use.
#[derive(Clone)]
pub(super) struct Outbox(Sender<OutgoingFrames>);

impl Outbox {
    pub fn close(&self) {
        self.enqueue_frames(create_closing_frame());
    }
}

impl FrameTransport for Outbox {
    fn max_frame_bytes(&self) -> usize {
        MAX_FRAME_BYTES
    }

    fn enqueue_frames(&self, outgoing: OutgoingFrames) {
        // After the closing frame, the transport has stopped and frames are discarded.
        let _ = self.0.send(outgoing);
    }
}

pub(super) struct MpiTransport {
    mpi_lock: MpiLock,
    peers: Range<Rank>,
    outgoing: Receiver<OutgoingFrames>,
    /// The number of peers whose closing frame has arrived.
    closed_peer_count: usize,
    has_sent_closing_frame: bool,
    last_activity: Instant,
}

impl MpiTransport {
    pub fn new(mpi_lock: MpiLock, peers: Range<Rank>) -> (Self, Outbox) {
        let (sender, outgoing) = unbounded();
        let last_activity = Instant::now();
        let transport =
            Self { mpi_lock, peers, outgoing, closed_peer_count: 0, has_sent_closing_frame: false, last_activity };
        (transport, Outbox(sender))
    }

    /// Runs until closing frames have passed in both directions, because MPI must not be finalized with a message in
    /// flight. `on_poll` is called with the MPI lock held, and may use other tags.
    pub fn run(mut self, mut receiver: MessageReceiver, mut on_poll: impl FnMut(&SimpleCommunicator)) {
        let _abort_on_panic = AbortOnPanic(self.mpi_lock.clone());
        let mpi_lock = self.mpi_lock.clone();
        let mut last_tick = Instant::now();
        while !self.has_sent_closing_frame || self.closed_peer_count < self.peers.len() {
            let first = self.outgoing.recv_timeout(self.poll_interval());
            let mut batch: Vec<OutgoingFrames> = first.into_iter().chain(self.outgoing.try_iter()).collect();
            if self.closed_peer_count > 0 {
                batch = vec![create_closing_frame()];
            }
            let universe = lock(&mpi_lock);
            let world = universe.world();
            self.send_frames(&world, &batch, &mut receiver, &mut on_poll);
            self.receive_frames(&world, &mut receiver);
            on_poll(&world);
            if last_tick.elapsed() >= TICK_INTERVAL {
                last_tick = Instant::now();
                receiver.tick();
            }
        }
    }

    /// A quarter of the idle time, so that latency stays low in a burst and polling is cheap between bursts.
    fn poll_interval(&self) -> Duration {
        (self.last_activity.elapsed() / 4).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL)
    }

    /// Sends `batch`, and keeps receiving meanwhile. A large send completes only when its peer receives it, and that
    /// peer may itself be sending a frame or a group's setup.
    fn send_frames(
        &mut self,
        world: &SimpleCommunicator,
        batch: &[OutgoingFrames],
        receiver: &mut MessageReceiver,
        on_poll: &mut impl FnMut(&SimpleCommunicator),
    ) {
        mpi::request::scope(|scope| {
            let mut requests = Vec::new();
            for OutgoingFrames { destination, frames } in batch {
                let is_destination = |&rank: &Rank| *destination == Address::WORKERS || destination.0 == rank as u64;
                for frame in frames {
                    if self.has_sent_closing_frame {
                        break;
                    }
                    let start_send =
                        |rank| world.process_at_rank(rank).immediate_send_with_tag(scope, &frame[..], FRAME_TAG);
                    requests.extend(self.peers.clone().filter(is_destination).map(start_send));
                    self.has_sent_closing_frame = frame.is_empty();
                    self.last_activity = Instant::now();
                }
            }
            loop {
                requests = requests.into_iter().filter_map(|request| request.test().err()).collect();
                if requests.is_empty() {
                    break;
                }
                self.receive_frames(world, receiver);
                on_poll(world);
                std::thread::sleep(self.poll_interval());
            }
        });
    }

    fn receive_frames(&mut self, world: &SimpleCommunicator, receiver: &mut MessageReceiver) {
        // Open MPI makes progress only after a probe has failed, so two failed probes are needed to show an empty queue.
        let probe = || world.any_process().immediate_matched_probe_with_tag(FRAME_TAG);
        while let Some(matched) = probe().or_else(probe) {
            match &matched.matched_receive_vec::<u8>().0[..] {
                [] => self.closed_peer_count += 1,
                frame => receiver.accept_frame(frame),
            }
            self.last_activity = Instant::now();
        }
    }
}
