//! The caller's patterns, and their conversion to blocks of words.

use std::ops::Range;

use sand_compiler::chain::{Chain, Encoder};
use sand_compiler::{Format, Program, ProgramBody};
use sand_kernels::{Isa, NotFinite};
use sand_net::Standardiser;
use sand_spec::{Layout, Line};

use crate::error::Error;

/// Patterns, row after row. Slices, arrays and vectors of `f32` or `i16` convert into this.
#[derive(Clone, Copy, Debug)]
pub enum Patterns<'a> {
    /// Plain floats of any magnitude.
    Floats(&'a [f32]),
    /// Words in the input format of a program with static formats.
    Words(&'a [i16]),
}

macro_rules! conversions {
    ($($value:ty => $variant:ident),*) => {$(
        impl<'a> From<&'a [$value]> for Patterns<'a> {
            fn from(values: &'a [$value]) -> Self {
                Self::$variant(values)
            }
        }

        impl<'a, const N: usize> From<&'a [$value; N]> for Patterns<'a> {
            fn from(values: &'a [$value; N]) -> Self {
                Self::$variant(values)
            }
        }

        impl<'a> From<&'a Vec<$value>> for Patterns<'a> {
            fn from(values: &'a Vec<$value>) -> Self {
                Self::$variant(values)
            }
        }
    )*};
}
conversions!(f32 => Floats, i16 => Words);

/// Checks that `program` has static formats, which give raw words their meaning.
pub(crate) fn check_static_formats(program: &Program) -> Result<(), Error> {
    match program.body() {
        ProgramBody::Chain(chain) if matches!(chain.encoder, Encoder::Fixed { .. }) => Ok(()),
        _ => Err(Error::WrongKind("raw words need a net with static formats")),
    }
}

impl<'a> Patterns<'a> {
    /// Returns the number of patterns, after checking that they suit `program`.
    #[inline(always)]
    pub(crate) fn count(self, program: &Program) -> Result<usize, Error> {
        let value_count = match self {
            Self::Floats(values) => values.len(),
            Self::Words(words) => check_static_formats(program).map(|()| words.len())?,
        };
        match program.inputs() {
            input_count if value_count == input_count => Ok(1),
            input_count if value_count.is_multiple_of(input_count) => Ok(value_count / input_count),
            input_count => Err(Error::PatternLength { value_count, input_count }),
        }
    }

    /// Returns the floats of `rows`, after checking that all are finite.
    pub(crate) fn read_finite(self, rows: Range<usize>, input_count: usize) -> Result<&'a [f32], Error> {
        let Self::Floats(floats) = self else { unreachable!("`count` refuses words for this program") };
        let start = rows.start * input_count;
        let values = &floats[start..rows.end * input_count];
        match values.iter().position(|value| !value.is_finite()) {
            Some(index) => Err(create_not_finite_error(floats, start + index, input_count)),
            None => Ok(values),
        }
    }

    /// Fills `blocks` with the input words of `chain` for `rows`. Returns the number of values that saturated.
    #[inline(always)]
    pub(crate) fn encode(
        self,
        rows: Range<usize>,
        chain: &Chain,
        isa: Isa,
        layout: Layout,
        blocks: &mut [Line],
    ) -> Result<u64, Error> {
        let input_count = chain.input_count();
        let values = rows.start * input_count..rows.end * input_count;
        match (&chain.encoder, self) {
            (Encoder::Scaled(quantiser), Self::Floats(floats)) => {
                let outcome = quantiser.quantise(isa, &floats[values.clone()], layout, blocks);
                outcome
                    .map(|()| 0)
                    .map_err(|NotFinite { index }| create_not_finite_error(floats, values.start + index, input_count))
            }
            (Encoder::Fixed { standardiser, format, rounding }, Self::Floats(_)) => {
                let Standardiser { offsets, scales } = standardiser;
                let quantise = |value: f32, input: usize| {
                    format.word((f64::from(value) - f64::from(offsets[input])) * f64::from(scales[input]), *rounding)
                };
                let floats = self.read_finite(rows, input_count)?;
                Ok(write_static_words(floats, input_count, *format, layout, blocks, quantise))
            }
            (Encoder::Fixed { format, .. }, Self::Words(words)) => {
                Ok(write_static_words(&words[values], input_count, *format, layout, blocks, |word, _| (word, false)))
            }
            (Encoder::Scaled(_), Self::Words(_)) => unreachable!("`count` refuses words for this program"),
        }
    }
}

#[cold]
fn create_not_finite_error(floats: &[f32], index: usize, input_count: usize) -> Error {
    Error::NotFinite { pattern: index / input_count, input: index % input_count, value: floats[index] }
}

/// `quantise` takes a value and its input's index, and returns the word and whether it saturated.
#[inline(never)]
fn write_static_words<T: Copy>(
    values: &[T],
    input_count: usize,
    format: Format,
    layout: Layout,
    blocks: &mut [Line],
    quantise: impl Fn(T, usize) -> (i16, bool),
) -> u64 {
    let mut saturation_count = 0;
    for (pattern, row) in values.chunks(input_count).enumerate() {
        let words = &mut Line::words_mut(blocks)[layout.exponent_offset(input_count, pattern)..];
        words[0] = -format.fraction_bits() as i16;
        for (input, &value) in row.iter().enumerate() {
            let (word, is_saturated) = quantise(value, input);
            words[layout.word_distance(input)] = word;
            saturation_count += u64::from(is_saturated);
        }
    }
    saturation_count
}
