//! Imports the `ai.onnx.ml` operators that scikit-learn's exporter writes around and in place of dense layers.

use std::collections::HashMap;
use std::rc::Rc;

use sand_net::{Activation, Binary};

use super::arithmetic::apply_binary;
use super::batch::BatchLayout;
use super::element_type::ElementType;
use super::layers::{WeightOrder, apply_weights};
use super::node::Node;
use super::reductions::{apply_stage, check_spans_row};
use super::tensor::{Tensor, broadcast_shapes};
use super::tensor_reader::TensorReader;
use super::trace::{ROOT_ENTRY, Trace};
use super::value::{ClassPrediction, SymbolicTensor, Value};
use crate::chain::{Operation, Scaling, SparseAffine};
use crate::error::{Result, invalid, require, require_shape};
use crate::{Norm, Rule, Stage};

/// Returns `function(value, list)` for the list attribute `name`, or `value` if the node lacks it.
fn apply_list_attribute(trace: &mut Trace, node: &Node, value: Value, function: Binary, name: &str) -> Result<Value> {
    match node.get_list(name) {
        Some(list) => apply_binary(trace, function, &value, &Value::Constant(list)),
        None => Ok(value),
    }
}

pub(super) fn import_scaler(trace: &mut Trace, node: &Node) -> Result<Value> {
    let input = node.get_operand(0)?.clone().with_element_type(ElementType::Float);
    let centred = apply_list_attribute(trace, node, input, Binary::Sub, "offset")?;
    apply_list_attribute(trace, node, centred, Binary::Mul, "scale")
}

/// Returns the node's operand as floats. Its last axis must span a row.
fn get_features(trace: &Trace, node: &Node) -> Result<SymbolicTensor> {
    let tensor = node.get_operand(0)?.as_symbolic()?;
    check_spans_row(trace, tensor, tensor.shape.len().saturating_sub(1)..tensor.shape.len())?;
    Ok(SymbolicTensor { element_type: ElementType::Float, ..tensor.clone() })
}

pub(super) fn import_normalizer(trace: &mut Trace, node: &Node) -> Result<Value> {
    let norm = match node.get_string("norm").unwrap_or("MAX") {
        "MAX" => Norm::Max,
        "L1" => Norm::L1,
        "L2" => Norm::L2,
        other => return Err(invalid!("the attribute norm is {other:?}; expected MAX, L1 or L2")),
    };
    apply_stage(trace, &get_features(trace, node)?, Stage::Normalise(norm))
}

pub(super) fn import_imputer(trace: &mut Trace, node: &Node) -> Result<Value> {
    require!(
        node.get_float("replaced_value_float", 0.0).is_nan(),
        "it is supported only if replaced_value_float is NaN"
    );
    record_fills(trace, &get_features(trace, node)?, &node.get_required_list("imputed_value_floats")?.values)
}

/// Imports an imputer that is written as `Where(IsNaN(x), fills, x)`.
pub(super) fn import_where_nan(trace: &mut Trace, node: &Node) -> Result<Value> {
    let tensor = node.get_operand(2)?.as_symbolic()?;
    require!(
        matches!(node.get_operand(0)?, Value::NanMask(tested) if tested == tensor),
        "it fills a different tensor from the one that IsNaN tests"
    );
    let fills = node.get_operand(1)?;
    require_shape!(
        broadcast_shapes(&tensor.shape, fills.get_shape()?)? == tensor.shape,
        "its fill values have a larger shape than the tensor that it fills"
    );
    let fills = trace.broadcast_value(fills, &tensor.shape)?;
    // Rows are compared by their bits, because a fill value may be NaN.
    let fill_bits: Vec<u64> = fills.as_constant()?.values.iter().map(|fill| fill.to_bits()).collect();
    let fills: Vec<f64> = tensor.layout.extract_common_row(&fill_bits)?.into_iter().map(f64::from_bits).collect();
    record_fills(trace, tensor, &fills)
}

