//! Trains a simulator on a table or loads its state, and applies it to the table's rows.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use sand_connect::{Model, Options, Placement, Progress, Simulator, Training, is_state_without_checksum};
use sand_data::{BindOptions, Binder, Dataset, ModelInputs, Preprocessor, Reader, RoleOptions, Target, Task};
use sand_train::cv::TableSource;
use sand_train::{TrainingSet, target_values};
use serde::Serialize;

use super::SimulatorOptions;
use super::results::{ResultCollector, ResultSummary, RowTarget};
use crate::board::BoardRequest;
use crate::output::check_distinct;
use crate::{FileKind, JobError, OutputFile};

/// The number of rows between two progress reports, and the maximum in one call of the board.
const BATCH_ROW_COUNT: usize = 1024;
/// The maximum number of dense features in one batch, so that wide one-hot rows take bounded memory.
const MAX_BATCH_FEATURES: usize = 1 << 21;

/// The options of [`run`].
#[derive(Clone, Default)]
pub struct ConnectOptions {
    /// The network and its run script.
    pub simulator: SimulatorOptions,
    /// The table.
    pub table: TableSource,
    /// The seed and the step limit.
    pub machine: Options,
    /// A saved state to start from.
    pub load: Option<PathBuf>,
    /// Whether a loaded state is trained further. Without one, training always runs.
    pub train: bool,
    /// Where to save the state.
    pub save: Option<PathBuf>,
    /// A CSV file for each row's result, or `-` for standard output.
    pub output: Option<PathBuf>,
    /// The board that applies the network, if one is to.
    pub board: Option<BoardRequest>,
}

/// The report of [`run`].
#[derive(Clone, Debug, Default, Serialize)]
pub struct ConnectReport {
    /// The network's name.
    pub network: String,
    /// The rows that it was applied to.
    pub rows: u64,
    /// The epochs that it was trained for in this run.
    pub epochs: u64,
    /// The duration of training, in seconds.
    pub seconds: f64,
    /// The fraction of the table's rows that it classifies correctly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<f64>,
    /// The fraction of a numeric target's variance that it explains.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub r2: Option<f64>,
    /// Where each procedure runs, if the board was asked for.
    pub board: Vec<Placement>,
    /// The board's clock cycles.
    pub cycles: u64,
    /// The assumptions that were made about the state and the table.
    pub notes: Vec<String>,
}

/// Trains or loads the network, and applies it to the table.
///
/// # Errors
/// If an input cannot be read or used, the network fails at run time, or an output cannot be written. No file is
/// written in that case.
pub fn run(options: &ConnectOptions, mut on_progress: impl FnMut(&Progress)) -> Result<ConnectReport, JobError> {
    run_driven(options, &options.simulator.open()?, |training, _| {
        while !training.is_finished() {
            training.step(BATCH_ROW_COUNT as u64)?;
            on_progress(training.progress());
        }
        Ok(())
    })
}

