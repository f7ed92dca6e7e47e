//! The DMA engine as a state machine: it moves a chain's words at the bus's rate, through any window and memory.

use sand_spec::registers::InjectedFaults;
use sand_spec::{DmaDescriptor, Fault, Memory, pci};
use zerocopy::IntoBytes;

use crate::dma::{DESCRIPTOR_BYTES, Direction, DmaError, check_descriptor, locate_descriptor};
use crate::{Board, Engine, MasterAbort};

/// The 32-bit bus words of one descriptor.
const DESCRIPTOR_BUS_WORDS: u64 = DmaDescriptor::bus_words(0);

/// The position in a chain.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ChainCursor {
    direction: Direction,
    /// The bus address of the current descriptor.
    address: u32,
    fetched_count: usize,
    /// What remains of the current descriptor, once it is fetched.
    remaining: Option<(DmaDescriptor, Memory)>,
    /// Bus time that has passed and is not yet used, in units of 1 / `clock_hz` bus words.
    credit: u128,
}

impl ChainCursor {
    pub fn new(address: u32, direction: Direction) -> Self {
        Self { direction, address, fetched_count: 0, remaining: None, credit: 0 }
    }
}

impl Board {
    /// Advances a chain for at most `cycle_budget` cycles, subtracts those used, and returns whether it has ended.
    /// On the fast engine a chain takes no cycles.
    pub(crate) fn advance_chain(&mut self, cursor: &mut ChainCursor, cycle_budget: &mut u64) -> Result<bool, DmaError> {
        if cursor.address == 0 {
            return Ok(true);
        }
        if !self.state.config_space.has(pci::BUS_MASTER) {
            return Err(DmaError::new(Fault::NotBusMaster, cursor.address));
        }
        if self.options.engine == Engine::Fast {
            return self.transfer_words(cursor, &mut { u64::MAX });
        }
        let config = self.options.config;
        let credit_per_cycle = u128::from(config.bus_hz) * u128::from(config.bus_bits / 32);
        let credit_per_word = u128::from(config.clock_hz);
        cursor.credit += u128::from(*cycle_budget) * credit_per_cycle;
        let allowed_words = u64::try_from(cursor.credit / credit_per_word).unwrap_or(u64::MAX);
        let mut word_budget = allowed_words;
        let has_ended = self.transfer_words(cursor, &mut word_budget)?;
        cursor.credit -= u128::from(allowed_words - word_budget) * credit_per_word;
        *cycle_budget = if has_ended { (cursor.credit / credit_per_cycle) as u64 } else { 0 };
        Ok(has_ended)
    }

    /// Moves at most `word_budget` 32-bit words, subtracts those moved, and returns whether the chain has ended.
    fn transfer_words(&mut self, cursor: &mut ChainCursor, word_budget: &mut u64) -> Result<bool, DmaError> {
        loop {
            let (mut descriptor, memory) = match cursor.remaining {
                Some(remaining) => remaining,
                None if *word_budget < DESCRIPTOR_BUS_WORDS => return Ok(false),
                None => {
                    let fetched = self.fetch_descriptor(cursor)?;
                    self.count_bus_words(DESCRIPTOR_BUS_WORDS, word_budget);
                    fetched
                }
            };
            let word_count = u64::from(descriptor.words).min(word_budget.saturating_mul(2)) as u32;
            self.copy_words(&DmaDescriptor { words: word_count, ..descriptor }, memory, cursor.direction)
                .map_err(|MasterAbort| DmaError::master_abort(Fault::DmaAbort, cursor.address))?;
            self.count_bus_words(word_count.div_ceil(2).into(), word_budget);
            descriptor.host_address += 2 * word_count;
            descriptor.board_address += word_count;
            descriptor.words -= word_count;
            if descriptor.words > 0 {
                cursor.remaining = Some((descriptor, memory));
                return Ok(false);
            }
            if descriptor.control & DmaDescriptor::LAST != 0 {
                return Ok(true);
            }
            cursor.remaining = None;
            cursor.address += DESCRIPTOR_BYTES;
        }
    }

    fn count_bus_words(&mut self, word_count: u64, word_budget: &mut u64) {
        *word_budget -= word_count;
        self.state.counters.bus_words += word_count;
    }

    fn fetch_descriptor(&mut self, cursor: &mut ChainCursor) -> Result<(DmaDescriptor, Memory), DmaError> {
        let address = cursor.address;
        if cursor.fetched_count == DmaDescriptor::MAX_CHAIN {
            return Err(DmaError::new(Fault::DmaChain, address));
        }
        cursor.fetched_count += 1;
        let system_address = locate_descriptor(self.state.window, address)?;
        let mut descriptor = DmaDescriptor::default();
        let system_memory = self.system_memory.as_deref_mut().unwrap_or(&mut self.memories.host);
        if system_memory.read(system_address, descriptor.as_mut_bytes()).is_err()
            || self.state.active_faults.contains(InjectedFaults::DMA_ABORT)
        {
            return Err(DmaError::master_abort(Fault::DmaAbort, address));
        }
        Ok((descriptor, check_descriptor(&descriptor, address, self.state.window, &self.memories)?))
    }

    /// Does the whole transfer of a checked `descriptor`.
    fn copy_words(
        &mut self,
        descriptor: &DmaDescriptor,
        memory: Memory,
        direction: Direction,
    ) -> Result<(), MasterAbort> {
        let system_address = self.state.window.translate(descriptor.host_address, 2 * u64::from(descriptor.words))?;
        let (board, host) = self.memories.with_host_ram(memory);
        let bytes = board[descriptor.board_address as usize..][..descriptor.words as usize].as_mut_bytes();
        let system_memory = self.system_memory.as_deref_mut().unwrap_or(host);
        match direction {
            _ if bytes.is_empty() => Ok(()),
            Direction::ToBoard => system_memory.read(system_address, bytes),
            Direction::ToHost => system_memory.write(system_address, bytes),
        }
    }
}
