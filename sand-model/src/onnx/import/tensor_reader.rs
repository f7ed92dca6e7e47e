//! Decodes a stored tensor, from the model's file or from an external file in the model's directory.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use half::{bf16, f16};

use super::element_type::ElementType;
use super::tensor::{Tensor, count_elements, to_shape};
use crate::chain::Budget;
use crate::error::{Result, invalid, require};
use crate::onnx::proto::{TensorProto, data_type};
use crate::{MAX_FILE_BYTES, ModelError};

/// `TensorProto.DataLocation.EXTERNAL`
const EXTERNAL: i32 = 1;

/// The external files that an import has read, in any of its passes over the graph.
pub(super) type ExternalFiles = RefCell<BTreeSet<PathBuf>>;

pub(super) struct TensorReader<'a> {
    external_files: &'a ExternalFiles,
    /// The model's directory, if it was loaded from a path.
    directory: Option<&'a Path>,
    /// The files whose size has been added to the budget.
    budgeted_files: HashSet<PathBuf>,
}

/// How the elements of a data type are stored.
struct ElementFormat {
    byte_count: usize,
    /// Decodes an element from the low bits of a word.
    decode: fn(u64) -> f64,
}

fn get_element_format(data_type: i32) -> Option<ElementFormat> {
    let format = |byte_count, decode| Some(ElementFormat { byte_count, decode });
    match data_type {
        data_type::FLOAT => format(4, |bits| f32::from_bits(bits as u32).into()),
        data_type::DOUBLE => format(8, f64::from_bits),
        data_type::FLOAT16 => format(2, |bits| f16::from_bits(bits as u16).into()),
        data_type::BFLOAT16 => format(2, |bits| bf16::from_bits(bits as u16).into()),
        data_type::INT8 => format(1, |bits| (bits as i8).into()),
        data_type::INT16 => format(2, |bits| (bits as i16).into()),
        data_type::INT32 => format(4, |bits| (bits as i32).into()),
        data_type::INT64 => format(8, |bits| bits as i64 as f64),
        data_type::UINT8 | data_type::BOOL => format(1, |bits| (bits as u8).into()),
        data_type::UINT16 => format(2, |bits| (bits as u16).into()),
        data_type::UINT32 => format(4, |bits| (bits as u32).into()),
        data_type::UINT64 => format(8, |bits| bits as f64),
        _ => None,
    }
}

impl<'a> TensorReader<'a> {
    pub fn new(directory: Option<&'a Path>, external_files: &'a ExternalFiles) -> Self {
        Self { external_files, directory, budgeted_files: HashSet::new() }
    }

    pub fn read_tensor(&mut self, stored: &TensorProto, budget: &Budget) -> Result<Tensor> {
        self.decode_tensor(stored, budget).map_err(|error| invalid!("tensor {:?}: {error}", stored.name))
    }

    fn decode_tensor(&mut self, stored: &TensorProto, budget: &Budget) -> Result<Tensor> {
        let shape = to_shape(&stored.dims)?;
        let expected_count = count_elements(&shape)?;
        let tensor = if stored.data_type == data_type::STRING {
            budget.charge(stored.string_data.iter().map(|text| 8 + text.len()).sum())?;
            Tensor::from_strings(&stored.string_data)
        } else {
            let (format, element_type) =
                get_element_format(stored.data_type).zip(ElementType::from_data_type(stored.data_type)).ok_or_else(
                    || invalid!("its data type {} is not supported; export the net in floats", stored.data_type),
                )?;
            let external_data = (stored.data_location == EXTERNAL)
                .then(|| self.read_external_data(stored, expected_count * format.byte_count, budget))
                .transpose()?;
            let raw_data = external_data.as_ref().unwrap_or(&stored.raw_data);
            let to_word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            // At most one of these fields is non-empty. 16-bit floats are stored in `int32_data` as their bits.
            let values = (raw_data.chunks_exact(format.byte_count).map(to_word))
                .chain(stored.int32_data.iter().map(|&value| value as u64))
                .chain(stored.int64_data.iter().map(|&value| value as u64))
                .chain(stored.uint64_data.iter().copied())
                .map(format.decode)
                .chain(stored.float_data.iter().map(|&value| value.into()))
                .chain(stored.double_data.iter().copied());
            Tensor::from_vector(values, element_type)
        };
        let actual_count = budget.charge(tensor.values.len())?;
        require!(
            actual_count == expected_count,
            "it holds {actual_count} values; its shape {shape:?} needs {expected_count}"
        );
        Ok(Tensor { shape, ..tensor })
    }

    fn read_external_data(&mut self, stored: &TensorProto, byte_count: usize, budget: &Budget) -> Result<Vec<u8>> {
        let get_entry =
            |key| stored.external_data.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str());
        let get_number = |key, default| {
            let parse = |text: &str| text.parse::<u64>().map_err(|_| invalid!("its {key} {text:?} is not a number"));
            get_entry(key).map_or(Ok(default), parse)
        };
        let location = get_entry("location").ok_or_else(|| invalid!("its external data has no location"))?;
        let offset = get_number("offset", 0)?;
        let length = get_number("length", byte_count as u64)?;
        require!(
            length == byte_count as u64,
            "its external data has the length {length}; its shape needs {byte_count} bytes"
        );

        let to_read_error =
            |error: io::Error| invalid!("cannot read {location:?}, which belongs beside the model: {error}");
        let directory =
            self.directory.ok_or_else(|| invalid!("it is in the file {location:?}; load the model by its path"))?;
        let escape_message =
            format!("{location:?} leads outside the model's directory; copy the weights beside the model");
        let is_descending = |component| matches!(component, Component::Normal(_) | Component::CurDir);
        require!(Path::new(location).components().all(is_descending), "{escape_message}");
        let path = directory.join(location).canonicalize().map_err(to_read_error)?;
        require!(path.starts_with(directory.canonicalize().map_err(to_read_error)?), "{escape_message}");
        // Opening a FIFO would block, so the file type is checked first.
        let metadata = path.metadata().map_err(to_read_error)?;
        require!(metadata.is_file(), "{location:?} is not a regular file");
        require!(metadata.len() <= MAX_FILE_BYTES, "{location:?}: {}", ModelError::TooLarge);
        require!(offset.saturating_add(length) <= metadata.len(), "{location:?} is truncated; copy it again");

        let mut file = File::open(&path).map_err(to_read_error)?;
        if self.budgeted_files.insert(path.clone()) {
            self.external_files.borrow_mut().insert(path);
            budget.add_file(metadata.len() as usize);
        }
        let mut bytes = vec![0; byte_count];
        file.seek(SeekFrom::Start(offset)).and_then(|_| file.read_exact(&mut bytes)).map_err(to_read_error)?;
        Ok(bytes)
    }
}
