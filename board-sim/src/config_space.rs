//! PCI configuration space. As the standard requires, what is not implemented reads as zero and ignores writes.

use sand_spec::ConfigOffset;
use sand_spec::pci::*;

/// The 32-bit registers up to the end of the MSI capability.
const REGISTER_COUNT: usize = get_index(MSI_DATA) + 1;
/// Capability ID 5, no next capability, one vector, 64-bit addresses.
const MSI_HEADER: u32 = 0x0080_0005;
/// The Multiple Message Enable field of [`MSI`].
const MSI_VECTOR_COUNT: u32 = 7 << 20;

/// Each implemented register's offset, value after reset, and writable bits.
const LAYOUT: [(ConfigOffset, u32, u32); 12] = [
    (ID, ID_VALUE, 0),
    (COMMAND, CAPABILITY_LIST, MEMORY_ENABLE | BUS_MASTER | PARITY_ENABLE | SERR_ENABLE | INTERRUPT_DISABLE),
    (CLASS, CLASS_VALUE, 0),
    (LATENCY, 0, 0xffff),
    (BAR0, 0, !(BAR0_BYTES - 1)),
    (SUBSYSTEM, SUBSYSTEM_VALUE, 0),
    (CAPABILITIES, MSI.0, 0),
    (INTERRUPT, PIN_INTA, 0xff),
    (MSI, MSI_HEADER, MSI_ENABLE | MSI_VECTOR_COUNT),
    (MSI_ADDRESS_LOW, 0, !3),
    (MSI_ADDRESS_HIGH, 0, u32::MAX),
    (MSI_DATA, 0, 0xffff),
];

/// The index of the 32-bit register that contains `offset`.
const fn get_index(offset: ConfigOffset) -> usize {
    offset.0 as usize / 4
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ConfigSpace([u32; REGISTER_COUNT]);

impl Default for ConfigSpace {
    fn default() -> Self {
        let mut registers = [0; REGISTER_COUNT];
        for (offset, reset_value, _) in LAYOUT {
            registers[get_index(offset)] = reset_value;
        }
        Self(registers)
    }
}

impl ConfigSpace {
    /// The bytes from `offset` to the end of its 32-bit register.
    pub fn read(&self, offset: ConfigOffset, is_interrupt_pending: bool) -> u32 {
        let index = get_index(offset);
        let status = if index == get_index(COMMAND) && is_interrupt_pending { INTERRUPT_STATUS } else { 0 };
        (self.0.get(index).copied().unwrap_or(0) | status) >> (8 * (offset.0 % 4))
    }

    /// Writes the bits of `value` that are in `mask`, from `offset` to the end of its 32-bit register.
    pub fn write(&mut self, offset: ConfigOffset, value: u32, mask: u32) {
        let index = get_index(offset);
        let Some((_, _, writable)) = LAYOUT.iter().find(|(start, ..)| get_index(*start) == index) else { return };
        let shift = 8 * (offset.0 % 4);
        let value = (value & mask) << shift;
        let replaced = (mask << shift) & writable;
        let cleared = if index == get_index(COMMAND) { value & RECEIVED_MASTER_ABORT } else { 0 };
        self.0[index] = (self.0[index] & !(replaced | cleared)) | (value & replaced);
    }

    /// Whether `bit` of the command register is set.
    #[inline(always)]
    pub fn has(&self, bit: u32) -> bool {
        self.0[get_index(COMMAND)] & bit != 0
    }

    #[inline(always)]
    pub fn is_msi_enabled(&self) -> bool {
        self.0[get_index(MSI)] & MSI_ENABLE != 0
    }

    pub fn record_master_abort(&mut self) {
        self.0[get_index(COMMAND)] |= RECEIVED_MASTER_ABORT;
    }
}
