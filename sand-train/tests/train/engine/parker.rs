//! The second-order rule against finite differences of the reference's gradient.

use proptest::prelude::*;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_data::Examples;
use sand_net::Activation;
use sand_train::backprop::{Batch, Loss, Optimizer, Settings};

use super::gradients::{compute_distance, compute_norm};
use super::problem::{Problem, ProblemSpec, create_seeded_config, generate_specs};
use super::reference::Reference;

fn build_parker_problem(spec: &ProblemSpec, learning_rate: f32) -> Problem {
    let problem = spec.build();
    Problem { settings: Settings { optimizer: Optimizer::Parker, learning_rate, ..problem.settings }, ..problem }
}

fn add_scaled(a: &[f64], factor: f64, b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + factor * b).collect()
}

/// Central differences of the gradient along `v`, with the net's own outputs as targets.
fn multiply_by_hessian(reference: &Reference, examples: &Examples, v: &[f64]) -> Vec<f64> {
    let perturbation = 1e-7 / compute_norm(v.to_vec()).max(1e-9);
    let [above, below] = [perturbation, -perturbation].map(|perturbation| {
        let mut perturbed = reference.clone();
        perturbed.target_parameters =
            Some(std::mem::replace(&mut perturbed.parameters, add_scaled(&reference.parameters, perturbation, v)));
        perturbed.backpropagate(examples).1
    });
    above.iter().zip(below).map(|(above, below)| (above - below) / (2.0 * perturbation)).collect()
}

/// The root of the mean squares by which each layer's sums change along `v`, added over the layers.
fn measure_tangent_rms(reference: &Reference, examples: &Examples, v: &[f64]) -> f64 {
    let mut perturbed = reference.clone();
    perturbed.parameters = add_scaled(&reference.parameters, 1e-7, v);
    let rows = examples.features.chunks(examples.width);
    let layers = rows.clone().flat_map(|row| reference.forward(row).into_iter().zip(perturbed.forward(row)));
    let squares: f64 = layers.map(|((_, a), (_, b))| compute_distance(&a, &b).powi(2) / a.len() as f64).sum();
    (squares / rows.len() as f64).sqrt() / 1e-7
}

fn assert_product_agrees(spec: &ProblemSpec) {
    let problem = build_parker_problem(spec, 1.0);
    let reference = Reference::new(&problem.net, spec.loss);
    let mut trainer = problem.create_trainer();
    let mut random = ChaCha8Rng::seed_from_u64(spec.seed);
    // A long move, so that the product is not lost in the rounding of the gradient beside it.
    let v: Vec<f32> = reference.parameters.iter().map(|_| random.random_range(-1e3..1e3)).collect();
    let mut predict = |v: &[f32]| Vec::from_iter(trainer.predicted_gradient(v).unwrap().into_iter().map(f64::from));
    let actual = add_scaled(&predict(&v), -1.0, &predict(&vec![0.0; v.len()]));
    let expected = multiply_by_hessian(&reference, &problem.examples, &Vec::from_iter(v.into_iter().map(f64::from)));
    let error = compute_distance(&actual, &expected);
    let size = compute_norm(expected);
    assert!(error <= 0.01 * size, "{}", error / size);
}

proptest! {
    #![proptest_config(create_seeded_config(48))]

    #[test]
    fn the_hessian_vector_product_is_within_a_hundredth_of_finite_differences(spec in generate_specs(1..40, 1..300)) {
        assert_product_agrees(&spec);
    }
}

#[test]
fn the_hessian_vector_product_of_wide_layers_and_uneven_shards_matches_finite_differences() {
    for (sizes, rows) in [(&[928, 4, 4][..], 50), (&[9, 301, 30, 4], 20), (&[40, 60, 7], 2077)] {
        assert_product_agrees(&ProblemSpec {
            hidden: Activation::Tanh,
            is_weighted: true,
            ..ProblemSpec::relu_classifier(sizes, rows)
        });
    }
}

#[test]
fn full_batch_steps_follow_the_rule() {
    let mut damped = Vec::new();
    // One chunk, several, and two shards.
    for (loss, rows) in [(Loss::CrossEntropy, 100), (Loss::SquaredError, 300), (Loss::CrossEntropy, 2077)] {
        let spec = ProblemSpec { hidden: Activation::Tanh, loss, ..ProblemSpec::relu_classifier(&[40, 30, 7], rows) };
        let mut problem = build_parker_problem(&spec, 0.8);
        (problem.settings.weight_decay, problem.settings.momentum) = (0.5, 0.7);
        let mut trainer = problem.create_trainer();
        let mut reference = Reference::new(&problem.net, loss);
        let is_weight =
            |&(_, inputs, units, _): &(_, usize, usize, _)| [vec![1.0; inputs], vec![0.0]].concat().repeat(units);
        let decays: Vec<f64> = reference.layers.iter().flat_map(is_weight).map(|one| 0.5 * one).collect();
        let mut v = vec![0.0; decays.len()];
        for step in 1..=3 {
            let momentum_step: Vec<f64> = v.iter().map(|v| 0.7 * v).collect();
            let gradient = reference.backpropagate(&problem.examples).1;
            let lookahead = add_scaled(&reference.parameters, 1.0, &momentum_step);
            let r = add_scaled(&gradient, 1.0, &multiply_by_hessian(&reference, &problem.examples, &momentum_step));
            let r: Vec<f64> = r.iter().zip(lookahead).zip(&decays).map(|((r, w), decay)| r + decay * w).collect();
            let dot_with_r = |other: &[f64]| r.iter().zip(other).map(|(a, b)| a * b).sum::<f64>();
            let curvature = dot_with_r(&multiply_by_hessian(&reference, &problem.examples, &r)) + 0.5 * dot_with_r(&r);
            let lowest = dot_with_r(&r) / curvature;
            let trusted = 1.5 / measure_tangent_rms(&reference, &problem.examples, &r);
            damped.push(trusted < lowest);
            v = add_scaled(&momentum_step, -0.8 * lowest.min(trusted), &r);
            reference.parameters = add_scaled(&reference.parameters, 1.0, &v);
            trainer.run_epoch().unwrap();
            let relative_error = compute_distance(
                &Reference::new(&trainer.build_net().unwrap(), loss).parameters,
                &reference.parameters,
            ) / compute_norm(v.clone());
            assert!(relative_error < 0.01, "{rows} rows, step {step}: {relative_error}");
        }
    }
    assert!(damped.contains(&true) && damped.contains(&false));
}

#[test]
fn a_deep_net_learns_in_every_mode() {
    for (batch, rate) in [(Batch::Rows(1), 0.02), (Batch::Rows(32), 0.1), (Batch::All, 1.0)] {
        for (loss, output) in [(Loss::CrossEntropy, Activation::Identity), (Loss::SquaredError, Activation::Sigmoid)] {
            let spec = ProblemSpec {
                hidden: Activation::Tanh,
                loss,
                output,
                ..ProblemSpec::relu_classifier(&[6, 12, 12, 12, 3], 200)
            };
            let mut problem = build_parker_problem(&spec, rate);
            problem.settings.batch = batch;
            let mut trainer = problem.create_trainer();
            let losses: Vec<f64> = (0..40).map(|_| trainer.run_epoch().unwrap()).collect();
            assert!(losses[39] < 0.2 * losses[0], "{batch:?}, {loss:?}: {losses:?}");
        }
    }
}
