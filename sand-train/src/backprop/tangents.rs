//! Forward-mode differentiation: the derivatives of a chunk's unit sums along a direction in weight space.

use sand_driver::training::StagingBuffers;
use sand_kernels::Isa;
use sand_kernels::training::{PreviousLayer, Quantise, RowSquares, Scratch, Tangent, floats, floats_mut};
use sand_spec::Line;

use super::plan::BackpropPlan;
use super::split::SplitLayer;

/// Weighted sums over some rows.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct BatchTotals {
    pub loss: f64,
    /// The second derivative of the loss along the direction.
    pub curvature: f64,
    /// The mean square of a layer's tangents, summed over the layers.
    pub tangent_square: f64,
}

impl std::ops::AddAssign for BatchTotals {
    fn add_assign(&mut self, other: Self) {
        self.loss += other.loss;
        self.curvature += other.curvature;
        self.tangent_square += other.tangent_square;
    }
}

/// The direction and its buffers, which are empty in a first-order job.
#[derive(Default)]
pub(super) struct Tangents {
    /// The quantised direction, in the layout of the weight image.
    pub direction: Vec<Line>,
    /// The tangents of the current layer and of the layer before it.
    buffers: [Vec<Line>; 2],
    /// The products of a split first layer's inputs with the direction.
    split_sums: Vec<Line>,
    word_squares: Vec<i32>,
}

impl Tangents {
    pub fn new(plan: &BackpropPlan) -> Self {
        if !plan.outline.is_second_order {
            return Self::default();
        }
        let direction = vec![Line::default(); plan.board.image_lines()];
        Self { direction, buffers: plan.allocate_deltas(plan.chunk_block_count()), ..Self::default() }
    }

    /// Sets the direction, from `first_layer` on, to `factor * values`. `values` has the layout of the parameters.
    /// Returns whether they are within range.
    pub fn set_direction(
        &mut self,
        plan: &BackpropPlan,
        isa: Isa,
        factor: f32,
        values: &[Line],
        first_layer: usize,
        scratch: &mut Scratch,
    ) -> bool {
        plan.shapes.iter().enumerate().skip(first_layer).all(|(layer, &shape)| {
            let image = plan.board.image(layer, &mut self.direction);
            let is_in_range = isa.run(Quantise { shape, parameters: &values[plan.layer_lines(layer)], image, scratch });
            let image = plan.board.image(layer, &mut self.direction);
            floats_mut(image.steps).iter_mut().chain(floats_mut(image.biases)).for_each(|value| *value *= factor);
            is_in_range
        })
    }

    /// Returns the squared norm of the direction that was last propagated. It is computed from the integer words, so
    /// it does not depend on how a layer is split.
    pub fn compute_squared_norm(&mut self, plan: &BackpropPlan, isa: Isa, split_layer: Option<&SplitLayer>) -> f64 {
        let mut total = 0.0;
        for (layer, &shape) in plan.shapes.iter().enumerate() {
            let image = plan.board.image(layer, &mut self.direction);
            let word_squares = split_layer.filter(|_| layer == 0).map(SplitLayer::word_squares).unwrap_or_else(|| {
                self.word_squares.resize(shape.units, 0);
                isa.run(RowSquares { shape, words: image.words, squares: &mut self.word_squares });
                &self.word_squares
            });
            let units = word_squares.iter().zip(floats(image.steps)).zip(floats(image.biases));
            let unit_squares = units.map(|((&square, &step), &bias)| {
                f64::from(square) * f64::from(step) * f64::from(step) + f64::from(bias) * f64::from(bias)
            });
            total += unit_squares.sum::<f64>();
        }
        total
    }

    /// Propagates the direction through the forward pass in `buffers`. Returns [`BatchTotals::tangent_square`].
    pub fn propagate(
        &mut self,
        plan: &BackpropPlan,
        isa: Isa,
        buffers: &mut StagingBuffers,
        pattern_count: usize,
        split_layer: Option<&SplitLayer>,
        scratch: &mut Scratch,
    ) -> f64 {
        let [tangents, previous_tangents] = &mut self.buffers;
        let mut tangent_square = 0.0;
        for (layer, &shape) in plan.shapes.iter().enumerate() {
            std::mem::swap(tangents, previous_tangents);
            let mut direction = plan.board.image(layer, &mut self.direction);
            let mut inputs = plan.board.activities(layer, pattern_count, buffers.activities);
            let mut sums = None;
            if let Some(split_layer) = split_layer.filter(|_| layer == 0) {
                inputs = split_layer.export_direction(&mut direction, &mut self.split_sums);
                sums = Some(&self.split_sums[..]);
            }
            let previous_layer = layer
                .checked_sub(1)
                .map(|previous| PreviousLayer { function: plan.functions[previous], tangents: previous_tangents });
            let weights = &plan.board.image(layer, buffers.image);
            let square_sum = isa.run(Tangent {
                shape,
                weights,
                direction: &direction,
                inputs,
                sums,
                previous_layer,
                tangents,
                scratch,
            });
            tangent_square += square_sum / shape.units as f64;
        }
        tangent_square
    }

    /// The last layer's tangents, after [`propagate`](Self::propagate).
    pub fn output_tangents(&self) -> &[Line] {
        &self.buffers[0]
    }
}
