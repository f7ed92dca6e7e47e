//! The memory layout of one layer's parameters.

use sand_spec::{LINE_WORDS, Line, row_lines};

use crate::simd::LANES;

/// The size of a layer.
///
/// Its parameters, and likewise its gradient and the optimizer's moments, are floats, stored slab by slab, where a
/// slab is 32 inputs of every unit, and the biases follow. That is the order in which the gradient is summed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The number of inputs.
    pub inputs: usize,
    /// The number of units.
    pub units: usize,
}

impl Shape {
    /// The number of slabs, and the lines in one unit's row of words.
    #[inline(always)]
    pub fn slabs(self) -> usize {
        row_lines(self.inputs)
    }

    /// The lines that hold a float for each unit.
    #[inline(always)]
    pub fn unit_lines(self) -> usize {
        self.units.div_ceil(LANES)
    }

    /// The lines of all rows of words.
    #[inline(always)]
    pub fn word_lines(self) -> usize {
        self.units * self.slabs()
    }

    /// The lines of all parameters.
    #[inline(always)]
    pub fn parameter_lines(self) -> usize {
        2 * self.word_lines() + self.unit_lines()
    }

    /// A weight's index among the parameters' floats.
    pub fn weight_index(self, unit: usize, input: usize) -> usize {
        (input / LINE_WORDS * self.units + unit) * LINE_WORDS + input % LINE_WORDS
    }

    /// A bias's index among the parameters' floats.
    pub fn bias_index(self, unit: usize) -> usize {
        self.word_lines() * LINE_WORDS + unit
    }

    /// The lines of one block's deltas: a multiple of four plus one, so that a unit's blocks do not compete for a cache set.
    #[inline(always)]
    pub fn delta_lines(self) -> usize {
        self.units.next_multiple_of(4) + 1
    }
}

/// A layer as a board runs it. It depends only on the parameters.
#[derive(Debug)]
pub struct Image<'a> {
    /// For each unit, the power of two that is the value of one step of its words. A row's words have a norm below 2¹⁵.
    pub steps: &'a mut [Line],
    /// Each unit's bias.
    pub biases: &'a mut [Line],
    /// The rows, as weight memory holds them.
    pub words: &'a mut [Line],
}
