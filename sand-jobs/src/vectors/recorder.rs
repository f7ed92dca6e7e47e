//! Records a driver's transfers and commands, and the board's results.

use std::array::from_fn;

use sand_spec::registers::{self, Command, Counters};
use sand_spec::{Bus, BusError, ConfigOffset, Cycles, DmaDescriptor, Job, Layout, Line, Memory, RegisterOffset};
use zerocopy::transmute_ref;

/// A contiguous range of words in one of the board's memories.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MemoryBlock {
    /// The memory that holds the range.
    pub memory: Memory,
    /// The address of the first word, in words.
    pub address: u32,
    /// The content of the range.
    pub words: Vec<i16>,
}

/// One event at the datapath's ports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VectorStep {
    /// The host wrote these words.
    Load(MemoryBlock),
    /// The sequencer ran this job, and the counters increased by these amounts.
    Run(Job, Counters),
    /// The host read these words.
    Expect(MemoryBlock),
}

/// A [`Bus`] that records its board's commands. Each runs to completion as soon as it is started.
#[derive(Debug)]
pub struct Recorder<B> {
    bus: B,
    /// The recorded events, in order.
    pub steps: Vec<VectorStep>,
}

impl<B: Bus> Recorder<B> {
    /// Wraps `bus`, with no steps recorded.
    pub fn new(bus: B) -> Self {
        Self { bus, steps: Vec::new() }
    }

    fn run_command(&mut self, command: Command) -> Result<(), BusError> {
        let job = Job {
            first_layer: self.bus.read(registers::FIRST_LAYER)?,
            layers: self.bus.read(registers::LAYER_COUNT)?,
            patterns: self.bus.read(registers::PATTERNS)?,
            layout: if command.contains(Command::INTERLEAVED) { Layout::Interleaved } else { Layout::Rows },
        };
        let loads = self.read_chain(registers::LOAD_CHAIN)?;
        let is_cleared = command.contains(Command::CLEAR_COUNTERS);
        let counts_before = if is_cleared { Counters::default() } else { self.bus.read_counters()? }.to_array();
        self.bus.write(registers::COMMAND, command.bits())?;
        self.bus.wait(Cycles::MAX)?;

        let counts_after = self.bus.read_counters()?.to_array();
        let stores = self.read_chain(registers::STORE_CHAIN)?;
        let counters = Counters {
            bus_words: 0,
            ..Counters::from_array(from_fn(|index| counts_after[index] - counts_before[index]))
        };
        let run = (job.layers > 0).then_some(VectorStep::Run(job, counters));
        self.steps.extend(
            loads.into_iter().map(VectorStep::Load).chain(run).chain(stores.into_iter().map(VectorStep::Expect)),
        );
        Ok(())
    }

    /// Returns the host's data for the DMA chain in `register`, up to the first invalid descriptor, which the board reports.
    fn read_chain(&mut self, register: RegisterOffset) -> Result<Vec<MemoryBlock>, BusError> {
        let first_index = self.bus.read(register)? as usize / size_of::<DmaDescriptor>();
        let host: &[Line] = self.bus.host_memory();
        let descriptors: &[DmaDescriptor] = transmute_ref!(host);
        let mut has_next = first_index > 0;
        let read_block = |descriptor: &DmaDescriptor| {
            let is_in_chain = std::mem::replace(&mut has_next, descriptor.control & DmaDescriptor::LAST == 0);
            let host_words = Line::words(host).get(descriptor.host_address as usize / 2..).filter(|_| is_in_chain)?;
            let words = host_words.get(..descriptor.words as usize)?.to_vec();
            Some(MemoryBlock { memory: descriptor.memory()?, address: descriptor.board_address, words })
        };
        Ok(descriptors.iter().skip(first_index).take(DmaDescriptor::MAX_CHAIN).map_while(read_block).collect())
    }
}

impl<B: Bus> Bus for Recorder<B> {
    fn read_config(&mut self, offset: ConfigOffset) -> Result<u32, BusError> {
        self.bus.read_config(offset)
    }

    fn write_config(&mut self, offset: ConfigOffset, value: u32) -> Result<(), BusError> {
        self.bus.write_config(offset, value)
    }

    fn read(&mut self, offset: RegisterOffset) -> Result<u32, BusError> {
        self.bus.read(offset)
    }

    fn write(&mut self, offset: RegisterOffset, value: u32) -> Result<(), BusError> {
        match Command::from_bits_retain(value) {
            command if offset == registers::COMMAND && command.contains(Command::START) => self.run_command(command),
            _ => self.bus.write(offset, value),
        }
    }

    fn host_memory(&mut self) -> &mut [Line] {
        self.bus.host_memory()
    }

    fn wait(&mut self, limit: Cycles) -> Result<bool, BusError> {
        self.bus.wait(limit)
    }
}
