//! Streams patterns through a chain in chunks: one command for each chunk and stage.

use std::ops::Range;

use sand_compiler::memory::{ChainPlan, create_job};
use sand_kernels::Isa;
use sand_spec::registers::Counters;
use sand_spec::{Bus, Job, LINE_WORDS, Layout, Line, Memory, WordAddress, row_lines};
use zerocopy::IntoBytes;

use super::chunks::divide_rows;
use super::oversized::OversizedPatterns;
use crate::channel::{CommandChannel, PreparedCommand, Transfer};
use crate::error::Error;
use crate::patterns::Patterns;
use crate::results::{LayerResults, Results};

/// How a chunk that takes one command was last run. Most callers repeat one size, and short calls are mostly set-up.
#[derive(Clone, Copy, Debug)]
struct RepeatedChunk {
    pattern_count: usize,
    input_line_count: usize,
    command: PreparedCommand,
}

/// A chain on a board, and the state of its current call.
#[derive(Clone, Debug)]
pub(crate) struct ChainExecutor {
    pub plan: ChainPlan,
    isa: Isa,
    repeated: Option<RepeatedChunk>,
    /// The rows of the chunk that was started last. Its results are on the board or in the DMA window.
    last_rows: Range<usize>,
    /// The result words of a submitted call's earlier chunks.
    stored_results: Vec<Line>,
    oversized: OversizedPatterns,
    saturated_input_count: u64,
    imprecise_count: u64,
}

impl ChainExecutor {
    /// Uploads the weights if they stay on the board.
    pub fn load<B: Bus>(channel: &mut CommandChannel<B>, plan: ChainPlan, isa: Isa) -> Result<Self, Error> {
        if let [stage] = &plan.stages[..] {
            channel.upload_all(plan.list_uploads(stage))?;
        }
        Ok(Self {
            plan,
            isa,
            repeated: None,
            last_rows: 0..0,
            stored_results: Vec::new(),
            oversized: OversizedPatterns::default(),
            saturated_input_count: 0,
            imprecise_count: 0,
        })
    }

