//! A network's directed links and shortest-path routing tables. Nodes are indexed from 0, except in error messages.

use std::collections::VecDeque;
use std::sync::OnceLock;

use crate::error::PlanError;
use crate::wiring::{Graph, Topology, Wiring};

const UNREACHABLE: u16 = u16::MAX;
/// Maximum number of unreachable nodes that an error message lists.
const MAX_LISTED_NODES: usize = 8;

/// A network in which every working node can reach every other.
#[derive(Debug)]
pub struct Network {
    name: String,
    topology: Topology,
    /// The links in compressed sparse row form: link `n` leads to node `link_targets[n]`, and the links from node `k`
    /// are `first_links[k]..first_links[k + 1]`. A port is a link's index among those of its node.
    link_targets: Vec<u16>,
    first_links: Vec<usize>,
    usable_nodes: Vec<usize>,
    /// For each destination, each node's output port. A table is built on first use.
    routing_tables: Vec<OnceLock<Vec<u16>>>,
}

impl Network {
    /// Builds the network that `wiring` specifies, without its failed nodes and links.
    ///
    /// # Errors
    /// [`PlanError::Network`] if `wiring` is invalid, or its failures disconnect a working node from node 1.
    pub fn new(wiring: &Wiring) -> Result<Self, PlanError> {
        let Graph { name, node_count, edges } = wiring.build_graph().map_err(PlanError::Network)?;
        // The extra entry is a star's switch.
        let mut is_working = vec![true; node_count + 1];
        wiring.failed_nodes.iter().for_each(|node| is_working[node - 1] = false);
        let mut adjacency = vec![Vec::new(); node_count + 1];
        for [source, target] in edges.into_iter().flat_map(|[a, b]| [[a, b], [b, a]]) {
            if source != target && is_working[source] && is_working[target] {
                adjacency[source].push(target as u16);
            }
        }
        for [source, target] in wiring.failed_links.iter().flat_map(|&[a, b]| [[a - 1, b - 1], [b - 1, a - 1]]) {
            adjacency[source].retain(|&neighbour| usize::from(neighbour) != target);
        }
        let mut first_links = vec![0];
        for neighbours in &mut adjacency {
            neighbours.sort_unstable();
            neighbours.dedup();
            first_links.push(first_links[first_links.len() - 1] + neighbours.len());
        }
        let mut network = Self {
            name,
            topology: wiring.topology,
            link_targets: adjacency.concat(),
            first_links,
            usable_nodes: Vec::from_iter((0..node_count).filter(|&node| is_working[node])),
            routing_tables: vec![OnceLock::new(); node_count],
        };
        let distances = network.compute_distances(0);
        network.check_connected(&distances)?;
        network.usable_nodes.sort_by_key(|&node| distances[node]);
        network.usable_nodes.truncate(wiring.max_node_count);
        Ok(network)
    }

    fn check_connected(&self, root_distances: &[u16]) -> Result<(), PlanError> {
        let mut unreachable = self.usable_nodes.iter().filter(|&&node| root_distances[node] == UNREACHABLE);
        let listed = Vec::from_iter(unreachable.by_ref().take(MAX_LISTED_NODES).map(|node| (node + 1).to_string()));
        if listed.is_empty() {
            return Ok(());
        }
        let nodes = listed.join(", ") + if unreachable.next().is_some() { " and others" } else { "" };
        Err(PlanError::Network(format!("the {} is partitioned: node 1 has no route to node {nodes}", self.name).into()))
    }

    /// The topology and size, such as `4x4 torus`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The nodes that a job may use, in ascending distance from the root. A job on `n` nodes uses the first `n`.
    pub fn usable_nodes(&self) -> &[usize] {
        &self.usable_nodes
    }

    /// Returns the nodes on the route from `source`, exclusive, to `destination`, inclusive. Both must be working.
    pub fn trace_route(&self, source: usize, destination: usize) -> Vec<usize> {
        let next_hop =
            |&node: &usize| (node != destination).then(|| self.link_target(self.select_link(node, destination)));
        std::iter::successors(next_hop(&source), next_hop).collect()
    }

    pub(crate) fn is_store_and_forward(&self) -> bool {
        self.topology == Topology::Torus
    }

    pub(crate) fn link_count(&self) -> usize {
        self.link_targets.len()
    }

    pub(crate) fn link_target(&self, link: usize) -> usize {
        self.link_targets[link].into()
    }

    /// Returns the link on which `node` forwards messages for `destination`.
    pub(crate) fn select_link(&self, node: usize, destination: usize) -> usize {
        let table = self.routing_tables[destination].get_or_init(|| self.build_routing_table(destination));
        self.first_links[node] + usize::from(table[node])
    }

    fn neighbours(&self, node: usize) -> &[u16] {
        &self.link_targets[self.first_links[node]..self.first_links[node + 1]]
    }

    /// Returns each node's port on a shortest path. Ties are broken by node and destination, to spread the load.
    fn build_routing_table(&self, destination: usize) -> Vec<u16> {
        let distances = self.compute_distances(destination);
        let select_port = |(node, &distance): (usize, &u16)| {
            let neighbours = self.neighbours(node);
            let first_port = (node + destination).checked_rem(neighbours.len()).unwrap_or(0);
            let mut ports = (first_port..neighbours.len()).chain(0..first_port);
            ports.find(|&port| distances[usize::from(neighbours[port])] < distance).unwrap_or(0) as u16
        };
        distances.iter().enumerate().map(select_port).collect()
    }

    /// Returns each node's hop count from `source`, by breadth-first search.
    fn compute_distances(&self, source: usize) -> Vec<u16> {
        let mut distances = vec![UNREACHABLE; self.first_links.len() - 1];
        distances[source] = 0;
        let mut frontier = VecDeque::from([source]);
        while let Some(node) = frontier.pop_front() {
            for neighbour in self.neighbours(node).iter().map(|&neighbour| usize::from(neighbour)) {
                if distances[neighbour] == UNREACHABLE {
                    distances[neighbour] = distances[node] + 1;
                    frontier.push_back(neighbour);
                }
            }
        }
        distances
    }
}
