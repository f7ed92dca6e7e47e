//! Users' own functions in the table.

use sand_driver::{BoardOptions, CompileError, Curve, Error, Precision, Program};
use sand_net::{Activation, Mlp};

use crate::nets::{create_layer, open_device};

type Function = fn(f64) -> f64;

fn apply(function: Function, precision: &Precision, arguments: &[f32]) -> Result<Vec<f32>, Error> {
    // As a C caller's function is, in single floats.
    let curve = Curve::fit("f", |z| (function((z as f32).into()) as f32).into(), precision)?;
    let mlp = Mlp::new(vec![create_layer(1, &[1.0], &[0.0], Activation::Identity)]).unwrap();
    let mut results = vec![0.0; arguments.len()];
    open_device(&BoardOptions::default(), &Program::with_curves(&mlp, &[&curve], precision)?)
        .apply(arguments, &mut results)?;
    Ok(results)
}

fn assert_follows(name: &str, function: Function, arguments: &[f32], bound: f64) {
    for precision in [Precision::Default, Precision::Full] {
        let results = apply(function, &precision, arguments).unwrap_or_else(|error| panic!("{name}: {error}"));
        for (&z, actual) in arguments.iter().zip(results) {
            let expected = function(z.into());
            assert!(
                (f64::from(actual) - expected).abs() <= bound * expected.abs().max(1.0),
                "{name}({z}) = {actual}, not {expected}"
            );
        }
    }
}

fn sweep(limit: f32) -> Vec<f32> {
    (-2000..2000).map(|step| limit * (step as f32 + 0.37) / 2000.0).collect()
}

#[test]
fn common_functions_are_followed_everywhere() {
    let functions: [(&str, Function); 16] = [
        ("leaky", |z| z.max(0.01 * z)),
        ("steep ramp", |z| 3.0 * z.abs()),
        ("shifted line", |z| 2.0 * z + 5.0),
        ("constant", |_| 0.75),
        ("zero", |_| 0.0),
        ("elu", |z| if z > 0.0 { z } else { z.exp_m1() }),
        ("selu", |z| 1.0507 * if z > 0.0 { z } else { 1.6733 * z.exp_m1() }),
        ("gelu", |z| 0.5 * z * (1.0 + libm::erf(z / 2f64.sqrt()))),
        ("silu", |z| z / (1.0 + (-z).exp())),
        ("softplus", |z| z.max(0.0) + (-z.abs()).exp().ln_1p()),
        ("mish", |z| z * (z.max(0.0) + (-z.abs()).exp().ln_1p()).tanh()),
        ("softsign", |z| z / (1.0 + z.abs())),
        ("relu6", |z| z.clamp(0.0, 6.0)),
        ("odd clip", |z| z.clamp(-0.3, 1.7)),
        ("step", |z| f64::from(z > 0.0)),
        ("bell", |z| (-z * z).exp()),
    ];
    let arguments = [sweep(1.0), sweep(20.0), vec![-3e4, 3e4, 1e20]].concat();
    for (name, function) in functions {
        assert_follows(name, function, &arguments, 7e-4);
    }
}

#[test]
fn a_function_of_any_width_and_height_keeps_its_shape() {
    assert_follows("steep", |z| (1000.0 * z).tanh(), &sweep(0.01), 5e-4);
    assert_follows("wide", |z| (z / 1000.0).tanh(), &sweep(1e4), 5e-4);
    assert_follows("tall", |z| 100.0 * z.tanh(), &sweep(4.0), 5e-4);
    let tiny = apply(|z| 1e-9 * z.tanh(), &Precision::Default, &[0.5]).unwrap()[0];
    assert!((tiny / 1e-9 - 0.5f32.tanh()).abs() < 5e-4);
}

#[test]
fn a_jump_at_zero_has_its_own_value_there() {
    let arguments = [-1e-3, 0.0, 1e-3, 5.0];
    assert_follows("above", |z| f64::from(z > 0.0), &arguments, 1e-4);
    assert_follows("from", |z| f64::from(z >= 0.0), &arguments, 1e-4);
    assert_follows("sign", |z| f64::from(z > 0.0) - f64::from(z < 0.0), &arguments, 1e-4);
}

#[test]
fn a_small_jump_costs_no_more_than_its_size() {
    assert_follows("jump", |z| if z < -2.647 { 0.0 } else { (0.005 + (z + 2.647) / 8.0).min(1.0) }, &sweep(8.0), 6e-3);
}

#[test]
fn beyond_the_fitted_region_a_call_fails_and_says_where() {
    let cases: [(&str, Function, f32, f32); 3] =
        [("exp", f64::exp, 9.0, 30.0), ("sin", f64::sin, 30.0, 1e4), ("square", |z| z * z, 100.0, 1e3)];
    for (name, function, inside, outside) in cases {
        assert_follows(name, function, &sweep(inside), 3e-3);
        let message = apply(function, &Precision::Default, &[0.0, outside]).unwrap_err().to_string();
        assert!(message.contains("1 of the net's sums") && message.contains("up to"), "{message}");
    }
    assert!(matches!(apply(f64::ln, &Precision::Default, &[-1.0]), Err(Error::Unfitted { .. })));
    assert!(matches!(
        apply(|_| f64::NAN, &Precision::Default, &[0.0]),
        Err(Error::Compile(CompileError::Unfittable(_)))
    ));
}
