//! The language, its back ends and its simulators, from outside.

mod board;
mod compiled;
mod diagnostics;
mod generated;
mod interface;
mod language;
mod reference_rules;
mod saved_states;
mod simulators;

use sand_connect::{Network, Options, Program, Source, Value};

#[track_caller]
fn compile_source(text: &str) -> Program {
    Program::compile(Source::new("test.connect", text)).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn build_network(program: &Program, sizes: &[i32]) -> Network {
    let arguments: Vec<Value> = sizes.iter().map(|&size| size.into()).collect();
    Network::new(program, &arguments, &Options::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn compile_predefined(name: &str) -> Program {
    compile_source(sand_connect::Predefined::find(name).unwrap().source)
}

fn to_numbers(value: Option<Value>) -> Vec<f64> {
    match value {
        None => Vec::new(),
        Some(Value::Number(number)) => vec![number],
        Some(Value::Bool(flag)) => vec![flag.into()],
        Some(Value::Vector(elements)) => elements,
    }
}

/// A fixed pattern with elements between -1 and 1.
fn generate_pattern(length: usize, number: usize) -> Vec<f64> {
    (0..length).map(|index| ((number * 31 + index * 17 + 1) as f64).powf(1.3).sin()).collect()
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64], tolerance: f64, context: &str) {
    let is_close =
        |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan()) || (a - b).abs() <= tolerance * b.abs().max(1.0);
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(is_close),
        "{actual:?}\nis not\n{expected:?}\n{context}"
    );
}

/// Every variable of the network and every member of its units, end to end.
fn dump_state(program: &Program, network: &mut Network) -> Vec<f64> {
    let outline = program.outline();
    let mut values: Vec<f64> =
        outline.variables.iter().flat_map(|variable| to_numbers(network.get(&variable.name).ok())).collect();
    for member in outline.layers.iter().flat_map(|layer| &layer.members) {
        values.extend(network.array(&member.name).unwrap().values);
    }
    values
}
