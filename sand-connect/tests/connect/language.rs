//! The semantics of programs, against the expected results in the comments of `tour.connect`.

use sand_connect::{Error, Network, Options, Value};

use crate::{
    assert_close, build_network, compile_predefined, compile_source, dump_state, generate_pattern, to_numbers,
};

pub const TOUR: &str = include_str!("programs/tour.connect");

/// The tour's procedures that have a comment with their result, in their order, with their arguments.
pub fn list_tour_results() -> Vec<(&'static str, Vec<Value>, Vec<f64>)> {
    let lines: Vec<&str> = TOUR.lines().map(str::trim).collect();
    let result = |pair: &[&'static str]| {
        let expected =
            pair[0].strip_prefix("// ")?.split(", ").map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let name = pair[1].split([' ', '(']).nth(1)?;
        Some((name, if name == "delete" { vec![0.into(), true.into()] } else { Vec::new() }, expected))
    };
    lines.windows(2).filter_map(result).collect()
}

/// The tour's procedures that fail, with the line on which they do.
pub fn list_tour_failures() -> Vec<(&'static str, usize)> {
    TOUR.lines().zip(1..).filter_map(|(line, number)| Some((line.split_once("// fails ")?.1, number))).collect()
}

#[test]
fn each_construct_gives_its_expected_result() {
    let mut network = build_network(&compile_source(TOUR), &[3]);
    assert_eq!(list_tour_results().len(), 14);
    for (name, arguments, expected) in list_tour_results() {
        let result = network.call(name, &arguments).unwrap_or_else(|error| panic!("{error}"));
        assert_close(&to_numbers(result), &expected, 0.0, name);
    }
}

#[test]
fn a_run_time_error_names_its_line_and_leaves_the_network_usable() {
    let mut network = build_network(&compile_source(TOUR), &[3]);
    assert_eq!(list_tour_failures().len(), 11);
    for (name, line) in list_tour_failures() {
        assert_eq!(network.call(name, &[]).unwrap_err().diagnostics()[0].line, line, "{name}");
    }
    assert_eq!(network.call("Next", &[]).unwrap(), Some(1.into()));
}

#[test]
fn an_endless_loop_stops_at_the_step_limit() {
    let program = compile_source("network N is\nprocedure Spin is\nwhile true do end; end; end;");
    let mut network = Network::new(&program, &[], &Options { step_limit: 10_000, ..Options::default() }).unwrap();
    let error = network.call("Spin", &[]).unwrap_err();
    assert!(error.diagnostics()[0].line == 3 && error.to_string().contains("10000 steps"), "{error}");
}

#[test]
fn deep_expressions_inside_deep_recursion_do_not_overflow_the_stack() {
    let nested = format!("{}f(x){}", "abs(".repeat(90), ")".repeat(90));
    let program =
        compile_source(&format!("function f : real -> real; f(x) = {nested}; network N is var y : real := f(0); end;"));
    assert!(Network::new(&program, &[], &Options::default()).unwrap_err().to_string().contains("1000 deep"));
}

#[test]
fn sizes_past_the_limits_are_refused() {
    let build =
        |sizes: [i32; 3]| Network::new(&compile_predefined("backprop"), &sizes.map(Value::from), &Options::default());
    assert!(build([2_000_000, 1, 1]).unwrap_err().to_string().contains("2000000 units"));
    assert!(build([100_000, 100_000, 1]).unwrap_err().to_string().contains("connections"));
    assert!(matches!(build([-1, 1, 1]), Err(Error::Request(_))));
}

#[test]
fn random_numbers_follow_their_distributions_and_their_seed() {
    let program = compile_source(
        "network N is var u : vector of real := uniform(2, 4, 40000); var g : vector of real := normal(1, 3, 40000); end;",
    );
    let draw = |seed, name| {
        to_numbers(Network::new(&program, &[], &Options { seed, ..Options::default() }).unwrap().get(name).ok())
    };
    for (name, mean, variance) in [("u", 3.0, 1.0 / 3.0), ("g", 1.0, 9.0)] {
        let moment = |power| draw(7, name).iter().map(|x| (x - mean).powi(power)).sum::<f64>() / 40_000.0;
        assert_close(&[moment(1), moment(2)], &[0.0, variance], 0.04, name);
        assert!(draw(7, name) == draw(7, name) && draw(7, name) != draw(8, name));
    }
}

#[test]
fn a_loaded_network_continues_exactly_as_the_saved_one() {
    let program = compile_predefined("backprop");
    let mut first = build_network(&program, &[3, 4, 2]);
    let learn = |network: &mut Network, n| {
        network.call("Learn", &[generate_pattern(3, n).into(), generate_pattern(2, n).into()]).unwrap()
    };
    learn(&mut first, 0);
    let mut second = Network::load(&program, &first.save(), &Options::default()).unwrap();
    for network in [&mut first, &mut second] {
        learn(network, 1);
    }
    assert_eq!(dump_state(&program, &mut second), dump_state(&program, &mut first));
}
