//! What is computed once for a layer: its weights' norms, and its records and table in vector form.

use std::ops::Range;

use sand_spec::cut::{RowRecord, SLOPE_ONE};
use sand_spec::table::{COARSE_OUTPUT_SHIFT, Segment, TableKind};
use sand_spec::{LINE_WORDS, LayerDescriptor, LayerFlags, Line, PASS_INPUTS, row_lines};
use zerocopy::IntoBytes;

use super::block::get_last_line_mask;
use super::fine;
use super::normalise::count_unit_bits;
use super::products::Rows;
use super::rows::RowLayer;
use super::tiled::TiledLayer;
use crate::shuffle::{Fold, SaturatingSum};
use crate::simd::{LANES, Simd, Table};
use crate::{Isa, Task};

/// A product in a 32-bit lane loses its low 16 bits, and is then shifted by the rest.
pub(super) const PRODUCT_SHIFT: i32 = 16;
/// The largest bias, and the largest scaled sum, whose total cannot saturate `z`.
const NARROW_TERM: i64 = (1 << 29) - 1;

/// A layer descriptor, ready to run. It stays valid while the layer's weights and control entries are unchanged.
#[derive(Clone, Debug, Default)]
pub struct LayerKernel {
    pub(super) layer: LayerDescriptor,
    pub(super) records: Vec<RowRecord>,
    pub(super) segments: Vec<Segment>,
    /// A lane for each unit.
    pub(super) lanes: UnitLanes,
    /// A coarse table's coefficients, a row for each power, indexed by the input's top five bits.
    pub(super) coefficients: Table,
    /// Every segment [is small](fine::is_small).
    pub(super) has_small_segments: bool,
    /// The squared norm of each unit's weights in each pass, pass after pass.
    pub(super) pass_squares: Vec<i64>,
    /// The largest squared norm of a pattern at which 32-bit lanes hold every sum.
    pub(super) narrow_square: i32,
    /// The least shift that a pattern may add to the rows' if the cut is to be done in 32-bit lanes.
    pub(super) narrow_shift: i32,
    /// Set if the table's output becomes the word with no other step.
    pub(super) direct: Option<DirectShifts>,
    /// 32-bit lanes hold every sum of a pattern whose norm is below this. Zero for distances, which need the norm.
    max_input_norm: f64,
    /// A bound on the norm of any pattern that the layer writes.
    max_output_norm: f64,
    /// The result of [`get_ramp_floor`](Self::get_ramp_floor), or `i32::MIN`.
    pub(super) floor: i32,
    /// Whether words of the full range could exceed the bound on the norm. If not, the peak alone sets the shift.
    pub(super) needs_energy: bool,
    pub(super) row_layer: Option<RowLayer>,
    pub(super) tiled: Option<TiledLayer>,
}

/// The right shifts from `z` to a coarse table's input, and from its 16-bit output to the word.
#[derive(Clone, Copy, Debug)]
pub(super) struct DirectShifts {
    pub input: i32,
    pub output: i32,
}

#[derive(Clone, Debug, Default)]
pub(super) struct UnitLanes {
    /// The multiplier in each lane's low word, and in its high word.
    pub low_multipliers: Vec<Line>,
    pub high_multipliers: Vec<Line>,
    /// The shift less [`PRODUCT_SHIFT`].
    pub shifts: Vec<Line>,
    pub biases: Vec<Line>,
    /// In distance mode, the centre's squared norm, wrapped.
    pub squares: Vec<Line>,
}

impl UnitLanes {
    /// The fields that the cut reads.
    #[inline(always)]
    pub fn get_cut_lines(&self) -> [&[Line]; 4] {
        [&self.low_multipliers, &self.high_multipliers, &self.shifts, &self.biases]
    }
}

/// A lane for each of `units`, in an even number of lines.
#[inline(always)]
fn unit_lanes(lines: &mut Vec<Line>, units: usize) -> &mut [i32] {
    lines.resize(units.div_ceil(LINE_WORDS) * 2, Line::default());
    &mut Line::lanes_mut(lines)[..units]
}

/// The largest squared norm of a pattern whose products with a row of squared norm `square` stay below 2³¹.
pub(super) fn get_max_pattern_square(square: i64) -> i32 {
    (((1 << 62) - 1) / square.max(1)).min(i64::from(i32::MAX) - 1) as i32
}

