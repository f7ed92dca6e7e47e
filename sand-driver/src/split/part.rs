//! The rectangle of a layer's weights that one board holds.

use std::ops::Range;

use sand_compiler::memory::create_job;
use sand_kernels::training::Shape;
use sand_spec::{LINE_WORDS, Layout, row_lines};

/// The weights of a range of units for a range of inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Part {
    /// The indices of the units.
    pub units: Range<usize>,
    /// The indices of the inputs, from a multiple of 32.
    pub inputs: Range<usize>,
}

impl Part {
    /// The part's size, as a layer of its own.
    pub fn shape(&self) -> Shape {
        Shape { inputs: self.inputs.len(), units: self.units.len() }
    }

    /// The part's lines within a whole row of weights.
    pub fn slabs(&self) -> Range<usize> {
        self.inputs.start / LINE_WORDS..row_lines(self.inputs.end)
    }

    /// The part's lines within a block of whole patterns.
    pub fn block_lines(&self, layout: Layout) -> Range<usize> {
        layout.block_lines(self.inputs.start)..layout.block_lines(self.inputs.end)
    }
}

/// The layout in which `pattern_count` patterns of a compiled net are sent to the parts.
pub fn choose_layout(pattern_count: usize) -> Layout {
    create_job(pattern_count).layout
}
