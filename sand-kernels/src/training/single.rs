//! Backpropagation of one pattern, in floats. The lanes run along the inputs, so that none of them idles.

use sand_spec::{LINE_WORDS, Line};

use super::gradient::Slab;
use super::operands::Activities;
use super::{Backward, floats};
use crate::simd::{LANES, Simd};

/// The first lane of each of up to sixteen lines, and then zeros.
#[inline(always)]
pub(super) fn gather_first_lanes(lines: &[Line]) -> Line {
    let mut gathered = [Line::default()];
    for (lane, line) in Line::lanes_mut(&mut gathered).iter_mut().zip(Line::lanes(lines).chunks(LANES)) {
        *lane = line[0];
    }
    gathered[0]
}

/// The words of one slab of the first pattern, and the value of one step.
#[inline(always)]
fn load_input_slab<S: Simd>(simd: S, inputs: Activities, slab: usize) -> ([S::Vector; 2], S::Vector) {
    let words = simd.widen(simd.load(&gather_first_lanes(&inputs.pairs(0)[slab * LANES..])));
    (words, simd.splat(simd.lanes(inputs.scales(simd, 0))[0]))
}

/// One slab of the pattern's gradient: each unit's delta times the inputs.
#[derive(Clone, Copy)]
pub(super) struct OuterProduct<'a> {
    inputs: [Line; 2],
    deltas: &'a [Line],
}

impl<'a> OuterProduct<'a> {
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, inputs: Activities, slab: usize, deltas: &'a [Line]) -> Self {
        let ((words, scale), mut inputs) = (load_input_slab(simd, inputs, slab), [Line::default(); 2]);
        for half in 0..2 {
            simd.store(simd.mul_f32(simd.to_f32(words[half]), scale), &mut inputs[half]);
        }
        Self { inputs, deltas }
    }
}

impl Slab for OuterProduct<'_> {
    #[inline(always)]
    fn load_unit<S: Simd>(self, simd: S, unit: usize) -> [S::Vector; 2] {
        let delta = simd.splat_f32(floats(self.deltas)[unit * LANES]);
        [simd.mul_f32(simd.load(&self.inputs[0]), delta), simd.mul_f32(simd.load(&self.inputs[1]), delta)]
    }
}

#[inline(always)]
pub(super) fn backward<S: Simd>(simd: S, task: Backward) {
    let Backward { shape, image, deltas, inputs, function, previous_deltas, .. } = task;
    let steps = &floats(image.steps)[..shape.units];
    let first_lane = simd.first_words(2);
    for (slab, output) in previous_deltas[..shape.inputs].chunks_mut(LINE_WORDS).enumerate() {
        let mut errors = [simd.splat(0); 2];
        for (unit, step) in steps.iter().enumerate() {
            let factor = simd.splat_f32(floats(deltas)[unit * LANES] * step);
            let weights = simd.widen(simd.load(&image.words[unit * shape.slabs() + slab]));
            for half in 0..2 {
                errors[half] = simd.fma_f32(simd.to_f32(weights[half]), factor, errors[half]);
            }
        }
        let ((words, scale), mut slab_deltas) = (load_input_slab(simd, inputs, slab), [Line::default(); 2]);
        for half in 0..2 {
            simd.store(function.multiply_by_slope(simd, errors[half], words[half], scale), &mut slab_deltas[half]);
        }
        for (line, &delta) in output.iter_mut().zip(Line::lanes(&slab_deltas)) {
            simd.store(simd.and(simd.splat(delta), first_lane), line);
        }
    }
}
