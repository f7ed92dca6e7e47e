//! Integer arithmetic, rounding and bounds on values that depend on the input.

use sand_model::Model;

use crate::graphs::Graph;
use crate::proto::{TensorProto, data_type};

/// Returns a graph that applies `nodes` to an input of `input_type`, and then an identity matrix to their result `r`.
fn build_graph(input_type: i32, nodes: &[&str]) -> Graph {
    let mut graph = Graph::from_nodes(&[nodes, &["f = Cast r to=1", "y = MatMul f identity"]].concat());
    graph.graph.input.clear();
    graph.with_input("x", input_type, &[0, 2]).with_tensor("identity", &[2, 2], &[1.0, 0.0, 0.0, 1.0])
}

fn build_integers(data_type: i32, values: &[i64]) -> TensorProto {
    TensorProto { dims: vec![values.len() as i64], data_type, int64_data: values.to_vec(), ..Default::default() }
}

/// Checks the imported model, and the model that its export imports as.
#[track_caller]
fn assert_outputs(graph: &Graph, cases: impl IntoIterator<Item = ([f32; 2], [f64; 2])>) {
    let model = graph.import().unwrap();
    let reimported = Model::from_bytes(&model.to_onnx()).unwrap();
    for (pattern, expected) in cases {
        assert_eq!(model.evaluate(&pattern), expected, "{pattern:?}");
        assert_eq!(reimported.evaluate(&pattern), expected, "{pattern:?} after an export");
    }
}

#[test]
fn integer_division_of_an_input_truncates_exactly() {
    for divisors in [[60, 60], [49, -7]] {
        let graph = build_graph(data_type::INT64, &["r = Div x k"])
            .with_initializer("k", build_integers(data_type::INT64, &divisors));
        assert_outputs(&graph, (-500..500).map(|x| ([x as f32; 2], divisors.map(|divisor| (x / divisor) as f64))));
    }
}

#[test]
fn integer_division_of_two_computed_values_truncates() {
    let graph =
        build_graph(data_type::FLOAT, &["i = Cast x to=7", "k = Constant value_int=3", "j = Add i k", "r = Div j i"]);
    assert_outputs(&graph, [([7.5, 2.5], [1.0, 2.0]), ([-2.5, 1.5], [0.0, 4.0])]);
}

#[test]
fn narrow_integers_wrap_around() {
    let cast = build_graph(data_type::FLOAT, &["i = Cast x to=6", "r = Cast i to=3"]);
    assert_outputs(&cast, (-700..700).map(|x| ([x as f32, 2.5], [f64::from(x as i8), 2.0])));
    let difference = build_graph(data_type::UINT8, &["r = Sub x k"])
        .with_initializer("k", build_integers(data_type::UINT8, &[128, 3]));
    assert_outputs(&difference, (0..=255_u8).map(|x| ([x.into(); 2], [128, 3].map(|k| x.wrapping_sub(k).into()))));
}

#[test]
fn mod_takes_the_sign_of_the_divisor_or_with_fmod_of_the_dividend() {
    let build = |node| build_graph(data_type::INT64, &["k = Constant value_int=7", node]);
    assert_outputs(&build("r = Mod x k"), [([-8.0, 21.0], [6.0, 0.0])]);
    assert_outputs(&build("r = Mod x k fmod=1"), [([-8.0, 22.0], [-1.0, 1.0])]);
}

#[test]
fn rounding_a_scaled_float_agrees_with_f32_arithmetic() {
    let inputs = || (-300..300).map(|x| x as f32);
    let quotient = build_graph(data_type::FLOAT, &["q = Div x k", "r = Floor q"]).with_tensor("k", &[2], &[49.0, 60.0]);
    assert_outputs(&quotient, inputs().map(|x| ([x; 2], [49.0, 60.0].map(|k| (x / k).floor().into()))));
    let product = build_graph(data_type::FLOAT, &["p = Mul x k", "r = Ceil p"]).with_tensor("k", &[], &[0.1]);
    assert_outputs(&product, inputs().map(|x| ([x; 2], [(x * 0.1).ceil().into(); 2])));
}

#[test]
fn a_distant_bound_leaves_the_digits_of_its_unit() {
    for distant in [1e9, f32::MAX, f32::INFINITY] {
        let minimum = build_graph(data_type::FLOAT, &["r = Min x k"]).with_tensor("k", &[2], &[5.0, distant]);
        assert_outputs(&minimum, [([7.0, 2.0], [5.0, 2.0]), ([1.0, -0.125], [1.0, -0.125])]);
    }
    let maximum = build_graph(data_type::FLOAT, &["r = Max x k"]).with_tensor("k", &[2], &[5.0, -1000.0]);
    assert_outputs(&maximum, [([7.0, -2000.0], [7.0, -1000.0]), ([1.0, 0.125], [5.0, 0.125])]);
}
