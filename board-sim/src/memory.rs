//! The board's memories, and the host memory that its DMA can reach.

use std::io;

use memmap2::MmapMut;
use sand_rtl_model::Entry;
use sand_spec::{BoardConfig, HOST_MEMORY_BYTES, LayerDescriptor, Line, Memory};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::{MasterAbort, SystemMemory};

/// Zeroed memory, whose pages cost nothing until they are used.
#[derive(Debug)]
pub(crate) struct Ram(MmapMut);

impl Ram {
    fn new(words: usize) -> io::Result<Self> {
        MmapMut::map_anon(2 * words).map(Self)
    }

    /// Sets every word to zero. New pages do that without touching the old ones.
    fn erase(&mut self) {
        match Self::new(self.0.len() / 2) {
            Ok(zeroed) => *self = zeroed,
            Err(_) => self.0.fill(0),
        }
    }

    fn get_range(&mut self, address: u64, byte_count: usize) -> Result<&mut [u8], MasterAbort> {
        let start = usize::try_from(address).map_err(|_| MasterAbort)?;
        self.0.get_mut(start..).and_then(|tail| tail.get_mut(..byte_count)).ok_or(MasterAbort)
    }

    /// A copy that leaves untouched pages untouched.
    fn try_clone(&self) -> io::Result<Self> {
        let mut copy = Self::new(self.0.len() / 2)?;
        for (to, from) in copy.view_mut::<Line>().iter_mut().zip(self.view::<Line>()) {
            if *from != Line::default() {
                *to = *from;
            }
        }
        Ok(copy)
    }

    #[inline(always)]
    pub fn view<T: FromBytes + KnownLayout + Immutable>(&self) -> &[T] {
        let Ok(view) = <[T]>::ref_from_bytes(&self.0) else { unreachable!("a memory is whole, aligned lines") };
        view
    }

    #[inline(always)]
    pub fn view_mut<T: FromBytes + IntoBytes + KnownLayout>(&mut self) -> &mut [T] {
        let Ok(view) = <[T]>::mut_from_bytes(&mut self.0) else { unreachable!("a memory is whole, aligned lines") };
        view
    }
}

impl SystemMemory for Ram {
    fn read(&mut self, address: u64, bytes: &mut [u8]) -> Result<(), MasterAbort> {
        self.get_range(address, bytes.len()).map(|source| bytes.copy_from_slice(source))
    }

    fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MasterAbort> {
        self.get_range(address, bytes.len()).map(|destination| destination.copy_from_slice(bytes))
    }
}

#[derive(Debug)]
pub(crate) struct Memories {
    pub weights: Ram,
    pub activities: Ram,
    pub control: Ram,
    pub host: Ram,
    /// Counts the writes to weight and control memory, so that what was derived from them can be kept.
    pub revision: u64,
}

impl Memories {
    pub fn new(config: &BoardConfig) -> io::Result<Self> {
        Ok(Self {
            weights: Ram::new(config.total_weight_words())?,
            activities: Ram::new(config.activity_words as usize)?,
            control: Ram::new(config.control_words as usize)?,
            host: Ram::new(HOST_MEMORY_BYTES / 2)?,
            revision: 1,
        })
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        Ok(Self {
            weights: self.weights.try_clone()?,
            activities: self.activities.try_clone()?,
            control: self.control.try_clone()?,
            host: self.host.try_clone()?,
            revision: self.revision,
        })
    }

    /// Sets the board's memories to zero.
    pub fn erase(&mut self) {
        for memory in [&mut self.weights, &mut self.activities, &mut self.control] {
            memory.erase();
        }
        self.revision += 1;
    }

    #[inline(always)]
    pub fn words(&self, memory: Memory) -> &[i16] {
        match memory {
            Memory::Weights => self.weights.view(),
            Memory::Activities => self.activities.view(),
            Memory::Control => self.control.view(),
        }
    }

    /// The words of one of the board's memories, and of the host's.
    #[inline(always)]
    pub fn with_host(&mut self, memory: Memory) -> (&mut [i16], &mut [i16]) {
        let (board, host) = self.with_host_ram(memory);
        (board, host.view_mut())
    }

    #[inline(always)]
    pub fn with_host_ram(&mut self, memory: Memory) -> (&mut [i16], &mut Ram) {
        self.revision += u64::from(memory != Memory::Activities);
        let board = match memory {
            Memory::Weights => &mut self.weights,
            Memory::Activities => &mut self.activities,
            Memory::Control => &mut self.control,
        };
        (board.view_mut(), &mut self.host)
    }

    pub fn descriptor(&self, index: u32) -> Option<&LayerDescriptor> {
        self.control.view().get(index as usize)
    }

    /// As the datapath sees them.
    #[inline(always)]
    pub fn ports(&mut self) -> sand_rtl_model::Memories<'_> {
        let (weights, control) = (self.weights.view(), self.control.view::<Entry>());
        sand_rtl_model::Memories { weights, activities: self.activities.view_mut(), control }
    }
}
