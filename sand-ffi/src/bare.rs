//! The board below its driver: the bus, stepping, and a debugger's view.

use libc::{c_char, c_int, c_void};
use sand_driver::{AnyBus, Board};
use sand_spec::registers::{STATUS, Status};
use sand_spec::{Bus, ConfigOffset, Cycles, Memory, RegisterOffset};

use crate::arguments::{create_handle, to_slice_mut, to_str, write_out_parameter};
use crate::board::{BoardHandle, with_board};
use crate::board_options::Options;
use crate::sized::Growable;
use crate::status::{Failure, SAND_ERROR_ARGUMENT, SAND_ERROR_STATE, guard};

/// For `sand_board_step`: until the command ends.
pub const SAND_UNTIL_DONE: u64 = u64::MAX;

/// Opens a board as it is at power-on, for a driver of your own. `sand_regs.h` has its registers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_open_bare(options: *const Options, board: *mut *mut BoardHandle) -> c_int {
    // SAFETY: the caller guarantees both pointers.
    unsafe { sand_board_open_bare_sized(Options::BASE_SIZE, options, board) }
}

/// `sand_board_open_bare` for a `sand_options` of `options_size` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_open_bare_sized(
    options_size: usize,
    options: *const Options,
    board: *mut *mut BoardHandle,
) -> c_int {
    // SAFETY: the caller guarantees both pointers.
    guard(|| unsafe {
        create_handle(board, || {
            let handle = BoardHandle::open(options_size, options)?;
            if let AnyBus::Emulated(board) = handle.lock().device_mut().bus_mut() {
                board.reset();
            }
            Ok(handle)
        })
    })
}

/// Runs a `call` that cannot change a submission's results. `board` must be NULL or valid.
unsafe fn with_bus(board: *mut BoardHandle, call: impl FnOnce(&mut AnyBus) -> Result<c_int, Failure>) -> c_int {
    // SAFETY: the caller guarantees the handle.
    unsafe { with_board(board, |state| call(state.device_mut().bus_mut())) }
}

/// Runs a `call` that can, after any other thread's submission has completed. `board` must be NULL or valid.
unsafe fn with_exclusive_bus(
    board: *mut BoardHandle,
    call: impl FnOnce(&mut AnyBus) -> Result<c_int, Failure>,
) -> c_int {
    // SAFETY: the caller guarantees the handle.
    unsafe {
        with_board(board, |state| {
            state.release_device_from_other_threads();
            call(state.device_mut().bus_mut())
        })
    }
}

fn require_emulated(bus: &mut AnyBus) -> Result<&mut Board, Failure> {
    match bus {
        AnyBus::Emulated(board) => Ok(board),
        AnyBus::External(_) => {
            Err(Failure::new(SAND_ERROR_STATE, "this call needs a built-in board, not a PCI device"))
        }
    }
}

/// Reads PCI configuration space, from `offset` to the end of its 32-bit register.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_read_config(board: *mut BoardHandle, offset: u32, value: *mut u32) -> c_int {
    // SAFETY: the caller guarantees both pointers.
    unsafe { with_bus(board, |bus| write_out_parameter("value", value, || Ok(bus.read_config(ConfigOffset(offset))?))) }
}

/// Writes PCI configuration space, from `offset` to the end of its 32-bit register.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_write_config(board: *mut BoardHandle, offset: u32, value: u32) -> c_int {
    // SAFETY: the caller guarantees the handle.
    unsafe { with_exclusive_bus(board, |bus| Ok(bus.write_config(ConfigOffset(offset), value).map(|()| 0)?)) }
}

/// Writes one byte of a built-in board's PCI configuration space.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_write_config_byte(board: *mut BoardHandle, offset: u32, value: u8) -> c_int {
    // SAFETY: the caller guarantees the handle.
    unsafe {
        with_exclusive_bus(board, |bus| {
            require_emulated(bus)?.write_config_bytes(ConfigOffset(offset), &[value]);
            Ok(0)
        })
    }
}

