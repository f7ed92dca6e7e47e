//! The root node's share in applying a compiled net: the patterns' words, and all that follows the first layer's sums.

use std::ops::Range;
use std::sync::Arc;

use sand_compiler::chain::{Chain, Encoder};
use sand_compiler::memory::ChainPlan;
use sand_compiler::{NetKind, Program, ProgramBody};
use sand_kernels::Isa;
use sand_kernels::training::Shape;
use sand_spec::registers::Counters;
use sand_spec::{LINE_WORDS, Layout, Line, PASS_INPUTS};

use super::host_epilogue::{HostEpilogue, Sums};
use super::part::{Part, choose_layout};
use crate::any_bus::AnyBus;
use crate::channel::CommandChannel;
use crate::error::Error;
use crate::executor::{ChainExecutor, OversizedPatterns, divide_rows};
use crate::factory::DeviceFactory;
use crate::patterns::Patterns;
use crate::results::Results;

/// The maximum number of patterns in one message to a part.
pub const MAX_ROUND_PATTERNS: usize = 32;

/// A board with the layers after the first.
#[derive(Debug)]
struct RemainingLayers {
    channel: CommandChannel<AnyBus>,
    executor: ChainExecutor,
}

/// A compiled MLP, less the products of its first layer.
#[derive(Debug)]
pub struct ModelParallelRoot {
    program: Program,
    chain: Arc<Chain>,
    isa: Isa,
    epilogue: HostEpilogue,
    remaining: Option<RemainingLayers>,
    input_blocks: Vec<Line>,
    hidden_blocks: Vec<Line>,
    oversized: OversizedPatterns,
    saturated_input_count: u64,
}

impl ModelParallelRoot {
    /// Loads all layers of `program` but the first onto a board from `factory`.
    ///
    /// # Errors
    ///
    /// If `program` is not an MLP with one word per value, or the board cannot be opened or is too small.
    pub fn open(factory: &DeviceFactory, program: &Program) -> Result<Self, Error> {
        if program.kind() != NetKind::Mlp {
            return Err(Error::WrongKind("only an MLP's first layer can be split; share this net's rows instead"));
        }
        let ProgramBody::Chain(chain) = program.body() else {
            return Err(Error::WrongKind(
                "a layer with several words per value cannot be split; share the rows instead",
            ));
        };
        let first = &chain.layers[0].image;
        // Only such a pass can saturate an accumulator, and a part of it would not.
        let can_saturate = |pass: &[Line]| Line::words(pass).iter().all(|&word| word == i16::MIN);
        if first.weights.windows(PASS_INPUTS / LINE_WORDS).any(can_saturate) {
            return Err(Error::WrongKind("512 weights in a row are at their format's limit; choose a wider format"));
        }
        let mut epilogue = HostEpilogue::default();
        epilogue.prepare(factory.isa(), &first.descriptor, &first.records, &first.segments);
        Ok(Self {
            program: program.clone(),
            chain: chain.clone(),
            isa: factory.isa(),
            epilogue,
            remaining: (chain.layers.len() > 1).then(|| RemainingLayers::load(factory, chain)).transpose()?,
            input_blocks: Vec::new(),
            hidden_blocks: Vec::new(),
            oversized: OversizedPatterns::default(),
            saturated_input_count: 0,
        })
    }

    /// The first layer's size.
    pub fn shape(&self) -> Shape {
        Shape { inputs: self.chain.input_count(), units: self.chain.layers[0].output_count() }
    }

    fn weight_rows(&self) -> impl Iterator<Item = &[Line]> {
        self.chain.layers[0].image.weights.chunks_exact(self.shape().slabs())
    }

    /// The rows of words of `part`.
    pub fn weights(&self, part: &Part) -> Vec<Line> {
        let rows = self.weight_rows().skip(part.units.start).take(part.units.len());
        rows.flat_map(|row| &row[part.slabs()]).copied().collect()
    }

