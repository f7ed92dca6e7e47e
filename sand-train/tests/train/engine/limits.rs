//! Degenerate nets and rows get the right result, or an error that names the cause.

use sand_data::Targets;
use sand_net::{Activation, Layer, Matrix, Mlp, Standardiser};
use sand_train::TrainError;
use sand_train::backprop::{Batch, Loss, Optimizer, Settings, Trainer, create_initial_net};
use sand_train::pool::Threads;

use super::problem::{Problem, ProblemSpec};

#[test]
fn a_step_that_is_too_large_is_named() {
    for (optimizer, loss, learning_rate) in [
        (Optimizer::Sgd, Loss::SquaredError, 5.0),
        (Optimizer::Sgd, Loss::CrossEntropy, 1e30),
        (Optimizer::Adam, Loss::CrossEntropy, 1000.0),
    ] {
        let mut problem = ProblemSpec::relu_classifier(&[8, 16, 3], 200).build();
        problem.settings = Settings { optimizer, loss, learning_rate, batch: Batch::Rows(16), ..problem.settings };
        let mut trainer = problem.create_trainer();
        let error = (0..5).find_map(|_| trainer.run_epoch().err()).expect("it diverges");
        assert!(matches!(error, TrainError::Diverged { .. }) && error.to_string().contains("step size"), "{error}");
    }
}

#[test]
fn unsuitable_rows_and_settings_are_refused_with_the_cause() {
    let get_error_message = |change: &dyn Fn(&mut Problem)| {
        let mut problem = ProblemSpec::relu_classifier(&[3, 4, 3], 4).build();
        change(&mut problem);
        let Problem { net, examples, settings } = &problem;
        Trainer::new(net, settings, examples, &Threads::ONE, &Default::default()).err().unwrap().to_string()
    };
    assert_eq!(get_error_message(&|problem| problem.examples.features[7] = f32::NAN), "input 2 of row 3 is NaN");
    assert!(get_error_message(&|problem| problem.examples.width = 2).contains("3 inputs"));
    assert!(get_error_message(&|problem| problem.examples.features.clear()).contains("no rows"));
    assert!(
        get_error_message(&|problem| problem.examples.targets = Targets::Classes(vec![0, 1, 2, 3]))
            .contains("3 outputs")
    );
    assert!(
        get_error_message(&|problem| problem.examples.targets = Targets::Values(vec![0.0; 12]))
            .contains("needs classes")
    );
    assert!(get_error_message(&|problem| problem.examples.weights = Some(vec![0.0; 4])).contains("weight above 0"));
    assert!(get_error_message(&|problem| problem.settings.learning_rate = f32::NAN).contains("step size"));
    assert!(get_error_message(&|problem| problem.settings.batch = Batch::Rows(0)).contains("at least one row"));
}

#[test]
fn nets_past_the_limits_are_refused_before_they_are_made() {
    for (sizes, cause) in [(&[5, 1 << 40, 2][..], "80000"), (&[9000, 9000], "connections"), (&[5, 0, 2], "one unit")] {
        let error = create_initial_net(sizes, &Activation::Relu, &Activation::Identity, 0).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn nets_larger_than_the_boards_memories_learn() {
    for sizes in [&[2100, 2100, 3][..], &[79_990, 7, 3], &[3, 79_000, 3]] {
        let mut problem = ProblemSpec::relu_classifier(sizes, 20).build();
        problem.settings.learning_rate = 1e-5;
        let mut trainer = problem.create_trainer();
        assert!(trainer.run_epoch().unwrap() > trainer.run_epoch().unwrap(), "{sizes:?}");
        assert_eq!(trainer.counters().saturations, 0);
    }
}

#[test]
fn rows_of_zeros_and_dead_units_train_without_denormals() {
    let mut problem = ProblemSpec::relu_classifier(&[6, 16, 3], 300).build();
    problem.examples.features[..12].fill(0.0);
    let first = &problem.net.layers()[0];
    let mut weights = first.weights().values().to_vec();
    weights[..6].fill(0.0);
    weights[6..12].fill(1e-38);
    let first = Layer::new(Matrix::new(16, 6, weights).unwrap(), vec![0.0; 16], Activation::Relu).unwrap();
    problem.net = Mlp::new(vec![first, problem.net.layers()[1].clone()]).unwrap();
    problem.settings = Settings { learning_rate: 0.02, weight_decay: 1e-4, ..problem.settings };
    let mut trainer = problem.create_trainer();
    assert!((0..2000).map(|_| trainer.run_epoch().unwrap()).last().unwrap() < 0.05);
    let state = trainer.save_state();
    assert!(!state[128..].as_chunks().0.iter().any(|&bytes| f32::from_le_bytes(bytes).is_subnormal()));
}

#[test]
fn a_net_for_raw_columns_learns_as_one_for_standardised_columns_does() {
    let plain = ProblemSpec::relu_classifier(&[3, 10, 3], 200).build();
    let sizes = [1e6, 1.0, 1e-5];
    let scaled = |values: &[f32], power| {
        values.iter().zip(sizes.iter().cycle()).map(|(x, size): (_, &f32)| x * size.powi(power)).collect()
    };
    let mut examples = plain.examples.clone();
    examples.features = scaled(&examples.features, 1);

    let [first, second] = plain.net.layers() else { unreachable!() };
    let weights = Matrix::new(10, 3, scaled(first.weights().values(), -1)).unwrap();
    let folded =
        Mlp::new(vec![Layer::new(weights, first.biases().to_vec(), Activation::Relu).unwrap(), second.clone()]);
    let standardiser = Standardiser { offsets: vec![0.0; 3], scales: scaled(&[1.0; 3], -1) };
    let expected = plain.create_trainer().run_epoch().unwrap();
    for net in [folded.unwrap(), plain.net.clone().with_standardiser(standardiser).unwrap()] {
        let mut trainer =
            Problem { net: net.clone(), examples: examples.clone(), settings: plain.settings }.create_trainer();
        assert_eq!(trainer.build_net().unwrap(), net);
        let first_loss = trainer.run_epoch().unwrap();
        assert!((first_loss / expected - 1.0).abs() < 1e-3 && trainer.run_epoch().unwrap() < first_loss);
    }
}
