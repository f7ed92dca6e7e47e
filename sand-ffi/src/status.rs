//! Error codes, and each thread's last error.

use std::cell::RefCell;
use std::ffi::CString;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use libc::{c_char, c_int};
use sand_driver::{BusError, CompileError, Error};
use sand_model::ModelError;
use sand_net::NetError;
use sand_runtime::RuntimeError;

/// A pointer is NULL, or a size, value or option is invalid.
pub const SAND_ERROR_ARGUMENT: c_int = -1;
/// The call came out of order, or suits another kind of net.
pub const SAND_ERROR_STATE: c_int = -2;
/// The net is past a limit, or does not fit the board or the host's memory.
pub const SAND_ERROR_LIMIT: c_int = -3;
/// A sum fell where the table does not hold the function.
pub const SAND_ERROR_UNFITTED: c_int = -4;
/// A file cannot be read, written or understood.
pub const SAND_ERROR_FILE: c_int = -5;
/// The board reported a fault, hung, or is disconnected.
pub const SAND_ERROR_BOARD: c_int = -6;
/// A fault in the library itself.
pub const SAND_ERROR_INTERNAL: c_int = -7;

thread_local! {
    static LAST_ERROR: RefCell<Option<CString>> = const { RefCell::new(None) };
}

/// An error code and its message. It is boxed so that a call that succeeds returns in registers.
#[derive(Clone)]
pub(crate) struct Failure(Box<(c_int, String)>);

impl Failure {
    #[cold]
    pub fn new(code: c_int, message: impl Display) -> Self {
        Self(Box::new((code, message.to_string())))
    }

    /// Adds the thread's earlier error. The paper's program checks no code, and would otherwise lose the first cause.
    #[cold]
    pub fn with_earlier(mut self) -> Self {
        const SEPARATOR: &str = ". An earlier error: ";
        let last = LAST_ERROR.try_with(|last| last.borrow().clone()).ok().flatten().unwrap_or_default();
        if let Some(first) = last.to_string_lossy().rsplit(SEPARATOR).next().filter(|first| !first.is_empty()) {
            self.0.1 += &format!("{SEPARATOR}{first}");
        }
        self
    }

    #[cold]
    fn store_as_last_error(self) -> c_int {
        let (code, message) = *self.0;
        // A thread that is exiting cannot store the message.
        let _ = LAST_ERROR.try_with(|last| last.replace(CString::new(message.replace('\0', " ")).ok()));
        code
    }
}

impl From<NetError> for Failure {
    fn from(error: NetError) -> Self {
        let is_large = match error {
            NetError::Width { input_count, unit_count } => input_count > 0 && unit_count > 0,
            NetError::Depth(layers) => layers > 0,
            _ => matches!(error, NetError::TooLarge(_)),
        };
        Self::new(if is_large { SAND_ERROR_LIMIT } else { SAND_ERROR_ARGUMENT }, error)
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Net(error) => return error.into(),
            Error::Compile(error) => return error.into(),
            Error::NoNet | Error::NothingApplied | Error::WrongKind(_) => SAND_ERROR_STATE,
            Error::BoardTooSmall { .. } | Error::OutOfMemory(_) => SAND_ERROR_LIMIT,
            Error::Unfitted { .. } => SAND_ERROR_UNFITTED,
            Error::Fault { .. } | Error::Stopped | Error::Timeout(_) | Error::CycleLimit(_) => SAND_ERROR_BOARD,
            Error::Bus(_) | Error::DeviceFile { .. } | Error::NotSand(_) | Error::HostMemorySize(_) => SAND_ERROR_BOARD,
            _ => SAND_ERROR_ARGUMENT,
        };
        Self::new(code, error)
    }
}

impl From<BusError> for Failure {
    fn from(error: BusError) -> Self {
        Self::new(SAND_ERROR_BOARD, error)
    }
}

impl From<CompileError> for Failure {
    #[cold]
    fn from(error: CompileError) -> Self {
        let code = match error {
            CompileError::Net(error) => return error.into(),
            CompileError::WrongKind(_) => SAND_ERROR_STATE,
            CompileError::DoesNotFit { .. } | CompileError::TooWideForMultiword { .. } => SAND_ERROR_LIMIT,
            CompileError::Unfittable(_) => SAND_ERROR_UNFITTED,
            _ => SAND_ERROR_ARGUMENT,
        };
        Self::new(code, error)
    }
}

impl From<RuntimeError> for Failure {
    #[cold]
    fn from(error: RuntimeError) -> Self {
        match error {
            RuntimeError::Driver(error) => error.into(),
            RuntimeError::Model(error) => error.into(),
            RuntimeError::NoModel => Self::new(SAND_ERROR_STATE, error),
            _ => Self::new(SAND_ERROR_ARGUMENT, error),
        }
    }
}

impl From<ModelError> for Failure {
    fn from(error: ModelError) -> Self {
        Self::new(SAND_ERROR_FILE, error)
    }
}

/// Runs a call, and turns its failure or its panic into a code.
#[inline(always)]
pub(crate) fn guard(call: impl FnOnce() -> Result<c_int, Failure>) -> c_int {
    let outcome = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Failure::new(SAND_ERROR_INTERNAL, format_args!("internal error: {}", text.unwrap_or("unknown"))))
    });
    outcome.unwrap_or_else(Failure::store_as_last_error)
}

/// The calling thread's last error, as a sentence; empty if there has been none, and never NULL. It stays valid until
/// that thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn SAND_Last_Error() -> *const c_char {
    let last = LAST_ERROR.try_with(|last| last.borrow().as_ref().map(|message| message.as_ptr()));
    last.ok().flatten().unwrap_or(c"".as_ptr())
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_a_code_and_a_message() {
        assert_eq!(guard(|| panic!("lost {}", 7)), SAND_ERROR_INTERNAL);
        // SAFETY: the pointer is a C string until this thread's next error.
        assert_eq!(unsafe { CStr::from_ptr(SAND_Last_Error()) }, c"internal error: lost 7");
    }
}
