//! Random nets, with rows for them to learn.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_data::{Examples, Targets};
use sand_net::{Activation, Layer, Mlp};
use sand_train::backprop::{Batch, Loss, Settings, Trainer, create_initial_net};
use sand_train::pool::Threads;

use super::reference::Reference;

pub fn create_seeded_config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Default::default()
    }
}

#[derive(Clone, Debug)]
pub struct ProblemSpec {
    pub sizes: Vec<usize>,
    pub hidden: Activation,
    pub output: Activation,
    pub loss: Loss,
    pub has_classes: bool,
    pub is_weighted: bool,
    pub rows: usize,
    pub seed: u64,
}

pub struct Problem {
    pub net: Mlp,
    pub examples: Examples,
    pub settings: Settings,
}

/// Every combination of functions and loss, with up to three hidden layers.
pub fn generate_specs(
    widths: std::ops::Range<usize>,
    rows: std::ops::Range<usize>,
) -> impl Strategy<Value = ProblemSpec> {
    use Activation::{Identity, Relu, Sigmoid, Tanh};
    let function = || prop::sample::select(vec![Relu, Sigmoid, Tanh, Identity]);
    let sizes =
        (prop::collection::vec(widths, 1..5), 1..12usize).prop_map(|(sizes, last)| [sizes, vec![last]].concat());
    (sizes, function(), function(), any::<([bool; 3], u64)>(), rows).prop_map(
        |(sizes, hidden, output, ([is_entropy, has_classes, is_weighted], seed), rows)| ProblemSpec {
            output: if is_entropy && output != Sigmoid { Identity } else { output },
            loss: if is_entropy { Loss::CrossEntropy } else { Loss::SquaredError },
            has_classes: has_classes || is_entropy,
            sizes,
            hidden,
            is_weighted,
            rows,
            seed,
        },
    )
}

impl ProblemSpec {
    /// A ReLU classifier.
    pub fn relu_classifier(sizes: &[usize], rows: usize) -> Self {
        let hidden = Activation::Relu;
        let output = Activation::Identity;
        let loss = Loss::CrossEntropy;
        Self { sizes: sizes.to_vec(), hidden, output, loss, has_classes: true, is_weighted: false, rows, seed: 1 }
    }

    /// A row's class is that of its largest feature among the first few. Rows differ in size, so their exponents do.
    pub fn build(&self) -> Problem {
        let mut random = ChaCha8Rng::seed_from_u64(self.seed);
        let mut uniform =
            |count: usize, low, high| (0..count).map(|_| random.random_range(low..high)).collect::<Vec<f32>>();
        let with_biases = |layer: &Layer| {
            Layer::new(layer.weights().clone(), uniform(layer.outputs(), -0.3, 0.3), layer.activation().clone())
                .unwrap()
        };
        let net = create_initial_net(&self.sizes, &self.hidden, &self.output, self.seed).unwrap();
        let net = Mlp::new(net.layers().iter().map(with_biases).collect()).unwrap();

        let width = net.inputs();
        let outputs = net.outputs();
        let reference = Reference::new(&net, self.loss);
        let candidates = std::iter::repeat_with(|| {
            let size = uniform(1, 0.3, 3.0)[0];
            uniform(width, -size, size)
        });
        // Only in small nets does one unit's slope matter, and only there are such rows easy to find.
        let is_large = self.sizes.iter().sum::<usize>() > 400;
        let rows: Vec<_> =
            candidates.filter(|row| is_large || !reference.is_near_relu_kink(row)).take(self.rows).collect();
        let class =
            |row: &Vec<f32>| (0..outputs.max(2).min(width)).max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap() as u32;
        let targets = match self.has_classes {
            true => Targets::Classes(rows.iter().map(class).collect()),
            false => Targets::Values(uniform(self.rows * outputs, -1.0, 1.0)),
        };
        let weights = self.is_weighted.then(|| uniform(self.rows, 0.1, 5.0));
        let settings = Settings { loss: self.loss, batch: Batch::All, seed: self.seed, ..Settings::default() };
        Problem { net, examples: Examples { width, features: rows.concat(), targets, weights }, settings }
    }
}

impl Problem {
    pub fn create_trainer(&self) -> Trainer {
        Trainer::new(&self.net, &self.settings, &self.examples, &Threads::ONE, &Default::default()).unwrap()
    }
}

/// The bits of all parameters after more epochs.
pub fn train_and_get_bits(trainer: &mut Trainer, epochs: usize) -> Vec<u64> {
    let losses: Vec<f64> = (0..epochs).map(|_| trainer.run_epoch().unwrap()).collect();
    let parameters = Reference::new(&trainer.build_net().unwrap(), Loss::SquaredError).parameters;
    parameters.iter().chain(&losses).map(|value| value.to_bits()).chain([trainer.counters().cycles]).collect()
}
