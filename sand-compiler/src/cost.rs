//! The cycles and bus words of a call, from the timing formulas alone.

use sand_spec::timing::LayerTiming;
use sand_spec::{BoardConfig, DmaDescriptor, LINE_WORDS, LayerDescriptor};

use crate::error::CompileError;
use crate::memory::{ChainPlan, MultiwordPlan, Upload, create_job};
use crate::program::{Program, ProgramBody};

/// Where one layer's cycles go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LayerCycles {
    /// Its connections, spread over every PE.
    pub useful: u64,
    /// The same for the zeros that fill up the last tile of units and the last group of patterns, and for the further
    /// passes of a layer with several words per value.
    pub padding: u64,
    /// The chips wait for the read-out, because the layer has fewer inputs than a tile has units.
    pub stalls: u64,
    /// The descriptor is fetched, the pipeline fills and drains, and the last results are written.
    pub fill_and_drain: u64,
    /// The pipeline stops and starts again while weight memory is reloaded in the middle of the layer.
    pub reloads: u64,
}

impl LayerCycles {
    /// The sum of all five parts.
    pub fn total(&self) -> u64 {
        self.useful + self.padding + self.stalls + self.fill_and_drain + self.reloads
    }

    /// Adds `repeat_count` runs of `part` on `pattern_count` patterns. All streaming counts as padding at first.
    fn add_runs(&mut self, part: &LayerDescriptor, config: &BoardConfig, pattern_count: usize, repeat_count: u64) {
        let timing = LayerTiming::new(part, pattern_count, config.pes());
        self.padding += repeat_count * timing.streaming;
        self.stalls += repeat_count * timing.stalls;
        let overhead = if part.is_last_part() { &mut self.fill_and_drain } else { &mut self.reloads };
        *overhead += repeat_count * timing.fill_and_drain;
    }
}

/// The exact cost of one call: what the board's counters will show.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cost {
    /// The cycles of each of the net's layers.
    pub layers: Vec<LayerCycles>,
    /// The 32-bit words that cross the bus.
    pub bus_words: u64,
    /// Those of them that reload a net which does not fit the board's memories.
    pub reload_bus_words: u64,
    /// The number of stages that the net is divided into; one if it stays on the board.
    pub stages: usize,
    /// The maximum number of patterns in one command. Calls with a multiple of this cost the same together as apart.
    pub chunk_patterns: usize,
}

impl Cost {
    /// The cycles of all layers.
    pub fn cycles(&self) -> u64 {
        self.layers.iter().map(LayerCycles::total).sum()
    }

    /// The patterns in a chunk and the number of such chunks: for the whole chunks, and for the remainder.
    fn divide_into_chunks(&self, pattern_count: usize) -> impl Iterator<Item = (usize, u64)> + use<> {
        let whole_chunks = (self.chunk_patterns, (pattern_count / self.chunk_patterns) as u64);
        [whole_chunks, (pattern_count % self.chunk_patterns, 1)].into_iter().filter(|&(size, _)| size > 0)
    }

