//! The state of one run: takes each batch through the board and the float net, and accumulates the report.

use std::path::Path;
use std::sync::Arc;

use sand_data::{Binder, FeatureBatch};
use sand_driver::{BoardOptions, Formats, Precision, Program};
use sand_model::Model;
use sand_runtime::{Predictions, Session};
use sand_train::pool::Pool;

use super::batch::{Batch, BatchResults};
use super::comparison::{Comparison, selects_class};
use super::executor::RunExecutor;
use super::inspector::LayerInspector;
use super::layers::build_layer_reports;
use super::plot::build_panels;
use super::precision_trial::PrecisionTrial;
use super::reference::FloatReference;
use super::report::format_precision;
use super::results::ResultsFile;
use super::scores::ScoreAccumulator;
use super::{BoardReport, ComparisonReport, NetReport, RunOptions, RunReport};
use crate::output::check_distinct;
use crate::timing::{Timing, Workload};
use crate::{JobError, OutputFile, plot};

/// The approximate number of values in a batch for each board, summed over all layers.
const BATCH_VALUE_COUNT: usize = 1 << 16;

pub(super) struct Runner<'a> {
    model: &'a Arc<Model>,
    options: &'a RunOptions,
    program: Program,
    board: BoardOptions,
    session: Session<RunExecutor>,
    reference: FloatReference<'a>,
    rows_per_batch: usize,
    batch: Batch,
    board_results: BatchResults,
    float_results: BatchResults,
    comparison: Comparison,
    trial: PrecisionTrial,
    scores: ScoreAccumulator<'a>,
    inspector: Option<LayerInspector>,
    results_file: Option<ResultsFile>,
    plot_file: Option<OutputFile>,
}

impl<'a> Runner<'a> {
    /// Compiles the model, and opens the boards and the outputs. No output may replace one of `input_paths`.
    pub fn new(
        model: &'a Arc<Model>,
        table: &Binder,
        options: &'a RunOptions,
        input_paths: &[&Path],
        pool: Option<&dyn Pool>,
    ) -> Result<Self, JobError> {
        check_distinct(options.output_paths())?;
        let net = model.net();
        let program = Program::compile(net, &options.precision)?;
        let executor = RunExecutor::open(program.clone(), options, input_paths, pool)?;
        let board = *executor.board();
        let inspects_layers = options.layers || matches!(options.precision, Precision::Fixed(_));
        // Every board gets whole chunks, so the batches take as many cycles as a single call would.
        let row_multiple = program.cost(&board.config, 0)?.chunk_patterns * options.boards;
        let preferred_row_count = BATCH_VALUE_COUNT * options.boards / net.sizes().iter().sum::<usize>();
        let create_results_file = |path| ResultsFile::create(path, input_paths, model, table);
        Ok(Self {
            model,
            options,
            board,
            session: Session::with_executor(Arc::clone(model), executor),
            reference: FloatReference::new(net, board.isa, inspects_layers),
            rows_per_batch: row_multiple * (preferred_row_count / row_multiple).max(1),
            batch: Batch::default(),
            board_results: BatchResults::default(),
            float_results: BatchResults::default(),
            comparison: Comparison::new(model, options.plot.is_some()),
            trial: PrecisionTrial::default(),
            scores: ScoreAccumulator::new(model, table, options)?,
            inspector: inspects_layers.then(|| LayerInspector::new(net, &program, options, &board)).transpose()?,
            results_file: options.output.as_deref().map(create_results_file).transpose()?,
            plot_file: options.plot.as_deref().map(|path| plot::create(path, input_paths)).transpose()?,
            program,
        })
    }

    /// Appends `rows` to the current batch, and processes each batch that becomes full.
    pub fn add_rows(&mut self, rows: &FeatureBatch) -> Result<(), JobError> {
        for (row, pattern) in rows.features.chunks_exact(self.model.net().inputs()).enumerate() {
            self.batch.push_row(rows, row, pattern, self.scores.encode_target(rows, row));
            if self.batch.row_count() == self.rows_per_batch {
                self.process_batch()?;
            }
        }
        Ok(())
    }