/// As [`run`], for a compiled `simulator` whose training is stepped by `drive`.
///
/// # Errors
/// Those of [`run`] and of `drive`.
pub fn run_driven(
    options: &ConnectOptions,
    simulator: &Simulator,
    drive: impl FnOnce(&mut Training, &Dataset) -> Result<(), JobError>,
) -> Result<ConnectReport, JobError> {
    let ConnectOptions { simulator: files, table, load, save, output, .. } = options;
    let script = files.script_path();
    let inputs: [&Path; 3] = [&files.source, &script, &table.path];
    check_distinct(save.iter().chain(output))?;
    // The state may replace the one that it started from.
    let state_file = save.as_ref().map(|path| OutputFile::create(path, FileKind::ConnectState, &inputs)).transpose()?;
    let inputs = Vec::from_iter(inputs.into_iter().chain(load.as_deref()));
    let results_file = output.as_ref().map(|path| OutputFile::create(path, FileKind::Table, &inputs)).transpose()?;
    let board = options.board.as_ref().map(BoardRequest::to_options).transpose()?;

    let mut state_notes = Vec::new();
    let loaded = load.as_ref().map(|path| {
        let to_input_error = |cause: String| JobError::input(format!("{}: {cause}", path.display()));
        let bytes = fs::read(path).map_err(|error| to_input_error(error.to_string()))?;
        if is_state_without_checksum(&bytes) {
            let path = path.display();
            state_notes
                .push(format!("{path} has format version 1, with no checksum to show damage; saving it adds one"));
        }
        Model::load(simulator, &bytes, &options.machine).map_err(|error| to_input_error(error.to_string()))
    });
    let mut report = ConnectReport { network: simulator.program().name().to_owned(), ..Default::default() };
    let (mut model, dataset) = match loaded.transpose()? {
        Some(model) if !options.train => (model, None),
        loaded => {
            let roles = RoleOptions { task: simulator.select_task(table.roles.task), ..table.roles.clone() };
            let roles = loaded.iter().fold(roles, |roles, model| with_learned_target(roles, model.preprocessor()));
            let trained = loaded.as_ref().map(Model::preprocessor);
            let dataset = TableSource { roles, ..table.clone() }.open_as_trained(trained, |_| {})?;
            let set = TrainingSet::whole(&dataset);
            let mut training = match loaded {
                Some(model) => Training::resume(model, &set, options.machine.seed)?,
                None => Training::new(simulator, &set, &options.machine)?,
            };
            let start = Instant::now();
            drive(&mut training, &dataset)?;
            report.epochs = training.progress().epochs;
            report.seconds = start.elapsed().as_secs_f64();
            (training.finish()?, Some(dataset))
        }
    };

    let state = state_file.map(|file| (file, model.save()));
    report.board = board.map(|board| model.use_board(&board)).unwrap_or_default();
    let mut collector = ResultCollector::new(model, results_file);
    let notes = match dataset {
        // A table in memory has rounded its cells. Reading the file again gives the bytes that `--load` will give.
        Some(dataset) if table.path != Path::new("-") && table.path.is_file() => {
            apply_to_stream(&mut collector, table).map(|_| dataset.notes())
        }
        Some(dataset) => apply_to_dataset(&mut collector, &dataset),
        None => apply_to_stream(&mut collector, table),
    };
    // A closed pipe counts as success, so it must not cost the state.
    if notes.as_ref().is_err_and(|error| !error.is_closed_pipe()) {
        return notes.map(|_| report);
    }
    if let Some((mut file, bytes)) = state {
        file.write_all(&bytes).map_err(file.error_mapper())?;
        file.commit()?;
    }
    let notes = [state_notes, notes?].concat();
    let ResultSummary { row_count, scores, cycles } = collector.finish()?;
    let r2 = scores.regression_metrics().and_then(|metrics| metrics.r2);
    Ok(ConnectReport { rows: row_count, accuracy: scores.accuracy(), r2, cycles, notes, ..report })
}

/// Further training takes the target that the model has learned, wherever this table has it.
fn with_learned_target(mut roles: RoleOptions, preprocessor: &Preprocessor) -> RoleOptions {
    if let Some(target) = &preprocessor.target {
        roles.task = if matches!(target, Target::Classes { .. }) { Task::Classify } else { Task::Regress };
        if roles.target.is_empty() {
            roles.target = target.names().into_iter().map(str::to_owned).collect();
        }
    }
    roles
}

/// Applies the model to a table in memory, and returns the notes on the table.
fn apply_to_dataset(collector: &mut ResultCollector, dataset: &Dataset) -> Result<Vec<String>, JobError> {
    let inputs = Preprocessor { target: None, ..collector.model.preprocessor().clone() };
    let batch_row_count = (MAX_BATCH_FEATURES / inputs.width()).clamp(1, BATCH_ROW_COUNT);
    for rows in Vec::from_iter(0..dataset.table().row_count()).chunks(batch_row_count) {
        let examples = dataset.transform(&inputs, rows)?;
        collector.add_rows(&examples.features, |index| RowTarget {
            label: dataset
                .classes()
                .and_then(|all| all.labels.get(all.of_row[rows[index]] as usize))
                .map(String::as_str),
            values: target_values(dataset, rows[index]).collect(),
            weight: examples.weights.as_ref().map_or(1.0, |weights| weights[index].into()),
        })?;
    }
    Ok(dataset.notes())
}

/// Applies the model to a table as it is read, and returns the notes on the table.
fn apply_to_stream(collector: &mut ResultCollector, source: &TableSource) -> Result<Vec<String>, JobError> {
    let RoleOptions { target, weight, ignore, .. } = source.roles.clone();
    let options = BindOptions { target, weight, ignore, ..BindOptions::default() };
    let reader = Reader::open(&source.path, &source.read)?;
    let mut table = Binder::new(reader, ModelInputs::Fitted(collector.model.preprocessor()), &options)?;
    while let Some(batch) = table.next_batch()? {
        collector.add_rows(batch.features, |row| RowTarget {
            label: batch.label(row),
            values: batch.target_values(row).collect(),
            weight: batch.weights[row],
        })?;
    }
    Ok([table.reader().unusual_notes(), table.notes()].concat())
}
