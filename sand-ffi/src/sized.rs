//! Structs that can grow. The caller passes the size that its header gave the struct, and no byte past it is accessed.
//!
//! A new field goes at the end, past any padding, and zero must be its default.

use std::{ptr, slice};

use libc::c_int;

use crate::arguments::{to_slice, to_slice_mut};
use crate::status::{Failure, SAND_ERROR_ARGUMENT};

/// A C struct to which later versions may append fields.
///
/// # Safety
///
/// Every bit pattern must be a valid value.
pub(crate) unsafe trait Growable: Copy {
    /// The size in version 0.1.0, which the calls without a size argument assume.
    const BASE_SIZE: usize;
}

fn check_size<T: Growable>(name: &str, byte_count: usize) -> Result<(), Failure> {
    if byte_count >= T::BASE_SIZE {
        return Ok(());
    }
    let message = format!("the size of {name} is {byte_count} bytes; expected at least {}", T::BASE_SIZE);
    Err(Failure::new(SAND_ERROR_ARGUMENT, message))
}

/// Reads a struct of `byte_count` bytes. Fields past those are zero, as are all fields if `pointer` is NULL.
///
/// `pointer` must be NULL or valid for `byte_count` bytes.
pub(crate) unsafe fn read_struct<T: Growable>(name: &str, pointer: *const T, byte_count: usize) -> Result<T, Failure> {
    // SAFETY: every bit pattern is a valid `T`.
    let mut value: T = unsafe { std::mem::zeroed() };
    if pointer.is_null() {
        return Ok(value);
    }
    check_size::<T>(name, byte_count)?;
    let known_count = byte_count.min(size_of::<T>());
    // SAFETY: both ranges are inside the caller's `byte_count` bytes, and the first also fits `value`.
    let unknown_bytes = unsafe {
        ptr::copy_nonoverlapping(pointer.cast::<u8>(), (&raw mut value).cast(), known_count);
        to_slice(name, pointer.cast::<u8>().add(known_count), byte_count - known_count, 1)?
    };
    if unknown_bytes.iter().any(|&byte| byte != 0) {
        let message = format!("{name} sets a field past byte {known_count}, which needs a later version of libsand");
        return Err(Failure::new(SAND_ERROR_ARGUMENT, message));
    }
    Ok(value)
}

/// Writes the first `byte_count` bytes of `value`, padded with zeros, and returns 0.
///
/// `pointer` must be NULL or valid for `byte_count` bytes, and `T` must have no padding.
pub(crate) unsafe fn write_struct<T: Growable>(
    name: &str,
    pointer: *mut T,
    byte_count: usize,
    value: T,
) -> Result<c_int, Failure> {
    check_size::<T>(name, byte_count)?;
    // SAFETY: the caller guarantees the length.
    let destination = unsafe { to_slice_mut(name, pointer.cast::<u8>(), byte_count, 1) }?;
    // SAFETY: `T` has no padding, so all its bytes are initialised.
    let source = unsafe { slice::from_raw_parts((&raw const value).cast::<u8>(), byte_count.min(size_of::<T>())) };
    destination.fill(0);
    destination[..source.len()].copy_from_slice(source);
    Ok(0)
}
