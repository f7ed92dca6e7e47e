//! A Kohonen map's Gaussian neighbourhood, and the kernels that apply it in batch and in online training.

use std::ops::Range;

use sand_kernels::{LANES, Simd, Task};
use sand_model::Grid;

use super::add_scaled;

/// The Gaussian's final standard deviation, in nodes.
pub(super) const FINAL_RADIUS: f64 = 0.7;
/// The Gaussian is truncated below this value.
const MIN_COEFFICIENT: f32 = 1e-6;

/// A Gaussian over the grid, whose standard deviation decays exponentially from `initial_radius`.
#[derive(Clone, Copy)]
pub(super) struct Neighbourhood {
    pub grid: Grid,
    pub initial_radius: f64,
}

impl Neighbourhood {
    /// Returns the Gaussian's value at each distance along a grid axis, at this `progress` of training from 0 to 1.
    pub fn compute_coefficients(&self, progress: f64) -> Vec<f32> {
        let radius = self.initial_radius * libm::pow(FINAL_RADIUS / self.initial_radius, progress);
        let evaluate = |distance: usize| libm::exp(-0.5 * (distance * distance) as f64 / (radius * radius)) as f32;
        (0..self.grid.rows.max(self.grid.columns)).map(evaluate).take_while(|&value| value > MIN_COEFFICIENT).collect()
    }
}

/// Convolves the nodes' `values` with the Gaussian, which is separable: down the grid first, then across it.
pub(super) struct GaussianBlur<'a> {
    pub grid: Grid,
    pub coefficients: &'a [f32],
    pub values: Vec<f32>,
}

impl Task for GaussianBlur<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Vec<f32> {
        let Self { grid, coefficients, mut values } = self;
        let row_length = values.len() / grid.rows;
        // One step along an axis is a shift by `stride` values, within the whole map or within each grid row.
        for (span, stride) in [(values.len(), row_length), (row_length, row_length / grid.columns)] {
            let source = values.clone();
            for (sums, source) in values.chunks_mut(span).zip(source.chunks(span)) {
                for (&coefficient, shift) in coefficients.iter().zip((0..span).step_by(stride)).skip(1) {
                    add_scaled(simd, &mut sums[shift..], coefficient, &source[..span - shift]);
                    add_scaled(simd, &mut sums[..span - shift], coefficient, &source[shift..]);
                }
            }
        }
        values
    }
}

/// Moves `winner` and its neighbours towards `pattern`. Returns a range of nodes that includes all that moved.
pub(super) struct NeighbourhoodUpdate<'a> {
    pub grid: Grid,
    pub coefficients: &'a [f32],
    pub winner: usize,
    pub rate: f32,
    pub pattern: &'a [f32],
    pub centres: &'a mut [f32],
}

impl Task for NeighbourhoodUpdate<'_> {
    type Output = Range<usize>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Range<usize> {
        let Self { grid, coefficients, winner, rate, pattern, centres } = self;
        let winner_row = winner / grid.columns;
        let winner_column = winner % grid.columns;
        let find_window = |middle: usize, count: usize| {
            (middle + 1).saturating_sub(coefficients.len())..count.min(middle + coefficients.len())
        };
        let rows = find_window(winner_row, grid.rows);
        let columns = find_window(winner_column, grid.columns);
        let (pattern_vectors, pattern_tail) = pattern.as_chunks::<LANES>();
        for row in rows.clone() {
            for column in columns.clone() {
                let factor =
                    rate * coefficients[row.abs_diff(winner_row)] * coefficients[column.abs_diff(winner_column)];
                let centre = &mut centres[(row * grid.columns + column) * pattern.len()..][..pattern.len()];
                let (centre_vectors, centre_tail) = centre.as_chunks_mut::<LANES>();
                for (values, targets) in centre_vectors.iter_mut().zip(pattern_vectors) {
                    let current = simd.load_f32(values);
                    let step = simd.mul_f32(simd.splat_f32(factor), simd.sub_f32(simd.load_f32(targets), current));
                    simd.store_f32(simd.add_f32(current, step), values);
                }
                centre_tail
                    .iter_mut()
                    .zip(pattern_tail)
                    .for_each(|(value, target)| *value += factor * (target - *value));
            }
        }
        rows.start * grid.columns + columns.start..(rows.end - 1) * grid.columns + columns.end
    }
}

#[cfg(test)]
mod tests {
    use sand_kernels::Isa;

    use super::*;

    #[test]
    fn a_blur_gives_each_node_the_product_of_its_row_and_column_coefficients() {
        let mut values = vec![0.0; 12];
        values[2..4].copy_from_slice(&[1.0, 8.0]);
        let blurred =
            Isa::best().run(GaussianBlur { grid: Grid { rows: 2, columns: 3 }, coefficients: &[1.0, 0.5], values });
        assert_eq!(blurred, [0.5, 4.0, 1.0, 8.0, 0.5, 4.0, 0.25, 2.0, 0.5, 4.0, 0.25, 2.0]);
    }

    #[test]
    fn an_update_moves_the_neighbours_by_their_coefficients_and_returns_their_range() {
        for isa in Isa::available() {
            let grid = Grid { rows: 3, columns: 4 };
            let centres = &mut [0.0; 12 * 17];
            let update = NeighbourhoodUpdate {
                grid,
                coefficients: &[1.0, 0.5],
                winner: 11,
                rate: 0.5,
                pattern: &[8.0; 17],
                centres,
            };
            assert_eq!(isa.run(update), 6..12);
            let expected = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 2.0, 0.0, 0.0, 2.0, 4.0];
            assert_eq!(centres, expected.map(|value| [value; 17]).as_flattened());
        }
    }
}
