//! Servers other than the host's own hub: which are refused, and each way to authenticate to them.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use nkeys::KeyPair;
use rcgen::CertifiedKey;
use serde_json::{Value, json};

use crate::process::{Process, assert_contains};
use crate::sandbox::{SAND, SECRET_PATH, Sandbox, parse_port};

/// Makes a server log every protocol line, and so each `CONNECT`, which carries a client's credentials.
const TRACE: &str = "trace: true";
const CONNECT_LINE: &str = "[CONNECT ";

/// Writes a self-signed certificate for 127.0.0.1 to `NAME.pem`, and its key to `NAME.key`.
fn write_certificate(sandbox: &Sandbox, name: &str) {
    let CertifiedKey { cert, signing_key } = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    sandbox.write_file(&format!("{name}.pem"), cert.pem());
    sandbox.write_file(&format!("{name}.key"), signing_key.serialize_pem());
}

/// Starts a TLS server with `tls_settings` in its `tls` block, and `config` after it.
fn start_tls_server(sandbox: &Sandbox, tls_settings: &str, config: &str) -> (Process, String) {
    write_certificate(sandbox, "server");
    sandbox.start_server(&format!(
        "tls {{ cert_file: server.pem, key_file: server.key, timeout: 60, {tls_settings} }}\n{config}"
    ))
}

/// Writes the default secret file, with `settings` and the certificate of [`start_tls_server`].
fn write_secret(sandbox: &Sandbox, settings: &str) {
    sandbox.write_file(SECRET_PATH, format!("{settings}\ncertificate = '''\n{}'''", sandbox.read_file("server.pem")));
}

fn list_workers(sandbox: &Sandbox, url: &str) -> Process {
    sandbox.spawn_sand(&format!("hosts --hub {url} --wait 0.01"))
}

/// Like [`list_workers`], with the certificate of [`start_tls_server`] as the system's trust store.
fn list_workers_with_system_trust(sandbox: &Sandbox, url: &str) -> Process {
    sandbox.spawn(&["env", "SSL_CERT_FILE=server.pem", SAND], &format!("hosts --hub {url} --wait 0.01"))
}

#[test]
fn a_program_on_the_hubs_loopback_port_is_never_sent_the_secret() {
    let sandbox = Sandbox::new();
    drop(sandbox.start_hub());
    sandbox.write_file("token-only", sandbox.read_token());
    let authorization = format!("authorization {{ token: other }}\n{TRACE}");
    let plaintext_server = sandbox.start_server(&authorization);
    let tls_server = start_tls_server(&sandbox, "", &authorization);
    for ((server, url), expected) in [(plaintext_server, "does not offer TLS"), (tls_server, "is not trusted")] {
        for command in ["hosts", "worker", "cv wave.csv", "hosts --secret-file token-only"] {
            assert_contains(&sandbox.spawn_sand(&format!("{command} --hub {url}")).wait_for_error(), expected);
        }
        assert!(!server.read_stderr().contains(CONNECT_LINE));
    }
}

#[test]
fn an_open_server_is_used_only_by_a_host_without_a_secret() {
    let sandbox = Sandbox::new();
    let (mut server, url) = sandbox.start_server(TRACE);
    drop(sandbox.start_hub());
    sandbox.write_file("plaintext", "token = 'word'\nrequire_tls = false");
    for command in ["hosts", "worker", "cv wave.csv", "train wave.csv -o model", "hosts --secret-file plaintext"] {
        let error = sandbox.spawn_sand(&format!("{command} --hub {url}")).wait_for_error();
        assert_contains(&error, "asks for no secret");
        assert_contains(&error, "give --no-secret");
    }
    assert!(!server.read_stderr().contains(CONNECT_LINE));
    sandbox.spawn_sand(&format!("hosts --hub {url} --no-secret")).wait_for_exit(0);
    server.wait_for_output(CONNECT_LINE);
    std::fs::remove_file(sandbox.path(SECRET_PATH)).unwrap();
    list_workers(&sandbox, &url).wait_for_exit(0);
}

