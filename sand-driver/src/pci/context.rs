//! One user's state of a shared board: its registers, and a copy of every word that it has transferred.

use std::mem::take;

use sand_spec::registers::{Counters, Status};
use sand_spec::{BoardConfig, DmaDescriptor, Line, Memory};
use zerocopy::transmute_ref;

/// A valid descriptor of a chain.
#[derive(Clone, Copy, Debug)]
pub(super) struct ChainEntry {
    memory: Memory,
    board_word: usize,
    host_word: usize,
    word_count: usize,
}

impl ChainEntry {
    /// Copies this entry's words from one host memory to another.
    pub fn copy_host_words(&self, source: &[Line], destination: &mut [Line]) {
        let range = self.host_word..self.host_word + self.word_count;
        Line::words_mut(destination)[range.clone()].copy_from_slice(&Line::words(source)[range]);
    }
}

/// Copies the descriptors of the chain at `bus_address` from `source` to `window`, up to its end or its first invalid
/// one, which the board will report. Returns the valid ones.
pub(super) fn copy_chain(
    bus_address: u32,
    config: &BoardConfig,
    source: &[Line],
    window: &mut [Line],
) -> Vec<ChainEntry> {
    const DESCRIPTOR_WORDS: usize = size_of::<DmaDescriptor>() / 2;
    let mut entries = Vec::new();
    if bus_address == 0 {
        return entries;
    }
    let descriptors: &[DmaDescriptor] = transmute_ref!(source);
    let first_index = bus_address as usize / size_of::<DmaDescriptor>();
    for (index, descriptor) in descriptors.iter().enumerate().skip(first_index).take(DmaDescriptor::MAX_CHAIN) {
        let range = index * DESCRIPTOR_WORDS..(index + 1) * DESCRIPTOR_WORDS;
        Line::words_mut(window)[range.clone()].copy_from_slice(&Line::words(source)[range]);
        let Some(memory) = descriptor.memory() else { break };
        let entry = ChainEntry {
            memory,
            board_word: descriptor.board_address as usize,
            host_word: descriptor.host_address as usize / 2,
            word_count: descriptor.words as usize,
        };
        let memory_words = match memory {
            Memory::Weights => config.total_weight_words(),
            Memory::Activities => config.activity_words as usize,
            Memory::Control => config.control_words as usize,
        };
        let host_words = Line::words(source).len();
        if entry.board_word + entry.word_count > memory_words || entry.host_word + entry.word_count > host_words {
            break;
        }
        entries.push(entry);
        if descriptor.control & DmaDescriptor::LAST != 0 {
            break;
        }
    }
    entries
}

#[derive(Debug, Default)]
pub(super) struct Context {
    pub status: Status,
    /// The values of `FAULT` and `FAULT_DETAIL`.
    pub fault: [u32; 2],
    /// Of the commands that have ended.
    pub counters: Counters,
    /// The transfers of the last command's store chain, until they have reached the user's host memory.
    pub stores: Vec<ChainEntry>,
    /// For each [`Memory`], its words up to the highest that was transferred.
    pub shadows: [Vec<i16>; 3],
}

impl Context {
    /// Sets `ERROR`, and records the fault unless an earlier one is recorded.
    pub fn raise(&mut self, fault: [u32; 2]) {
        if !self.status.contains(Status::ERROR) {
            self.status.insert(Status::ERROR);
            self.fault = fault;
        }
    }

    /// Records the words of `entry`, which are in `host`, as the board's.
    pub fn update_shadow(&mut self, entry: &ChainEntry, host: &[Line]) {
        let shadow = &mut self.shadows[entry.memory as usize];
        let end = entry.board_word + entry.word_count;
        shadow.resize(shadow.len().max(end), 0);
        shadow[entry.board_word..end].copy_from_slice(&Line::words(host)[entry.host_word..][..entry.word_count]);
    }

    /// Copies the results of a command that has ended to the user's `host` memory.
    pub fn deliver_stores(&mut self, host: &mut [Line]) {
        if !self.status.contains(Status::BUSY) {
            for entry in take(&mut self.stores) {
                let words = &self.shadows[entry.memory as usize][entry.board_word..][..entry.word_count];
                Line::words_mut(host)[entry.host_word..][..entry.word_count].copy_from_slice(words);
            }
        }
    }
}
