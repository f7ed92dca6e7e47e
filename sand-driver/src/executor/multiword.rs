//! Runs a multiword net: for each layer, the host splits the inputs, the board multiplies, and the host finishes.

use std::ops::Range;

use sand_compiler::memory::MultiwordPlan;
use sand_compiler::multiword::{Estimate, PatternScale};
use sand_spec::registers::Counters;
use sand_spec::{Bus, Layout, Line, WordAddress};

use super::chunks::divide_rows;
use crate::channel::{CommandChannel, Transfer};
use crate::error::Error;
use crate::exact_sums::SumSlice;
use crate::patterns::Patterns;
use crate::results::{LayerResults, Results};

/// A multiword net on a board, with the buffers of one chunk.
#[derive(Clone, Debug)]
pub(crate) struct MultiwordExecutor {
    plan: MultiwordPlan,
    buffers: ChunkBuffers,
    /// The results and counters of a submitted call, which has run to its end.
    pub submitted: LayerResults,
}

#[derive(Clone, Debug, Default)]
struct ChunkBuffers {
    /// The inputs of the next layer, pattern after pattern.
    values: Vec<Estimate>,
    next_values: Vec<Estimate>,
    /// The last layer's outputs, as the caller gets them.
    floats: Vec<f32>,
    scales: Vec<PatternScale>,
    digit_blocks: Vec<Line>,
    sums: Vec<i64>,
}

impl MultiwordExecutor {
    /// Uploads the weights if they stay on the board.
    pub fn load<B: Bus>(channel: &mut CommandChannel<B>, plan: MultiwordPlan) -> Result<Self, Error> {
        if let [stage] = &plan.stages[..] {
            channel.upload_all(plan.list_uploads(stage))?;
        }
        Ok(Self { plan, buffers: ChunkBuffers::default(), submitted: LayerResults::default() })
    }

    fn output_count(&self) -> usize {
        self.plan.net.layers[self.plan.net.layers.len() - 1].output_count()
    }

    /// Fills `results`, from its start, with those of `rows`.
    #[inline(never)]
    pub fn apply<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        rows: Range<usize>,
        results: &mut Results,
    ) -> Result<Counters, Error> {
        let mut counters = Counters::default();
        for chunk in divide_rows(rows.clone(), self.plan.chunk_patterns) {
            self.run_chunk(channel, patterns, chunk.clone(), |_, _, layer_counters| counters += layer_counters)?;
            let output_count = self.output_count();
            let ChunkBuffers { values, floats, .. } = &mut self.buffers;
            floats.clear();
            floats.extend(values.iter().map(|output| output.value as f32));
            results.copy_floats(chunk.start - rows.start, output_count, floats);
        }
        Ok(counters)
    }

    /// Runs `pattern_count` patterns to the end, and keeps the outcome in [`submitted`](Self::submitted).
    #[inline(never)]
    pub fn submit<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        pattern_count: usize,
    ) -> Result<(), Error> {
        let value_count = pattern_count * self.output_count();
        let mut values = std::mem::take(&mut self.submitted.values);
        values.clear();
        values.try_reserve_exact(value_count).map_err(|_| Error::OutOfMemory(pattern_count))?;
        values.resize(value_count, 0.0);
        let counters = self.apply(channel, patterns, 0..pattern_count, &mut Results::Floats(&mut values))?;
        self.submitted = LayerResults { values, counters };
        Ok(())
    }

    /// Runs `pattern_count` patterns, and returns every layer's outputs.
    pub fn inspect<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        pattern_count: usize,
    ) -> Result<Vec<LayerResults>, Error> {
        let mut results = vec![LayerResults::default(); self.plan.net.layers.len()];
        for chunk in divide_rows(0..pattern_count, self.plan.chunk_patterns) {
            self.run_chunk(channel, patterns, chunk, |layer, outputs, counters| {
                results[layer].values.extend(outputs.iter().map(|output| output.value as f32));
                results[layer].counters += counters;
            })?;
        }
        Ok(results)
    }

    /// Runs `rows` through all layers. `observe_layer` gets each layer's index, outputs and counters.
    fn run_chunk<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        patterns: Patterns,
        rows: Range<usize>,
        mut observe_layer: impl FnMut(usize, &[Estimate], Counters),
    ) -> Result<(), Error> {
        let Self { plan, buffers, .. } = self;
        let inputs = patterns.read_finite(rows, plan.net.layers[0].input_count())?;
        buffers.values.clear();
        buffers.values.extend(inputs.iter().map(|&input| Estimate { value: input.into(), error: 0.0 }));
        for (index, layer) in plan.net.layers.iter().enumerate() {
            channel.reset_counters()?;
            buffers.run_layer(channel, plan, index)?;
            let mut counters = channel.read_counters()?;
            let is_last = index + 1 == plan.net.layers.len();
            // A result may overflow to infinity, as in float arithmetic; a layer's input must be finite.
            let is_invalid = |output: &&mut Estimate| output.value.is_nan() || (output.value.is_infinite() && !is_last);
            for output in buffers.values.iter_mut().filter(is_invalid) {
                *output = Estimate::default();
                counters.unfitted += 1;
            }
            if is_last {
                let results = buffers.values.chunks(layer.output_count());
                counters.imprecise = results.filter(|outputs| plan.net.is_imprecise(outputs)).count() as u64;
            }
            observe_layer(index, &buffers.values, counters);
        }
        Ok(())
    }
}