impl LayerKernel {
    /// Reads a valid descriptor's ranges of weight and control memory. It reuses this kernel's allocations.
    pub fn prepare(
        &mut self,
        isa: Isa,
        layer: &LayerDescriptor,
        weights: &[Line],
        control: (&[RowRecord], &[Segment]),
    ) {
        isa.run(Prepare { kernel: self, layer, weights, control });
    }

    /// The descriptor that was prepared.
    #[inline]
    pub fn layer(&self) -> &LayerDescriptor {
        &self.layer
    }

    /// Whether `previous`, which has just run, wrote this layer's input with norms at which 32-bit lanes hold the sums.
    /// The norms then need not be measured.
    #[inline(always)]
    pub fn is_bounded_by(&self, previous: &Self) -> bool {
        previous.layer.output == self.layer.input
            && previous.layer.outputs == self.layer.inputs
            && previous.max_output_norm < self.max_input_norm
    }

    /// Every unit's weights for a range of inputs that starts on a line.
    #[inline(always)]
    pub(super) fn get_rows<'a>(&self, weights: &'a [Line], inputs: Range<usize>) -> Rows<'a> {
        Rows {
            lines: &weights[inputs.start / LINE_WORDS..],
            stride: row_lines(self.layer.inputs as usize),
            units: self.layer.units as usize,
            inputs: inputs.len(),
        }
    }

    /// The exponent of the words that a direct table gives.
    #[inline(always)]
    pub(super) fn get_direct_exponent(&self) -> i16 {
        self.layer.base_exponent + self.layer.output_shift
    }

    /// For the identity and ReLU, the value below which `z` is raised. The narrow cut then applies the function too.
    #[inline(always)]
    pub(super) fn get_ramp_floor(&self) -> Option<i32> {
        match (self.layer.negative_slope, self.layer.positive_slope, self.layer.table_kind()) {
            (0, SLOPE_ONE, None) => Some(0),
            (SLOPE_ONE, SLOPE_ONE, None) => Some(i32::MIN),
            _ => None,
        }
    }

    #[inline(always)]
    fn measure_weights<S: Simd>(&mut self, simd: S, weights: &[Line]) {
        let (inputs, units) = (self.layer.inputs as usize, self.layer.units as usize);
        self.pass_squares.resize(inputs.div_ceil(PASS_INPUTS) * units, 0);
        let (stride, mut largest) = (row_lines(inputs), 0);
        for first in (0..units).step_by(LANES) {
            let (count, mut totals) = ((units - first).min(LANES), [0; LANES]);
            for pass in 0..inputs.div_ceil(PASS_INPUTS) {
                let rows = &weights[first * stride + pass * PASS_INPUTS / LINE_WORDS..];
                let squares = &mut self.pass_squares[pass * units + first..][..count];
                exact_squares(simd, rows, stride, (inputs - pass * PASS_INPUTS).min(PASS_INPUTS), squares);
                for unit in 0..count {
                    totals[unit] += squares[unit];
                }
            }
            for total in totals {
                largest = total.max(largest);
            }
        }
        self.narrow_square = get_max_pattern_square(largest);
        self.max_input_norm = f64::from(i32::MAX) / (largest.max(1) as f64).sqrt();
        if self.layer.has(LayerFlags::DISTANCE) {
            self.max_input_norm = 0.0;
            // A squared distance is at most (‖x‖ + ‖c‖)², and must fit 32 unsigned bits.
            let max_norm = (1 << 16) - 1 - (largest.isqrt() + 1);
            self.narrow_square =
                if max_norm < 0 { -1 } else { (max_norm * max_norm).min(i64::from(i32::MAX) - 1) as i32 };
            for (unit, square) in unit_lanes(&mut self.lanes.squares, units).iter_mut().enumerate() {
                *square = self.pass_squares[unit..].iter().step_by(units).sum::<i64>() as i32;
            }
        }
    }

    #[inline(always)]
    fn spread_records(&mut self) {
        let Self { layer, records, lanes, .. } = self;
        let UnitLanes { low_multipliers, high_multipliers, shifts, biases, .. } = lanes;
        let [low, high, shifts, biases] =
            [low_multipliers, high_multipliers, shifts, biases].map(|lines| unit_lanes(lines, records.len()));
        let (mut is_narrow, mut min_shift) = (true, i16::MAX);
        for (unit, row) in records.iter().enumerate() {
            (low[unit], high[unit]) = (row.multiplier.into(), i32::from(row.multiplier) << 16);
            (shifts[unit], biases[unit]) = (i32::from(row.shift) - PRODUCT_SHIFT, row.bias as i32);
            is_narrow &= (row.multiplier >= 0) & (-NARROW_TERM..=NARROW_TERM).contains(&row.bias);
            min_shift = min_shift.min(row.shift);
        }
        // A scaled sum is below 2³⁰, or 2³¹ for a distance, and must come down to `NARROW_TERM`.
        let needed = PRODUCT_SHIFT + 1 + i32::from(layer.has(LayerFlags::DISTANCE));
        self.narrow_shift = match (records.is_empty(), is_narrow) {
            (true, _) => i32::MIN,
            (_, true) => needed - i32::from(min_shift),
            _ => i32::MAX,
        };
    }

    #[inline(always)]
    fn find_direct_shifts(&mut self) {
        let layer = &self.layer;
        self.direct = None;
        if layer.table_kind() != Some(TableKind::Coarse) {
            return;
        }
        let shifts = DirectShifts {
            input: layer.table_shift.into(),
            output: i32::from(layer.output_shift) - COARSE_OUTPUT_SHIFT,
        };
        let is_plain = !layer
            .has(LayerFlags::DISTANCE | LayerFlags::FLOATING | LayerFlags::NORMALISE | LayerFlags::TRUNCATE)
            && (layer.negative_slope, layer.positive_slope, layer.value_shift, layer.units) == (0, 0, 0, layer.outputs);
        let is_saturated = layer.base_exponent.checked_add(layer.output_shift).is_none();
        let is_in_range = (0..=30).contains(&shifts.input) && (0..=15).contains(&shifts.output) && !is_saturated;
        self.direct = (is_plain && is_in_range).then_some(shifts);
    }

    #[inline(always)]
    fn bound_output_norm(&mut self) {
        let layer = &self.layer;
        let root_count = f64::from(layer.outputs).sqrt();
        self.max_output_norm = match self.direct {
            Some(shifts) => root_count * f64::from(1 << (15 - shifts.output)),
            // Rounding moves each word by less than one.
            None if layer.has(LayerFlags::NORMALISE) && layer.is_last_part() && layer.norm_bits < 64 => {
                ((1u64 << layer.norm_bits) as f64).sqrt() + root_count
            }
            None => f64::INFINITY,
        };
    }
}

