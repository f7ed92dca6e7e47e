//! Simulates messages on links. A link carries one message at a time, and only if its far end has a free buffer.

use std::collections::VecDeque;

use crate::error::PlanError;
use crate::event_queue::EventQueue;
use crate::machine::Machine;
use crate::network::Network;

/// Buffers of each class at the end of each link: one can fill while the other drains.
const BUFFERS_PER_CLASS: usize = 2;

/// How a link's buffers are allocated to messages in transit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferPolicy {
    /// One buffer class for each hop count. A message waits only for a higher class, so no routes can form a cycle of
    /// waits. [`plan`](crate::plan) uses this.
    ByHopCount,
    /// A single class, which can deadlock.
    Shared,
}

/// A message between two working nodes.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    /// The time at which it is ready to be sent, in seconds; not negative.
    pub time: f64,
    /// The index of the sending node.
    pub source: usize,
    /// The index of the receiving node.
    pub destination: usize,
    /// Its size.
    pub byte_count: usize,
}

/// Returns the arrival time of each of `messages`, in seconds.
///
/// # Errors
/// [`PlanError::Deadlock`], which is possible only under [`BufferPolicy::Shared`].
pub fn simulate_delivery(
    network: &Network,
    machine: &Machine,
    policy: BufferPolicy,
    messages: &[Message],
) -> Result<Vec<f64>, PlanError> {
    let mut transport = Transport::new(network, machine, policy);
    messages.iter().for_each(|&message| transport.send(message));
    let mut arrival_times = vec![0.0; messages.len()];
    while let Some(arrival) = transport.run_until_arrival()? {
        arrival_times[arrival.message_index] = arrival.time;
    }
    Ok(arrival_times)
}

pub(crate) struct Arrival {
    /// The message's position among those sent since the network was last empty.
    message_index: usize,
    pub node: usize,
    pub time: f64,
}

/// A message at one node of its route.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Packet {
    message_index: u32,
    hop_count: u32,
    /// The link on which it reached this node, and whose buffer it occupies. `None` at the source.
    input_link: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// The packet can be forwarded.
    Ready(Packet),
    /// The packet's last byte has crossed `link`.
    TransferComplete { packet: Packet, link: u32 },
}

#[derive(Clone, Default)]
struct LinkState {
    is_busy: bool,
    /// The class of each occupied buffer at the link's far end.
    occupied_buffers: Vec<u32>,
    /// Packets from other nodes, which have priority over `injection_queue`.
    transit_queue: VecDeque<Packet>,
    /// Packets that originate at this link's node.
    injection_queue: VecDeque<Packet>,
}

pub(crate) struct Transport<'a> {
    network: &'a Network,
    machine: &'a Machine,
    policy: BufferPolicy,
    links: Vec<LinkState>,
    events: EventQueue<Event>,
    messages: Vec<Message>,
    in_flight_count: usize,
}

impl<'a> Transport<'a> {
    pub fn new(network: &'a Network, machine: &'a Machine, policy: BufferPolicy) -> Self {
        let links = vec![LinkState::default(); network.link_count()];
        Self { network, machine, policy, links, events: EventQueue::new(), messages: Vec::new(), in_flight_count: 0 }
    }

    /// Schedules `message`. While others are in flight, its time must not precede the latest arrival.
    pub fn send(&mut self, message: Message) {
        if self.in_flight_count == 0 {
            self.messages.clear();
        }
        let packet = Packet { message_index: self.messages.len() as u32, hop_count: 0, input_link: None };
        self.events.push(message.time, Event::Ready(packet));
        self.messages.push(message);
        self.in_flight_count += 1;
    }

    /// Processes events until a message arrives. Returns `None` if no message is in flight.
    pub fn run_until_arrival(&mut self) -> Result<Option<Arrival>, PlanError> {
        while let Some((now, event)) = self.events.pop() {
            let (Event::Ready(packet) | Event::TransferComplete { packet, .. }) = event;
            let message_index = packet.message_index as usize;
            let Message { source, destination, .. } = self.messages[message_index];
            let node = match event {
                Event::Ready(_) => {
                    let node = packet.input_link.map_or(source, |link| self.network.link_target(link as usize));
                    if node != destination {
                        self.enqueue_packet(now, packet, self.network.select_link(node, destination));
                    }
                    node
                }
                Event::TransferComplete { link, .. } => {
                    self.finish_transfer(now, packet, link as usize);
                    self.network.link_target(link as usize)
                }
            };
            if node == destination {
                self.in_flight_count -= 1;
                return Ok(Some(Arrival { message_index, node, time: now }));
            }
        }
        if self.in_flight_count == 0 {
            Ok(None)
        } else {
            Err(PlanError::Deadlock { message_count: self.in_flight_count })
        }
    }

    fn enqueue_packet(&mut self, now: f64, packet: Packet, link: usize) {
        let state = &mut self.links[link];
        if packet.hop_count == 0 { &mut state.injection_queue } else { &mut state.transit_queue }.push_back(packet);
        self.start_next_transfer(now, link);
    }

    /// Frees `link`, and the buffer that `packet` occupied before crossing it.
    fn finish_transfer(&mut self, now: f64, packet: Packet, link: usize) {
        self.links[link].is_busy = false;
        self.start_next_transfer(now, link);
        if let Some(input_link) = packet.input_link {
            let class = self.to_buffer_class(packet.hop_count - 1);
            let buffers = &mut self.links[input_link as usize].occupied_buffers;
            buffers.swap_remove(
                buffers.iter().position(|&occupied| occupied == class).expect("the packet occupies a buffer"),
            );
            self.start_next_transfer(now, input_link as usize);
        }
    }

    fn to_buffer_class(&self, hop_count: u32) -> u32 {
        if self.policy == BufferPolicy::ByHopCount { hop_count } else { 0 }
    }

    /// If `link` is idle, starts the first queued packet that its far end can accept.
    fn start_next_transfer(&mut self, now: f64, link: usize) {
        let state = &self.links[link];
        if state.is_busy {
            return;
        }
        let target = self.network.link_target(link);
        let can_accept = |packet: &Packet| {
            let class = self.to_buffer_class(packet.hop_count);
            self.messages[packet.message_index as usize].destination == target
                || state.occupied_buffers.iter().filter(|&&occupied| occupied == class).count() < BUFFERS_PER_CLASS
        };
        let packet = match state.transit_queue.iter().position(can_accept) {
            Some(index) => self.links[link].transit_queue.remove(index),
            None if state.injection_queue.front().is_some_and(can_accept) => {
                self.links[link].injection_queue.pop_front()
            }
            None => None,
        };
        let Some(packet) = packet else { return };
        let message = self.messages[packet.message_index as usize];
        let completion_time = now + self.machine.estimate_transfer_seconds(message.byte_count);
        self.links[link].is_busy = true;
        self.events.push(completion_time, Event::TransferComplete { packet, link: link as u32 });
        if message.destination != target {
            let class = self.to_buffer_class(packet.hop_count);
            self.links[link].occupied_buffers.push(class);
            // A store-and-forward router resends the complete message; a cut-through router forwards it at once.
            let ready_time = if self.network.is_store_and_forward() {
                completion_time + self.machine.latency_seconds()
            } else {
                now
            };
            let forwarded = Packet { hop_count: packet.hop_count + 1, input_link: Some(link as u32), ..packet };
            self.events.push(ready_time, Event::Ready(forwarded));
        }
    }
}
