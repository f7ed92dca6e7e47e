//! Wires the stages together.

use sand_spec::normaliser::Magnitude;
use sand_spec::registers::Counters;
use sand_spec::{BoardConfig, Job, LayerFlags, MAX_PATTERNS, Winner};

use crate::{Chips, Lane, ReadOut, Sequencer, State, Writer};

/// The 128 bits that control memory gives in one read.
pub type Entry = [u32; 4];

/// The memories that the datapath shares with DMA.
pub struct Memories<'a> {
    /// Weights and centres.
    pub weights: &'a [i16],
    /// Patterns and results.
    pub activities: &'a mut [i16],
    /// Descriptors, row records and tables.
    pub control: &'a [Entry],
}

/// What is known of one pattern while its layer runs: an entry of the pattern memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PatternState {
    /// The exponent of its input words.
    pub exponent: i16,
    /// Bounds on its values, for the normaliser.
    pub magnitude: Magnitude,
    /// Its nearest unit.
    pub winner: Winner,
}

/// Every register between the board's memories.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Datapath {
    /// Drives the buses.
    pub sequencer: Sequencer,
    /// Multiply and add.
    pub chips: Chips,
    /// Collects their sums.
    pub read_out: ReadOut,
    /// Turns sums into values.
    pub lane: Lane,
    /// Turns values into words.
    pub writer: Writer,
    /// Counts cycles and events. `bus_words` belongs to DMA and stays zero here.
    pub counters: Counters,
    /// The wide buffer: a layer's values, pattern after pattern.
    pub wide: Vec<i32>,
    /// The pattern memory.
    pub patterns: Vec<PatternState>,
    pes: u32,
}

impl Datapath {
    /// The datapath after a reset: every register zero.
    pub fn new(config: &BoardConfig) -> Self {
        Self {
            sequencer: Sequencer::default(),
            chips: Chips::default(),
            read_out: ReadOut::default(),
            lane: Lane::default(),
            writer: Writer::default(),
            counters: Counters::default(),
            wide: vec![0; config.wide_entries as usize],
            patterns: vec![PatternState::default(); MAX_PATTERNS],
            pes: config.pes() as u32,
        }
    }

    /// The number of processing elements on the board.
    pub fn pes(&self) -> usize {
        self.pes as usize
    }

    /// Latches a command of at least one layer, whose descriptors pass [`check`](sand_spec::LayerDescriptor::check).
    pub fn start(&mut self, job: Job) {
        self.sequencer.job = job;
        self.sequencer.state = State::Fetch;
    }

    /// Whether a command is running.
    #[inline(always)]
    pub fn is_busy(&self) -> bool {
        self.sequencer.state != State::Idle
    }

    /// One clock cycle. It is always inlined, so that a caller can compile it for any instruction set.
    #[inline(always)]
    pub fn tick(&mut self, memories: &mut Memories) {
        let Self { sequencer, chips, read_out, lane, writer, counters, wide, patterns, pes } = self;
        let layer = &sequencer.layer;
        let arriving = &lane.value.tag;
        let part_done =
            arriving.ends_group && u32::from(arriving.pattern) + 1 >= sequencer.job.patterns && !layer.is_last_part();
        let layer_done = part_done || writer.ends_layer;
        counters.cycles += u64::from(sequencer.state != State::Idle);
        counters.busy_cycles += u64::from(sequencer.state == State::Stream);

        writer.tick(sequencer, arriving, memories, wide, patterns, counters);
        lane.tick(layer, memories, wide, patterns, counters);
        read_out.tick(sequencer, chips, memories, *pes, &mut lane.sum, counters);
        chips.tick(&sequencer.buses, layer.has(LayerFlags::DISTANCE));
        sequencer.tick(memories, *pes, layer_done);
    }
}
