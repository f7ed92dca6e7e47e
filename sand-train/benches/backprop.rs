//! Epochs of Adam on ReLU classifiers. The throughput is in connection updates.

use criterion::{Criterion, Throughput};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_data::{Examples, Targets};
use sand_driver::BoardOptions;
use sand_net::Activation;
use sand_train::backprop::{Batch, Settings, Trainer, create_initial_net};
use sand_train::pool::Threads;

/// The rows of a batch, and the boards.
const CASES: [(usize, usize); 9] =
    [(1, 1), (32, 1), (256, 1), (1024, 1), (1024, 2), (4096, 1), (4096, 2), (32768, 1), (32768, 2)];

fn generate_examples(rows: usize, width: usize, classes: usize) -> Examples {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    let features = (0..rows * width).map(|_| random.random_range(-1.7..1.7)).collect();
    let targets = Targets::Classes((0..rows).map(|_| random.random_range(0..classes as u32)).collect());
    Examples { width, features, targets, weights: None }
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let board = BoardOptions::from_environment().unwrap();
    for sizes @ [inputs, hidden, outputs] in [[21, 32, 3], [64, 64, 10], [784, 128, 10]] {
        let net = create_initial_net(&sizes, &Activation::Relu, &Activation::Identity, 0).unwrap();
        let mut group = criterion.benchmark_group(format!("{inputs}-{hidden}-{outputs}"));
        for (batch, boards) in CASES {
            let rows = batch.max(2048);
            let mut trainer = None;
            group.throughput(Throughput::Elements((rows * (inputs + outputs) * hidden) as u64));
            group.bench_function(format!("batch {batch} on {boards}"), |bencher| {
                let trainer = trainer.get_or_insert_with(|| {
                    let settings = Settings { batch: Batch::Rows(batch), ..Settings::default() };
                    let examples = generate_examples(rows, inputs, outputs);
                    let pool = Threads::new(boards).unwrap();
                    Trainer::new(&net, &settings, &examples, &pool, &board.into()).unwrap()
                });
                bencher.iter(|| trainer.run_epoch().unwrap());
            });
        }
    }
    criterion.final_summary();
}
