//! The importers' intermediate form: a chain of operations on one row, in `f64`, which is then lowered to a net.

mod affine;
mod budget;
mod lower;
mod weights;

use std::rc::Rc;

use sand_net::Activation;

pub(crate) use affine::{LinearCombination, Scaling, SparseAffine};
pub(crate) use budget::Budget;
pub(crate) use lower::{lower_chain, lower_to_stages};
pub(crate) use weights::{DenseAffine, WeightMatrix};

use crate::Stage;
use crate::error::NodeOrigin;

/// One operation on a row.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Operation {
    /// Becomes a layer.
    Dense(Rc<WeightMatrix>),
    /// Is folded into an adjacent layer, the standardiser or the head.
    Affine(SparseAffine),
    /// Becomes a layer's activation, or a stage of the head.
    Function(Activation),
    /// Can run only in the head.
    Stage(Stage),
}

impl Operation {
    /// Calls `visit` with each weight, factor, source index and shift of a linear operation.
    pub fn visit_coefficients(&self, mut visit: impl FnMut(f64)) {
        match self {
            Self::Dense(matrix) => matrix.weights.iter().copied().for_each(visit),
            Self::Affine(affine) => {
                for LinearCombination { terms, shift } in &affine.0 {
                    terms.iter().flat_map(|&(source, factor)| [source as f64, factor]).for_each(&mut visit);
                    visit(*shift);
                }
            }
            Self::Function(_) | Self::Stage(_) => {}
        }
    }
}

/// An operation, and the graph node that an error in lowering it names.
#[derive(Clone, Debug)]
pub(crate) struct TracedOperation {
    pub operation: Operation,
    pub origin: Rc<NodeOrigin>,
}

impl From<Operation> for TracedOperation {
    fn from(operation: Operation) -> Self {
        Self { operation, origin: Rc::default() }
    }
}
