//! Seeded random nets, and what the driver does to a board to run them.

use board_sim::{Board, BoardOptions};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_driver::{Device, Precision, Program};
use sand_jobs::vectors::{Recorder, VectorStep};
use sand_net::{Activation, Kohonen, Layer, Matrix, Mlp, Net, Rbf};
use sand_spec::BoardConfig;

/// A source of nets and patterns.
pub struct Nets(ChaCha8Rng);

impl Nets {
    /// The same seed gives the same nets.
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    /// A third are at the very ends of the range, where they become the largest words.
    fn values(&mut self, count: usize) -> Vec<f32> {
        (0..count).map(|_| self.0.random_range(-1.5..1.5f32).clamp(-1.0, 1.0)).collect()
    }

    fn matrix(&mut self, rows: usize, columns: usize) -> Matrix {
        Matrix::new(rows, columns, self.values(rows * columns)).unwrap()
    }

    /// A net with layers of these sizes, the inputs first.
    pub fn mlp(&mut self, sizes: &[usize], activation: &Activation) -> Net {
        let layer =
            |ends: &[usize]| Layer::new(self.matrix(ends[1], ends[0]), self.values(ends[1]), activation.clone());
        Mlp::new(sizes.windows(2).map(layer).collect::<Result<_, _>>().unwrap()).unwrap().into()
    }

    /// An RBF net.
    pub fn rbf(&mut self, inputs: usize, centres: usize, outputs: usize) -> Net {
        let widths = self.values(centres).iter().map(|value| (1.1 + value) * (inputs as f32).sqrt()).collect();
        let weights = self.matrix(outputs, centres);
        let biases = self.values(outputs);
        Rbf::new(self.matrix(centres, inputs), widths, weights, biases).unwrap().into()
    }

    /// A Kohonen map.
    pub fn kohonen(&mut self, inputs: usize, nodes: usize) -> Net {
        Kohonen::new(self.matrix(nodes, inputs)).into()
    }

    /// Loads a net and applies it to random patterns, of which some are tiny and some far away.
    pub fn record(
        &mut self,
        net: &Net,
        precision: &Precision,
        patterns: usize,
        config: &BoardConfig,
    ) -> Vec<VectorStep> {
        let mut values = self.values(patterns * net.inputs());
        for (pattern, scale) in values.chunks_mut(net.inputs()).zip([1.0, 1.0, 1e-6, 1.0, 3e4].iter().cycle()) {
            pattern.iter_mut().for_each(|value| *value *= scale);
        }
        let options = BoardOptions { config: *config, ..BoardOptions::default() };
        let mut device = Device::open(Recorder::new(Board::new(&options).unwrap()), options.isa).unwrap();
        device.load(&Program::compile(net, precision).unwrap()).unwrap();
        device.submit(&values[..]).unwrap();
        device.into_bus().steps
    }
}
