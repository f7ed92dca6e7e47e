//! The transport between a driver and its board: configuration space, registers, DMA memory and the interrupt.

use crate::registers::{CYCLES_LOW, Counters};
use crate::{ConfigOffset, Cycles, Line, RegisterOffset};

/// The minimum size of [`Bus::host_memory`], in bytes.
pub const HOST_MEMORY_BYTES: usize = 4 << 20;

/// A failure of the transport. A fault of the board itself shows in its `STATUS` register instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BusError {
    /// The device was removed, or its link is down.
    #[error("the board is disconnected")]
    Disconnected,
    /// An access did not complete within the transport's time limit.
    #[error("an access to the board timed out")]
    Timeout,
    /// Another user of a shared board has not released it, or this process inherited it through `fork`.
    #[error("the board is in use by another thread or by the parent process")]
    InUse,
    /// The operating system rejected an access, with this `errno`.
    #[error("an access to the board failed with operating system error {0}")]
    Os(i32),
}

/// A board as its driver sees it.
///
/// Every call returns in bounded time. Each that returns a `Result` fails with a [`BusError`] if the transport does.
pub trait Bus {
    /// Reads 32 bits of [configuration space](crate::pci).
    fn read_config(&mut self, offset: ConfigOffset) -> Result<u32, BusError>;

    /// Writes 32 bits of configuration space.
    fn write_config(&mut self, offset: ConfigOffset, value: u32) -> Result<(), BusError>;

    /// Reads a [register](crate::registers). As on PCI, a read that no device answers may return all ones.
    fn read(&mut self, offset: RegisterOffset) -> Result<u32, BusError>;

    /// Writes a register.
    fn write(&mut self, offset: RegisterOffset, value: u32) -> Result<(), BusError>;

    /// The host memory that the board's DMA can reach: at least [`HOST_MEMORY_BYTES`]. A bus address is an offset in
    /// bytes from its start. It stays accessible after the board is disconnected.
    fn host_memory(&mut self) -> &mut [Line];

    /// Lets the board run for at most `limit`, or until it is idle, and returns whether its interrupt is asserted.
    ///
    /// It may return early, and an interrupt may be lost, so only `STATUS` tells whether a command has ended.
    fn wait(&mut self, limit: Cycles) -> Result<bool, BusError>;

    /// Reads the counter registers in ascending order. A transport with burst reads overrides this.
    #[inline(always)]
    fn read_counters(&mut self) -> Result<Counters, BusError> {
        let mut counts = Counters::default().to_array();
        for (index, count) in counts.iter_mut().enumerate() {
            let offset = CYCLES_LOW.0 + 8 * index as u32;
            let low = self.read(RegisterOffset(offset))?;
            let high = self.read(RegisterOffset(offset + 4))?;
            *count = u64::from(high) << 32 | u64::from(low);
        }
        Ok(Counters::from_array(counts))
    }
}
