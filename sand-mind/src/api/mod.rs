//! The HTTP endpoints of the page. Each takes a JSON body by POST, and runs on a blocking thread of its own.

mod board;
mod exports;
mod files;
mod runs;
mod scaling;
mod simulators;
mod tables;
mod uploads;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get, post, put};
use sand_data::Table;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cache::SingleEntryCache;
use crate::error::{ManagerError, Result};
use crate::runs::RunRegistry;
use crate::storage::Workspace;
use crate::{ManagerOptions, assets};

/// The size limit of a JSON request, which is enough for a simulator's two sources in two versions.
const MAX_REQUEST_BYTES: usize = 8 << 20;

/// What every endpoint shares.
pub struct AppState {
    workspace: Arc<Workspace>,
    pub runs: RunRegistry,
    table_cache: SingleEntryCache<Table>,
    stepper_cache: SingleEntryCache<board::CachedStepper>,
    /// In bytes.
    upload_limit: u64,
}

/// The body of a request about one file.
#[derive(Deserialize)]
struct NameRequest {
    name: String,
}

/// The body of a request about one run, trash entry or upload batch.
#[derive(Deserialize)]
struct IdRequest {
    id: u64,
}

impl AppState {
    /// Locks the directory of `options`, and loads its runs.
    pub fn open(options: &ManagerOptions) -> Result<Self> {
        let workspace = Arc::new(Workspace::open(&options.directory)?);
        Ok(Self {
            runs: RunRegistry::open(workspace.clone())?,
            workspace,
            table_cache: SingleEntryCache::new(),
            stepper_cache: SingleEntryCache::new(),
            upload_limit: options.upload_limit,
        })
    }

    /// The error message of each run record or settings file that cannot be read, by its name in the state directory.
    pub fn list_unreadable_files(&self) -> BTreeMap<String, String> {
        let mut files = self.runs.list_unreadable_files();
        files.extend(self.workspace.read_settings().unwrap_or_default().unreadable_files);
        files
    }

    fn to_response(&self, result: Result<impl IntoResponse>) -> Response {
        match result {
            Ok(response) => response.into_response(),
            Err(ManagerError { status, message }) => {
                (status, self.workspace.relativize_paths(&message)).into_response()
            }
        }
    }
}

/// Routes the endpoints under `/api/`, and every other GET request to the page's files.
pub fn build_router(state: Arc<AppState>) -> Router {
    Router::new()
        .route("/api/directory", json_endpoint(files::describe_directory))
        .route("/api/settings/read", json_endpoint(files::read_settings))
        .route("/api/settings/update", json_endpoint(files::update_settings))
        .route("/api/upload/{batch}/{name}", put(uploads::receive_file))
        .route("/api/upload/commit", json_endpoint(uploads::commit_batch))
        .route("/api/file/example", json_endpoint(files::add_example))
        .route("/api/file/generate", json_endpoint(files::generate_table))
        .route("/api/file/delete", json_endpoint(files::delete_file))
        .route("/api/file/delete-unreadable", json_endpoint(files::delete_unreadable_file))
        .route("/api/file/restore", json_endpoint(files::restore_files))
        .route("/api/table/describe", json_endpoint(tables::describe_table))
        .route("/api/table/cells", json_endpoint(tables::read_cells))
        .route("/api/simulator/open", json_endpoint(simulators::open_simulator))
        .route("/api/simulator/check", json_endpoint(simulators::check_texts))
        .route("/api/simulator/write-draft", json_endpoint(simulators::write_draft))
        .route("/api/simulator/discard-draft", json_endpoint(simulators::discard_draft))
        .route("/api/simulator/save", json_endpoint(simulators::save_simulator))
        .route("/api/simulator/create", json_endpoint(simulators::create_simulator))
        .route("/api/simulator/rename", json_endpoint(simulators::rename_simulator))
        .route("/api/run/preview", json_endpoint(runs::preview_command))
        .route("/api/run/start", json_endpoint(runs::start_run))
        .route("/api/run/poll", json_endpoint(runs::poll_run))
        .route("/api/run/control", json_endpoint(runs::control_run))
        .route("/api/run/compare", json_endpoint(runs::compare_settings))
        .route("/api/run/resume", json_endpoint(runs::resume_run))
        .route("/api/run/output", json_endpoint(runs::locate_output))
        .route("/api/run/delete", json_endpoint(runs::delete_run))
        .route("/api/board/run", json_endpoint(board::run_model))
        .route("/api/board/sweep", json_endpoint(board::sweep_boards))
        .route("/api/board/scale", json_endpoint(scaling::predict_scaling))
        .route("/api/board/step", json_endpoint(board::replay_cycles))
        .route("/api/export", endpoint(exports::export_file))
        .fallback(get(assets::serve_asset))
        .with_state(state)
}

/// An endpoint that responds with the result of `handler` as JSON.
fn json_endpoint<Request: DeserializeOwned + 'static, Reply: Serialize + 'static>(
    handler: fn(&AppState, Request) -> Result<Reply>,
) -> MethodRouter<Arc<AppState>> {
    endpoint(move |state, request| {
        let body = serde_json::to_string(&handler(state, request)?)?;
        Ok(([(header::CONTENT_TYPE, "application/json")], body).into_response())
    })
}

/// An endpoint that parses its JSON body, and calls `handler` on a blocking thread.
fn endpoint<Request: DeserializeOwned>(
    handler: impl Fn(&AppState, Request) -> Result<Response> + Copy + Send + Sync + 'static,
) -> MethodRouter<Arc<AppState>> {
    post(move |State(state): State<Arc<AppState>>, body: Body| async move {
        let Ok(bytes) = axum::body::to_bytes(body, MAX_REQUEST_BYTES).await else {
            return (StatusCode::PAYLOAD_TOO_LARGE, "the request is larger than 8 MiB").into_response();
        };
        let handler_state = state.clone();
        let result = tokio::task::spawn_blocking(move || handler(&handler_state, parse_request(&bytes)?)).await;
        state.to_response(result.unwrap_or_else(|_| Err(ManagerError::from_panic())))
    })
}

fn parse_request<Request: DeserializeOwned>(bytes: &[u8]) -> Result<Request> {
    // By way of a `Value`, so that the message names no line and column of a text that the user never saw.
    let request = serde_json::from_slice::<Value>(bytes).and_then(serde_json::from_value);
    request.map_err(|error| ManagerError::new(format!("a setting is invalid: {error}")))
}
