//! The board from outside: through its registers and DMA alone.

mod chains;
mod engines;
mod host;
mod jobs;
mod pci_device;
mod reference;
mod registers;
mod schedule;
