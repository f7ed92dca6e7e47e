//! The connections of a port, and the plan by which an input is sampled along them.

use std::ops::Range;

use crate::lowered::{FieldId, PortId};

/// Encodes the peer of a connection: its port in the high 32 bits, and its unit in the low 32 bits.
pub fn encode_peer(port: PortId, unit: usize) -> u64 {
    (port as u64) << 32 | unit as u64
}

/// The connections of one port, for all units of its layer. Each unit's are sorted.
#[derive(Clone, Debug)]
pub struct Wiring {
    pub row_starts: Vec<usize>,
    pub peers: Vec<u64>,
    /// The number of connections of each unit, if that is the same for all.
    pub width: Option<usize>,
}

impl Wiring {
    pub fn new(row_starts: Vec<usize>, peers: Vec<u64>) -> Self {
        let first = row_starts.get(1).copied().unwrap_or(0);
        Self { width: row_starts.windows(2).all(|row| row[1] - row[0] == first).then_some(first), row_starts, peers }
    }

    pub fn unconnected(units: usize) -> Self {
        Self::new(vec![0; units + 1], Vec::new())
    }

    #[inline(always)]
    pub fn row_range(&self, unit: usize) -> Range<usize> {
        self.row_starts[unit]..self.row_starts[unit + 1]
    }

    pub fn element_count(&self) -> usize {
        self.row_starts.len() + self.peers.len()
    }

    pub fn rows(&self) -> impl Iterator<Item = &[u64]> {
        self.row_starts.windows(2).map(|row| &self.peers[row[0]..row[1]])
    }

    pub fn find_connection(&self, unit: usize, end: u64) -> Option<usize> {
        let start = *self.row_starts.get(unit)?;
        Some(start + self.peers[start..*self.row_starts.get(unit + 1)?].binary_search(&end).ok()?)
    }

    /// Whether every unit is connected to all `units` of `port`, and to nothing else.
    pub fn is_fully_connected(&self, port: PortId, units: usize) -> bool {
        self.rows().all(|row| row.iter().copied().eq((0..units).map(|unit| encode_peer(port, unit))))
    }

    /// Returns this wiring with the sorted `changes`, pairs of a unit and a peer, added or removed.
    pub fn with_changes(&self, connect: bool, mut changes: &[(usize, u64)]) -> Self {
        let mut row_starts = vec![0];
        let mut peers = Vec::new();
        for (unit, row) in self.rows().enumerate() {
            let (unit_changes, remaining_changes) =
                changes.split_at(changes.partition_point(|change| change.0 == unit));
            let mut row = row.to_vec();
            if connect {
                row.extend(unit_changes.iter().map(|change| change.1));
                row.sort();
                row.dedup();
            } else {
                row.retain(|&end| unit_changes.binary_search(&(unit, end)).is_err());
            }
            peers.extend(row);
            row_starts.push(peers.len());
            changes = remaining_changes;
        }
        Self::new(row_starts, peers)
    }
}

/// The elements of an input that one signal fills.
#[derive(Clone, Debug)]
pub struct SignalSource {
    pub signal: FieldId,
    /// Pairs of an index in the input, ascending, and an index in the signal.
    pub index_pairs: Vec<(u32, u32)>,
}

/// How an input vector is sampled.
#[derive(Clone, Debug)]
pub struct SamplingPlan {
    /// Whether the input is the same for all units, so that one row is stored.
    pub is_shared: bool,
    pub sources: Vec<SignalSource>,
    /// The signal of which the input is an exact copy.
    pub copied_signal: Option<FieldId>,
    /// The signal whose rows are the input's columns.
    pub transposed_signal: Option<FieldId>,
}
