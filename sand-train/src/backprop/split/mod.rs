//! The root's end of a first layer that is distributed over nodes for training.
//!
//! During an epoch the nodes own the layer's weights, and [`BoardPass`](super::board_pass::BoardPass) delegates the
//! layer to them. They return the weights at the end of the epoch, so everything else works as on a single node.

mod command_batcher;
mod epoch;
mod layer;
mod node;
mod node_sink;
mod quantised_part;

pub(super) use layer::SplitLayer;
pub use node::{SPLIT_JOB_KIND, split_job_from_setup};
