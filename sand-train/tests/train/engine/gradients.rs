//! The engine against the reference, and the reference against finite differences.

use proptest::prelude::*;
use sand_net::{Mlp, Net};
use sand_train::backprop::{Batch, Optimizer, Settings};

use super::problem::{Problem, ProblemSpec, create_seeded_config, generate_specs};
use super::reference::Reference;

/// Each layer's gradient is within this fraction of the norm of the rows' mean absolute gradient.
const BOUND: f64 = 0.01;

pub fn compute_norm(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(|value| value * value).sum::<f64>().sqrt()
}

pub fn compute_distance(a: &[f64], b: &[f64]) -> f64 {
    compute_norm(a.iter().zip(b).map(|(a, b)| a - b))
}

/// The engine's loss and gradient at `net`, read off one plain step that dwarfs the weights' rounding.
fn compute_engine_gradient(problem: &Problem, net: &Mlp) -> (f64, Vec<f64>) {
    const RATE: f32 = 1048576.0;
    let settings = Settings { optimizer: Optimizer::Sgd, learning_rate: RATE, weight_decay: 0.0, ..problem.settings };
    let mut trainer = Problem { net: net.clone(), examples: problem.examples.clone(), settings }.create_trainer();
    let loss = trainer.run_epoch().unwrap();
    let [before, after] = [net, &trainer.build_net().unwrap()].map(|net| Reference::new(net, settings.loss).parameters);
    let gradient = before.iter().zip(after).map(|(before, after)| (before - after) / f64::from(RATE));
    (loss, gradient.map(|value| if value.abs() < 1e-20 { 0.0 } else { value }).collect())
}

fn assert_gradient_within(bound: f64, problem: &Problem) {
    let reference = Reference::new(&problem.net, problem.settings.loss);
    let (loss, expected, sizes) = reference.backpropagate(&problem.examples);
    let (engine_loss, actual) = compute_engine_gradient(problem, &problem.net);
    assert!((engine_loss - loss).abs() < 2e-3 * loss + 1e-4, "loss {engine_loss}, not {loss}");
    for &(first, inputs, units, _) in &reference.layers {
        let layer = first..first + units * (inputs + 1);
        let error = compute_distance(&actual[layer.clone()], &expected[layer.clone()]);
        let size = compute_norm(sizes[layer].to_vec());
        assert!(error <= bound * size, "{inputs}-{units}: {}", error / size);
    }
}

