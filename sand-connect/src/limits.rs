//! The limits beyond which a program is refused or stopped.

/// Bytes in a source file.
pub const MAX_SOURCE_BYTES: usize = 1 << 20;
/// Characters in a name.
pub const MAX_NAME_LENGTH: usize = 100;
/// The nesting depth of brackets, operators and statements, and the number of equations of one function.
pub const MAX_NESTING: usize = 200;
/// Expressions and statements, after each layer has its own copy of its unit's procedures.
pub const MAX_PROGRAM_SIZE: usize = 1 << 20;
/// The call depth. Recursion over a vector becomes a loop and does not count.
pub const MAX_CALL_DEPTH: usize = 1000;
/// Units in a layer.
pub const MAX_UNITS: usize = 1 << 20;
/// Elements in a vector, and connections at one port of a layer.
pub const MAX_ELEMENTS: usize = 1 << 25;
/// The numbers in a network's layers and, separately, in all live vectors.
pub const MAX_NUMBERS: usize = 1 << 28;
/// The default number of interpreter steps in one top-level call.
pub const DEFAULT_STEP_LIMIT: u64 = 500_000_000;
