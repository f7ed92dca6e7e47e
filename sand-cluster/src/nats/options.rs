//! Resolves which hub and secret to use: the caller's options override the user's `config.toml`.

use std::io;
use std::net::IpAddr;
use std::path::{Path, PathBuf};

use async_nats::ServerAddr;
use sand_remedy::{Message, remedy};
use serde::Deserialize;

use super::config_files::{find_error_line, get_config_directory, read_text, resolve_path};
use super::secret::{SECRET_FILE_NAME, Secret};
use crate::error::ClusterError;

/// How to reach a hub. Unset options come from `config.toml`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HubOptions {
    /// The hub's address, such as `nats://host:4222`.
    pub url: Option<String>,
    /// Where this host's credentials are.
    pub secret: SecretSource,
}

/// Where the secret for a hub is stored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum SecretSource {
    /// As `config.toml` specifies; otherwise in `hub.secret` in the same directory, if that exists.
    #[default]
    Default,
    /// In this file, which must exist.
    File(PathBuf),
    /// Nowhere: connect without credentials, to a server that requires none.
    None,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigFile {
    hub: Option<String>,
    #[serde(alias = "secret-file")]
    secret_file: Option<PathBuf>,
    #[serde(alias = "no-secret")]
    no_secret: bool,
}

/// A hub's parsed address with the loaded secret.
pub(super) struct ResolvedHub {
    pub address: ServerAddr,
    /// The URL as the user wrote it, for messages.
    pub url: String,
    pub secret: Option<Secret>,
    /// Where the secret is, or where it would be looked for.
    pub secret_path: PathBuf,
}

fn read_config(path: &Path) -> Result<ConfigFile, ClusterError> {
    let text = read_text(path)?.unwrap_or_default();
    toml::from_str(&text).map_err(|error| {
        let problem = Message::new(format!("line {}: {}", find_error_line(&text, &error), error.message().trim()))
            .with_remedy(remedy!("write lines like hub = \"nats://host:4222\""));
        ClusterError::InvalidFile { path: path.to_owned(), problem }
    })
}

fn parse_url(url: &str) -> Result<ServerAddr, ClusterError> {
    if url.contains('@') {
        return Err(ClusterError::CredentialsInUrl);
    }
    let address =
        url.parse::<ServerAddr>().ok().filter(|address| !address.is_websocket() && !address.host().is_empty());
    address.ok_or_else(|| ClusterError::InvalidUrl { url: url.to_owned() })
}

impl HubOptions {
    pub(super) fn resolve(&self) -> Result<ResolvedHub, ClusterError> {
        let config_path = get_config_directory()?.join("config.toml");
        let config = read_config(&config_path)?;
        let Some(url) = self.url.as_ref().or(config.hub.as_ref()).map(|url| url.trim().to_owned()) else {
            return Err(ClusterError::MissingUrl { config_path });
        };
        let address = parse_url(&url)?;
        let source = match (&self.secret, config.secret_file) {
            (SecretSource::Default, _) if config.no_secret => SecretSource::None,
            (SecretSource::Default, Some(path)) => SecretSource::File(resolve_path(&config_path, &path)),
            (source, _) => source.clone(),
        };
        let secret_path = match &source {
            SecretSource::File(path) => path.clone(),
            _ => config_path.with_file_name(SECRET_FILE_NAME),
        };
        let secret = if source == SecretSource::None { None } else { Secret::read(&secret_path)? };
        if secret.is_none() && matches!(source, SecretSource::File(_)) {
            return Err(ClusterError::File { path: secret_path, source: io::ErrorKind::NotFound.into() });
        }
        Ok(ResolvedHub { address, url, secret, secret_path })
    }
}

impl ResolvedHub {
    pub fn is_loopback(&self) -> bool {
        let host = self.address.host();
        host.parse().map_or(host.eq_ignore_ascii_case("localhost"), |address: IpAddr| address.is_loopback())
    }
}
