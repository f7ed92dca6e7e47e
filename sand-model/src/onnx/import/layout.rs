//! Imports the operators that reshape, select and concatenate elements without computing new ones.

use super::element_type::ElementType;
use super::node::Node;
use super::reductions::broadcast_reduction;
use super::tensor::{Tensor, TensorView, broadcast_shapes, count_elements, resolve_index, to_shape};
use super::trace::Trace;
use super::value::{ClassPrediction, SymbolicTensor, Value};
use crate::error::{Result, invalid, require, require_shape};

/// Imports `Reshape`, `Flatten`, `Squeeze` or `Unsqueeze`.
pub(super) fn import_reshape(trace: &Trace, node: &Node) -> Result<Value> {
    let value = node.get_operand(0)?;
    // A class prediction is one value a row in any shape.
    let Ok(old_shape) = value.get_shape() else { return Ok(value.clone()) };
    let rank = old_shape.len();
    let shape = match node.operator {
        "Reshape" => {
            let mut sizes = node.get_required_integers("shape", 1)?;
            if !matches!(value, Value::Constant(_))
                && let Some(size) = sizes.first_mut()
                && trace.substituted_row_count == Some(*size as usize)
            {
                *size = trace.row_count as i64;
            }
            resolve_reshape_sizes(&sizes, old_shape, node.get_int("allowzero", 0) != 0)?
        }
        "Flatten" => {
            let axis = if node.get_int("axis", 1) == rank as i64 { rank } else { node.get_axis(1, rank)? };
            vec![count_elements(&old_shape[..axis])?, count_elements(&old_shape[axis..])?]
        }
        "Squeeze" => match node.get_integers("axes", 1)? {
            None => old_shape.iter().copied().filter(|&size| size != 1).collect(),
            Some(axes) => {
                let axes = resolve_indices(&axes, rank)?;
                (0..rank).filter(|axis| !axes.contains(axis)).map(|axis| old_shape[axis]).collect()
            }
        },
        _ => {
            let axes = node.get_required_integers("axes", 1)?;
            let mut sizes = vec![None; rank + axes.len()];
            resolve_indices(&axes, sizes.len())?.into_iter().for_each(|axis| sizes[axis] = Some(1));
            let mut old_sizes = old_shape.iter().copied();
            sizes.into_iter().filter_map(|size| size.or_else(|| old_sizes.next())).collect()
        }
    };
    require_shape!(
        count_elements(&shape)? == count_elements(old_shape)?,
        "a tensor of shape {old_shape:?} cannot take the shape {shape:?}"
    );
    Ok(value.with_shape(shape))
}

fn resolve_indices(indices: &[i64], count: usize) -> Result<Vec<usize>> {
    indices.iter().map(|&index| resolve_index(index, count)).collect()
}

/// Resolves the `sizes` operand of `Reshape`, in which 0 copies a size of `old_shape` and -1 is inferred.
fn resolve_reshape_sizes(sizes: &[i64], old_shape: &[usize], allows_zero: bool) -> Result<Vec<usize>> {
    let known_sizes = sizes.iter().enumerate().map(|(axis, &size)| match size {
        0 if !allows_zero => old_shape.get(axis).map_or(0, |&size| size as i64),
        -1 => 1,
        size => size,
    });
    let mut shape = to_shape(&known_sizes.collect::<Vec<_>>())?;
    if let Some(axis) = sizes.iter().position(|&size| size == -1) {
        shape[axis] = count_elements(old_shape)? / count_elements(&shape)?.max(1);
    }
    Ok(shape)
}

fn gather_view(trace: &mut Trace, value: &Value, view: &TensorView, shape: Vec<usize>) -> Result<Value> {
    let indices = view.list_indices(&trace.budget)?;
    trace.gather_elements(value, &indices, shape)
}

/// Returns `value` with its axes in the order `permutation`, or reversed if that is `None`.
pub(super) fn transpose_value(trace: &mut Trace, value: &Value, permutation: Option<Vec<i64>>) -> Result<Value> {
    let source = TensorView::new(value.get_shape()?, &trace.budget)?;
    let rank = source.0.len();
    let axes = permutation.map_or_else(|| Ok((0..rank).rev().collect()), |axes| resolve_indices(&axes, rank))?;
    require!(
        axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis)),
        "`perm` is not a permutation of the axes"
    );
    let view = TensorView(axes.iter().map(|&axis| source.0[axis].clone()).collect());
    gather_view(trace, value, &view, view.get_shape())
}

