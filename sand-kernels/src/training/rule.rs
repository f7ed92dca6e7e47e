//! The optimizers' update rules, on one vector of parameters at a time.

use sand_spec::Line;

use super::operands::abs_f32;
use crate::Task;
use crate::simd::Simd;

/// Added to every decayed sum. Without it a dead unit's sums decay into denormals, which are slow.
pub(super) const DENORMAL_GUARD: f32 = 1e-30;
/// The factor on an RPROP step if the gradient keeps its sign.
const RPROP_INCREASE: f32 = 1.2;
/// The factor on an RPROP step if the gradient changes its sign.
const RPROP_DECREASE: f32 = 0.5;

/// One step of an optimizer. Each rule keeps up to two moments for every parameter, which start at zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// Keeps a velocity.
    Momentum {
        /// The step size.
        rate: f32,
        /// The fraction of the velocity that carries over.
        momentum: f32,
    },
    /// Keeps decayed sums of the gradient and of its square: the means times a constant, which saves operations.
    Adam {
        /// The step size, with the factors that turn this step's sums into means.
        rate: f32,
        /// Added to the root of the sum of squares; corrected likewise.
        epsilon: f32,
        /// The decay factor of each sum.
        betas: [f32; 2],
    },
    /// iRPROP⁻. Keeps the previous gradient and a step.
    Rprop {
        /// Every parameter's first step.
        initial_step: f32,
        /// The lower bound on a step that shrinks.
        min_step: f32,
        /// The upper bound on any other step.
        max_step: f32,
    },
}

impl Rule {
    /// Updates the moments, and returns the new parameters.
    #[inline(always)]
    pub(super) fn apply<S: Simd>(
        self,
        simd: S,
        parameters: S::Vector,
        gradient: S::Vector,
        [first, second]: [&mut Line; 2],
    ) -> S::Vector {
        let zero = simd.splat(0);
        let floor = simd.splat_f32(DENORMAL_GUARD);
        match self {
            Self::Momentum { rate, momentum } => {
                let velocity = simd.fma_f32(simd.load(first), simd.splat_f32(momentum), simd.add_f32(gradient, floor));
                simd.store(velocity, first);
                simd.fma_f32(velocity, simd.splat_f32(-rate), parameters)
            }
            Self::Adam { rate, epsilon, betas } => {
                let mean = simd.fma_f32(simd.load(first), simd.splat_f32(betas[0]), simd.add_f32(gradient, floor));
                let square =
                    simd.fma_f32(simd.load(second), simd.splat_f32(betas[1]), simd.fma_f32(gradient, gradient, floor));
                simd.store(mean, first);
                simd.store(square, second);
                let direction = simd.div_f32(mean, simd.add_f32(simd.sqrt_f32(square), simd.splat_f32(epsilon)));
                simd.fma_f32(direction, simd.splat_f32(-rate), parameters)
            }
            Self::Rprop { initial_step, min_step, max_step } => {
                let previous = simd.load(first);
                let step = simd.load(second);
                let step = simd.if_less(zero, step, step, simd.splat_f32(initial_step));
                // Negative where the signs differ, positive where they agree, and zero where either gradient is.
                let agreement = simd.or(simd.xor(gradient, previous), simd.splat(1));
                let smaller = simd.min(abs_f32(simd, gradient), abs_f32(simd, previous));
                let agreement = simd.if_less(zero, smaller, agreement, zero);
                let grown = simd.mul_f32(step, simd.splat_f32(RPROP_INCREASE));
                let shrunk = simd.mul_f32(step, simd.splat_f32(RPROP_DECREASE));
                let step = simd.min(simd.if_less(zero, agreement, grown, step), simd.splat_f32(max_step));
                let step = simd.if_less(agreement, zero, simd.max(shrunk, simd.splat_f32(min_step)), step);
                let gradient = simd.if_less(agreement, zero, zero, gradient);
                simd.store(gradient, first);
                simd.store(step, second);
                let signed = simd.or(step, simd.and(gradient, simd.splat(i32::MIN)));
                simd.sub_f32(parameters, simd.if_less(zero, abs_f32(simd, gradient), signed, zero))
            }
        }
    }
}

/// Applies one step of a rule to a flat vector of parameters.
pub struct UpdateParameters<'a> {
    /// This step's rule.
    pub rule: Rule,
    /// The gradient, including any weight decay.
    pub gradient: &'a [Line],
    /// The parameters, as floats.
    pub parameters: &'a mut [Line],
    /// The rule's two moments of each parameter.
    pub moments: [&'a mut [Line]; 2],
}

impl Task for UpdateParameters<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { rule, gradient, parameters, moments: [first, second] } = self;
        for ((parameters, gradient), (first, second)) in
            parameters.iter_mut().zip(gradient).zip(first.iter_mut().zip(second))
        {
            simd.store(rule.apply(simd, simd.load(parameters), simd.load(gradient), [first, second]), parameters);
        }
    }
}
