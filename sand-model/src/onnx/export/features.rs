//! Exports a preprocessor as the inputs and first nodes of a graph.

use sand_data::{Encoding, Preprocessor};

use super::builder::GraphBuilder;
use super::category_patterns::build_category_patterns;
use crate::onnx::proto::{Attribute, data_type};

/// The ratio of offset to scale above which `f32` keeps fewer than three digits of a column's spread.
const MAX_FLOAT_OFFSET_RATIO: f64 = 1e4;

/// Adds the text input `name`, and the nodes that encode it with `categories` and the index `fill` for a missing cell.
pub(super) type OneHotBuilder = fn(&mut GraphBuilder, name: &str, categories: &[String], fill: Option<usize>) -> String;

/// The parameters of the numeric columns, with an element for each column.
#[derive(Default)]
struct NumericColumns {
    /// NaN where a column has no fill value.
    fills: Vec<f64>,
    offsets: Vec<f64>,
    scales: Vec<f64>,
    valid_ranges: Vec<Option<[f64; 2]>>,
}

/// Whether values around `offset` with the spread `scale` need the type `double`.
pub(super) fn needs_double(offset: f64, scale: f64) -> bool {
    (offset / scale).abs() > MAX_FLOAT_OFFSET_RATIO
}

/// Adds the graph's inputs, and the nodes that compute the features from them.
pub(super) fn add_features(
    builder: &mut GraphBuilder,
    preprocessor: &Preprocessor,
    add_one_hot: OneHotBuilder,
) -> String {
    let mut numeric = NumericColumns::default();
    for column in &preprocessor.inputs {
        if let Encoding::Numeric { fill, offset, scale, valid_range } = column.encoding {
            numeric.fills.push(fill.unwrap_or(f64::NAN));
            numeric.offsets.push(offset);
            numeric.scales.push(scale);
            numeric.valid_ranges.push(valid_range);
        }
    }
    let mut blocks = Vec::from_iter((!numeric.fills.is_empty()).then(|| add_numeric_features(builder, &numeric)));
    // The numeric block comes first, and `permutation` restores the order of the columns.
    let mut permutation = Vec::new();
    let mut numeric_indices = 0..;
    let mut category_indices = numeric.fills.len() as i64..;
    for column in &preprocessor.inputs {
        match &column.encoding {
            Encoding::Numeric { .. } => permutation.extend(numeric_indices.next()),
            Encoding::Nominal { categories, fill } => {
                blocks.push(add_one_hot(builder, &format!("input_{}", column.name), categories, *fill));
                permutation.extend(category_indices.by_ref().take(categories.len()));
            }
        }
    }
    let features = builder.concatenate_columns(&blocks);
    if permutation.is_sorted() { features } else { builder.select_columns(&features, &permutation) }
}

fn add_numeric_features(builder: &mut GraphBuilder, columns: &NumericColumns) -> String {
    let is_double = columns.offsets.iter().zip(&columns.scales).any(|(&offset, &scale)| needs_double(offset, scale));
    let input =
        builder.add_input("input", if is_double { data_type::DOUBLE } else { data_type::FLOAT }, columns.fills.len());
    let mut value = builder.add_cast(&input, data_type::DOUBLE);
    if columns.valid_ranges.iter().any(Option::is_some) {
        // A bound is rounded as the input is, so that a cell that lies on it stays valid. NaN fails both comparisons.
        let round_bound = |bound: f64| if is_double { bound } else { (bound as f32).into() };
        let ranges = columns.valid_ranges.iter().map(|range| range.unwrap_or([f64::NEG_INFINITY, f64::INFINITY]));
        let lower_bounds: Vec<f64> = ranges.clone().map(|[lower, _]| round_bound(lower)).collect();
        let upper_bounds: Vec<f64> = ranges.map(|[_, upper]| round_bound(upper)).collect();
        let is_above_lower = builder.add_double_operation("GreaterOrEqual", &value, &lower_bounds);
        let is_below_upper = builder.add_double_operation("LessOrEqual", &value, &upper_bounds);
        let is_valid = builder.add_node("And", &[&is_above_lower, &is_below_upper]);
        let fills = builder.add_doubles(&columns.fills);
        value = builder.add_node("Where", &[&is_valid, &value, &fills]);
    } else if columns.fills.iter().any(|fill| !fill.is_nan()) {
        let is_missing = builder.add_node("IsNaN", &[&value]);
        let fills = builder.add_doubles(&columns.fills);
        value = builder.add_node("Where", &[&is_missing, &fills, &value]);
    }
    value = builder.add_double_operation("Sub", &value, &columns.offsets);
    value = builder.add_double_operation("Div", &value, &columns.scales);
    builder.add_cast(&value, data_type::FLOAT)
}

/// The [`OneHotBuilder`] that accepts each category in every spelling that a table may have for it.
pub(super) fn add_one_hot(
    builder: &mut GraphBuilder,
    name: &str,
    categories: &[String],
    fill: Option<usize>,
) -> String {
    let input = builder.add_input(name, data_type::STRING, 1);
    let add_match = |pattern: String| {
        builder.add_node_with("RegexFullMatch", &[&input], [Attribute::from_string("pattern", &pattern)])
    };
    let matches: Vec<String> = build_category_patterns(categories, fill).into_iter().map(add_match).collect();
    let one_hot = builder.concatenate_columns(&matches);
    builder.add_cast(&one_hot, data_type::FLOAT)
}
