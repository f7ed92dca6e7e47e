//! Reads the `INFO` line that a NATS server sends, before TLS, to every new connection. Nothing is sent to the server.

use std::io::{BufRead, BufReader, Read};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use serde::Deserialize;

/// Applies to connecting and to each read.
const TIMEOUT: Duration = Duration::from_secs(5);
const MAX_LINE_BYTES: u64 = 64 << 10;

/// What a server claims about itself. It is unauthenticated: use it to refuse or to explain, never to trust.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
pub(super) struct ServerBanner {
    auth_required: bool,
    tls_required: bool,
    tls_available: bool,
    #[serde(rename = "tls_verify")]
    pub requires_client_certificate: bool,
}

impl ServerBanner {
    /// Returns `None` unless a NATS server answers at `address`.
    pub fn fetch(address: impl ToSocketAddrs) -> Option<Self> {
        let stream =
            address.to_socket_addrs().ok()?.find_map(|address| TcpStream::connect_timeout(&address, TIMEOUT).ok())?;
        stream.set_read_timeout(Some(TIMEOUT)).ok()?;
        let mut line = String::new();
        BufReader::new(stream.take(MAX_LINE_BYTES)).read_line(&mut line).ok()?;
        serde_json::from_str(line.strip_prefix("INFO ")?).ok()
    }

    /// Whether it admits clients that have no credentials.
    pub fn is_open(self) -> bool {
        !self.auth_required && !self.requires_client_certificate
    }

    pub fn offers_tls(self) -> bool {
        self.tls_required || self.tls_available
    }
}
