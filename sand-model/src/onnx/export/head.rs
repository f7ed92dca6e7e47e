//! Exports a model's head and decision as the graph outputs `output` and `label`.

use super::builder::GraphBuilder;
use super::features::needs_double;
use super::nets::add_activation;
use crate::onnx::proto::{Attribute, data_type};
use crate::{Column, Decision, Model, Norm, Rule, Stage};

/// Adds the graph output `output`. It is `double` if the head ends in an offset that would cost `float` its digits.
pub(super) fn add_numeric_output(builder: &mut GraphBuilder, model: &Model, net_outputs: &str) {
    let has_large_offset = |column: &Column| column.scale != 0.0 && needs_double(column.offset, column.scale);
    match model.head().stages() {
        [stages @ .., Stage::Columns(columns)] if columns.iter().any(has_large_offset) => {
            let value = add_stages(builder, stages, net_outputs);
            let value = add_columns_in_double(builder, columns, &value);
            builder.add_output("output", &value, data_type::DOUBLE, Some(model.output_count()));
        }
        stages => {
            let value = add_stages(builder, stages, net_outputs);
            builder.add_output("output", &value, data_type::FLOAT, Some(model.output_count()));
        }
    }
}

fn add_stages(builder: &mut GraphBuilder, stages: &[Stage], value: &str) -> String {
    stages.iter().fold(value.into(), |value, stage| match stage {
        Stage::Softmax => builder.add_node("Softmax", &[&value]),
        Stage::LogSoftmax => builder.add_node("LogSoftmax", &[&value]),
        Stage::Normalise(Norm::L1) => {
            builder.add_node_with("LpNormalization", &[&value], [Attribute::from_int("p", 1)])
        }
        Stage::Normalise(Norm::L2) => {
            builder.add_node_with("LpNormalization", &[&value], [Attribute::from_int("p", 2)])
        }
        Stage::Normalise(Norm::Sum) => {
            let sum = add_norm(builder, Norm::Sum, &value);
            builder.add_node("Div", &[&value, &sum])
        }
        // Unlike a division, this leaves a row of zeros unchanged.
        Stage::Normalise(Norm::Max) => {
            builder.add_node_with("Normalizer", &[&value], [Attribute::from_string("norm", "MAX")])
        }
        Stage::NormaliseOrUniform { norm, width } => {
            let norm = add_norm(builder, *norm, &value);
            let is_zero = builder.add_float_operation("Equal", &norm, &[0.0]);
            let is_zero = builder.add_cast(&is_zero, data_type::FLOAT);
            let dividend = builder.add_node("Add", &[&value, &is_zero]);
            let fallback_divisor = builder.add_float_operation("Mul", &is_zero, &[*width as f32]);
            let divisor = builder.add_node("Add", &[&norm, &fallback_divisor]);
            builder.add_node("Div", &[&dividend, &divisor])
        }
        Stage::SubtractLargest => {
            let maximum = add_norm(builder, Norm::Max, &value);
            builder.add_node("Sub", &[&value, &maximum])
        }
        Stage::Function(function) => add_activation(builder, function, value),
        Stage::Columns(columns) => {
            let value = select_sources(builder, columns, &value);
            let scales: Vec<f32> = columns.iter().map(|column| column.scale as f32).collect();
            let offsets: Vec<f32> = columns.iter().map(|column| column.offset as f32).collect();
            let value = builder.add_float_operation("Mul", &value, &scales);
            builder.add_float_operation("Add", &value, &offsets)
        }
    })
}

fn add_norm(builder: &mut GraphBuilder, norm: Norm, value: &str) -> String {
    let operator = match norm {
        Norm::Sum => "ReduceSum",
        Norm::L1 => "ReduceL1",
        Norm::L2 => "ReduceL2",
        Norm::Max => "ReduceMax",
    };
    builder.add_reduction(operator, value, 1)
}

fn select_sources(builder: &mut GraphBuilder, columns: &[Column], value: &str) -> String {
    builder.select_columns(value, &columns.iter().map(|column| column.source as i64).collect::<Vec<_>>())
}

fn add_columns_in_double(builder: &mut GraphBuilder, columns: &[Column], value: &str) -> String {
    let value = select_sources(builder, columns, value);
    let value = builder.add_cast(&value, data_type::DOUBLE);
    let value =
        builder.add_double_operation("Mul", &value, &columns.iter().map(|column| column.scale).collect::<Vec<_>>());
    builder.add_double_operation("Add", &value, &columns.iter().map(|column| column.offset).collect::<Vec<_>>())
}

/// Adds the nodes that compute each row's class index.
fn add_class_index(builder: &mut GraphBuilder, decision: &Decision, net_outputs: &str) -> String {
    let scores = add_stages(builder, decision.get_deciding_stages(), net_outputs);
    match &decision.rule {
        Rule::Largest => builder.add_node_with(
            "ArgMax",
            &[&scores],
            [Attribute::from_int("axis", 1), Attribute::from_int("keepdims", 0)],
        ),
        Rule::Above(threshold) => {
            // Rounded down, the threshold has the same `f32` values above it.
            let nearest = *threshold as f32;
            let threshold = if f64::from(nearest) > *threshold { nearest.next_down() } else { nearest };
            let is_above = builder.add_float_operation("Greater", &scores, &[threshold]);
            convert_to_indices(builder, &is_above)
        }
        Rule::ByNode(classes) => {
            let winners = builder.select_columns(&scores, &[0]);
            let winners = convert_to_indices(builder, &winners);
            let classes = builder.add_integers(&classes.iter().map(|&class| class as i64).collect::<Vec<_>>());
            builder.add_node("Gather", &[&classes, &winners])
        }
    }
}

/// Converts a column of integral values to an `int64` vector.
fn convert_to_indices(builder: &mut GraphBuilder, column: &str) -> String {
    let column = builder.add_cast(column, data_type::INT64);
    let vector_shape = builder.add_integers(&[-1]);
    builder.add_node("Reshape", &[&column, &vector_shape])
}

/// Adds the graph output `label`: `int64` if every label is an integer, as in scikit-learn's exports, and else text.
pub(super) fn add_label_output(builder: &mut GraphBuilder, decision: &Decision, labels: &[String], net_outputs: &str) {
    let class_index = add_class_index(builder, decision, net_outputs);
    // The importer holds numbers as `f64`, so a larger integer would not survive a round trip.
    let is_exact = |integer: &i64| integer.unsigned_abs() < 1 << f64::MANTISSA_DIGITS;
    let parse_integer =
        |label: &String| label.parse().ok().filter(|integer| is_exact(integer) && integer.to_string() == *label);
    let integers: Option<Vec<i64>> = labels.iter().map(parse_integer).collect();
    let table = match &integers {
        Some(integers) => builder.add_integers(integers),
        None => builder.add_strings(labels),
    };
    let label = builder.add_node("Gather", &[&table, &class_index]);
    builder.add_output("label", &label, if integers.is_some() { data_type::INT64 } else { data_type::STRING }, None);
}