pub(super) fn import_expand(trace: &mut Trace, node: &Node) -> Result<Value> {
    let value = node.get_operand(0)?;
    let shape = broadcast_shapes(value.get_shape()?, &to_shape(&node.get_required_integers("shape", 1)?)?)?;
    match value {
        Value::Reduction(reduction) => broadcast_reduction(trace, reduction, shape).map(Value::Reduction),
        _ => trace.broadcast_value(value, &shape),
    }
}

/// Imports `Gather`, or `ArrayFeatureExtractor`, which gathers along the last axis.
pub(super) fn import_gather(trace: &mut Trace, node: &Node) -> Result<Value> {
    let data = node.get_operand(0)?;
    let indices = node.get_operand(1)?;
    let class = match indices {
        Value::Class(class) => Some(class.clone()),
        Value::Symbolic(tensor) => tensor.to_class_prediction(trace.get_width(tensor)),
        _ => None,
    };
    if let Some(class) = class {
        return look_up_labels(trace, data.as_constant()?, class);
    }
    let data_shape = data.get_shape()?;
    let indices = indices.as_constant()?;
    let is_gather = node.operator == "Gather";
    let axis = if is_gather { node.get_axis(0, data_shape.len())? } else { resolve_index(-1, data_shape.len())? };
    let shape = if is_gather {
        [&data_shape[..axis], &indices.shape, &data_shape[axis + 1..]].concat()
    } else {
        [if axis == 0 { &[1] } else { &data_shape[..axis] }, &[indices.values.len()]].concat()
    };
    let mut view = TensorView::new(data_shape, &trace.budget)?;
    view.select_coordinates(axis, resolve_indices(&indices.to_integers(), data_shape[axis])?);
    gather_view(trace, data, &view, shape)
}

fn look_up_labels(trace: &Trace, table: &Tensor, class: ClassPrediction) -> Result<Value> {
    require!(table.shape.contains(&table.values.len()), "it looks up more than one value for each class");
    let table_labels = table.to_labels(&trace.budget)?;
    let look_up = |index: &String| {
        let label = index.parse().ok().and_then(|index: usize| table_labels.get(index));
        let label = label.ok_or_else(|| invalid!("it has no label for the class {index:?}"))?;
        trace.budget.charge(8 + label.len()).map(|_| label.clone())
    };
    Ok(Value::Class(ClassPrediction { labels: class.labels.iter().map(look_up).collect::<Result<_>>()?, ..class }))
}

pub(super) fn import_slice(trace: &mut Trace, node: &Node) -> Result<Value> {
    let value = node.get_operand(0)?;
    let mut view = TensorView::new(value.get_shape()?, &trace.budget)?;
    let starts = node.get_required_integers("starts", 1)?;
    let ends = node.get_required_integers("ends", 2)?;
    let axes = node.get_integers("axes", 3)?.unwrap_or_else(|| (0..starts.len() as i64).collect());
    let steps = node.get_integers("steps", 4)?.unwrap_or_else(|| vec![1; starts.len()]);
    let is_consistent = [ends.len(), axes.len(), steps.len()] == [starts.len(); 3] && starts.len() <= view.0.len();
    require!(is_consistent && !steps.contains(&0), "starts, ends, axes and steps differ in length, or a step is 0");
    for (index, axis) in resolve_indices(&axes, view.0.len())?.into_iter().enumerate() {
        let size = view.0[axis].len() as i64;
        let [start, end] = [starts[index], ends[index]].map(|bound| if bound < 0 { bound + size } else { bound });
        let stride = steps[index].unsigned_abs() as usize;
        if steps[index] > 0 {
            let range = start.max(0)..end.min(size);
            view.select_coordinates(axis, range.step_by(stride).map(|coordinate| coordinate as usize));
        } else {
            let range = end.clamp(-1, size) + 1..=start.max(0).min(size - 1);
            view.select_coordinates(axis, range.rev().step_by(stride).map(|coordinate| coordinate as usize));
        }
    }
    gather_view(trace, value, &view, view.get_shape())
}

