//! Backpropagation as the textbooks have it: one row at a time, in `f64`, sharing no code with the engine.

use sand_data::{Examples, Targets};
use sand_net::{Activation, Mlp};
use sand_train::backprop::{Loss, Optimizer, Settings};

/// A net whose parameters are one list: for each layer and unit, its weights and then its bias.
#[derive(Clone)]
pub struct Reference {
    pub parameters: Vec<f64>,
    /// Each layer's first parameter, inputs, units and function.
    pub layers: Vec<(usize, usize, usize, Activation)>,
    loss: Loss,
    /// Parameters whose outputs stand in for the targets. There the Hessian is the Gauss-Newton matrix.
    pub target_parameters: Option<Vec<f64>>,
}

fn value_and_slope(function: &Activation, z: f64) -> (f64, f64) {
    match function {
        Activation::Relu => (z.max(0.0), f64::from(z > 0.0)),
        Activation::Sigmoid => (1.0 / (1.0 + (-z).exp()), 0.25 / (z / 2.0).cosh().powi(2)),
        Activation::Tanh => (z.tanh(), 1.0 / z.cosh().powi(2)),
        _ => (z, 1.0),
    }
}

impl Reference {
    pub fn new(net: &Mlp, loss: Loss) -> Self {
        let mut parameters = Vec::new();
        let mut layers = Vec::new();
        for layer in net.layers() {
            layers.push((parameters.len(), layer.inputs(), layer.outputs(), layer.activation().clone()));
            for (row, bias) in layer.weights().iter_rows().zip(layer.biases()) {
                parameters.extend(row.iter().chain([bias]).map(|&value| f64::from(value)));
            }
        }
        Self { parameters, layers, loss, target_parameters: None }
    }

    /// Each layer's inputs, with a 1 for the bias, and its sums.
    pub fn forward(&self, features: &[f32]) -> Vec<(Vec<f64>, Vec<f64>)> {
        let (mut x, mut trace): (Vec<f64>, _) = (features.iter().map(|&x| x.into()).collect(), Vec::new());
        for (first, inputs, units, function) in &self.layers {
            x.push(1.0);
            let rows = self.parameters[*first..].chunks(inputs + 1).take(*units);
            let sums: Vec<f64> = rows.map(|row| row.iter().zip(&x).map(|(w, x)| w * x).sum()).collect();
            let next = sums.iter().map(|&z| value_and_slope(function, z).0).collect();
            trace.push((std::mem::replace(&mut x, next), sums));
        }
        trace
    }

    /// Whether rounding could move one of a row's sums across the corner of a ReLU.
    pub fn is_near_relu_kink(&self, features: &[f32]) -> bool {
        let mut layers = self.forward(features).into_iter().zip(&self.layers);
        layers.any(|((_, sums), layer)| layer.3 == Activation::Relu && sums.iter().any(|z| z.abs() < 1e-3))
    }

    /// One row's loss, and its derivatives by the last layer's sums.
    fn output_error(&self, sums: &[f64], examples: &Examples, row: usize) -> (f64, Vec<f64>) {
        let function = &self.layers[self.layers.len() - 1].3;
        let count = sums.len();
        let target_sums = self.target_parameters.clone().map(|parameters| {
            let features = &examples.features[row * examples.width..][..examples.width];
            Self { parameters, ..self.clone() }.forward(features).pop().unwrap().1
        });
        let prediction = |sums: &[f64], unit: usize| match self.loss {
            Loss::SquaredError => value_and_slope(function, sums[unit]).0,
            _ if count == 1 || *function == Activation::Sigmoid => value_and_slope(&Activation::Sigmoid, sums[unit]).0,
            _ => 1.0 / sums.iter().map(|other| (other - sums[unit]).exp()).sum::<f64>(),
        };
        let target = |unit: usize| match (&target_sums, &examples.targets) {
            (Some(sums), _) => prediction(sums, unit),
            (_, Targets::Classes(classes)) if classes[row] as usize == unit + usize::from(count == 1) => 1.0,
            (_, Targets::Values(values)) => values[row * count + unit].into(),
            _ => -f64::from(*function == Activation::Tanh),
        };
        let term = |(unit, &z): (usize, &f64)| {
            let t = target(unit);
            let p = prediction(sums, unit);
            if self.loss == Loss::SquaredError {
                ((p - t).powi(2) / 2.0, (p - t) * value_and_slope(function, z).1)
            } else if count == 1 || *function == Activation::Sigmoid {
                (-t * p.ln() - (1.0 - t) * (1.0 - p).ln(), p - t)
            } else {
                (-t * p.ln(), p - t)
            }
        };
        let (losses, deltas): (Vec<f64>, _) = sums.iter().enumerate().map(term).unzip();
        (losses.iter().sum(), deltas)
    }

