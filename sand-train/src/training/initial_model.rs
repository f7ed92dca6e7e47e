//! Adapts a saved or imported model to a table for further training, without changing the function that it computes.

use sand_data::{Encoding, InputColumn, LabelIndex, NumericTarget, Preprocessor, Target};
use sand_model::Model;
use sand_net::{Activation, Layer, Matrix, Mlp, Net};

use crate::TrainError;
use crate::class_weights::MAX_LISTED_LABELS;

/// The function `slope * x + intercept`.
#[derive(Clone, Copy)]
struct AffineMap {
    slope: f64,
    intercept: f64,
}

fn report_mismatch(cause: impl std::fmt::Display) -> TrainError {
    TrainError::invalid(format!("the initial model does not match the table: {cause}"))
}

/// Changes `preprocessor`, which was fitted on the table, to the inputs and classes of `model`, and returns the net
/// for it. An MLP is re-expressed for standardised inputs and targets, which the default learning rates assume.
pub(super) fn adapt_model(model: &Model, preprocessor: &mut Preprocessor) -> Result<Net, TrainError> {
    let model_inputs = match model.preprocessor() {
        Some(model_preprocessor) => {
            inherit_notations(model_preprocessor, preprocessor)?;
            model_preprocessor.inputs.clone()
        }
        None => describe_raw_inputs(preprocessor, model)?,
    };
    let fitted_inputs = std::mem::replace(&mut preprocessor.inputs, model_inputs);
    let mut net = model.net().clone();
    match (&mut preprocessor.target, &mut net) {
        (None, _) | (_, Net::Kohonen(_)) => {}
        (Some(Target::Classes { labels, .. }), _) => *labels = order_labels(model, labels)?,
        (Some(Target::Numeric { columns }), net) => adapt_numeric_targets(model, columns, net)?,
    }
    if let Net::Mlp(mlp) = &mut net {
        *mlp = fold_input_maps(mlp, &standardise_inputs(&mut preprocessor.inputs, &fitted_inputs))?;
    }
    Ok(net)
}

/// Rejects a column whose unit differs from the model's, and keeps the model's notation where the table shows none.
fn inherit_notations(model_preprocessor: &Preprocessor, preprocessor: &mut Preprocessor) -> Result<(), TrainError> {
    for (name, model_notation) in &model_preprocessor.notations {
        let notation = preprocessor.notations.entry(name.clone()).or_insert_with(|| model_notation.clone());
        notation.day_first = notation.day_first.or(model_notation.day_first);
        if let Some((unit, model_unit)) = notation.unit.as_ref().zip(model_notation.unit.as_ref())
            && unit != model_unit
        {
            return Err(report_mismatch(format!(
                "it learned {name:?} in {model_unit:?}, and the table has it in {unit:?}"
            )));
        }
    }
    Ok(())
}

/// Describes the inputs of a model without preprocessing, which takes the table's input columns unscaled, in order.
fn describe_raw_inputs(fitted: &Preprocessor, model: &Model) -> Result<Vec<InputColumn>, TrainError> {
    if fitted.inputs.len() != model.input_count() {
        return Err(report_mismatch(format!(
            "it has {} inputs, and the table {}",
            model.input_count(),
            fitted.inputs.len()
        )));
    }
    let mut inputs = fitted.inputs.clone();
    for (index, InputColumn { name, encoding }) in inputs.iter_mut().enumerate() {
        let Encoding::Numeric { fill, offset, scale, .. } = encoding else {
            return Err(report_mismatch(format!("it takes only numbers, and {name:?} holds categories")));
        };
        *fill = model.fills().and_then(|fills| fills[index]).map(f64::from).or(*fill);
        *offset = 0.0;
        *scale = 1.0;
    }
    Ok(inputs)
}

/// Gives the numeric `inputs` their `fitted` scaling. Returns each old feature as a function of the new one.
fn standardise_inputs(inputs: &mut [InputColumn], fitted: &[InputColumn]) -> Vec<AffineMap> {
    let fitted_index = LabelIndex::new(fitted.iter().map(|column| &column.name));
    let mut maps = Vec::new();
    for InputColumn { name, encoding } in inputs {
        match (encoding, fitted_index.find(name).map(|index| &fitted[index].encoding)) {
            (
                Encoding::Numeric { fill, offset, scale, valid_range },
                Some(&Encoding::Numeric {
                    offset: fitted_offset, scale: fitted_scale, valid_range: fitted_range, ..
                }),
            ) => {
                maps.push(AffineMap { slope: fitted_scale / *scale, intercept: (fitted_offset - *offset) / *scale });
                fill.get_or_insert(fitted_offset);
                *valid_range = fitted_range.or(*valid_range);
                *offset = fitted_offset;
                *scale = fitted_scale;
            }
            (encoding, _) => maps.extend(vec![AffineMap { slope: 1.0, intercept: 0.0 }; encoding.width()]),
        }
    }
    maps
}

