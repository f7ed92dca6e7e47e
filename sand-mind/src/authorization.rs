//! Admits only requests from the user's own page: checks the token, `Host` and `Origin`.
//!
//! The token is the first segment of every path, because a cookie would also be sent to every other server on this
//! host. Other users can read a browser's arguments, so a browser is started with a single-use ticket instead.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Redirect, Response};
use constant_time_eq::constant_time_eq;

const SECURITY_HEADERS: [(&str, &str); 6] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; \
         trusted-types plot",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // Under `no-referrer` some browsers send `Origin: null` with the page's own requests.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];
const LOOPBACK_HOSTS: [&str; 3] = ["127.0.0.1", "localhost", "[::1]"];

/// The random secrets of one manager process, each 128 bits in hexadecimal.
pub struct Credentials {
    /// Authorises any number of requests.
    pub token: String,
    /// Redirects the first request that presents it to the token.
    pub ticket: String,
    is_ticket_used: AtomicBool,
}

impl Credentials {
    /// Reads new secrets from the operating system's random source, and fails only if that does.
    pub fn generate() -> Result<Self, getrandom::Error> {
        Ok(Self { token: generate_secret()?, ticket: generate_secret()?, is_ticket_used: false.into() })
    }
}

fn generate_secret() -> Result<String, getrandom::Error> {
    Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))
}

enum Authorization {
    /// Handle the request, with this URI from which the token has been removed.
    Granted(Uri),
    RedirectToPage,
    /// Respond with 403 and this reason.
    Denied(&'static str),
}

/// Serves `router` under `/TOKEN/`, and refuses every other path.
pub fn require_token(router: Router, credentials: Credentials) -> Router {
    Router::new().fallback_service(router).layer(from_fn_with_state(Arc::new(credentials), filter_request))
}

async fn filter_request(State(credentials): State<Arc<Credentials>>, mut request: Request, next: Next) -> Response {
    let mut response = match authorize_request(&credentials, &request) {
        Authorization::Granted(uri) => {
            *request.uri_mut() = uri;
            next.run(request).await
        }
        Authorization::RedirectToPage => Redirect::temporary(&format!("/{}/", credentials.token)).into_response(),
        Authorization::Denied(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
    };
    for (name, value) in SECURITY_HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn authorize_request(credentials: &Credentials, request: &Request) -> Authorization {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    // Any port is accepted, because an SSH tunnel may listen on another.
    let host_name =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    if !LOOPBACK_HOSTS.iter().any(|loopback| loopback.eq_ignore_ascii_case(host_name)) {
        return Authorization::Denied("The manager answers only at 127.0.0.1 or localhost.\n");
    }
    if request.headers().get(header::ORIGIN).is_some_and(|origin| *origin != format!("http://{host}")) {
        return Authorization::Denied("The manager accepts no cross-origin requests.\n");
    }
    let path = request.uri().path().trim_start_matches('/');
    let (secret, remaining_path) = path.split_at(path.find('/').unwrap_or(path.len()));
    if constant_time_eq(secret.as_bytes(), credentials.ticket.as_bytes())
        && !credentials.is_ticket_used.swap(true, Ordering::Relaxed)
    {
        return Authorization::RedirectToPage;
    }
    if !constant_time_eq(secret.as_bytes(), credentials.token.as_bytes()) {
        return Authorization::Denied("This URL lacks the manager's token. Open the one that `sand mind` printed.\n");
    }
    // An empty path is no URI; the page's relative URLs need the slash after the token.
    remaining_path.parse().map_or(Authorization::RedirectToPage, Authorization::Granted)
}
