//! Updates a layer's parameters and rounds them to the board's words, in one pass.
//!
//! A row's step follows from its norm, which is known only after the pass. So the pass uses the step that the row had,
//! and the few rows whose norm crossed a power of two are rounded again.

use std::ops::Range;

use sand_spec::Line;

use super::gradient::Slab;
use super::operands::abs_f32;
use super::rule::DENORMAL_GUARD;
use super::{Image, Rule, Scratch, Shape};
use crate::Task;
use crate::shuffle::{FloatSum, Fold};
use crate::simd::{LANES, Simd};

/// The squared norm of a row's words is below two to this power.
pub(super) const SQUARE_BITS: i32 = 30;
/// Added to the bits of a squared norm, so that not even a row's only weight rounds up to 2¹⁵.
pub(super) const ROUNDING_MARGIN: i32 = 1 << 11;
/// A bias or a row's squared norm beyond this has diverged.
pub(super) const DIVERGENCE_LIMIT: f32 = 1e24;

/// One optimizer step of a layer: its rule, and the memory that it changes.
pub struct LayerUpdate<'a> {
    /// This step's rule.
    pub rule: Rule,
    /// The L2 penalty: this factor times each weight is added to its gradient.
    pub weight_decay: f32,
    /// The float weights and biases.
    pub parameters: &'a mut [Line],
    /// The rule's two moments of each parameter.
    pub moments: [&'a mut [Line]; 2],
    /// The image of the parameters, which is kept up to date.
    pub image: Image<'a>,
}

impl LayerUpdate<'_> {
    /// Updates the weights of `units` in `slab`. `gradient` starts at the first of those units.
    #[inline(always)]
    pub(super) fn update_slab<S: Simd>(
        &mut self,
        simd: S,
        shape: Shape,
        slab: usize,
        units: Range<usize>,
        gradient: impl Slab,
        squares: &mut [Line],
    ) {
        // Each arm compiles to a loop for its own rule.
        match self.rule {
            rule @ Rule::Momentum { .. } => {
                self.update_slab_with_rule(simd, rule, shape, slab, units, gradient, squares)
            }
            rule @ Rule::Adam { .. } => self.update_slab_with_rule(simd, rule, shape, slab, units, gradient, squares),
            rule @ Rule::Rprop { .. } => self.update_slab_with_rule(simd, rule, shape, slab, units, gradient, squares),
        }
    }

    #[inline(always)]
    #[allow(clippy::too_many_arguments, reason = "`rule` is a separate parameter so that each variant is specialised")]
    fn update_slab_with_rule<S: Simd>(
        &mut self,
        simd: S,
        rule: Rule,
        shape: Shape,
        slab: usize,
        units: Range<usize>,
        gradient: impl Slab,
        squares: &mut [Line],
    ) {
        let slabs = shape.slabs();
        let decay = simd.splat_f32(self.weight_decay);
        let [first, second] = &mut self.moments;
        let start = slab * shape.units + units.start;
        let count = units.len();
        let weights = &mut self.parameters.as_chunks_mut::<2>().0[start..][..count];
        let first = &mut first.as_chunks_mut::<2>().0[start..][..count];
        let second = &mut second.as_chunks_mut::<2>().0[start..][..count];
        let steps = &Line::lanes(self.image.steps)[units.start..][..count];
        let words = &mut self.image.words[units.start * slabs + slab..];
        let squares = &mut squares[units.start..][..count];
        for unit in 0..count {
            let mut values = gradient.load_unit(simd, unit);
            for half in 0..2 {
                let current = simd.load(&weights[unit][half]);
                let moments = [&mut first[unit][half], &mut second[unit][half]];
                values[half] = rule.apply(simd, current, simd.fma_f32(current, decay, values[half]), moments);
                simd.store(values[half], &mut weights[unit][half]);
            }
            add_squares(simd, values, &mut squares[unit]);
            simd.store(to_words(simd, values, steps[unit]), &mut words[unit * slabs]);
        }
    }

    /// After the last slab: updates the biases and completes the image. Returns whether all values are within range.
    #[inline(always)]
    pub(super) fn finish<S: Simd>(&mut self, simd: S, shape: Shape, bias_gradient: &[Line], squares: &[Line]) -> bool {
        let [first, second] = &mut self.moments;
        for (line, gradient) in (2 * shape.word_lines()..).zip(bias_gradient) {
            let biases = &mut self.parameters[line];
            let moments = [&mut first[line], &mut second[line]];
            simd.store(self.rule.apply(simd, simd.load(biases), simd.load(gradient), moments), biases);
        }
        complete_image(simd, shape, self.parameters, squares, &mut self.image)
    }
}

