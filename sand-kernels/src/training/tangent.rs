//! Kernels of the second-order rule: the derivatives of the units' sums along a direction in weight space, and the
//! resulting curvature.

use sand_spec::Line;

use super::elementary::exp_of_negative;
use super::operands::{Activities, Function, abs_f32, multiply};
use super::rule::DENORMAL_GUARD;
use super::{Image, Objective, Scratch, Shape, TargetKind, floats};
use crate::Task;
use crate::layer::products::Rows;
use crate::shuffle::{Fold, Sum};
use crate::simd::{LANES, Simd};

/// A pattern's tangents are scaled to this norm, so no word saturates and no sum of products leaves a 32-bit lane.
const TANGENT_NORM: f32 = 32000.0;

/// The layer that produced a [`Tangent`]'s inputs.
pub struct PreviousLayer<'a> {
    /// Its activation function.
    pub function: Function,
    /// The tangents of its sums, which are overwritten.
    pub tangents: &'a mut [Line],
}

/// Computes `Σ (w′x + wx′)` for each unit and pattern, laid output like deltas. Returns the sum of their squares.
pub struct Tangent<'a> {
    /// The layer's size.
    pub shape: Shape,
    /// The weights `w`.
    pub weights: &'a Image<'a>,
    /// The direction `w′`. Its steps need not be powers of two.
    pub direction: &'a Image<'a>,
    /// The inputs `x`.
    pub inputs: Activities<'a>,
    /// The integer sums `Σ w′x`, a line for each unit of each block, if other nodes made them. Then only the exponents
    /// of `inputs` are used.
    pub sums: Option<&'a [Line]>,
    /// The source of `x′`; `None` for the first layer.
    pub previous_layer: Option<PreviousLayer<'a>>,
    /// Receives the tangents.
    pub tangents: &'a mut [Line],
    /// Working memory.
    pub scratch: &'a mut Scratch,
}

impl Task for Tangent<'_> {
    type Output = f64;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> f64 {
        let Self { shape, weights, direction, inputs, sums: given_sums, mut previous_layer, tangents, scratch } = self;
        let rows = |lines| Rows { lines, stride: shape.slabs(), units: shape.units, inputs: shape.inputs };
        let stride = shape.delta_lines();
        let previous_lines = Shape { inputs: 0, units: shape.inputs }.delta_lines();
        let mut squares = simd.splat_f32(DENORMAL_GUARD);
        for pair in (0..inputs.blocks()).step_by(2) {
            let count = (inputs.blocks() - pair).min(2);
            let output = &mut tangents[pair * stride..][..count * stride];
            let words = (inputs.pairs(pair), (count == 2).then(|| inputs.pairs(pair + 1)));
            let sums: [&[Line]; 2] = if let Some(given_sums) = given_sums {
                [&given_sums[pair * shape.units..], &given_sums[(pair + 1) * shape.units..]]
            } else {
                let [first, second] = multiply(simd, &rows(direction.words), words, &mut scratch.sums);
                [first, second]
            };
            for half in 0..count {
                let output = &mut output[half * stride..][..shape.units];
                for (line, &bias) in output.iter_mut().zip(floats(direction.biases)) {
                    simd.store(simd.splat_f32(bias), line);
                }
                add_sums(simd, sums[half], inputs.scales(simd, pair + half), direction, output);
            }
            if let Some(PreviousLayer { function, tangents: previous }) = &mut previous_layer {
                let (previous, mut scales) = (&mut previous[pair * previous_lines..], [squares; 2]);
                for half in 0..count {
                    scales[half] =
                        quantise_tangents(simd, *function, inputs, pair + half, &mut previous[half * previous_lines..]);
                }
                let words = (&*previous, (count == 2).then(|| &previous[previous_lines..]));
                let sums = multiply(simd, &rows(weights.words), words, &mut scratch.sums);
                for half in 0..count {
                    add_sums(simd, sums[half], scales[half], weights, &mut output[half * stride..][..shape.units]);
                }
            }
            for half in 0..count {
                let present = simd.first_words(2 * (inputs.patterns - (pair + half) * LANES).min(LANES));
                for line in &mut output[half * stride..][..shape.units] {
                    let tangent = simd.and(simd.load(line), present);
                    squares = simd.fma_f32(tangent, tangent, squares);
                    simd.store(tangent, line);
                }
            }
        }
        sum_lanes(simd, squares)
    }
}

