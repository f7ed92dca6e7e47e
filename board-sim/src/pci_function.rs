//! The board as a PCI function: accesses to its configuration space, its interrupt line and its MSI messages.

use std::mem::replace;

use sand_spec::registers::InjectedFaults;
use sand_spec::{ConfigOffset, pci};

use crate::Board;

impl Board {
    /// Reads configuration space, from `offset` to the end of its 32-bit register.
    pub fn read_config(&mut self, offset: ConfigOffset) -> u32 {
        self.state.config_space.read(offset, self.is_interrupt_pending())
    }

    /// Writes configuration space, from `offset` to the end of its 32-bit register.
    pub fn write_config(&mut self, offset: ConfigOffset, value: u32) {
        self.state.config_space.write(offset, value, u32::MAX);
    }

    /// Fills `bytes` from configuration space at `offset`.
    pub fn read_config_bytes(&mut self, offset: ConfigOffset, bytes: &mut [u8]) {
        for (index, byte) in (0..).zip(bytes) {
            *byte = self.read_config(ConfigOffset(offset.0.saturating_add(index))) as u8;
        }
    }

    /// Writes `bytes` to configuration space at `offset`, and leaves the other bytes of their registers unchanged.
    pub fn write_config_bytes(&mut self, offset: ConfigOffset, bytes: &[u8]) {
        for (index, &byte) in (0..).zip(bytes) {
            self.state.config_space.write(ConfigOffset(offset.0.saturating_add(index)), byte.into(), 0xff);
        }
    }

    #[inline(always)]
    fn is_interrupt_pending(&self) -> bool {
        self.state.status.intersects(self.state.interrupt_enable)
            && !self.state.active_faults.contains(InjectedFaults::LOST_INTERRUPT)
    }

    /// The level of pin INTA.
    #[inline(always)]
    pub fn is_interrupt_line_high(&self) -> bool {
        let config_space = &self.state.config_space;
        self.is_interrupt_pending() && !config_space.has(pci::INTERRUPT_DISABLE) && !config_space.is_msi_enabled()
    }

    /// Whether the board sends an MSI message: once for each interrupt that becomes pending. A transport that delivers
    /// messages calls this after every access and every [`wait`](Self::wait).
    pub fn take_interrupt_message(&mut self) -> bool {
        let config_space = &self.state.config_space;
        let is_due = self.is_interrupt_pending() && config_space.is_msi_enabled() && config_space.has(pci::BUS_MASTER);
        !replace(&mut self.state.is_message_sent, is_due) && is_due
    }
}
