//! The float net in `f64`, vectorised over sixteen patterns so that it is about as fast as the board.
//!
//! Each pattern has its own lane and every sum runs in input order, so all instruction sets give the same bits.

use std::array;

use sand_kernels::{Isa, Simd, Task};
use sand_net::{Activation, Layer, Matrix, Net};

const LANES: usize = 16;

/// One value of each pattern in a block.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

/// Evaluates a net in `f64`, as the reference for the board's results.
pub(super) struct FloatReference<'a> {
    net: &'a Net,
    isa: Isa,
    keeps_layers: bool,
    /// Each layer's outputs, row-major. Those of hidden layers stay empty unless `keeps_layers` is set.
    layer_outputs: Vec<Vec<f64>>,
    max_input_magnitude: f64,
    /// The current layer's inputs or, once it has run, its outputs.
    values: Vec<Lanes>,
    sums: Vec<Lanes>,
}

impl<'a> FloatReference<'a> {
    pub fn new(net: &'a Net, isa: Isa, keeps_layers: bool) -> Self {
        let layer_outputs = vec![Vec::new(); net.sizes().len() - 1];
        Self { net, isa, keeps_layers, layer_outputs, max_input_magnitude: 0.0, values: Vec::new(), sums: Vec::new() }
    }

    /// The net's outputs for the last patterns.
    pub fn outputs(&self) -> &[f64] {
        &self.layer_outputs[self.layer_outputs.len() - 1]
    }

    /// Each layer's outputs for the last patterns, if layers are kept.
    pub fn layer_outputs(&self) -> &[Vec<f64>] {
        &self.layer_outputs
    }

    /// The largest input magnitude so far after the standardiser, if layers are kept.
    pub fn max_input_magnitude(&self) -> f64 {
        self.max_input_magnitude
    }

    /// Replaces the stored outputs with those for row-major `patterns`.
    pub fn evaluate(&mut self, patterns: &[f32]) {
        self.layer_outputs.iter_mut().for_each(Vec::clear);
        for block in patterns.chunks(LANES * self.net.inputs()) {
            let pattern_count = self.load_block(block);
            match self.net {
                Net::Mlp(mlp) => mlp
                    .layers()
                    .iter()
                    .enumerate()
                    .for_each(|(index, layer)| self.apply_dense(index, layer, pattern_count)),
                Net::Rbf(rbf) => {
                    self.sum_rows(rbf.centres(), |centre, x| (x - centre) * (x - centre));
                    for (squares, &width) in self.values.iter_mut().zip(rbf.widths()) {
                        squares.0 = squares.0.map(|square| libm::exp(-square / f64::from(width).powi(2)));
                    }
                    self.store_outputs(0, pattern_count);
                    self.apply_dense(1, rbf.output(), pattern_count);
                }
                Net::Kohonen(map) => {
                    self.sum_rows(map.centres(), |centre, x| (x - centre) * (x - centre));
                    for lane in 0..pattern_count {
                        let squares = self.values.iter().map(|node| node.0[lane]).enumerate();
                        let (winner, square) = squares.min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
                        self.layer_outputs[0].extend([winner as f64, square.sqrt()]);
                    }
                }
            }
        }
    }

    /// Transposes a block's patterns into the lanes, and returns their count.
    fn load_block(&mut self, block: &[f32]) -> usize {
        let input_count = self.net.inputs();
        self.values.clear();
        self.values.resize(input_count, Lanes::default());
        for (lane, pattern) in block.chunks_exact(input_count).enumerate() {
            self.values.iter_mut().zip(pattern).for_each(|(input, &x)| input.0[lane] = x.into());
        }
        if let Net::Mlp(mlp) = self.net
            && let Some(standardiser) = mlp.standardiser()
        {
            for ((input, &offset), &scale) in
                self.values.iter_mut().zip(&standardiser.offsets).zip(&standardiser.scales)
            {
                input.0 = input.0.map(|x| (x - f64::from(offset)) * f64::from(scale));
            }
        }
        let pattern_count = block.len() / input_count;
        if self.keeps_layers {
            let values = self.values.iter().flat_map(|input| &input.0[..pattern_count]);
            self.max_input_magnitude = values.fold(self.max_input_magnitude, |largest, x| largest.max(x.abs()));
        }
        pattern_count
    }

    fn apply_dense(&mut self, index: usize, layer: &Layer, pattern_count: usize) {
        self.sum_rows(layer.weights(), |weight, x| weight * x);
        for (unit, &bias) in self.values.iter_mut().zip(layer.biases()) {
            let sums = unit.0.map(|sum| sum + f64::from(bias));
            unit.0 = match layer.activation() {
                Activation::Identity => sums,
                Activation::Relu => sums.map(|sum| sum.max(0.0)),
                function => sums.map(|sum| function.evaluate(sum)),
            };
        }
        self.store_outputs(index, pattern_count);
    }

