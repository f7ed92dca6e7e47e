//! Fully connected feedforward nets.

use crate::error::{NetError, check_values};
use crate::matrix::sum_pairs;
use crate::{Activation, MAX_CONNECTIONS, Matrix};

/// The maximum number of layers of a net.
pub const MAX_LAYERS: usize = 1024;

/// One layer: `f(W x + b)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    weights: Matrix,
    biases: Vec<f32>,
    activation: Activation,
}

impl Layer {
    /// Takes a row of weights and a bias for each unit.
    ///
    /// # Errors
    ///
    /// If `biases` is not one finite value for each row of `weights`.
    pub fn new(weights: Matrix, biases: Vec<f32>, activation: Activation) -> Result<Self, NetError> {
        check_values("biases", &biases, weights.rows())?;
        Ok(Self { weights, biases, activation })
    }

    /// The number of inputs.
    pub fn inputs(&self) -> usize {
        self.weights.columns()
    }

    /// The number of units.
    pub fn outputs(&self) -> usize {
        self.weights.rows()
    }

    /// The weights `W`, a row for each unit.
    pub fn weights(&self) -> &Matrix {
        &self.weights
    }

    /// The biases `b`, one for each unit.
    pub fn biases(&self) -> &[f32] {
        &self.biases
    }

    /// The function `f` that is applied to each unit's sum.
    pub fn activation(&self) -> &Activation {
        &self.activation
    }

    /// `W x + b` for one pattern.
    pub fn compute_sums(&self, pattern: &[f64]) -> Vec<f64> {
        let products = self.weights.iter_rows().map(|row| sum_pairs(row, pattern, |weight, x| weight * x));
        products.zip(&self.biases).map(|(product, &bias)| product + f64::from(bias)).collect()
    }

    /// The layer's outputs for one pattern.
    pub fn evaluate(&self, pattern: &[f64]) -> Vec<f64> {
        self.compute_sums(pattern).into_iter().map(|z| self.activation.evaluate(z)).collect()
    }
}

/// `(x - offset) * scale` for each input.
///
/// It stays apart from the first layer's weights: the host applies it in floats, so a feature with a large offset
/// still fills its 16 bits.
#[derive(Clone, Debug, PartialEq)]
pub struct Standardiser {
    /// Subtracted first.
    pub offsets: Vec<f32>,
    /// Multiplied second.
    pub scales: Vec<f32>,
}

impl Standardiser {
    /// The standardiser that leaves `input_count` inputs as they are.
    pub fn identity(input_count: usize) -> Self {
        Self { offsets: vec![0.0; input_count], scales: vec![1.0; input_count] }
    }

    /// The standardised values of one pattern.
    pub fn apply(&self, pattern: &[f32]) -> Vec<f64> {
        assert_eq!(pattern.len(), self.offsets.len(), "a pattern must have one value for each input");
        let columns = pattern.iter().zip(&self.offsets).zip(&self.scales);
        columns.map(|((&x, &offset), &scale)| (f64::from(x) - f64::from(offset)) * f64::from(scale)).collect()
    }
}

/// A multilayer perceptron.
#[derive(Clone, Debug, PartialEq)]
pub struct Mlp {
    standardiser: Option<Standardiser>,
    layers: Vec<Layer>,
}

impl Mlp {
    /// Takes layers that fit each other, first layer first.
    ///
    /// # Errors
    ///
    /// If a layer's inputs are not the previous layer's units, or the net is past a limit.
    pub fn new(layers: Vec<Layer>) -> Result<Self, NetError> {
        if !(1..=MAX_LAYERS).contains(&layers.len()) {
            return Err(NetError::Depth(layers.len()));
        }
        for (index, pair) in layers.windows(2).enumerate() {
            let previous_unit_count = pair[0].outputs();
            let input_count = pair[1].inputs();
            if previous_unit_count != input_count {
                return Err(NetError::Mismatch { layer: index + 2, input_count, previous_unit_count });
            }
        }
        let connection_count: u64 = layers.iter().map(|layer| layer.weights.values().len() as u64).sum();
        if connection_count > MAX_CONNECTIONS as u64 {
            return Err(NetError::TooLarge(connection_count));
        }
        Ok(Self { standardiser: None, layers })
    }

    /// The same net with `standardiser` before its first layer.
    ///
    /// # Errors
    ///
    /// If `standardiser` does not have one finite offset and scale for each input.
    pub fn with_standardiser(self, standardiser: Standardiser) -> Result<Self, NetError> {
        check_values("input offsets", &standardiser.offsets, self.inputs())?;
        check_values("input scales", &standardiser.scales, self.inputs())?;
        Ok(Self { standardiser: Some(standardiser), ..self })
    }

    /// What is done to a pattern before the first layer.
    pub fn standardiser(&self) -> Option<&Standardiser> {
        self.standardiser.as_ref()
    }

    /// A copy of the standardiser, or the identity if the net has none.
    pub fn standardiser_or_identity(&self) -> Standardiser {
        self.standardiser.clone().unwrap_or_else(|| Standardiser::identity(self.inputs()))
    }

    /// The layers; there is at least one.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The length of a pattern.
    pub fn inputs(&self) -> usize {
        self.layers[0].inputs()
    }

    /// The length of a result.
    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].outputs()
    }

    /// Every layer's outputs for one pattern, first layer first.
    pub fn evaluate_layers(&self, pattern: &[f32]) -> Vec<Vec<f64>> {
        let inputs: Vec<f64> = match &self.standardiser {
            Some(standardiser) => standardiser.apply(pattern),
            None => pattern.iter().map(|&x| x.into()).collect(),
        };
        let mut outputs: Vec<Vec<f64>> = Vec::with_capacity(self.layers.len());
        for layer in &self.layers {
            outputs.push(layer.evaluate(outputs.last().unwrap_or(&inputs)));
        }
        outputs
    }
}
