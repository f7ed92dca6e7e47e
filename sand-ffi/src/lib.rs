//! The C interface. It checks pointers, translates arguments and errors, and stops panics; the work is the runtime's.
//!
//! Every pointer must be NULL, which is an error, or valid for the length that the call's sizes give it. The
//! functions' comments become `include/sand.h`, and so state this once rather than each in a section of its own.

#![allow(unsafe_code, reason = "C passes raw pointers")]
#![allow(clippy::missing_safety_doc, reason = "the crate's first comment holds for every function")]

mod arguments;
mod bare;
mod board;
mod board_options;
mod board_state;
mod float_nets;
mod net;
mod paper;
mod sized;
mod status;
mod thread_token;
mod training;
mod training_options;

pub use bare::SAND_UNTIL_DONE;
