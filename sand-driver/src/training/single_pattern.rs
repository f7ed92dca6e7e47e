//! Moves a single pattern between the two layouts, in place. Its exponent is the first word in both.

use sand_kernels::LANES;
use sand_spec::{Layout, Line};

#[inline]
pub(super) fn convert_to_row(block: &mut [Line], width: usize) {
    let pairs = Line::lanes_mut(&mut block[1..]);
    for pair in 0..width.div_ceil(2) {
        pairs[pair] = pairs[pair * LANES];
    }
}

/// The other lanes are left with arbitrary words.
#[inline]
pub(super) fn convert_to_block(block: &mut [Line], width: usize) {
    let pairs = Line::lanes_mut(&mut block[1..]);
    for pair in (0..width.div_ceil(2)).rev() {
        pairs[pair * LANES] = pairs[pair];
    }
    if width % 2 == 1 {
        Line::words_mut(block)[Layout::Interleaved.word_distance(width)] = 0;
    }
}
