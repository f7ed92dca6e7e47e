//! Results against `f64`, for ordinary nets and for scales that defeat simple quantisers.

use proptest::prelude::*;
use sand_driver::Precision;
use sand_net::{Activation, Kohonen, Matrix, Mlp, Net, Rbf, Standardiser};

use crate::nets::{ACTIVATIONS, NetGenerator, compute_results, create_layer, measure_error, seeded_config};

/// The bounds that the driver guide states.
const DEFAULT_BOUND: f64 = 2e-3;
const FULL_BOUND: f64 = 3e-4;

proptest! {
    #![proptest_config(seeded_config(150))]

    #[test]
    fn results_are_within_the_stated_bounds_of_f64(
        seed: u64,
        kind in 0..5usize,
        inputs in prop_oneof![1..40usize, 40..700usize, 1400..5000usize],
        hidden in prop_oneof![1..40usize, 40..600usize],
        outputs in 1..20usize,
    ) {
        let mut generator = NetGenerator::new(seed);
        let net = generator.net(kind, [inputs, hidden, outputs]);
        let patterns = generator.values(6 * inputs, 1.0);
        let errors = [Precision::Default, Precision::Full].map(|precision| measure_error(&net, &precision, &patterns));
        prop_assert!(errors[0] < DEFAULT_BOUND && errors[1] < FULL_BOUND, "{errors:?}");
    }
}

#[test]
fn a_deep_net_has_a_function_for_each_layer() {
    let mut generator = NetGenerator::new(1);
    let layers = (0..12).map(|index| generator.mlp(&[30, 30], &ACTIVATIONS[index % 4]).layers()[0].clone());
    let net = Mlp::new(layers.collect()).unwrap().into();
    assert!(measure_error(&net, &Precision::Default, &generator.values(30 * 50, 1.0)) < DEFAULT_BOUND);
}

#[test]
fn a_linear_net_keeps_its_relative_precision_at_any_magnitude() {
    let net = Mlp::new(vec![create_layer(2, &[3.0, -1.0], &[0.0], Activation::Identity)]).unwrap().into();
    let sizes = [0.0, 1e-42, 1e-30, 1e-10, 1.0, 1e10, 1e30, 5e37];
    let patterns: Vec<f32> = sizes.iter().flat_map(|&size| [2.0 * size, size]).collect();
    for rows in [&patterns[..8], &patterns[..]] {
        for (actual, size) in compute_results(&net, &Precision::Default, rows).into_iter().zip(sizes) {
            assert!((actual - 5.0 * size).abs() <= 1e-3 * size, "{actual} for {size}");
        }
    }
}

#[test]
fn a_few_units_with_huge_weights_do_not_degrade_the_others() {
    let mut generator = NetGenerator::new(3);
    let mut weights = generator.values(20 * 9, 1.0);
    // Two units are always saturated, and leave the first input alone.
    for row in weights.chunks_mut(20).take(2) {
        row[1..].fill(900.0);
    }
    let hidden = create_layer(20, &weights, &[0.0; 9], Activation::Tanh);
    let net =
        Mlp::new(vec![hidden, create_layer(9, &generator.values(9 * 3, 1.0), &[0.0; 3], Activation::Tanh)]).unwrap();
    let patterns: Vec<f32> = generator.values(20 * 100, 1.0).iter().map(|value| value.abs()).collect();
    assert!(measure_error(&net.into(), &Precision::Default, &patterns) < DEFAULT_BOUND);
}

#[test]
fn features_that_differ_by_a_million_all_count() {
    let sizes = [1e-3, 1.0, 1e3, 1e6];
    let mut generator = NetGenerator::new(2);
    let by_column = |values: Vec<f32>, scale: &dyn Fn(f32, f32) -> f32| {
        values.iter().zip(sizes.iter().cycle()).map(|(&value, &size)| scale(value, size)).collect::<Vec<f32>>()
    };
    let weights = by_column(generator.values(4 * 6, 1.0), &|weight, size| weight / size);
    let raw = Mlp::new(vec![create_layer(4, &weights, &[0.1; 6], Activation::Tanh)]).unwrap();
    let patterns = by_column(generator.values(4 * 40, 1.0), &|value, size| value * size);
    assert!(measure_error(&raw.into(), &Precision::Default, &patterns) < 5e-4);

    let standardiser =
        Standardiser { offsets: sizes.map(|size| 1e4 * size).into(), scales: sizes.map(f32::recip).into() };
    let net = generator.mlp(&[4, 9, 2], &Activation::Relu).with_standardiser(standardiser).unwrap().into();
    let patterns = by_column(generator.values(4 * 40, 1.0), &|value, size| (value + 1e4) * size);
    assert!(measure_error(&net, &Precision::Default, &patterns) < 5e-4);
}

#[test]
fn a_small_output_beside_a_huge_one_keeps_its_digits() {
    let net = Mlp::new(vec![create_layer(1, &[1e6, 1e-4], &[0.0, 2e-4], Activation::Identity)]).unwrap().into();
    let actual = compute_results(&net, &Precision::Default, &[3.0]);
    assert!((actual[0] / 3e6 - 1.0).abs() < 1e-4 && (actual[1] / 5e-4 - 1.0).abs() < 1e-4, "{actual:?}");
}

