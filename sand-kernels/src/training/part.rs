//! Quantises rows of weights that span several nodes, to the same words as on a single node.

use sand_spec::Line;

use super::gradient::Slab;
use super::rule::DENORMAL_GUARD;
use super::update::{DIVERGENCE_LIMIT, ROUNDING_MARGIN, SQUARE_BITS, add_squares, clear_squares, to_words};
use super::{Scratch, Shape};
use crate::Task;
use crate::shuffle::{FloatSum, Fold};
use crate::simd::{LANES, Simd};

/// Quantises some inputs' weights with the whole rows' steps, and measures their contribution to each row's squared norm.
pub struct QuantisePart<'a> {
    /// The part's size.
    pub shape: Shape,
    /// The part's weights.
    pub parameters: &'a [Line],
    /// The step of each whole row.
    pub steps: &'a [f32],
    /// Receives the part's rows of words.
    pub words: &'a mut [Line],
    /// Receives the contribution to each row's squared norm.
    pub squares: &'a mut [f32],
    /// Working memory.
    pub scratch: &'a mut Scratch,
}

impl Task for QuantisePart<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { shape, parameters, steps, words, squares, scratch } = self;
        clear_squares(simd, shape, &mut scratch.squares);
        let slabs = parameters[..2 * shape.word_lines()].as_chunks::<2>().0.chunks_exact(shape.units);
        for (index, slab) in slabs.enumerate() {
            for unit in 0..shape.units {
                let weights = slab.load_unit(simd, unit);
                add_squares(simd, weights, &mut scratch.squares[unit]);
                let line = &mut words[unit * shape.slabs() + index];
                simd.store(to_words(simd, weights, steps[unit].to_bits() as i32), line);
            }
        }
        for unit in 0..shape.units {
            squares[unit] =
                f32::from_bits(simd.lanes(FloatSum::one(simd, simd.load(&scratch.squares[unit])))[0] as u32);
        }
    }
}

/// Returns the step that an update gives a whole row of `shape`, from its parts' [`squares`](QuantisePart::squares).
///
/// A single node adds the squares in another order. Returns `None` if that could change the step, or on divergence.
pub fn derive_row_step(shape: Shape, squares: impl Iterator<Item = f32>) -> Option<f32> {
    let (total, parts) = squares.fold((0.0, 0.0), |(total, parts), square| (total + f64::from(square), parts + 1.0));
    let square = total - (parts - 1.0) * LANES as f64 * f64::from(DENORMAL_GUARD);
    // Either order rounds twice for each slab, and a few times to fold the lanes.
    let error_bound = total * (2 * shape.slabs() + 16) as f64 * f64::from(f32::EPSILON);
    let select_step = |square: f64| {
        let exponent = ((square as f32).to_bits() as i32 + ROUNDING_MARGIN) >> 23;
        f32::from_bits((((exponent + 2 + 127 - SQUARE_BITS) >> 1) << 23) as u32)
    };
    let is_in_range = square > error_bound && square + error_bound < f64::from(DIVERGENCE_LIMIT);
    (is_in_range && select_step(square - error_bound) == select_step(square + error_bound)).then(|| select_step(square))
}
