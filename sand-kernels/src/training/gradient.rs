//! A layer's gradient: the products of its deltas and its inputs, summed over the patterns.

use std::ops::Range;

use sand_spec::{LINE_WORDS, Line};

use super::operands::{Activities, abs_f32, compute_delta_scale, multiply, regroup_pairs};
use super::single::{OuterProduct, gather_first_lanes};
use super::update::{LayerUpdate, clear_squares};
use super::{MAX_CHUNK, Scratch, Shape, floats};
use crate::Task;
use crate::layer::products::Rows;
use crate::shuffle::{FloatSum, Fold, transpose};
use crate::simd::{LANES, Simd};

/// Number of units whose sums are consumed before the next are computed. They stay in L1, and the update's divisions
/// overlap the next products.
const TILE_UNIT_COUNT: usize = 16;

/// Where a gradient goes.
pub enum Destination<'a> {
    /// It overwrites these lines.
    Replace(&'a mut [Line]),
    /// It is added to these lines.
    Add(&'a mut [Line]),
    /// It is applied immediately, one slab at a time, and never stored.
    Update(LayerUpdate<'a>),
}

impl Destination<'_> {
    /// Consumes the gradient of `units` in `slab`. `gradient` starts at the first of those units.
    #[inline(always)]
    fn consume<S: Simd>(
        &mut self,
        simd: S,
        shape: Shape,
        slab: usize,
        units: Range<usize>,
        gradient: impl Slab,
        squares: &mut [Line],
    ) {
        let (stored, accumulates) = match self {
            Self::Replace(stored) => (stored, false),
            Self::Add(stored) => (stored, true),
            Self::Update(update) => return update.update_slab(simd, shape, slab, units, gradient, squares),
        };
        for (unit, lines) in stored.as_chunks_mut::<2>().0[slab * shape.units..][units].iter_mut().enumerate() {
            for (value, line) in gradient.load_unit(simd, unit).into_iter().zip(lines) {
                simd.store(if accumulates { simd.add_f32(simd.load(line), value) } else { value }, line);
            }
        }
    }
}

/// Computes the gradient for at most [`MAX_CHUNK`] patterns. Returns whether the parameters are still within range.
pub struct Gradient<'a> {
    /// The layer's size.
    pub shape: Shape,
    /// The layer's deltas, with capacity for an even number of blocks.
    pub deltas: &'a mut [Line],
    /// The layer's inputs.
    pub inputs: Activities<'a>,
    /// Where the gradient goes.
    pub destination: Destination<'a>,
    /// Working memory.
    pub scratch: &'a mut Scratch,
}

impl Task for Gradient<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        let Self { shape, deltas, inputs, mut destination, scratch } = self;
        clear_squares(simd, shape, &mut scratch.squares);
        if inputs.patterns == 1 {
            for slab in 0..shape.slabs() {
                let outer = OuterProduct::new(simd, inputs, slab, deltas);
                destination.consume(simd, shape, slab, 0..shape.units, outer, &mut scratch.squares);
            }
            for (line, deltas) in scratch.bias_gradient.iter_mut().zip(deltas[..shape.units].chunks(LANES)) {
                *line = gather_first_lanes(deltas);
            }
        } else {
            quantise_deltas(simd, shape, deltas, inputs, scratch);
            sum_products(simd, shape, inputs, &mut destination, scratch);
        }
        let Scratch { bias_gradient, squares, .. } = scratch;
        let biases = 2 * shape.word_lines();
        let bias_gradient = &bias_gradient[..shape.unit_lines()];
        match &mut destination {
            Destination::Replace(gradient) => gradient[biases..].copy_from_slice(bias_gradient),
            Destination::Add(gradient) => {
                AddFloats { addend: bias_gradient, accumulator: &mut gradient[biases..] }.run(simd)
            }
            Destination::Update(update) => return update.finish(simd, shape, bias_gradient, squares),
        }
        true
    }
}

/// Multiplies the quantised deltas by the inputs, slab by slab.
#[inline(always)]
fn sum_products<S: Simd>(
    simd: S,
    shape: Shape,
    inputs: Activities,
    destination: &mut Destination,
    scratch: &mut Scratch,
) {
    let Scratch { broadcast, words, sums, sum_steps, squares, .. } = scratch;
    // A pair is one lane of two blocks.
    let pairs = inputs.patterns / LINE_WORDS * LANES + (inputs.patterns % LINE_WORDS).min(LANES);
    let stride = pairs.div_ceil(LANES);
    let sum_steps = &floats(sum_steps)[..shape.units];
    for slab in 0..shape.slabs() {
        let has_upper_half = slab * LINE_WORDS + LANES < shape.inputs;
        for half in 0..1 + usize::from(has_upper_half) {
            transpose_inputs(simd, inputs, 2 * slab + half, &mut words[half]);
        }
        for first in (0..shape.units).step_by(TILE_UNIT_COUNT) {
            let units = (shape.units - first).min(TILE_UNIT_COUNT);
            let rows = Rows { lines: &broadcast[first * stride..], stride, units, inputs: 2 * pairs };
            let [low, high] = multiply(simd, &rows, (&words[0], has_upper_half.then_some(&words[1])), sums);
            if !has_upper_half {
                high.fill(Line::default());
            }
            let sums = Sums { halves: [&low[..units], &high[..units]], steps: &sum_steps[first..][..units] };
            destination.consume(simd, shape, slab, first..first + units, sums, squares);
        }
    }
}

