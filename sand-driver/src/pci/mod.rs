//! A board on a PCI bus, through the kernel module in `linux/`.
//!
//! [`PciBus`] is the device file. The kernel gives a board to one process at a time, and [`SharedBus`] lets that
//! process open any number of devices on it.

mod context;
mod device_file;
mod multiplexer;
mod shared_bus;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

pub use device_file::PciBus;
pub use multiplexer::Multiplexer;
use sand_kernels::Isa;
pub use shared_bus::SharedBus;

use crate::{DeviceFactory, Error};

/// The device files that this process has open, by canonical path.
static OPEN_DEVICES: Mutex<Vec<(PathBuf, Weak<Multiplexer<PciBus>>)>> = Mutex::new(Vec::new());

impl DeviceFactory {
    /// A factory whose devices share the PCI board at `path`, such as `/dev/sand0`. The process holds the board until
    /// every such factory and device is dropped. The host's own kernels use `isa`.
    ///
    /// # Errors
    ///
    /// As [`PciBus::open`].
    pub fn pci(path: &Path, isa: Isa) -> Result<Self, Error> {
        let multiplexer = open_shared(path)?;
        Self::external(isa, move || SharedBus::new(multiplexer.clone()))
    }
}

fn open_shared(path: &Path) -> Result<Arc<Multiplexer<PciBus>>, Error> {
    let key = path.canonicalize().map_err(|source| Error::DeviceFile { path: path.to_owned(), source })?;
    let mut open_devices = OPEN_DEVICES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(multiplexer) = open_devices.iter().find(|(other, _)| *other == key).and_then(|(_, weak)| weak.upgrade())
    {
        return Ok(multiplexer);
    }
    let multiplexer = Arc::new(Multiplexer::new(PciBus::open(path)?)?);
    open_devices.retain(|(_, weak)| weak.strong_count() > 0);
    open_devices.push((key, Arc::downgrade(&multiplexer)));
    Ok(multiplexer)
}
