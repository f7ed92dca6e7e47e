//! NumPy's `.npy` arrays. The first axis is the rows, and the others are flattened into columns.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use sand_remedy::remedy;

use super::batch::Batch;
use super::column::{Column, Kind, check_column_count};
use super::options::Format;
use super::source::{OpenedTable, RowSource};
use crate::error::DataErrorKind::Malformed;
use crate::error::Result;

/// The bytes of a column-major array that are held at once.
const BLOCK_BYTES: usize = 4 << 20;

trait Seekable: Read + Seek + Send {}
impl<T: Read + Seek + Send> Seekable for T {}

enum Storage {
    RowMajor(BufReader<Box<dyn Read + Send>>),
    /// As pandas passes its values to NumPy. A block of rows is gathered with one seek per column.
    ColumnMajor {
        file: Box<dyn Seekable>,
        data_start: u64,
        bytes_read: Arc<AtomicU64>,
    },
}

/// A row's elements: every `stride`th from the start of `bytes`.
struct Elements<'a> {
    bytes: &'a [u8],
    stride: usize,
    is_big_endian: bool,
}

type Decoder = fn(Elements, &mut [f64]);

struct NpyRows {
    storage: Storage,
    decode: Decoder,
    element_bytes: usize,
    is_big_endian: bool,
    column_count: usize,
    row_count: u64,
    next_row: u64,
    /// Holds `block_row_count` rows, column after column, of which `consumed_row_count` have been returned.
    block: Vec<u8>,
    block_row_count: usize,
    consumed_row_count: usize,
}

pub(super) fn open(
    mut stream: Box<dyn Read + Send>,
    file: Option<File>,
    bytes_read: &Arc<AtomicU64>,
) -> Result<OpenedTable> {
    let (header, data_start) = read_header(&mut stream)?;
    let create_type_error = || {
        let dtype = header.dtype().descr();
        Malformed
            .with_cause(format!("the array's type is {dtype}, not real numbers"))
            .with_remedy(remedy!("save it with .astype(\"float32\")"))
    };
    let DType::Plain(element) = header.dtype() else { return Err(create_type_error()) };
    let decode = select_decoder(element.type_char(), element.size_field()).ok_or_else(create_type_error)?;
    let Some((&row_count, row_shape)) = header.shape().split_first() else {
        return Err(Malformed.with_cause("the array is a single number; a table needs rows"));
    };
    let column_count = row_shape
        .iter()
        .fold(1usize, |column_count, &axis| column_count.saturating_mul(axis.try_into().unwrap_or(usize::MAX)));
    check_column_count(column_count)?;

    let storage = match (header.order(), row_shape.len()) {
        (Order::C, _) | (_, 0) => Storage::RowMajor(BufReader::with_capacity(128 << 10, stream)),
        (Order::Fortran, 1) => {
            let bytes_read = Arc::clone(bytes_read);
            match file {
                Some(file) => Storage::ColumnMajor { file: Box::new(file), data_start, bytes_read },
                None => {
                    let mut data = Vec::new();
                    stream.read_to_end(&mut data)?;
                    Storage::ColumnMajor {
                        file: Box::new(Cursor::new(data)),
                        data_start: 0,
                        bytes_read: Arc::default(),
                    }
                }
            }
        }
        _ => {
            return Err(Malformed
                .with_cause("the array is column-major in over two axes")
                .with_remedy(remedy!("save numpy.ascontiguousarray of it")));
        }
    };
    let flattening_note =
        format!("each row of the array, of shape {row_shape:?}, is flattened into {column_count} columns");
    let source = Box::new(NpyRows {
        storage,
        decode,
        element_bytes: element.size_field() as usize,
        is_big_endian: element.endianness() == Endianness::Big,
        column_count,
        row_count,
        next_row: 0,
        block: Vec::new(),
        block_row_count: 0,
        consumed_row_count: 0,
    });
    let columns = vec![Column::new(String::new(), Kind::Number); column_count];
    let notes = (row_shape.len() > 1).then_some(flattening_note).into_iter().collect();
    Ok(OpenedTable { format: Format::Npy, source, columns, has_names: false, output_count: 0, notes })
}

/// Returns the header and its size. It is measured before it is parsed, as the parser takes any size and nesting.
fn read_header(stream: &mut dyn Read) -> Result<(NpyHeader, u64)> {
    let create_header_error = |_| {
        Malformed.with_cause("the .npy header is damaged or cut short").with_remedy(remedy!("save the array again"))
    };
    let mut bytes = vec![0; 12];
    stream.read_exact(&mut bytes).map_err(create_header_error)?;
    let size = match bytes[6] {
        1 => 10 + u64::from(u16::from_le_bytes([bytes[8], bytes[9]])),
        _ => 12 + u64::from(u32::from_le_bytes([bytes[8], bytes[9], bytes[10], bytes[11]])),
    };
    bytes.resize(size.clamp(12, 1 << 16) as usize, 0);
    stream.read_exact(&mut bytes[12..]).map_err(create_header_error)?;
    if size > 1 << 16 || bytes[10..].iter().filter(|byte| b"([{".contains(byte)).count() > 4 {
        return Err(Malformed
            .with_cause("the array has named fields")
            .with_remedy(remedy!("save a plain array of numbers, or CSV")));
    }
    // Python 2 wrote a long integer as `2L`.
    for index in 13..bytes.len() {
        if bytes[index] == b'L' && bytes[index - 1].is_ascii_digit() {
            bytes[index] = b' ';
        }
    }
    let axes = bytes.rsplit(|&byte| byte == b'(').next().unwrap_or_default().split(|byte| !byte.is_ascii_digit());
    let elements = axes.filter_map(|axis| str::from_utf8(axis).ok()?.parse::<f64>().ok()).map(|axis| axis.max(1.0));
    if elements.product::<f64>() > 1e18 {
        return Err(create_header_error(io::ErrorKind::InvalidData.into()));
    }
    Ok((NpyHeader::from_reader(&bytes[..]).map_err(create_header_error)?, size))
}

