//! Runs `nats-server` as a hub that requires TLS and a token.

use std::io::{BufRead, BufReader, Split};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStderr, Command, Stdio};

use sand_remedy::{Message, remedy};
use serde::Serialize;

use super::banner::ServerBanner;
use super::config_files::{get_config_directory, read_text, write_private};
use super::secret::{SECRET_FILE_NAME, Secret, TLS_FILE_NAME, generate_secret};
use crate::error::{ClusterError, PortOccupant};
use crate::host_name::get_host_name;

/// The standard NATS client port.
pub const DEFAULT_PORT: u16 = 4222;
const PROGRAM_NAME: &str = "nats-server";
/// Searched after `PATH`, because Debian installs the server where only root's `PATH` looks.
const SYSTEM_DIRECTORIES: [&str; 2] = ["/usr/sbin", "/usr/local/sbin"];
/// Executes the server and leaves a subshell that terminates it when its standard input closes, so that no server
/// outlives a hub that is killed.
const SUPERVISOR_SCRIPT: &str = r#"exec 3<&0; (read -r _ <&3; kill $$) >/dev/null 2>&1 & exec "$@" 3<&-"#;
/// `write_deadline` bounds how long a suspended worker delays other hosts' messages. `max_pending` lets a client
/// receive many large gradients at once. The handshake timeout, in seconds, allows for a heavily loaded host.
const SERVER_SETTINGS: &str = r#"tls { timeout: 10 }
write_deadline: "2s"
max_pending: 1GB
max_payload: 1MB
ping_interval: "20s"
logtime: false
"#;
const MIN_TOKEN_LENGTH: usize = 32;

/// Where a hub listens, and which program it runs.
#[derive(Clone, Debug)]
pub struct ServerOptions {
    /// The address to bind; loopback by default.
    pub listen: IpAddr,
    /// The TCP port; with 0 the operating system chooses.
    pub port: u16,
    /// The server's executable; by default `nats-server` from `PATH` or a system directory.
    pub program: Option<PathBuf>,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self { listen: Ipv4Addr::LOCALHOST.into(), port: DEFAULT_PORT, program: None }
    }
}

/// How to connect to a running hub. The field names are JSON keys of its report.
#[derive(Clone, Debug, Serialize)]
pub struct HubInfo {
    /// The URL that clients and workers connect to.
    pub url: String,
    /// Whether connections use TLS; always `true`.
    pub tls: bool,
    /// The file that each host needs.
    pub secret_file: PathBuf,
    /// The process ID of the server.
    pub server_pid: u32,
}

/// A running server process, which is terminated when this is dropped.
pub struct HubServer {
    child: Child,
    log_lines: Split<BufReader<ChildStderr>>,
    token: String,
}

fn find_program(configured: Option<&Path>) -> Result<PathBuf, ClusterError> {
    let path_variable = std::env::var_os("PATH").unwrap_or_default();
    let candidates: Vec<PathBuf> = match configured {
        // The "." keeps the shell from searching `PATH` for a relative name.
        Some(program) => vec![Path::new(".").join(program)],
        None => std::env::split_paths(&path_variable)
            .filter(|directory| directory.is_absolute())
            .chain(SYSTEM_DIRECTORIES.map(PathBuf::from))
            .map(|directory| directory.join(PROGRAM_NAME))
            .collect(),
    };
    let not_installed =
        || ClusterError::ServerNotInstalled { program: configured.unwrap_or(Path::new(PROGRAM_NAME)).into() };
    candidates.into_iter().find(|candidate| candidate.is_file()).ok_or_else(not_installed)
}

/// Returns the token in `directory`. It is generated at the first start and kept, so that workers can reconnect after
/// a restart. Fails unless the private key of the secret's certificate is there too.
fn load_or_generate_token(directory: &Path) -> Result<String, ClusterError> {
    let path = directory.join(SECRET_FILE_NAME);
    if !path.exists() {
        generate_secret(directory)?;
    }
    let Secret { token, certificate, .. } = Secret::read(&path)?.unwrap_or_default();
    let identity = read_text(&directory.join(TLS_FILE_NAME))?.unwrap_or_default();
    let has_private_key =
        certificate.is_some_and(|certificate| certificate.lines().all(|line| identity.contains(line.trim())));
    let is_strong =
        |token: &String| token.len() >= MIN_TOKEN_LENGTH && token.bytes().all(|byte| byte.is_ascii_alphanumeric());
    token.filter(|token| is_strong(token) && has_private_key).ok_or_else(|| {
        let problem =
            Message::new(format!("belongs to another hub: it has no strong token, or no key in {TLS_FILE_NAME}"))
                .with_remedy(remedy!("move it away, and a new secret is generated"));
        ClusterError::InvalidFile { path, problem }
    })
}

