//! From C's pointers and sizes to slices, references and strings.

use std::ffi::CStr;

use libc::{c_char, c_int};

use crate::status::{Failure, SAND_ERROR_ARGUMENT, SAND_ERROR_LIMIT};

#[cold]
pub(crate) fn null_error(name: &str) -> Failure {
    Failure::new(SAND_ERROR_ARGUMENT, format_args!("{name} is NULL"))
}

#[inline(always)]
pub(crate) fn to_count(name: &str, value: c_int) -> Result<usize, Failure> {
    usize::try_from(value)
        .map_err(|_| Failure::new(SAND_ERROR_ARGUMENT, format!("{name} is {value}; it cannot be negative")))
}

/// The length of `row_count` rows of `width` values at `pointer`, if such an array can exist.
#[inline(always)]
fn check_length<T>(name: &str, pointer: *const T, row_count: usize, width: usize) -> Result<usize, Failure> {
    if pointer.is_null() {
        return Err(null_error(name));
    }
    match row_count.checked_mul(width) {
        Some(len) if len <= isize::MAX as usize / size_of::<T>() && pointer.is_aligned() => Ok(len),
        _ if !pointer.is_aligned() => {
            Err(Failure::new(SAND_ERROR_ARGUMENT, format!("{name} is not aligned for its type")))
        }
        _ => Err(Failure::new(SAND_ERROR_LIMIT, format!("the size of {name}, {row_count} times {width}, overflows"))),
    }
}

/// `pointer` must be NULL or valid for `row_count * width` values.
#[inline(always)]
pub(crate) unsafe fn to_slice<'a, T>(
    name: &str,
    pointer: *const T,
    row_count: usize,
    width: usize,
) -> Result<&'a [T], Failure> {
    // SAFETY: the pointer is checked, and the caller guarantees its length.
    check_length(name, pointer, row_count, width).map(|len| unsafe { std::slice::from_raw_parts(pointer, len) })
}

/// `pointer` must be NULL or valid for `row_count * width` values, which nothing else uses during the call.
#[inline(always)]
pub(crate) unsafe fn to_slice_mut<'a, T>(
    name: &str,
    pointer: *mut T,
    row_count: usize,
    width: usize,
) -> Result<&'a mut [T], Failure> {
    // SAFETY: the pointer is checked, and the caller guarantees its length.
    check_length(name, pointer, row_count, width).map(|len| unsafe { std::slice::from_raw_parts_mut(pointer, len) })
}

/// `pointer` must be NULL or valid.
#[inline(always)]
pub(crate) unsafe fn to_reference<'a, T>(name: &str, pointer: *const T) -> Result<&'a T, Failure> {
    // SAFETY: the caller guarantees it.
    unsafe { to_slice(name, pointer, 1, 1) }.map(|one| &one[0])
}

/// Stores the result of `create`, and returns 0. `pointer` must be NULL or valid for a write.
pub(crate) unsafe fn write_out_parameter<T>(
    name: &str,
    pointer: *mut T,
    create: impl FnOnce() -> Result<T, Failure>,
) -> Result<c_int, Failure> {
    check_length(name, pointer, 1, 1)?;
    // SAFETY: the pointer is checked, and the caller guarantees it.
    create().map(|value| unsafe { pointer.write(value) }).map(|()| 0)
}

/// The same for a new handle, which is NULL after a failure.
pub(crate) unsafe fn create_handle<T>(
    pointer: *mut *mut T,
    create: impl FnOnce() -> Result<T, Failure>,
) -> Result<c_int, Failure> {
    const NAME: &str = "the out parameter for the new handle";
    // SAFETY: the caller guarantees the pointer.
    unsafe {
        write_out_parameter(NAME, pointer, || Ok(std::ptr::null_mut()))?;
        write_out_parameter(NAME, pointer, || Ok(Box::into_raw(Box::new(create()?))))
    }
}

/// `handle` must be NULL, or come from [`create_handle`] and not be used again.
pub(crate) unsafe fn free_handle<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: it came from `Box::into_raw`.
        drop(unsafe { Box::from_raw(handle) });
    }
}

/// `pointer` must be NULL or a C string.
pub(crate) unsafe fn to_str<'a>(name: &str, pointer: *const c_char) -> Result<&'a str, Failure> {
    check_length(name, pointer, 1, 1)?;
    // SAFETY: the pointer is checked, and the caller guarantees its end.
    let bytes = unsafe { CStr::from_ptr(pointer) };
    bytes.to_str().map_err(|_| Failure::new(SAND_ERROR_ARGUMENT, format!("{name} is not UTF-8")))
}
