//! Endpoints that list, add, delete and restore files, and read and update the page's settings.

use sand_connect::PREDEFINED;
use sand_jobs::generate::{DEFAULT_NOISE, GenerateOptions, Generator};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{AppState, IdRequest, NameRequest};
use crate::command_line::CommandLine;
use crate::error::{Result, reject};
use crate::storage::{Digest, SettingChange, TrashEntry, write_atomically};

/// The row limits of the generators, at which a table is about as large as the largest upload.
const MAX_WAVEFORM_COUNT: usize = 5_000_000;
const MAX_SILHOUETTE_COUNT: usize = 500_000;

pub fn describe_directory(state: &AppState, _: IgnoredAny) -> Result<Value> {
    // A failure here must not hide the directory, and shows again when a file is added.
    let _ = state.workspace.discard_orphaned_companions();
    Ok(json!({
        "path": state.workspace.root().display().to_string(),
        "files": state.workspace.list_files()?,
        "predefined": PREDEFINED.map(|predefined| predefined.name),
        "runs": state.runs.list_runs(),
        "trash": state.workspace.list_trash()?,
        "unreadable_files": state.list_unreadable_files(),
        "upload_limit": state.upload_limit,
    }))
}

pub fn read_settings(state: &AppState, _: IgnoredAny) -> Result<Value> {
    Ok(json!(state.workspace.read_settings()?))
}

pub fn update_settings(state: &AppState, changes: Vec<SettingChange>) -> Result<()> {
    state.workspace.update_settings(changes)
}

/// Adds a built-in example unless the directory has it already, and returns its file name.
pub fn add_example(state: &AppState, NameRequest { name }: NameRequest) -> Result<String> {
    let Some(contents) = sand_jobs::examples::get_example(&name) else {
        return reject(format!("there is no example {name:?}"));
    };
    if state.workspace.get_digest(&name).is_ok_and(|digest| digest == Digest::from_bytes(&contents)) {
        return Ok(name);
    }
    let scratch_directory = state.workspace.create_scratch_directory()?;
    let path = scratch_directory.path().join(&name);
    write_atomically(&path, &contents)?;
    state.workspace.add_file(&path, &name)
}

#[derive(Deserialize)]
pub struct GenerateRequest {
    generator: String,
    row_count: usize,
    seed: u64,
}

pub fn generate_table(state: &AppState, request: GenerateRequest) -> Result<Value> {
    let GenerateRequest { generator: generator_name, row_count, seed } = request;
    let (generator, max_row_count) = match generator_name.as_str() {
        "waveform" => (Generator::Waveform, MAX_WAVEFORM_COUNT),
        "silhouettes" => (Generator::Silhouettes { noise: DEFAULT_NOISE, picture: None }, MAX_SILHOUETTE_COUNT),
        _ => return reject(format!("there is no generator {generator_name:?}")),
    };
    if !(1..=max_row_count).contains(&row_count) {
        return reject(format!(
            "the manager generates 1 to {max_row_count} rows of this, not {row_count}; `sand generate` has no limit"
        ));
    }
    let scratch_directory = state.workspace.create_scratch_directory()?;
    let options = GenerateOptions { generator, rows: row_count, seed, output: scratch_directory.path().join("table") };
    sand_jobs::generate::generate(&options)?;
    let name = state.workspace.add_file(&options.output, &format!("{generator_name}.csv"))?;
    let command = CommandLine::new("generate").with_file(&generator_name).with_flag("-o", [&name]);
    Ok(json!({ "name": name, "command": command.with_flag("--rows", [row_count]).with_flag("--seed", [seed]) }))
}

pub fn delete_file(state: &AppState, NameRequest { name }: NameRequest) -> Result<TrashEntry> {
    state.workspace.move_to_trash(&state.workspace.list_paths_to_delete(&name)?)
}

/// Moves a run record or a settings file that cannot be read to the trash.
pub fn delete_unreadable_file(state: &AppState, NameRequest { name }: NameRequest) -> Result<TrashEntry> {
    if !state.list_unreadable_files().contains_key(&name) {
        return reject(format!("{name:?} is not among the unreadable files"));
    }
    let path = state.workspace.resolve_state_path(&name)?;
    // A run's checkpoint goes with its record.
    let entry = state.workspace.move_to_trash(&[path.with_extension("checkpoint"), path])?;
    state.runs.load_new_records()?;
    Ok(entry)
}

pub fn restore_files(state: &AppState, IdRequest { id }: IdRequest) -> Result<()> {
    state.workspace.restore_from_trash(id)?;
    state.runs.load_new_records()
}
