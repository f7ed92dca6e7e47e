//! Errors that prevent a job, worker or hub from starting. Later failures of other hosts are reported as notes.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use sand_remedy::{Message, Setting, remedy};

/// Why a hub or MPI cannot be used. [`to_message`](Self::to_message) gives the cause and the remedy.
#[derive(Debug)]
#[allow(missing_docs, reason = "each variant's comment describes its fields")]
pub enum ClusterError {
    /// Neither the caller nor the file at `config_path` gives a hub URL.
    MissingUrl { config_path: PathBuf },
    /// `url` is not a NATS URL.
    InvalidUrl { url: String },
    /// The URL contains credentials, so it is not repeated here.
    CredentialsInUrl,
    /// No connection to `url` could be established.
    Unreachable { url: String, cause: String },
    /// This host and the server at `url` did not authenticate each other. The secret is, or belongs, at `secret_path`.
    Authentication { url: String, secret_path: PathBuf, failure: AuthenticationFailure },
    /// The server at `url` denies a subject that the protocol needs, with `server_message`.
    PermissionDenied { url: String, server_message: String },
    /// The `max_payload` of the server at `url` is below `min_payload`, both in bytes.
    PayloadLimit { url: String, max_payload: usize, min_payload: usize },
    /// The configuration or secret file at `path` is invalid. `problem` never quotes a secret.
    InvalidFile { path: PathBuf, problem: Message },
    /// The file at `path` cannot be read, written or executed.
    File { path: PathBuf, source: io::Error },
    /// The NATS server `program` was not found.
    ServerNotInstalled { program: PathBuf },
    /// A hub cannot listen on `port`, because `occupant` does.
    PortInUse { port: u16, occupant: PortOccupant },
    /// The server process, MPI or the operating system failed.
    System(String),
}

/// Which step of mutual authentication failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AuthenticationFailure {
    /// The server requires credentials, and this host has none.
    SecretRequired,
    /// The server rejected this host's credentials.
    SecretRejected,
    /// The server requires a client certificate, and this host has none that it accepts.
    ClientCertificateRejected,
    /// This host has credentials, but the server admits anyone.
    ServerIsOpen,
    /// The server does not offer TLS, so nothing was sent to it.
    TlsUnavailable,
    /// The server's certificate failed verification for the given reason, so nothing was sent to it.
    UntrustedCertificate(String),
}

/// The program that already listens on a hub's port.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortOccupant {
    /// A NATS server that requires no credentials.
    OpenServer,
    /// A NATS server that requires credentials, such as another hub.
    AuthenticatingServer,
    /// A program that does not identify itself as a NATS server.
    Unknown,
}

impl ClusterError {
    pub(crate) fn from_file_error(path: &Path) -> impl Fn(io::Error) -> Self {
        move |source| Self::File { path: path.to_owned(), source }
    }

    pub(crate) fn from_spawn_error(source: io::Error) -> Self {
        Self::System(format!("cannot start a thread: {source}"))
    }