    fn process_batch(&mut self) -> Result<(), JobError> {
        let Self { model, batch, board_results, float_results, .. } = self;
        let needs_margins = self.scores.needs_margins();
        board_results.store(&self.session.predict_patterns(&batch.patterns)?, needs_margins);
        self.reference.evaluate(&batch.patterns);
        float_results.store(&Predictions::new(model, self.reference.outputs(), Default::default()), needs_margins);
        self.comparison.add(board_results, float_results, &batch.lines);
        self.trial.add(batch, board_results, float_results, &self.comparison);
        self.scores.add(batch, board_results, float_results);
        if let Some(inspector) = &mut self.inspector {
            inspector.add(&batch.patterns, &self.reference)?;
        }
        if let Some(file) = &mut self.results_file {
            file.write_batch(model, batch, board_results)?;
        }
        batch.clear();
        Ok(())
    }

    /// Processes the last batch, commits the outputs, and returns the report, which includes `notes`.
    pub fn finish(mut self, mut notes: Vec<String>) -> Result<RunReport, JobError> {
        if self.batch.row_count() > 0 {
            self.process_batch()?;
        }
        let Self { model, options, board, comparison, .. } = self;
        let net = model.net();
        let scores = self.scores.finish(&mut notes)?;
        notes.extend(self.session.executor().describe_split());
        let measurements = self.session.into_executor().finish()?;
        if let Some(file) = self.plot_file {
            plot::write(file, &build_panels(&comparison, scores.classification.as_ref()))?;
        }
        self.results_file.map(ResultsFile::commit).transpose()?;

        let is_classifier = scores.classification.is_some() || (scores.regression.is_none() && selects_class(model));
        let assessments = comparison.assess_outputs(is_classifier);
        let verdict = ComparisonReport::new(&comparison, &assessments, &scores, is_classifier);
        let suggested_formats = self.inspector.as_ref().and_then(|inspector| inspector.suggest_formats(net, options));
        let candidates = list_alternatives(&options.precision, suggested_formats.as_ref());
        let suggested_precision =
            if verdict.enough_bits { None } else { self.trial.find_precision(candidates, model, &board, &assessments) };

        let workload = Workload {
            pattern_count: comparison.row_count(),
            connection_count: net.connections(),
            board_count: options.boards,
        };
        let single_pattern = Workload { pattern_count: 1, board_count: 1, ..workload };
        let counters = measurements.counters;
        let latency = measurements.latency;
        Ok(RunReport {
            rows: comparison.row_count(),
            net: NetReport::new(model),
            board: BoardReport::new(&board, options),
            timing: Timing::new(&board.config, workload, counters.cycles, counters.bus_words),
            latency: Timing::new(&board.config, single_pattern, latency.cycles, latency.bus_words),
            reload_bus_words: measurements.reload_bus_words,
            saturations: counters.saturations,
            imprecise: counters.imprecise,
            clipped_weights: self.program.clipped_weights().iter().sum(),
            comparison: verdict,
            classification: scores.classification,
            regression: scores.regression,
            suggested_format: suggested_formats.map(|formats| formats.to_string()),
            suggested_precision: suggested_precision.as_ref().map(format_precision),
            layers: build_layer_reports(
                net,
                &self.program,
                &measurements.layer_cycles,
                self.inspector.map(LayerInspector::finish),
            ),
            trace: measurements.trace,
            unseen_cells: 0,
            emulation_seconds: measurements.emulation_seconds,
            host_seconds: 0.0,
            notes,
        })
    }
}

/// Returns the precisions to try instead of `current`, with the most similar first.
fn list_alternatives(current: &Precision, suggested_formats: Option<&Formats>) -> Vec<Precision> {
    let formats = suggested_formats.filter(|_| matches!(current, Precision::Fixed(_))).cloned().map(Precision::Fixed);
    formats.into_iter().chain([Precision::Default, Precision::Full]).filter(|precision| precision != current).collect()
}
