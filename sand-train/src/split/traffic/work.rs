//! The cost model: the multiply-adds of each stage of a job.

use std::iter::Sum;
use std::ops::{Add, Mul};

use sand_kernels::training::Shape;

use crate::backprop::Optimizer;
use crate::backprop::plan::BackpropPlan;
use crate::backprop::shards::ShardRequest;

/// Multiply-adds to evaluate one unit's activation function, or its derivative and delta.
const ACTIVATION_COST: usize = 10;
/// Multiply-adds per parameter to quantise it to a word.
pub(super) const QUANTISATION_COST: usize = 1;
/// Multiply-adds per parameter in a linear combination of three vectors.
pub(super) const COMBINATION_COST: usize = 2;

/// A number of multiply-adds, in two classes that a machine may execute at different rates.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Work {
    /// Those that are proportional to the row count, mostly products of 16-bit words.
    pub products: f64,
    /// Those on floating-point parameters, once per step.
    pub updates: f64,
}

impl Work {
    /// No computation.
    pub const ZERO: Self = Self { products: 0.0, updates: 0.0 };

    pub(super) fn from_updates(count: usize) -> Self {
        Self { products: 0.0, updates: count as f64 }
    }

    fn from_products(count: usize) -> Self {
        Self { products: count as f64, updates: 0.0 }
    }
}

impl Add for Work {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { products: self.products + other.products, updates: self.updates + other.updates }
    }
}

impl Mul<f64> for Work {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { products: self.products * factor, updates: self.updates * factor }
    }
}

impl Sum for Work {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.fold(Self::ZERO, Add::add)
    }
}

/// A pass over a layer's weights and biases, at `cost` multiply-adds for each.
pub(super) fn estimate_parameter_pass(shape: Shape, cost: usize) -> Work {
    Work::from_updates((shape.inputs + 1) * shape.units * cost)
}

/// The product of one row and a layer's weights.
pub(super) fn estimate_product(shape: Shape) -> Work {
    Work::from_products(shape.inputs * shape.units)
}

/// A layer's activation functions for one row.
pub(super) fn estimate_activations(shape: Shape) -> Work {
    Work::from_products(ACTIVATION_COST * shape.units)
}

/// The forward pass of one row through the layers of `shapes`.
pub(super) fn estimate_forward(shapes: &[Shape]) -> Work {
    shapes.iter().map(|&shape| estimate_product(shape) + estimate_activations(shape)).sum()
}

/// One row's part in `request` for a batch of `batch_size`, without the products of layers before `first_layer`.
pub(super) fn estimate_row(plan: &BackpropPlan, request: ShardRequest, batch_size: usize, first_layer: usize) -> Work {
    let is_gradient = request == ShardRequest::Gradient;
    // For a batch of one chunk, the curvature reuses the gradient's forward pass.
    let forward_passes = f64::from(is_gradient || batch_size > plan.chunk_size());
    let derivative_passes = f64::from(is_gradient) + f64::from(plan.outline.is_second_order);
    let estimate_layer = |(layer, &shape): (usize, &Shape)| {
        // After the first layer, deltas also propagate back through the weights, and tangents need a second product.
        let product_passes = forward_passes + derivative_passes * if layer > 0 { 2.0 } else { 1.0 };
        estimate_product(shape) * if layer < first_layer { 0.0 } else { product_passes }
            + estimate_activations(shape) * (forward_passes + derivative_passes)
    };
    plan.shapes.iter().enumerate().map(estimate_layer).sum()
}

/// The update of one layer by `optimizer`, and the quantisation of its new weights.
pub(super) fn estimate_update(shape: Shape, optimizer: Optimizer) -> Work {
    let optimizer_cost = match optimizer {
        Optimizer::Sgd | Optimizer::Parker => 3,
        Optimizer::Rprop => 8,
        Optimizer::Adam => 10,
    };
    estimate_parameter_pass(shape, optimizer_cost + QUANTISATION_COST)
}

/// All passes of one step over the parameters of the layers of `shapes`.
pub(super) fn estimate_step(shapes: &[Shape], optimizer: Optimizer) -> Work {
    let second_order_cost = if optimizer == Optimizer::Parker { 2 * (QUANTISATION_COST + COMBINATION_COST) } else { 0 };
    shapes
        .iter()
        .map(|&shape| estimate_update(shape, optimizer) + estimate_parameter_pass(shape, second_order_cost))
        .sum()
}
