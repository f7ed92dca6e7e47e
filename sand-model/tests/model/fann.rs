//! FANN files, against FANN's documented functions.

use std::f64::consts::E;

use sand_model::{Model, ModelError};
use sand_net::{Activation, Net};

use crate::{assert_close, assert_refused};

/// A 2-2-1 net whose hidden units have steepnesses of 0.5 and 1, and whose second lacks a connection.
const SPARSE: &str = "FANN_FLO_2.1
num_layers=3
connection_rate=0.800000
network_type=0
layer_sizes=3 3 2
scale_included=0
neurons (num_inputs, activation_function, activation_steepness)=(0, 0, 0.0) (0, 0, 0.0) (0, 0, 0.0) \
(3, 5, 0.5) (2, 5, 1.0) (0, 5, 0.0) (3, 3, 0.5) (0, 3, 0.0)
connections (connected_to_neuron, weight)=(0, 1.0) (1, -2.0) (2, 0.5) (2, -1.0) (1, 0.25) (3, 2.0) (4, 3.0) (5, 0.1)
";

fn import_text(text: &str) -> Result<Model, ModelError> {
    Model::from_bytes(text.as_bytes())
}

/// One input that feeds one output with the weight 1.
fn import_single_neuron(function: usize, steepness: f64, scaling: &str) -> Result<Model, ModelError> {
    import_text(&format!(
        "FANN_FLO_2.1\nnum_layers=2\nnetwork_type=0\nlayer_sizes=2 2\n{scaling}\n\
         neurons=(0, 0, 0) (0, 0, 0) (2, {function}, {steepness}) (0, 0, 0)\nconnections=(0, 1) (1, 0)"
    ))
}

#[test]
fn sparse_connections_and_each_neurons_steepness_count() {
    let model = import_text(SPARSE).unwrap();
    let sum = 2.0 * 0.75_f64.tanh() + 3.0 * (-0.75_f64).tanh() + 0.1;
    assert_close(&model.evaluate(&[3.0, 1.0]), &[1.0 / (1.0 + (-sum).exp())]);
    let Net::Mlp(mlp) = model.net() else { panic!("a FANN net is an MLP") };
    assert!(mlp.layers().iter().map(|layer| layer.activation()).eq(&[Activation::Tanh, Activation::Sigmoid]));
}

#[test]
fn every_activation_has_its_value() {
    let (sin, cos) = (-1_f64).sin_cos();
    // Between the knots at -1.4722 and -0.5493, the symmetric stepwise function runs from -0.9 to -0.5.
    let stepwise = -0.9 + 0.4 * 0.472_219_5 / 0.922_913_3;
    let at_minus_one = [
        (0, -1.0),
        (1, 0.0),
        (2, -1.0),
        (3, 1.0 / (1.0 + E * E)),
        (4, 0.5 + stepwise / 2.0),
        (5, -1_f64.tanh()),
        (6, stepwise),
        (7, 1.0 / E),
        (8, 2.0 / E - 1.0),
        (10, 0.25),
        (11, -0.5),
        (12, 0.0),
        (13, -1.0),
        (14, sin),
        (15, cos),
        (16, sin / 2.0 + 0.5),
        (17, cos / 2.0 + 0.5),
        (18, 0.0),
        (19, -0.01),
    ];
    for (function, expected) in at_minus_one {
        assert_close(&import_single_neuron(function, 0.5, "").unwrap().evaluate(&[-2.0]), &[expected]);
    }
    assert_eq!(import_single_neuron(4, 0.5, "").unwrap().evaluate(&[5.4]), [1.0]);
}

#[test]
fn sums_stop_at_fanns_limit() {
    assert_close(&import_single_neuron(0, 0.5, "").unwrap().evaluate(&[1000.0]), &[300.0]);
    assert_close(&import_single_neuron(5, 100.0, "").unwrap().evaluate(&[1.0]), &[1.5_f64.tanh()]);
}

