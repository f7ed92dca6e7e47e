//! One matrix product in digits: the weights' digits for the board, and the host's steps before and after it.

use sand_kernels::training::Shape;
use sand_spec::{Line, MAX_WIDTH};

use super::digits::DigitFormat;
use crate::chain::LayerImage;
use crate::error::CompileError;
use crate::memory::sums::{MAX_NARROW_SUM, SumLayout};
use crate::numeric::{norm, peak};

/// A value and the estimate of its RMS error.
#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    /// The value.
    pub value: f64,
    /// The estimated error; zero if the value is exact.
    pub error: f64,
}

/// What the host keeps of a pattern while the board multiplies its digits.
#[derive(Clone, Copy, Debug, Default)]
pub struct PatternScale {
    /// The worth of a leading digit's least significant bit.
    step: f64,
    /// The Euclidean norm of the scaled inputs.
    pub(super) norm: f64,
    /// The norm of their errors, those of earlier layers included.
    error_norm: f64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct RowScale {
    step: f64,
    pub norm: f64,
    /// The norm of what the digits leave out.
    error_norm: f64,
}

/// The products of constant rows with `(input - offset) * scale`.
///
/// On the board, each digit of a pattern is a pattern and each digit of a row is a unit.
#[derive(Debug)]
pub struct DigitProduct {
    offsets: Vec<f64>,
    scales: Vec<f64>,
    pub(super) input_digits: DigitFormat,
    pub(super) weight_digits: DigitFormat,
    pub(super) rows: Vec<RowScale>,
    /// The arrangement of the board's units, digits of a row adjacent.
    pub layout: SumLayout,
    /// A board layer for each group of `layout`.
    pub groups: Vec<LayerImage>,
}

impl DigitProduct {
    /// Splits the `row_count` rows that `read_row` gives into digits of at least `value_bits` in all.
    pub(super) fn new(
        offsets: Vec<f64>,
        scales: Vec<f64>,
        row_count: usize,
        read_row: impl Fn(usize) -> Vec<f64>,
        value_bits: u32,
    ) -> Result<Self, CompileError> {
        let input_count = offsets.len();
        let [input_digits, mut weight_digits] = DigitFormat::for_product(input_count, value_bits);
        let row_words = weight_digits.count * input_count;
        let mut words = vec![0; row_count * row_words];
        let split_row = |(index, digits): (usize, &mut [i16])| {
            let row = read_row(index);
            let step = weight_digits.choose_step(peak(row.iter().copied()));
            let remainders = row.iter().enumerate().map(|(input, weight)| {
                weight_digits.split(weight / step, digits[input..].iter_mut().step_by(input_count))
            });
            RowScale { step, error_norm: step * norm(remainders), norm: norm(row) }
        };
        let rows = words.chunks_mut(row_words).enumerate().map(split_row).collect();

        // Trailing digits that are zero in every row need no pass.
        let last_nonzero = words.chunks(row_words).filter_map(|row| row.iter().rposition(|&digit| digit != 0)).max();
        weight_digits.count = last_nonzero.map_or(1, |index| index / input_count + 1);

        let layout =
            SumLayout::new(Shape { inputs: input_count, units: row_count * weight_digits.count }, MAX_NARROW_SUM);
        if layout.width() > MAX_WIDTH {
            return Err(CompileError::TooWideForMultiword { input_count, required: layout.width() });
        }
        let read_digits = |unit: usize| {
            &words[unit / weight_digits.count * row_words + unit % weight_digits.count * input_count..][..input_count]
        };
        let groups = layout.groups().map(|units| layout.create_image(units, read_digits)).collect();
        Ok(Self { offsets, scales, input_digits, weight_digits, rows, layout, groups })
    }

    /// The number of board patterns for each pattern.
    pub fn input_word_count(&self) -> usize {
        self.input_digits.count
    }

    /// Writes the digits of one pattern's finite `inputs` to `blocks`: a block of the row layout for each digit.
    pub fn split_pattern(&self, inputs: &[Estimate], blocks: &mut [Line]) -> PatternScale {
        let columns = inputs.iter().zip(self.offsets.iter().zip(&self.scales));
        let scaled = columns.map(|(input, (offset, scale))| Estimate {
            value: (input.value - offset) * scale,
            error: if *scale == 0.0 { 0.0 } else { input.error * scale },
        });
        let step = self.input_digits.choose_step(peak(scaled.clone().map(|input| input.value)));
        let block_words = Line::words(blocks).len() / self.input_digits.count;
        let words = Line::words_mut(&mut blocks[1..]);
        let mut square_sum = 0.0;
        let mut error_square_sum = 0.0;
        for (index, input) in scaled.enumerate() {
            let value = input.value / step;
            let remainder = self.input_digits.split(value, words[index..].iter_mut().step_by(block_words));
            square_sum += value * value;
            error_square_sum += remainder * remainder + (input.error / step).powi(2);
        }
        PatternScale { step, norm: step * f64::sqrt(square_sum), error_norm: step * f64::sqrt(error_square_sum) }
    }

    /// The product of one pattern with row `row`, from the board's `sums` for that pattern's digits.
    pub(super) fn combine_sums(&self, pattern: &PatternScale, sums: &[i64], row: usize) -> Estimate {
        let DigitFormat { count, .. } = self.weight_digits;
        let combine_weight_digits = |sums: &[i64]| {
            sums[row * count..][..count]
                .iter()
                .rfold(0.0, |total, &sum| total * self.weight_digits.ratio() + sum as f64)
        };
        let by_input_digit = sums.chunks_exact(self.rows.len() * count).map(combine_weight_digits);
        let total = by_input_digit.rfold(0.0, |total, sum| total * self.input_digits.ratio() + sum);
        let row = &self.rows[row];
        let error_bound = row.norm * pattern.error_norm + row.error_norm * pattern.norm;
        Estimate { value: total * row.step * pattern.step, error: error_bound / (self.offsets.len() as f64).sqrt() }
    }
}
