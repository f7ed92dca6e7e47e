//! Serves the emulated board to a virtual machine as a PCI device, over the vfio-user protocol. Linux only.
//!
//! ```no_run
//! use sand_vfio::{PciDevice, Server, SharedDevice};
//!
//! let server = Server::bind("sand.sock".as_ref())?;
//! loop {
//!     let device = PciDevice::new(&board_sim::BoardOptions::default(), Vec::new(), ())?;
//!     server.serve_guest(&SharedDevice::new(device))?;
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`PciDevice`] translates the protocol's requests for the board. [`SharedDevice`] adds the clock, which runs on its
//! own thread while a command is busy. [`Server`] owns the socket.

#![cfg(target_os = "linux")]

mod clock;
mod device;
mod guest_memory;
mod injection;
mod interrupts;
mod monitor;
mod server;

pub use clock::SharedDevice;
pub use device::{CONFIG_REGION, PciDevice, REGISTER_REGION};
pub use injection::Injection;
pub use monitor::{Access, AccessKind, Monitor};
pub use server::{Server, ServerError};