pub(super) fn import_split(trace: &mut Trace, node: &Node) -> Result<Vec<Value>> {
    let value = node.get_operand(0)?;
    let axis = node.get_axis(0, value.get_shape()?.len())?;
    let size = value.get_shape()?[axis];
    let equal_lengths = || vec![size.div_ceil(node.declared_output_count) as i64; node.named_output_count];
    let lengths = node.get_integers("split", 1)?.unwrap_or_else(equal_lengths);
    let mut start = 0_usize;
    let take_part = |length: i64| {
        let end = start.saturating_add(length.max(0) as usize).min(size);
        let mut view = TensorView::new(value.get_shape()?, &trace.budget)?;
        view.select_coordinates(axis, std::mem::replace(&mut start, end)..end);
        gather_view(trace, value, &view, view.get_shape())
    };
    lengths.into_iter().take(node.named_output_count).map(take_part).collect()
}

pub(super) fn import_concat(trace: &mut Trace, node: &Node) -> Result<Value> {
    let first_operand = node.get_operand(0)?;
    let first_shape = first_operand.get_shape()?;
    let axis = node.get_axis(1, first_shape.len())?;
    let mut shape = first_shape.to_vec();
    shape[axis] = 0;
    let mut parts = Vec::new();
    let mut part_sizes = Vec::new();
    for index in 0..node.operands.len() {
        let part = node.get_operand(index)?;
        let part_shape = part.get_shape()?;
        let is_compatible = part_shape.len() == shape.len()
            && (0..shape.len()).all(|other| other == axis || part_shape[other] == shape[other]);
        require_shape!(is_compatible, "the shapes {first_shape:?} and {part_shape:?} cannot be concatenated");
        shape[axis] += part_shape[axis];
        let part_size = count_elements(part_shape)?;
        if part_size > 0 {
            parts.push(part);
            part_sizes.push(part_size);
        }
    }
    trace.budget.charge(count_elements(&shape)?)?;
    let block_count = count_elements(&shape[..axis])?;
    // The part and the index within that part of each element of the result.
    let sources = (0..block_count).flat_map(|block| {
        part_sizes.iter().enumerate().flat_map(move |(part, size)| {
            let length = size / block_count;
            (block * length..(block + 1) * length).map(move |index| (part, index))
        })
    });
    match parts[..] {
        [] => Ok(first_operand.with_shape(shape)),
        [only] => Ok(only.clone()),
        [Value::Constant(first), ..] if !matches!(first.element_type, ElementType::Text(_)) => {
            let tensors: Vec<&[f64]> =
                parts.iter().map(|part| part.as_constant()?.as_numbers()).collect::<Result<_>>()?;
            let values = sources.map(|(part, index)| tensors[part][index]).collect();
            Ok(Value::Constant(Tensor::new(shape, values, first.element_type.clone())))
        }
        _ => {
            let tensors: Vec<&SymbolicTensor> = parts.iter().map(|part| part.as_symbolic()).collect::<Result<_>>()?;
            let mut column_offsets = vec![0];
            for (part, tensor) in tensors.iter().enumerate() {
                tensor.layout.check_within_row(&tensor.shape, axis..axis + 1)?;
                column_offsets.push(column_offsets[part] + trace.get_width(tensor));
            }
            let concatenated = trace.concatenate_rows(&tensors)?;
            let width = trace.get_width(&concatenated);
            let locate = |(part, index): (usize, usize)| {
                let layout = tensors[part].layout;
                layout.get_row(index) * width + column_offsets[part] + layout.get_column(index)
            };
            trace.gather_elements(&Value::Symbolic(concatenated), &sources.map(locate).collect::<Vec<_>>(), shape)
        }
    }
}

/// Returns the shape of the node's operand, and records whether that includes the batch size.
fn read_shape<'a>(trace: &mut Trace, node: &'a Node) -> Result<&'a [usize]> {
    let operand = node.get_operand(0)?;
    trace.has_read_shape |= !matches!(operand, Value::Constant(_));
    operand.get_shape()
}

pub(super) fn import_shape(trace: &mut Trace, node: &Node) -> Result<Value> {
    let shape = read_shape(trace, node)?;
    let rank = shape.len() as i64;
    let resolve_bound = |bound: i64| (if bound < 0 { bound + rank } else { bound }).clamp(0, rank) as usize;
    let axes = resolve_bound(node.get_int("start", 0))..resolve_bound(node.get_int("end", rank));
    let sizes = shape.get(axes).unwrap_or_default();
    Ok(Value::Constant(Tensor::from_vector(sizes.iter().map(|&size| size as f64), ElementType::INT64)))
}

pub(super) fn import_size(trace: &mut Trace, node: &Node) -> Result<Value> {
    let element_count = count_elements(read_shape(trace, node)?)?;
    Ok(Value::Constant(Tensor::from_scalar(element_count as f64, ElementType::INT64)))
}
