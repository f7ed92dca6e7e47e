//! Inference with a split first layer: the root sends each node the words of its inputs, and gathers the sums.
//!
//! A request is a [`RequestHeader`], then either the part's weights or some patterns. The reply to patterns is the
//! board's counters, then the sums.

use std::sync::Arc;

use sand_driver::split::{MAX_NARROW_SUM, MAX_ROUND_PATTERNS, ModelParallelRoot, Part, SumBoard, Sums, choose_layout};
use sand_driver::{AnyBus, Counters, Device, DeviceFactory, NetKind, Patterns, Program, Results};
use sand_kernels::training::Shape;
use sand_spec::{Line, MAX_WIDTH};
use zerocopy::{FromBytes, Immutable, IntoBytes, transmute};

use super::partition_layer;
use crate::TrainError;
use crate::pool::{AlignedBuffer, Job, Pool, PoolError, Round, Worker, WorkerGroup};

/// The [kind](Job::kind) of a [`SplitNet`]'s job.
pub const JOB_KIND: &str = "split-apply/1";
const COUNTER_BYTES: usize = size_of::<[u64; 5]>();
const MALFORMED_REQUEST: TrainError = TrainError::Malformed("a request for a layer's sums");

/// Rebuilds a [`SplitNet`]'s job, to run on boards from `devices`. Its setup is empty: each node is sent its own part.
pub fn build_job(devices: &DeviceFactory) -> Arc<dyn Job> {
    Arc::new(InferenceJob(devices.clone()))
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct RequestHeader {
    /// Zero if weights follow.
    pattern_count: u64,
    input_count: u64,
    unit_count: u64,
    /// An upper bound on the magnitude of any sum.
    max_sum: u64,
    reserved: [u64; 4],
}

fn encode_header(part: &Part, pattern_count: usize, max_sum: u64) -> Line {
    transmute!(RequestHeader {
        pattern_count: pattern_count as u64,
        input_count: part.inputs.len() as u64,
        unit_count: part.units.len() as u64,
        max_sum,
        reserved: [0; 4]
    })
}

/// Returns the length of a request with `pattern_count` patterns to a part of this `shape`.
pub(super) fn count_request_bytes(shape: Shape, pattern_count: usize) -> usize {
    let layout = choose_layout(pattern_count);
    (1 + layout.blocks(pattern_count) * (layout.block_lines(shape.inputs) - 1)) * size_of::<Line>()
}

/// Returns the length of the reply to that request. Sums have 32 bits if `max_sum` allows, and 64 otherwise.
pub(super) fn count_reply_bytes(shape: Shape, pattern_count: usize, max_sum: u64) -> usize {
    let sum_bytes = if max_sum <= MAX_NARROW_SUM { size_of::<i32>() } else { size_of::<i64>() };
    COUNTER_BYTES + shape.units * pattern_count * sum_bytes
}

/// A compiled MLP whose first layer is distributed over a pool's nodes.
pub struct SplitNet(Placement);

enum Placement {
    Split(Box<SplitLayerNet>),
    /// The host works between the layers of a multiword net, so all of it runs on the root's board.
    Root(Box<Device<AnyBus>>),
}

struct SplitLayerNet {
    root: ModelParallelRoot,
    parts: Vec<Part>,
    max_sum: u64,
    group: Box<dyn WorkerGroup>,
    requests: Vec<Round>,
    replies: Vec<AlignedBuffer>,
    sums: Sums,
}

impl SplitNet {
    /// Sends each node of `pool` its weights. `devices` opens all boards.
    ///
    /// # Errors
    /// If `program` is not an MLP, `pool` does not support a group of nodes, or a board fails.
    pub fn new(program: &Program, pool: &dyn Pool, devices: &DeviceFactory) -> Result<Self, TrainError> {
        if program.kind() == NetKind::Mlp && program.is_multiword() {
            let mut device = devices.open_device()?;
            device.load(program)?;
            return Ok(Self(Placement::Root(Box::new(device))));
        }
        let root = ModelParallelRoot::open(devices, program)?;
        let parts = partition_layer(root.shape(), pool.max_node_count());
        let max_sum = root.bound_sums();
        let mut group = pool.open_group(build_job(devices), parts.len())?;
        let mut requests = vec![Round::default(); parts.len()];
        let mut replies = vec![AlignedBuffer::default(); parts.len()];
        for (part, request) in parts.iter().zip(&mut requests) {
            let lines = request.payload.resize_lines(1 + part.shape().word_lines());
            lines[0] = encode_header(part, 0, max_sum);
            lines[1..].copy_from_slice(&root.weights(part));
        }
        group.exchange(&mut requests, &mut replies)?;
        let net = SplitLayerNet { root, parts, max_sum, group, requests, replies, sums: Sums::default() };
        Ok(Self(Placement::Split(Box::new(net))))
    }

    /// The number of nodes that hold a part.
    pub fn node_count(&self) -> usize {
        match &self.0 {
            Placement::Split(net) => net.parts.len(),
            Placement::Root(_) => 1,
        }
    }

    /// Works like [`Device::apply`](sand_driver::Device::apply). The cycle count is the slowest node's plus the root's.
    ///
    /// # Errors
    /// If the buffer lengths do not match the net, or a board or node fails.
    pub fn apply<'a, 'b>(
        &mut self,
        patterns: impl Into<Patterns<'a>>,
        results: impl Into<Results<'b>>,
    ) -> Result<Counters, TrainError> {
        match &mut self.0 {
            Placement::Split(net) => net.apply(patterns.into(), results.into()),
            Placement::Root(device) => Ok(device.apply(patterns, results)?),
        }
    }
}

impl SplitLayerNet {
    fn apply(&mut self, patterns: Patterns, mut results: Results) -> Result<Counters, TrainError> {
        let Self { root, parts, max_sum, group, requests, replies, sums } = self;
        let mut total = Counters::default();
        for rows in root.chunks(patterns, &results)? {
            let (layout, blocks) = root.encode(patterns, rows.clone(), sums)?;
            for (part, request) in parts.iter().zip(requests.iter_mut()) {
                let part_lines = part.block_lines(layout);
                let lines =
                    request.payload.resize_lines(count_request_bytes(part.shape(), rows.len()) / size_of::<Line>());
                lines[0] = encode_header(part, rows.len(), *max_sum);
                for (destination, block) in lines[1..].chunks_exact_mut(part_lines.len()).zip(blocks.clone()) {
                    destination.copy_from_slice(&block[part_lines.clone()]);
                }
            }
            drop(blocks);
            group.exchange(requests, replies)?;

            let mut max_node_cycles = 0;
            for (part, reply) in parts.iter().zip(replies.iter()) {
                let has_expected_length = reply.len() == count_reply_bytes(part.shape(), rows.len(), *max_sum);
                let fields = <[u64; 5]>::read_from_prefix(reply).ok().filter(|_| has_expected_length);
                let (counters, bytes) = fields.ok_or(TrainError::Malformed("a node's sums"))?;
                if *max_sum <= MAX_NARROW_SUM {
                    sums.add(part.units.clone(), bytes.as_chunks().0.iter().map(|sum| i32::from_le_bytes(*sum).into()));
                } else {
                    sums.add(part.units.clone(), bytes.as_chunks().0.iter().map(|sum| i64::from_le_bytes(*sum)));
                }
                let counters = Counters::from_array(counters);
                max_node_cycles = max_node_cycles.max(counters.cycles);
                total += Counters { cycles: 0, ..counters };
            }
            total += root.finish(sums, &mut results, rows)?;
            total.cycles += max_node_cycles;
        }
        Ok(total)
    }
}

struct InferenceJob(DeviceFactory);

impl Job for InferenceJob {
    fn kind(&self) -> &'static str {
        JOB_KIND
    }

    fn encode_setup(&self) -> Result<Vec<u8>, PoolError> {
        Ok(Vec::new())
    }

    fn create_worker(self: Arc<Self>) -> Result<Box<dyn Worker>, PoolError> {
        Ok(Box::new(InferenceNode { devices: self.0.clone(), part: None }))
    }

    /// A reply's length depends on its request, so [`SplitNet::apply`] validates it.
    fn validate_result(&self, _task: usize, _result: &AlignedBuffer) -> Result<(), PoolError> {
        Ok(())
    }
}

