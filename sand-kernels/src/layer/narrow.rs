//! The cut and the winner search in 32-bit lanes, for blocks whose norms prove that the lanes hold the exact sums.

use sand_spec::{LayerFlags, Line, Winner};

use super::LayerKernel;
use super::block::Block;
use crate::shuffle::{Fold, Min};
use crate::simd::{LANES, Simd};

/// Whether this module gives the board's bits for the block. By Cauchy and Schwarz, no sum exceeds ‖w‖ ‖x‖.
#[inline(always)]
pub(super) fn is_exact<S: Simd, const L: usize>(
    simd: S,
    kernel: &LayerKernel,
    block: &Block<S, L>,
    squares: S::Vector,
) -> bool {
    !(simd.any_less(simd.splat(kernel.narrow_square), squares)
        || simd.any_less(block.shifts, simd.splat(kernel.narrow_shift))
        || (kernel.layer.has(LayerFlags::DISTANCE) && simd.any_less(simd.splat(0), block.exponents)))
}

/// One value for each unit, for the `count` vectors of a block's sums.
#[derive(Clone, Copy)]
struct PerUnit<'a, const L: usize>(&'a [Line], &'a [i32]);

impl<'a, const L: usize> PerUnit<'a, L> {
    #[inline(always)]
    fn new(lines: &'a [Line], count: usize) -> Self {
        if L == 1 { Self(&lines[..count], &[]) } else { Self(&[], &Line::lanes(lines)[..count]) }
    }

    #[inline(always)]
    fn get_vector<S: Simd>(self, simd: S, vector: usize) -> S::Vector {
        if L == 1 { simd.load(&self.0[vector]) } else { simd.splat(self.1[vector]) }
    }
}

/// `‖x‖² - 2 x·c + ‖c‖² - 2³¹`. The offset turns an unsigned distance into a signed lane of the same order.
#[inline(always)]
fn offset_distance<S: Simd>(simd: S, pattern: S::Vector, centre: S::Vector, product: S::Vector) -> S::Vector {
    simd.sub(simd.add(simd.xor(pattern, simd.splat(i32::MIN)), centre), simd.add(product, product))
}

/// The row records of a vector of units, in the form that the cut takes.
#[derive(Clone, Copy)]
pub(super) struct CutOperands<S: Simd> {
    low_multipliers: S::Vector,
    high_multipliers: S::Vector,
    shifts: S::Vector,
    biases: S::Vector,
}

impl<S: Simd> CutOperands<S> {
    /// From fields in the order of [`UnitLanes::get_cut_lines`](super::prepare::UnitLanes::get_cut_lines).
    #[inline(always)]
    pub fn new([low_multipliers, high_multipliers, shifts, biases]: [S::Vector; 4]) -> Self {
        Self { low_multipliers, high_multipliers, shifts, biases }
    }

    /// `sum * multiplier >> 16`, from the sum's unsigned low word and its signed high word.
    #[inline(always)]
    fn multiply(self, simd: S, sum: S::Vector) -> S::Vector {
        simd.dot(simd.mul_high_words(sum, self.low_multipliers), sum, self.high_multipliers)
    }

    /// `z`, from a result of [`multiply`](Self::multiply) and the two parts of the patterns' scales.
    #[inline(always)]
    fn shift_and_add_bias(self, simd: S, product: S::Vector, shifts: S::Vector, lifts: S::Vector) -> S::Vector {
        simd.add(simd.shift_right(product, simd.add(self.shifts, shifts)), simd.shift_right(self.biases, lifts))
    }

    /// `z`, from a sum of products and the two parts of the patterns' scales.
    #[inline(always)]
    pub fn apply(self, simd: S, sum: S::Vector, shifts: S::Vector, lifts: S::Vector) -> S::Vector {
        self.shift_and_add_bias(simd, self.multiply(simd, sum), shifts, lifts)
    }
}

/// The cut, for one block's sums.
pub(super) struct Cut<'a, S: Simd, const L: usize> {
    units: [PerUnit<'a, L>; 4],
    shifts: S::Vector,
}

impl<'a, S: Simd, const L: usize> Cut<'a, S, L> {
    #[inline(always)]
    pub fn new(kernel: &'a LayerKernel, block: &Block<S, L>, vector_count: usize) -> Self {
        let [low, high, shifts, biases] = kernel.lanes.get_cut_lines();
        let units = [
            PerUnit::new(low, vector_count),
            PerUnit::new(high, vector_count),
            PerUnit::new(shifts, vector_count),
            PerUnit::new(biases, vector_count),
        ];
        Self { units, shifts: block.shifts }
    }

