//! Predicts a job's speed-up on a network of nodes, by discrete-event simulation. `docs/parallel.md` has the model.
//!
//! ```
//! use sand_planner::{Machine, Network, Topology, Wiring, plan};
//! use sand_train::backprop::Optimizer;
//! use sand_train::split::traffic::{Phase, Traffic, Way, Workload};
//!
//! let job = Workload {
//!     sizes: vec![928, 4, 4],
//!     split: Way::Layer,
//!     phase: Phase::Train,
//!     optimizer: Optimizer::Parker,
//!     rows: 200,
//!     batch: 1,
//!     epochs: 1,
//!     folds: 10,
//! };
//! let network = Network::new(&Wiring::new(Topology::Torus, 16))?;
//! let curve = plan(&Traffic::new(&job)?, &network, &Machine::shipped("transputer").unwrap())?;
//! assert!(curve.points.len() == 16 && curve.best().speedup > 2.0);
//! # Ok::<(), sand_planner::PlanError>(())
//! ```

mod calibration;
mod curve;
mod error;
mod event_queue;
mod link_speed;
mod machine;
mod network;
mod round;
mod timing;
mod transport;
mod wiring;

pub use calibration::calibrate_machine;
pub use curve::{SpeedupCurve, SpeedupPoint, plan};
pub use error::PlanError;
pub use link_speed::{EchoJob, LinkSpeed};
pub use machine::Machine;
pub use network::Network;
pub use round::TimeBreakdown;
pub use transport::{BufferPolicy, Message, simulate_delivery};
pub use wiring::{MAX_NODES, Topology, Wiring};