proptest! {
    #![proptest_config(create_seeded_config(64))]

    #[test]
    fn the_reference_agrees_with_finite_differences(spec in generate_specs(1..7, 1..6)) {
        let Problem { net, examples, settings } = spec.build();
        let reference = Reference::new(&net, settings.loss);
        for (index, derivative) in reference.backpropagate(&examples).1.into_iter().enumerate() {
            let [above, below] = [1e-6, -1e-6].map(|perturbation| {
                let mut perturbed = reference.clone();
                perturbed.parameters[index] += perturbation;
                perturbed.backpropagate(&examples).0
            });
            prop_assert!(((above - below) / 2e-6 - derivative).abs() < 1e-6);
        }
    }

    #[test]
    fn gradients_of_one_chunk_agree_with_the_reference(spec in generate_specs(1..70, 1..70)) {
        assert_gradient_within(BOUND, &spec.build());
    }

    #[test]
    fn gradients_of_several_chunks_agree_with_the_reference(spec in generate_specs(1..40, 200..700)) {
        assert_gradient_within(BOUND, &spec.build());
    }

    #[test]
    fn every_rule_takes_the_reference_steps_along_the_engines_gradients(
        spec in generate_specs(1..40, 1..400),
        optimizer in prop::sample::select(vec![Optimizer::Sgd, Optimizer::Adam, Optimizer::Rprop]),
        weight_decay in prop::sample::select(vec![0.0, 0.05]),
    ) {
        let mut problem = spec.build();
        problem.settings = Settings { optimizer, weight_decay, learning_rate: 0.01, ..problem.settings };
        let mut trainer = problem.create_trainer();
        let mut reference = Reference::new(&problem.net, spec.loss);
        let mut moments = vec![(0.0, 0.0); reference.parameters.len()];
        for step in 1..=5 {
            reference.step(&problem.settings, step, &compute_engine_gradient(&problem, &trainer.build_net().unwrap()).1, &mut moments);
            trainer.run_epoch().unwrap();
            let actual = Reference::new(&trainer.build_net().unwrap(), spec.loss).parameters;
            prop_assert!(actual.iter().zip(&reference.parameters).all(|(a, b)| (a - b).abs() < 1e-5), "step {step}");
        }
    }

    #[test]
    fn five_full_batch_steps_end_within_five_percent_of_the_reference(
        spec in generate_specs(8..40, 50..400),
        optimizer in prop::sample::select(vec![Optimizer::Sgd, Optimizer::Adam]),
    ) {
        let mut problem = spec.build();
        problem.settings = Settings { optimizer, weight_decay: 0.01, learning_rate: 0.003, ..problem.settings };
        let mut trainer = problem.create_trainer();
        let mut reference = Reference::new(&problem.net, spec.loss);
        let (start, mut moments) = (reference.parameters.clone(), vec![(0.0, 0.0); reference.parameters.len()]);
        for step in 1..=5 {
            reference.step(&problem.settings, step, &reference.backpropagate(&problem.examples).1, &mut moments);
            trainer.run_epoch().unwrap();
        }
        let actual = Reference::new(&trainer.build_net().unwrap(), spec.loss).parameters;
        let relative_error = compute_distance(&actual, &reference.parameters) / compute_distance(&start, &reference.parameters);
        prop_assert!(relative_error < 0.05, "{relative_error}");
    }

    #[test]
    fn outputs_and_loss_on_other_rows_are_those_of_the_float_net(spec in generate_specs(1..70, 1..300)) {
        let mut problem = spec.build();
        problem.settings.batch = Batch::Rows(7);
        let mut trainer = problem.create_trainer();
        let other = ProblemSpec { seed: spec.seed ^ 1, ..spec.clone() }.build().examples;
        trainer.run_epoch().unwrap();
        let net = trainer.build_net().unwrap();
        let rows = trainer.quantise_rows(&other).unwrap();
        let loss = Reference::new(&net, spec.loss).backpropagate(&other).0;
        prop_assert!((trainer.compute_loss(&rows).unwrap() - loss).abs() < 2e-3 * loss + 1e-4);
        let net = Net::from(net);
        let expected = other.features.chunks(other.width).flat_map(|row| net.evaluate(row));
        prop_assert!(trainer.compute_outputs(&rows).unwrap().into_iter().zip(expected).all(|(a, b)| (f64::from(a) - b).abs() < 5e-3));
    }
}

#[test]
fn gradients_of_wide_layers_and_of_uneven_shards_agree_with_the_reference() {
    for (sizes, rows) in [(&[1100, 40, 3][..], 50), (&[9, 300, 601, 4], 40), (&[60, 120, 7], 2077)] {
        let spec = ProblemSpec {
            hidden: sand_net::Activation::Tanh,
            is_weighted: true,
            ..ProblemSpec::relu_classifier(sizes, rows)
        };
        assert_gradient_within(BOUND, &spec.build());
    }
}

#[test]
fn an_epoch_of_small_batches_visits_every_row_once() {
    // With steps this small, the epoch's loss is the first net's.
    let mut problem = ProblemSpec { is_weighted: true, ..ProblemSpec::relu_classifier(&[12, 20, 4], 1000) }.build();
    let expected = Reference::new(&problem.net, problem.settings.loss).backpropagate(&problem.examples).0;
    for rows in [1, 33, 300] {
        problem.settings = Settings { batch: Batch::Rows(rows), learning_rate: 1e-12, ..problem.settings };
        assert!((problem.create_trainer().run_epoch().unwrap() / expected - 1.0).abs() < 2e-5, "{rows}");
    }
}

#[test]
fn every_mode_learns() {
    let modes = [
        (Optimizer::Sgd, Batch::Rows(1), 0.002),
        (Optimizer::Adam, Batch::Rows(32), 0.01),
        (Optimizer::Rprop, Batch::All, 0.01),
    ];
    for (optimizer, batch, learning_rate) in modes {
        let mut problem = ProblemSpec::relu_classifier(&[6, 16, 3], 300).build();
        problem.settings = Settings { optimizer, batch, learning_rate, ..problem.settings };
        let mut trainer = problem.create_trainer();
        let losses: Vec<f64> = (0..60).map(|_| trainer.run_epoch().unwrap()).collect();
        assert!(losses[59] < 0.1, "{optimizer:?}: {losses:?}");
    }
}
