//! Initialises an RBF net: centres by k-means, widths from the cluster radii, and the output layer by least squares.

use sand_net::{Kohonen, Matrix, Rbf};
use sand_remedy::{Message, Setting, remedy};

use super::reductions::Reduction;
use super::shards::ReductionSession;
use super::{INITIALISATION_STREAM, shuffle_rows};
use crate::{Context, TrainError};

/// Maximum unit count of a new net. Solving its output layer takes cubic time.
pub(super) const MAX_UNIT_COUNT: usize = 2048;
const K_MEANS_ITERATION_COUNT: usize = 12;
/// The ridge penalty. It keeps the output weights small enough not to amplify the activations' quantisation error.
const RIDGE: f64 = 1e-5;

pub(super) fn initialise_net(
    session: &mut ReductionSession,
    unit_count: usize,
    output_count: usize,
    context: &Context,
) -> Result<Rbf, TrainError> {
    let input_count = session.patterns().feature_count();
    let row_count = session.patterns().row_count();
    let max_unit_count = row_count.min(MAX_UNIT_COUNT);
    if unit_count > max_unit_count {
        let cause = format!(
            "an RBF net can have {max_unit_count} units here (one for each training row, and {MAX_UNIT_COUNT} at most), \
             not {unit_count}"
        );
        return Err(Message::new(cause).with_remedy(remedy!("reduce {}", Setting::Hidden)).into());
    }
    let order = shuffle_rows(row_count, context.seed, INITIALISATION_STREAM);
    let mut centres = Vec::new();
    session.patterns().features.copy_rows(order[..unit_count].iter().map(|&row| row as usize), &mut centres);
    let mut assign_rows = |centres: &[f32]| {
        context.check_stop()?;
        let map = Kohonen::new(Matrix::new(unit_count, input_count, centres.to_vec())?);
        session.reduce(Reduction::ClusterSums, map.into(), None)
    };
    for _ in 0..K_MEANS_ITERATION_COUNT {
        let clusters = assign_rows(&centres)?;
        for (centre, sums) in centres.chunks_mut(input_count).zip(clusters.values.chunks(input_count + 2)) {
            if sums[input_count] > 0.0 {
                centre.iter_mut().zip(sums).for_each(|(value, sum)| *value = (sum / sums[input_count]) as f32);
            }
        }
    }
    let clusters = assign_rows(&centres)?;
    let centres = Matrix::new(unit_count, input_count, centres)?;
    // Twice the mean distance of a unit's rows. A unit with few or identical rows must still reach its neighbour.
    let select_width = |(centre, sums): (&[f32], &[f64])| {
        let mean_distance = (sums[input_count + 1] / sums[input_count]).max(clusters.loss);
        let width = (2.0 * mean_distance as f32).max(find_neighbour_distance(&centres, centre));
        if width > 0.0 { width } else { 1.0 }
    };
    let widths: Vec<f32> = centres.iter_rows().zip(clusters.values.chunks(input_count + 2)).map(select_width).collect();

    let build_net = |weights, biases| {
        Rbf::new(centres.clone(), widths.clone(), Matrix::new(output_count, unit_count, weights)?, biases)
    };
    let zero_net = build_net(vec![0.0; output_count * unit_count], vec![0.0; output_count])?;
    let equations = session.reduce(Reduction::NormalEquations, zero_net.into(), None)?.values;
    let solution = solve_normal_equations(equations, unit_count + 1);
    let get_weight = |unit: usize, output: usize| solution[unit * output_count + output] as f32;
    let weights =
        (0..output_count).flat_map(|output| (0..unit_count).map(move |unit| get_weight(unit, output))).collect();
    Ok(build_net(weights, (0..output_count).map(|output| get_weight(unit_count, output)).collect())?)
}

/// Returns the distance from `centre` to the nearest of `centres` that differs from it, or 0 if none does.
fn find_neighbour_distance(centres: &Matrix, centre: &[f32]) -> f32 {
    let squares = centres.iter_rows().map(|other| other.iter().zip(centre).map(|(a, b)| (a - b) * (a - b)).sum());
    squares.filter(|&square: &f32| square > 0.0).reduce(f32::min).unwrap_or(0.0).sqrt()
}

/// Solves a symmetric positive definite system by Gaussian elimination. Each row of `matrix` holds its coefficients,
/// valid from the diagonal on, then the right-hand sides. The result has a row of solutions for each unknown.
fn solve_normal_equations(mut matrix: Vec<f64>, unknown_count: usize) -> Vec<f64> {
    let stride = matrix.len() / unknown_count;
    (0..unknown_count).for_each(|row| matrix[row * stride + row] += RIDGE);
    for pivot in 0..unknown_count {
        let (upper_rows, lower_rows) = matrix.split_at_mut((pivot + 1) * stride);
        let pivot_row = &mut upper_rows[pivot * stride..];
        // Rounding in the sums must not leave a pivot near zero.
        pivot_row[pivot] = pivot_row[pivot].max(RIDGE);
        for (row, values) in (pivot + 1..).zip(lower_rows.chunks_mut(stride)) {
            let factor = pivot_row[row] / pivot_row[pivot];
            values[row..].iter_mut().zip(&pivot_row[row..]).for_each(|(value, term)| *value -= factor * term);
        }
    }
    let side_count = stride - unknown_count;
    let mut solution = vec![0.0; unknown_count * side_count];
    for (row, values) in matrix.chunks(stride).enumerate().rev() {
        for side in 0..side_count {
            let solved_terms =
                (row + 1..unknown_count).map(|column| values[column] * solution[column * side_count + side]);
            solution[row * side_count + side] =
                (values[unknown_count + side] - solved_terms.sum::<f64>()) / values[row];
        }
    }
    solution
}

#[test]
fn equations_are_solved_from_their_upper_triangle() {
    let solution = solve_normal_equations(vec![4.0, 1.0, 2.0, 8.0, 0.0, 3.0, 0.0, -5.0, 0.0, 0.0, 5.0, 17.0], 3);
    assert!(solution.iter().zip([1.0, -2.0, 3.0]).all(|(actual, expected)| (actual - expected).abs() < 1e-4));
}
