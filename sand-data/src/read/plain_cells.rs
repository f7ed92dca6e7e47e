//! The fast path for a run of cells that are plain numbers.
//!
//! Delimiters are found 64 bytes at a time, so that parsing one cell never waits for the one before it.

use std::ops::Range;

use wide::u8x16;

use super::batch::Batch;
use super::decimal;
use super::lines::Lines;
use super::number::parse_with_mark;

const BLOCK_BYTES: usize = 64;

/// Stores the cells in the `bytes` of the current line in the `columns` of the batch's last row.
/// Returns the column, and the offset in the line, of the first cell that is not a plain number.
pub(super) fn store_plain_cells(
    lines: &Lines,
    bytes: Range<usize>,
    delimiter: u8,
    batch: &mut Batch,
    columns: Range<usize>,
) -> (usize, usize) {
    let text = lines.buffer();
    let record_end = lines.line_offset() + bytes.end;
    let (row, marks) = batch.last_row_mut();
    let row = &mut row[..columns.end];
    let marks = &marks[..columns.end];
    let mut column = columns.start;
    let mut cell_start = lines.line_offset() + bytes.start;
    let mut block_start = cell_start;
    'blocks: while block_start <= record_end && matches!(marks.get(column), Some(Some(_))) {
        let Some(block) = text[block_start..].first_chunk() else { break };
        let mut cell_ends = match_bytes(block, delimiter);
        if let Some(last) = 1u64.checked_shl((record_end - block_start).min(BLOCK_BYTES) as u32) {
            cell_ends = cell_ends & (last - 1) | last;
        }
        while cell_ends != 0 {
            let cell_end = block_start + cell_ends.trailing_zeros() as usize;
            cell_ends &= cell_ends - 1;
            let Some(&Some(mark)) = marks.get(column) else { break 'blocks };
            let value = decimal::parse(text, cell_start, cell_end, mark.get());
            match value.or_else(|| parse_slowly(&text[cell_start..cell_end], mark.get())) {
                Some(value) => {
                    row[column] = value;
                    column += 1;
                }
                None if delimiter == b' ' && cell_start == cell_end => {}
                None => break 'blocks,
            }
            cell_start = cell_end + 1;
        }
        block_start += BLOCK_BYTES;
    }
    (column, cell_start - lines.line_offset())
}

#[inline(never)]
fn parse_slowly(cell: &[u8], mark: u8) -> Option<f64> {
    parse_with_mark(cell.trim_ascii(), mark)
}

/// Returns a bit for each byte of `block` that equals `byte`.
fn match_bytes(block: &[u8; BLOCK_BYTES], byte: u8) -> u64 {
    let match_part = |part: &[u8; 16]| u8x16::new(*part).cmp_eq(u8x16::splat(byte)).move_mask() as u16;
    block.as_chunks().0.iter().rev().fold(0, |mask, part| mask << 16 | u64::from(match_part(part)))
}
