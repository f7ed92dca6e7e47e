//! Delivers the board's INTA and MSI through the event file descriptors that the hypervisor provides.

use std::fs::File;
use std::io::{self, Write};

use board_sim::Board;
use vfio_bindings::bindings::vfio::*;
use vfio_user::IrqInfo;

#[derive(Debug, Default)]
pub(crate) struct Interrupts {
    intx: Option<File>,
    msi: Option<File>,
    /// An event carries no level, so INTx masks itself when signalled. The hypervisor unmasks it to sample the line.
    is_intx_masked: bool,
}

impl Interrupts {
    /// The description of each interrupt index.
    pub fn describe() -> Vec<IrqInfo> {
        let describe = |index| match index {
            VFIO_PCI_INTX_IRQ_INDEX => {
                let flags = VFIO_IRQ_INFO_EVENTFD | VFIO_IRQ_INFO_MASKABLE | VFIO_IRQ_INFO_AUTOMASKED;
                IrqInfo { index, flags, count: 1 }
            }
            VFIO_PCI_MSI_IRQ_INDEX => {
                IrqInfo { index, flags: VFIO_IRQ_INFO_EVENTFD | VFIO_IRQ_INFO_NORESIZE, count: 1 }
            }
            _ => IrqInfo { index, flags: 0, count: 0 },
        };
        (0..VFIO_PCI_NUM_IRQS).map(describe).collect()
    }

    /// Handles a `SET_IRQS` request for `vector_count` vectors. A trigger without an `event` disables the index.
    pub fn configure(&mut self, index: u32, flags: u32, vector_count: u32, event: Option<File>) -> io::Result<()> {
        match (index, flags & VFIO_IRQ_SET_ACTION_TYPE_MASK) {
            (VFIO_PCI_INTX_IRQ_INDEX, VFIO_IRQ_SET_ACTION_TRIGGER) => {
                self.intx = event;
                self.is_intx_masked = false;
            }
            (VFIO_PCI_INTX_IRQ_INDEX, VFIO_IRQ_SET_ACTION_MASK) => self.is_intx_masked = true,
            (VFIO_PCI_INTX_IRQ_INDEX, VFIO_IRQ_SET_ACTION_UNMASK) if event.is_none() => self.is_intx_masked = false,
            (VFIO_PCI_MSI_IRQ_INDEX, VFIO_IRQ_SET_ACTION_TRIGGER) => self.msi = event,
            _ if vector_count == 0 => {}
            _ => return Err(io::ErrorKind::Unsupported.into()),
        }
        Ok(())
    }

    /// Signals the interrupt that `board` has pending, and returns whether there was one.
    pub fn deliver(&mut self, board: &mut Board) -> bool {
        let event = if board.take_interrupt_message() {
            self.msi.as_ref()
        } else if board.is_interrupt_line_high() && !self.is_intx_masked {
            self.is_intx_masked = true;
            self.intx.as_ref()
        } else {
            None
        };
        event.is_some_and(|mut event| event.write_all(&1u64.to_ne_bytes()).is_ok())
    }
}