    fn add_reloads<'a>(&mut self, uploads: impl Iterator<Item = Upload<'a>>, repeat_count: u64) {
        let bus_words = repeat_count * uploads.map(Upload::count_bus_words).sum::<u64>();
        self.reload_bus_words += bus_words;
        self.bus_words += bus_words;
    }

    fn add_transfers(&mut self, line_count: usize, repeat_count: u64) {
        self.bus_words += repeat_count * DmaDescriptor::bus_words(line_count * LINE_WORDS);
    }

    fn add_chain(&mut self, plan: &ChainPlan, config: &BoardConfig, pattern_count: usize) {
        self.stages = plan.stages.len();
        self.chunk_patterns = plan.chunk_patterns;
        for (chunk_size, chunk_count) in self.divide_into_chunks(pattern_count) {
            for stage in &plan.stages {
                for (part, &layer) in stage.descriptors.iter().zip(&stage.image_indices) {
                    self.layers[layer].add_runs(part, config, chunk_size, chunk_count);
                }
                if plan.stages.len() > 1 {
                    self.add_reloads(plan.list_uploads(stage), chunk_count);
                }
            }
            let job = create_job(chunk_size);
            self.add_transfers(plan.pattern_lines(&job).len(), chunk_count);
            // Each further piece of the patterns adds a descriptor.
            self.add_transfers(0, chunk_count * ((chunk_size - 1) / plan.count_piece_patterns()) as u64);
            self.add_transfers(plan.chain.last_layer().image.descriptor.output_lines(&job).len(), chunk_count);
        }
    }

    fn add_multiword(&mut self, plan: &MultiwordPlan, config: &BoardConfig, pattern_count: usize) {
        self.stages = plan.stages.len();
        self.chunk_patterns = plan.chunk_patterns;
        for (chunk_size, chunk_count) in self.divide_into_chunks(pattern_count) {
            for (layer, commands) in plan.commands.iter().enumerate() {
                let board_patterns = chunk_size * plan.net.layers[layer].product.input_word_count();
                for command in commands {
                    let part = &command.descriptor;
                    let job = command.create_job(board_patterns);
                    self.layers[layer].add_runs(part, config, board_patterns, chunk_count);
                    if let Some(stage) = command.reloaded_stage {
                        self.add_reloads(plan.list_uploads(&plan.stages[stage]), chunk_count);
                    }
                    if part.first_unit == 0 {
                        self.add_transfers(part.input_lines(&job).len(), chunk_count);
                    }
                    if part.is_last_part() {
                        self.add_transfers(part.output_lines(&job).len(), chunk_count);
                    }
                }
            }
        }
    }
}

impl Program {
    /// The cost of applying this program to `pattern_count` patterns on a board of `config`. It runs nothing.
    ///
    /// # Errors
    ///
    /// If `config` is invalid, or the program does not fit such a board.
    pub fn cost(&self, config: &BoardConfig, pattern_count: usize) -> Result<Cost, CompileError> {
        let connection_counts: Vec<usize> = match &self.body {
            ProgramBody::Chain(chain) => {
                let descriptors = chain.layers.iter().map(|layer| &layer.image.descriptor);
                descriptors.map(|layer| layer.inputs as usize * layer.outputs as usize).collect()
            }
            ProgramBody::Multiword(net) => {
                net.layers.iter().map(|layer| layer.input_count() * layer.unit_count()).collect()
            }
        };
        let mut cost = Cost { layers: vec![LayerCycles::default(); connection_counts.len()], ..Cost::default() };
        match &self.body {
            ProgramBody::Chain(chain) => cost.add_chain(&ChainPlan::new(chain, config)?, config, pattern_count),
            ProgramBody::Multiword(net) => cost.add_multiword(&MultiwordPlan::new(net, config)?, config, pattern_count),
        }
        for (cycles, connection_count) in cost.layers.iter_mut().zip(connection_counts) {
            cycles.useful = (connection_count as u128 * pattern_count as u128).div_ceil(config.pes() as u128) as u64;
            cycles.padding -= cycles.useful;
        }
        Ok(cost)
    }

    /// The layer index of each descriptor that a board of `config` runs for one chunk, in the order of execution.
    ///
    /// # Errors
    ///
    /// As [`cost`](Self::cost).
    pub fn list_descriptor_layers(&self, config: &BoardConfig) -> Result<Vec<usize>, CompileError> {
        Ok(match &self.body {
            ProgramBody::Chain(chain) => {
                ChainPlan::new(chain, config)?.stages.iter().flat_map(|stage| stage.image_indices.clone()).collect()
            }
            ProgramBody::Multiword(net) => {
                let layers = MultiwordPlan::new(net, config)?.commands.into_iter().enumerate();
                layers.flat_map(|(layer, commands)| std::iter::repeat_n(layer, commands.len())).collect()
            }
        })
    }
}