    /// The weighted means of the rows' losses, of their gradients, and of their gradients' sizes.
    pub fn backpropagate(&self, examples: &Examples) -> (f64, Vec<f64>, Vec<f64>) {
        let rows = examples.features.chunks(examples.width);
        let weights = examples.weights.clone().unwrap_or_else(|| vec![1.0; rows.len()]);
        let total: f64 = weights.iter().map(|&weight| f64::from(weight)).sum();
        let (mut loss, mut gradient, mut sizes) =
            (0.0, vec![0.0; self.parameters.len()], vec![0.0; self.parameters.len()]);
        for (row, features) in rows.enumerate() {
            let trace = self.forward(features);
            let share = f64::from(weights[row]) / total;
            let (row_loss, mut deltas) = self.output_error(&trace[trace.len() - 1].1, examples, row);
            loss += share * row_loss;
            for (layer, &(first, inputs, ..)) in self.layers.iter().enumerate().rev() {
                let mut earlier = vec![0.0; inputs + 1];
                for (unit, delta) in deltas.iter().enumerate() {
                    for (input, x) in trace[layer].0.iter().enumerate() {
                        let index = first + unit * (inputs + 1) + input;
                        gradient[index] += share * delta * x;
                        sizes[index] += share * (delta * x).abs();
                        earlier[input] += delta * self.parameters[index];
                    }
                }
                if layer > 0 {
                    let slopes = trace[layer - 1].1.iter().map(|&z| value_and_slope(&self.layers[layer - 1].3, z).1);
                    deltas = slopes.zip(earlier).map(|(slope, error)| slope * error).collect();
                }
            }
        }
        (loss, gradient, sizes)
    }

    /// Takes step number `step`, from 1. `moments` is two numbers for each parameter, and starts at zero.
    pub fn step(&mut self, settings: &Settings, step: i32, gradient: &[f64], moments: &mut [(f64, f64)]) {
        let rate = f64::from(settings.learning_rate);
        for &(first, inputs, units, _) in &self.layers {
            for index in first..first + units * (inputs + 1) {
                let w = &mut self.parameters[index];
                let (a, b) = &mut moments[index];
                let is_bias = (index - first) % (inputs + 1) == inputs;
                let g = gradient[index] + if is_bias { 0.0 } else { f64::from(settings.weight_decay) * *w };
                *w -= match settings.optimizer {
                    Optimizer::Sgd => {
                        *a = f64::from(settings.momentum) * *a + g;
                        rate * *a
                    }
                    Optimizer::Adam => {
                        (*a, *b) = (0.9 * *a + 0.1 * g, 0.999 * *b + 0.001 * g * g);
                        rate * *a / (1.0 - 0.9f64.powi(step)) / ((*b / (1.0 - 0.999f64.powi(step))).sqrt() + 1e-8)
                    }
                    Optimizer::Parker => unreachable!("its step needs more than a gradient"),
                    Optimizer::Rprop => {
                        *b = if step == 1 { rate } else { *b };
                        (*a, *b) = match g * *a {
                            product if product > 0.0 => (g, *b * 1.2),
                            product if product < 0.0 => (0.0, *b * 0.5),
                            _ => (g, *b),
                        };
                        if *a == 0.0 { 0.0 } else { b.copysign(g) }
                    }
                };
            }
        }
    }
}
