//! Endpoints that read, check, edit, create and rename simulators.

use sand_connect::{Predefined, Simulator, Source};
use serde::Deserialize;
use serde_json::{Value, json};

use super::AppState;
use crate::command_line::CommandLine;
use crate::error::Result;
use crate::storage::{Digest, Draft, SimulatorTexts, TrashEntry};

/// The network and the run script of a new simulator.
const STARTER_TEXTS: [&str; 2] = [include_str!("../../starter/delta.connect"), include_str!("../../starter/delta.run")];

#[derive(Deserialize)]
pub struct SimulatorRequest {
    id: String,
}

#[derive(Deserialize)]
pub struct CheckRequest {
    id: String,
    texts: SimulatorTexts,
}

#[derive(Deserialize)]
pub struct DraftRequest {
    id: String,
    draft: Draft,
    /// That of the draft which the tab last read or wrote.
    known_revision: Option<Digest>,
}

#[derive(Deserialize)]
pub struct CreateRequest {
    name: String,
    /// `None` for the starter.
    texts: Option<SimulatorTexts>,
}

#[derive(Deserialize)]
pub struct RenameRequest {
    id: String,
    name: String,
}

/// Compiles the simulator `id` from `sources`, and returns its errors or its interface.
fn check_sources(id: &str, [network, script]: [Source; 2]) -> Value {
    let command = CommandLine::new("connect check").with_file(id);
    match Simulator::compile(network, script) {
        Ok(simulator) => json!({
            "command": command,
            "errors": [],
            "title": simulator.title(),
            "parameters": simulator.parameters(),
            "menus": simulator.interface().menus,
            "board": simulator.program().placements(),
        }),
        Err(error) => json!({ "command": command, "errors": error.diagnostics() }),
    }
}

/// Returns the saved sources with the result of checking them, and the draft if there is one.
pub fn open_simulator(state: &AppState, SimulatorRequest { id }: SimulatorRequest) -> Result<Value> {
    let sources = state.workspace.read_simulator(&id)?;
    let draft = if Predefined::find(&id).is_some() { None } else { state.workspace.read_draft(&id)? };
    let revision = draft.as_ref().map(Draft::compute_revision);
    Ok(
        json!({ "sources": sources, "check": check_sources(&id, sources.clone()), "draft": draft, "revision": revision }),
    )
}

pub fn check_texts(state: &AppState, CheckRequest { id, texts }: CheckRequest) -> Result<Value> {
    let mut sources = state.workspace.read_simulator(&id)?;
    sources.iter_mut().zip(texts).for_each(|(source, text)| source.text = text);
    Ok(check_sources(&id, sources))
}

/// Returns the draft's revision, and the trash entry of another tab's draft if it has replaced one.
pub fn write_draft(state: &AppState, DraftRequest { id, draft, known_revision }: DraftRequest) -> Result<Value> {
    let displaced = state.workspace.write_draft(&id, &draft, known_revision.as_ref())?;
    Ok(json!({ "revision": draft.has_edits().then(|| draft.compute_revision()), "displaced": displaced }))
}

pub fn discard_draft(state: &AppState, SimulatorRequest { id }: SimulatorRequest) -> Result<TrashEntry> {
    state.workspace.discard_draft(&id)
}

pub fn save_simulator(state: &AppState, DraftRequest { id, draft, .. }: DraftRequest) -> Result<()> {
    state.workspace.save_simulator(&id, &draft)
}

/// Returns the id of the new simulator.
pub fn create_simulator(state: &AppState, CreateRequest { name, texts }: CreateRequest) -> Result<String> {
    state.workspace.create_simulator(&name, &texts.unwrap_or(STARTER_TEXTS.map(str::to_owned)))
}

/// Returns the simulator's new id.
pub fn rename_simulator(state: &AppState, RenameRequest { id, name }: RenameRequest) -> Result<String> {
    let new_id = state.workspace.rename_simulator(&id, &name)?;
    state.runs.rename_simulator(&id, &new_id)?;
    Ok(new_id)
}
