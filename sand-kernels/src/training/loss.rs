//! The loss of a net's outputs, and the output layer's deltas.

use sand_spec::Line;

use super::elementary::{exp_of_negative, ln};
use super::operands::{Activities, Function, abs_f32};
use super::{Shape, floats};
use crate::Task;
use crate::simd::Simd;

/// One pattern's loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    /// Half the squared error of outputs that went through this function.
    SquaredError(Function),
    /// The cross-entropy of the outputs' softmax.
    Softmax,
    /// The sum of the cross-entropies of each output's sigmoid.
    Logistic,
}

/// What the lines of a block of targets hold, after the first, which is the patterns' weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    /// One line of class indices. A single output stands for class 1.
    Classes,
    /// A line of floats for each output.
    Values,
}

impl TargetKind {
    /// Returns the line count of a block for a net with `outputs` outputs.
    #[inline(always)]
    pub fn block_lines(self, outputs: usize) -> usize {
        if self == Self::Classes { 2 } else { 1 + outputs }
    }
}

/// Returns the weighted sum of the patterns' losses, and writes its derivatives by the output units' sums.
pub struct OutputDeltas<'a> {
    /// The loss function.
    pub objective: Objective,
    /// The board's outputs.
    pub outputs: Activities<'a>,
    /// The format of `targets`.
    pub target_kind: TargetKind,
    /// The row weights and the targets, one block after another.
    pub targets: &'a [Line],
    /// The factor on the deltas.
    pub factor: f32,
    /// Receives the deltas.
    pub deltas: &'a mut [Line],
}

impl Task for OutputDeltas<'_> {
    type Output = f64;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> f64 {
        let Self { objective, outputs, target_kind: kind, targets, factor, deltas } = self;
        let units = outputs.width;
        let mut total = simd.splat(0);
        let delta_lines = Shape { inputs: 0, units }.delta_lines();
        let target_lines = kind.block_lines(units);
        for index in 0..outputs.blocks() {
            let (weights, targets) = targets[index * target_lines..][..target_lines].split_at(1);
            let weights = simd.load(&weights[0]);
            let block = LossBlock {
                simd,
                pairs: outputs.pairs(index),
                scale: outputs.scales(simd, index),
                factor: simd.mul_f32(weights, simd.splat_f32(factor)),
                kind,
                targets,
                units,
            };
            let deltas = &mut deltas[index * delta_lines..][..units];
            let losses = match objective {
                Objective::SquaredError(function) => block.compute_squared_error(function, deltas),
                Objective::Softmax => block.compute_softmax_loss(deltas),
                Objective::Logistic => block.compute_logistic_loss(deltas),
            };
            total = simd.fma_f32(losses, weights, total);
        }
        let mut line = [Line::default()];
        simd.store(total, &mut line[0]);
        floats(&line).iter().map(|&loss| f64::from(loss)).sum()
    }
}

/// Sixteen patterns. Each loss function writes their deltas and returns their losses.
struct LossBlock<'a, S: Simd> {
    simd: S,
    pairs: &'a [Line],
    scale: S::Vector,
    factor: S::Vector,
    kind: TargetKind,
    targets: &'a [Line],
    units: usize,
}

impl<S: Simd> LossBlock<'_, S> {
    #[inline(always)]
    fn load_word(&self, unit: usize) -> S::Vector {
        let [low, high] = self.simd.unpair(self.simd.load(&self.pairs[unit / 2]));
        if unit.is_multiple_of(2) { low } else { high }
    }

    /// With classes, returns 1 for the pattern's class and `off_value` for the others.
    #[inline(always)]
    fn load_target(&self, unit: usize, off_value: f32) -> S::Vector {
        let simd = self.simd;
        if self.kind == TargetKind::Values {
            return simd.load(&self.targets[unit]);
        }
        let class = simd.splat(if self.units == 1 { 1 } else { unit as i32 });
        let difference = simd.xor(simd.load(&self.targets[0]), class);
        simd.if_less(difference, simd.splat(1), simd.splat_f32(1.0), simd.splat_f32(off_value))
    }

    #[inline(always)]
    fn compute_squared_error(&self, function: Function, deltas: &mut [Line]) -> S::Vector {
        let simd = self.simd;
        let off_value = if function == Function::Tanh { -1.0 } else { 0.0 };
        let mut squares = simd.splat(0);
        for (unit, delta) in deltas.iter_mut().enumerate() {
            let word = self.load_word(unit);
            let error = simd.sub_f32(simd.mul_f32(simd.to_f32(word), self.scale), self.load_target(unit, off_value));
            squares = simd.fma_f32(error, error, squares);
            simd.store(function.multiply_by_slope(simd, simd.mul_f32(error, self.factor), word, self.scale), delta);
        }
        simd.mul_f32(squares, simd.splat_f32(0.5))
    }

    #[inline(always)]
    fn compute_softmax_loss(&self, deltas: &mut [Line]) -> S::Vector {
        let simd = self.simd;
        let mut max_word = self.load_word(0);
        let mut sum = simd.splat(0);
        let mut target_gap = simd.splat(0);
        for unit in 1..self.units {
            max_word = simd.max(max_word, self.load_word(unit));
        }
        for (unit, delta) in deltas.iter_mut().enumerate() {
            let gap = simd.mul_f32(simd.to_f32(simd.sub(max_word, self.load_word(unit))), self.scale);
            let power = exp_of_negative(simd, gap);
            (sum, target_gap) = (simd.add_f32(sum, power), simd.fma_f32(gap, self.load_target(unit, 0.0), target_gap));
            simd.store(power, delta);
        }
        let inverse_sum = simd.div_f32(simd.splat_f32(1.0), sum);
        for (unit, delta) in deltas.iter_mut().enumerate() {
            let error = simd.sub_f32(simd.mul_f32(simd.load(delta), inverse_sum), self.load_target(unit, 0.0));
            simd.store(simd.mul_f32(error, self.factor), delta);
        }
        simd.add_f32(ln(simd, sum), target_gap)
    }

    #[inline(always)]
    fn compute_logistic_loss(&self, deltas: &mut [Line]) -> S::Vector {
        let simd = self.simd;
        let zero = simd.splat(0);
        let one = simd.splat_f32(1.0);
        let mut losses = simd.splat(0);
        for (unit, delta) in deltas.iter_mut().enumerate() {
            let word = self.load_word(unit);
            let target = self.load_target(unit, 0.0);
            let z = simd.mul_f32(simd.to_f32(word), self.scale);
            let power = exp_of_negative(simd, abs_f32(simd, z));
            let sum = simd.add_f32(one, power);
            let probability = simd.div_f32(simd.if_less(word, zero, power, one), sum);
            simd.store(simd.mul_f32(simd.sub_f32(probability, target), self.factor), delta);
            let sign_error = simd.sub_f32(simd.if_less(word, zero, zero, one), target);
            losses = simd.add_f32(losses, simd.fma_f32(z, sign_error, ln(simd, sum)));
        }
        losses
    }
}