    #[inline(always)]
    fn get_operands(&self, simd: S, vector: usize) -> CutOperands<S> {
        let [low, high, shifts, biases] = &self.units;
        CutOperands {
            low_multipliers: low.get_vector(simd, vector),
            high_multipliers: high.get_vector(simd, vector),
            shifts: shifts.get_vector(simd, vector),
            biases: biases.get_vector(simd, vector),
        }
    }

    /// `z` for vector number `vector` of the block's sums of products.
    #[inline(always)]
    pub fn apply(&self, simd: S, vector: usize, sum: S::Vector, lifts: S::Vector) -> S::Vector {
        self.get_operands(simd, vector).apply(simd, sum, self.shifts, lifts)
    }
}

/// Turns sums of products into `z`, or into values where [`LayerKernel::get_ramp_floor`] gives a floor.
#[inline(always)]
pub(super) fn cut<S: Simd, const L: usize>(
    simd: S,
    kernel: &LayerKernel,
    block: &Block<S, L>,
    squares: S::Vector,
    values: &mut [Line],
) {
    let vector_count = values.len();
    let floor = simd.splat(kernel.floor);
    let cut = Cut::new(kernel, block, vector_count);
    if kernel.layer.has(LayerFlags::DISTANCE) {
        let centres = PerUnit::<L>::new(&kernel.lanes.squares, vector_count);
        for vector in 0..vector_count {
            let operands = cut.get_operands(simd, vector);
            let distance = offset_distance(simd, squares, centres.get_vector(simd, vector), simd.load(&values[vector]));
            // The offset of 2³¹, times the multiplier, over 2¹⁶.
            let offset = simd.shift_left(operands.low_multipliers, simd.splat(15));
            let product = simd.add(operands.multiply(simd, distance), offset);
            let z = operands.shift_and_add_bias(simd, product, block.shifts, block.lifts);
            simd.store(simd.max(z, floor), &mut values[vector]);
        }
    } else {
        for vector in 0..vector_count {
            let z = cut.apply(simd, vector, simd.load(&values[vector]), block.lifts);
            simd.store(simd.max(z, floor), &mut values[vector]);
        }
    }
}

/// Continues each pattern's winner search over this part's units.
#[inline(always)]
pub(super) fn search<S: Simd, const L: usize>(
    simd: S,
    kernel: &LayerKernel,
    squares: S::Vector,
    products: &[Line],
    winners: &mut [Winner],
) {
    let units = kernel.layer.units as usize;
    let count = (units * L).div_ceil(LANES);
    let centres = PerUnit::<L>::new(&kernel.lanes.squares, count);
    let (mut unit, step) = match L {
        1 => (simd.vector(std::array::from_fn(|lane| lane as i32)), simd.splat(LANES as i32)),
        _ => (simd.splat(0), simd.splat(1)),
    };
    let (max_distance, end) = (simd.splat(i32::MAX), simd.splat(units as i32));
    let (mut nearest, mut nearest_unit) = (max_distance, simd.splat(0));
    for (vector, product) in products[..count].iter().enumerate() {
        let mut distance = offset_distance(simd, squares, centres.get_vector(simd, vector), simd.load(product));
        if L == 1 {
            distance = simd.if_less(unit, end, distance, max_distance);
        }
        nearest_unit = simd.if_less(distance, nearest, unit, nearest_unit);
        nearest = simd.min(nearest, distance);
        unit = simd.add(unit, step);
    }
    if L == 1 {
        let minimum = Min::one(simd, nearest);
        (nearest, nearest_unit) = (minimum, Min::one(simd, simd.if_less(minimum, nearest, max_distance, nearest_unit)));
    }
    let (distances, units, first_unit) = (simd.lanes(nearest), simd.lanes(nearest_unit), kernel.layer.first_unit);
    for lane in 0..L {
        let candidate =
            Winner { unit: first_unit + units[lane] as u32, distance: i64::from(distances[lane]) + (1 << 31) };
        winners[lane] =
            if first_unit == 0 { candidate } else { winners[lane].with(candidate.unit, candidate.distance) };
    }
}
