//! A split first layer gives the bytes of one node, in training and in applying.

use proptest::prelude::*;
use sand_data::{Examples, Targets};
use sand_driver::{BoardConfig, BoardOptions, Device, Engine, Isa, Precision, Program};
use sand_net::{Activation, Layer, Matrix, Mlp, Net};
use sand_train::TrainError;
use sand_train::backprop::{Batch, Optimizer, Settings, Trainer};
use sand_train::pool::Threads;
use sand_train::split::SplitNet;

use super::problem::{Problem, ProblemSpec, create_seeded_config, generate_specs};

const OPTIMIZERS: [Optimizer; 4] = [Optimizer::Adam, Optimizer::Sgd, Optimizer::Rprop, Optimizer::Parker];

fn create_trainer(problem: &Problem, node_count: Option<usize>, board: &BoardOptions) -> Trainer {
    let mut trainer =
        Trainer::new(&problem.net, &problem.settings, &problem.examples, &Threads::ONE, &(*board).into()).unwrap();
    if let Some(node_count) = node_count {
        trainer.split_layer(&Threads::new(node_count).unwrap(), &(*board).into()).unwrap();
    }
    trainer
}

/// Two epochs' losses or errors, and the net. Debug text tells any two floats apart.
fn describe_outcome(mut trainer: Trainer) -> String {
    match trainer.run_epoch().and_then(|first| Ok([first, trainer.run_epoch()?])) {
        Ok(losses) => {
            format!("{losses:?} {:?} {:?}", trainer.build_net(), trainer.compute_loss(&trainer.training_rows()))
        }
        Err(error) => error.to_string(),
    }
}

fn assert_same_training(problem: &Problem, node_count: usize) {
    let [single_node, split] = [None, Some(node_count)]
        .map(|node_count| describe_outcome(create_trainer(problem, node_count, &BoardOptions::default())));
    assert!(single_node == split, "{node_count} node_count, {:?}:\n{single_node:.200}\n{split:.200}", problem.settings);
}

fn assert_same_results(net: &Mlp, patterns: &[f32], precision: &Precision, node_count: usize, board: &BoardOptions) {
    let program = Program::compile(&Net::from(net.clone()), precision).unwrap();
    let mut results = [(); 2].map(|()| vec![0.0f32; patterns.len() / net.inputs() * net.outputs()]);
    let mut device = Device::emulated(&BoardOptions::default()).unwrap();
    device.load(&program).unwrap();
    let single_node = device.apply(patterns, &mut results[0]).unwrap();
    let mut split = SplitNet::new(&program, &Threads::new(node_count).unwrap(), &(*board).into()).unwrap();
    let shared = split.apply(patterns, &mut results[1]).unwrap();
    let [expected, actual] = results.map(|values| Vec::from_iter(values.into_iter().map(f32::to_bits)));
    assert!(actual == expected, "{node_count} nodes at {precision:?}");
    assert!(shared.saturations == single_node.saturations && shared.cycles > 0);
}

/// The same with more inputs, and few enough first units for nodes to outnumber them.
fn widen_inputs(mut spec: ProblemSpec, extra_inputs: usize, units: usize) -> Problem {
    spec.sizes[0] += extra_inputs;
    spec.sizes[1] = spec.sizes[1].min(units);
    spec.build()
}

proptest! {
    #![proptest_config(create_seeded_config(64))]

    #[test]
    fn any_net_learns_the_same(
        spec in generate_specs(1..50, 1..70),
        (inputs, units, node_count) in (0..150usize, prop::sample::select(vec![1, 3, 50]), 1..9usize),
        (optimizer, batch) in (prop::sample::select(&OPTIMIZERS), prop::sample::select(vec![1, 5, 40])),
    ) {
        let mut problem = widen_inputs(spec, inputs, units);
        problem.settings =
            Settings { optimizer, batch: Batch::Rows(batch), learning_rate: 0.02, weight_decay: 0.01, ..problem.settings };
        assert_same_training(&problem, node_count);
    }

    #[test]
    fn any_net_gives_the_same_results(
        spec in generate_specs(1..70, 1..70),
        (inputs, units, node_count) in (0..700usize, prop::sample::select(vec![1, 3, 70]), 1..9usize),
        precision in prop::sample::select(vec!["default", "full", "Q4.12"]),
    ) {
        let Problem { net, examples, .. } = widen_inputs(spec, inputs, units);
        let precision = match precision {
            "default" => Precision::Default,
            "full" => Precision::Full,
            formats => Precision::Fixed(formats.parse().unwrap()),
        };
        assert_same_results(&net, &examples.features, &precision, node_count, &BoardOptions::default());
    }
}