/// For up to sixteen rows, `stride` lines apart, the sum of the squares of the first `count` words.
#[inline(always)]
fn exact_squares<S: Simd>(simd: S, rows: &[Line], stride: usize, count: usize, squares: &mut [i64]) {
    let (mask, mut sums) = (get_last_line_mask::<S, 1>(simd, count), [Line::default(); LANES]);
    for unit in 0..squares.len() {
        let (last, others) = rows[unit * stride..][..row_lines(count)].split_last().expect("a row has a weight");
        let mut sum = simd.add_squares(simd.splat(0), simd.and(simd.load(last), mask));
        for line in others {
            sum = simd.add_squares(sum, simd.load(line));
        }
        simd.store(sum, &mut sums[unit]);
    }
    let totals = simd.lanes(SaturatingSum::each(simd, &sums));
    for (unit, square) in squares.iter_mut().enumerate() {
        let word_by_word =
            || Line::words(&rows[unit * stride..])[..count].iter().map(|&word| i64::from(word).pow(2)).sum();
        *square = if totals[unit] < i32::MAX { totals[unit].into() } else { word_by_word() };
    }
}

struct Prepare<'a> {
    kernel: &'a mut LayerKernel,
    layer: &'a LayerDescriptor,
    weights: &'a [Line],
    control: (&'a [RowRecord], &'a [Segment]),
}

impl Task for Prepare<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { kernel, layer, weights, control: (records, segments) } = self;
        kernel.layer = *layer;
        records.clone_into(&mut kernel.records);
        // In training, the weights change at every step and the table never does.
        if segments.as_bytes() != kernel.segments.as_bytes() {
            segments.clone_into(&mut kernel.segments);
            kernel.has_small_segments = segments.iter().all(fine::is_small);
            for (index, segment) in segments.iter().take(LINE_WORDS).enumerate() {
                kernel.coefficients.set((index + LINE_WORDS / 2) % LINE_WORDS, segment.0.map(|value| value as i16));
            }
        }
        kernel.measure_weights(simd, weights);
        kernel.spread_records();
        kernel.find_direct_shifts();
        kernel.bound_output_norm();
        kernel.floor = kernel.get_ramp_floor().unwrap_or(i32::MIN);
        kernel.needs_energy = i32::from(layer.norm_bits) < 30 + count_unit_bits(layer);
        kernel.row_layer = None;
        kernel.tiled = None;
    }
}