    /// Replaces the first layer's weight rows from that of `first_unit` on.
    pub fn replace_rows<'a, B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        first_unit: usize,
        rows: impl ExactSizeIterator<Item = &'a [Line]>,
    ) -> Result<(), Error> {
        let line_count = row_lines(self.plan.chain.input_count());
        let is_resident = self.plan.stages.len() == 1;
        let weights = self.plan.first_rows_mut(first_unit..first_unit + rows.len());
        weights.chunks_mut(line_count).zip(rows).for_each(|(destination, row)| destination.copy_from_slice(row));
        let address = WordAddress((first_unit * line_count * LINE_WORDS) as u32);
        if is_resident { channel.upload(Memory::Weights, address, weights.as_bytes()) } else { Ok(()) }
    }

    #[inline(always)]
    fn reset_counters<B: Bus>(&mut self, channel: &mut CommandChannel<B>) -> Result<(), Error> {
        self.last_rows = 0..0;
        self.saturated_input_count = 0;
        self.imprecise_count = 0;
        channel.reset_counters()
    }

    /// The counters of the current call, whose last command must have ended.
    #[inline(always)]
    pub fn read_counters<B: Bus>(&mut self, channel: &mut CommandChannel<B>) -> Result<Counters, Error> {
        self.count_imprecise(channel);
        let counters = channel.read_counters()?;
        let saturations = counters.saturations + self.saturated_input_count;
        Ok(Counters { saturations, imprecise: self.imprecise_count, ..counters })
    }

    #[inline(always)]
    fn count_imprecise<B: Bus>(&mut self, channel: &mut CommandChannel<B>) {
        if !self.oversized.is_empty() {
            self.judge_oversized(channel);
        }
    }

    #[cold]
    fn judge_oversized<B: Bus>(&mut self, channel: &mut CommandChannel<B>) {
        if !self.last_rows.is_empty() {
            let results = &channel.window()[self.plan.results_line..];
            let layout = create_job(self.last_rows.len()).layout;
            self.imprecise_count += self.oversized.take_imprecise_count(&self.plan.chain, results, layout);
        }
    }

    /// Fills `results`, from its start, with those of `rows`.
    #[inline(always)]
    pub fn apply<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        rows: Range<usize>,
        results: &mut Results,
    ) -> Result<Counters, Error> {
        self.reset_counters(channel)?;
        if rows.len() == 1 {
            self.apply_chunk(channel, patterns, rows.start..rows.start + 1, results, 0)?;
        } else {
            self.apply_chunks(channel, patterns, rows, results)?;
        }
        self.read_counters(channel)
    }

    #[inline(never)]
    fn apply_chunks<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        rows: Range<usize>,
        results: &mut Results,
    ) -> Result<(), Error> {
        for chunk in divide_rows(rows.clone(), self.plan.chunk_patterns) {
            self.apply_chunk(channel, patterns, chunk.clone(), results, chunk.start - rows.start)?;
        }
        Ok(())
    }

    /// Fills `results`, from row `first_result` on, with those of the chunk `rows`.
    #[inline(always)]
    fn apply_chunk<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        rows: Range<usize>,
        results: &mut Results,
        first_result: usize,
    ) -> Result<(), Error> {
        let result_rows = first_result..first_result + (rows.end - rows.start);
        self.start_chunk(channel, patterns, rows)?;
        channel.wait_for_completion()?;
        self.count_imprecise(channel);
        self.decode_window(channel, results, result_rows);
        Ok(())
    }

    /// Fills `rows` of `results`, at most a chunk, from input words that are already in `blocks`.
    pub fn apply_blocks<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        blocks: &[Line],
        results: &mut Results,
        rows: Range<usize>,
    ) -> Result<Counters, Error> {
        self.reset_counters(channel)?;
        self.start_stages(channel, create_job(rows.len()), |_, channel| {
            channel.window()[..blocks.len()].copy_from_slice(blocks);
            Ok(Transfer::activities(WordAddress(0), 0..blocks.len()))
        })?;
        channel.wait_for_completion()?;
        self.decode_window(channel, results, rows);
        channel.read_counters()
    }

    /// Runs every chunk of `pattern_count` patterns but the last, and starts that.
    #[inline(always)]
    pub fn submit<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        pattern_count: usize,
    ) -> Result<(), Error> {
        self.stored_results.clear();
        self.reset_counters(channel)?;
        // A constant count lets the compiler drop the loops and the choice of layout.
        match pattern_count {
            1 => self.start_chunk(channel, patterns, 0..1),
            _ => self.submit_chunks(channel, patterns, pattern_count),
        }
    }

    #[inline(never)]
    fn submit_chunks<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        pattern_count: usize,
    ) -> Result<(), Error> {
        let chunk_patterns = self.plan.chunk_patterns;
        for rows in divide_rows(0..pattern_count, chunk_patterns) {
            if rows.start > 0 {
                let last_layer = &self.plan.chain.last_layer().image.descriptor;
                let lines = self.plan.result_lines(last_layer, &create_job(chunk_patterns));
                if self.stored_results.is_empty() {
                    let line_count = (pattern_count - 1) / chunk_patterns * lines.len();
                    self.stored_results.try_reserve_exact(line_count).map_err(|_| Error::OutOfMemory(pattern_count))?;
                }
                channel.wait_for_completion()?;
                self.count_imprecise(channel);
                self.stored_results.extend_from_slice(&channel.window()[lines]);
            }
            self.start_chunk(channel, patterns, rows)?;
        }
        Ok(())
    }

    /// Fills `results` with those of the submitted call, whose last command must have ended.
    #[inline(always)]
    pub fn read_submitted<B: Bus>(&self, channel: &mut CommandChannel<B>, results: &mut Results) {
        if self.last_rows == (0..1) {
            self.decode_window(channel, results, 0..1);
        } else {
            self.read_chunks(channel, results);
        }
    }

    #[inline(never)]
    fn read_chunks<B: Bus>(&self, channel: &mut CommandChannel<B>, results: &mut Results) {
        if self.last_rows.start > 0 {
            let layout = create_job(self.plan.chunk_patterns).layout;
            results.decode(
                0..self.last_rows.start,
                self.plan.chain.last_layer(),
                self.isa,
                layout,
                &self.stored_results,
            );
        }
        self.decode_window(channel, results, self.last_rows.clone());
    }

    #[inline(always)]
    fn decode_window<B: Bus>(&self, channel: &mut CommandChannel<B>, results: &mut Results, rows: Range<usize>) {
        let layout = create_job(rows.len()).layout;
        let blocks = &channel.window()[self.plan.results_line..];
        results.decode(rows, self.plan.chain.last_layer(), self.isa, layout, blocks);
    }

    /// Runs each descriptor as a command of its own, and reads back every layer's outputs.
    pub fn inspect<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        pattern_count: usize,
    ) -> Result<Vec<LayerResults>, Error> {
        let plan = self.plan.clone();
        let layers = &plan.chain.layers;
        let mut results = vec![LayerResults::default(); layers.len()];
        for (layer, results) in layers.iter().zip(&mut results) {
            results.values = vec![0.0; pattern_count * layer.output_count()];
        }
        for rows in divide_rows(0..pattern_count, plan.chunk_patterns) {
            let job = create_job(rows.len());
            for stage in &plan.stages {
                if plan.stages.len() > 1 {
                    channel.upload_all(plan.list_uploads(stage))?;
                }
                for (index, (part, &layer)) in stage.descriptors.iter().zip(&stage.image_indices).enumerate() {
                    self.reset_counters(channel)?;
                    let is_first = layer == 0 && part.first_unit == 0;
                    let load = is_first.then(|| self.encode_chunk(channel, patterns, rows.clone())).transpose()?;
                    let result_lines = plan.result_lines(part, &job);
                    let store =
                        part.is_last_part().then(|| Transfer::activities(WordAddress(part.output), result_lines));
                    channel.start(&Job { first_layer: index as u32, layers: 1, ..job }, load, store)?;
                    channel.wait_for_completion()?;
                    if part.is_last_part() {
                        let blocks = &channel.window()[plan.results_line..];
                        let mut values = Results::Floats(&mut results[layer].values);
                        values.decode(rows.clone(), &layers[layer], self.isa, job.layout, blocks);
                        if layer + 1 == layers.len() {
                            self.last_rows = rows.clone();
                        }
                    }
                    results[layer].counters += self.read_counters(channel)?;
                }
            }
        }
        Ok(results)
    }

    /// Converts `rows` to words piece by piece, so that the DMA window stays in the processor's cache. Sends every piece
    /// but the last to the board, and returns the transfer of that.
    fn encode_chunk<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        rows: Range<usize>,
    ) -> Result<Transfer, Error> {
        let layout = self.plan.chain.input_layout(create_job(rows.len()).layout);
        let input_count = self.plan.chain.input_count();
        self.oversized.clear();
        let mut transfer = None;
        for piece in divide_rows(0..rows.len(), self.plan.count_piece_patterns()) {
            transfer.map(|previous| channel.load(previous)).transpose()?;
            let line_count = layout.lines(input_count, piece.len());
            let address = WordAddress((layout.lines(input_count, piece.start) * LINE_WORDS) as u32);
            let piece_rows = rows.start + piece.start..rows.start + piece.end;
            self.encode_piece(patterns, piece_rows, piece.start, layout, &mut channel.window()[..line_count])?;
            transfer = Some(Transfer::activities(address, 0..line_count));
        }
        Ok(transfer.expect("a chunk has a pattern"))
    }

    /// Fills `blocks` with the input words of `rows`, the first of which is pattern `first_pattern` of its chunk.
    #[inline(always)]
    fn encode_piece(
        &mut self,
        patterns: Patterns,
        rows: Range<usize>,
        first_pattern: usize,
        layout: Layout,
        blocks: &mut [Line],
    ) -> Result<(), Error> {
        let chain = &*self.plan.chain;
        let pattern_count = rows.end - rows.start;
        self.saturated_input_count += patterns.encode(rows, chain, self.isa, layout, blocks)?;
        let block_lines = if pattern_count == 1 { blocks.len() } else { layout.block_lines(chain.input_count()) };
        self.oversized.collect(chain, blocks, layout, block_lines, first_pattern..first_pattern + pattern_count);
        Ok(())
    }

    #[inline(always)]
    fn start_chunk<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        rows: Range<usize>,
    ) -> Result<(), Error> {
        self.last_rows = rows.clone();
        let pattern_count = rows.end - rows.start;
        let Some(repeated) = self.repeated.as_ref().filter(|repeated| repeated.pattern_count == pattern_count) else {
            return self.start_new_chunk(channel, patterns, rows);
        };
        let blocks = &mut channel.window()[..repeated.input_line_count];
        let layout = match create_job(pattern_count).layout {
            Layout::Rows => Layout::Rows,
            layout => self.plan.chain.input_layout(layout),
        };
        self.oversized.clear();
        self.encode_piece(patterns, rows, 0, layout, blocks)?;
        channel.start_prepared(&self.repeated.as_ref().expect("it was matched above").command)
    }

    /// Starts a chunk of any size, and keeps its command if that is the only one.
    #[inline(never)]
    fn start_new_chunk<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        rows: Range<usize>,
    ) -> Result<(), Error> {
        let pattern_count = rows.len();
        let job = create_job(pattern_count);
        let command = self
            .start_stages(channel, job, |executor, channel| executor.encode_chunk(channel, patterns, rows.clone()))?;
        if self.plan.stages.len() == 1 && pattern_count <= self.plan.count_piece_patterns() {
            let input_line_count = self.plan.pattern_lines(&job).len();
            self.repeated = Some(RepeatedChunk { pattern_count, input_line_count, command });
        }
        Ok(())
    }

    /// Runs a chunk through every stage but the last, starts that, and returns its command. `write_inputs` fills the DMA
    /// window.
    fn start_stages<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        job: Job,
        write_inputs: impl Fn(&mut Self, &mut CommandChannel<B>) -> Result<Transfer, Error>,
    ) -> Result<PreparedCommand, Error> {
        let stage_count = self.plan.stages.len();
        for index in 0..stage_count {
            if stage_count > 1 {
                channel.upload_all(self.plan.list_uploads(&self.plan.stages[index]))?;
            }
            let load = if index == 0 { Some(write_inputs(self, channel)?) } else { None };
            let descriptors = &self.plan.stages[index].descriptors;
            let last = descriptors.last().filter(|_| index + 1 == stage_count);
            let store =
                last.map(|layer| Transfer::activities(WordAddress(layer.output), self.plan.result_lines(layer, &job)));
            let command = PreparedCommand::new(&Job { layers: descriptors.len() as u32, ..job }, load, store);
            channel.start_prepared(&command)?;
            if last.is_some() {
                return Ok(command);
            }
            channel.wait_for_completion()?;
        }
        unreachable!("the last stage has a layer")
    }
}
