//! The host's side of DMA: the system's memory, and the window of it that the board may address.

use std::fmt::Debug;

use sand_spec::HOST_MEMORY_BYTES;

/// No memory responded at an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MasterAbort;

/// The physical memory of the system that a board is plugged into, such as a virtual machine's.
pub trait SystemMemory: Debug + Send + Sync {
    /// Fills `bytes` from `address`.
    ///
    /// # Errors
    ///
    /// If any of the range is not readable memory.
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), MasterAbort>;

    /// Stores `bytes` at `address`.
    ///
    /// # Errors
    ///
    /// If any of the range is not writable memory.
    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MasterAbort>;
}

/// The values of the `WINDOW_*` registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DmaWindow {
    /// The system address of bus address zero.
    pub base: u64,
    pub byte_count: u32,
}

impl Default for DmaWindow {
    fn default() -> Self {
        Self { base: 0, byte_count: HOST_MEMORY_BYTES as u32 }
    }
}

impl DmaWindow {
    /// The system address of `byte_count` bytes at `bus_address`, if all of them are inside the window.
    #[inline(always)]
    pub fn translate(&self, bus_address: u32, byte_count: u64) -> Result<u64, MasterAbort> {
        let end = u64::from(bus_address) + byte_count;
        let is_inside = end <= self.byte_count.into() && self.base.checked_add(end).is_some();
        if is_inside { Ok(self.base + u64::from(bus_address)) } else { Err(MasterAbort) }
    }
}