#[test]
fn a_unit_switched_off_by_a_huge_bias_or_with_no_weights_does_not_degrade_the_others() {
    for activation in [Activation::Relu, Activation::Sigmoid] {
        let hidden = create_layer(2, &[1.0, 1.0, 0.5, -0.25, 0.0, 0.0], &[-1e9, 0.3, 0.0], activation);
        let net = Mlp::new(vec![hidden, create_layer(3, &[1.0; 3], &[0.0], Activation::Identity)]).unwrap().into();
        assert!(measure_error(&net, &Precision::Default, &NetGenerator::new(3).values(40, 1.0)) < 3e-4);
    }
}

#[test]
fn products_that_all_add_up_do_not_wrap() {
    for (inputs, precision) in
        [256, 512, 4000].into_iter().flat_map(|n| [(n, Precision::Default), (n, Precision::Full)])
    {
        let hidden = create_layer(inputs, &vec![1.0; inputs * 70], &[0.0; 70], Activation::Relu);
        let net = Mlp::new(vec![hidden, create_layer(70, &[-1.0; 70], &[0.0], Activation::Identity)]).unwrap().into();
        assert!(measure_error(&net, &precision, &vec![0.97; inputs]) < 1e-3);
    }
}

#[test]
fn a_sigmoid_stays_between_zero_and_one() {
    let net = Mlp::new(vec![create_layer(1, &[1.0], &[0.0], Activation::Sigmoid)]).unwrap().into();
    let arguments: Vec<f32> = (-4000..=4000).map(|step| step as f32 / 100.0).chain([-1e30, 1e30]).collect();
    let actual = compute_results(&net, &Precision::Default, &arguments);
    assert!(actual.iter().all(|value| (0.0..=1.0).contains(value)));
    assert_eq!([actual[4000], actual[8001], actual[8002]], [0.5, 0.0, 1.0]);
    assert!(measure_error(&net, &Precision::Default, &arguments) < 1.5e-4);
}

#[test]
fn distances_survive_an_offset_of_a_million_and_far_patterns() {
    let mut generator = NetGenerator::new(4);
    let moved = |values: Vec<f32>| values.iter().map(|value| 1e6 + 100.0 * value).collect::<Vec<f32>>();
    let centres = Matrix::new(30, 7, moved(generator.values(30 * 7, 1.0))).unwrap();
    let sizes = [1.0, 1.0, 3.0, 40.0, 1e4, 1e25];
    let patterns = moved(sizes.iter().cycle().take(60).flat_map(|&size| generator.values(7, size)).collect());

    let map = Kohonen::new(centres.clone());
    let actual = compute_results(&map.clone().into(), &Precision::Default, &patterns);
    for (pattern, actual) in patterns.chunks(7).zip(actual.chunks(2)) {
        let nearest = map.nearest(pattern).1;
        let centre = centres.iter_rows().nth(actual[0] as usize).unwrap();
        let chosen = Kohonen::new(Matrix::new(1, 7, centre.to_vec()).unwrap()).nearest(pattern).1;
        assert!(chosen < nearest * 1.001 && (f64::from(actual[1]) / nearest - 1.0).abs() < 1e-3);
    }
    let rbf = Rbf::new(centres, vec![150.0; 30], generator.matrix(2, 30, 0.5), vec![0.0; 2]).unwrap();
    assert!(measure_error(&rbf.into(), &Precision::Default, &patterns) < 5e-4);
}

#[test]
fn ties_go_to_the_lowest_node_and_near_ties_to_the_nearer() {
    let map: Net = Kohonen::new(Matrix::new(4, 1, vec![1.0, -1.0, 1.0, -1.0]).unwrap()).into();
    let actual = compute_results(&map, &Precision::Default, &[1.0, -1.0, 0.0, -1e-4, 1e-4]);
    assert_eq!(actual[..6], [0.0, 0.0, 1.0, 0.0, 0.0, 1.0]);
    assert_eq!([actual[6], actual[8]], [1.0, 0.0]);
}

#[test]
fn a_map_of_one_node_still_measures_distances() {
    let map: Net = Kohonen::new(Matrix::new(1, 2, vec![5.0, 5.0]).unwrap()).into();
    assert!(measure_error(&map, &Precision::Default, &[5.0, 5.0, 8.0, 9.0, -3e8, 1e8]) < 1e-4);
}

#[test]
fn an_rbf_unit_too_narrow_for_any_method_is_refused() {
    let [centres, weights] =
        [(2, 1), (1, 2)].map(|(rows, columns)| Matrix::new(rows, columns, vec![0.0, 1e3]).unwrap());
    let net = Rbf::new(centres, vec![100.0, 1e-5], weights, vec![0.0]).unwrap().into();
    let refusal = sand_driver::Program::compile(&net, &Precision::Default).unwrap_err();
    assert!(refusal.to_string().starts_with("RBF unit 1 is 0.00001 wide"), "{refusal}");
}
