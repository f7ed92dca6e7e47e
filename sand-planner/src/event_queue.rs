//! The priority queue of a discrete-event simulation.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry<E> {
    /// The bits of a non-negative `f64`, which sort like its value.
    time_bits: u64,
    sequence_number: u64,
    event: E,
}

/// Returns events in time order, and simultaneous ones in insertion order.
pub(crate) struct EventQueue<E> {
    heap: BinaryHeap<Reverse<Entry<E>>>,
    next_sequence_number: u64,
}

impl<E: Ord> EventQueue<E> {
    pub fn new() -> Self {
        Self { heap: BinaryHeap::new(), next_sequence_number: 0 }
    }

    /// Schedules `event` at `time`, in seconds, which must not be negative.
    pub fn push(&mut self, time: f64, event: E) {
        self.heap.push(Reverse(Entry { time_bits: time.to_bits(), sequence_number: self.next_sequence_number, event }));
        self.next_sequence_number += 1;
    }

    /// Removes the earliest event, and returns it with its time.
    pub fn pop(&mut self) -> Option<(f64, E)> {
        self.heap.pop().map(|Reverse(entry)| (f64::from_bits(entry.time_bits), entry.event))
    }
}