/// Fills `row` from elements of `N` bytes. Inlined, it becomes a loop of its own for each type.
#[inline(always)]
fn decode<const N: usize>(elements: Elements, row: &mut [f64], convert: impl Fn([u8; N]) -> f64) {
    let value = |mut bytes: [u8; N]| {
        if elements.is_big_endian {
            bytes.reverse();
        }
        convert(bytes)
    };
    match (elements.bytes.as_chunks().0, elements.stride) {
        (all, 1) => row.iter_mut().zip(all).for_each(|(slot, &bytes)| *slot = value(bytes)),
        (all, stride) => row.iter_mut().zip(all.iter().step_by(stride)).for_each(|(slot, &bytes)| *slot = value(bytes)),
    }
}

fn select_decoder(kind: TypeChar, bytes: u64) -> Option<Decoder> {
    macro_rules! decoder_of {
        ($type:ty) => {
            |elements, row| decode(elements, row, |bytes| <$type>::from_le_bytes(bytes) as f64)
        };
    }
    Some(match (kind, bytes) {
        (TypeChar::Float, 2) => |elements, row| decode(elements, row, |bytes| half::f16::from_le_bytes(bytes).to_f64()),
        (TypeChar::Float, 4) => decoder_of!(f32),
        (TypeChar::Float, 8) => |elements, row| decode(elements, row, f64::from_le_bytes),
        (TypeChar::Int, 1) => decoder_of!(i8),
        (TypeChar::Int, 2) => decoder_of!(i16),
        (TypeChar::Int, 4) => decoder_of!(i32),
        (TypeChar::Int, 8) => decoder_of!(i64),
        (TypeChar::Uint | TypeChar::Bool, 1) => decoder_of!(u8),
        (TypeChar::Uint, 2) => decoder_of!(u16),
        (TypeChar::Uint, 4) => decoder_of!(u32),
        (TypeChar::Uint, 8) => decoder_of!(u64),
        _ => return None,
    })
}

impl NpyRows {
    fn read_block(&mut self) -> io::Result<()> {
        let size = self.element_bytes as u64;
        let row_bytes = self.column_count * self.element_bytes;
        self.consumed_row_count = 0;
        self.block_row_count = match self.storage {
            Storage::RowMajor(_) => 1,
            Storage::ColumnMajor { .. } => {
                (self.row_count - self.next_row).min(BLOCK_BYTES.div_ceil(row_bytes) as u64) as usize
            }
        };
        self.block.resize(self.block_row_count * row_bytes, 0);
        let block = &mut self.block[..];
        match &mut self.storage {
            Storage::RowMajor(stream) => stream.read_exact(block),
            Storage::ColumnMajor { file, data_start, bytes_read } => {
                bytes_read.fetch_add(block.len() as u64, Ordering::Relaxed);
                for (column, part) in block.chunks_exact_mut(self.block_row_count * self.element_bytes).enumerate() {
                    file.seek(SeekFrom::Start(*data_start + (column as u64 * self.row_count + self.next_row) * size))?;
                    file.read_exact(part)?;
                }
                Ok(())
            }
        }
    }
}

impl RowSource for NpyRows {
    fn read_row(&mut self, batch: &mut Batch) -> Result<bool> {
        if self.next_row == self.row_count {
            return Ok(false);
        }
        let line = self.next_row + 1;
        if self.consumed_row_count == self.block_row_count {
            self.read_block().map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => Malformed
                    .with_cause(format!("the file is cut short: its header declares {} rows", self.row_count))
                    .at_line(line),
                _ => error.into(),
            })?;
        }
        batch.begin_row(line);
        let bytes = &self.block[self.consumed_row_count * self.element_bytes..];
        let (row, fast_path_marks) = batch.last_row_mut();
        (self.decode)(Elements { bytes, stride: self.block_row_count, is_big_endian: self.is_big_endian }, row);
        // Without an early exit these checks are vectorised.
        let no_infinity = row.iter().fold(true, |none, value| none & (value.abs() != f64::INFINITY));
        if !(no_infinity && fast_path_marks.iter().fold(true, |all, mark| all & mark.is_some())) {
            for column in 0..self.column_count {
                let value = batch.last_row_mut().0[column];
                batch.set_number(column, value).map_err(|error| error.at_line(line))?;
            }
        }
        self.consumed_row_count += 1;
        self.next_row += 1;
        Ok(true)
    }
}