/// Returns the label of each of the net's classes, which must include all `table_labels`.
fn order_labels(model: &Model, table_labels: &[String]) -> Result<Vec<String>, TrainError> {
    let output_count = model.net().outputs();
    let labels = model.labels().unwrap_or(table_labels);
    if labels.len() != output_count.max(2) {
        return Err(report_mismatch(format!("it has {output_count} outputs, for {} classes", labels.len())));
    }
    let label_index = LabelIndex::new(labels);
    if let Some(label) = table_labels.iter().find(|label| label_index.find(label).is_none()) {
        let listed = &labels[..labels.len().min(MAX_LISTED_LABELS)];
        return Err(report_mismatch(format!("{label:?} is none of its classes {listed:?}")));
    }
    let is_selected_by_its_output = |class: usize| {
        let mut outputs = vec![0.0; output_count];
        outputs[class % output_count] = if output_count == 1 && class == 0 { -1e3 } else { 1e3 };
        model.classify::<f64>(&outputs) == class
    };
    if !(0..labels.len()).all(is_selected_by_its_output) {
        return Err(report_mismatch("its outputs do not correspond to its classes in order"));
    }
    Ok(labels.to_vec())
}

/// Folds the model's head into a linear output layer, or else makes it the scaling of the target `columns`.
fn adapt_numeric_targets(model: &Model, columns: &mut [NumericTarget], net: &mut Net) -> Result<(), TrainError> {
    let head_maps = linearise_head(model, columns.len())?;
    match net {
        Net::Mlp(mlp) if mlp.layers().last().is_some_and(|layer| *layer.activation() == Activation::Identity) => {
            let maps = head_maps.iter().zip(&*columns).map(|(map, column)| AffineMap {
                slope: map.slope / column.scale,
                intercept: (map.intercept - column.offset) / column.scale,
            });
            *mlp = fold_output_maps(mlp, &maps.collect::<Vec<_>>())?;
        }
        _ => {
            for (column, map) in columns.iter_mut().zip(head_maps) {
                column.scale = map.slope;
                column.offset = map.intercept;
            }
        }
    }
    Ok(())
}

/// Returns each of the model's outputs as an affine function of the net's, or an error if the head is not affine.
fn linearise_head(model: &Model, target_count: usize) -> Result<Vec<AffineMap>, TrainError> {
    if model.net().outputs() != target_count || model.output_count() != target_count {
        return Err(report_mismatch(format!(
            "it has {} outputs, for {target_count} numeric targets",
            model.output_count()
        )));
    }
    let apply_head = |net_outputs: &[f64]| {
        let mut outputs = vec![0.0; target_count];
        model.apply_head(net_outputs, &mut outputs);
        outputs
    };
    let pairs = apply_head(&vec![1.0; target_count]).into_iter().zip(apply_head(&vec![0.0; target_count]));
    let maps: Vec<AffineMap> =
        pairs.map(|(at_one, intercept)| AffineMap { slope: at_one - intercept, intercept }).collect();
    let probes: Vec<f64> = (0..target_count).map(|output| -2.5 - output as f64).collect();
    let is_affine = maps.iter().zip(&probes).zip(apply_head(&probes)).all(|((map, probe), actual)| {
        map.slope != 0.0
            && (map.slope * probe + map.intercept - actual).abs() <= 1e-6 * (actual.abs() + map.slope.abs())
    });
    if is_affine { Ok(maps) } else { Err(report_mismatch("its head is not an affine function of its net's outputs")) }
}

fn fold_output_maps(mlp: &Mlp, maps: &[AffineMap]) -> Result<Mlp, TrainError> {
    let mut layers = mlp.layers().to_vec();
    transform_units(&mut layers[mlp.layers().len() - 1], |unit, weights, bias| {
        weights.iter_mut().for_each(|weight| *weight *= maps[unit].slope);
        *bias = *bias * maps[unit].slope + maps[unit].intercept;
    })?;
    let folded = Mlp::new(layers)?;
    Ok(if let Some(standardiser) = mlp.standardiser() {
        folded.with_standardiser(standardiser.clone())?
    } else {
        folded
    })
}

/// Folds `maps`, and then the net's own standardiser, into the first layer.
fn fold_input_maps(mlp: &Mlp, maps: &[AffineMap]) -> Result<Mlp, TrainError> {
    let mut layers = mlp.layers().to_vec();
    transform_units(&mut layers[0], |_, weights, bias| {
        for (input, (weight, map)) in weights.iter_mut().zip(maps).enumerate() {
            let offset = mlp.standardiser().map_or(0.0, |standardiser| f64::from(standardiser.offsets[input]));
            let scale = mlp.standardiser().map_or(1.0, |standardiser| f64::from(standardiser.scales[input]));
            *bias += *weight * (map.intercept - offset) * scale;
            *weight *= map.slope * scale;
        }
    })?;
    Ok(Mlp::new(layers)?)
}

/// Calls `transform` with each unit's index, weights and bias in `f64`, and rounds the results into `layer`.
fn transform_units(layer: &mut Layer, transform: impl Fn(usize, &mut [f64], &mut f64)) -> Result<(), TrainError> {
    let mut weights = Vec::new();
    let mut biases = Vec::new();
    for (unit, (row, &bias)) in layer.weights().iter_rows().zip(layer.biases()).enumerate() {
        let mut row: Vec<f64> = row.iter().map(|&weight| weight.into()).collect();
        let mut bias = f64::from(bias);
        transform(unit, &mut row, &mut bias);
        weights.extend(row.iter().map(|&weight| weight as f32));
        biases.push(bias as f32);
    }
    *layer = Layer::new(Matrix::new(layer.outputs(), layer.inputs(), weights)?, biases, layer.activation().clone())?;
    Ok(())
}
