//! Backpropagation, one epoch at a time. `docs/training-method.md` describes the method.
//!
//! ```
//! use sand_data::{Examples, Targets};
//! use sand_net::Activation;
//! use sand_train::backprop::{Settings, Trainer, create_initial_net};
//! use sand_train::{DeviceFactory, pool::Threads};
//!
//! let features = vec![-1.0, -1.0, -1.0, 1.0, 1.0, -1.0, 1.0, 1.0];
//! let xor = Examples { width: 2, features, targets: Targets::Classes(vec![0, 1, 1, 0]), weights: None };
//! let net = create_initial_net(&[2, 8, 2], &Activation::Tanh, &Activation::Identity, 1)?;
//! let settings = Settings { learning_rate: 0.05, ..Settings::default() };
//!
//! let mut trainer = Trainer::new(&net, &settings, &xor, &Threads::default(), &DeviceFactory::default())?;
//! while trainer.run_epoch()? > 0.01 {}
//! let outputs = sand_net::Net::from(trainer.build_net()?).evaluate(&[1.0, -1.0]);
//! assert!(outputs[1] > outputs[0] && trainer.counters().cycles > 0);
//! # Ok::<(), sand_train::TrainError>(())
//! ```

mod board_pass;
mod example_source;
mod initial_net;
mod input_scaling;
mod parker;
pub(crate) mod plan;
mod quantised_rows;
pub(crate) mod schedule;
mod settings;
pub(crate) mod shards;
mod split;
mod state;
mod tangents;
mod trainer;

pub use example_source::ExampleSource;
pub use initial_net::create_initial_net;
pub use quantised_rows::QuantisedRows;
pub use settings::{Batch, Loss, Optimizer, Settings};
pub use shards::{JOB_KIND, job_from_setup};
pub use split::{SPLIT_JOB_KIND, split_job_from_setup};
pub use trainer::Trainer;
