//! An aligned byte buffer that vector kernels use in place.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use sand_spec::Line;
use zerocopy::IntoBytes;

/// Bytes aligned to a 64-byte [`Line`]. Payloads and results are built in one, so threads share them without copying.
#[derive(Clone, Debug, Default)]
pub struct AlignedBuffer {
    lines: Vec<Line>,
    byte_count: usize,
    /// The name of the remote worker that produced this result; `None` for a local one.
    pub sender: Option<Arc<str>>,
}

impl AlignedBuffer {
    /// Replaces the contents with a copy of `bytes`.
    pub fn assign(&mut self, bytes: &[u8]) {
        self.resize(bytes.len());
        self.copy_from_slice(bytes);
    }

    /// Sets the length to `line_count` lines and returns them. Their contents are unspecified.
    pub fn resize_lines(&mut self, line_count: usize) -> &mut [Line] {
        self.resize(line_count * size_of::<Line>());
        &mut self.lines
    }

    /// The complete lines, without a partial last one.
    pub fn lines(&self) -> &[Line] {
        &self.lines[..self.byte_count / size_of::<Line>()]
    }

    /// Appends `lane_count` zeroed 32-bit lanes and returns them. The length must be a multiple of four bytes.
    pub fn extend_lanes(&mut self, lane_count: usize) -> &mut [u32] {
        let start = self.byte_count / size_of::<u32>();
        self.resize((start + lane_count) * size_of::<u32>());
        let lanes: &mut [u32] = zerocopy::transmute_mut!(&mut self.lines[..]);
        lanes[start..start + lane_count].fill(0);
        &mut lanes[start..start + lane_count]
    }

    /// Sets the length to `byte_count`. The contents of added bytes are unspecified.
    pub fn resize(&mut self, byte_count: usize) {
        self.lines.resize(byte_count.div_ceil(size_of::<Line>()), Line::default());
        self.byte_count = byte_count;
    }
}

impl From<&[u8]> for AlignedBuffer {
    fn from(bytes: &[u8]) -> Self {
        let mut buffer = Self::default();
        buffer.assign(bytes);
        buffer
    }
}

impl Deref for AlignedBuffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.lines.as_bytes()[..self.byte_count]
    }
}

impl DerefMut for AlignedBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.lines.as_mut_bytes()[..self.byte_count]
    }
}
