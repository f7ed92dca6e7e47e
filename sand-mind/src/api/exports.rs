//! The endpoint for downloads: a file as it is, ONNX, a C++ class, a run's curves, a waveform, or a model's results.

use std::fs;
use std::path::{Path, PathBuf};

use axum::response::{IntoResponse, Response};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sand_connect::{Program, Source};
use sand_jobs::JobError;
use sand_jobs::run::{RunOptions, run};
use sand_jobs::trace::TraceOptions;
use serde::Deserialize;
use serde_json::json;

use super::AppState;
use super::board::{CycleRangeRequest, InferenceJob, InferenceRequest};
use crate::command_line::CommandLine;
use crate::error::{ManagerError, Result, reject};

/// A waveform of every register takes up to 2 KB a cycle, and the page holds all of it in memory.
const MAX_WAVEFORM_CYCLES: u64 = 100_000;

#[derive(Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ExportRequest {
    File {
        name: String,
    },
    Onnx {
        model: String,
    },
    /// The C++ class of a simulator, from `network_text` if that is given, and otherwise from its saved source.
    Class {
        simulator: String,
        network_text: Option<String>,
        uses_board: bool,
    },
    /// The C++ class of the source that the run `id` was started with.
    RunClass {
        id: u64,
    },
    /// The curves of the run `id`, as CSV.
    RunCurves {
        id: u64,
    },
    Waveform(CycleRangeRequest),
    Results(InferenceRequest),
}

struct Download {
    name: String,
    contents: Vec<u8>,
    /// The command that writes the same file, if there is one.
    command: Option<CommandLine>,
}

/// Responds with the file. The header `sand-export` holds its name and its command, as JSON in base64.
pub fn export_file(state: &AppState, request: ExportRequest) -> Result<Response> {
    let Download { name, contents, command } = match request {
        ExportRequest::File { name } => {
            let contents =
                fs::read(state.workspace.resolve_path(&name)?).map_err(ManagerError::from_io("read", &name))?;
            Download { name, contents, command: None }
        }
        ExportRequest::Onnx { model } => export_onnx(state, &model)?,
        ExportRequest::Class { simulator, network_text, uses_board } => {
            let [mut network, _] = state.workspace.read_simulator(&simulator)?;
            network.text = network_text.unwrap_or(network.text);
            export_class(state, &simulator, network, uses_board)?
        }
        ExportRequest::RunClass { id } => {
            let record = state.runs.get_run(id)?.get_record();
            let (Some(simulator), Some([network, _])) = (record.status.request.get_simulator_id(), record.sources)
            else {
                return reject("a built-in net has no C++ class");
            };
            export_class(state, simulator, network, false)?
        }
        ExportRequest::RunCurves { id } => {
            let contents = state.runs.get_run(id)?.get_record().curves.to_csv()?;
            Download { name: format!("run-{id}-curves.csv"), contents, command: None }
        }
        ExportRequest::Waveform(request) => export_waveform(state, &request)?,
        ExportRequest::Results(request) => export_results(state, &request)?,
    };
    let metadata = STANDARD.encode(json!({ "name": name, "command": command }).to_string());
    Ok(([("sand-export", metadata)], contents).into_response())
}

/// Calls `job` with a temporary path, and returns what it has written there.
fn capture_output<Report>(state: &AppState, job: impl FnOnce(PathBuf) -> Result<Report, JobError>) -> Result<Vec<u8>> {
    let scratch_directory = state.workspace.create_scratch_directory()?;
    let path = scratch_directory.path().join("export");
    job(path.clone())?;
    Ok(fs::read(path)?)
}

fn export_onnx(state: &AppState, model: &str) -> Result<Download> {
    let model_path = state.workspace.resolve_path(model)?;
    let contents = capture_output(state, |path| sand_jobs::export::export_model(&model_path, &path))?;
    let onnx_name = Path::new(model).with_extension("onnx").to_string_lossy().into_owned();
    let name = if onnx_name == model { "exported.onnx".to_owned() } else { onnx_name };
    let command = CommandLine::new("export").with_file(model).with_flag("-o", [&name]);
    Ok(Download { name, contents, command: Some(command) })
}

/// Emits `network`. There is a command for that only if it is the saved source of `simulator`.
fn export_class(state: &AppState, simulator: &str, network: Source, uses_board: bool) -> Result<Download> {
    let is_saved = state.workspace.read_simulator(simulator).is_ok_and(|[saved, _]| saved.text == network.text);
    let command = CommandLine::new("connect emit").with_file(simulator);
    let command = if uses_board { command.with_switch("--board") } else { command };
    let program = Program::compile(network)?;
    let contents = program.emit(uses_board).into_bytes();
    Ok(Download { name: format!("{}.hpp", program.name()), contents, command: is_saved.then_some(command) })
}

fn export_waveform(state: &AppState, request: &CycleRangeRequest) -> Result<Download> {
    let window = request.to_window();
    let cycle_count = window.end.saturating_sub(window.start);
    if !(1..=MAX_WAVEFORM_CYCLES).contains(&cycle_count) {
        return reject(format!(
            "the manager exports 1 to {MAX_WAVEFORM_CYCLES} cycles, not {cycle_count}; `sand run` has no limit"
        ));
    }
    let InferenceJob { inputs, options, command } = request.inference.prepare_job(state)?;
    let contents = capture_output(state, |path| {
        let trace = TraceOptions { vcd: Some(path), window, ..Default::default() };
        run(&inputs, &RunOptions { trace, ..options }, |_| {})
    })?;
    let name = "waveform.vcd".to_owned();
    let command = request.append_cli_arguments(command.with_flag("--vcd", [&name]));
    Ok(Download { name, contents, command: Some(command) })
}

fn export_results(state: &AppState, request: &InferenceRequest) -> Result<Download> {
    let InferenceJob { inputs, options, command } = request.prepare_job(state)?;
    let contents = capture_output(state, |path| run(&inputs, &RunOptions { output: Some(path), ..options }, |_| {}))?;
    let name = "results.csv".to_owned();
    let command = command.with_flag("-o", [&name]);
    Ok(Download { name, contents, command: Some(command) })
}
