//! The secret file: a host's credentials and the certificate by which it verifies the hub.

use std::io;
use std::path::{Path, PathBuf};

use async_nats::ConnectOptions;
use sand_remedy::{Message, remedy};
use serde::Deserialize;

use super::config_files::{find_error_line, read_text, require_private, resolve_path, write_private};
use crate::error::ClusterError;

/// The file that every host needs: the hub's token and certificate.
pub(super) const SECRET_FILE_NAME: &str = "hub.secret";
/// The file that stays on the hub's host: the certificate and its private key.
pub(super) const TLS_FILE_NAME: &str = "hub-tls.pem";
/// The subject of a hub's certificate. It is not a host name, so the hub can be reached under any name or address.
const CERTIFICATE_NAME: &str = "sand-hub.invalid";
/// The first line of a NATS `.creds` file.
const CREDENTIALS_MARKER: &str = "-----BEGIN NATS USER JWT-----";

/// The contents of a secret file. It does not implement `Debug`, so that it cannot be logged.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Secret {
    pub token: Option<String>,
    pub user: Option<String>,
    pub password: Option<String>,
    pub nkey_seed: Option<String>,
    /// A NATS `.creds` file: a user JWT and its NKey seed.
    credentials_file: Option<PathBuf>,
    /// The text of `credentials_file`.
    #[serde(skip)]
    pub credentials: Option<String>,
    pub client_certificate_file: Option<PathBuf>,
    pub client_key_file: Option<PathBuf>,
    /// The name in the server's certificate, if it is not the URL's host.
    pub server_name: Option<String>,
    /// The only trusted root certificate, as PEM.
    pub certificate: Option<String>,
    /// `false` permits a server without TLS, on loopback only.
    pub require_tls: Option<bool>,
}

fn is_nkey_seed(text: &str) -> bool {
    nkeys::KeyPair::from_seed(text).is_ok()
}

impl Secret {
    /// Reads a TOML file, a NATS `.creds` file, or a file with only a token or an NKey seed. Returns `None` if `path`
    /// does not exist.
    pub fn read(path: &Path) -> Result<Option<Self>, ClusterError> {
        let Some(text) = read_text(path)? else { return Ok(None) };
        require_private(path)?;
        let to_error = |problem| ClusterError::InvalidFile { path: path.to_owned(), problem };
        let mut secret = Self::parse(&text).map_err(to_error)?;
        secret.load_referenced_files(path)?;
        secret.validate().map_err(to_error)?;
        Ok(Some(secret))
    }

    fn parse(text: &str) -> Result<Self, Message> {
        let trimmed = text.trim();
        match toml::from_str(text) {
            Ok(secret) => Ok(secret),
            Err(_) if trimmed.starts_with(CREDENTIALS_MARKER) => {
                Ok(Self { credentials: Some(format!("{trimmed}\n")), ..Self::default() })
            }
            Err(_) if is_nkey_seed(trimmed) => Ok(Self { nkey_seed: Some(trimmed.to_owned()), ..Self::default() }),
            Err(_) if !trimmed.contains(char::is_whitespace) => {
                Ok(Self { token: Some(trimmed.to_owned()), ..Self::default() })
            }
            Err(error) => {
                Err(Message::new(format!("line {} has invalid TOML or an unknown key", find_error_line(text, &error)))
                    .with_remedy(remedy!("correct it, or copy the file again from the hub's host")))
            }
        }
    }

    /// Resolves the paths that the file at `secret_path` contains, checks those files, and reads `credentials_file`.
    fn load_referenced_files(&mut self, secret_path: &Path) -> Result<(), ClusterError> {
        let paths = [&mut self.credentials_file, &mut self.client_certificate_file, &mut self.client_key_file];
        for path in paths.into_iter().flatten() {
            *path = resolve_path(secret_path, path);
            if !path.is_file() {
                return Err(ClusterError::File { path: path.clone(), source: io::ErrorKind::NotFound.into() });
            }
        }
        self.client_key_file.iter().chain(&self.credentials_file).try_for_each(|path| require_private(path))?;
        if let Some(path) = &self.credentials_file {
            self.credentials = read_text(path)?.map(|text| text + "\n");
        }
        Ok(())
    }

    fn validate(&self) -> Result<(), Message> {
        if self.user.is_some() != self.password.is_some() {
            Err("must set both user and password, or neither".into())
        } else if self.client_certificate_file.is_some() != self.client_key_file.is_some() {
            Err("must set both client_certificate_file and client_key_file, or neither".into())
        } else if self.nkey_seed.as_deref().is_some_and(|seed| !is_nkey_seed(seed)) {
            Err("has an invalid nkey_seed; a user's seed has 58 characters and starts with SU".into())
        } else if self.credentials.as_deref().is_some_and(|text| ConnectOptions::with_credentials(text).is_err()) {
            Err("has NATS credentials without a valid user JWT and NKey seed".into())
        } else if !self.has_credentials() && self.certificate.is_none() {
            Err(Message::new("holds no secret").with_remedy(remedy!("copy the file again from the hub's host")))
        } else {
            Ok(())
        }
    }

    /// Whether it identifies this host. A file with only `certificate` just verifies the server.
    pub fn has_credentials(&self) -> bool {
        let texts = [&self.token, &self.user, &self.nkey_seed, &self.credentials];
        texts.into_iter().any(Option::is_some) || self.client_certificate_file.is_some()
    }
}

/// Writes a new token, certificate and private key to `directory`.
pub(super) fn generate_secret(directory: &Path) -> Result<(), ClusterError> {
    let to_error = |cause: String| ClusterError::System(format!("cannot generate the hub's secret: {cause}"));
    let mut random_bytes = [0u8; 32];
    getrandom::fill(&mut random_bytes).map_err(|error| to_error(error.to_string()))?;
    let token: String = random_bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    let identity = rcgen::generate_simple_self_signed([CERTIFICATE_NAME.to_owned()])
        .map_err(|error| to_error(error.to_string()))?;
    let certificate = identity.cert.pem();
    write_private(&directory.join(TLS_FILE_NAME), &format!("{certificate}{}", identity.signing_key.serialize_pem()))?;
    let text = format!(
        "# Whoever has this file can use the hub and read its jobs' data. Copy it to each host, and keep it private.\n\
         token = \"{token}\"\nserver_name = \"{CERTIFICATE_NAME}\"\ncertificate = '''\n{certificate}'''\n"
    );
    write_private(&directory.join(SECRET_FILE_NAME), &text)
}
