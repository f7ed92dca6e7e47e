//! The MiND manager: a web page, and the server that lets it run SAND's jobs on the files of one directory.
//!
//! ```
//! use sand_mind::{Manager, ManagerOptions};
//!
//! let directory = tempfile::tempdir()?;
//! let manager = Manager::bind(&ManagerOptions::new(directory.path()))?;
//! assert!(manager.url().starts_with("http://127.0.0.1:"));
//! manager.serve_until(async {})?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod api;
mod assets;
mod authorization;
mod cache;
mod command_line;
mod drain;
mod error;
mod monitors;
mod runs;
mod setting_links;
mod storage;
mod table_options;

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use axum::serve::ListenerExt;
use sand_jobs::JobError;
use sand_remedy::Setting;

use crate::api::AppState;
use crate::authorization::Credentials;

/// The default size limit of one uploaded file, in bytes.
pub const DEFAULT_UPLOAD_LIMIT: u64 = 1 << 30;
/// CONNECT's compiler and interpreter recurse, and their depth limits assume the stack of a main thread.
const THREAD_STACK_BYTES: usize = 16 << 20;

/// Where and how to serve.
#[derive(Clone, Debug)]
pub struct ManagerOptions {
    /// The only directory that is read or written. It is created if it does not exist.
    pub directory: PathBuf,
    /// The TCP port on 127.0.0.1; 0 selects a free one.
    pub port: u16,
    /// The size limit of one uploaded file, in bytes.
    pub upload_limit: u64,
}

impl ManagerOptions {
    /// Options for `directory`, with a free port and [`DEFAULT_UPLOAD_LIMIT`].
    pub fn new(directory: impl Into<PathBuf>) -> Self {
        Self { directory: directory.into(), port: 0, upload_limit: DEFAULT_UPLOAD_LIMIT }
    }
}

/// A manager that has locked its directory and bound its port. Requests queue until it serves.
pub struct Manager {
    listener: TcpListener,
    credentials: Credentials,
    url: String,
    ticket_url: String,
    state: Arc<AppState>,
}

impl Manager {
    /// Binds the port, locks the directory, loads its runs and generates the access token.
    ///
    /// # Errors
    /// [`JobError::Input`] if the port is in use, or the directory is not writable or is locked by another manager.
    pub fn bind(options: &ManagerOptions) -> Result<Self, JobError> {
        let port = options.port;
        let describe_bind_error =
            |error| JobError::input(format!("cannot listen on port {port}: {error}; try another {}", Setting::Port));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map_err(describe_bind_error)?;
        let address = listener.local_addr().map_err(describe_bind_error)?;
        let credentials =
            Credentials::generate().map_err(|error| JobError::input(format!("cannot generate a token: {error}")))?;
        Ok(Self {
            listener,
            url: format!("http://{address}/{}/", credentials.token),
            ticket_url: format!("http://{address}/{}/", credentials.ticket),
            credentials,
            state: Arc::new(AppState::open(options)?),
        })
    }

    /// The page's URL, which contains the access token.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// A single-use URL that redirects to the page. Pass this one to a browser: other users can read its arguments.
    pub fn ticket_url(&self) -> &str {
        &self.ticket_url
    }

    /// Returns an error message for each stored run record or settings file that cannot be read.
    pub fn list_unreadable_files(&self) -> Vec<String> {
        self.state.list_unreadable_files().into_values().collect()
    }

    /// Serves until `shutdown` completes, then stops the runs so that each can be resumed.
    ///
    /// From this call on, the process's error messages name settings in the form that the page turns into links.
    ///
    /// # Errors
    /// If the asynchronous runtime cannot be started, or the listening socket fails.
    pub fn serve_until(self, shutdown: impl Future) -> io::Result<()> {
        sand_remedy::set_setting_formatter(setting_links::format_link);
        let runtime =
            tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(THREAD_STACK_BYTES).build()?;
        let router = authorization::require_token(api::build_router(self.state.clone()), self.credentials)
            .layer(axum::middleware::map_request(drain::drain_unread_body));
        self.listener.set_nonblocking(true)?;
        let result = runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?.tap_io(|tcp| drop(tcp.set_nodelay(true)));
            tokio::select! {
                result = axum::serve(listener, router).into_future() => result,
                _ = shutdown => Ok(()),
            }
        });
        self.state.runs.stop_all();
        runtime.shutdown_background();
        result
    }
}

/// Completes at Ctrl-C or SIGTERM.
///
/// SIGHUP keeps its inherited disposition, so that `nohup` works; runs save their progress as they go.
pub async fn wait_for_shutdown_signal() {
    #[cfg(unix)]
    if let Ok(mut terminate) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        return tokio::select! {
            _ = terminate.recv() => {}
            Ok(()) = tokio::signal::ctrl_c() => {}
        };
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
