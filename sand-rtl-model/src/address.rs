//! Addresses in activity memory. Each layout has its own arm, in which its shifts and masks are constants.

use sand_spec::Layout;

/// The addresses of a pattern's exponent and of its word `index`, in a buffer whose patterns have `width` words.
#[inline(always)]
pub(crate) fn locate(layout: Layout, buffer: u32, width: u32, pattern: u32, index: u32) -> (usize, usize) {
    let locate_in = |layout: Layout| {
        let exponent = buffer as usize + layout.exponent_offset(width as usize, pattern as usize);
        (exponent, exponent + layout.word_distance(index as usize))
    };
    match layout {
        Layout::Rows => locate_in(Layout::Rows),
        Layout::Interleaved => locate_in(Layout::Interleaved),
    }
}
