//! Endpoints for a model on the board: its results and cycles, sweeps, and the cycle engine step by step.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use sand_data::BindOptions;
use sand_driver::Precision;
use sand_jobs::board::{BoardRequest, Parameter, Unit};
use sand_jobs::run::{ClassificationReport, RunOptions, RunReport};
use sand_jobs::stepper::Stepper;
use sand_jobs::sweep::SweepOptions;
use sand_jobs::trace::Window;
use sand_jobs::{InputOptions, Inputs, JobError};
use sand_model::Model;
use sand_train::{ClassScores, Scorer, Scores};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{AppState, tables};
use crate::command_line::CommandLine;
use crate::error::{ManagerError, Result};
use crate::table_options::TableOptions;

/// The page lists this many of a sweep's points.
const MAX_LISTED_POINT_COUNT: usize = 200;

/// A model and a board. Each value is text, as the command line takes it.
#[derive(Debug, Deserialize)]
pub struct BoardSetup {
    model: String,
    /// By the names of the board's [`Parameter`]s.
    #[serde(default)]
    hardware: BTreeMap<String, String>,
    precision: Option<String>,
}

impl BoardSetup {
    fn parse_board(&self) -> Result<BoardRequest> {
        let mut request = BoardRequest::default();
        for (name, text) in &self.hardware {
            let parameter: Parameter = name.parse().map_err(ManagerError::new)?;
            let values = parameter.parse_list(text).map_err(|cause| ManagerError::new(format!("{name}: {cause}")))?;
            request.values.insert(parameter, values);
        }
        Ok(request)
    }

    fn parse_precision(&self) -> Result<Precision> {
        Ok(self.precision.as_deref().unwrap_or("default").parse()?)
    }

    fn append_cli_arguments(&self, command: CommandLine) -> CommandLine {
        let is_fixed_format = matches!(self.parse_precision(), Ok(Precision::Fixed(_)));
        let precision_flag = if is_fixed_format { "--format" } else { "--precision" };
        command.with_options(self.hardware.clone()).with_flag(precision_flag, &self.precision)
    }
}

/// A model to run on a table.
#[derive(Debug, Deserialize)]
pub struct InferenceRequest {
    #[serde(flatten)]
    setup: BoardSetup,
    table: TableOptions,
    /// Labels for the model's classes, in the order of its outputs.
    #[serde(default)]
    classes: Vec<String>,
    /// Which of two classes is the signal.
    signal: Option<String>,
    /// Columns whose text is copied into the results.
    #[serde(default)]
    keep: Vec<String>,
}

/// An [`InferenceRequest`] as the job takes it.
pub struct InferenceJob {
    pub inputs: InputOptions,
    pub options: RunOptions,
    pub command: CommandLine,
}

impl InferenceRequest {
    /// Parses the options, and leaves out the columns that the Data view shows as left out if the model allows that.
    pub fn prepare_job(&self, state: &AppState) -> Result<InferenceJob> {
        let table = self.exclude_left_out_columns(state).unwrap_or_else(|| self.table.clone());
        let options = RunOptions {
            board: self.setup.parse_board()?,
            precision: self.setup.parse_precision()?,
            classes: self.classes.clone(),
            signal: self.signal.clone(),
            ..RunOptions::default()
        };
        let command = CommandLine::new("run").with_file(&self.setup.model).with_file(&table.name);
        let command = self.setup.append_cli_arguments(command.with_options(table.list_inference_options()));
        let classes = (!self.classes.is_empty()).then(|| self.classes.join(","));
        let command =
            command.with_flag("--classes", classes).with_flag("--signal", &self.signal).with_flag("--keep", &self.keep);
        Ok(InferenceJob { inputs: self.resolve_inputs(state, &table)?, options, command })
    }

    fn resolve_inputs(&self, state: &AppState, table: &TableOptions) -> Result<InputOptions> {
        Ok(InputOptions {
            model: state.workspace.resolve_path(&self.setup.model)?,
            data: state.workspace.resolve_path(&table.name)?,
            read: table.to_read_options(),
            bind: BindOptions { keep: self.keep.clone(), ..table.to_bind_options() },
        })
    }

    /// Returns the table's options with its identifier and free-text columns ignored, if the model takes its columns
    /// by position and the remaining ones fit it.
    fn exclude_left_out_columns(&self, state: &AppState) -> Option<TableOptions> {
        if Model::load(state.workspace.resolve_path(&self.setup.model).ok()?).ok()?.preprocessor().is_some() {
            return None;
        }
        let columns = tables::compute_report(state, &self.table).ok()?.column_details;
        let left_out_names = columns.into_iter().filter(|column| column.role == "left out").map(|column| column.name);
        let mut table = self.table.clone();
        table.ignore.extend(left_out_names.filter(|name| !self.table.ignore.contains(name)));
        let has_more_ignored = table.ignore.len() > self.table.ignore.len();
        (has_more_ignored && Inputs::open(&self.resolve_inputs(state, &table).ok()?).is_ok()).then_some(table)
    }
}

