//! The sequencer: fetches layer descriptors and drives the weight and activity buses from memory.

use sand_spec::arithmetic::centre_shift;
use sand_spec::timing::stall_cycles;
use sand_spec::{
    ENTRY_WORDS, GROUP_PATTERNS, Job, LINE_WORDS, LayerDescriptor, LayerFlags, MAX_CHIPS, PASS_INPUTS, PES, row_lines,
};
use zerocopy::{transmute, transmute_mut};

use crate::address::locate;
use crate::{Entry, Memories};

const DESCRIPTOR_ENTRIES: usize = LayerDescriptor::WORDS / ENTRY_WORDS;

/// The sequencer's states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    /// Waiting for a command.
    #[default]
    Idle,
    /// Reading a layer descriptor.
    Fetch,
    /// Clearing its counters for the layer.
    Start,
    /// Sending weights and activations.
    Stream,
    /// Waiting for the read-out to finish the previous slot.
    Stall,
    /// Waiting for the layer's last result to be written.
    Drain,
}

/// What the chips see in one cycle. While nothing streams, the data is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Buses {
    /// One weight for each chip, for the PE that `phase` names.
    pub weight: [i16; MAX_CHIPS],
    /// One activation for all chips, from the pattern that `phase` names.
    pub activation: i16,
    /// In distance mode, how far centres are shifted for that pattern.
    pub centre_shift: i16,
    /// Counts 0 to 3 within each input.
    pub phase: u32,
    /// This is the pass's last input.
    pub last: bool,
}

/// One pass of one tile of units over one group of patterns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot {
    /// The group's first pattern.
    pub pattern: u32,
    /// The tile's first unit, counted within this part of the layer.
    pub unit: u32,
    /// No partial sums are waiting for this pass.
    pub first_pass: bool,
    /// This pass completes the sums.
    pub last_pass: bool,
}

/// The sequencer's registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sequencer {
    /// The current state.
    pub state: State,
    /// The command; `first_layer` and `layers` count on as layers end.
    pub job: Job,
    /// The running layer's descriptor.
    pub layer: LayerDescriptor,
    /// The group's first pattern.
    pub pattern: u32,
    /// The tile's first unit.
    pub unit: u32,
    /// The input being sent.
    pub input: u32,
    /// The PE and the pattern whose words are being read; in `Fetch`, the descriptor's entry.
    pub phase: u32,
    /// The cycles of `Stall` that remain.
    pub stall: u32,
    /// A slot ended in the cycle before this one.
    pub slot_ended: bool,
    /// The slot that ended last.
    pub slot: Slot,
    /// The outputs to the chips.
    pub buses: Buses,
}

impl Sequencer {
    /// One cycle. `layer_done` says that the layer's last result is being written.
    #[inline(always)]
    pub(crate) fn tick(&mut self, memories: &Memories, pes: u32, layer_done: bool) {
        let phase = self.phase;
        self.phase = (phase + 1) % GROUP_PATTERNS as u32;
        self.slot_ended = false;
        if self.state == State::Stream {
            self.buses = self.read_words(memories, pes, phase);
            if self.phase == 0 {
                self.advance_input(pes);
            }
            return;
        }
        self.buses = Buses { phase, ..Buses::default() };
        match self.state {
            State::Fetch => {
                let entries: &mut [Entry; DESCRIPTOR_ENTRIES] = transmute_mut!(&mut self.layer);
                let first = self.job.first_layer as usize * DESCRIPTOR_ENTRIES;
                entries[phase as usize] = memories.control[first + phase as usize];
                if self.phase == 0 {
                    self.state = State::Start;
                }
            }
            State::Start => {
                self.state = State::Stream;
                self.pattern = 0;
                self.unit = 0;
                self.input = 0;
                self.phase = 0;
            }
            State::Stall => {
                self.stall -= 1;
                if self.stall == 0 {
                    self.state = State::Stream;
                }
            }
            State::Drain if layer_done => {
                self.job.first_layer += 1;
                self.job.layers -= 1;
                self.state = if self.job.layers == 0 { State::Idle } else { State::Fetch };
                self.phase = 0;
            }
            State::Idle => self.phase = 0,
            State::Drain | State::Stream => {}
        }
    }

    /// Units and patterns beyond the layer's last are padded with zeros.
    #[inline(always)]
    fn read_words(&self, memories: &Memories, pes: u32, phase: u32) -> Buses {
        let Self { layer, job, input, .. } = self;
        let inputs = layer.inputs as usize;
        let next = input + 1;
        let last = next == layer.inputs || next.is_multiple_of(PASS_INPUTS as u32);
        let mut buses = Buses { phase, last, ..Buses::default() };

        let row_words = row_lines(inputs) * LINE_WORDS;
        let unit = (self.unit + phase) as usize;
        let first = (layer.weights + input) as usize + unit * row_words;
        let remaining_units = pes.min(layer.units - self.unit);
        let word = |chip: usize| memories.weights[first + chip * (PES * row_words)];
        // The chips read the weight bus as one value, which is quickest if it was written as one.
        let mut weights = 0;
        let mut read = |chips: usize| {
            for chip in (0..chips).rev() {
                weights = weights << i16::BITS | u64::from(word(chip).cast_unsigned());
            }
        };
        if phase + (((MAX_CHIPS - 1) * PES) as u32) < remaining_units {
            read(MAX_CHIPS);
        } else {
            read(remaining_units.saturating_sub(phase).div_ceil(PES as u32) as usize);
        }
        buses.weight = transmute!(weights);

        let pattern = self.pattern + phase;
        if pattern < job.patterns {
            let (exponent, word) = locate(layer.input_layout(job.layout), layer.input, layer.inputs, pattern, *input);
            buses.activation = memories.activities[word];
            if layer.has(LayerFlags::DISTANCE) {
                buses.centre_shift = centre_shift(memories.activities[exponent]) as i16;
            }
        }
        buses
    }

    /// Inputs count fastest, then tiles, then groups.
    #[inline(always)]
    fn advance_input(&mut self, pes: u32) {
        let first_pass = self.input < PASS_INPUTS as u32;
        self.input += 1;
        if !self.buses.last {
            return;
        }
        let last_pass = self.input == self.layer.inputs;
        self.slot = Slot { pattern: self.pattern, unit: self.unit, first_pass, last_pass };
        self.slot_ended = true;
        if last_pass {
            self.input = 0;
            self.unit += pes;
            if self.unit >= self.layer.units {
                self.unit = 0;
                self.pattern += GROUP_PATTERNS as u32;
            }
        }
        if self.pattern >= self.job.patterns {
            self.state = State::Drain;
            return;
        }
        self.stall = stall_cycles(&self.layer, (self.layer.inputs - self.input) as usize, pes as usize) as u32;
        if self.stall > 0 {
            self.state = State::Stall;
        }
    }
}
