//! Exports each kind of net as ONNX nodes.

use sand_net::{Activation, Layer, Matrix, Net, Step};

use super::builder::GraphBuilder;
use crate::onnx::proto::{Attribute, data_type};
use crate::onnx::{BINARY_OPERATORS, UNARY_OPERATORS};

/// Adds the nodes that apply `net` to the patterns in `value`.
pub(super) fn add_net(builder: &mut GraphBuilder, net: &Net, mut value: String) -> String {
    match net {
        Net::Mlp(mlp) => {
            if let Some(standardiser) = mlp.standardiser() {
                value = builder.add_float_operation("Sub", &value, &standardiser.offsets);
                value = builder.add_float_operation("Mul", &value, &standardiser.scales);
            }
            mlp.layers().iter().fold(value, |value, layer| add_layer(builder, layer, &value))
        }
        Net::Rbf(rbf) => {
            let squared_distances = add_squared_distances(builder, rbf.centres(), &value);
            let divisors: Vec<f64> = rbf.widths().iter().map(|&width| -f64::from(width).powi(2)).collect();
            let exponents = builder.add_double_operation("Div", &squared_distances, &divisors);
            let exponents = builder.add_cast(&exponents, data_type::FLOAT);
            let hidden = builder.add_node("Exp", &[&exponents]);
            add_layer(builder, rbf.output(), &hidden)
        }
        Net::Kohonen(map) => {
            let squared_distances = add_squared_distances(builder, map.centres(), &value);
            let winner = builder.add_node_with("ArgMin", &[&squared_distances], [Attribute::from_int("axis", 1)]);
            let minimum = builder.add_reduction("ReduceMin", &squared_distances, 1);
            let distance = builder.add_node("Sqrt", &[&minimum]);
            let columns = [winner, distance].map(|column| builder.add_cast(&column, data_type::FLOAT));
            builder.concatenate_columns(&columns)
        }
    }
}

fn add_matrix(builder: &mut GraphBuilder, matrix: &Matrix) -> String {
    builder.add_floats(&[matrix.rows(), matrix.columns()], matrix.values())
}

fn add_layer(builder: &mut GraphBuilder, layer: &Layer, value: &str) -> String {
    let weights = add_matrix(builder, layer.weights());
    let biases = builder.add_floats(&[layer.outputs()], layer.biases());
    let sums = builder.add_node_with("Gemm", &[value, &weights, &biases], [Attribute::from_int("transB", 1)]);
    add_activation(builder, layer.activation(), sums)
}

/// Adds `‖x‖² - 2 x·c + ‖c‖²`, which needs no tensor of all differences. It is computed in `double` and relative to the
/// first centre, so that the cancellation loses no significant digits.
fn add_squared_distances(builder: &mut GraphBuilder, centres: &Matrix, value: &str) -> String {
    let origin = builder.add_floats(&[centres.columns()], &centres.values()[..centres.columns()]);
    let origin = builder.add_cast(&origin, data_type::DOUBLE);
    let [patterns, centres] = [value.to_owned(), add_matrix(builder, centres)].map(|points| {
        let points = builder.add_cast(&points, data_type::DOUBLE);
        builder.add_node("Sub", &[&points, &origin])
    });
    let centres = builder.add_node("Transpose", &[&centres]);
    let pattern_squares = builder.add_reduction("ReduceSumSquare", &patterns, 1);
    let centre_squares = builder.add_reduction("ReduceSumSquare", &centres, 0);
    let products = builder.add_node("MatMul", &[&patterns, &centres]);
    let squares = builder.add_node("Add", &[&pattern_squares, &centre_squares]);
    let doubled_products = builder.add_node("Add", &[&products, &products]);
    let squared_distances = builder.add_node("Sub", &[&squares, &doubled_products]);
    // Rounding can make a zero slightly negative.
    builder.add_node("Abs", &[&squared_distances])
}

fn find_operator<T: PartialEq>(table: &[(&'static str, T)], function: T) -> &'static str {
    table.iter().find(|(_, known)| *known == function).expect("the tables list every function").0
}

pub(super) fn add_activation(builder: &mut GraphBuilder, activation: &Activation, value: String) -> String {
    let formula = match activation {
        Activation::Identity => return value,
        Activation::Relu => return builder.add_node("Relu", &[&value]),
        Activation::Sigmoid => return builder.add_node("Sigmoid", &[&value]),
        Activation::Tanh => return builder.add_node("Tanh", &[&value]),
        Activation::Formula(formula) => formula,
    };
    let mut names: Vec<String> = Vec::new();
    for step in formula.steps() {
        names.push(match *step {
            Step::Input => value.clone(),
            Step::Constant(constant) => builder.add_floats(&[], &[constant as f32]),
            Step::Unary(function, a) => builder.add_node(find_operator(&UNARY_OPERATORS, function), &[&names[a]]),
            Step::Binary(function, a, b) => {
                let result = builder.add_node(find_operator(&BINARY_OPERATORS, function), &[&names[a], &names[b]]);
                if function.is_comparison() { builder.add_cast(&result, data_type::FLOAT) } else { result }
            }
            Step::Select(condition, a, b) => {
                let condition = builder.add_cast(&names[condition], data_type::BOOL);
                builder.add_node("Where", &[&condition, &names[a], &names[b]])
            }
        });
    }
    names.pop().unwrap_or(value)
}