#[test]
fn batches_of_several_shards_learn_the_same() {
    let mut problem = ProblemSpec::relu_classifier(&[300, 3, 4], 1300).build();
    for (optimizer, node_count) in OPTIMIZERS.into_iter().zip([2, 5, 3, 6]) {
        problem.settings = Settings { optimizer, batch: Batch::Rows(1000), learning_rate: 0.05, ..problem.settings };
        assert_same_training(&problem, node_count);
    }
}

#[test]
fn a_norm_at_the_boundary_between_two_steps_gets_the_step_of_one_node() {
    // The step doubles where a row's squared norm reaches this.
    let edge = 1.0 - 2048.0 / f64::from(1 << 24);
    let Problem { net, examples, settings } = ProblemSpec::relu_classifier(&[640, 1], 4).build();
    let row = net.layers()[0].weights().iter_rows().next().unwrap();
    let square: f64 = row.iter().map(|&weight| f64::from(weight).powi(2)).sum();
    for perturbation in -20..20 {
        let factor = (edge * (1.0 + f64::from(perturbation) * 1e-8) / square).sqrt();
        let weights = Matrix::new(1, 640, row.iter().map(|&weight| (f64::from(weight) * factor) as f32).collect());
        let net = Mlp::new(vec![Layer::new(weights.unwrap(), vec![0.0], Activation::Identity).unwrap()]).unwrap();
        let examples = Examples { targets: Targets::Classes(vec![0, 1, 1, 0]), ..examples.clone() };
        assert_same_training(&Problem { net, examples, settings }, 4);
    }
}

#[test]
fn sums_beyond_32_bits_are_exact() {
    let weights = Matrix::new(2, 2000, (0..4000).map(|at| if at < 2000 { 1.0 } else { -1.0 }).collect()).unwrap();
    let net = Mlp::new(vec![Layer::new(weights, vec![0.5, 0.0], Activation::Identity).unwrap()]).unwrap();
    let patterns = Vec::from_iter((0..12_000).map(|at| 0.999 - at as f32 * 1e-6));
    for (precision, node_count) in [(Precision::Full, 1), (Precision::Full, 6), (Precision::Default, 2)] {
        assert_same_results(&net, &patterns, &precision, node_count, &BoardOptions::default());
    }
}

#[test]
fn the_nodes_may_have_any_engine_and_board() {
    let problem = ProblemSpec::relu_classifier(&[70, 2, 3], 20).build();
    let default_board = BoardOptions::default();
    let small =
        BoardConfig { chips: 1, weight_words: 256, activity_words: 1024, wide_entries: 256, ..default_board.config };
    let expected = describe_outcome(create_trainer(&problem, None, &default_board));
    for board in [
        BoardOptions { engine: Engine::Cycle, ..default_board },
        BoardOptions { isa: Isa::PORTABLE, config: small, ..default_board },
    ] {
        assert_eq!(describe_outcome(create_trainer(&problem, Some(4), &board)), expected);
        assert_same_results(&problem.net, &problem.examples.features, &Precision::Default, 4, &board);
    }
}

#[test]
fn a_run_resumes_on_any_number_of_nodes_and_follows_a_new_step_size() {
    let mut problem = ProblemSpec::relu_classifier(&[100, 3, 3], 50).build();
    let board = BoardOptions::default();
    problem.settings =
        Settings { optimizer: Optimizer::Adam, batch: Batch::Rows(8), learning_rate: 0.01, ..problem.settings };
    let [mut single_node, mut first, mut second] =
        [None, Some(6), Some(2)].map(|node_count| create_trainer(&problem, node_count, &board));
    for trainer in [&mut single_node, &mut first, &mut second] {
        trainer.run_epoch().unwrap();
    }
    second.run_epoch().unwrap();
    second.restore_state(&first.save_state()).unwrap();
    let [single_node, first, second] = [single_node, first, second].map(|mut trainer| {
        trainer.set_learning_rate(0.003).unwrap();
        describe_outcome(trainer)
    });
    assert!(first == single_node && second == single_node);
}

#[test]
fn a_step_size_that_diverges_is_an_error() {
    let mut problem = ProblemSpec::relu_classifier(&[100, 2, 3], 50).build();
    problem.settings =
        Settings { optimizer: Optimizer::Sgd, batch: Batch::Rows(5), learning_rate: 1e20, ..problem.settings };
    for node_count in [2, 4] {
        let error = create_trainer(&problem, Some(node_count), &BoardOptions::default()).run_epoch().unwrap_err();
        assert!(matches!(error, TrainError::Diverged { epoch: 1, .. }), "{error}");
    }
}