    /// A bound on the magnitude of any part's sums.
    pub fn bound_sums(&self) -> u64 {
        let max_pattern_square = match &self.chain.encoder {
            Encoder::Scaled(quantiser) => 1u128 << quantiser.norm_bits(),
            Encoder::Fixed { .. } => 1 << 64,
        };
        let bound_row = |row: &[Line]| {
            let magnitudes = Line::words(row).iter().map(|word| u64::from(word.unsigned_abs()));
            let row_square: u64 = magnitudes.clone().map(|magnitude| magnitude * magnitude).sum();
            let by_norms = (u128::from(row_square) * max_pattern_square).isqrt();
            by_norms.min(u128::from(magnitudes.sum::<u64>()) << 15) as u64
        };
        self.weight_rows().map(bound_row).max().unwrap_or(0)
    }

    /// Returns the rows of each message to the parts.
    ///
    /// # Errors
    ///
    /// If `results` does not hold exactly the results of `patterns`.
    pub fn chunks(
        &self,
        patterns: Patterns,
        results: &Results,
    ) -> Result<impl Iterator<Item = Range<usize>> + use<>, Error> {
        let pattern_count = patterns.count(&self.program)?;
        results.check_capacity(&self.program, pattern_count)?;
        let board_chunk =
            self.remaining.as_ref().map_or(usize::MAX, |remaining| remaining.executor.plan.chunk_patterns);
        Ok(divide_rows(0..pattern_count, MAX_ROUND_PATTERNS.min(board_chunk)))
    }

    /// Rounds one of the [`chunks`](Self::chunks) to words, and resets `sums` for it. Returns its layout and blocks.
    ///
    /// # Errors
    ///
    /// If an input is not finite.
    pub fn encode(
        &mut self,
        patterns: Patterns,
        rows: Range<usize>,
        sums: &mut Sums,
    ) -> Result<(Layout, impl Iterator<Item = &[Line]> + Clone), Error> {
        let shape = self.shape();
        let pattern_count = rows.len();
        let layout = choose_layout(pattern_count);
        self.input_blocks.resize(layout.lines(shape.inputs, pattern_count), Line::default());
        self.saturated_input_count = patterns.encode(rows, &self.chain, self.isa, layout, &mut self.input_blocks)?;
        self.oversized.clear();
        self.oversized.collect(
            &self.chain,
            &self.input_blocks,
            layout,
            layout.block_lines(self.chain.input_count()),
            0..pattern_count,
        );
        let blocks = self.input_blocks.chunks_exact(layout.block_lines(shape.inputs));
        sums.begin(shape.units, pattern_count, layout, blocks.clone().map(|block| block[0]));
        Ok((layout, blocks))
    }

    /// Fills the results of the `rows` that were encoded last, from all parts' `sums`.
    ///
    /// # Errors
    ///
    /// If the board fails, or a sum falls outside the range of its function.
    pub fn finish(&mut self, sums: &Sums, results: &mut Results, rows: Range<usize>) -> Result<Counters, Error> {
        let layout = sums.job().layout;
        self.hidden_blocks.resize(layout.lines(self.shape().units, rows.len()), Line::default());
        let mut counters = self.epilogue.run(self.isa, sums, &mut self.hidden_blocks);
        counters.saturations += self.saturated_input_count;
        let result_blocks = match &mut self.remaining {
            Some(RemainingLayers { channel, executor }) => {
                counters += executor.apply_blocks(channel, &self.hidden_blocks, results, rows)?;
                &channel.window()[executor.plan.results_line..]
            }
            None => {
                results.decode(rows, self.chain.last_layer(), self.isa, layout, &self.hidden_blocks);
                &self.hidden_blocks
            }
        };
        counters.imprecise = self.oversized.take_imprecise_count(&self.chain, result_blocks, layout);
        if counters.unfitted > 0 { Err(Error::unfitted(&self.program, counters.unfitted)) } else { Ok(counters) }
    }
}

impl RemainingLayers {
    fn load(factory: &DeviceFactory, chain: &Chain) -> Result<Self, Error> {
        // These layers are given words, so the encoder is never used.
        let remaining = Chain { encoder: chain.encoder.clone(), layers: chain.layers[1..].into(), monitor: None };
        let plan = ChainPlan::new(&Arc::new(remaining), factory.config())?;
        let mut channel = factory.open_channel(*factory.config())?;
        let executor = ChainExecutor::load(&mut channel, plan, factory.isa())?;
        Ok(Self { channel, executor })
    }
}
