//! Constant tensors, and the index arithmetic of shapes.

use std::rc::Rc;

use super::element_type::ElementType;
use crate::chain::Budget;
use crate::error::{Result, invalid, require, require_shape};

const MAX_RANK: usize = 16;
const MAX_ELEMENTS: usize = 1 << 31;

/// A tensor that does not depend on the model's input.
#[derive(Clone, Debug)]
pub(super) struct Tensor {
    pub shape: Vec<usize>,
    /// The elements in row-major order.
    pub values: Rc<Vec<f64>>,
    pub element_type: ElementType,
}

impl Tensor {
    pub fn new(shape: Vec<usize>, values: Vec<f64>, element_type: ElementType) -> Self {
        Self { shape, values: Rc::new(values), element_type }
    }

    pub fn from_scalar(value: f64, element_type: ElementType) -> Self {
        Self::new(Vec::new(), vec![value], element_type)
    }

    pub fn from_vector(values: impl IntoIterator<Item = f64>, element_type: ElementType) -> Self {
        let values: Vec<f64> = values.into_iter().collect();
        Self::new(vec![values.len()], values, element_type)
    }

    pub fn from_strings(strings: &[String]) -> Self {
        Self::from_vector((0..strings.len()).map(|index| index as f64), ElementType::Text(strings.into()))
    }

    /// Returns the elements, or an error if they are text.
    pub fn as_numbers(&self) -> Result<&[f64]> {
        require!(!matches!(self.element_type, ElementType::Text(_)), "an operand is text; expected numbers");
        Ok(&self.values)
    }

    /// Returns the value of every element, if there is at least one and all are equal.
    pub fn get_uniform_value(&self) -> Option<f64> {
        self.values.first().copied().filter(|first| self.values.iter().all(|value| value == first))
    }

    pub fn to_integers(&self) -> Vec<i64> {
        self.values.iter().map(|&value| value as i64).collect()
    }

    /// Formats the elements as class labels.
    pub fn to_labels(&self, budget: &Budget) -> Result<Vec<String>> {
        let format_label = |&value: &f64| {
            require!(value.abs() < 2_f64.powi(53), "the label {value} is too large to be represented exactly");
            let label = match &self.element_type {
                ElementType::Text(strings) => strings[value as usize].clone(),
                ElementType::Integer(_) | ElementType::Boolean => value.to_string(),
                ElementType::Float => (value as f32).to_string(),
            };
            budget.charge(8 + label.len())?;
            Ok(label)
        };
        self.values.iter().map(format_label).collect()
    }
}

/// Returns the element count of `shape`, or an error if it exceeds `MAX_RANK` or `MAX_ELEMENTS`.
pub(super) fn count_elements(shape: &[usize]) -> Result<usize> {
    require!(shape.len() <= MAX_RANK, "a tensor has {} dimensions; the limit is {MAX_RANK}", shape.len());
    let extent = shape.iter().fold(1_usize, |extent, &size| extent.saturating_mul(size.max(1)));
    require!(extent <= MAX_ELEMENTS, "a tensor of shape {shape:?} is beyond the limit of {MAX_ELEMENTS} elements");
    Ok(shape.iter().product())
}

/// Converts `sizes` from a file to a shape within the limits.
pub(super) fn to_shape(sizes: &[i64]) -> Result<Vec<usize>> {
    let convert = |&size| usize::try_from(size).map_err(|_| invalid!("a tensor has the negative size {size}"));
    let shape: Vec<usize> = sizes.iter().map(convert).collect::<Result<_>>()?;
    count_elements(&shape).map(|_| shape)
}

/// Converts an index or axis to the range `0..count`. A negative one counts from the end.
pub(super) fn resolve_index(index: i64, count: usize) -> Result<usize> {
    let resolved = usize::try_from(if index < 0 { index + count as i64 } else { index }).ok();
    resolved.filter(|&resolved| resolved < count).ok_or_else(|| invalid!("the index or axis {index} is out of range"))
}

/// Returns the shape to which operands of shapes `a` and `b` are broadcast.
pub(super) fn broadcast_shapes(a: &[usize], b: &[usize]) -> Result<Vec<usize>> {
    let shorter = if a.len() >= b.len() { b } else { a };
    let mut shape = if a.len() >= b.len() { a.to_vec() } else { b.to_vec() };
    for (size, &other) in shape.iter_mut().rev().zip(shorter.iter().rev()) {
        require_shape!(*size == other || *size == 1 || other == 1, "the shapes {a:?} and {b:?} cannot be broadcast");
        *size = if *size == 1 { other } else { *size };
    }
    count_elements(&shape).map(|_| shape)
}

/// A selection from a tensor: for each axis, the element offset of each selected coordinate.
pub(super) struct TensorView(pub Vec<Vec<usize>>);

impl TensorView {
    /// Selects all of a tensor of `shape`.
    pub fn new(shape: &[usize], budget: &Budget) -> Result<Self> {
        budget.charge(shape.iter().sum())?;
        let list_offsets = |axis: usize| {
            let stride: usize = shape[axis + 1..].iter().product();
            (0..shape[axis]).map(|coordinate| coordinate * stride).collect()
        };
        Ok(Self((0..shape.len()).map(list_offsets).collect()))
    }

    /// Broadcasts a tensor of `source_shape` to `target_shape`, a result of [`broadcast_shapes`].
    pub fn broadcast(source_shape: &[usize], target_shape: &[usize], budget: &Budget) -> Result<Self> {
        let padded_shape = [&vec![1; target_shape.len() - source_shape.len()][..], source_shape].concat();
        let mut view = Self::new(&padded_shape, budget)?;
        for (offsets, &size) in view.0.iter_mut().zip(target_shape) {
            offsets.resize(budget.charge(size)?, 0);
        }
        Ok(view)
    }

    /// Restricts `axis` to `coordinates`.
    pub fn select_coordinates(&mut self, axis: usize, coordinates: impl IntoIterator<Item = usize>) {
        self.0[axis] = coordinates.into_iter().map(|coordinate| self.0[axis][coordinate]).collect();
    }

    pub fn get_shape(&self) -> Vec<usize> {
        self.0.iter().map(Vec::len).collect()
    }

    /// Returns the source index of each selected element, in row-major order.
    pub fn list_indices(&self, budget: &Budget) -> Result<Vec<usize>> {
        if budget.charge(count_elements(&self.get_shape())?)? == 0 {
            return Ok(Vec::new());
        }
        Ok(self.0.iter().fold(vec![0], |starts, offsets| {
            starts.iter().flat_map(|start| offsets.iter().map(move |offset| start + offset)).collect()
        }))
    }
}