#[inline(always)]
pub(super) fn clear_squares<S: Simd>(simd: S, shape: Shape, squares: &mut [Line]) {
    for square in &mut squares[..shape.unit_lines() * LANES] {
        simd.store(simd.splat_f32(DENORMAL_GUARD), square);
    }
}

#[inline(always)]
pub(super) fn add_squares<S: Simd>(simd: S, [a, b]: [S::Vector; 2], square: &mut Line) {
    simd.store(simd.fma_f32(b, b, simd.fma_f32(a, a, simd.load(square))), square);
}

/// `step` is the bits of a power of two.
#[inline(always)]
pub(super) fn to_words<S: Simd>(simd: S, weights: [S::Vector; 2], step: i32) -> S::Vector {
    simd.round_to_words(weights, simd.sub(simd.splat(254 << 23), simd.splat(step)))
}

/// Copies the biases, sets the steps, and rounds again each row whose step changed.
#[inline(always)]
fn complete_image<S: Simd>(simd: S, shape: Shape, parameters: &[Line], squares: &[Line], image: &mut Image) -> bool {
    let (weights, biases) = parameters.split_at(2 * shape.word_lines());
    let weights = weights.as_chunks::<2>().0;
    let mut max_bits = simd.splat(0);
    for (group, lines) in squares.as_chunks::<LANES>().0[..shape.unit_lines()].iter().enumerate() {
        // As bits, NaN is larger than any number.
        let squares = abs_f32(simd, FloatSum::each(simd, lines));
        let bias = simd.load(&biases[group]);
        max_bits = simd.max(max_bits, simd.max(squares, abs_f32(simd, bias)));
        simd.store(bias, &mut image.biases[group]);

        let padded = simd.add(squares, simd.splat(ROUNDING_MARGIN));
        let doubled = simd.add(simd.shift_right(padded, simd.splat(23)), simd.splat(2 + 127 - SQUARE_BITS));
        let steps = simd.shift_left(simd.shift_right(doubled, simd.splat(1)), simd.splat(23));
        let changes = simd.xor(steps, simd.load(&image.steps[group]));
        if simd.all_within(changes, 0, 0) {
            continue;
        }
        simd.store(steps, &mut image.steps[group]);
        for (unit, change) in (group * LANES..shape.units).zip(simd.lanes(changes)) {
            for slab in 0..if change == 0 { 0 } else { shape.slabs() } {
                let words =
                    to_words(simd, weights.load_unit(simd, slab * shape.units + unit), Line::lanes(image.steps)[unit]);
                simd.store(words, &mut image.words[unit * shape.slabs() + slab]);
            }
        }
    }
    simd.all_within(max_bits, 0, DIVERGENCE_LIMIT.to_bits() as i32)
}

/// Takes a step along a stored gradient. Returns whether the parameters are still within range.
pub struct Update<'a> {
    /// The layer's size.
    pub shape: Shape,
    /// The layer's gradient.
    pub gradient: &'a [Line],
    /// The step, and the memory that it changes.
    pub update: LayerUpdate<'a>,
    /// Working memory.
    pub scratch: &'a mut Scratch,
}

impl Task for Update<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        let Self { shape, gradient, mut update, scratch } = self;
        let (weights, biases) = gradient.split_at(2 * shape.word_lines());
        clear_squares(simd, shape, &mut scratch.squares);
        for (slab, gradient) in weights.as_chunks::<2>().0.chunks_exact(shape.units).enumerate() {
            update.update_slab(simd, shape, slab, 0..shape.units, gradient, &mut scratch.squares);
        }
        update.finish(simd, shape, biases, &scratch.squares)
    }
}

/// Quantises `parameters` into the same image that an update to those values gives. Returns whether they are within range.
pub struct Quantise<'a> {
    /// The layer's size.
    pub shape: Shape,
    /// The layer's weights and biases.
    pub parameters: &'a [Line],
    /// Receives the image.
    pub image: Image<'a>,
    /// Working memory.
    pub scratch: &'a mut Scratch,
}

impl Task for Quantise<'_> {
    type Output = bool;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> bool {
        let Self { shape, parameters, mut image, scratch: Scratch { squares, .. } } = self;
        clear_squares(simd, shape, squares);
        for slab in parameters[..2 * shape.word_lines()].as_chunks::<2>().0.chunks_exact(shape.units) {
            for unit in 0..shape.units {
                add_squares(simd, slab.load_unit(simd, unit), &mut squares[unit]);
            }
        }
        // No step is zero, so every row counts as changed.
        image.steps.fill(Line::default());
        complete_image(simd, shape, parameters, squares, &mut image)
    }
}