/// Reads a register. As on hardware, an invalid offset shows in the board's status, not in the code returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_read(board: *mut BoardHandle, offset: u32, value: *mut u32) -> c_int {
    // SAFETY: the caller guarantees both pointers.
    unsafe { with_bus(board, |bus| write_out_parameter("value", value, || Ok(bus.read(RegisterOffset(offset))?))) }
}

/// Writes a register. As on hardware, an invalid write shows in the board's status, not in the code returned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_write(board: *mut BoardHandle, offset: u32, value: u32) -> c_int {
    // SAFETY: the caller guarantees the handle.
    unsafe { with_exclusive_bus(board, |bus| Ok(bus.write(RegisterOffset(offset), value).map(|()| 0)?)) }
}

/// The host memory that DMA can reach, and its size. A bus address is an offset into it. It is valid until the board
/// is closed or restored; do not access it while another thread is in a call on this board or awaits its results.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_host_memory(
    board: *mut BoardHandle,
    memory: *mut *mut c_void,
    bytes: *mut usize,
) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe {
        with_bus(board, |bus| {
            write_out_parameter("bytes", bytes, || Ok(size_of_val(bus.host_memory())))?;
            write_out_parameter("memory", memory, || Ok(bus.host_memory().as_mut_ptr().cast()))
        })
    }
}

/// Runs the clock for at most `cycles`. Returns 0 while the board is still busy, 1 once it is idle, or a negative code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_step(board: *mut BoardHandle, cycles: u64) -> c_int {
    // SAFETY: the caller guarantees the handle.
    unsafe {
        with_bus(board, |bus| {
            bus.wait(Cycles(cycles))?;
            let status = match bus {
                AnyBus::Emulated(board) => board.status(),
                AnyBus::External(bus) => Status::from_bits_retain(bus.read(STATUS)?),
            };
            Ok((!status.contains(Status::BUSY)).into())
        })
    }
}

/// The level of the interrupt line, 0 or 1, or a negative code.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_interrupt(board: *mut BoardHandle) -> c_int {
    // SAFETY: the caller guarantees the handle.
    unsafe { with_bus(board, |bus| Ok(bus.wait(Cycles::ZERO)?.into())) }
}

/// Copies `count` words of a built-in board's memory, a `SAND_MEMORY_*` of `sand_regs.h`, without using the bus.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_peek(
    board: *mut BoardHandle,
    memory: u32,
    address: u32,
    count: u32,
    words: *mut i16,
) -> c_int {
    let invalid = |message| Failure::new(SAND_ERROR_ARGUMENT, message);
    // SAFETY: the caller guarantees both pointers.
    unsafe {
        with_bus(board, |bus| {
            let memory =
                Memory::ALL.get(memory as usize).ok_or_else(|| invalid(format!("there is no memory {memory}")))?;
            let contents = require_emulated(bus)?.memory(*memory);
            let source = contents.get(address as usize..).and_then(|tail| tail.get(..count as usize));
            let source = source.ok_or_else(|| {
                invalid(format!("{count} words from {address} run past the memory's {} words", contents.len()))
            })?;
            to_slice_mut("words", words, source.len(), 1)?.copy_from_slice(source);
            Ok(0)
        })
    }
}

/// Reads a clocked register of the cycle engine by its name in traces, such as "chip0.pe2.weight".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn sand_board_signal(board: *mut BoardHandle, name: *const c_char, value: *mut i64) -> c_int {
    // SAFETY: the caller guarantees every pointer.
    unsafe {
        with_bus(board, |bus| {
            let name = to_str("name", name)?;
            let datapath = require_emulated(bus)?.datapath();
            let datapath =
                datapath.ok_or_else(|| Failure::new(SAND_ERROR_STATE, "only the cycle engine has signals"))?;
            let unknown = || Failure::new(SAND_ERROR_ARGUMENT, format!("this board has no signal named {name:?}"));
            write_out_parameter("value", value, || datapath.signal(name).ok_or_else(unknown))
        })
    }
}
