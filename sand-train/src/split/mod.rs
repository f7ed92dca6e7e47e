//! Model parallelism: distributes a net's first layer over nodes. `docs/parallel.md` describes the method.
//!
//! [`SplitNet`] runs inference that way, and [`Trainer::split_layer`](crate::backprop::Trainer::split_layer) trains.
//! Both give the same bytes as a single node. [`traffic`] describes the messages of each parallel strategy.
//!
//! ```
//! use sand_driver::{Precision, Program};
//! use sand_net::Activation;
//! use sand_train::{DeviceFactory, backprop::create_initial_net, pool::Threads, split::SplitNet};
//!
//! let net = create_initial_net(&[928, 4, 4], &Activation::Sigmoid, &Activation::Sigmoid, 1)?;
//! let program = Program::compile(&net.into(), &Precision::Default)?;
//! let devices = DeviceFactory::default();
//! let pattern = [0.25; 928];
//!
//! let mut expected = [0.0; 4];
//! let mut device = devices.open_device()?;
//! device.load(&program)?;
//! device.apply(&pattern, &mut expected)?;
//!
//! let mut actual = [0.0; 4];
//! SplitNet::new(&program, &Threads::new(9)?, &devices)?.apply(&pattern, &mut actual)?;
//! assert_eq!(actual, expected);
//! # Ok::<(), sand_train::TrainError>(())
//! ```

mod apply;
pub(crate) mod commands;
mod partition;
pub(crate) mod protocol;
pub mod traffic;

pub use apply::{JOB_KIND, SplitNet, build_job};
pub use partition::partition_layer;

/// The dimension along which work is distributed over nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Split {
    /// The rows of each batch.
    #[default]
    Batch,
    /// The first layer's weights.
    Layer,
}