/// One slab of a gradient.
pub(super) trait Slab: Copy {
    fn load_unit<S: Simd>(self, simd: S, unit: usize) -> [S::Vector; 2];
}

impl Slab for &[[Line; 2]] {
    #[inline(always)]
    fn load_unit<S: Simd>(self, simd: S, unit: usize) -> [S::Vector; 2] {
        [simd.load(&self[unit][0]), simd.load(&self[unit][1])]
    }
}

/// A slab as integer sums, and the value of one integer step for each unit.
#[derive(Clone, Copy)]
struct Sums<'a> {
    halves: [&'a [Line]; 2],
    steps: &'a [f32],
}

impl Slab for Sums<'_> {
    #[inline(always)]
    fn load_unit<S: Simd>(self, simd: S, unit: usize) -> [S::Vector; 2] {
        let step = simd.splat_f32(self.steps[unit]);
        let [low, high] = self.halves;
        [
            simd.mul_f32(simd.to_f32(simd.load(&low[unit])), step),
            simd.mul_f32(simd.to_f32(simd.load(&high[unit])), step),
        ]
    }
}

/// Folds the patterns' exponents into the deltas, and rounds them to a row of words for each unit. Also sums them,
/// which is the biases' gradient.
#[inline(always)]
fn quantise_deltas<S: Simd>(simd: S, shape: Shape, deltas: &mut [Line], inputs: Activities, scratch: &mut Scratch) {
    let zero = simd.splat(0);
    let blocks = inputs.blocks();
    let stride = shape.delta_lines();
    let (mut scales, lines) = ([zero; MAX_CHUNK / LANES], blocks.div_ceil(2));
    for block in 0..blocks {
        scales[block] = inputs.scales(simd, block);
    }
    if blocks < 2 * lines {
        deltas[blocks * stride..][..stride].fill(Line::default());
    }

    for group in 0..shape.unit_lines() {
        let first = group * LANES;
        let count = (shape.units - group * LANES).min(LANES);
        let (mut sums, mut totals) = ([zero; 4], [zero; 4]);
        for quad in 0..count.div_ceil(4) {
            let (mut sum, mut total) = ([zero; 4], [zero; 4]);
            for block in 0..blocks {
                // Lines past the last unit hold arbitrary values, and their lanes are not used.
                let deltas = &deltas[block * stride + first + 4 * quad..][..4];
                for unit in 0..4 {
                    let delta = simd.load(&deltas[unit]);
                    sum[unit] = simd.add_f32(sum[unit], delta);
                    total[unit] = simd.fma_f32(abs_f32(simd, delta), scales[block], total[unit]);
                }
            }
            (sums[quad], totals[quad]) = (FloatSum::four(simd, sum), FloatSum::four(simd, total));
        }
        simd.store(
            simd.and(FloatSum::fours(simd, sums), simd.first_words(2 * count)),
            &mut scratch.bias_gradient[group],
        );
        let [factors, sum_steps] = compute_delta_scale(simd, FloatSum::fours(simd, totals));
        simd.store(sum_steps, &mut scratch.sum_steps[group]);

        let factors = simd.lanes(factors);
        let rows = &mut scratch.broadcast[first * lines..][..count * lines];
        for line in 0..lines {
            let a = &deltas[2 * line * stride + first..][..count];
            let b = &deltas[(2 * line + 1) * stride + first..][..count];
            for unit in 0..count {
                let factor = simd.splat(factors[unit]);
                let a = simd.mul_f32(simd.mul_f32(simd.load(&a[unit]), scales[2 * line]), factor);
                let b = simd.mul_f32(simd.mul_f32(simd.load(&b[unit]), scales[2 * line + 1]), factor);
                simd.store(simd.pack_pairs(simd.round_f32(a), simd.round_f32(b)), &mut rows[unit * lines + line]);
            }
        }
    }
}

/// Writes a line for each pair of patterns, with a lane for each of the sixteen inputs from `16 * group`.
#[inline(always)]
fn transpose_inputs<S: Simd>(simd: S, inputs: Activities, group: usize, words: &mut [Line]) {
    let blocks = inputs.blocks();
    for (line, out) in words.as_chunks_mut::<LANES>().0[..blocks.div_ceil(2)].iter_mut().enumerate() {
        // Where the second block is missing its deltas are zero, so its words do not matter.
        let a = inputs.pairs(2 * line);
        let b = inputs.pairs((2 * line + 1).min(blocks - 1));
        let mut rows = [simd.splat(0); LANES];
        for pair in 0..LANES / 2 {
            if let (Some(a), Some(b)) = (a.get(group * LANES / 2 + pair), b.get(group * LANES / 2 + pair)) {
                [rows[2 * pair], rows[2 * pair + 1]] = regroup_pairs(simd, simd.load(a), simd.load(b));
            }
        }
        let columns = transpose(simd, &rows);
        for pair in 0..LANES {
            simd.store(columns[pair], &mut out[pair]);
        }
    }
}

/// Adds one gradient to another.
pub struct AddFloats<'a> {
    /// The gradient to add.
    pub addend: &'a [Line],
    /// The gradient that it is added to.
    pub accumulator: &'a mut [Line],
}

impl Task for AddFloats<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for (sum, addend) in self.accumulator.iter_mut().zip(self.addend) {
            simd.store(simd.add_f32(simd.load(sum), simd.load(addend)), sum);
        }
    }
}
