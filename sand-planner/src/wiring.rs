//! A user's description of a network, and the graph that it stands for.

use sand_remedy::{Message, remedy};
use serde::{Deserialize, Serialize};

/// Maximum number of nodes in a network. The routing tables grow with its square.
pub const MAX_NODES: usize = 8192;

/// How nodes are connected.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topology {
    /// A two-dimensional grid with wraparound links and store-and-forward switching.
    Torus,
    /// Nodes whose indices differ in one bit are neighbours, with cut-through switching.
    Hypercube,
    /// Each node has a link to one cut-through switch.
    Star,
}

/// The specification of a network. Nodes are numbered from 1 here, as users see them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wiring {
    /// How nodes are connected.
    pub topology: Topology,
    /// The maximum number of nodes that a job may use. The network is the smallest of its topology that has as many.
    pub max_node_count: usize,
    /// The row and column counts of a torus; by default it is nearly square. Nodes are numbered row by row.
    pub grid: Option<[usize; 2]>,
    /// Nodes that neither compute nor forward messages.
    pub failed_nodes: Vec<usize>,
    /// Pairs of neighbours whose link carries no messages.
    pub failed_links: Vec<[usize; 2]>,
}

/// A network without its failures. Nodes are indexed from 0, and a star's switch has the index `node_count`.
pub(crate) struct Graph {
    /// Such as `4x4 torus`.
    pub name: String,
    pub node_count: usize,
    /// Undirected; may contain duplicates and self-loops.
    pub edges: Vec<[usize; 2]>,
}

impl Wiring {
    /// Specifies a network of `topology` for up to `max_node_count` nodes, without failures.
    pub fn new(topology: Topology, max_node_count: usize) -> Self {
        Self { topology, max_node_count, grid: None, failed_nodes: Vec::new(), failed_links: Vec::new() }
    }

    /// Builds the graph, and checks that the failed nodes and links are in it.
    pub(crate) fn build_graph(&self) -> Result<Graph, Message> {
        let min_count = self.max_node_count;
        if !(1..=MAX_NODES).contains(&min_count) {
            return Err(format!("a network has from 1 to {MAX_NODES} nodes, not {min_count}").into());
        }
        let graph = match (self.topology, self.grid) {
            (Topology::Torus, grid) => {
                build_torus(grid.unwrap_or([min_count.isqrt(), min_count.div_ceil(min_count.isqrt())]), min_count)?
            }
            (_, Some(_)) => return Err("only a torus has rows and columns".into()),
            (Topology::Hypercube, None) => {
                let node_count = min_count.next_power_of_two();
                let degree = node_count.ilog2();
                let edges = (0..node_count).flat_map(|node| (0..degree).map(move |bit| [node, node ^ (1 << bit)]));
                Graph { name: format!("hypercube of degree {degree}"), node_count, edges: edges.collect() }
            }
            (Topology::Star, None) => {
                let edges = (0..min_count).map(|node| [node, min_count]).collect();
                Graph { name: format!("star of {min_count}"), node_count: min_count, edges }
            }
        };
        self.validate_failures(&graph)?;
        Ok(graph)
    }

    fn validate_failures(&self, graph: &Graph) -> Result<(), Message> {
        let Graph { name, node_count, edges } = graph;
        let mut mentioned_nodes = self.failed_nodes.iter().chain(self.failed_links.as_flattened());
        if let Some(node) = mentioned_nodes.find(|&node| !(1..=*node_count).contains(node)) {
            return Err(format!("the {name} has nodes 1 to {node_count}, and no node {node}").into());
        }
        let is_link =
            |[a, b]: [usize; 2]| a != b && (edges.contains(&[a - 1, b - 1]) || edges.contains(&[b - 1, a - 1]));
        match self.failed_links.iter().find(|&&pair| !is_link(pair)) {
            Some(_) if self.topology == Topology::Star => {
                Err(Message::new("a star has no links between nodes").with_remedy(remedy!("fail a node instead")))
            }
            Some([a, b]) => {
                Err(format!("nodes {a} and {b} are not neighbours in the {name}, so they have no link").into())
            }
            None if self.failed_nodes.contains(&1) => {
                Err("node 1 gathers the results, so it cannot be a failed node".into())
            }
            None => Ok(()),
        }
    }
}

fn build_torus(grid: [usize; 2], min_node_count: usize) -> Result<Graph, Message> {
    let [row_count, column_count] = grid;
    let name = format!("{row_count}x{column_count} torus");
    let node_count = row_count.saturating_mul(column_count);
    if !(min_node_count..=2 * MAX_NODES).contains(&node_count) {
        return Err(
            format!("a {name} is invalid: it must have from {min_node_count} to {} nodes", 2 * MAX_NODES).into()
        );
    }
    let edges = (0..node_count).flat_map(|node| {
        let right = node - node % column_count + (node + 1) % column_count;
        let below = (node + column_count) % node_count;
        [[node, right], [node, below]]
    });
    Ok(Graph { name, node_count, edges: edges.collect() })
}