impl ChunkBuffers {
    /// Replaces `values` with the outputs of the layer at `index`.
    fn run_layer<B: Bus>(
        &mut self,
        channel: &mut CommandChannel<B>,
        plan: &MultiwordPlan,
        index: usize,
    ) -> Result<(), Error> {
        let layer = &plan.net.layers[index];
        let sum_layout = &layer.product.layout;
        let word_count = layer.product.input_word_count();
        let patterns = self.values.chunks(layer.input_count());
        let board_patterns = patterns.len() * word_count;

        self.digit_blocks.resize(Layout::Rows.lines(sum_layout.width(), board_patterns), Line::default());
        let blocks = self.digit_blocks.chunks_mut(Layout::Rows.lines(sum_layout.width(), word_count));
        self.scales.clear();
        self.scales
            .extend(patterns.clone().zip(blocks).map(|(inputs, blocks)| layer.product.split_pattern(inputs, blocks)));

        self.sums.clear();
        self.sums.resize(board_patterns * sum_layout.shape().units, 0);
        for command in &plan.commands[index] {
            if let Some(stage) = command.reloaded_stage {
                channel.upload_all(plan.list_uploads(&plan.stages[stage]))?;
            }
            let part = &command.descriptor;
            let job = command.create_job(board_patterns);
            let slice = SumSlice { sum_layout, layout: job.layout, units: command.units.clone(), shift: command.shift };
            let load = (part.first_unit == 0).then(|| {
                let blocks = &mut channel.window()[part.input_lines(&job)];
                blocks.copy_from_slice(&self.digit_blocks);
                slice.write_feedback(&self.sums, blocks);
                Transfer::activities(WordAddress(part.input), part.input_lines(&job))
            });
            let store =
                part.is_last_part().then(|| Transfer::activities(WordAddress(part.output), part.output_lines(&job)));
            channel.start(&job, load, store)?;
            channel.wait_for_completion()?;
            if part.is_last_part() {
                slice.add_results(&channel.window()[part.output_lines(&job)], &mut self.sums);
            }
        }

        self.next_values.clear();
        let sums = self.sums.chunks(word_count * sum_layout.shape().units);
        for ((inputs, scale), sums) in patterns.zip(&self.scales).zip(sums) {
            layer.finish_pattern(inputs, scale, sums, &mut self.next_values);
        }
        // A copy, not a swap, so that each buffer reaches its final capacity in the first call.
        self.values.clone_from(&self.next_values);
        Ok(())
    }
}
