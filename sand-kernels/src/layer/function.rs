//! A layer's function: from `z` to values.
//!
//! It has vector forms for the layers that the compiler emits, and otherwise calls `sand-spec` for each value.

use sand_spec::cut::{SLOPE_ONE, ramp, unit_value};
use sand_spec::registers::Counters;
use sand_spec::table::{COARSE_OUTPUT_SHIFT, TableKind};
use sand_spec::{LayerDescriptor, Line};

use super::block::{Block, BlockLanes};
use super::finish::{Rounding, evaluate_coarse};
use super::{LayerKernel, fine};
use crate::Task;
use crate::simd::{LANES, Simd};

/// Replaces each `z` by its unit's value.
#[inline(always)]
pub(super) fn apply<S: Simd, const L: usize>(
    simd: S,
    kernel: &LayerKernel,
    block: &Block<S, L>,
    values: &mut [Line],
    counters: &mut Counters,
) {
    if kernel.get_ramp_floor().is_none() {
        counters.unfitted += simd.run(Function { kernel, block: &block.to_lanes(simd), values });
    }
}

struct Function<'a, const L: usize> {
    kernel: &'a LayerKernel,
    block: &'a BlockLanes<'a, L>,
    values: &'a mut [Line],
}

#[inline(always)]
fn ramps<S: Simd>(simd: S, layer: &LayerDescriptor, z: &Line) -> S::Vector {
    match (layer.negative_slope, layer.positive_slope) {
        (0, 0) => return simd.splat(0),
        (0, SLOPE_ONE) => return simd.max(simd.load(z), simd.splat(0)),
        _ => {}
    }
    let mut lanes = simd.lanes(simd.load(z));
    for lane in &mut lanes {
        *lane = ramp(layer, *lane);
    }
    simd.vector(lanes)
}

impl<const L: usize> Task for Function<'_, L> {
    type Output = u64;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> u64 {
        let Self { kernel, block, values } = self;
        let (layer, table_shift) = (kernel.layer, i32::from(kernel.layer.table_shift));
        let Some(kind) = layer.table_kind() else {
            for line in values {
                simd.store(ramps(simd, &layer, line), line);
            }
            return 0;
        };
        let lifts = simd.vector(block.lifts);
        if kind == TableKind::Coarse && simd.all_within(lifts, table_shift - 30, table_shift) {
            let rounding = Rounding::new(simd, simd.sub(simd.splat(table_shift), lifts));
            let down = simd.add(lifts, simd.splat(16 - COARSE_OUTPUT_SHIFT + i32::from(layer.value_shift)));
            for pair in values.as_chunks_mut::<2>().0 {
                let both = evaluate_coarse(
                    simd,
                    &kernel.coefficients,
                    rounding.words::<LANES>(simd, simd.load(&pair[0]), simd.load(&pair[1])),
                );
                let outputs = [simd.shift_left(both, simd.splat(16)), simd.and(both, simd.splat(!0xffff))];
                for (line, output) in pair.iter_mut().zip(outputs) {
                    simd.store(simd.add(ramps(simd, &layer, line), simd.shift_right(output, down)), line);
                }
            }
            return 0;
        }
        let rights = simd.sub(simd.splat(table_shift), lifts);
        if kind == TableKind::Fine && kernel.has_small_segments && simd.all_within(rights, -30, 30) {
            let (down, mut unfitted) = (simd.add(lifts, simd.splat(layer.value_shift.into())), simd.splat(0));
            for (vector, line) in values.iter_mut().enumerate() {
                let (outputs, gaps) = fine::evaluate(simd, &kernel.segments, simd.load(line), rights);
                unfitted = simd.sub(unfitted, simd.and(gaps, simd.first_words(2 * used_lanes(&layer, block, vector))));
                simd.store(simd.add(ramps(simd, &layer, line), simd.shift_right(outputs, down)), line);
            }
            return simd.lanes(unfitted).into_iter().map(|count| count as u64).sum();
        }
        look_up_each(kind, kernel, block, values)
    }
}

/// The lanes of one vector of values that belong to a unit and a pattern.
#[inline(always)]
fn used_lanes<const L: usize>(layer: &LayerDescriptor, block: &BlockLanes<L>, vector: usize) -> usize {
    (layer.units as usize * L).saturating_sub(vector * LANES).min(if L == 1 { LANES } else { block.pattern_count })
}

/// The same value by value. Gives the number of unfitted lookups.
#[inline(never)]
fn look_up_each<const L: usize>(
    kind: TableKind,
    kernel: &LayerKernel,
    block: &BlockLanes<L>,
    values: &mut [Line],
) -> u64 {
    let (layer, mut unfitted) = (&kernel.layer, 0);
    for (vector, lanes) in Line::lanes_mut(values).chunks_mut(LANES).enumerate() {
        for (z, &lift) in lanes.iter_mut().zip(&block.lifts).take(used_lanes(layer, block, vector)) {
            let position = kind.locate(kind.input(*z, i32::from(layer.table_shift) - lift));
            let output = kind.evaluate(&kernel.segments[position.index], position.fraction);
            unfitted += u64::from(output.is_none());
            *z = unit_value(layer, *z, output.unwrap_or(0), lift);
        }
    }
    unfitted
}
