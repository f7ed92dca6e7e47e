//! Mutual authentication of a host and its hub, and the diagnosis of its failures.
//!
//! Two rules hold for a host that has credentials. They are sent only after TLS has verified the server, unless the
//! secret file opts out for a loopback address. And a server that admits clients without credentials is not used.

use std::time::Duration;

use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions};

use super::banner::ServerBanner;
use super::options::ResolvedHub;
use super::secret::Secret;
use crate::error::{AuthenticationFailure, ClusterError};

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);

/// Connects to `hub` with `options` and the hub's secret.
pub(super) async fn connect_authenticated(hub: &ResolvedHub, options: ConnectOptions) -> Result<Client, ClusterError> {
    // A banner is fetched in advance only where the handshake cannot reveal an open server in time, because a TLS
    // server logs each connection that ends before the handshake.
    let needs_banner = |secret: &Secret| permits_plaintext(hub, secret) || secret.client_certificate_file.is_some();
    if hub.secret.as_ref().is_some_and(|secret| secret.has_credentials() && needs_banner(secret))
        && fetch_banner(hub).await.is_some_and(ServerBanner::is_open)
    {
        return Err(create_error(hub, AuthenticationFailure::ServerIsOpen));
    }
    let connecting = apply_secret(hub, options).connection_timeout(CONNECT_TIMEOUT).connect(hub.address.clone());
    match tokio::time::timeout(CONNECT_TIMEOUT, connecting).await {
        Ok(Ok(client)) if is_server_acceptable(hub, &client) => Ok(client),
        Ok(Ok(_)) => Err(create_error(hub, AuthenticationFailure::ServerIsOpen)),
        Ok(Err(error)) => Err(diagnose_failure(hub, &error).await),
        Err(_) => Err(ClusterError::Unreachable { url: hub.url.clone(), cause: "the connection timed out".into() }),
    }
}

/// Whether the server to which `client` last connected requires credentials, or this host has none to be asked for.
pub(super) fn is_server_acceptable(hub: &ResolvedHub, client: &Client) -> bool {
    // The library does not report whether a server verifies client certificates; the banner was checked for that.
    let expects_login = |secret: &Secret| secret.has_credentials() && secret.client_certificate_file.is_none();
    !hub.secret.as_ref().is_some_and(expects_login) || client.server_info().auth_required
}

fn permits_plaintext(hub: &ResolvedHub, secret: &Secret) -> bool {
    secret.require_tls == Some(false) && hub.is_loopback()
}

fn apply_secret(hub: &ResolvedHub, mut options: ConnectOptions) -> ConnectOptions {
    let Some(secret) = &hub.secret else { return options };
    if let Some(token) = &secret.token {
        options = options.token(token.clone());
    }
    if let Some((user, password)) = secret.user.clone().zip(secret.password.clone()) {
        options = options.user_and_password(user, password);
    }
    if let Some(seed) = &secret.nkey_seed {
        options = options.nkey(seed.clone());
    }
    if let Some(credentials) = &secret.credentials {
        options = options.credentials(credentials).expect("the credentials were validated when they were read");
    }
    if let Some((certificate, key)) = secret.client_certificate_file.clone().zip(secret.client_key_file.clone()) {
        options = options.add_client_certificate(certificate, key);
    }
    if let Some(name) = &secret.server_name {
        options = options.tls_server_name(name);
    }
    if secret.certificate.is_some() {
        // The PEM parser skips the file's other lines.
        options = options.add_root_certificates(hub.secret_path.clone());
    }
    if permits_plaintext(hub, secret) { options.tls_optional() } else { options.require_tls(true) }
}

async fn fetch_banner(hub: &ResolvedHub) -> Option<ServerBanner> {
    let address = (hub.address.host().to_owned(), hub.address.port());
    tokio::task::spawn_blocking(|| ServerBanner::fetch(address)).await.ok()?
}

fn create_error(hub: &ResolvedHub, failure: AuthenticationFailure) -> ClusterError {
    ClusterError::Authentication { url: hub.url.clone(), secret_path: hub.secret_path.clone(), failure }
}

async fn diagnose_failure(hub: &ResolvedHub, error: &ConnectError) -> ClusterError {
    let has_credentials = hub.secret.as_ref().is_some_and(Secret::has_credentials);
    let text = error.to_string();
    // After "; " the library suggests calls of its own API.
    let cause = text.split("; ").next().unwrap_or_default().trim_start_matches("IO error: ").to_owned();
    let is_server_unverified = error.kind() == ConnectErrorKind::Tls || cause.contains("invalid peer certificate");
    let failure = match error.kind() {
        ConnectErrorKind::AuthorizationViolation if has_credentials => Some(AuthenticationFailure::SecretRejected),
        ConnectErrorKind::AuthorizationViolation => Some(AuthenticationFailure::SecretRequired),
        ConnectErrorKind::Tls | ConnectErrorKind::Io => fetch_banner(hub).await.and_then(|banner| {
            if has_credentials && banner.is_open() {
                Some(AuthenticationFailure::ServerIsOpen)
            } else if !is_server_unverified {
                banner.requires_client_certificate.then_some(AuthenticationFailure::ClientCertificateRejected)
            } else if !banner.offers_tls() {
                Some(AuthenticationFailure::TlsUnavailable)
            } else if hub.secret.is_none() && !banner.is_open() {
                Some(AuthenticationFailure::SecretRequired)
            } else {
                Some(AuthenticationFailure::UntrustedCertificate(cause.clone()))
            }
        }),
        _ => None,
    };
    failure
        .map_or_else(|| ClusterError::Unreachable { url: hub.url.clone(), cause }, |failure| create_error(hub, failure))
}
