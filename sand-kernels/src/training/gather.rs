//! Transposes selected rows of a table into interleaved blocks.

use sand_spec::Line;

use super::MAX_CHUNK;
use crate::Task;
use crate::shuffle::transpose;
use crate::simd::{LANES, Simd};

/// Transposes rows of 32-bit lanes, sixteen rows to a block. Each row's first lanes go to a block of `patterns`, and
/// its others to a block of `targets`.
pub struct Gather<'a> {
    /// The rows, then a row of zeros that fills up the last block, then sixteen more lanes.
    pub table: &'a [f32],
    /// The number of a row's first lanes, which go to `patterns`.
    pub pattern_lanes: usize,
    /// The number of its remaining lanes, which go to `targets`.
    pub target_lanes: usize,
    /// The indices of the rows to gather.
    pub rows: &'a [u32],
    /// Receives the blocks of patterns.
    pub patterns: &'a mut [Line],
    /// Receives the blocks of targets.
    pub targets: &'a mut [Line],
}

impl Task for Gather<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { table, pattern_lanes, target_lanes, rows, patterns, targets } = self;
        let stride = pattern_lanes + target_lanes;
        let groups = stride.div_ceil(LANES);
        let zeros = table[table.len() - LANES - stride..][..groups * LANES].as_chunks::<LANES>().0;
        for (block, rows) in rows.chunks(LANES).enumerate() {
            let mut sources = [zeros; LANES];
            for (source, &row) in sources.iter_mut().zip(rows) {
                *source = table[row as usize * stride..][..groups * LANES].as_chunks().0;
            }
            let patterns = &mut patterns[block * pattern_lanes..][..pattern_lanes];
            let targets = &mut targets[block * target_lanes..][..target_lanes];
            for group in 0..groups {
                let mut vectors = [simd.splat(0); LANES];
                for lane in 0..LANES {
                    vectors[lane] = simd.load_f32(&sources[lane][group]);
                }
                let columns = transpose(simd, &vectors);
                let first = group * LANES;
                if let Some(whole) = patterns.get_mut(first..first + LANES) {
                    for column in 0..LANES {
                        simd.store(columns[column], &mut whole[column]);
                    }
                    continue;
                }
                for column in 0..LANES {
                    if let Some(line) = patterns.get_mut(first + column) {
                        simd.store(columns[column], line);
                    } else if let Some(line) = targets.get_mut(first + column - pattern_lanes) {
                        simd.store(columns[column], line);
                    }
                }
            }
        }
    }
}

/// Prefetches the first cache lines of some rows, for a later [`Gather`].
pub struct Prefetch<'a> {
    /// The rows, as in [`Gather::table`].
    pub table: &'a [f32],
    /// The lanes of a whole row.
    pub stride: usize,
    /// The row indices, of which at most [`MAX_CHUNK`] are prefetched.
    pub rows: &'a [u32],
}

impl Task for Prefetch<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        for &row in self.rows.iter().take(MAX_CHUNK) {
            for line in 0..=self.stride.div_ceil(LANES).min(3) {
                simd.prefetch(self.table.as_ptr().wrapping_add(row as usize * self.stride + line * LANES));
            }
        }
    }
}