    /// Returns the cause and the remedy, whose settings the front end formats.
    pub fn to_message(&self) -> Message {
        match self {
            Self::MissingUrl { config_path } => Message::new("no hub URL is configured").with_remedy(remedy!(
                "give {}, or put hub = \"nats://host:4222\" in {}",
                Setting::Hub.with_value("URL"),
                config_path.display().to_string()
            )),
            Self::InvalidUrl { url } => {
                Message::new(format!("{url:?} is not a hub URL")).with_remedy(remedy!("write it as nats://host:4222"))
            }
            Self::CredentialsInUrl => {
                Message::new("a hub URL must not contain credentials, because a process list would show them")
                    .with_remedy(remedy!("use {}", Setting::SecretFile))
            }
            Self::Unreachable { url, cause } => Message::new(format!("cannot reach the hub at {url}: {cause}"))
                .with_remedy(remedy!("check the address, and that a hub runs there")),
            Self::Authentication { url, secret_path, failure } => failure.to_message(url, secret_path),
            Self::PermissionDenied { url, server_message } => {
                Message::new(format!("the server at {url} denies access: {server_message}"))
                    .with_remedy(remedy!("allow this user to publish and subscribe to the subjects sand.*"))
            }
            Self::PayloadLimit { url, max_payload, min_payload } => {
                Message::new(format!("the server at {url} limits messages to {max_payload} bytes"))
                    .with_remedy(remedy!("raise its max_payload to at least {}", min_payload.to_string()))
            }
            Self::InvalidFile { path, problem } => {
                Message { cause: format!("{} {}", path.display(), problem.cause), remedy: problem.remedy.clone() }
            }
            Self::File { path, source } => format!("cannot use {}: {source}", path.display()).into(),
            Self::ServerNotInstalled { program } => Message::new(format!("{} is not installed", program.display()))
                .with_remedy(remedy!(
                    "get it with `sudo apt install nats-server` or `brew install nats-server`, \
                     or from https://nats.io/download"
                )),
            Self::PortInUse { port, occupant } => occupant.to_message(*port),
            Self::System(cause) => cause.as_str().into(),
        }
    }
}

impl AuthenticationFailure {
    fn to_message(&self, url: &str, secret_path: &Path) -> Message {
        let path = secret_path.display().to_string();
        match self {
            Self::SecretRequired => Message::new(format!("the hub at {url} requires a secret")).with_remedy(remedy!(
                "copy hub.secret from the hub's host to {}, or name it with {}",
                path,
                Setting::SecretFile
            )),
            Self::SecretRejected => Message::new(format!("the hub at {url} rejected the secret in {path}"))
                .with_remedy(remedy!("copy that file again from the hub's host")),
            Self::ClientCertificateRejected => {
                Message::new(format!("the server at {url} requires a client certificate that it trusts"))
                    .with_remedy(remedy!("set client_certificate_file and client_key_file in {}", path))
            }
            Self::ServerIsOpen => Message::new(format!(
                "the server at {url} asks for no secret, so it is not the hub that {path} is for, and anyone who can \
                 connect to it could read the job's data (Debian's nats-server package starts such a server)"
            ))
            .with_remedy(remedy!("use the hub's URL, or give {} to use this server anyway", Setting::NoSecret)),
            Self::TlsUnavailable => {
                Message::new(format!("the server at {url} does not offer TLS, so no secret was sent to it"))
                    .with_remedy(remedy!(
                        "use a hub of this release, enable TLS on the server, or, for a server of your own on \
                         loopback, put require_tls = false in {}",
                        path
                    ))
            }
            Self::UntrustedCertificate(reason) => {
                Message::new(format!("the server at {url} is not trusted ({reason}), so no secret was sent to it"))
                    .with_remedy(remedy!(
                        "copy hub.secret from the hub's host to {}, or for a server of your own set certificate there",
                        path
                    ))
            }
        }
    }
}

impl PortOccupant {
    fn to_message(self, port: u16) -> Message {
        let choose_port = remedy!("choose another {}", Setting::Port);
        match self {
            Self::OpenServer => Message::new(format!(
                "port {port} is in use by a NATS server that asks for no secret, such as the service that Debian's \
                 nats-server package starts; hosts that have a secret refuse that server"
            ))
            .with_remedy(remedy!(
                "stop it with `sudo systemctl disable --now nats-server`, or choose another {}",
                Setting::Port
            )),
            Self::AuthenticatingServer => {
                Message::new(format!("port {port} is in use by another hub or NATS server")).with_remedy(choose_port)
            }
            Self::Unknown => Message::new(format!("port {port} is in use by another program")).with_remedy(choose_port),
        }
    }
}

impl fmt::Display for ClusterError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.to_message().fmt(formatter)
    }
}

impl std::error::Error for ClusterError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        if let Self::File { source, .. } = self { Some(source) } else { None }
    }
}
