//! Simulates one round of a job, from the root's first request to the end of its serial work.

use sand_train::split::traffic::{Exchange, Work};
use serde::Serialize;

use crate::error::PlanError;
use crate::machine::Machine;
use crate::network::Network;
use crate::transport::{BufferPolicy, Message, Transport};

/// The components of the root's time. The field names are JSON keys of the report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct TimeBreakdown {
    /// Its share of the parallel computation.
    pub shared_seconds: f64,
    /// The computation that only it does.
    pub serial_seconds: f64,
    /// The overhead of sending and receiving messages.
    pub message_seconds: f64,
    /// Idle time, waiting for links and for slower nodes.
    pub waiting_seconds: f64,
}

impl TimeBreakdown {
    /// The sum of the four components.
    pub fn total_seconds(&self) -> f64 {
        self.shared_seconds + self.serial_seconds + self.message_seconds + self.waiting_seconds
    }
}

pub(crate) struct RoundSimulator<'a> {
    network: &'a Network,
    machine: &'a Machine,
    /// Multiplies the duration of all computation.
    slowdown: f64,
    transport: Transport<'a>,
    /// Each node's index in [`Network::usable_nodes`].
    node_ranks: Vec<usize>,
}

impl<'a> RoundSimulator<'a> {
    pub fn new(network: &'a Network, machine: &'a Machine, slowdown: f64) -> Self {
        let mut node_ranks = vec![0; network.usable_nodes().iter().max().map_or(0, |last| last + 1)];
        network.usable_nodes().iter().enumerate().for_each(|(rank, &node)| node_ranks[node] = rank);
        let transport = Transport::new(network, machine, BufferPolicy::ByHopCount);
        Self { network, machine, slowdown, transport, node_ranks }
    }

    /// Simulates `exchange` once, and adds the time of all its repetitions to `times`.
    pub fn simulate_exchange(&mut self, exchange: &Exchange, times: &mut TimeBreakdown) -> Result<(), PlanError> {
        let Self { network, machine, slowdown, transport, node_ranks } = self;
        let to_seconds = |work: Work| machine.estimate_seconds(work) * *slowdown;
        let message_overhead = machine.latency_seconds() / 2.0;
        let root = network.usable_nodes()[0];

        let mut root_clock = 0.0;
        let mut root_message_count = 0.0;
        for (node_work, &node) in exchange.nodes.iter().zip(network.usable_nodes()).skip(1) {
            root_clock += message_overhead;
            root_message_count += 1.0;
            transport.send(Message {
                time: root_clock,
                source: root,
                destination: node,
                byte_count: node_work.request_bytes,
            });
        }
        let shared_seconds =
            exchange.nodes.first().map_or(0.0, |root| to_seconds(root.work_per_task) * root.task_count as f64);
        root_clock += shared_seconds;

        let mut waiting_seconds = 0.0;
        while let Some(arrival) = transport.run_until_arrival()? {
            if arrival.node == root {
                waiting_seconds += (arrival.time - root_clock).max(0.0);
                root_clock = root_clock.max(arrival.time) + message_overhead;
                root_message_count += 1.0;
                continue;
            }
            let node_work = exchange.nodes[node_ranks[arrival.node]];
            let seconds_per_task = to_seconds(node_work.work_per_task) + message_overhead;
            for completed_count in 1..=node_work.task_count {
                let time = arrival.time + message_overhead + completed_count as f64 * seconds_per_task;
                transport.send(Message {
                    time,
                    source: arrival.node,
                    destination: root,
                    byte_count: node_work.reply_bytes,
                });
            }
        }
        times.shared_seconds += exchange.repeat_count * shared_seconds;
        times.serial_seconds += exchange.repeat_count * to_seconds(exchange.serial_work);
        times.message_seconds += exchange.repeat_count * root_message_count * message_overhead;
        times.waiting_seconds += exchange.repeat_count * waiting_seconds;
        Ok(())
    }
}