#[test]
fn inputs_are_scaled_and_outputs_descaled() {
    let scaling = "scale_included=1\nscale_mean_in=10\nscale_deviation_in=2\nscale_new_min_in=0\nscale_factor_in=0.5\n\
                   scale_mean_out=100\nscale_deviation_out=20\nscale_new_min_out=-1\nscale_factor_out=2";
    // ((14 - 10) / 2 + 1) * 0.5 + 0 is 1.5, and ((1.5 + 1) / 2 - 1) * 20 + 100 is 105.
    assert_close(&import_single_neuron(0, 1.0, scaling).unwrap().evaluate(&[14.0]), &[105.0]);
    // An input that was constant in training is not scaled: ((14 + 1) / 2 - 1) * 20 + 100 is 230.
    let constant_input = scaling.replace("deviation_in=2", "deviation_in=0");
    assert_close(&import_single_neuron(0, 1.0, &constant_input).unwrap().evaluate(&[14.0]), &[230.0]);
    assert_refused(
        import_single_neuron(0, 1.0, &scaling.replace("factor_out=2", "factor_out=0")),
        "line 13: value 1 is zero",
    );
}

#[test]
fn format_2_2_with_its_adam_parameters_is_read() {
    let text = SPARSE.replace("2.1\n", "2.2\nadam_beta1=0.900000\nadam_beta2=0.999000\nadam_epsilon=0.00000001\n");
    assert_eq!(import_text(&text).unwrap(), import_text(SPARSE).unwrap());
}

#[test]
fn the_sum_limit_applies_after_an_unbounded_rectifier() {
    // The hidden units reach their limit of 300, and the output's sum 0.5 * 1500.1 is clipped to 300.
    let text =
        SPARSE.replace("(3, 5, 0.5) (2, 5, 1.0)", "(3, 18, 0.5) (2, 18, 0.5)").replace("(3, 3, 0.5)", "(3, 0, 0.5)");
    assert_close(&import_text(&text).unwrap().evaluate(&[1e5, 1e4]), &[300.0]);
}

#[test]
fn line_ends_marks_and_decimal_commas_change_nothing() {
    let (version, rest) = SPARSE.split_once('\n').unwrap();
    let commas = format!("{version}\n{}", rest.replace('.', ","));
    for text in [SPARSE.replace('\n', " \r\n\r\n"), SPARSE.replace('\n', "\r"), format!("\u{feff}{SPARSE}"), commas] {
        assert_eq!(import_text(&text).unwrap(), import_text(SPARSE).unwrap());
    }
}

#[test]
fn what_cannot_run_is_refused_with_its_line_and_cause() {
    let changes = [
        ("FANN_FLO_2.1", "FANN_FIX_2.0", "line 1: FANN_FIX_2.0 is FANN's fixed-point format; give the float file"),
        ("FANN_FLO_2.1", "FANN_FLO_1.1", "save it again"),
        ("(3, 2.0)", "(0, 2.0)", "line 8: neuron 6 reads neuron 0, which is not in the layer before it"),
        ("(2, 5, 1.0)", "(2, 7, 1.0)", "line 7: layer 1 mixes the activations sigmoid_symmetric and gaussian"),
        ("(3, 3, 0.5)", "(3, 9, 0.5)", "gaussian_stepwise"),
        ("(1, 0.25)", "(1, nan)", "line 8: \"nan\" is not a finite number"),
        ("(3, 3, 0.5)", "(4000000000, 3, 0.5)", "8 connections where 4000000005 are needed"),
        ("=3 3 2", "=3 3000000 2", "line 5: a layer has from 1 to"),
    ];
    for (old, new, expected_text) in changes {
        assert_refused(import_text(&SPARSE.replace(old, new)), expected_text);
    }
    for length in 0..SPARSE.trim_end().len() {
        assert!(import_text(&SPARSE[..length]).is_err(), "cut at {length}");
    }
}
