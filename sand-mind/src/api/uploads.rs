//! Endpoints that receive the files of an upload one by one, and then add them to the directory together.

use std::sync::Arc;

use axum::body::{Body, HttpBody};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Response;
use http_body_util::BodyExt;
use serde::Serialize;
use tokio::io::AsyncWriteExt;

use super::{AppState, IdRequest};
use crate::error::{ManagerError, Result};
use crate::storage::FileKind;

/// Stages the request's `body` as the file `name` of the batch `batch_id`, which the page chooses at random.
pub async fn receive_file(
    State(state): State<Arc<AppState>>,
    Path((batch_id, name)): Path<(u64, String)>,
    body: Body,
) -> Response {
    state.to_response(stage_file(&state, batch_id, &name, body).await)
}

async fn stage_file(state: &AppState, batch_id: u64, name: &str, mut body: Body) -> Result<()> {
    FileKind::from_name(name)?;
    let check_size = |bytes: u64| {
        if bytes <= state.upload_limit {
            return Ok(());
        }
        let message =
            format!("{name} is over the upload limit of {} bytes; copy it into the directory", state.upload_limit);
        Err(ManagerError { status: StatusCode::PAYLOAD_TOO_LARGE, message })
    };
    check_size(body.size_hint().lower())?;
    let describe_error = ManagerError::from_io("write", name);
    // An incomplete file is removed with this directory, and never joins the batch.
    let scratch_directory = state.workspace.create_scratch_directory()?;
    let path = scratch_directory.path().join("upload");
    let mut file = tokio::fs::File::create(&path).await.map_err(&describe_error)?;
    let mut received_bytes = 0;
    while let Some(frame) = body.frame().await {
        let data = frame?.into_data().unwrap_or_default();
        received_bytes += data.len() as u64;
        check_size(received_bytes)?;
        file.write_all(&data).await.map_err(&describe_error)?;
    }
    file.flush().await.and(file.sync_all().await).map_err(&describe_error)?;
    std::fs::rename(path, state.workspace.create_staging_directory(batch_id)?.join(name)).map_err(&describe_error)
}

pub fn commit_batch(state: &AppState, IdRequest { id }: IdRequest) -> Result<impl Serialize + use<>> {
    state.workspace.commit_upload(id)
}
