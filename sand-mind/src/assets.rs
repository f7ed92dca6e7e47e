//! Serves the page's static files. A release build embeds them; a debug build reads `web/` at each request.

use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};

#[derive(rust_embed::Embed)]
#[folder = "web"]
struct Assets;

/// The media type of each file extension that is served.
const MEDIA_TYPES: [(&str, &str); 4] = [
    (".html", "text/html; charset=utf-8"),
    (".js", "text/javascript; charset=utf-8"),
    (".css", "text/css; charset=utf-8"),
    (".svg", "image/svg+xml"),
];

/// Responds with the file at the path of `uri`, or with 404.
pub async fn serve_asset(uri: Uri) -> Response {
    let path = Some(&uri.path()[1..]).filter(|path| !path.is_empty()).unwrap_or("index.html");
    if let Some((_, media_type)) = MEDIA_TYPES.into_iter().find(|(extension, _)| path.ends_with(extension))
        && !path.contains("..")
        && let Some(file) = Assets::get(path)
    {
        return ([(header::CONTENT_TYPE, media_type)], file.data).into_response();
    }
    (StatusCode::NOT_FOUND, "The manager has no such page.\n").into_response()
}
