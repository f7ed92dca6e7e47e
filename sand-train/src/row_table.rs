//! Fixed-width rows of 32-bit lanes for random access, stored sparsely if they are mostly zeros.
//!
//! One-hot columns make a row as wide as its category count. Sparse storage keeps memory proportional to the source
//! table, and both layouts return identical bits.

use std::borrow::Cow;
use std::ops::Range;

use memmap2::MmapMut;
use sand_kernels::LANES;
use serde::{Deserialize, Serialize};
use zerocopy::{FromBytes, IntoBytes};

use crate::TrainError;
use crate::backprop::ExampleSource;

/// Tables with fewer feature values than this are always dense, which is faster to read.
const MIN_SPARSE_FEATURE_COUNT: usize = 1 << 22;
/// Sparse storage is selected if at most one feature in this many is non-zero.
const MIN_SPARSITY: usize = 8;
/// Number of rows from which sparsity is estimated.
const SAMPLE_ROW_COUNT: usize = 64;

/// How a [`RowTable`] stores its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RowLayout {
    Dense,
    Sparse,
}

impl RowLayout {
    /// Selects the layout for the rows of `source`, which have `feature_count` features each.
    pub fn select(source: &dyn ExampleSource, feature_count: usize) -> Result<Self, TrainError> {
        if source.row_count().saturating_mul(feature_count) < MIN_SPARSE_FEATURE_COUNT {
            return Ok(Self::Dense);
        }
        let sample = source.sample_features(source.row_count().div_ceil(SAMPLE_ROW_COUNT))?;
        let non_zero_count = sample.iter().filter(|&&feature| feature != 0.0).count();
        Ok(if non_zero_count * MIN_SPARSITY <= sample.len() { Self::Sparse } else { Self::Dense })
    }
}

/// Rows of `stride` lanes. A lane has the type `f32`, but may hold any bits.
#[derive(Debug)]
pub(crate) struct RowTable {
    stride: usize,
    row_count: usize,
    storage: Storage,
}

#[derive(Debug)]
enum Storage {
    /// The rows, followed by the zero padding that the `Gather` kernel reads.
    Dense(MmapMut),
    Sparse(SparseRows),
}

/// Compressed sparse rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct SparseRows {
    /// Row `r` owns `entries[offsets[r]..offsets[r + 1]]`.
    offsets: Vec<usize>,
    entries: Vec<SparseEntry>,
}

/// A lane whose bits are not all zero.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct SparseEntry {
    lane: u32,
    bits: u32,
}

/// A [`RowTable`] as it is sent to another host.
#[derive(Serialize, Deserialize)]
pub(crate) struct EncodedRows<'a>(#[serde(borrow)] EncodedStorage<'a>);

#[derive(Serialize, Deserialize)]
enum EncodedStorage<'a> {
    Dense(#[serde(with = "serde_bytes")] &'a [u8]),
    Sparse(Cow<'a, SparseRows>),
}

/// Reusable memory into which sparse rows are expanded.
#[derive(Debug, Default)]
pub(crate) struct ExpansionBuffer {
    lanes: Vec<f32>,
    indices: Vec<u32>,
}

/// Dense rows with the padding that the `Gather` kernel needs, and the indices of the selected ones.
pub(crate) struct GatherSource<'a> {
    pub table: &'a [f32],
    pub rows: &'a [u32],
}

fn count_padded_lanes(row_count: usize, stride: usize) -> usize {
    (row_count + 1) * stride + LANES
}

#[inline]
fn view_lanes(memory: &MmapMut) -> &[f32] {
    <[f32]>::ref_from_bytes(memory).expect("the mapping is page-aligned and a multiple of four bytes")
}

fn view_lanes_mut(memory: &mut MmapMut) -> &mut [f32] {
    <[f32]>::mut_from_bytes(memory).expect("the mapping is page-aligned and a multiple of four bytes")
}

