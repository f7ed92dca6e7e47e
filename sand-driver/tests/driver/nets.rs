//! Seeded nets and patterns, and their errors.

use proptest::test_runner::{Config, RngSeed};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_driver::{BoardOptions, Counters, Device, Precision, Program};
use sand_net::{Activation, Kohonen, Layer, Matrix, Mlp, Net, Rbf, Term, Unary};

pub const ACTIVATIONS: [Activation; 4] =
    [Activation::Sigmoid, Activation::Tanh, Activation::Relu, Activation::Identity];

pub fn seeded_config(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1997), failure_persistence: None, ..Config::default() }
}

pub struct NetGenerator(ChaCha8Rng);

impl NetGenerator {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    /// Uniform within `size` of zero.
    pub fn values(&mut self, count: usize, size: f32) -> Vec<f32> {
        (0..count).map(|_| size * self.0.random_range(-1.0..1.0)).collect()
    }

    pub fn matrix(&mut self, rows: usize, columns: usize, size: f32) -> Matrix {
        Matrix::new(rows, columns, self.values(rows * columns, size)).unwrap()
    }

    /// Rows of norm about one, so that every layer's outputs vary with the pattern.
    pub fn mlp(&mut self, sizes: &[usize], activation: &Activation) -> Mlp {
        let mut build_layer = |pair: &[usize]| {
            let weights = self.matrix(pair[1], pair[0], (3.0 / pair[0] as f32).sqrt());
            Layer::new(weights, self.values(pair[1], 0.5), activation.clone()).unwrap()
        };
        Mlp::new(sizes.windows(2).map(&mut build_layer).collect()).unwrap()
    }

    pub fn rbf(&mut self, [inputs, units, outputs]: [usize; 3]) -> Rbf {
        let widths = self.values(units, 0.25).iter().map(|part| (0.75 + part) * (inputs as f32).sqrt()).collect();
        let weights = self.matrix(outputs, units, 2.0 / (units as f32).sqrt());
        Rbf::new(self.matrix(units, inputs, 1.0), widths, weights, self.values(outputs, 1.0)).unwrap()
    }

    /// An MLP for each of [`ACTIVATIONS`], an RBF net, a Kohonen map and an MLP of step functions, by `kind`.
    pub fn net(&mut self, kind: usize, sizes: [usize; 3]) -> Net {
        match kind {
            0..4 => self.mlp(&sizes, &ACTIVATIONS[kind]).into(),
            4 => self.rbf(sizes).into(),
            5 => Kohonen::new(self.matrix(sizes[1], sizes[0], 1.0)).into(),
            _ => self.mlp(&sizes, &create_formula(Unary::Sign)).into(),
        }
    }
}

pub fn create_formula(function: Unary) -> Activation {
    Term::input().unary(function).try_into().unwrap()
}

pub fn create_layer(inputs: usize, weights: &[f32], biases: &[f32], activation: Activation) -> Layer {
    Layer::new(Matrix::new(biases.len(), inputs, weights.to_vec()).unwrap(), biases.to_vec(), activation).unwrap()
}

pub fn open_device(options: &BoardOptions, program: &Program) -> Device {
    let mut device = Device::emulated(options).unwrap();
    device.load(program).unwrap();
    device
}

pub fn apply_program(options: &BoardOptions, program: &Program, patterns: &[f32]) -> (Vec<f32>, Counters) {
    let mut results = vec![f32::NAN; patterns.len() / program.inputs() * program.outputs()];
    let counters = open_device(options, program).apply(patterns, &mut results).unwrap();
    (results, counters)
}

/// On the default board, where nothing may saturate.
pub fn compute_results(net: &Net, precision: &Precision, patterns: &[f32]) -> Vec<f32> {
    let (results, counters) =
        apply_program(&BoardOptions::default(), &Program::compile(net, precision).unwrap(), patterns);
    assert_eq!(counters.saturations, 0);
    results
}

/// The worst error against `f64`, each row's relative to its largest value or to one.
pub fn measure_error(net: &Net, precision: &Precision, patterns: &[f32]) -> f64 {
    let results = compute_results(net, precision, patterns);
    let row_error = |(pattern, actual): (&[f32], &[f32])| {
        let expected = net.evaluate(pattern);
        let size = expected.iter().fold(1.0, |size, value| value.abs().max(size));
        assert!(actual.iter().all(|value| value.is_finite()));
        expected
            .iter()
            .zip(actual)
            .map(|(expected, &actual)| (expected - f64::from(actual)).abs() / size)
            .fold(0.0, f64::max)
    };
    patterns.chunks(net.inputs()).zip(results.chunks(net.outputs())).map(row_error).fold(0.0, f64::max)
}
