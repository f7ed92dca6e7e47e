//! A node that owns part of the first layer: its weights, their moments, and their inputs from every row.

use std::sync::Arc;

use sand_driver::split::Part;
use sand_driver::{Counters, DeviceFactory};
use sand_kernels::training::{Activities, AddFloats, Combine, Destination, Gradient, Scratch, Shape, Update};
use sand_kernels::{Isa, LANES};
use sand_spec::{Layout, Line};
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, IntoBytes, transmute_mut, transmute_ref};

use super::quantised_part::QuantisedPart;
use crate::TrainError;
use crate::backprop::shards::{ShardJob, ShardSetup};
use crate::backprop::{QuantisedRows, Settings};
use crate::encoding::{decode, encode};
use crate::optimizer::OptimizerState;
use crate::pool::{AlignedBuffer, Job, PoolError, Round, Worker};
use crate::row_table::ExpansionBuffer;
use crate::split::commands::{Command, GradientAction, Operand, ParameterVector};
use crate::split::partition_layer;

/// The [kind](Job::kind) of the job of a [`Trainer`](crate::backprop::Trainer) whose first layer is split.
pub const SPLIT_JOB_KIND: &str = "split-backprop/2";
const MALFORMED_REQUEST: TrainError = TrainError::Malformed("a request to a node of the split layer");

/// Rebuilds a job of [`SPLIT_JOB_KIND`] from its [setup](Job::encode_setup), to run on boards from `devices`.
///
/// # Errors
/// If `setup` is malformed or describes a net that cannot be trained.
pub fn split_job_from_setup(setup: &[u8], devices: &DeviceFactory) -> Result<Arc<dyn Job>, TrainError> {
    let SplitSetup { data, settings, node_count } = decode(setup, "the setup of the split layer")?;
    Ok(Arc::new(SplitJob { data: ShardJob::from_setup(data, devices)?, settings, node_count }))
}

/// A [`SplitJob`] as it is sent to another host.
#[derive(Serialize, Deserialize)]
struct SplitSetup<'a> {
    #[serde(borrow)]
    data: ShardSetup<'a>,
    settings: Settings,
    node_count: usize,
}

pub(super) struct SplitJob {
    /// The plan, the rows and the device factory.
    pub data: ShardJob,
    pub settings: Settings,
    pub node_count: usize,
}

impl Job for SplitJob {
    fn kind(&self) -> &'static str {
        SPLIT_JOB_KIND
    }

    fn encode_setup(&self) -> Result<Vec<u8>, PoolError> {
        Ok(encode(&SplitSetup { data: self.data.to_setup(), settings: self.settings, node_count: self.node_count }))
    }

    fn create_worker(self: Arc<Self>) -> Result<Box<dyn Worker>, PoolError> {
        Ok(Box::new(SplitWorker { job: self, node: None }))
    }

    /// A reply's length depends on its request, so the root validates it.
    fn validate_result(&self, _task: usize, _result: &AlignedBuffer) -> Result<(), PoolError> {
        Ok(())
    }
}

struct SplitWorker {
    job: Arc<SplitJob>,
    /// Created by the first request, whose task index selects the part.
    node: Option<TrainingNode>,
}

impl Worker for SplitWorker {
    fn run(&mut self, round: &Round, task: usize, reply: &mut AlignedBuffer) -> Result<(), PoolError> {
        let Self { job, node } = self;
        let node = match node {
            Some(node) => node,
            None => {
                let parts = partition_layer(job.data.plan.shapes[0], job.node_count);
                node.insert(TrainingNode::new(job, parts.get(task).ok_or(MALFORMED_REQUEST)?)?)
            }
        };
        let mut request = <[u32]>::ref_from_bytes(&round.payload).map_err(|_| MALFORMED_REQUEST)?;
        reply.resize(0);
        node.is_in_range = true;
        while let Some((&code, remaining)) = request.split_first() {
            let command = Command::from_code(code);
            let argument_lanes = command.count_argument_lanes(node.shape, node.pattern_count);
            let response_lanes = command.count_response_lanes(node.shape, node.pattern_count);
            let arguments;
            (arguments, request) = remaining.split_at_checked(argument_lanes).ok_or(MALFORMED_REQUEST)?;
            node.execute_command(command, arguments, reply.extend_lanes(response_lanes))?;
        }
        reply.extend_lanes(1)[0] = node.is_in_range.into();
        Ok(())
    }
}