/// Records, for each model input that `tensor` is made from, the value that replaces NaN.
fn record_fills(trace: &mut Trace, tensor: &SymbolicTensor, fills: &[f64]) -> Result<Value> {
    let entry = trace.materialize_term(tensor)?;
    let (source_entry, affine) = trace.collapse_affine_entries(entry)?;
    let width = affine.get_width();
    require!(fills.len() == 1 || fills.len() == width, "it has {} fill values for {width} inputs", fills.len());
    for (combination, fill) in affine.0.iter().zip(fills.iter().cycle()) {
        let (ROOT_ENTRY, &[(input, scale)]) = (source_entry, &combination.terms[..]) else {
            return Err(invalid!("it is supported only on the model's inputs"));
        };
        let fill = Some(((fill - combination.shift) / scale) as f32).filter(|fill| fill.is_finite());
        let previous_fill = trace.fills[input];
        require!(previous_fill.is_none() || previous_fill == fill, "input {} has two different fill values", input + 1);
        trace.fills[input] = fill;
    }
    Ok(Value::Symbolic(tensor.clone()))
}

fn compute_linear_scores(trace: &mut Trace, node: &Node) -> Result<SymbolicTensor> {
    let features = get_features(trace, node)?;
    let coefficients = node.get_required_list("coefficients")?;
    let coefficient_count = coefficients.values.len();
    let input_count = trace.get_width(&features);
    let unit_count = match node.operator {
        "LinearRegressor" => node.get_int("targets", 1) as usize,
        _ => node.get_list("intercepts").map_or(coefficient_count / input_count, |list| list.values.len()),
    };
    require!(
        unit_count.checked_mul(input_count) == Some(coefficient_count),
        "it has {coefficient_count} coefficients for {input_count} inputs and {unit_count} outputs"
    );
    let features = SymbolicTensor { shape: vec![trace.row_count, input_count], ..features };
    let weights = Tensor { shape: vec![unit_count, input_count], ..coefficients };
    let sums = apply_weights(trace, &features, 1, &weights, WeightOrder::UnitsByInputs)?;
    apply_list_attribute(trace, node, Value::Symbolic(sums), Binary::Add, "intercepts")?.as_symbolic().cloned()
}

fn apply_post_transform(trace: &mut Trace, node: &Node, scores: &SymbolicTensor) -> Result<Value> {
    match node.get_string("post_transform").unwrap_or("NONE") {
        "NONE" => Ok(Value::Symbolic(scores.clone())),
        "SOFTMAX" => apply_stage(trace, scores, Stage::Softmax),
        // On the host, so that the class is selected from scores that have not saturated.
        "LOGISTIC" => apply_stage(trace, scores, Stage::Function(Activation::Sigmoid)),
        other => Err(invalid!("the post_transform {other:?} is not supported")),
    }
}

pub(super) fn import_linear_regressor(trace: &mut Trace, node: &Node) -> Result<Value> {
    let scores = compute_linear_scores(trace, node)?;
    apply_post_transform(trace, node, &scores)
}

fn read_class_labels(trace: &Trace, node: &Node, class_count: usize) -> Result<Rc<[String]>> {
    let list =
        ["classlabels_strings", "classlabels_ints", "classlabels_int64s"].iter().find_map(|name| node.get_list(name));
    let labels = list.ok_or_else(|| invalid!("it has no class labels"))?.to_labels(&trace.budget)?;
    require!(labels.len() == class_count, "it has {} labels for {class_count} scores", labels.len());
    Ok(labels.into())
}

pub(super) fn import_linear_classifier(trace: &mut Trace, node: &Node) -> Result<Vec<Value>> {
    let mut scores = compute_linear_scores(trace, node)?;
    if trace.get_width(&scores) == 1 {
        let signs = SparseAffine::from_scalings([-1.0, 1.0].map(Scaling::from_scale));
        let both_classes = SparseAffine::from_selection([0, 0]).then(&signs, &trace.budget)?;
        let widened = trace.apply_operation(&scores, Operation::Affine(both_classes))?;
        let layout = BatchLayout { row_stride: 2, ..scores.layout };
        scores = SymbolicTensor { shape: vec![trace.row_count, 2], layout, ..widened };
        let note = "LinearClassifier has one score s for two classes; it is read as -s and s, as ONNX's reference does";
        trace.notes.push(note.into());
    }
    let labels = read_class_labels(trace, node, trace.get_width(&scores))?;
    let outputs = apply_post_transform(trace, node, &scores)?;
    Ok(vec![Value::Class(ClassPrediction { scores, rule: Rule::Largest, labels }), outputs])
}

