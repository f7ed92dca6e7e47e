//! Speed-up as a function of the node count. The field names are JSON keys of the report.

use sand_train::split::traffic::{Exchange, Traffic, Way};
use serde::Serialize;

use crate::error::PlanError;
use crate::machine::Machine;
use crate::network::Network;
use crate::round::{RoundSimulator, TimeBreakdown};

/// Every node count up to this is simulated.
const MAX_DENSE_NODE_COUNT: usize = 64;
/// The number of node counts that are simulated in each doubling beyond [`MAX_DENSE_NODE_COUNT`].
const SAMPLES_PER_DOUBLING: usize = 4;
/// Speed-ups that differ by less than this fraction are equal; the difference is rounding error.
const SPEEDUP_TOLERANCE: f64 = 1e-9;

/// The prediction for one node count.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SpeedupPoint {
    /// The number of nodes that the job may use.
    pub nodes: usize,
    /// The number of nodes that receive work.
    pub used_nodes: usize,
    /// The duration on one node, divided by `seconds`.
    pub speedup: f64,
    /// The duration of the whole job.
    pub seconds: f64,
    /// The components of `seconds`.
    #[serde(flatten)]
    pub times: TimeBreakdown,
    /// The total size of all messages.
    pub bytes: f64,
}

/// The predictions for one job on increasing node counts.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SpeedupCurve {
    /// In ascending order of node count, from 1.
    pub points: Vec<SpeedupPoint>,
    /// The smallest node count that reaches the highest speed-up.
    pub best_nodes: usize,
}

impl SpeedupCurve {
    /// The point at [`best_nodes`](Self::best_nodes).
    pub fn best(&self) -> &SpeedupPoint {
        self.points.iter().find(|point| point.nodes == self.best_nodes).expect("best_nodes is one of the points")
    }
}

/// Simulates `traffic` on `machine`, for node counts from 1 to all usable nodes of `network`.
///
/// # Errors
/// [`PlanError::Deadlock`] if messages cannot be delivered, which the simulated buffer policy is designed to prevent.
pub fn plan(traffic: &Traffic, network: &Network, machine: &Machine) -> Result<SpeedupCurve, PlanError> {
    let slowdown = machine.split_slowdown.filter(|_| traffic.workload().split == Way::Layer).unwrap_or(1.0);
    let mut simulator = RoundSimulator::new(network, machine, slowdown);
    let single_node_seconds = machine.estimate_seconds(traffic.estimate_single_node_work());
    let times = TimeBreakdown { shared_seconds: single_node_seconds, ..TimeBreakdown::default() };
    let mut points =
        vec![SpeedupPoint { nodes: 1, used_nodes: 1, speedup: 1.0, seconds: single_node_seconds, times, bytes: 0.0 }];

    let mut previous_exchanges: Vec<Exchange> = Vec::new();
    for nodes in sample_node_counts(network.usable_nodes().len()) {
        let exchanges = traffic.list_exchanges(nodes);
        if exchanges == previous_exchanges {
            points.push(SpeedupPoint { nodes, ..points[points.len() - 1] });
            continue;
        }
        let mut times = TimeBreakdown::default();
        exchanges.iter().try_for_each(|exchange| simulator.simulate_exchange(exchange, &mut times))?;
        points.push(SpeedupPoint {
            nodes,
            used_nodes: exchanges.iter().map(|exchange| exchange.nodes.len()).max().unwrap_or(1),
            speedup: single_node_seconds / times.total_seconds(),
            seconds: times.total_seconds(),
            times,
            bytes: exchanges.iter().map(Exchange::total_bytes).sum(),
        });
        previous_exchanges = exchanges;
    }
    let threshold = points.iter().map(|point| point.speedup).fold(1.0, f64::max) * (1.0 - SPEEDUP_TOLERANCE);
    let best_nodes = points.iter().find(|point| point.speedup >= threshold).map_or(1, |point| point.nodes);
    Ok(SpeedupCurve { points, best_nodes })
}

/// Lists the node counts to simulate, from 2 to `max_count` inclusive.
fn sample_node_counts(max_count: usize) -> impl Iterator<Item = usize> {
    let stride =
        |count: usize| if count < MAX_DENSE_NODE_COUNT { 1 } else { (1 << count.ilog2()) / SAMPLES_PER_DOUBLING };
    std::iter::successors(Some(1), move |&count| (count < max_count).then(|| max_count.min(count + stride(count))))
        .skip(1)
}