struct TrainingNode {
    shape: Shape,
    isa: Isa,
    settings: Settings,
    rows: QuantisedRows,
    expansion_buffer: ExpansionBuffer,
    optimizer: OptimizerState,
    /// The gradients of the batch and of the current shard, each allocated on first use.
    gradient: Vec<Line>,
    shard_gradient: Vec<Line>,
    /// Indexed by [`Operand`]. The direction exists only in a second-order job.
    operands: Vec<QuantisedPart>,
    direction_source: ParameterVector,
    /// The row count of the current chunk, at most `chunk_size`.
    pattern_count: usize,
    chunk_size: usize,
    inputs: Vec<Line>,
    targets: Vec<Line>,
    deltas: Vec<Line>,
    scratch: Scratch,
    is_in_range: bool,
}

impl TrainingNode {
    fn new(job: &SplitJob, part: &Part) -> Result<Self, TrainError> {
        let ShardJob { plan, rows, devices } = &job.data;
        let shape = part.shape();
        let chunk_size = plan.chunk_size();
        let allocate_lines = |count: usize| vec![Line::default(); count];
        let create_operand = |_| QuantisedPart::new(shape, shape.inputs < plan.input_count(), chunk_size, devices);
        Ok(Self {
            shape,
            isa: devices.isa(),
            settings: job.settings,
            rows: rows.select_word_lanes(part.block_lines(Layout::Interleaved))?,
            expansion_buffer: ExpansionBuffer::default(),
            optimizer: OptimizerState::new(allocate_lines(shape.parameter_lines())),
            gradient: Vec::new(),
            shard_gradient: Vec::new(),
            operands: (0..=u8::from(plan.outline.is_second_order)).map(create_operand).collect::<Result<_, _>>()?,
            direction_source: ParameterVector::FirstMoment,
            pattern_count: 0,
            chunk_size,
            inputs: allocate_lines(Layout::Interleaved.lines(shape.inputs, chunk_size)),
            targets: allocate_lines(plan.chunk_block_count() * plan.target_lanes()),
            deltas: allocate_lines(plan.chunk_block_count().next_multiple_of(2) * shape.delta_lines()),
            scratch: Scratch::new(&[shape]),
            is_in_range: true,
        })
    }

