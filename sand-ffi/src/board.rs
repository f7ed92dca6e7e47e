//! `sand_board`: a board with its driver.

use std::sync::{Mutex, MutexGuard, PoisonError};

use libc::c_int;
use sand_driver::Error;

use crate::arguments::{create_handle, free_handle, to_count, to_reference, to_slice, to_slice_mut};
use crate::board_options::{CounterValues, Options};
use crate::board_state::BoardState;
use crate::net::NetHandle;
use crate::sized::{Growable, read_struct, write_struct};
use crate::status::{Failure, SAND_ERROR_ARGUMENT, guard};

/// A board and its driver. Calls on a shared board run one at a time, and each thread polls only what it submitted.
/// Separate boards run concurrently.
pub struct BoardHandle(Mutex<BoardState>);

impl BoardHandle {
    /// `options` must be NULL or valid for `options_size` bytes.
    pub(crate) unsafe fn open(options_size: usize, options: *const Options) -> Result<Self, Failure> {
        // SAFETY: the caller guarantees the pointer, and those in the struct.
        let factory = unsafe { read_struct("options", options, options_size)?.create_factory() }?;
        Ok(Self(Mutex::new(BoardState::new(factory.open_device()?))))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, BoardState> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs `call` under the lock of `board`, which must be NULL or valid.
pub(crate) unsafe fn with_board(
    board: *const BoardHandle,
    call: impl FnOnce(&mut BoardState) -> Result<c_int, Failure>,
) -> c_int {
    // SAFETY: the caller guarantees the handle.
    guard(|| call(&mut unsafe { to_reference("board", board) }?.lock()))
}

/// Opens a board. `options` may be NULL, for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_open(options: *const Options, board: *mut *mut BoardHandle) -> c_int {
    // SAFETY: the caller guarantees both pointers.
    unsafe { sand_board_open_sized(Options::BASE_SIZE, options, board) }
}

/// `sand_board_open` for a `sand_options` of `options_size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_open_sized(
    options_size: usize,
    options: *const Options,
    board: *mut *mut BoardHandle,
) -> c_int {
    // SAFETY: the caller guarantees both pointers.
    guard(|| unsafe { create_handle(board, || BoardHandle::open(options_size, options)) })
}

/// Closes a board, which may be NULL. No thread may use it afterwards.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_close(board: *mut BoardHandle) {
    // SAFETY: the caller guarantees the handle.
    unsafe { free_handle(board) }
}

/// Puts a net on a board, and drops every thread's submitted results. A net that does not fit changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_load(board: *mut BoardHandle, net: *const NetHandle) -> c_int {
    // SAFETY: the caller guarantees both handles.
    unsafe { with_board(board, |state| state.load(to_reference("net", net)?).map(|()| 0)) }
}

/// Runs the net on `n` patterns, and waits for the results. Submitted results that are still unread are kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_apply(board: *mut BoardHandle, n: c_int, x: *const f32, y: *mut f32) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe { with_board(board, |state| state.apply(n, x, y).map(|()| 0)) }
}

/// The same for a net from a file or from training, and also gives each pattern's class. `y` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_classify(
    board: *mut BoardHandle,
    n: c_int,
    x: *const f32,
    y: *mut f32,
    classes: *mut c_int,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe { with_board(board, |state| state.classify(n, x, y, classes).map(|()| 0)) }
}

/// Runs a net with static formats on raw words, and waits for its output words. The host does nothing to either.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_apply_words(
    board: *mut BoardHandle,
    n: c_int,
    x: *const i16,
    y: *mut i16,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe {
        with_board(board, |state| {
            state.release_device();
            let device = state.device_mut();
            let program = device.program().ok_or(Error::NoNet)?;
            let pattern_count = to_count("n", n)?;
            let x = to_slice("x", x, pattern_count, program.inputs())?;
            let y = to_slice_mut("y", y, pattern_count, program.outputs())?;
            let input_range = x.as_ptr_range();
            let output_range = y.as_ptr_range();
            if input_range.start < output_range.end && output_range.start < input_range.end {
                return Err(Failure::new(SAND_ERROR_ARGUMENT, "x and y overlap"));
            }
            state.counters = device.apply(x, y)?;
            Ok(0)
        })
    }
}

/// Starts the net on `n` patterns, and is done with `x` when it returns. The results belong to the calling thread, and
/// replace its earlier ones. On the cycle engine the last chunk of patterns is left at its first cycle, for
/// `sand_board_poll` or `sand_board_step`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_submit(board: *mut BoardHandle, n: c_int, x: *const f32) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe { with_board(board, |state| state.submit(n, x).map(|()| 0)) }
}

/// Lets the board run a little. Returns 0 while it is busy, 1 once the results of the calling thread's last submit are
/// in `y`, or a negative code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_poll(board: *mut BoardHandle, y: *mut f32) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe { with_board(board, |state| state.poll(y).map(c_int::from)) }
}

/// The counters of the last call on this board that returned results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_counters(board: *mut BoardHandle, counters: *mut CounterValues) -> c_int {
    // SAFETY: the caller guarantees both pointers.
    unsafe { sand_board_counters_sized(CounterValues::BASE_SIZE, board, counters) }
}

/// `sand_board_counters` for a `sand_counters` of `counters_size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_counters_sized(
    counters_size: usize,
    board: *mut BoardHandle,
    counters: *mut CounterValues,
) -> c_int {
    // SAFETY: the caller guarantees both pointers, and the struct has no padding.
    unsafe { with_board(board, |state| write_struct("counters", counters, counters_size, state.counters.into())) }
}

/// Copies a whole emulated board, in the middle of a command too, with the calling thread's submitted results. The
/// copy is a board like any other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_save(board: *mut BoardHandle, saved: *mut *mut BoardHandle) -> c_int {
    // SAFETY: the caller guarantees both pointers.
    guard(|| unsafe {
        create_handle(saved, || Ok(BoardHandle(Mutex::new(to_reference("board", board)?.lock().try_clone()?))))
    })
}

/// Makes `board` a copy of `saved`. Its host memory moves, so ask for that again.
///
/// The results submitted to `board` are dropped. The calling thread can poll those that it saved, unless it was
/// awaiting results of another size from `board`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_restore(board: *mut BoardHandle, saved: *const BoardHandle) -> c_int {
    guard(|| {
        // SAFETY: the caller guarantees the handle.
        let board = unsafe { to_reference("board", board) }?;
        // SAFETY: the caller guarantees the handle.
        let copy = unsafe { to_reference("saved", saved) }?.lock().try_clone()?;
        board.lock().restore(copy);
        Ok(0)
    })
}
