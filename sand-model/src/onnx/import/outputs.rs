//! Builds the model from the values of a graph's outputs: one row of numbers, and optionally a class.

use super::trace::Trace;
use super::value::{ClassPrediction, SymbolicTensor, Value};
use crate::chain::{lower_chain, lower_to_stages};
use crate::error::{Result, invalid, require};
use crate::{Decision, Head, Model, Rule};

/// Builds the model for `outputs`, the name and value of each graph output.
pub(super) fn build_model(mut trace: Trace, outputs: Vec<(&str, Value)>) -> Result<Model> {
    let mut numeric_outputs = Vec::new();
    let mut classes = Vec::new();
    let mut zip_map_class = None;
    for (name, value) in outputs {
        match value {
            Value::Class(class) => classes.push(class),
            Value::Symbolic(tensor) => match tensor.to_class_prediction(trace.get_width(&tensor)) {
                Some(class) => classes.push(class),
                None => numeric_outputs.push((name, tensor)),
            },
            Value::LabelledScores(scores, labels) => {
                numeric_outputs.push((name, scores.clone()));
                zip_map_class = Some(ClassPrediction { scores, rule: Rule::Largest, labels });
            }
            Value::Constant(_) => trace.notes.push(format!("the output {name:?} is a constant and is left out")),
            Value::Reduction(_) | Value::OperandPlusReduction(_) | Value::NanMask(_) => {
                return Err(invalid!("the output {name:?}: {}", value.to_unsupported_error()));
            }
        }
    }
    require!(classes.len() <= 1, "the graph predicts {} classes for each row, and a model has one", classes.len());
    let class = classes.pop().or(zip_map_class);
    let output = match &class {
        Some(class) if numeric_outputs.is_empty() => class.scores.clone(),
        _ => merge_outputs(&mut trace, &numeric_outputs)?,
    };

    let output_path = materialize_path(&mut trace, &output)?;
    let class_path = class.as_ref().map(|class| materialize_path(&mut trace, &class.scores)).transpose()?;
    // The board runs the common prefix of the two paths.
    let prefix_length = match &class_path {
        Some(class_path) => output_path.iter().zip(class_path).take_while(|(a, b)| a == b).count(),
        None => output_path.len(),
    };
    let lowered = lower_chain(trace.fills.len(), &trace.get_chain(&output_path[..prefix_length]), &trace.budget)?;
    let prefix_width = Head::new(lowered.stages.clone()).count_outputs(lowered.mlp.outputs());
    let build_head = |path: &[usize]| -> Result<Head> {
        let suffix_stages = lower_to_stages(prefix_width, &trace.get_chain(&path[prefix_length..]), &trace.budget)?;
        Ok(Head::new([lowered.stages.clone(), suffix_stages].concat()))
    };

    let mut model = Model::new(lowered.mlp).with_head(build_head(&output_path)?)?;
    if let Some((ClassPrediction { rule, labels, .. }, class_path)) = class.zip(class_path) {
        model = model.with_decision(Decision { scores: build_head(&class_path)?, rule }, Some(labels.to_vec()))?;
    }
    if trace.fills.iter().any(Option::is_some) {
        model = model.with_fills(trace.fills)?;
    }
    Ok(model.with_notes(trace.notes))
}

/// Returns the trace entries that compute `tensor` from the model's input.
fn materialize_path(trace: &mut Trace, tensor: &SymbolicTensor) -> Result<Vec<usize>> {
    let entry = trace.materialize_term(tensor)?;
    trace.budget.charge(entry)?;
    Ok(trace.get_path(entry))
}

/// Concatenates `outputs` or, if all others are intermediate results or thresholds of one output, returns that one.
fn merge_outputs(trace: &mut Trace, outputs: &[(&str, SymbolicTensor)]) -> Result<SymbolicTensor> {
    let names: Vec<&str> = outputs.iter().map(|(name, _)| *name).collect();
    match outputs {
        [] => return Err(invalid!("the graph has no output that depends on its input")),
        [(_, only)] => return Ok(only.clone()),
        _ => {}
    }
    if let Ok(concatenated) = trace.concatenate_rows(&outputs.iter().map(|(_, tensor)| tensor).collect::<Vec<_>>()) {
        trace.notes.push(format!("the outputs {names:?} are given side by side"));
        return Ok(concatenated);
    }
    let mut paths = Vec::new();
    for (name, tensor) in outputs.iter().filter(|(_, tensor)| !tensor.is_comparison()) {
        paths.push((materialize_path(trace, tensor)?, name, tensor));
    }
    let longest = paths.iter().max_by_key(|(path, ..)| path.len());
    let (_, name, tensor) = longest
        .filter(|(longest_path, ..)| paths.iter().all(|(path, ..)| longest_path.starts_with(path)))
        .ok_or_else(|| {
            invalid!(
                "the outputs {names:?} end in different layers, and the board runs one chain; export them one by one"
            )
        })?;
    trace.notes.push(format!("of the outputs {names:?}, only {name:?} is given"));
    Ok((*tensor).clone())
}
