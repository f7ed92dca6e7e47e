//! The caller's result buffers, and their filling from blocks of words.

use std::ops::Range;

use sand_compiler::chain::{CompiledLayer, Decoder};
use sand_compiler::{NetKind, Program};
use sand_kernels::Isa;
use sand_spec::registers::Counters;
use sand_spec::{Layout, Line, Winner};

use crate::error::Error;
use crate::host_function::apply_curve;
use crate::patterns::check_static_formats;

/// One layer's results, from [`Device::inspect`](crate::Device::inspect).
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LayerResults {
    /// The layer's outputs, pattern after pattern.
    pub values: Vec<f32>,
    /// The layer's cycles and saturations. Inputs that saturate a static format count in the first layer, and
    /// imprecise patterns in the last.
    pub counters: Counters,
}

/// A buffer for results, row after row. Mutable slices, arrays and vectors of `f32` or `i16` convert into this.
#[derive(Debug)]
pub enum Results<'a> {
    /// [`Program::outputs`] floats for each pattern.
    Floats(&'a mut [f32]),
    /// Words in the output format of a program with static formats.
    Words(&'a mut [i16]),
    /// A Kohonen map's nearest node for each pattern and, optionally, its Euclidean distance.
    Winners(&'a mut [u32], Option<&'a mut [f32]>),
}

macro_rules! conversions {
    ($($value:ty => $variant:ident),*) => {$(
        impl<'a> From<&'a mut [$value]> for Results<'a> {
            fn from(values: &'a mut [$value]) -> Self {
                Self::$variant(values)
            }
        }

        impl<'a, const N: usize> From<&'a mut [$value; N]> for Results<'a> {
            fn from(values: &'a mut [$value; N]) -> Self {
                Self::$variant(values)
            }
        }

        impl<'a> From<&'a mut Vec<$value>> for Results<'a> {
            fn from(values: &'a mut Vec<$value>) -> Self {
                Self::$variant(values)
            }
        }
    )*};
}
conversions!(f32 => Floats, i16 => Words);

impl Results<'_> {
    /// Splits the buffer after `pattern_count` results of `output_count` values each.
    pub(crate) fn split(self, pattern_count: usize, output_count: usize) -> (Self, Self) {
        match self {
            Self::Floats(values) => {
                let (first, remaining) = values.split_at_mut(pattern_count * output_count);
                (Self::Floats(first), Self::Floats(remaining))
            }
            Self::Words(words) => {
                let (first, remaining) = words.split_at_mut(pattern_count * output_count);
                (Self::Words(first), Self::Words(remaining))
            }
            Self::Winners(nodes, distances) => {
                let (first, remaining) = nodes.split_at_mut(pattern_count);
                let (first_distances, remaining_distances) =
                    distances.map(|all| all.split_at_mut(pattern_count)).unzip();
                (Self::Winners(first, first_distances), Self::Winners(remaining, remaining_distances))
            }
        }
    }

    /// Checks that the buffer is of a kind that `program` fills, and holds exactly `pattern_count` results.
    #[inline(always)]
    pub(crate) fn check_capacity(&self, program: &Program, pattern_count: usize) -> Result<(), Error> {
        let check =
            |expected, actual| if expected == actual { Ok(()) } else { Err(Error::ResultLength { expected, actual }) };
        match self {
            Self::Floats(values) => check(pattern_count * program.outputs(), values.len()),
            Self::Words(words) => {
                check_static_formats(program)?;
                check(pattern_count * program.outputs(), words.len())
            }
            Self::Winners(nodes, distances) if program.kind() == NetKind::Kohonen => {
                check(pattern_count, nodes.len())?;
                check(pattern_count, distances.as_ref().map_or(pattern_count, |distances| distances.len()))
            }
            Self::Winners(..) => Err(Error::WrongKind("only a Kohonen map has winners")),
        }
    }

    /// Fills `rows` from the first patterns of `blocks`, which are the output words of `layer`.
    #[inline(always)]
    pub(crate) fn decode(
        &mut self,
        rows: Range<usize>,
        layer: &CompiledLayer,
        isa: Isa,
        layout: Layout,
        blocks: &[Line],
    ) {
        let output_count = layer.output_count();
        let values = rows.start * output_count..rows.end * output_count;
        match (&layer.decoder, self) {
            (Decoder::Values(dequantiser), Self::Floats(floats)) => {
                dequantiser.dequantise(isa, blocks, layout, &mut floats[values]);
            }
            (Decoder::Arguments(dequantiser, curve), Self::Floats(floats)) => {
                dequantiser.dequantise(isa, blocks, layout, &mut floats[values.clone()]);
                apply_curve(curve, isa, &mut floats[values]);
            }
            (Decoder::Winners { step }, results) => results.decode_winners(rows, *step, layout, blocks),
            (_, Self::Words(words)) => copy_words(blocks, layout, output_count, &mut words[values]),
            (_, Self::Winners(..)) => unreachable!("`check_capacity` refuses winners for this program"),
        }
    }

    fn decode_winners(&mut self, rows: Range<usize>, step: f64, layout: Layout, blocks: &[Line]) {
        for (pattern, row) in rows.enumerate() {
            let words = &Line::words(blocks)[layout.exponent_offset(Winner::WORDS, pattern)..];
            let winner = Winner::from_words(std::array::from_fn(|index| words[layout.word_distance(index)]));
            let distance = || libm::ldexp((winner.distance as f64).sqrt() * step, words[0].into()) as f32;
            self.write_winner(row, winner.unit, distance);
        }
    }

    #[inline(always)]
    fn write_winner(&mut self, row: usize, node: u32, compute_distance: impl FnOnce() -> f32) {
        match self {
            Self::Floats(values) => values[2 * row..][..2].copy_from_slice(&[node as f32, compute_distance()]),
            Self::Winners(nodes, distances) => {
                nodes[row] = node;
                if let Some(distances) = distances {
                    distances[row] = compute_distance();
                }
            }
            Self::Words(_) => unreachable!("`check_capacity` refuses words for a map"),
        }
    }

    /// Fills the rows from `first_row` on with `values`, which has `output_count` for each.
    pub(crate) fn copy_floats(&mut self, first_row: usize, output_count: usize, values: &[f32]) {
        if let Self::Floats(floats) = self {
            return floats[first_row * output_count..][..values.len()].copy_from_slice(values);
        }
        for (row, &[node, distance]) in (first_row..).zip(values.as_chunks().0) {
            self.write_winner(row, node as u32, || distance);
        }
    }
}

fn copy_words(blocks: &[Line], layout: Layout, output_count: usize, words: &mut [i16]) {
    for (pattern, row) in words.chunks_mut(output_count).enumerate() {
        for (index, word) in row.iter_mut().enumerate() {
            *word = Line::words(blocks)[layout.word_offset(output_count, pattern, index)];
        }
    }
}
