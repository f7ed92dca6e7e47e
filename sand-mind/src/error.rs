//! The error of a request or a run: an HTTP status, and a message for the page.

use std::fmt::Display;
use std::io;

use axum::http::StatusCode;
use sand_jobs::JobError;

pub type Result<T, E = ManagerError> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct ManagerError {
    pub status: StatusCode,
    pub message: String,
}

impl ManagerError {
    /// An error with the status 400.
    pub fn new(message: impl Display) -> Self {
        Self { status: StatusCode::BAD_REQUEST, message: message.to_string() }
    }

    /// Returns a function for `map_err` whose message is "cannot `verb` `name`", followed by the I/O error.
    pub fn from_io(verb: &str, name: impl Display) -> impl Fn(io::Error) -> Self {
        move |error| Self::new(format!("cannot {verb} {name}: {error}"))
    }

    /// The error of a job that has panicked.
    pub fn from_panic() -> Self {
        let message = "the job panicked, which is a bug in SAND; the manager's terminal has the details".into();
        Self { status: StatusCode::INTERNAL_SERVER_ERROR, message }
    }
}

impl<E: std::error::Error> From<E> for ManagerError {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

impl From<ManagerError> for JobError {
    fn from(error: ManagerError) -> Self {
        Self::input(error.message)
    }
}

/// Returns an `Err` with the status 400 and `message`.
pub fn reject<T>(message: impl Display) -> Result<T> {
    Err(ManagerError::new(message))
}
