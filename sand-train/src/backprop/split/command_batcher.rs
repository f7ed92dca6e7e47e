//! Queues the root's commands until a response is needed, so that each round trip carries as many as possible.

use std::ops::Range;

use sand_driver::split::Part;
use sand_kernels::LANES;
use sand_kernels::training::Shape;
use zerocopy::FromBytes;

use crate::TrainError;
use crate::pool::{AlignedBuffer, Round, WorkerGroup};
use crate::split::commands::{Command, QueuedCommand, count_reply_bytes};

pub(super) struct CommandBatcher {
    group: Box<dyn WorkerGroup>,
    /// Each node's part of the layer.
    parts: Vec<Part>,
    requests: Vec<Round>,
    replies: Vec<AlignedBuffer>,
    queue: Vec<QueuedCommand>,
    /// The row count of the last [`Command::SelectRows`].
    row_count: usize,
}

impl CommandBatcher {
    pub fn new(group: Box<dyn WorkerGroup>, parts: Vec<Part>) -> Self {
        let requests = vec![Round::default(); parts.len()];
        let replies = vec![AlignedBuffer::default(); parts.len()];
        Self { group, parts, requests, replies, queue: Vec::new(), row_count: 0 }
    }

    pub fn node_count(&self) -> usize {
        self.parts.len()
    }

    pub fn remote_worker_count(&self) -> usize {
        self.group.remote_worker_count()
    }

    /// Appends `command` to every node's request, and calls `write_arguments` for each node's part.
    pub fn enqueue_command(&mut self, command: Command, mut write_arguments: impl FnMut(&Part, &mut [u32])) {
        if let Command::SelectRows(row_count) = command {
            self.row_count = row_count;
        }
        self.queue.push(QueuedCommand { command, row_count: self.row_count });
        for (part, request) in self.parts.iter().zip(&mut self.requests) {
            let lanes = request.payload.extend_lanes(1 + command.count_argument_lanes(part.shape(), self.row_count));
            lanes[0] = command.to_code();
            write_arguments(part, &mut lanes[1..]);
        }
    }

    /// Discards the queued commands.
    pub fn clear(&mut self) {
        self.queue.clear();
        self.requests.iter_mut().for_each(|request| request.payload.resize(0));
    }

    /// Sends the queued commands, and passes each node's response to each of them to `on_response`. Returns whether
    /// every node's values are within range.
    pub fn flush(&mut self, mut on_response: impl FnMut(Command, &Part, &[u32])) -> Result<bool, TrainError> {
        self.group.exchange(&mut self.requests, &mut self.replies)?;
        let mut is_in_range = true;
        for (part, reply) in self.parts.iter().zip(&self.replies) {
            let has_expected_length = reply.len() == count_reply_bytes(&self.queue, part.shape());
            let lanes = <[u32]>::ref_from_bytes(reply).ok().filter(|_| has_expected_length);
            let mut remaining = lanes.ok_or(TrainError::Malformed("a reply from a node of the split layer"))?;
            for &QueuedCommand { command, row_count } in &self.queue {
                let response;
                (response, remaining) = remaining.split_at(command.count_response_lanes(part.shape(), row_count));
                on_response(command, part, response);
            }
            is_in_range &= remaining == [1];
        }
        self.clear();
        Ok(is_in_range)
    }
}

/// Consecutive parameters, as float indices into the whole layer and into one part.
pub(super) struct ParameterRun {
    pub in_layer: Range<usize>,
    pub in_part: Range<usize>,
}

/// Lists the runs that make up the parameters of `part`: one for each slab of weights, then the biases.
pub(super) fn locate_part_parameters(layer_shape: Shape, part: &Part) -> impl Iterator<Item = ParameterRun> {
    let part_shape = part.shape();
    let first_unit = part.units.start;
    let create_run = |layer_start: usize, part_start: usize, length: usize| ParameterRun {
        in_layer: layer_start..layer_start + length,
        in_part: part_start..part_start + length,
    };
    let weight_runs = part.inputs.clone().step_by(2 * LANES).map(move |input| {
        let part_start = part_shape.weight_index(0, input - part.inputs.start);
        create_run(layer_shape.weight_index(first_unit, input), part_start, part_shape.units * 2 * LANES)
    });
    weight_runs.chain([create_run(layer_shape.bias_index(first_unit), part_shape.bias_index(0), part_shape.units)])
}
