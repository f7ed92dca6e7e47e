//! The board's PCI configuration space: a type 0 header and an MSI capability.

use crate::ConfigOffset;

/// The vendor ID (low half) and device ID (high half).
pub const ID: ConfigOffset = ConfigOffset(0x00);
/// The command (low half) and status (high half) registers.
pub const COMMAND: ConfigOffset = ConfigOffset(0x04);
/// The revision (low byte) and class code.
pub const CLASS: ConfigOffset = ConfigOffset(0x08);
/// The cache line size (low byte) and latency timer (second byte).
pub const LATENCY: ConfigOffset = ConfigOffset(0x0c);
/// The base address of the board's registers.
pub const BAR0: ConfigOffset = ConfigOffset(0x10);
/// The subsystem vendor ID (low half) and subsystem ID (high half).
pub const SUBSYSTEM: ConfigOffset = ConfigOffset(0x2c);
/// The offset of the first capability.
pub const CAPABILITIES: ConfigOffset = ConfigOffset(0x34);
/// The interrupt line (low byte) and pin (second byte).
pub const INTERRUPT: ConfigOffset = ConfigOffset(0x3c);
/// The MSI capability: its ID (low byte) and message control (high half).
pub const MSI: ConfigOffset = ConfigOffset(0x40);
/// The low half of the MSI message address.
pub const MSI_ADDRESS_LOW: ConfigOffset = ConfigOffset(0x44);
/// The high half of the MSI message address.
pub const MSI_ADDRESS_HIGH: ConfigOffset = ConfigOffset(0x48);
/// The 16 bits of MSI message data.
pub const MSI_DATA: ConfigOffset = ConfigOffset(0x4c);

/// The size of configuration space, in bytes.
pub const CONFIG_BYTES: u32 = 256;
/// The value at [`ID`]. It is this emulator's own; the original board's is not published.
pub const ID_VALUE: u32 = 0x5a4d_1234;
/// The value at [`CLASS`]: a co-processor, revision 1.
pub const CLASS_VALUE: u32 = 0x0b40_0001;
/// The value at [`SUBSYSTEM`].
pub const SUBSYSTEM_VALUE: u32 = 0x0001_1234;
/// The bytes that [`BAR0`] decodes.
pub const BAR0_BYTES: u32 = 4096;
/// In [`INTERRUPT`]: the board uses pin INTA.
pub const PIN_INTA: u32 = 1 << 8;

/// In [`COMMAND`]: the registers respond.
pub const MEMORY_ENABLE: u32 = 1 << 1;
/// In [`COMMAND`]: the board may do DMA and send MSI messages.
pub const BUS_MASTER: u32 = 1 << 2;
/// In [`COMMAND`]: parity errors are reported. The emulated bus has none.
pub const PARITY_ENABLE: u32 = 1 << 6;
/// In [`COMMAND`]: system errors are reported on SERR#. The emulated board has none.
pub const SERR_ENABLE: u32 = 1 << 8;
/// In [`COMMAND`]: the interrupt line stays low.
pub const INTERRUPT_DISABLE: u32 = 1 << 10;
/// In [`COMMAND`], read only: an interrupt is pending.
pub const INTERRUPT_STATUS: u32 = 1 << 19;
/// In [`COMMAND`], read only: [`CAPABILITIES`] is valid.
pub const CAPABILITY_LIST: u32 = 1 << 20;
/// In [`COMMAND`]: no memory responded to one of the board's DMA accesses. Writing a one clears it.
pub const RECEIVED_MASTER_ABORT: u32 = 1 << 29;

/// In [`MSI`]: the board interrupts with messages, and its interrupt line stays low.
pub const MSI_ENABLE: u32 = 1 << 16;