pub(super) fn import_zip_map(trace: &Trace, node: &Node) -> Result<Value> {
    let scores = get_features(trace, node)?;
    let labels = read_class_labels(trace, node, trace.get_width(&scores))?;
    Ok(Value::LabelledScores(scores, labels))
}

/// Reads the `LabelEncoder` attribute that starts with `prefix`: a list or, from ML opset 4, a tensor.
fn read_encoder_attribute(
    trace: &Trace,
    reader: &mut TensorReader,
    node: &Node,
    prefix: &str,
) -> Result<Option<Tensor>> {
    match node.attributes.get(&*format!("{prefix}_tensor")).and_then(|attribute| attribute.t.as_ref()) {
        Some(stored) => reader.read_tensor(stored, &trace.budget).map(Some),
        None => {
            Ok(["strings", "int64s", "floats"].iter().find_map(|suffix| node.get_list(&format!("{prefix}_{suffix}"))))
        }
    }
}

/// Reads the keys and the values of a `LabelEncoder`.
fn read_encoder_table(trace: &Trace, reader: &mut TensorReader, node: &Node) -> Result<(Tensor, Tensor)> {
    // ML opset 1 has one list, and maps indices to its strings or strings to their indices.
    if let Some(strings) = node.get_list("classes_strings") {
        let indices = Tensor { element_type: ElementType::INT64, ..strings.clone() };
        let has_text_input = match node.get_operand(0)? {
            Value::Class(class) => class.labels.iter().any(|label| label.parse::<i64>().is_err()),
            other => matches!(other.as_constant()?.element_type, ElementType::Text(_)),
        };
        return Ok(if has_text_input { (strings, indices) } else { (indices, strings) });
    }
    let keys = read_encoder_attribute(trace, reader, node, "keys")?;
    let values = read_encoder_attribute(trace, reader, node, "values")?;
    let table = keys.zip(values).filter(|(keys, values)| keys.values.len() == values.values.len());
    table.ok_or_else(|| invalid!("it does not have one value for each of its keys"))
}

/// Imports a `LabelEncoder` that renames predicted classes or a constant list of labels.
pub(super) fn import_label_encoder(trace: &Trace, reader: &mut TensorReader, node: &Node) -> Result<Value> {
    let (keys, values) = read_encoder_table(trace, reader, node)?;
    let default =
        read_encoder_attribute(trace, reader, node, "default")?.unwrap_or_else(|| match values.element_type {
            ElementType::Text(_) => {
                Tensor::from_strings(&[node.get_string("default_string").unwrap_or("_Unused").to_owned()])
            }
            ElementType::Float => Tensor::from_scalar(node.get_float("default_float", -0.0), ElementType::Float),
            _ => Tensor::from_scalar(node.get_int("default_int64", -1) as f64, ElementType::INT64),
        });
    let new_labels: HashMap<_, _> =
        keys.to_labels(&trace.budget)?.into_iter().zip(values.to_labels(&trace.budget)?).collect();
    // A default such as NaN is not a valid label, which is an error only if a label maps to it.
    let default = default.to_labels(&trace.budget).unwrap_or_default();
    let rename_label = |label: &String| {
        let new_label = new_labels.get(label).or(default.first());
        let new_label = new_label.ok_or_else(|| invalid!("it has no value for the class {label:?}"))?;
        trace.budget.charge(8 + new_label.len()).map(|_| new_label.clone())
    };
    let rename_labels = |labels: &[String]| labels.iter().map(rename_label).collect::<Result<Vec<_>>>();
    match node.get_operand(0)? {
        Value::Class(class) => {
            Ok(Value::Class(ClassPrediction { labels: rename_labels(&class.labels)?.into(), ..class.clone() }))
        }
        Value::Constant(list) => {
            let strings = Tensor::from_strings(&rename_labels(&list.to_labels(&trace.budget)?)?);
            Ok(Value::Constant(Tensor { shape: list.shape.clone(), ..strings }))
        }
        other => Err(other.to_unsupported_error()),
    }
}
