//! The trainer's [`CommandSink`]: writes each command's arguments, and stores the nodes' responses.

use sand_driver::Counters;
use sand_driver::split::{Part, Sums};
use sand_kernels::training::{Image, Quantise, Scratch, Shape, derive_row_step, floats, floats_mut};
use sand_kernels::{Isa, LANES};
use sand_spec::{Layout, Line};
use zerocopy::{IntoBytes, transmute_mut, transmute_ref};

use super::command_batcher::{CommandBatcher, locate_part_parameters};
use super::node::select_vector;
use super::quantised_part::view_as_image;
use crate::TrainError;
use crate::optimizer::OptimizerState;
use crate::split::commands::{Command, Operand, ParameterVector};
use crate::split::protocol::CommandSink;

/// The root's connection to the nodes, and what it keeps from their responses.
pub(super) struct NodeChannel {
    pub batcher: CommandBatcher,
    pub shape: Shape,
    pub isa: Isa,
    /// The current epoch number and learning rate, which [`TrainError::Diverged`] reports.
    pub epoch: u64,
    pub learning_rate: f32,
    /// The current chunk's pattern count, pattern exponents, and sums for each [`Operand`].
    pub pattern_count: usize,
    pub exponents: Vec<Line>,
    pub sums: [Sums; 2],
    /// The vector from which the direction was quantised.
    pub direction_source: ParameterVector,
    /// The direction's quantisation steps and biases, one of each for every unit.
    pub direction_scales: [Vec<f32>; 2],
    /// The squared norm of each unit's direction words.
    pub word_squares: Vec<i32>,
}

impl NodeChannel {
    pub fn check_in_range(&self, is_in_range: bool) -> Result<(), TrainError> {
        if is_in_range {
            Ok(())
        } else {
            Err(TrainError::Diverged { epoch: self.epoch, learning_rate: self.learning_rate })
        }
    }

    /// Returns the quantisation step of each unit of `operand`, from each part's contribution to its squared norm.
    fn derive_steps(&mut self, operand: Operand, partial_squares: &[Vec<f32>]) -> Result<Vec<f32>, TrainError> {
        let shape = self.shape;
        let steps = partial_squares.iter().map(|squares| derive_row_step(shape, squares.iter().copied()));
        if let Some(steps) = steps.collect() {
            return Ok(steps);
        }
        // A norm is so close to a power of two that the summation order could change its step, so the root fetches
        // the whole vector and quantises it as a single node would.
        let vector = if operand == Operand::Weights { ParameterVector::Weights } else { self.direction_source };
        let mut parameters = vec![Line::default(); shape.parameter_lines()];
        self.batcher.enqueue_command(Command::Fetch(vector), |_, _| {});
        self.batcher.flush(|_, part, response| insert_part(shape, part, response, &mut parameters))?;
        let mut image_lines = Vec::new();
        let image = view_as_image(shape, &mut image_lines);
        let scratch = &mut Scratch::new(&[shape]);
        self.check_in_range(self.isa.run(Quantise { shape, parameters: &parameters, image, scratch }))?;
        Ok(floats(&image_lines)[..shape.units].to_vec())
    }
}

/// The sources and destinations of one protocol operation. Each is set only if the operation sends its command.
#[derive(Default)]
pub(super) struct OperationData<'a> {
    /// For [`Command::BeginEpoch`], [`Command::Store`] and [`Command::Fetch`].
    pub optimizer: Option<&'a mut OptimizerState>,
    /// For [`Command::SelectRows`].
    pub row_indices: &'a [u32],
    /// Receives the steps and biases from a [`Command::Sum`] with the weights.
    pub weight_image: Option<Image<'a>>,
    /// For [`Command::Backpropagate`].
    pub deltas: &'a [Line],
    /// For [`Command::CombineGradient`].
    pub factors: [f32; 3],
}

/// The sink for one protocol operation.
pub(super) struct NodeSink<'a> {
    channel: &'a mut NodeChannel,
    data: OperationData<'a>,
    /// The responses to [`Command::MeasureNorms`], indexed by operand, unit and part. Empty unless it is pending.
    partial_squares: [Vec<Vec<f32>>; 2],
    /// The arguments of [`Command::SetSteps`], indexed by operand and unit.
    steps: [Vec<f32>; 2],
    /// The sum of the responses to [`Command::EndEpoch`].
    pub counters: Counters,
}

impl<'a> NodeSink<'a> {
    pub fn new(channel: &'a mut NodeChannel, data: OperationData<'a>) -> Self {
        Self {
            channel,
            data,
            partial_squares: Default::default(),
            steps: Default::default(),
            counters: Counters::default(),
        }
    }
}

const NO_OPTIMIZER: &str = "the epoch operations are given the optimizer";

