//! Runs a model on the board and on its float net, and reports scores, errors and timing.
//!
//! The table is streamed in batches of a fixed size, so neither memory nor cycles depend on how it is read.

mod batch;
mod comparison;
mod deviation;
mod executor;
mod inspector;
mod layers;
mod options;
mod output_statistics;
mod plot;
mod precision_trial;
mod profiler;
mod reference;
mod report;
mod results;
mod roc;
mod runner;
mod scores;
mod target_classes;
mod verdict;

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

pub use deviation::Deviation;
pub use inspector::LayerStatistics;
pub use layers::LayerReport;
pub use options::RunOptions;
pub use report::{BoardReport, NetReport, RunReport};
pub use roc::{RocAccumulator, RocMetrics, RocReport};
use runner::Runner;
use sand_data::{Progress, Reader};
use sand_model::Model;
use sand_remedy::Setting;
use sand_train::pool::Pool;
pub use scores::{ClassificationReport, RegressionReport};
pub use verdict::{ComparisonReport, FailedCheck, Metric};

use crate::{InputOptions, Inputs, JobError, examples};

/// Runs a model on every row of a table. `on_progress` is called after each batch that is read.
///
/// # Errors
/// If an input cannot be read, the options conflict, the board cannot run the net, or an output cannot be written.
/// No output file is changed then.
pub fn run(
    files: &InputOptions,
    options: &RunOptions,
    on_progress: impl FnMut(Progress),
) -> Result<RunReport, JobError> {
    run_on_pool(None, files, options, on_progress)
}

/// As [`run`], with a split layer on the nodes of `pool` instead of this process's threads.
///
/// # Errors
/// As [`run`], or if a node fails.
pub fn run_on_pool(
    pool: Option<&dyn Pool>,
    files: &InputOptions,
    options: &RunOptions,
    on_progress: impl FnMut(Progress),
) -> Result<RunReport, JobError> {
    let start_time = Instant::now();
    let report = run_table(Inputs::open(files)?, options, &[&files.model, &files.data], pool, on_progress)?;
    Ok(RunReport { host_seconds: start_time.elapsed().as_secs_f64(), ..report })
}

/// Runs the built-in handwritten-digits example.
///
/// ```
/// let report = sand_jobs::run::demo(&Default::default())?;
/// assert!(report.rows == 540 && report.classification.unwrap().accuracy > 0.95);
/// # Ok::<(), sand_jobs::JobError>(())
/// ```
///
/// # Errors
/// As [`run`].
pub fn demo(options: &RunOptions) -> Result<RunReport, JobError> {
    let start_time = Instant::now();
    let model = Model::from_bytes(examples::DIGITS_MODEL)?;
    let reader = Reader::from_stream("digits.csv", examples::DIGITS_TABLE, &Default::default())?;
    let report = run_table(Inputs::new(model, reader, &Default::default())?, options, &[], None, |_| {})?;
    Ok(RunReport { host_seconds: start_time.elapsed().as_secs_f64(), ..report })
}

/// No output may replace one of `input_paths`.
fn run_table(
    mut inputs: Inputs,
    options: &RunOptions,
    input_paths: &[&Path],
    pool: Option<&dyn Pool>,
    mut on_progress: impl FnMut(Progress),
) -> Result<RunReport, JobError> {
    if !options.classes.is_empty() {
        let labelled = Arc::unwrap_or_clone(inputs.model).with_labels(options.classes.clone());
        inputs.model = Arc::new(labelled.map_err(|error| JobError::usage(format!("{}: {error}", Setting::Classes)))?);
    }
    let model = Arc::clone(&inputs.model);
    let mut protected_paths = input_paths.to_vec();
    protected_paths.extend(model.external_files().chain(options.board.file.as_deref()));
    let mut runner = Runner::new(&model, &inputs.table, options, &protected_paths, pool)?;
    while let Some(rows) = inputs.table.next_batch()? {
        runner.add_rows(&rows)?;
        on_progress(inputs.table.progress());
    }
    let report = runner.finish(inputs.collect_notes())?;
    Ok(RunReport { unseen_cells: inputs.table.unseen_cell_count(), ..report })
}
