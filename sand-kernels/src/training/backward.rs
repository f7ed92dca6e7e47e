//! Propagates a layer's deltas to the previous layer.

use std::ops::Range;

use sand_spec::{LINE_WORDS, Line, row_lines};

use super::operands::{Activities, Function, abs_f32, compute_delta_scale, multiply, regroup_pairs};
use super::{Image, MAX_CHUNK, Scratch, Shape, floats, single};
use crate::Task;
use crate::layer::products::Rows;
use crate::shuffle::transpose;
use crate::simd::{LANES, Simd};

/// Computes `f'(inputs) * (Wᵀ deltas)` for each pattern.
pub struct Backward<'a> {
    /// The layer's size.
    pub shape: Shape,
    /// The layer's quantised weights.
    pub image: &'a Image<'a>,
    /// The layer's deltas.
    pub deltas: &'a [Line],
    /// The layer's inputs.
    pub inputs: Activities<'a>,
    /// The previous layer's activation function.
    pub function: Function,
    /// Receives the previous layer's deltas.
    pub previous_deltas: &'a mut [Line],
    /// Working memory.
    pub scratch: &'a mut Scratch,
}

impl Task for Backward<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        if self.inputs.patterns == 1 {
            return single::backward(simd, self);
        }
        let Self { shape, image, deltas, inputs, function, previous_deltas, scratch } = self;
        let Scratch { broadcast, words, sums, .. } = scratch;
        let blocks = inputs.blocks();
        let previous_lines = Shape { inputs: 0, units: shape.inputs }.delta_lines();
        // Each run of units has its own scales, so that a wide layer's deltas keep their precision.
        for first in (0..shape.units).step_by(MAX_CHUNK) {
            let units = first..shape.units.min(first + MAX_CHUNK);
            transpose_weights(simd, shape, image.words, units.clone(), broadcast);
            let stride = row_lines(units.len());
            let columns = Rows { lines: broadcast, stride, units: shape.inputs, inputs: units.len() };
            let steps = &floats(image.steps)[units.clone()];
            for pair in (0..blocks).step_by(2) {
                let (count, mut sum_steps) = ((blocks - pair).min(2), [simd.splat(0); 2]);
                for half in 0..count {
                    let deltas = &deltas[(pair + half) * shape.delta_lines()..][units.clone()];
                    sum_steps[half] = quantise_deltas(simd, deltas, steps, &mut words[half]);
                }
                let sums = multiply(simd, &columns, (&words[0], (count == 2).then_some(&words[1])), sums);
                for half in 0..count {
                    let block = pair + half;
                    let errors = ScaledLines { lines: &*sums[half], scale: sum_steps[half] };
                    let values = ScaledLines { lines: inputs.pairs(block), scale: inputs.scales(simd, block) };
                    let output = &mut previous_deltas[block * previous_lines..][..previous_lines];
                    match (function, first) {
                        (Function::Relu, 0) => apply_slopes(simd, Function::Relu, errors, values, false, output),
                        _ => apply_slopes(simd, function, errors, values, first > 0, output),
                    }
                }
            }
        }
    }
}

/// Writes a row for each input, with its words for `units`.
#[inline(always)]
fn transpose_weights<S: Simd>(simd: S, shape: Shape, words: &[Line], units: Range<usize>, columns: &mut [Line]) {
    let slabs = shape.slabs();
    let stride = row_lines(units.len());
    for line in 0..stride {
        for slab in 0..slabs {
            let mut halves = [[simd.splat(0); LANES]; 2];
            for pair in 0..LANES {
                // The product loop ignores whatever follows the last unit.
                let unit = units.start + line * LINE_WORDS + 2 * pair;
                let a = &words[unit.min(shape.units - 1) * slabs + slab];
                let b = &words[(unit + 1).min(shape.units - 1) * slabs + slab];
                [halves[0][pair], halves[1][pair]] = regroup_pairs(simd, simd.load(a), simd.load(b));
            }
            for half in 0..2 {
                let rows = transpose(simd, &halves[half]);
                for pair in 0..LANES {
                    simd.store(rows[pair], &mut columns[(slab * LINE_WORDS + 2 * pair + half) * stride + line]);
                }
            }
        }
    }
}

/// Folds the rows' steps into one block's deltas and rounds them. Returns the value of one step of each pattern's sums.
#[inline(always)]
fn quantise_deltas<S: Simd>(simd: S, deltas: &[Line], steps: &[f32], words: &mut [Line]) -> S::Vector {
    let mut total = simd.splat(0);
    for (delta, &step) in deltas.iter().zip(steps) {
        total = simd.fma_f32(abs_f32(simd, simd.load(delta)), simd.splat_f32(step), total);
    }
    let [factor, sum_step] = compute_delta_scale(simd, total);
    for (pair, line) in words[..deltas.len().div_ceil(2)].iter_mut().enumerate() {
        let mut rounded = [factor; 2];
        for half in 0..2 {
            let unit = (2 * pair + half).min(deltas.len() - 1);
            let folded = simd.mul_f32(simd.load(&deltas[unit]), simd.splat_f32(steps[unit]));
            rounded[half] = simd.round_f32(simd.mul_f32(folded, factor));
        }
        simd.store(simd.pack_pairs(rounded[0], rounded[1]), line);
    }
    sum_step
}

/// One block's integers, and the value of one step for each pattern.
struct ScaledLines<'a, S: Simd> {
    lines: &'a [Line],
    scale: S::Vector,
}

/// Writes, or accumulates to `deltas`, the `errors` times the slope of `function` at the activation `values`.
#[inline(always)]
fn apply_slopes<S: Simd>(
    simd: S,
    function: Function,
    errors: ScaledLines<S>,
    values: ScaledLines<S>,
    accumulates: bool,
    deltas: &mut [Line],
) {
    let ScaledLines { lines: sums, scale: sum_step } = errors;
    let ScaledLines { lines: pairs, scale } = values;
    for ((sums, pair), deltas) in sums.as_chunks::<2>().0.iter().zip(pairs).zip(deltas.as_chunks_mut::<2>().0) {
        let words = simd.unpair(simd.load(pair));
        for half in 0..2 {
            let error = simd.mul_f32(simd.to_f32(simd.load(&sums[half])), sum_step);
            let delta = function.multiply_by_slope(simd, error, words[half], scale);
            simd.store(
                if accumulates { simd.add_f32(delta, simd.load(&deltas[half])) } else { delta },
                &mut deltas[half],
            );
        }
    }
}