/// Adds one block's integer sums to `output`. A step of them is the pattern's `scale` times the step of the unit's row.
#[inline(always)]
fn add_sums<S: Simd>(simd: S, sums: &[Line], scale: S::Vector, rows: &Image, output: &mut [Line]) {
    for ((line, sum), &step) in output.iter_mut().zip(sums).zip(floats(rows.steps)) {
        let value = simd.mul_f32(simd.to_f32(simd.load(sum)), scale);
        simd.store(simd.fma_f32(value, simd.splat_f32(step), simd.load(line)), line);
    }
}

/// Turns the tangents of one block's sums into those of its `values`, as pairs of words. Returns each pattern's scale.
#[inline(always)]
fn quantise_tangents<S: Simd>(
    simd: S,
    function: Function,
    values: Activities,
    block: usize,
    lines: &mut [Line],
) -> S::Vector {
    let pairs = values.pairs(block);
    let scale = values.scales(simd, block);
    let mut squares = simd.splat_f32(DENORMAL_GUARD);
    lines[values.width] = Line::default();
    for (pair, lines) in pairs.iter().zip(lines.as_chunks_mut::<2>().0) {
        let words = simd.unpair(simd.load(pair));
        for half in 0..2 {
            let tangent = function.multiply_by_slope(simd, simd.load(&lines[half]), words[half], scale);
            squares = simd.fma_f32(tangent, tangent, squares);
            simd.store(tangent, &mut lines[half]);
        }
    }
    let norm = simd.sqrt_f32(squares);
    let factor = simd.div_f32(simd.splat_f32(TANGENT_NORM), norm);
    for pair in 0..pairs.len() {
        let low = simd.round_f32(simd.mul_f32(simd.load(&lines[2 * pair]), factor));
        let high = simd.round_f32(simd.mul_f32(simd.load(&lines[2 * pair + 1]), factor));
        simd.store(simd.pack_pairs(low, high), &mut lines[pair]);
    }
    simd.mul_f32(norm, simd.splat_f32(1.0 / TANGENT_NORM))
}

#[inline(always)]
fn sum_lanes<S: Simd>(simd: S, vector: S::Vector) -> f64 {
    simd.lanes(vector).iter().map(|&bits| f64::from(f32::from_bits(bits as u32))).sum()
}

/// Adds to the output deltas the change that the tangents predict for them, in the Gauss-Newton form. Returns the weighted
/// sum of the patterns' curvatures along the tangents.
pub struct OutputCurvature<'a> {
    /// The loss function.
    pub objective: Objective,
    /// The board's outputs.
    pub outputs: Activities<'a>,
    /// The format of `targets`.
    pub target_kind: TargetKind,
    /// The blocks of targets, of which only the row weights are read.
    pub targets: &'a [Line],
    /// The tangents of the output units' sums.
    pub tangents: &'a [Line],
    /// The factor on the change.
    pub factor: f32,
    /// The output deltas, to which the change is added.
    pub deltas: &'a mut [Line],
}

