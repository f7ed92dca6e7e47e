//! The method that the compiler selects for each kind of net, and the results that it gives.

use sand_driver::{BoardConfig, BoardOptions, Error, LayerMethod, Precision, Program, Results};
use sand_net::{Activation, Binary, Kohonen, Layer, Matrix, Mlp, Net, Rbf, Term, Unary};

use crate::nets::{
    ACTIVATIONS, NetGenerator, apply_program, compute_results, create_formula, create_layer, measure_error, open_device,
};

fn create_net(layers: impl Into<Vec<Layer>>) -> Net {
    Mlp::new(layers.into()).unwrap().into()
}

fn select_methods(net: &Net) -> Vec<LayerMethod> {
    Program::compile(net, &Precision::Default).unwrap().layer_methods()
}

fn is_multiword(net: &Net) -> bool {
    matches!(select_methods(net)[0], LayerMethod::Multiword { .. })
}

#[test]
fn ordinary_nets_keep_the_default_method_and_flag_nothing() {
    let mut generator = NetGenerator::new(1);
    let shapes: [&[usize]; 5] = [&[4, 4, 4], &[21, 32, 3], &[928, 4, 4], &[257, 257, 257], &[16, 64, 32, 32, 5]];
    for (sizes, activation) in shapes.iter().flat_map(|sizes| ACTIVATIONS.map(|activation| (sizes, activation))) {
        let program = Program::compile(&generator.mlp(sizes, &activation).into(), &Precision::Default).unwrap();
        assert!(
            program.layer_methods().iter().all(|&method| method == LayerMethod::Default),
            "{sizes:?} {activation:?}"
        );
        assert_eq!(
            apply_program(&BoardOptions::default(), &program, &generator.values(50 * sizes[0], 3.0)).1.imprecise,
            0
        );
    }
    for kind in [4, 5] {
        assert!(select_methods(&generator.net(kind, [20, 50, 3])).iter().all(|&method| method == LayerMethod::Default));
    }
}

#[test]
fn a_large_output_bias_stays_out_of_the_words_at_no_cost() {
    let hidden = create_layer(2, &[1.0, -0.5, 0.25, 1.0], &[0.1, -0.1], Activation::Relu);
    let net = create_net([hidden, create_layer(2, &[1.0, 2.0], &[65536.0], Activation::Identity)]);
    assert_eq!(select_methods(&net), [LayerMethod::Default; 2]);
    // The hidden values are 0.35 and 0.3375.
    assert!((compute_results(&net, &Precision::Default, &[0.4167, 0.3333])[0] - 65536.0 - 1.025).abs() < 0.01);
}

#[test]
fn only_the_layer_that_needs_a_fine_table_gets_one() {
    let mut generator = NetGenerator::new(2);
    let hidden = Layer::new(generator.matrix(12, 5, 0.8), vec![0.0; 12], Activation::Tanh).unwrap();
    let net =
        create_net([hidden, Layer::new(generator.matrix(1, 12, 500.0), vec![0.0], Activation::Identity).unwrap()]);
    assert_eq!(select_methods(&net), [LayerMethod::Full, LayerMethod::Default]);
    assert!(measure_error(&net, &Precision::Default, &generator.values(5 * 50, 1e-3)) < 1e-3);
}

#[test]
fn a_final_sigmoid_keeps_its_tails() {
    let behind_tanh =
        [create_layer(1, &[0.2], &[0.0], Activation::Tanh), create_layer(1, &[9.0], &[-20.0], Activation::Sigmoid)];
    for net in [create_net([create_layer(1, &[2.0], &[-18.0], Activation::Sigmoid)]), create_net(behind_tanh)] {
        let patterns = NetGenerator::new(3).values(100, 4.0);
        for (pattern, actual) in patterns.iter().zip(compute_results(&net, &Precision::Default, &patterns)) {
            let expected = net.evaluate(&[*pattern])[0];
            assert!((f64::from(actual) / expected - 1.0).abs() < 5e-3, "{actual}, not {expected}");
        }
    }
}

#[test]
fn other_final_functions_keep_their_tails() {
    for (function, bias, limit) in [(Activation::Tanh, 5.0, 1.0), (create_formula(Unary::Softplus), -12.0, 0.0)] {
        let net = create_net([create_layer(1, &[0.3], &[bias], function)]);
        let patterns = NetGenerator::new(4).values(100, 2.0);
        for (pattern, actual) in patterns.iter().zip(compute_results(&net, &Precision::Default, &patterns)) {
            let expected = net.evaluate(&[*pattern])[0];
            assert!(((f64::from(actual) - limit) / (expected - limit) - 1.0).abs() < 5e-3, "{actual}, not {expected}");
        }
    }
}

#[test]
fn a_dominant_unit_that_only_the_real_inputs_switch_off_does_not_degrade_the_others() {
    let hidden = create_layer(1, &[-4.0, 1.0, 0.5, 0.25], &[-1.0, 0.1, 0.2, 0.3], Activation::Relu);
    let net = create_net([hidden, create_layer(4, &[1e6, 0.7, -0.4, 0.9], &[0.1], Activation::Identity)]);
    assert!(measure_error(&net, &Precision::Default, &[0.0, 0.3, 1.7]) < 3e-4);
}

