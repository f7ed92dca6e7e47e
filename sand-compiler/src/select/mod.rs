//! Selects each layer's method from the net alone.
//!
//! The weights suggest patterns that the net may be given: the probes. A candidate chain is run on those with the
//! board's arithmetic, and compared with the float net. If no chain is accurate, or the weights show that large
//! numbers cancel, the net gets several words per value.

mod distance;
mod mlp;
mod monitor;
mod probes;
mod samples;
mod scales;
mod search;
mod simulate;

pub(crate) use distance::{check_widths, compile_distances, compile_kohonen, compile_rbf};
pub(crate) use mlp::compile_mlp;