/// Identifies the program that listens on the address and port of `options`.
fn identify_port_occupant(options: &ServerOptions) -> PortOccupant {
    let address = if options.listen.is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { options.listen };
    match ServerBanner::fetch((address, options.port)) {
        Some(banner) if banner.is_open() => PortOccupant::OpenServer,
        Some(_) => PortOccupant::AuthenticatingServer,
        None => PortOccupant::Unknown,
    }
}

impl HubServer {
    /// Starts the server, and waits until it accepts connections.
    ///
    /// # Errors
    /// If the program is not installed, the secret belongs to another hub, the port is in use, or the server exits.
    pub fn start(options: &ServerOptions) -> Result<(Self, HubInfo), ClusterError> {
        let program = find_program(options.program.as_deref())?;
        let directory = get_config_directory()?;
        let token = load_or_generate_token(&directory)?;
        let config_path = directory.join("nats-server.conf");
        let authorization = format!("authorization {{ token: \"{token}\", timeout: 10 }}");
        write_private(
            &config_path,
            &format!("# `sand hub` writes this at each start.\n{authorization}\n{SERVER_SETTINGS}"),
        )?;

        // To the server, port 0 means the default port, and -1 means any free port.
        let port_argument = if options.port == 0 { -1 } else { i32::from(options.port) };
        let tls_path = directory.join(TLS_FILE_NAME);
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SUPERVISOR_SCRIPT, "sand-hub"]).arg(&program).arg("--config").arg(config_path);
        command.args([format!("--addr={}", options.listen), format!("--port={port_argument}")]);
        command.args(["--tls", "--tlscert"]).arg(&tls_path).arg("--tlskey").arg(&tls_path);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(ClusterError::from_file_error(&program))?;
        let log_lines = BufReader::new(child.stderr.take().expect("standard error is piped")).split(b'\n');
        let mut server = Self { child, log_lines, token };

        let port = server.wait_until_listening(options)?;
        let authority = if options.listen.is_unspecified() {
            format!("{}:{port}", get_host_name())
        } else {
            SocketAddr::new(options.listen, port).to_string()
        };
        let secret_file = directory.join(SECRET_FILE_NAME);
        let info =
            HubInfo { url: format!("nats://{authority}"), tls: true, secret_file, server_pid: server.child.id() };
        Ok((server, info))
    }

    /// Returns the port from the server's log.
    fn wait_until_listening(&mut self, options: &ServerOptions) -> Result<u16, ClusterError> {
        let mut last_line = String::new();
        while let Some(line) = self.read_log_line() {
            let authority = line.split_once("Listening for client connections on ").map(|(_, authority)| authority);
            if let Some(port) = authority.and_then(|authority| authority.rsplit(':').next()?.trim().parse().ok()) {
                return Ok(port);
            }
            last_line = line;
        }
        if last_line.contains("already in use") {
            return Err(ClusterError::PortInUse { port: options.port, occupant: identify_port_occupant(options) });
        }
        Err(ClusterError::System(format!("nats-server did not start: {last_line}")))
    }

    /// Returns the next log line with the token redacted, or `None` once the server has exited.
    fn read_log_line(&mut self) -> Option<String> {
        Some(String::from_utf8_lossy(&self.log_lines.next()?.ok()?).replace(&self.token, "(secret)"))
    }

    /// Passes each line of the server's log to `log`, with the token redacted, until the server exits.
    ///
    /// # Errors
    /// If the server exits with a status other than success.
    pub fn run(mut self, mut log: impl FnMut(&str)) -> Result<(), ClusterError> {
        while let Some(line) = self.read_log_line() {
            log(&line);
        }
        match self.child.wait() {
            Ok(status) if status.success() => Ok(()),
            Ok(status) => Err(ClusterError::System(format!("nats-server has exited, with {status}"))),
            Err(error) => Err(ClusterError::System(format!("cannot wait for nats-server: {error}"))),
        }
    }
}

impl Drop for HubServer {
    fn drop(&mut self) {
        // `wait` closes the server's standard input, which terminates it. It fails only if the process is gone.
        let _ = self.child.wait();
    }
}
