//! The Parker-style second-order step: `r = g + H ρv`, `v ← ρv − βr`, `w ← w + v`, with β from the curvature along `r`.

use sand_kernels::training::{Combine, floats, floats_mut};

use super::Trainer;
use super::shards::ShardRequest;
use super::tangents::BatchTotals;
use crate::TrainError;
use crate::split::commands::ParameterVector;

/// Upper bound on the RMS change that `βr` makes to the units' sums. Beyond it, the linearisation of sigmoids and
/// softmaxes does not hold.
const TRUST_RADIUS: f64 = 1.5;
/// Decay of [`CurvatureAverages`] per batch. With an independent β for each batch, steep batches would be underweighted.
const CURVATURE_DECAY: f64 = 0.9;
/// A gradient with a smaller squared norm is below the quantisation error of its words.
const MIN_SQUARED_NORM: f64 = 1e-24;

/// Exponentially decayed sums over recent batches, whose ratio estimates β.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CurvatureAverages {
    pub squared_norm: f64,
    pub curvature: f64,
}

impl Trainer {
    /// Sets the direction to `ρv` for the velocity, or to `r` for the gradient. Returns whether it is within range.
    pub(super) fn set_direction(&mut self, vector: ParameterVector) -> bool {
        match vector {
            ParameterVector::Gradient => self.pass.set_direction(1.0, vector, &self.gradient),
            _ => self.pass.set_direction(self.settings.momentum, vector, &self.optimizer.moments[0]),
        }
    }

    /// Adds the weight decay's gradient at the predicted weights, `w + ρv`.
    pub(super) fn add_weight_decay(&mut self) {
        let weight_decay = self.settings.weight_decay;
        self.combine_gradient([1.0, weight_decay, weight_decay * self.settings.momentum]);
    }

    /// Multiplies `r` by `−β`, given the curvature `totals` of a batch of `batch_size` rows along it.
    pub(super) fn scale_gradient(&mut self, totals: BatchTotals, batch_size: usize) {
        let squared_norm = self.pass.measure_direction_norm();
        let beta = self.compute_beta(squared_norm, totals, batch_size);
        self.combine_gradient([-beta as f32, 0.0, 0.0]);
    }

    /// Replaces the gradient with a linear combination, by `factors`, of itself, the weights and the velocity.
    fn combine_gradient(&mut self, factors: [f32; 3]) {
        let Self { plan, optimizer, pass, gradient, .. } = self;
        if let Some(split_layer) = &mut pass.split_layer {
            split_layer.combine_gradient(factors);
        }
        for (layer, &shape) in plan.shapes.iter().enumerate().skip(pass.first_local_layer()) {
            let lines = plan.layer_lines(layer);
            let terms = [&optimizer.parameters[lines.clone()], &optimizer.moments[0][lines.clone()]];
            pass.isa.run(Combine { shape, accumulator: &mut gradient[lines], terms, factors });
        }
    }

    /// Returns β for an `r` with this `squared_norm`. At a learning rate of 1 it reaches the minimum along `r`.
    fn compute_beta(&mut self, squared_norm: f64, totals: BatchTotals, batch_size: usize) -> f64 {
        let curvature = totals.curvature / batch_size as f64 + f64::from(self.settings.weight_decay) * squared_norm;
        let damped = curvature.max((totals.tangent_square / batch_size as f64).sqrt() * squared_norm / TRUST_RADIUS);
        if !(squared_norm > MIN_SQUARED_NORM && damped > 0.0 && damped.is_finite()) {
            return 0.0;
        }
        let decay = if batch_size == self.rows.len() { 0.0 } else { CURVATURE_DECAY };
        let averages = &mut self.curvature_averages;
        averages.squared_norm = decay * averages.squared_norm + squared_norm;
        averages.curvature = decay * averages.curvature + damped;
        let rate = f64::from(self.settings.learning_rate);
        (rate * averages.squared_norm / averages.curvature).min(rate.max(1.0) * squared_norm / damped)
    }

    /// Returns `g + Hv` over all rows: the gradient after a displacement `v`, as the Gauss-Newton Hessian predicts it.
    ///
    /// Both vectors list, layer by layer and unit by unit, the weights and then the bias.
    ///
    /// # Errors
    /// Unless the optimizer is [`Parker`](super::Optimizer::Parker) and `v` has one finite value below 10¹² for each
    /// parameter, or if a board fails.
    pub fn predicted_gradient(&mut self, v: &[f32]) -> Result<Vec<f32>, TrainError> {
        let slots = self.input_scaling.list_slots(&self.plan);
        if !self.plan.outline.is_second_order {
            return Err(TrainError::invalid("a predicted gradient needs the parker optimizer"));
        }
        if v.len() != slots.len() {
            return Err(TrainError::invalid(format!("`v` has {} values; expected {}", v.len(), slots.len())));
        }
        let mut direction = self.plan.allocate_parameters();
        for (slot, value) in slots.iter().zip(v) {
            floats_mut(&mut direction)[slot.index] = value / slot.gain;
        }
        if !self.pass.set_direction(1.0, ParameterVector::Gradient, &direction) {
            return Err(TrainError::invalid("the values of `v` must be finite and below 10¹²"));
        }
        self.evaluate_batch(ShardRequest::Gradient, &Vec::from_iter(0..self.rows.len() as u32))?;
        self.counters += self.pass.take_counters();
        Ok(slots.iter().map(|slot| floats(&self.gradient)[slot.index] / slot.gain).collect())
    }
}
