//! The weighted sums that one shard contributes to the training of an RBF net or a map.

use std::ops::Range;

use sand_driver::{AnyBus, Device, Isa, Results};
use sand_kernels::{Simd, Task};
use sand_net::{Net, Rbf};
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use super::add_scaled;
use super::centre_gradient::CentreGradient;
use super::pattern_set::PatternSet;
use super::rbf_initialisation::MAX_UNIT_COUNT;
use crate::TrainError;

/// The quantities that are summed over the rows, each multiplied by its row's weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Reduction {
    /// For each node of a map, over the rows that it wins: their patterns, 1, and their distances.
    ClusterSums,
    /// Only an RBF net's loss.
    Loss,
    /// For each of an RBF net's hidden units and the bias: its activation times every activation, 1, and every target.
    NormalEquations,
    /// An RBF net's gradient: of the centres, the logarithms of the widths, the output weights and the biases.
    Gradient,
}

/// The start of a shard's result.
#[derive(Clone, Copy, Debug, Default, FromBytes, Immutable, IntoBytes, KnownLayout)]
#[repr(C)]
pub(super) struct ShardTotals {
    pub loss: f64,
    pub weight: f64,
    pub cycles: u64,
}

/// A `range` of `row_list`, or of all rows if there is no list.
pub(super) struct Shard<'a> {
    pub patterns: &'a PatternSet,
    pub row_list: Option<&'a [u32]>,
    pub range: Range<usize>,
    pub isa: Isa,
}

impl Shard<'_> {
    #[inline(always)]
    fn get_row(&self, index: usize) -> usize {
        self.row_list.map_or(index, |rows| rows[index] as usize)
    }

    fn read_features<'a>(&'a self, indices: Range<usize>, buffer: &'a mut Vec<f32>) -> &'a [f32] {
        if self.row_list.is_none() {
            return self.patterns.features.read_range(indices, buffer);
        }
        self.patterns.features.copy_rows(indices.map(|index| self.get_row(index)), buffer);
        buffer
    }
}

impl Reduction {
    /// The rows in a shard: enough that computing its sums costs more than transferring them.
    pub fn shard_size(self) -> usize {
        if self == Self::ClusterSums { 4096 } else { 512 }
    }

    /// Returns the number of sums, or `None` if the reduction does not apply to `net`.
    pub fn count_sums(self, net: &Net) -> Option<usize> {
        match (self, net, &net.sizes()[..]) {
            (Self::ClusterSums, Net::Kohonen(_), &[input_count, node_count]) => Some(node_count * (input_count + 2)),
            (Self::Loss, Net::Rbf(_), _) => Some(0),
            (Self::NormalEquations, Net::Rbf(_), &[_, unit_count, output_count]) if unit_count <= MAX_UNIT_COUNT => {
                Some((unit_count + 1) * (unit_count + 1 + output_count))
            }
            (Self::Gradient, Net::Rbf(_), &[input_count, unit_count, output_count]) => {
                Some(unit_count * (input_count + 1 + output_count) + output_count)
            }
            _ => None,
        }
    }

    /// Runs `shard` on `device`, which holds `net`, and returns its totals and sums.
    pub fn run(
        self,
        net: &Net,
        device: &mut Device<AnyBus>,
        shard: &Shard,
    ) -> Result<(ShardTotals, Vec<f32>), TrainError> {
        let mut totals = ShardTotals::default();
        let mut sums = vec![0.0; self.count_sums(net).unwrap_or(0)];
        let mut buffer = Vec::new();
        for indices in shard.patterns.divide_into_chunks(shard.range.clone()) {
            let features = shard.read_features(indices.clone(), &mut buffer);
            let chunk = ChunkAccumulator { shard, indices, features, totals: &mut totals, sums: &mut sums };
            if let Net::Rbf(rbf) = net {
                let layers = device.inspect(features)?;
                chunk.totals.cycles += layers.iter().map(|layer| layer.counters.cycles).sum::<u64>();
                shard.isa.run(RbfSums {
                    chunk,
                    reduction: self,
                    rbf,
                    activations: &layers[0].values,
                    outputs: &layers[1].values,
                });
            } else {
                let mut winners = vec![0; chunk.indices.len()];
                let mut distances = vec![0.0; chunk.indices.len()];
                chunk.totals.cycles +=
                    device.apply(features, Results::Winners(&mut winners, Some(&mut distances)))?.cycles;
                shard.isa.run(ClusterSums { chunk, winners: &winners, distances: &distances });
            }
        }
        Ok((totals, sums))
    }
}

/// One chunk of a shard, and the results to which it is added.
struct ChunkAccumulator<'a> {
    shard: &'a Shard<'a>,
    indices: Range<usize>,
    /// The chunk's patterns, row-major.
    features: &'a [f32],
    totals: &'a mut ShardTotals,
    sums: &'a mut [f32],
}

struct ClusterSums<'a> {
    chunk: ChunkAccumulator<'a>,
    winners: &'a [u32],
    distances: &'a [f32],
}

impl Task for ClusterSums<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let ChunkAccumulator { shard, indices, features, totals, sums } = self.chunk;
        let input_count = shard.patterns.feature_count();
        // A local copy stays in registers.
        let mut local_totals = *totals;
        let rows = indices.zip(features.chunks_exact(input_count));
        for (((index, pattern), &winner), &distance) in rows.zip(self.winners).zip(self.distances) {
            let weight = shard.patterns.get_weight(shard.get_row(index));
            let node_sums = &mut sums[winner as usize * (input_count + 2)..][..input_count + 2];
            add_scaled(simd, &mut node_sums[..input_count], weight, pattern);
            node_sums[input_count] += weight;
            node_sums[input_count + 1] += weight * distance;
            local_totals.loss += f64::from(weight * distance);
            local_totals.weight += f64::from(weight);
        }
        *totals = local_totals;
    }
}