struct InferenceNode {
    devices: DeviceFactory,
    part: Option<LoadedPart>,
}

/// A part whose weights are on a board.
struct LoadedPart {
    board: SumBoard,
    shape: Shape,
    max_sum: u64,
}

impl LoadedPart {
    fn load(devices: &DeviceFactory, header: RequestHeader, weights: &[Line]) -> Result<Self, TrainError> {
        let RequestHeader { input_count, unit_count, max_sum, .. } = header;
        let shape = Shape { inputs: input_count as usize, units: unit_count as usize };
        let has_valid_shape = [input_count, unit_count].iter().all(|count| (1..=MAX_WIDTH as u64).contains(count));
        if !has_valid_shape || weights.len() != shape.word_lines() || max_sum >> 48 > 0 {
            return Err(MALFORMED_REQUEST);
        }
        let mut board = SumBoard::open(devices, shape, max_sum, MAX_ROUND_PATTERNS)?;
        board.load(weights)?;
        board.take_counters();
        Ok(Self { board, shape, max_sum })
    }

    fn compute_sums(
        &mut self,
        pattern_count: usize,
        blocks: &[Line],
        reply: &mut AlignedBuffer,
    ) -> Result<(), TrainError> {
        let layout = choose_layout(pattern_count);
        let sums =
            self.board.sums(pattern_count, layout, blocks.chunks_exact(layout.block_lines(self.shape.inputs) - 1))?;
        reply.resize(count_reply_bytes(self.shape, pattern_count, self.max_sum));
        let (counter_bytes, sum_bytes) = reply.split_at_mut(COUNTER_BYTES);
        if self.max_sum <= MAX_NARROW_SUM {
            sum_bytes
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(sums)
                .for_each(|(bytes, &sum)| *bytes = (sum as i32).to_le_bytes());
        } else {
            sum_bytes.copy_from_slice(sums.as_bytes());
        }
        counter_bytes.copy_from_slice(self.board.take_counters().to_array().as_bytes());
        Ok(())
    }
}

impl Worker for InferenceNode {
    fn run(&mut self, round: &Round, _task: usize, reply: &mut AlignedBuffer) -> Result<(), PoolError> {
        let (&header, lines) = round.payload.lines().split_first().ok_or(MALFORMED_REQUEST)?;
        let header: RequestHeader = transmute!(header);
        if header.pattern_count == 0 {
            self.part = Some(LoadedPart::load(&self.devices, header, lines)?);
            reply.assign(&[]);
            return Ok(());
        }
        let part = self.part.as_mut().ok_or(MALFORMED_REQUEST)?;
        let pattern_count = (header.pattern_count as usize).min(MAX_ROUND_PATTERNS);
        if round.payload.len() != count_request_bytes(part.shape, pattern_count) {
            return Err(MALFORMED_REQUEST.into());
        }
        Ok(part.compute_sums(pattern_count, lines, reply)?)
    }
}