#[test]
fn a_timestamp_cancels_its_epoch_in_more_cycles() {
    let create = |bias: f32| create_net([create_layer(2, &[1.0 / 16384.0, 1.0], &[bias], Activation::Identity)]);
    let net = create(-100_000.0);
    let actual = compute_results(&net, &Precision::Default, &[1_638_400_000.0, 0.25, 1_638_408_192.0, -3.0]);
    assert!((actual[0] - 0.25).abs() < 1e-3 && (actual[1] + 2.5).abs() < 1e-3, "{actual:?}");
    let count_cycles =
        |net| Program::compile(net, &Precision::Default).unwrap().cost(&BoardConfig::default(), 64).unwrap().cycles();
    assert!(count_cycles(&net) > 4 * count_cycles(&create(0.5)));
}

#[test]
fn large_inputs_are_flagged_where_they_cancel_and_not_where_they_add_up() {
    let program = Program::compile(
        &create_net([create_layer(2, &[1.0, -1.0], &[0.5], Activation::Identity)]),
        &Precision::Default,
    );
    let mut device = open_device(&BoardOptions::default(), &program.unwrap());
    let patterns = [1e6 + 1.0, 1e6, 1e6, -1e6, 2.0, 1.0].repeat(200);
    let mut results = [0.0; 600];
    assert_eq!(device.apply(&patterns, &mut results).unwrap().imprecise, 200);
    assert_eq!(device.inspect(&patterns).unwrap()[0].counters.imprecise, 200);
    device.submit(&patterns).unwrap();
    assert_eq!(device.finished().unwrap().imprecise, 200);
    assert_eq!(device.poll(&mut results).unwrap().unwrap().imprecise, 200);
    assert_eq!(device.apply(&patterns[2..6], &mut results[..2]).unwrap().imprecise, 0);
}

#[test]
fn several_words_flag_a_value_that_even_they_lose() {
    let net = create_net([create_layer(2, &[1.0, 0.0, 0.0, 1.0], &[-1e4, 0.0], Activation::Identity)]);
    let program = Program::compile(&net, &Precision::Default).unwrap();
    assert_eq!(apply_program(&BoardOptions::default(), &program, &[1e4, 0.3, 1e20, 0.3]).1.imprecise, 1);
}

#[test]
fn step_functions_are_exact_on_and_beside_their_jumps() {
    let at_least_three: Activation = Term::from(3.0).binary(Binary::LessOrEqual, Term::input()).try_into().unwrap();
    let equals_seven: Activation = Term::input().binary(Binary::Equal, 7.0).try_into().unwrap();
    let cases = [
        (create_formula(Unary::Floor), [-1.0, 0.0, 2.0, 3.0, 7.0, 70_000.0]),
        (create_formula(Unary::Sign), [-1.0, 0.0, 1.0, 1.0, 1.0, 1.0]),
        (at_least_three, [0.0, 0.0, 0.0, 1.0, 1.0, 1.0]),
        (equals_seven, [0.0, 0.0, 0.0, 0.0, 1.0, 0.0]),
    ];
    let arguments = [-1e-6, 0.0, 3f32.next_down(), 3.0, 7.0, 70_000.5];
    let patterns: Vec<f32> = arguments.iter().flat_map(|&z| [z, 1000.0, 1000.0]).collect();
    for (function, expected) in cases {
        let net = create_net([
            create_layer(3, &[1.0, 3.0, -3.0], &[0.0], function),
            create_layer(1, &[1.0], &[0.0], Activation::Identity),
        ]);
        assert_eq!(compute_results(&net, &Precision::Default, &patterns), expected);
    }
}

#[test]
fn a_function_that_no_table_holds_runs_wherever_it_is_defined() {
    let exp = create_net([create_layer(1, &[1.0], &[0.0], create_formula(Unary::Exp))]);
    assert!(measure_error(&exp, &Precision::Default, &[-3.0, 0.5, 60.0]) < 1e-5);
    let log = Program::compile(
        &create_net([create_layer(1, &[1.0], &[0.0], create_formula(Unary::Log))]),
        &Precision::Default,
    )
    .unwrap();
    let outcome = open_device(&BoardOptions::default(), &log).submit(&[2.0, -1.0]);
    assert!(matches!(outcome, Err(Error::Unfitted { count: 1, .. })), "{outcome:?}");
}

#[test]
fn narrow_rbf_units_keep_their_shape() {
    let centres = Matrix::new(3, 1, vec![-2.0, 0.7, 2.0]).unwrap();
    let net = Rbf::new(centres, vec![3e-4; 3], Matrix::new(1, 3, vec![1.0; 3]).unwrap(), vec![0.0]).unwrap().into();
    assert!(is_multiword(&net));
    let patterns: Vec<f32> = (-80..80).map(|step| 2.0 + step as f32 * 1e-5).collect();
    assert!(measure_error(&net, &Precision::Default, &patterns) < 1e-4);
}

#[test]
fn a_distant_node_does_not_merge_the_others() {
    for distant in [1e3, 1e6, 1e30] {
        let net: Net = Kohonen::new(Matrix::new(5, 1, vec![10.0, 11.0, 12.0, 11.0, distant]).unwrap()).into();
        let mut winners = [9; 4];
        let mut distances = [f32::NAN; 4];
        let mut device = open_device(&BoardOptions::default(), &Program::compile(&net, &Precision::Default).unwrap());
        device.apply(&[12.0, 10.75, 10.5, distant], Results::Winners(&mut winners, Some(&mut distances))).unwrap();
        assert_eq!((winners, distances), ([2, 1, 0, 4], [0.0, 0.25, 0.5, 0.0]));
    }
}
