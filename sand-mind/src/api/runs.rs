//! Endpoints that start, poll, control, resume and delete runs.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{AppState, IdRequest};
use crate::command_line::CommandLine;
use crate::error::Result;
use crate::runs::{Hub, MonitorQuery, ResumeOptions, RunCommand, RunParameters};
use crate::storage::TrashEntry;

#[derive(Deserialize)]
pub struct StartRequest {
    parameters: RunParameters,
    /// The limit on epochs a second.
    pace: Option<f64>,
}

#[derive(Deserialize)]
pub struct PollRequest {
    id: u64,
    #[serde(flatten)]
    query: MonitorQuery,
}

#[derive(Deserialize)]
pub struct ControlRequest {
    id: u64,
    command: RunCommand,
}

#[derive(Deserialize)]
pub struct CompareRequest {
    id: u64,
    parameters: RunParameters,
}

/// See [`ResumeOptions`].
#[derive(Deserialize)]
pub struct ResumeRequest {
    id: u64,
    parameters: Option<RunParameters>,
    pace: Option<f64>,
    hub: Option<Hub>,
}

pub fn preview_command(state: &AppState, parameters: RunParameters) -> Result<CommandLine> {
    Ok(state.runs.preview_command(&parameters.into_request()?))
}

/// Returns the id of the new run.
pub fn start_run(state: &AppState, StartRequest { parameters, pace }: StartRequest) -> Result<u64> {
    state.runs.start_run(parameters.into_request()?, pace)
}

pub fn poll_run(state: &AppState, PollRequest { id, query }: PollRequest) -> Result<Value> {
    Ok(json!(state.runs.get_run(id)?.poll(&query)))
}

pub fn control_run(state: &AppState, ControlRequest { id, command }: ControlRequest) -> Result<()> {
    state.runs.get_run(id)?.execute_command(command)
}

pub fn compare_settings(state: &AppState, CompareRequest { id, parameters }: CompareRequest) -> Result<Value> {
    Ok(json!(state.runs.compare_settings(id, &parameters.into_request()?)?))
}

/// Returns the id of the run to show, which may be a new one.
pub fn resume_run(state: &AppState, ResumeRequest { id, parameters, pace, hub }: ResumeRequest) -> Result<u64> {
    let new_request = parameters.map(RunParameters::into_request).transpose()?;
    state.runs.resume_run(id, ResumeOptions { new_request, pace, hub })
}

/// Returns the name of the file that holds what the run has learned, after checking its contents.
pub fn locate_output(state: &AppState, IdRequest { id }: IdRequest) -> Result<String> {
    state.runs.get_run(id)?.locate_output()
}

pub fn delete_run(state: &AppState, IdRequest { id }: IdRequest) -> Result<TrashEntry> {
    state.runs.delete_run(id)
}