#[test]
fn a_trusted_open_server_is_refused_unless_the_secret_file_only_names_its_certificate() {
    let sandbox = Sandbox::new();
    let (_server, url) = start_tls_server(&sandbox, "", "");
    write_secret(&sandbox, "token = 'word'");
    assert_contains(&list_workers(&sandbox, &url).wait_for_error(), "asks for no secret");
    write_secret(&sandbox, "");
    list_workers(&sandbox, &url).wait_for_exit(0);
}

#[test]
fn a_worker_exits_without_sending_its_secret_when_an_open_server_replaces_the_hub() {
    let sandbox = Sandbox::new();
    let (hub, url) = sandbox.start_hub();
    let worker = sandbox.start_worker(&url, "worker");
    drop(hub);
    let arguments = format!("--addr 127.0.0.1 --port {} -V", parse_port(&url));
    let server =
        sandbox.start_on_released_port("client connections on", || sandbox.spawn(&["nats-server"], &arguments));
    assert_contains(&worker.wait_for_error(), "asks for no secret");
    assert!(!server.read_stderr().contains(CONNECT_LINE));
}

#[test]
fn a_password_is_sent_to_a_plaintext_loopback_server_only_if_the_secret_file_allows_it() {
    let sandbox = Sandbox::new();
    let (_server, url) = sandbox.start_server("authorization { user: lab, password: word, timeout: 60 }");
    sandbox.write_file("config/sand/config.toml", format!("hub = '{url}'\nsecret_file = 'lab'"));
    sandbox.write_file("config/sand/lab", "user = 'lab'\npassword = 'word'");
    assert_contains(&sandbox.spawn_sand("hosts").wait_for_error(), "put require_tls = false in ");
    sandbox.write_file("config/sand/lab", "user = 'lab'\npassword = 'word'\nrequire_tls = false");
    assert_eq!(sandbox.spawn_sand("hosts --json").wait_for_report()["hub"], url);
}

#[test]
fn a_denied_subject_is_an_error_with_the_servers_message() {
    let sandbox = Sandbox::new();
    let (_server, url) = start_tls_server(
        &sandbox,
        "",
        r#"authorization { timeout: 60, users: [
            { user: minimal, password: word, permissions: { publish: "sand.*", subscribe: "sand.*" } }
            { user: no_publish, password: word, permissions: { publish: "other" } }
            { user: no_subscribe, password: word, permissions: { subscribe: "other" } }
            { user: no_broadcast, password: word, permissions: {
                publish: { deny: "sand.workers" }, subscribe: { deny: "sand.workers" } } }
        ] }"#,
    );
    for user in ["no_publish", "no_subscribe", "no_broadcast"] {
        write_secret(&sandbox, &format!("user = '{user}'\npassword = 'word'"));
        for command in ["hosts", "worker", "cv wave.csv"] {
            let error = sandbox.spawn_sand(&format!("{command} --hub {url}")).wait_for_error();
            assert_contains(&error, "denies access: Permissions Violation for ");
        }
    }
    write_secret(&sandbox, "user = 'minimal'\npassword = 'word'");
    let _worker = sandbox.start_worker(&url, "worker");
    list_workers(&sandbox, &url).wait_for_exit(0);
}

