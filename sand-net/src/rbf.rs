//! Radial basis function nets.

use crate::error::{NetError, check_values};
use crate::{Activation, Layer, Matrix};

/// A layer of Gaussian units, `exp(-d² / width²)` with `d` the distance to the unit's centre, and linear outputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Rbf {
    centres: Matrix,
    widths: Vec<f32>,
    output: Layer,
}

impl Rbf {
    /// Takes a centre and a width for each hidden unit, and a row of weights and a bias for each output.
    ///
    /// # Errors
    ///
    /// If the sizes do not match, a value is not finite, or a width is zero.
    pub fn new(centres: Matrix, widths: Vec<f32>, weights: Matrix, biases: Vec<f32>) -> Result<Self, NetError> {
        check_values("widths", &widths, centres.rows())?;
        if let Some(unit) = widths.iter().position(|&width| width == 0.0) {
            return Err(NetError::ZeroWidth(unit));
        }
        if weights.columns() != centres.rows() {
            return Err(NetError::Mismatch {
                layer: 2,
                input_count: weights.columns(),
                previous_unit_count: centres.rows(),
            });
        }
        Ok(Self { centres, widths, output: Layer::new(weights, biases, Activation::Identity)? })
    }

    /// The hidden units' centres.
    pub fn centres(&self) -> &Matrix {
        &self.centres
    }

    /// The hidden units' widths.
    pub fn widths(&self) -> &[f32] {
        &self.widths
    }

    /// The linear output layer.
    pub fn output(&self) -> &Layer {
        &self.output
    }

    /// The hidden units' and the outputs' values for one pattern.
    pub fn evaluate_layers(&self, pattern: &[f32]) -> Vec<Vec<f64>> {
        let distances = self.centres.squared_distances(pattern).zip(&self.widths);
        let hidden: Vec<f64> =
            distances.map(|(square, &width)| libm::exp(-square / f64::from(width).powi(2))).collect();
        let outputs = self.output.evaluate(&hidden);
        vec![hidden, outputs]
    }
}
