//! A layer's weights as words, and the value of one step in each row.

use sand_spec::{LINE_WORDS, Line, row_lines};

/// The value of a word's least significant bit: `multiplier * 2^exponent`, as the cut can multiply by it.
#[derive(Clone, Copy, Debug)]
pub(super) struct RowStep {
    pub multiplier: i16,
    pub exponent: i32,
}

impl RowStep {
    /// The step of a row of zeros: too small to affect the layer's scale.
    const ZERO: Self = Self { multiplier: 0, exponent: -4000 };

    /// The minimum step that is not below `value`.
    pub fn at_least(value: f64) -> Self {
        let (fraction, exponent) = libm::frexp(value);
        match (fraction * 32768.0).ceil() {
            0.0 => Self::ZERO,
            32768.0 => Self { multiplier: 16384, exponent: exponent - 14 },
            multiplier => Self { multiplier: multiplier as i16, exponent: exponent - 15 },
        }
    }

    pub fn value(self) -> f64 {
        libm::ldexp(self.multiplier.into(), self.exponent)
    }
}

/// A layer's rows, built one at a time.
#[derive(Debug, Default)]
pub(super) struct WeightRows {
    pub input_count: usize,
    pub weights: Vec<Line>,
    /// A unit's argument is its sum of products of words, times its step and the pattern's, plus its bias.
    pub steps: Vec<RowStep>,
    pub biases: Vec<f64>,
    /// The maximum Euclidean norm of a row's words.
    pub max_word_norm: f64,
    /// The maximum of such a norm times its row's step.
    pub max_value_norm: f64,
    /// The weights and biases that did not fit a static format.
    pub clipped_count: u64,
}

impl WeightRows {
    pub fn new(input_count: usize, unit_count: usize) -> Self {
        Self { input_count, weights: Vec::with_capacity(unit_count * row_lines(input_count)), ..Self::default() }
    }

    pub fn push(&mut self, words: impl Iterator<Item = i16>, step: RowStep, bias: f64) {
        let start = self.weights.len();
        self.weights.resize(start + row_lines(self.input_count), Line::default());
        let row = &mut Line::words_mut(&mut self.weights)[start * LINE_WORDS..];
        row.iter_mut().zip(words).for_each(|(destination, word)| *destination = word);
        let norm = (row.iter().map(|&word| i64::from(word).pow(2)).sum::<i64>() as f64).sqrt();
        self.max_word_norm = self.max_word_norm.max(norm);
        self.max_value_norm = self.max_value_norm.max(norm * step.value());
        self.steps.push(step);
        self.biases.push(bias);
    }
}
