//! Translates vfio-user requests into accesses to the board.

use std::fs::File;
use std::io;

use board_sim::{Board, BoardError, BoardOptions, Observed};
use sand_spec::registers::{COMMAND, Command};
use sand_spec::{Bus, ConfigOffset, Cycles, RegisterOffset, pci};
use vfio_bindings::bindings::vfio::{VFIO_PCI_BAR0_REGION_INDEX, VFIO_PCI_CONFIG_REGION_INDEX};
use vfio_user::{DmaMapFlags, DmaUnmapFlags, ServerBackend};

use crate::guest_memory::GuestMemory;
use crate::interrupts::Interrupts;
use crate::{Access, AccessKind, Injection, Monitor};

/// The region index of BAR0.
pub const REGISTER_REGION: u32 = VFIO_PCI_BAR0_REGION_INDEX;
/// The region index of configuration space.
pub const CONFIG_REGION: u32 = VFIO_PCI_CONFIG_REGION_INDEX;

/// The size of a region, in bytes; zero if the board does not implement it.
pub(crate) fn get_region_size(region: u32) -> u64 {
    match region {
        REGISTER_REGION => pci::BAR0_BYTES.into(),
        CONFIG_REGION => pci::CONFIG_BYTES.into(),
        _ => 0,
    }
}

/// A board in one guest's PCI slot. Its clock runs only in [`run_clock`](Self::run_clock).
#[derive(Debug)]
pub struct PciDevice<M> {
    bus: Observed<M>,
    memory: GuestMemory,
    interrupts: Interrupts,
    injections: Vec<Injection>,
    command_count: u64,
}

impl<M: Monitor> PciDevice<M> {
    /// A board at power-on, with no guest memory mapped.
    ///
    /// # Errors
    ///
    /// If no board can be built from `options`.
    pub fn new(options: &BoardOptions, injections: Vec<Injection>, monitor: M) -> Result<Self, BoardError> {
        let memory = GuestMemory::default();
        let mut board = Board::new(options)?;
        board.attach_system_memory(Box::new(memory.clone()));
        let bus = Observed::new(board, monitor);
        Ok(Self { bus, memory, interrupts: Interrupts::default(), injections, command_count: 0 })
    }

    /// The board, for inspection.
    pub fn board(&self) -> &Board {
        &self.bus.board
    }

    /// The monitor that was given to [`new`](Self::new).
    pub fn monitor_mut(&mut self) -> &mut M {
        &mut self.bus.observer
    }

    /// The number of times that the guest has written `START`.
    pub fn command_count(&self) -> u64 {
        self.command_count
    }

    /// Whether a command is running that the clock can advance.
    pub fn needs_clock(&self) -> bool {
        self.board().is_busy() && !self.board().is_hung()
    }

    /// Runs the clock for at most `limit`, and signals any interrupt that results.
    pub fn run_clock(&mut self, limit: Cycles) {
        self.bus.wait(limit).expect("an emulated bus does not fail");
        self.finish_step(None);
    }

    fn finish_step(&mut self, access: Option<Access>) {
        let has_sent_interrupt = self.interrupts.deliver(&mut self.bus.board);
        self.bus.observer.record(access, &self.bus.board, has_sent_interrupt);
    }

    fn write_register(&mut self, offset: RegisterOffset, value: u32) {
        if offset == COMMAND && value & Command::START.bits() != 0 {
            self.command_count += 1;
            for injection in self.injections.iter().filter(|injection| injection.command_number == self.command_count) {
                self.bus.board.inject_faults(injection.fault);
            }
        }
        self.bus.board.write(offset, value);
    }
}

/// Splits an access at the boundaries of 32-bit registers, into the offset and length of each piece.
fn split_access(region: u32, offset: u64, byte_count: usize) -> io::Result<impl Iterator<Item = (u32, usize)>> {
    let end = offset.checked_add(byte_count as u64).filter(|&end| end <= get_region_size(region));
    let end = end.ok_or(io::ErrorKind::InvalidInput)? as u32;
    let starts = (offset as u32..end).filter(move |&start| start == offset as u32 || start % 4 == 0);
    Ok(starts.map(move |start| (start, (end.min(start / 4 * 4 + 4) - start) as usize)))
}

impl<M: Monitor> ServerBackend for PciDevice<M> {
    fn region_read(&mut self, region: u32, start: u64, data: &mut [u8]) -> io::Result<()> {
        for (offset, length) in split_access(region, start, data.len())? {
            let board = &mut self.bus.board;
            let (kind, value) = match region {
                CONFIG_REGION => (AccessKind::ConfigRead, board.read_config(ConfigOffset(offset))),
                _ => (AccessKind::RegisterRead, board.read(RegisterOffset(offset / 4 * 4)) >> (8 * (offset % 4))),
            };
            data[(u64::from(offset) - start) as usize..][..length].copy_from_slice(&value.to_le_bytes()[..length]);
            self.finish_step(Some(Access { kind, offset, value }));
        }
        Ok(())
    }

    fn region_write(&mut self, region: u32, start: u64, data: &[u8]) -> io::Result<()> {
        for (offset, length) in split_access(region, start, data.len())? {
            let bytes = &data[(u64::from(offset) - start) as usize..][..length];
            let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u32::from(byte));
            let kind = if region == CONFIG_REGION { AccessKind::ConfigWrite } else { AccessKind::RegisterWrite };
            match kind {
                AccessKind::ConfigWrite => self.bus.board.write_config_bytes(ConfigOffset(offset), bytes),
                _ if length == 4 => self.write_register(RegisterOffset(offset), value),
                // The registers have no byte enables.
                _ => {}
            }
            self.finish_step(Some(Access { kind, offset, value }));
        }
        Ok(())
    }

    /// Memory that comes without a file is not shared with this process, so DMA to it ends in a master abort.
    fn dma_map(
        &mut self,
        flags: DmaMapFlags,
        offset: u64,
        address: u64,
        size: u64,
        file: Option<File>,
    ) -> io::Result<()> {
        file.map_or(Ok(()), |file| self.memory.map(address, size, flags, file, offset))
    }

    fn dma_unmap(&mut self, flags: DmaUnmapFlags, address: u64, size: u64) -> io::Result<()> {
        let is_everything = flags.contains(DmaUnmapFlags::UNMAP_ALL);
        self.memory.unmap(if is_everything { 0..u64::MAX } else { address..address.saturating_add(size) });
        Ok(())
    }

    fn reset(&mut self) -> io::Result<()> {
        self.bus.board.reset();
        self.finish_step(None);
        Ok(())
    }

    fn set_irqs(&mut self, index: u32, flags: u32, start: u32, count: u32, mut events: Vec<File>) -> io::Result<()> {
        if start > 0 || count > 1 {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        self.interrupts.configure(index, flags, count, events.pop())?;
        self.finish_step(None);
        Ok(())
    }
}