struct RbfSums<'a> {
    chunk: ChunkAccumulator<'a>,
    reduction: Reduction,
    rbf: &'a Rbf,
    /// The outputs of the hidden layer and of the output layer, row-major.
    activations: &'a [f32],
    outputs: &'a [f32],
}

impl Task for RbfSums<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { chunk: ChunkAccumulator { shard, indices, features, totals, sums }, reduction, rbf, .. } = self;
        let input_count = shard.patterns.feature_count();
        let unit_count = rbf.widths().len();
        let output_count = rbf.output().outputs();
        // One row of the least-squares system: the activations, 1 for the bias, and the targets.
        let mut equation = vec![1.0; unit_count + 1 + output_count];
        let mut output_errors = vec![0.0; output_count];
        let mut unit_errors = vec![0.0; unit_count];
        let mut gradient =
            CentreGradient::new(input_count, if reduction == Reduction::Gradient { unit_count } else { 0 });
        let layer_outputs = self.activations.chunks(unit_count).zip(self.outputs.chunks(output_count));
        for ((index, pattern), (activations, outputs)) in indices.zip(features.chunks(input_count)).zip(layer_outputs) {
            let row = shard.get_row(index);
            let weight = shard.patterns.get_weight(row);
            let mut squared_error = 0.0;
            for (output, value) in outputs.iter().enumerate() {
                let target = shard.patterns.get_target(row, output, output_count);
                equation[unit_count + 1 + output] = target;
                output_errors[output] = weight * (value - target);
                squared_error += output_errors[output] * (value - target);
            }
            totals.loss += f64::from(squared_error) / 2.0;
            totals.weight += f64::from(weight);
            if reduction == Reduction::NormalEquations {
                equation[..unit_count].copy_from_slice(activations);
                // The matrix is symmetric, so each of its rows starts at the diagonal.
                for (unit, products) in sums.chunks_mut(equation.len()).enumerate() {
                    add_scaled(simd, &mut products[unit..], weight * equation[unit], &equation[unit..]);
                }
            } else if reduction == Reduction::Gradient {
                let (weight_sums, bias_sums) =
                    sums[unit_count * (input_count + 1)..].split_at_mut(unit_count * output_count);
                unit_errors.fill(0.0);
                let output_rows = rbf.output().weights().iter_rows().zip(weight_sums.chunks_mut(unit_count));
                for (&error, (weights, weight_sums)) in output_errors.iter().zip(output_rows) {
                    add_scaled(simd, weight_sums, error, activations);
                    add_scaled(simd, &mut unit_errors, error, weights);
                }
                add_scaled(simd, bias_sums, 1.0, &output_errors);
                gradient.add_row(simd, pattern, activations, &unit_errors);
            }
        }
        if reduction == Reduction::Gradient {
            gradient.add_to_sums(simd, rbf, sums);
        }
    }
}

#[cfg(test)]
mod tests {
    use sand_data::{Examples, Targets};
    use sand_driver::{DeviceFactory, Precision, Program};

    use super::super::rbf::{pack_parameters, unpack_net};
    use super::*;

    #[test]
    fn an_rbf_gradient_matches_finite_differences_of_the_float_loss() {
        let sample_sine = |count: usize, step: f32| Vec::from_iter((0..count).map(|i| (i as f32 * step + 1.0).sin()));
        let weights: Vec<f32> = sample_sine(40, 0.9).iter().map(|weight| weight + 1.5).collect();
        let targets = sample_sine(80, 2.3);
        let features = sample_sine(120, 1.7);
        let examples =
            Examples { width: 3, features, targets: Targets::Values(targets.clone()), weights: Some(weights.clone()) };
        let build_net = |parameters: &[f32]| Net::from(unpack_net([3, 4, 2], parameters).unwrap());
        let compute_loss = |parameters: &[f32]| -> f64 {
            let outputs = examples.features.chunks(3).flat_map(|row| build_net(parameters).evaluate(row));
            let errors = outputs.zip(&targets).map(|(output, &target)| output - f64::from(target));
            errors.enumerate().map(|(index, error)| f64::from(weights[index / 2]) * error * error / 2.0).sum()
        };
        let parameters = pack_parameters(&unpack_net([3, 4, 2], &sample_sine(26, 0.7)).unwrap());
        let mut device = DeviceFactory::default().open_device().unwrap();
        device.load(&Program::compile(&build_net(&parameters), &Precision::Default).unwrap()).unwrap();
        let patterns = &PatternSet::load(&examples, 3).unwrap();
        let shard = Shard { patterns, row_list: None, range: 0..40, isa: Isa::best() };
        let (totals, gradient) = Reduction::Gradient.run(&build_net(&parameters), &mut device, &shard).unwrap();

        assert!((totals.loss / compute_loss(&parameters) - 1.0).abs() < 1e-3);
        for (index, &actual) in gradient.iter().enumerate() {
            let perturb = |offset: f32| {
                compute_loss(&[&parameters[..index], &[parameters[index] + offset], &parameters[index + 1..]].concat())
            };
            let expected = (perturb(1e-3) - perturb(-1e-3)) / 2e-3;
            assert!(
                (f64::from(actual) - expected).abs() < 0.05 + 0.005 * expected.abs(),
                "{index}: {actual} {expected}"
            );
        }
    }
}
