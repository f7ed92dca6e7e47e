//! The hook through which traces see a guest's accesses, the board's response, and the cycle engine's registers.

use board_sim::{Board, Observer};

/// The address space and direction of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    /// A read of configuration space.
    ConfigRead,
    /// A write to configuration space.
    ConfigWrite,
    /// A read of BAR0.
    RegisterRead,
    /// A write to BAR0.
    RegisterWrite,
}

/// One access of at most 32 bits by the guest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// Its address space and direction.
    pub kind: AccessKind,
    /// Its offset in that space, in bytes.
    pub offset: u32,
    /// The value that was read or written.
    pub value: u32,
}

/// Watches a [`PciDevice`](crate::PciDevice). `()` watches nothing.
pub trait Monitor: Observer + Send {
    /// Called after each `access`, and with `None` after each run of the clock. `has_sent_interrupt` tells whether
    /// that step signalled an interrupt to the guest.
    fn record(&mut self, access: Option<Access>, board: &Board, has_sent_interrupt: bool);
}

impl Monitor for () {
    fn record(&mut self, _: Option<Access>, _: &Board, _: bool) {}
}