impl Task for OutputCurvature<'_> {
    type Output = f64;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> f64 {
        let Self { objective, outputs, target_kind: kind, targets, tangents, factor, deltas } = self;
        let units = outputs.width;
        let zero = simd.splat(0);
        let one = simd.splat_f32(1.0);
        let stride = Shape { inputs: 0, units }.delta_lines();
        let mut curvature = zero;
        for block in 0..outputs.blocks() {
            let pairs = outputs.pairs(block);
            let scale = outputs.scales(simd, block);
            let tangents = &tangents[block * stride..][..units];
            let deltas = &mut deltas[block * stride..][..units];
            let mut weights = simd.load(&targets[block * kind.block_lines(units)]);
            // A softmax ignores what all its inputs share, so its tangents count from their mean.
            let mut max_word = load_word(simd, pairs, 0);
            let mut mean = zero;
            if objective == Objective::Softmax {
                for unit in 1..units {
                    max_word = simd.max(max_word, load_word(simd, pairs, unit));
                }
                let mut sum = zero;
                for unit in 0..units {
                    let power =
                        exp_of_negative_magnitude(simd, simd.sub(max_word, load_word(simd, pairs, unit)), scale);
                    (sum, mean) = (simd.add_f32(sum, power), simd.fma_f32(power, simd.load(&tangents[unit]), mean));
                }
                (mean, weights) = (simd.div_f32(mean, sum), simd.div_f32(weights, sum));
            }
            for unit in 0..units {
                let word = load_word(simd, pairs, unit);
                let second_derivative = match objective {
                    Objective::SquaredError(function) => {
                        let slope = function.multiply_by_slope(simd, one, word, scale);
                        simd.mul_f32(slope, slope)
                    }
                    Objective::Softmax => exp_of_negative_magnitude(simd, simd.sub(max_word, word), scale),
                    Objective::Logistic => {
                        let power = exp_of_negative_magnitude(simd, word, scale);
                        let sum = simd.add_f32(one, power);
                        simd.div_f32(power, simd.mul_f32(sum, sum))
                    }
                };
                let tangent = simd.sub_f32(simd.load(&tangents[unit]), mean);
                let change = simd.mul_f32(simd.mul_f32(second_derivative, weights), tangent);
                curvature = simd.fma_f32(change, tangent, curvature);
                simd.store(simd.fma_f32(change, simd.splat_f32(factor), simd.load(&deltas[unit])), &mut deltas[unit]);
            }
        }
        sum_lanes(simd, curvature)
    }
}

#[inline(always)]
fn load_word<S: Simd>(simd: S, pairs: &[Line], unit: usize) -> S::Vector {
    let [low, high] = simd.unpair(simd.load(&pairs[unit / 2]));
    if unit.is_multiple_of(2) { low } else { high }
}

/// `exp(-|word * scale|)`.
#[inline(always)]
fn exp_of_negative_magnitude<S: Simd>(simd: S, word: S::Vector, scale: S::Vector) -> S::Vector {
    exp_of_negative(simd, abs_f32(simd, simd.mul_f32(simd.to_f32(word), scale)))
}

/// Computes `accumulator = factors[0] * accumulator + factors[1] * terms[0] + factors[2] * terms[1]` for a layer. The
/// biases take only the first term.
pub struct Combine<'a> {
    /// The layer's size.
    pub shape: Shape,
    /// The first term, and the result.
    pub accumulator: &'a mut [Line],
    /// The other terms.
    pub terms: [&'a [Line]; 2],
    /// The factor of each term.
    pub factors: [f32; 3],
}

impl Task for Combine<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { shape, accumulator, terms: [first, second], factors } = self;
        // The floor keeps a decayed velocity's products from becoming denormal.
        let floor = simd.splat_f32(DENORMAL_GUARD);
        let first_factor = simd.splat_f32(factors[0]);
        let biases = 2 * shape.word_lines();
        for (lines, [a, b]) in [(0..biases, [factors[1], factors[2]]), (biases..accumulator.len(), [0.0; 2])] {
            let a = simd.splat_f32(a);
            let b = simd.splat_f32(b);
            for ((sum, first), second) in
                accumulator[lines.clone()].iter_mut().zip(&first[lines.clone()]).zip(&second[lines])
            {
                let others = simd.fma_f32(simd.load(first), a, simd.fma_f32(simd.load(second), b, floor));
                simd.store(simd.fma_f32(simd.load(sum), first_factor, others), sum);
            }
        }
    }
}

/// Computes the squared norm of each row of words. It is exact, so a row's parts add up to the same.
pub struct RowSquares<'a> {
    /// The layer's size.
    pub shape: Shape,
    /// The layer's rows of words.
    pub words: &'a [Line],
    /// Receives each row's squared norm.
    pub squares: &'a mut [i32],
}

impl Task for RowSquares<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for (row, square) in self.words.chunks_exact(self.shape.slabs()).zip(self.squares) {
            let mut sum = simd.splat(0);
            for line in row {
                sum = simd.dot(sum, simd.load(line), simd.load(line));
            }
            *square = simd.lanes(Sum::one(simd, sum))[0];
        }
    }
}