impl CommandSink for NodeSink<'_> {
    type Error = TrainError;

    fn enqueue_command(&mut self, command: Command) {
        let Self { channel, data, partial_squares, steps, .. } = self;
        let shape = channel.shape;
        match command {
            Command::SetDirection(vector) => channel.direction_source = vector,
            Command::MeasureNorms(operand) => partial_squares[operand as usize] = vec![Vec::new(); shape.units],
            Command::SelectRows(row_count) => channel.pattern_count = row_count,
            Command::Sum(operand) => {
                let exponents = channel.exponents.iter().copied();
                channel.sums[operand as usize].begin(
                    shape.units,
                    channel.pattern_count,
                    Layout::Interleaved,
                    exponents,
                );
                channel.word_squares.fill(0);
            }
            _ => {}
        }
        channel.batcher.enqueue_command(command, |part, arguments| match command {
            Command::BeginEpoch => {
                let beta_powers = &data.optimizer.as_ref().expect(NO_OPTIMIZER).beta_powers;
                arguments[0] = channel.learning_rate.to_bits();
                arguments[1..].as_mut_bytes().copy_from_slice(beta_powers.as_bytes());
            }
            Command::Store(vector) => {
                let mut unused_gradient = Vec::new();
                let optimizer = data.optimizer.as_mut().expect(NO_OPTIMIZER);
                let values: &[u32] = transmute_ref!(&*select_vector(vector, optimizer, &mut unused_gradient));
                for run in locate_part_parameters(shape, part) {
                    arguments[run.in_part].copy_from_slice(&values[run.in_layer]);
                }
            }
            Command::SetSteps(operand) => {
                arguments.copy_from_slice(transmute_ref!(&steps[operand as usize][part.units.clone()]));
            }
            Command::SelectRows(_) => arguments.copy_from_slice(data.row_indices),
            Command::Backpropagate(_) => pack_deltas(shape, part, channel.pattern_count, data.deltas, arguments),
            Command::CombineGradient => arguments.copy_from_slice(&data.factors.map(f32::to_bits)),
            _ => {}
        });
    }

    fn flush(&mut self) -> Result<(), TrainError> {
        let Self { channel, data, partial_squares, steps, counters } = self;
        let is_in_range = channel.batcher.flush(|command, part, response| {
            let units = part.units.clone();
            match command {
                Command::Fetch(vector) => {
                    let optimizer = data.optimizer.as_mut().expect(NO_OPTIMIZER);
                    insert_part(channel.shape, part, response, select_vector(vector, optimizer, &mut Vec::new()));
                }
                Command::EndEpoch => *counters += decode_counters(response),
                Command::MeasureNorms(operand) => {
                    for (squares, &bits) in partial_squares[operand as usize][units].iter_mut().zip(response) {
                        squares.push(f32::from_bits(bits));
                    }
                }
                Command::Sum(operand) => {
                    let (scales, part_sums) = response.split_at(response.len() - units.len() * channel.pattern_count);
                    channel.sums[operand as usize].add(units.clone(), part_sums.iter().map(|&sum| (sum as i32).into()));
                    let steps_and_biases = match data.weight_image.as_mut().filter(|_| operand == Operand::Weights) {
                        Some(image) => [floats_mut(image.steps), floats_mut(image.biases)],
                        None => channel.direction_scales.each_mut().map(Vec::as_mut_slice),
                    };
                    for (destination, values) in steps_and_biases.into_iter().zip(scales.chunks(units.len())) {
                        destination[units.clone()].copy_from_slice(transmute_ref!(values));
                    }
                    for (total, &square) in
                        channel.word_squares[units.clone()].iter_mut().zip(&scales[2 * units.len()..])
                    {
                        *total = total.wrapping_add(square as i32);
                    }
                }
                _ => {}
            }
        })?;
        channel.check_in_range(is_in_range)?;
        for operand in [Operand::Weights, Operand::Direction] {
            let squares = std::mem::take(&mut partial_squares[operand as usize]);
            if !squares.is_empty() {
                steps[operand as usize] = channel.derive_steps(operand, &squares)?;
            }
        }
        Ok(())
    }
}

fn decode_counters(response: &[u32]) -> Counters {
    let mut counts = Counters::default().to_array();
    counts.as_mut_bytes().copy_from_slice(response.as_bytes());
    Counters::from_array(counts)
}

/// Copies the `deltas` of the units of `part` to `arguments`, without the unused lanes of the last block.
fn pack_deltas(layer_shape: Shape, part: &Part, pattern_count: usize, deltas: &[Line], arguments: &mut [u32]) {
    for (block, packed) in arguments.chunks_mut(LANES * part.units.len()).enumerate() {
        let lines: &[[u32; LANES]] = transmute_ref!(&deltas[block * layer_shape.delta_lines()..][part.units.clone()]);
        let lane_count = LANES.min(pattern_count - block * LANES);
        for (unit_deltas, line) in packed.chunks_exact_mut(lane_count).zip(lines) {
            unit_deltas.copy_from_slice(&line[..lane_count]);
        }
    }
}

/// Copies one part's `values` to their positions in `layer_lines`.
fn insert_part(layer_shape: Shape, part: &Part, values: &[u32], layer_lines: &mut [Line]) {
    let layer_values: &mut [u32] = transmute_mut!(layer_lines);
    for run in locate_part_parameters(layer_shape, part) {
        layer_values[run.in_layer].copy_from_slice(&values[run.in_part]);
    }
}
