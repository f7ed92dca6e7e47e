//! The float parameters of a net and the optimizer's state. MLPs and RBF nets take their steps through this.

use std::ops::Range;

use sand_kernels::Isa;
use sand_kernels::training::{Image, LayerUpdate, Rule, UpdateParameters};
use sand_spec::Line;

use crate::backprop::{Optimizer, Settings};

pub(crate) const ADAM_BETAS: [f32; 2] = [0.9, 0.999];
const ADAM_EPSILON: f64 = 1e-8;
/// Lower bound on a power of a beta. It does not change a bias correction, and avoids denormals.
const MIN_BETA_POWER: f64 = 1e-30;

/// The bounds on RPROP's step for each parameter.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StepBounds {
    pub min: f32,
    pub max: f32,
}

impl StepBounds {
    /// The bounds that Riedmiller and Braun give for weights.
    const STANDARD: Self = Self { min: 1e-6, max: 50.0 };
}

pub(crate) struct OptimizerState {
    pub parameters: Vec<Line>,
    /// Two floats for each parameter, whose meaning depends on the [`Rule`].
    pub moments: [Vec<Line>; 2],
    /// Adam's betas raised to the step count.
    pub beta_powers: [f64; 2],
}

impl OptimizerState {
    pub fn new(parameters: Vec<Line>) -> Self {
        let moments = [(); 2].map(|()| vec![Line::default(); parameters.len()]);
        Self { parameters, moments, beta_powers: [1.0; 2] }
    }

    /// Begins a step that an MLP's layers apply one after another.
    pub fn begin_step(&mut self, settings: &Settings) -> OptimizerStep<'_> {
        let rule = self.advance_rule(settings, StepBounds::STANDARD);
        // The Parker rule passes a finished displacement as its gradient, with the decay included.
        let weight_decay = if settings.optimizer == Optimizer::Parker { 0.0 } else { settings.weight_decay };
        OptimizerStep { state: self, rule, weight_decay, is_in_range: true }
    }

    /// Applies one step to all parameters. `gradient` must already include any weight decay.
    pub fn apply_gradient(&mut self, isa: Isa, settings: &Settings, step_bounds: StepBounds, gradient: &[Line]) {
        let rule = self.advance_rule(settings, step_bounds);
        let moments = self.moments.each_mut().map(Vec::as_mut_slice);
        isa.run(UpdateParameters { rule, gradient, parameters: &mut self.parameters, moments });
    }

    /// Counts a step and returns its rule.
    fn advance_rule(&mut self, settings: &Settings, step_bounds: StepBounds) -> Rule {
        let rate = settings.learning_rate;
        match settings.optimizer {
            Optimizer::Sgd => Rule::Momentum { rate, momentum: settings.momentum },
            Optimizer::Rprop => {
                Rule::Rprop { initial_step: rate, min_step: step_bounds.min, max_step: step_bounds.max }
            }
            Optimizer::Parker => Rule::Momentum { rate: -1.0, momentum: settings.momentum },
            Optimizer::Adam => {
                for (power, beta) in self.beta_powers.iter_mut().zip(ADAM_BETAS) {
                    *power = (*power * f64::from(beta)).max(MIN_BETA_POWER);
                }
                // The kernel keeps decayed sums. Dividing by the sum of the decay weights gives the corrected means.
                let sum_decay_weights =
                    |moment: usize| (1.0 - self.beta_powers[moment]) / (1.0 - f64::from(ADAM_BETAS[moment]));
                let corrected_rate = f64::from(rate) / sum_decay_weights(0);
                let root = sum_decay_weights(1).sqrt();
                Rule::Adam {
                    rate: (corrected_rate * root) as f32,
                    epsilon: (ADAM_EPSILON * root) as f32,
                    betas: ADAM_BETAS,
                }
            }
        }
    }
}

/// One step, while it is applied to an MLP layer by layer.
pub(crate) struct OptimizerStep<'a> {
    state: &'a mut OptimizerState,
    rule: Rule,
    weight_decay: f32,
    /// False once a layer has diverged.
    pub is_in_range: bool,
}

impl OptimizerStep<'_> {
    /// Returns the kernel arguments for the layer whose parameters occupy `lines` and are quantised into `image`.
    pub fn select_layer<'a>(&'a mut self, lines: Range<usize>, image: Image<'a>) -> LayerUpdate<'a> {
        let OptimizerState { parameters, moments: [first, second], .. } = self.state;
        let moments = [&mut first[lines.clone()], &mut second[lines.clone()]];
        let parameters = &mut parameters[lines];
        LayerUpdate { rule: self.rule, weight_decay: self.weight_decay, parameters, moments, image }
    }
}