impl RowTable {
    /// Creates an empty table to which exactly `capacity` rows will be appended.
    pub fn new(layout: RowLayout, capacity: usize, stride: usize) -> Result<Self, TrainError> {
        let storage = match layout {
            RowLayout::Sparse => Storage::Sparse(SparseRows { offsets: vec![0], entries: Vec::new() }),
            RowLayout::Dense => {
                let byte_count = count_padded_lanes(capacity, stride) * size_of::<f32>();
                let memory = MmapMut::map_anon(byte_count).map_err(|cause| {
                    TrainError::invalid(format!("cannot allocate {byte_count} bytes for {capacity} rows: {cause}"))
                })?;
                // With 4 KiB pages, reading rows in random order misses the TLB on most rows.
                #[cfg(target_os = "linux")]
                memory.advise(memmap2::Advice::HugePage).ok();
                Storage::Dense(memory)
            }
        };
        Ok(Self { stride, row_count: 0, storage })
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    pub fn stride(&self) -> usize {
        self.stride
    }

    pub fn layout(&self) -> RowLayout {
        if matches!(self.storage, Storage::Dense(_)) { RowLayout::Dense } else { RowLayout::Sparse }
    }

    /// Appends `row`, which has `stride` lanes.
    pub fn append_row(&mut self, row: &[f32]) {
        match &mut self.storage {
            Storage::Dense(memory) => {
                view_lanes_mut(memory)[self.row_count * self.stride..][..self.stride].copy_from_slice(row);
            }
            Storage::Sparse(SparseRows { offsets, entries }) => {
                // Testing a whole vector first lets the compiler vectorise the scan of the zeros.
                for (first_lane, values) in (0..).step_by(LANES).zip(row.chunks(LANES)) {
                    if values.iter().fold(0, |bits, value| bits | value.to_bits()) != 0 {
                        let lanes = (first_lane..).zip(values.iter().map(|value| value.to_bits()));
                        entries.extend(
                            lanes.filter(|&(_, bits)| bits != 0).map(|(lane, bits)| SparseEntry { lane, bits }),
                        );
                    }
                }
                offsets.push(entries.len());
            }
        }
        self.row_count += 1;
    }

    /// Applies `transform`, which must map zero to zero, to `lane` of every row.
    pub fn map_lane(&mut self, lane: usize, transform: impl Fn(f32) -> f32) {
        match &mut self.storage {
            Storage::Dense(memory) => {
                for row in view_lanes_mut(memory).chunks_mut(self.stride).take(self.row_count) {
                    row[lane] = transform(row[lane]);
                }
            }
            Storage::Sparse(rows) => {
                for entry in rows.entries.iter_mut().filter(|entry| entry.lane as usize == lane) {
                    entry.bits = transform(f32::from_bits(entry.bits)).to_bits();
                }
            }
        }
    }

    /// Replaces the contents of `output` with the rows at `indices`, in dense form.
    pub fn copy_rows(&self, indices: impl IntoIterator<Item = usize>, output: &mut Vec<f32>) {
        output.clear();
        for index in indices {
            match &self.storage {
                Storage::Dense(memory) => {
                    output.extend_from_slice(&view_lanes(memory)[index * self.stride..][..self.stride]);
                }
                Storage::Sparse(SparseRows { offsets, entries }) => {
                    let row_start = output.len();
                    output.resize(row_start + self.stride, 0.0);
                    for entry in &entries[offsets[index]..offsets[index + 1]] {
                        output[row_start + entry.lane as usize] = f32::from_bits(entry.bits);
                    }
                }
            }
        }
    }

    /// Returns the consecutive `rows` in dense form. Only a sparse table writes to `buffer`.
    pub fn read_range<'a>(&'a self, rows: Range<usize>, buffer: &'a mut Vec<f32>) -> &'a [f32] {
        if let Some(lanes) = self.dense_lanes() {
            return &lanes[rows.start * self.stride..rows.end * self.stride];
        }
        self.copy_rows(rows, buffer);
        buffer
    }

    /// Returns all lanes of a dense table, including the padding.
    #[inline]
    pub fn dense_lanes(&self) -> Option<&[f32]> {
        if let Storage::Dense(memory) = &self.storage { Some(view_lanes(memory)) } else { None }
    }

    /// Returns the input with which the `Gather` kernel reads `rows`. Only a sparse table writes to `buffer`.
    #[inline]
    pub fn prepare_gather<'a>(&'a self, rows: &'a [u32], buffer: &'a mut ExpansionBuffer) -> GatherSource<'a> {
        if let Some(table) = self.dense_lanes() {
            return GatherSource { table, rows };
        }
        self.copy_rows(rows.iter().map(|&row| row as usize), &mut buffer.lanes);
        buffer.lanes.resize(count_padded_lanes(rows.len(), self.stride), 0.0);
        buffer.indices.clear();
        buffer.indices.extend(0..rows.len() as u32);
        GatherSource { table: &buffer.lanes, rows: &buffer.indices }
    }

    pub fn encode(&self) -> EncodedRows<'_> {
        EncodedRows(match &self.storage {
            Storage::Dense(memory) => {
                EncodedStorage::Dense(view_lanes(memory)[..self.row_count * self.stride].as_bytes())
            }
            Storage::Sparse(rows) => EncodedStorage::Sparse(Cow::Borrowed(rows)),
        })
    }

    /// Rebuilds a table from untrusted data. Returns `None` unless it holds whole rows of `stride` lanes, `stride > 0`.
    pub fn decode(encoded: EncodedRows, stride: usize) -> Option<Self> {
        match encoded.0 {
            EncodedStorage::Dense(bytes) => {
                let row_bytes = stride * size_of::<f32>();
                let row_count = bytes.len().is_multiple_of(row_bytes).then(|| bytes.len() / row_bytes)?;
                let mut table = Self::new(RowLayout::Dense, row_count, stride).ok()?;
                if let Storage::Dense(memory) = &mut table.storage {
                    memory[..bytes.len()].copy_from_slice(bytes);
                }
                Some(Self { row_count, ..table })
            }
            EncodedStorage::Sparse(rows) => {
                let is_valid = rows.offsets.is_sorted()
                    && rows.offsets.last() == Some(&rows.entries.len())
                    && rows.entries.iter().all(|entry| (entry.lane as usize) < stride);
                let row_count = rows.offsets.len().checked_sub(1).filter(|_| is_valid)?;
                Some(Self { stride, row_count, storage: Storage::Sparse(rows.into_owned()) })
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoding::{decode, encode};

    #[test]
    fn both_layouts_return_the_appended_bits_after_transmission_and_reject_a_wrong_stride() {
        let rows = [[0.0, -0.0, 2.0], [0.0; 3], [f32::from_bits(1), 0.0, 4.0]];
        for layout in [RowLayout::Dense, RowLayout::Sparse] {
            let mut table = RowTable::new(layout, 3, 3).unwrap();
            rows.iter().for_each(|row| table.append_row(row));
            table.map_lane(2, |value| value / 2.0);
            let bytes = encode(&table.encode());
            let mut actual = Vec::new();
            RowTable::decode(decode(&bytes, "the rows").unwrap(), 3).unwrap().copy_rows([2, 1, 0], &mut actual);
            assert_eq!(actual.as_bytes(), [f32::from_bits(1), 0.0, 2.0, 0.0, 0.0, 0.0, 0.0, -0.0, 1.0].as_bytes());
            assert!(RowTable::decode(decode(&bytes, "the rows").unwrap(), 2).is_none());
        }
    }
}
