//! The codes of the `FAULT` register.

macro_rules! faults {
    ($($variant:ident = $code:literal, $name:literal, $meaning:literal;)*) => {
        /// Why the board set its `ERROR` status. `FAULT_DETAIL` holds the register offset, descriptor address or
        /// layer number concerned.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
        pub enum Fault {
            $(#[doc = $meaning] #[error($meaning)] $variant = $code,)*
        }

        impl Fault {
            /// Every fault.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in the data sheet and the C header.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

faults! {
    NoRegister = 1, "NO_REGISTER", "no register at this offset allows that access";
    BadValue = 2, "BAD_VALUE", "the value written is outside the register's range";
    Busy = 3, "BUSY", "the register cannot be written while the board is busy";
    NotBusMaster = 4, "NOT_BUS_MASTER", "DMA needs the bus master bit of the PCI command register";
    DmaChain = 5, "DMA_CHAIN", "a DMA descriptor is misaligned, malformed, or in a chain that does not end";
    DmaRange = 6, "DMA_RANGE", "a DMA transfer runs outside host or board memory";
    LayerMode = 7, "LAYER_MODE", "a layer descriptor has unknown or conflicting flags, or a slope above one";
    LayerSize = 8, "LAYER_SIZE", "a layer is empty, too wide, or has more values than the wide buffer holds";
    LayerAlignment = 9, "LAYER_ALIGNMENT", "a layer descriptor has a misaligned address";
    LayerRange = 10, "LAYER_RANGE", "a layer descriptor points outside a memory";
    LayerOverlap = 11, "LAYER_OVERLAP", "a layer's input and output buffers overlap";
    LayerOrder = 12, "LAYER_ORDER", "a part of a layer does not continue the part before it";
    DmaAbort = 13, "DMA_ABORT", "no memory responded to a DMA access inside the window";
}

impl Fault {
    /// The fault with this code.
    pub fn from_code(code: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|&fault| fault as u32 == code)
    }
}
