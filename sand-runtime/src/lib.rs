//! Runs a model on SAND boards, from raw rows to predictions.
//!
//! ```
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))?;
//! # let table = std::fs::read_to_string("examples/digits.csv")?;
//! # let cells: Vec<f32> = table.lines().nth(1).unwrap().split(',').map(|cell| cell.parse().unwrap()).collect();
//! # let pixels = &cells[..64];
//! # let digit = cells[64] as usize;
//! let mut session = sand_runtime::Session::open("examples/digits.onnx")?;
//! let predictions = session.predict(pixels)?;
//! assert_eq!(predictions.classes().next(), Some(digit));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A [`Session`] takes each row through four steps:
//!
//! | Step | Runs on | Result |
//! |---|---|---|
//! | Preprocessing | The host | A pattern: scaled, one-hot encoded, with missing cells filled |
//! | The net | An [`Executor`]: one or more devices on any `Bus` | [`Predictions::net_outputs`] |
//! | The head | The host | [`Predictions::outputs`]: probabilities, or values in the target's units |
//! | The decision | The host | [`Predictions::classes`] and [`Predictions::labels`] |

mod error;
mod executor;
mod polling;
mod predictions;
mod session;

pub use error::RuntimeError;
pub use executor::Executor;
pub use predictions::{Predictions, has_f64_outputs};
pub use sand_driver::{Counters, DeviceFactory, Precision};
pub use sand_model::Model;
pub use session::{Session, SessionOptions};