    /// Replaces the values with the sum of `term(weight, value)` over each row of `matrix`.
    fn sum_rows(&mut self, matrix: &Matrix, term: impl Fn(f64, f64) -> f64) {
        self.sums.clear();
        self.isa.run(RowSums { matrix, inputs: &self.values, sums: &mut self.sums, term });
        std::mem::swap(&mut self.values, &mut self.sums);
    }

    fn store_outputs(&mut self, index: usize, pattern_count: usize) {
        if self.keeps_layers || index + 1 == self.layer_outputs.len() {
            (0..pattern_count)
                .for_each(|lane| self.layer_outputs[index].extend(self.values.iter().map(|unit| unit.0[lane])));
        }
    }
}

/// The vectorised loop of [`FloatReference::sum_rows`].
struct RowSums<'a, F> {
    matrix: &'a Matrix,
    inputs: &'a [Lanes],
    sums: &'a mut Vec<Lanes>,
    term: F,
}

impl<F: Fn(f64, f64) -> f64> Task for RowSums<'_, F> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, _: S) {
        // Only AVX-512 has the registers for four units' sums.
        let next_row =
            if S::TILE_UNITS * S::TILE_BLOCKS >= 16 { self.sum_tiles::<4>(0) } else { self.sum_tiles::<2>(0) };
        self.sum_tiles::<1>(next_row);
    }
}

impl<F: Fn(f64, f64) -> f64> RowSums<'_, F> {
    /// Sums `UNITS` rows at a time from `first_row` on, and returns the index of the first remaining row.
    #[inline(always)]
    fn sum_tiles<const UNITS: usize>(&mut self, first_row: usize) -> usize {
        let width = self.inputs.len();
        for tile in self.matrix.values()[first_row * width..].chunks_exact(UNITS * width) {
            let rows: [&[f32]; UNITS] = array::from_fn(|unit| &tile[unit * width..][..width]);
            let mut sums = [Lanes::default(); UNITS];
            for (index, input) in self.inputs.iter().enumerate() {
                for (sum, row) in sums.iter_mut().zip(rows) {
                    let weight = f64::from(row[index]);
                    for lane in 0..LANES {
                        sum.0[lane] += (self.term)(weight, input.0[lane]);
                    }
                }
            }
            self.sums.extend_from_slice(&sums);
        }
        self.sums.len()
    }
}

#[cfg(test)]
mod tests {
    use sand_net::{Kohonen, Mlp, Rbf, Standardiser};

    use super::*;

    fn generate_values(count: usize) -> Vec<f32> {
        (0..count).map(|index| (index as f32 * 1.7 + count as f32).sin()).collect()
    }

    fn build_matrix(row_count: usize, column_count: usize) -> Matrix {
        Matrix::new(row_count, column_count, generate_values(row_count * column_count)).unwrap()
    }

    #[test]
    fn every_kind_of_net_matches_the_scalar_evaluation_on_every_instruction_set() {
        let build_layer = |unit_count, input_count, function| {
            Layer::new(build_matrix(unit_count, input_count), generate_values(unit_count), function).unwrap()
        };
        let layers = vec![
            build_layer(7, 5, Activation::Relu),
            build_layer(9, 7, Activation::Tanh),
            build_layer(1, 9, Activation::Identity),
        ];
        let standardiser = Standardiser { offsets: generate_values(5), scales: vec![3.0; 5] };
        let nets: [Net; 3] = [
            Mlp::new(layers).unwrap().with_standardiser(standardiser).unwrap().into(),
            Rbf::new(build_matrix(6, 5), vec![1.5; 6], build_matrix(3, 6), generate_values(3)).unwrap().into(),
            Kohonen::new(build_matrix(11, 5)).into(),
        ];
        let patterns = generate_values(37 * 5);
        for (net, isa) in nets.iter().flat_map(|net| Isa::available().map(move |isa| (net, isa))) {
            let mut reference = FloatReference::new(net, isa, true);
            reference.evaluate(&patterns);
            for (index, actual) in reference.layer_outputs().iter().enumerate() {
                let expected: Vec<f64> =
                    patterns.chunks(5).flat_map(|x| net.evaluate_layers(x).swap_remove(index)).collect();
                assert_eq!(actual.len(), expected.len());
                assert!(actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "layer {index} on {isa}");
            }
        }
    }
}
