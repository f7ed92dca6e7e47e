//! The host's part of backpropagation: losses, deltas, gradients and updates.
//!
//! Everything works on the board's interleaved buffers, so a vector of deltas holds one unit of sixteen patterns.
//! Both matrix products are 16-bit, and use the fast engine's product loop, unless there is only one pattern.
//! Floats are stored in [`Line`]s, sixteen to each.

mod backward;
mod elementary;
mod gather;
mod gradient;
mod loss;
mod operands;
mod part;
mod rule;
mod shape;
mod single;
mod tangent;
mod update;

pub use backward::Backward;
pub use elementary::ln;
pub use gather::{Gather, Prefetch};
pub use gradient::{AddFloats, Destination, Gradient};
pub use loss::{Objective, OutputDeltas, TargetKind};
pub use operands::{Activities, Function};
pub use part::{QuantisePart, derive_row_step};
pub use rule::{Rule, UpdateParameters};
use sand_spec::Line;
pub use shape::{Image, Shape};
pub use tangent::{Combine, OutputCurvature, PreviousLayer, RowSquares, Tangent};
pub use update::{LayerUpdate, Quantise, Update};

/// Maximum number of patterns whose gradient is summed in integers at once.
pub const MAX_CHUNK: usize = 256;

/// Working memory for the layers of one net.
#[derive(Clone, Debug)]
pub struct Scratch {
    /// The two operands of a product, and its sums.
    broadcast: Vec<Line>,
    words: [Vec<Line>; 2],
    sums: Vec<Line>,
    /// A lane for each unit.
    bias_gradient: Vec<Line>,
    sum_steps: Vec<Line>,
    /// A line for each unit.
    squares: Vec<Line>,
}

impl Scratch {
    /// Allocates working memory for layers of these `shapes`.
    pub fn new(shapes: &[Shape]) -> Self {
        let allocate_lines = |count: usize| vec![Line::default(); count];
        let units = shapes.iter().map(|shape| shape.units).max().unwrap_or(0).next_multiple_of(32);
        Self {
            broadcast: allocate_lines(units * MAX_CHUNK / 32),
            words: [allocate_lines(MAX_CHUNK / 2), allocate_lines(MAX_CHUNK / 2)],
            sums: allocate_lines(2 * units),
            bias_gradient: allocate_lines(units / 16),
            sum_steps: allocate_lines(units / 16),
            squares: allocate_lines(units),
        }
    }
}

/// Reinterprets `lines` as sixteen floats each.
#[inline(always)]
pub fn floats(lines: &[Line]) -> &[f32] {
    zerocopy::transmute_ref!(lines)
}

/// Reinterprets `lines` as sixteen mutable floats each.
#[inline(always)]
pub fn floats_mut(lines: &mut [Line]) -> &mut [f32] {
    zerocopy::transmute_mut!(lines)
}