#[test]
fn a_client_certificate_authenticates_a_host() {
    let sandbox = Sandbox::new();
    write_certificate(&sandbox, "config/sand/client");
    write_certificate(&sandbox, "config/sand/unknown");
    let (_server, url) = start_tls_server(&sandbox, "verify: true, ca_file: config/sand/client.pem", "");
    let use_certificate = |name: &str| {
        write_secret(&sandbox, &format!("client_certificate_file = '{name}.pem'\nclient_key_file = '{name}.key'"));
    };
    write_secret(&sandbox, "");
    assert_contains(&list_workers(&sandbox, &url).wait_for_error(), "requires a client certificate");
    use_certificate("unknown");
    assert_contains(&list_workers(&sandbox, &url).wait_for_error(), "requires a client certificate");
    use_certificate("absent");
    assert_contains(&list_workers(&sandbox, &url).wait_for_error(), "absent.pem");
    use_certificate("client");
    list_workers(&sandbox, &url).wait_for_exit(0);
    sandbox.set_mode("config/sand/client.key", 0o644);
    assert_contains(&list_workers(&sandbox, &url).wait_for_error(), "chmod 600");

    sandbox.set_mode("config/sand/client.key", 0o600);
    let (_open_server, open_url) = start_tls_server(&sandbox, "", "");
    use_certificate("client");
    assert_contains(&list_workers(&sandbox, &open_url).wait_for_error(), "asks for no secret");
}

#[test]
fn an_nkey_authenticates_a_host() {
    let sandbox = Sandbox::new();
    let user = KeyPair::new_user();
    let config = format!("authorization {{ timeout: 60, users: [{{ nkey: {} }}] }}", user.public_key());
    let (_server, url) = start_tls_server(&sandbox, "", &config);
    let seed = user.seed().unwrap();
    write_secret(&sandbox, &format!("nkey_seed = '{seed}'"));
    list_workers(&sandbox, &url).wait_for_exit(0);
    write_secret(&sandbox, &format!("nkey_seed = '{}'", KeyPair::new_user().seed().unwrap()));
    assert_contains(&list_workers(&sandbox, &url).wait_for_error(), "rejected the secret");
    write_secret(&sandbox, &format!("nkey_seed = '{}'", &seed[..57]));
    assert_contains(&list_workers(&sandbox, &url).wait_for_error(), "invalid nkey_seed");

    sandbox.write_file(SECRET_PATH, format!("{seed}\n"));
    list_workers_with_system_trust(&sandbox, &url).wait_for_exit(0);
}

/// Returns a NATS JWT in which `issuer` makes `claims` about `subject`.
fn sign_jwt(issuer: &KeyPair, subject: &KeyPair, claims: Value) -> String {
    let header = json!({ "typ": "JWT", "alg": "ed25519-nkey" });
    let body = json!({ "iat": 1, "iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims });
    let signed = [header, body].map(|part| URL_SAFE_NO_PAD.encode(part.to_string())).join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

#[test]
fn a_credentials_file_authenticates_a_host() {
    let sandbox = Sandbox::new();
    let operator = KeyPair::new_operator();
    let account = KeyPair::new_account();
    let user = KeyPair::new_user();
    let operator_jwt = sign_jwt(&operator, &operator, json!({ "type": "operator", "version": 2 }));
    let limits = json!({ "subs": -1, "data": -1, "payload": -1, "conn": -1, "wildcards": true });
    let account_jwt = sign_jwt(&operator, &account, json!({ "type": "account", "version": 2, "limits": limits }));
    let user_jwt =
        sign_jwt(&account, &user, json!({ "type": "user", "version": 2, "subs": -1, "data": -1, "payload": -1 }));
    let preload = format!("resolver_preload {{ {}: \"{account_jwt}\" }}", account.public_key());
    let (_server, url) =
        start_tls_server(&sandbox, "", &format!("operator: \"{operator_jwt}\"\nresolver: MEMORY\n{preload}"));
    let credentials = format!(
        "-----BEGIN NATS USER JWT-----\n{user_jwt}\n------END NATS USER JWT------\n\n\
         -----BEGIN USER NKEY SEED-----\n{}\n------END USER NKEY SEED------",
        user.seed().unwrap()
    );
    sandbox.write_file("config/sand/user.creds", credentials.replace('\n', "\r\n"));
    write_secret(&sandbox, "credentials_file = 'user.creds'");
    list_workers(&sandbox, &url).wait_for_exit(0);

    sandbox.write_file(SECRET_PATH, credentials);
    list_workers_with_system_trust(&sandbox, &url).wait_for_exit(0);
}
