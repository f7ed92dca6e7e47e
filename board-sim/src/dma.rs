//! DMA descriptors' validation, and whole chains copied at once in the built-in host memory.

use sand_kernels::Simd;
use sand_spec::{DmaDescriptor, Fault, LINE_WORDS, Line, Memory};

use crate::memory::Memories;
use crate::system_memory::DmaWindow;

pub(crate) const DESCRIPTOR_BYTES: u32 = size_of::<DmaDescriptor>() as u32;
/// How far ahead of a copy its destination is fetched.
const PREFETCH_LINES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    ToBoard,
    ToHost,
}

/// Why a chain ended early.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DmaError {
    pub fault: Fault,
    /// The bus address of the descriptor.
    pub address: u32,
    /// The access was outside the window, or no memory responded to it.
    pub is_master_abort: bool,
}

impl DmaError {
    pub fn new(fault: Fault, address: u32) -> Self {
        Self { fault, address, is_master_abort: false }
    }

    pub fn master_abort(fault: Fault, address: u32) -> Self {
        Self { fault, address, is_master_abort: true }
    }
}

/// Checks a descriptor's bus `address`, and returns its system address.
#[inline(always)]
pub(crate) fn locate_descriptor(window: DmaWindow, address: u32) -> Result<u64, DmaError> {
    if !address.is_multiple_of(DESCRIPTOR_BYTES) {
        return Err(DmaError::new(Fault::DmaChain, address));
    }
    window.translate(address, DESCRIPTOR_BYTES.into()).map_err(|_| DmaError::master_abort(Fault::DmaChain, address))
}

/// Checks the `descriptor` that was fetched from `address`, and returns its board memory.
#[inline(always)]
pub(crate) fn check_descriptor(
    descriptor: &DmaDescriptor,
    address: u32,
    window: DmaWindow,
    memories: &Memories,
) -> Result<Memory, DmaError> {
    let memory = descriptor.memory().filter(|_| descriptor.host_address.is_multiple_of(4));
    let memory = memory.ok_or(DmaError::new(Fault::DmaChain, address))?;
    let word_count = u64::from(descriptor.words);
    if window.translate(descriptor.host_address, 2 * word_count).is_err() {
        return Err(DmaError::master_abort(Fault::DmaRange, address));
    }
    if u64::from(descriptor.board_address) + word_count > memories.words(memory).len() as u64 {
        return Err(DmaError::new(Fault::DmaRange, address));
    }
    Ok(memory)
}

/// [`run_chain`] for the commonest chain: one valid transfer of whole lines of activity memory. Returns `None`, having
/// done nothing, for any other.
#[inline(always)]
pub(crate) fn try_copy_lines<S: Simd>(
    simd: S,
    memories: &mut Memories,
    address: u32,
    direction: Direction,
    bus_words: &mut u64,
) -> Option<()> {
    let descriptor = *memories.host.view::<DmaDescriptor>().get((address / DESCRIPTOR_BYTES) as usize)?;
    let DmaDescriptor { host_address, board_address, words, control } = descriptor;
    let misalignment = (address % DESCRIPTOR_BYTES)
        | (host_address % size_of::<Line>() as u32)
        | ((board_address | words) % LINE_WORDS as u32);
    if misalignment != 0 || control != DmaDescriptor::LAST | Memory::Activities as u32 {
        return None;
    }
    let line_count = words as usize / LINE_WORDS;
    let host_start = host_address as usize / size_of::<Line>();
    let board_start = board_address as usize / LINE_WORDS;
    let host = memories.host.view_mut::<Line>().get_mut(host_start..host_start + line_count)?;
    let board = memories.activities.view_mut::<Line>().get_mut(board_start..board_start + line_count)?;
    let (source, destination) = if direction == Direction::ToBoard { (host, board) } else { (board, host) };
    if let ([header, words], [header_copy, words_copy]) = (&*source, &mut *destination) {
        simd.store(simd.load(header), header_copy);
        simd.store(simd.load(words), words_copy);
    } else {
        // The C library's copy uses string instructions, which are slower here on AMD processors.
        for (line, copy) in source.iter().zip(destination) {
            simd.prefetch(std::ptr::from_ref(copy).wrapping_add(PREFETCH_LINES).cast());
            simd.store(simd.load(line), copy);
        }
    }
    *bus_words += DmaDescriptor::bus_words(words as usize);
    Some(())
}

/// Does a chain's transfers in order, through the default window. A faulty descriptor moves nothing and ends it.
#[inline(always)]
pub(crate) fn run_chain(
    memories: &mut Memories,
    mut address: u32,
    direction: Direction,
    bus_words: &mut u64,
) -> Result<(), DmaError> {
    let window = DmaWindow::default();
    for _ in 0..DmaDescriptor::MAX_CHAIN {
        let index = locate_descriptor(window, address)? / u64::from(DESCRIPTOR_BYTES);
        let descriptor = memories.host.view::<DmaDescriptor>()[index as usize];
        let memory = check_descriptor(&descriptor, address, window, memories)?;

        let (board, host) = memories.with_host(memory);
        let word_count = descriptor.words as usize;
        let board = &mut board[descriptor.board_address as usize..][..word_count];
        let host = &mut host[descriptor.host_address as usize / 2..][..word_count];
        match direction {
            Direction::ToBoard => board.copy_from_slice(host),
            Direction::ToHost => host.copy_from_slice(board),
        }
        *bus_words += DmaDescriptor::bus_words(word_count);
        if descriptor.control & DmaDescriptor::LAST != 0 {
            return Ok(());
        }
        address += DESCRIPTOR_BYTES;
    }
    Err(DmaError::new(Fault::DmaChain, address))
}