    fn execute_command(&mut self, command: Command, arguments: &[u32], response: &mut [u32]) -> Result<(), TrainError> {
        let Self { shape, isa, .. } = *self;
        let Self { settings, optimizer, gradient, shard_gradient, operands, scratch, .. } = self;
        let line_count = shape.parameter_lines();
        let inputs = Activities { lines: &self.inputs, width: shape.inputs, patterns: self.pattern_count };
        let get_source =
            |operand| if operand == Operand::Weights { ParameterVector::Weights } else { self.direction_source };
        match command {
            Command::BeginEpoch => {
                settings.learning_rate = f32::from_bits(arguments[0]);
                optimizer.beta_powers.as_mut_bytes().copy_from_slice(arguments[1..].as_bytes());
            }
            Command::EndEpoch => {
                let mut counters = Counters::default();
                for operand in operands {
                    counters += operand.take_counters();
                }
                response.as_mut_bytes().copy_from_slice(counters.to_array().as_bytes());
            }
            Command::Store(vector) => {
                let lines = select_vector(vector, optimizer, gradient);
                lines.as_mut_bytes().copy_from_slice(arguments.as_bytes());
                if vector == ParameterVector::Weights {
                    self.is_in_range &= operands[0].quantise(lines, scratch);
                }
            }
            Command::Fetch(vector) => {
                response.copy_from_slice(transmute_ref!(&*select_vector(vector, optimizer, gradient)));
            }
            Command::SetDirection(vector) => {
                let direction = select_operand(operands, Operand::Direction)?;
                self.is_in_range &= direction.quantise(select_vector(vector, optimizer, gradient), scratch);
                self.direction_source = vector;
            }
            Command::MeasureNorms(operand) => {
                let values = select_vector(get_source(operand), optimizer, gradient);
                let squares = select_operand(operands, operand)?.measure_norms(values, scratch);
                response.copy_from_slice(transmute_ref!(squares.ok_or(MALFORMED_REQUEST)?));
            }
            Command::SetSteps(operand) => {
                let values = select_vector(get_source(operand), optimizer, gradient);
                select_operand(operands, operand)?.set_steps(transmute_ref!(arguments), values, scratch);
            }
            Command::SelectRows(row_count) => {
                if row_count > self.chunk_size || arguments.iter().any(|&row| row as usize >= self.rows.len()) {
                    return Err(MALFORMED_REQUEST);
                }
                self.rows.gather(isa, arguments, &mut self.expansion_buffer, &mut self.inputs, &mut self.targets);
                self.pattern_count = row_count;
            }
            Command::Sum(_) | Command::Backpropagate(_) if self.pattern_count == 0 => return Err(MALFORMED_REQUEST),
            Command::Sum(operand) => select_operand(operands, operand)?.compute_sums(inputs, operand, response)?,
            Command::Backpropagate(action) => {
                let deltas = &mut self.deltas;
                unpack_deltas(shape, self.pattern_count, arguments, deltas);
                let mut step;
                let destination = match action {
                    GradientAction::Update => {
                        step = optimizer.begin_step(settings);
                        Destination::Update(step.select_layer(0..line_count, operands[0].image_mut()))
                    }
                    GradientAction::Replace => Destination::Replace(resize_lines(shard_gradient, line_count)),
                    GradientAction::Add => Destination::Add(resize_lines(shard_gradient, line_count)),
                };
                self.is_in_range &= isa.run(Gradient { shape, deltas, inputs, destination, scratch });
            }
            Command::EndShard { is_first: true } => std::mem::swap(gradient, shard_gradient),
            Command::EndShard { is_first: false } => {
                isa.run(AddFloats { addend: shard_gradient, accumulator: gradient })
            }
            Command::CombineGradient => {
                let factors = [0, 1, 2].map(|index| f32::from_bits(arguments[index]));
                let terms = [&optimizer.parameters[..], &optimizer.moments[0]];
                isa.run(Combine { shape, accumulator: resize_lines(gradient, line_count), terms, factors });
            }
            Command::ApplyGradient => {
                let gradient = resize_lines(gradient, line_count);
                let mut step = optimizer.begin_step(settings);
                let update = step.select_layer(0..line_count, operands[0].image_mut());
                self.is_in_range &= isa.run(Update { shape, gradient, update, scratch });
            }
        }
        Ok(())
    }
}

fn select_operand(operands: &mut [QuantisedPart], operand: Operand) -> Result<&mut QuantisedPart, TrainError> {
    operands.get_mut(operand as usize).ok_or(MALFORMED_REQUEST)
}

fn resize_lines(lines: &mut Vec<Line>, line_count: usize) -> &mut [Line] {
    lines.resize(line_count, Line::default());
    lines
}

/// Returns the storage of `vector`. `gradient` is allocated if it is selected.
pub(super) fn select_vector<'a>(
    vector: ParameterVector,
    optimizer: &'a mut OptimizerState,
    gradient: &'a mut Vec<Line>,
) -> &'a mut [Line] {
    match vector {
        ParameterVector::Weights => &mut optimizer.parameters,
        ParameterVector::FirstMoment => &mut optimizer.moments[0],
        ParameterVector::SecondMoment => &mut optimizer.moments[1],
        ParameterVector::Gradient => resize_lines(gradient, optimizer.parameters.len()),
    }
}

/// Expands `packed` into `deltas`. The packed form omits the unused lanes of the last block.
fn unpack_deltas(shape: Shape, pattern_count: usize, packed: &[u32], deltas: &mut [Line]) {
    let blocks = packed.chunks(LANES * shape.units).zip(deltas.chunks_exact_mut(shape.delta_lines()));
    for (block, (packed, lines)) in blocks.enumerate() {
        let lines: &mut [[u32; LANES]] = transmute_mut!(lines);
        for (unit_deltas, line) in packed.chunks_exact(LANES.min(pattern_count - block * LANES)).zip(lines) {
            *line = [0; LANES];
            line[..unit_deltas.len()].copy_from_slice(unit_deltas);
        }
    }
}