/// Calls `job` with a temporary path for its plot, and returns its report, the plot, and `command` with a flag that
/// writes the plot to `plot_name`.
pub fn run_with_plot<Report: Serialize>(
    state: &AppState,
    command: CommandLine,
    plot_name: &str,
    job: impl FnOnce(PathBuf) -> Result<Report, JobError>,
) -> Result<Value> {
    let scratch_directory = state.workspace.create_scratch_directory()?;
    let path = scratch_directory.path().join(plot_name);
    let report = job(path.clone())?;
    let command = command.with_flag("--plot", [plot_name]);
    Ok(json!({ "report": report, "plot": fs::read_to_string(path)?, "plot_name": plot_name, "command": command }))
}

pub fn run_model(state: &AppState, request: InferenceRequest) -> Result<Value> {
    let InferenceJob { inputs, options, command } = request.prepare_job(state)?;
    run_with_plot(state, command.with_switch("--layers"), "board.svg", |plot_path| {
        let mut report =
            sand_jobs::run::run(&inputs, &RunOptions { layers: true, plot: Some(plot_path), ..options }, |_| {})?;
        report.notes.iter_mut().for_each(|note| *note = state.workspace.relativize_paths(note));
        let class_scores = report.classification.as_ref().and_then(compute_class_scores);
        Ok(BoardRunReport { report, class_scores })
    })
}

#[derive(Serialize)]
struct BoardRunReport {
    #[serde(flatten)]
    report: RunReport,
    class_scores: Option<Vec<ClassScores>>,
}

/// The precision and recall of each class on the board; `None` if there are too many classes for a confusion matrix.
fn compute_class_scores(report: &ClassificationReport) -> Option<Vec<ClassScores>> {
    let mut scorer = Scorer::for_classes(&report.classes);
    for (actual, row) in report.confusion.as_ref()?.iter().enumerate() {
        row.iter().enumerate().for_each(|(predicted, &weight)| scorer.add_class(actual, predicted, weight));
    }
    if let Scores::Classes { classes, .. } = scorer.get_scores() { Some(classes) } else { None }
}

#[derive(Deserialize)]
pub struct SweepRequest {
    #[serde(flatten)]
    setup: BoardSetup,
    /// A list of batch sizes.
    batch: Option<String>,
}

pub fn sweep_boards(state: &AppState, SweepRequest { setup, batch }: SweepRequest) -> Result<Value> {
    let batches = batch.as_deref().map(|text| Unit::Count.parse_list(text)).transpose();
    let options = SweepOptions {
        model: state.workspace.resolve_path(&setup.model)?,
        board: setup.parse_board()?,
        batches: batches.map_err(|cause| ManagerError::new(format!("batch: {cause}")))?.unwrap_or_default(),
        precision: setup.parse_precision()?,
        ..Default::default()
    };
    let command =
        setup.append_cli_arguments(CommandLine::new("sweep").with_file(&setup.model)).with_flag("--batch", batch);
    run_with_plot(state, command, "sweep.svg", |plot_path| {
        let report = sand_jobs::sweep::sweep(&SweepOptions { plot: Some(plot_path), ..options })?;
        let listed_points = &report.points[..report.points.len().min(MAX_LISTED_POINT_COUNT)];
        Ok(json!({ "point_count": report.points.len(), "points": listed_points, "notes": report.notes }))
    })
}

/// The cycles from `start` up to `end` of a model on a table.
#[derive(Deserialize)]
pub struct CycleRangeRequest {
    #[serde(flatten)]
    pub inference: InferenceRequest,
    start: u64,
    end: u64,
}

impl CycleRangeRequest {
    pub fn to_window(&self) -> Window {
        Window { start: self.start, end: self.end }
    }

    /// Appends the flag that limits a trace to these cycles.
    pub fn append_cli_arguments(&self, command: CommandLine) -> CommandLine {
        command.with_flag("--window", [format!("{}..{}", self.start, self.end)])
    }
}

/// A stepper, and the command that runs the same model on the same table.
pub struct CachedStepper {
    stepper: Stepper,
    command: CommandLine,
}

pub fn replay_cycles(state: &AppState, request: CycleRangeRequest) -> Result<Value> {
    let inference = &request.inference;
    let mut input_names = vec![inference.setup.model.clone(), inference.table.name.clone()];
    // Any of these may hold the model's external weights.
    input_names
        .extend(state.workspace.list_files()?.into_iter().map(|file| file.name).filter(|name| name.ends_with("data")));
    let stamps = input_names.iter().map(|name| state.workspace.get_stamp(name)).collect::<Result<Vec<_>>>()?;
    let cached = state.stepper_cache.get_or_compute(format!("{inference:?} {stamps:?}"), || -> Result<_> {
        let InferenceJob { inputs, options, command } = inference.prepare_job(state)?;
        Ok(CachedStepper { stepper: Stepper::open(&inputs, &options.board, &options.precision)?, command })
    })?;
    let command = request.append_cli_arguments(cached.command.clone().with_flag("--trace", ["trace.txt"]));
    Ok(
        json!({ "summary": cached.stepper.summary(), "frames": cached.stepper.replay(request.to_window())?, "command": command }),
    )
}
