//! The kernels over many rows of one width. Each short width has code of its own, with no loop over the row.

use sand_kernels::Isa;

use super::kernels::{self, run_vectorised, specialise};
use crate::lowered::{Reduction, UpdateRule};

/// Evaluates `$short` with the constant `$name` for a short width, and `$long` for any other.
macro_rules! with_width {
    ($width:expr, |$name:ident| $short:expr, $long:expr) => {
        with_width!($width, $name, $short, $long, 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16)
    };
    ($width:expr, $name:ident, $short:expr, $long:expr, $($each:literal)*) => {
        match $width {
            $($each => {
                const $name: usize = $each;
                $short
            })*
            _ => $long,
        }
    };
}

/// The rows of some units, all of one width. A stride of 0 repeats one row.
#[derive(Clone, Copy)]
pub struct RowBlock<'a> {
    pub values: &'a [f64],
    pub stride: usize,
}

/// What a [`UpdateRule`] reads: a row, a scale and perhaps a factor for each unit.
#[derive(Clone, Copy)]
pub struct UpdateOperands<'a> {
    pub source: RowBlock<'a>,
    pub scales: &'a [f64],
    pub factors: Option<&'a [f64]>,
}

/// Reduces each of `rows` with `shared`, which is not empty.
pub fn reduce_with_shared(isa: Isa, reduction: Reduction, rows: &[f64], shared: &[f64], output: &mut [f64]) {
    #[inline(always)]
    fn reduce_rows(reduction: Reduction, rows: &[f64], shared: &[f64], output: &mut [f64]) {
        for (output, row) in output.iter_mut().zip(rows.chunks_exact(shared.len())) {
            // Left alone, the compiler vectorises across short rows with gathers, which is slower.
            std::hint::black_box(());
            *output = kernels::reduce(reduction, row, shared);
        }
    }
    specialise!(reduction, Reduction[Dot, SquaredDistance], |reduction| run_vectorised(
        isa,
        #[inline(always)]
        || with_width!(
            shared.len(),
            |WIDTH| reduce_rows(reduction(), rows, &copy_to_array::<WIDTH>(shared), output),
            reduce_rows(reduction(), rows, shared, output)
        )
    ));
}

pub fn update_rows(isa: Isa, rule: UpdateRule, width: usize, output: &mut [f64], operands: UpdateOperands) {
    specialise!(rule, UpdateRule[Scale, Add, Approach], |rule| run_vectorised(
        isa,
        #[inline(always)]
        || with_width!(width, |WIDTH| update_short::<WIDTH>(rule(), output, operands), update_long(rule(), width, output, operands))
    ));
}

/// A copy, which the compiler can keep in registers.
#[inline(always)]
fn copy_to_array<const WIDTH: usize>(values: &[f64]) -> [f64; WIDTH] {
    *values.first_chunk().expect("the row is that long")
}

#[inline(always)]
fn update_short<const WIDTH: usize>(
    rule: UpdateRule,
    output: &mut [f64],
    UpdateOperands { source, scales, factors }: UpdateOperands,
) {
    for (unit, (output, &scale)) in output.as_chunks_mut::<WIDTH>().0.iter_mut().zip(scales).enumerate() {
        let mut row = *output;
        let source = copy_to_array::<WIDTH>(&source.values[unit * source.stride..]);
        update_row(rule, &mut row, &source, scale, factors.map_or(1.0, |factors| factors[unit]));
        *output = row;
    }
}

#[inline(always)]
fn update_long(
    rule: UpdateRule,
    width: usize,
    output: &mut [f64],
    UpdateOperands { source, scales, factors }: UpdateOperands,
) {
    for (unit, (output, &scale)) in output.chunks_exact_mut(width).zip(scales).enumerate() {
        let factor = factors.map_or(1.0, |factors| factors[unit]);
        update_row(rule, output, &source.values[unit * source.stride..][..width], scale, factor);
    }
}

#[inline(always)]
fn update_row(rule: UpdateRule, output: &mut [f64], source: &[f64], scale: f64, factor: f64) {
    for (output, &source) in output.iter_mut().zip(source) {
        *output = match rule {
            UpdateRule::Scale => scale * source,
            UpdateRule::Add => factor * *output + scale * source,
            UpdateRule::Approach => *output + scale * (source - factor * *output),
        };
    }
}
