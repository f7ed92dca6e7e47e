//! One layer descriptor, carried out with vector instructions.
//!
//! A block goes through the same stages as on the board: sums (`products`), the cut (`narrow` where 32-bit lanes are
//! proved to hold the sums, else `wide`), the `function`, then the normaliser (`finish`). The kernels are generic
//! over `L`, the patterns in a block. With sixteen, a vector holds one unit of every pattern; with one, it holds
//! sixteen units. Weights that are used repeatedly are rearranged for shorter paths: `rows` for commands of few
//! patterns, and `tiled` for many.

mod block;
mod fine;
mod finish;
mod from_rows;
mod from_sums;
mod function;
mod narrow;
mod normalise;
mod prepare;
pub(crate) mod products;
mod rows;
mod run;
mod tiled;
mod wide;

pub use from_sums::SummedBuffers;
pub use prepare::LayerKernel;
use sand_spec::{Line, Winner};

/// A descriptor's ranges of the board's memories.
pub struct Buffers<'a> {
    /// Its weight rows.
    pub weights: &'a [Line],
    /// Its input buffer.
    pub input: &'a [Line],
    /// Whether the layer that wrote `input` proves its norms small; see [`LayerKernel::is_bounded_by`].
    pub is_bounded: bool,
    /// Its output buffer.
    pub output: &'a mut [Line],
}

/// Scratch memory. It grows to what the largest layer needs, and is then reused.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    /// The sums, and then the values, of the blocks in one tile.
    sums: Vec<Line>,
    /// The sums of all patterns of a specialised layer.
    pattern_sums: Vec<Line>,
    /// The values of one pattern of a specialised layer.
    row_values: Vec<[Line; 2]>,
    wide: wide::Scratch,
    from_rows: from_rows::Scratch,
    /// What the earlier parts of a layer left, as the wide buffer and the pattern memory hold it on the board.
    held_values: Vec<Line>,
    held_winners: Vec<Winner>,
}

/// Returns the first `len` items of `buffer`, which grows if it is shorter.
#[inline(always)]
fn ensure_len<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) -> &mut [T] {
    #[cold]
    fn grow<T: Clone + Default>(buffer: &mut Vec<T>, len: usize) {
        buffer.resize(len, T::default());
    }
    if buffer.len() < len {
        grow(buffer, len);
    }
    &mut buffer[..len]
}
