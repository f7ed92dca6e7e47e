//! The host's part of a multiword layer after the products: biases, distances and functions, in `f64`.

use sand_net::Matrix;

use super::product::{DigitProduct, Estimate, PatternScale};
use crate::curve::Curve;
use crate::numeric::norm;
use crate::precision::LayerMethod;

/// What follows a unit's product.
#[derive(Debug)]
pub(super) enum UnitFunction {
    /// The curve, after adding a bias for each unit.
    Curve(Curve, Vec<f32>),
    /// `exp(-d² / width²)`, with a width for each unit.
    Gaussian(Vec<f32>),
    SquaredDistance,
    /// The nearest of these centres, and its distance.
    Winner(Matrix),
}

/// One layer with several words per value.
#[derive(Debug)]
pub struct MultiwordLayer {
    /// The board's part.
    pub product: DigitProduct,
    pub(super) function: UnitFunction,
}

impl MultiwordLayer {
    /// The number of values in an input pattern.
    pub fn input_count(&self) -> usize {
        self.product.layout.shape().inputs
    }

    /// The number of values in a result.
    pub fn output_count(&self) -> usize {
        if matches!(self.function, UnitFunction::Winner(_)) { 2 } else { self.unit_count() }
    }

    pub(crate) fn unit_count(&self) -> usize {
        self.product.rows.len()
    }

    pub(crate) fn method(&self) -> LayerMethod {
        let DigitProduct { input_digits, weight_digits, .. } = &self.product;
        LayerMethod::Multiword { input_words: input_digits.count, weight_words: weight_digits.count }
    }

    pub(crate) fn describe_domain(&self) -> Option<String> {
        match &self.function {
            UnitFunction::Curve(curve, _) => curve.describe_domain(),
            _ => None,
        }
    }

    /// Appends one pattern's results to `outputs`, from its `inputs`, its `scale` and the board's `sums` for it.
    ///
    /// A value is NaN where the function is undefined or unfitted.
    pub fn finish_pattern(&self, inputs: &[Estimate], scale: &PatternScale, sums: &[i64], outputs: &mut Vec<Estimate>) {
        let products = (0..self.unit_count()).map(|unit| self.product.combine_sums(scale, sums, unit));
        let squared_distances = products.clone().zip(&self.product.rows).map(|(product, centre)| {
            let square_sum = scale.norm.powi(2) + centre.norm.powi(2);
            let error = 2.0 * (product.error + f64::EPSILON * square_sum);
            Estimate { value: (square_sum - 2.0 * product.value).max(0.0), error }
        });
        match &self.function {
            UnitFunction::Curve(curve, biases) => outputs.extend(
                products.zip(biases).map(|(sum, &bias)| apply_function(|z| curve.evaluate(z + f64::from(bias)), sum)),
            ),
            UnitFunction::Gaussian(widths) => outputs.extend(squared_distances.zip(widths).map(|(square, &width)| {
                apply_function(|square| libm::exp(-square.max(0.0) / f64::from(width).powi(2)), square)
            })),
            UnitFunction::SquaredDistance => outputs.extend(squared_distances),
            UnitFunction::Winner(centres) => {
                outputs.extend(
                    find_winner(centres, inputs, squared_distances).map(|value| Estimate { value, error: 0.0 }),
                );
            }
        }
    }
}

/// The function's value, and half its change over the argument's error.
fn apply_function(function: impl Fn(f64) -> f64, argument: Estimate) -> Estimate {
    let Estimate { value: z, error } = argument;
    let error = if error == 0.0 { 0.0 } else { (function(z + error) - function(z - error)).abs() / 2.0 };
    Estimate { value: function(z), error: if error.is_nan() { f64::INFINITY } else { error } }
}

/// Returns the nearest node and its distance. The nodes that the board's error leaves in doubt are measured directly.
fn find_winner(centres: &Matrix, inputs: &[Estimate], squares: impl Iterator<Item = Estimate> + Clone) -> [f64; 2] {
    // The worst case of an error is its RMS estimate times the root of the number of terms.
    let error_factor = 2.0 * (inputs.len() as f64).sqrt();
    let max_square = squares.clone().map(|square| square.value + error_factor * square.error).fold(f64::MAX, f64::min);
    let candidates = squares.enumerate().filter(|(_, square)| square.value - error_factor * square.error <= max_square);
    let measure_distance =
        |node: usize| norm(centres.row(node).iter().zip(inputs).map(|(&centre, x)| x.value - f64::from(centre)));
    let distances = candidates.map(|(node, _)| [node as f64, measure_distance(node)]);
    distances.min_by(|a, b| a[1].total_cmp(&b[1])).expect("the node that sets the bound is a candidate")
}
