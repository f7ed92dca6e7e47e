//! Reads and discards the part of a request body that its handler leaves unread.
//!
//! Closing a socket with unread data resets the connection, so a client that is still sending would get a network
//! error instead of the response that says why its request was refused.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use http_body::{Frame, SizeHint};
use http_body_util::BodyExt;
use tokio::runtime::Handle;

/// The connection is closed if the unread part has not arrived within this time.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(60);

/// Middleware: makes the body of `request` drain in the background when it is dropped.
pub async fn drain_unread_body(request: Request) -> Request {
    request.map(|body| Body::new(DrainOnDrop { body, runtime: Handle::current() }))
}

struct DrainOnDrop {
    body: Body,
    runtime: Handle,
}

impl HttpBody for DrainOnDrop {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Result<Frame<Bytes>, Self::Error>>> {
        Pin::new(&mut self.body).poll_frame(context)
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for DrainOnDrop {
    fn drop(&mut self) {
        let mut body = std::mem::take(&mut self.body);
        if !body.is_end_stream() {
            let discard_frames = async move { while let Some(Ok(_)) = body.frame().await {} };
            self.runtime.spawn(async { tokio::time::timeout(DRAIN_TIMEOUT, discard_frames).await });
        }
    }
}
