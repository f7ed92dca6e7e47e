//! `sand hub`: its defaults, its secret, TLS, and errors at the start.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use crate::process::{Process, assert_contains, wait_until};
use crate::sandbox::{CV_JOB, LOCAL_CV, SECRET_PATH, Sandbox, parse_port, run_until_worker_contributes};

/// Returns the local addresses, in the notation of `/proc/net/tcp`, of the sockets that listen on `port`.
fn list_listening_addresses(port: u16) -> Vec<String> {
    const LISTEN_STATE: &str = "0A";
    let suffix = format!(":{port:04X}");
    let tables = ["tcp", "tcp6"].map(|name| fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default());
    let rows = tables.iter().flat_map(|table| table.lines()).map(|line| Vec::from_iter(line.split_whitespace()));
    rows.filter(|row| row[3] == LISTEN_STATE)
        .filter_map(|row| row[1].strip_suffix(&suffix).map(str::to_owned))
        .collect()
}

#[test]
fn the_hub_listens_on_loopback_never_exposes_its_token_and_stops_its_server() {
    let sandbox = Sandbox::new();
    let (mut hub, report) = sandbox.start_hub_with("--port 0");
    let url = report["url"].as_str().unwrap();
    let worker = sandbox.start_worker(url, "worker");
    assert_eq!(report["tls"], true);
    // The kernel's table can omit a row if other sockets change while it is read.
    let addresses = wait_until("the listening socket", || {
        Some(list_listening_addresses(parse_port(url))).filter(|list| !list.is_empty())
    });
    assert!(addresses.iter().all(|address| address == "0100007F"), "{addresses:?}");
    for entry in fs::read_dir(sandbox.path("config/sand")).unwrap() {
        assert_eq!(entry.unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    let token = sandbox.read_token();
    sandbox.write_file("truncated", sandbox.read_file(SECRET_PATH).replace(&token, &token[1..]));
    sandbox.spawn_sand(&format!("hosts --hub {url} --secret-file truncated")).wait_for_error();
    hub.wait_for_output("authentication error");
    let server_pid = report["server_pid"].as_u64().unwrap() as u32;
    let read_proc_files =
        |pid| ["cmdline", "environ"].map(|name| fs::read(format!("/proc/{pid}/{name}")).unwrap()).concat();
    let proc_files = [hub.pid(), worker.pid(), server_pid].map(read_proc_files).concat();
    let exposed = String::from_utf8_lossy(&proc_files).into_owned()
        + &hub.read_stdout()
        + &hub.read_stderr()
        + &worker.read_stderr();
    assert!(token.len() == 64 && !exposed.contains(&token[1..]));

    drop(hub);
    // An exited process has no command line, even before it is reaped.
    wait_until("the server to exit", || {
        fs::read(format!("/proc/{server_pid}/cmdline")).unwrap_or_default().is_empty().then_some(())
    });
}

#[test]
fn the_hub_prints_a_working_worker_command_or_how_to_install_the_server() {
    let sandbox = Sandbox::new();
    let mut hub = sandbox.spawn_sand("hub --port 0");
    hub.wait_for_output("Ctrl-C");
    let instructions = hub.read_stdout();
    let arguments = instructions.lines().find_map(|line| line.trim().strip_prefix("sand ")).unwrap();
    sandbox.spawn_sand(arguments).wait_for_output("waiting for jobs");
    assert_contains(&sandbox.spawn_sand("hub --server absent").wait_for_error(), "apt install nats-server");
}

#[test]
fn the_hub_identifies_the_program_that_occupies_its_port() {
    let sandbox = Sandbox::new();
    let start_on_port = |port: u16| sandbox.spawn_sand(&format!("hub --port {port}")).wait_for_error();
    let (_server, server_url) = sandbox.start_server("");
    let error = start_on_port(parse_port(&server_url));
    assert_contains(&error, "in use by a NATS server that asks for no secret");
    assert_contains(&error, "`sudo systemctl disable --now nats-server`, or choose another --port");
    let (_hub, hub_url) = sandbox.start_hub();
    assert_contains(
        &start_on_port(parse_port(&hub_url)),
        "in use by another hub or NATS server; choose another --port",
    );
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    assert_contains(&start_on_port(listener.local_addr().unwrap().port()), "in use by another program");
}

#[test]
fn the_hub_rejects_a_secret_whose_private_key_it_lacks() {
    let other_sandbox = Sandbox::new();
    drop(other_sandbox.start_hub());
    let sandbox = Sandbox::new();
    drop(sandbox.start_hub());
    sandbox.write_file(SECRET_PATH, other_sandbox.read_file(SECRET_PATH));
    assert_contains(&sandbox.spawn_sand("hub --port 0").wait_for_error(), "belongs to another hub");
}

#[test]
fn a_wrong_missing_or_exposed_secret_is_a_clear_error() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    sandbox.write_file("wrong", sandbox.read_file(SECRET_PATH).replace(&sandbox.read_token(), "0123456789abcdef"));
    let run_failing =
        |command: &str, flags: &str| sandbox.spawn_sand(&format!("{command} --hub {url} {flags}")).wait_for_error();
    for command in ["worker", "hosts", "cv wave.csv", "train wave.csv -o model"] {
        assert_contains(&run_failing(command, "--secret-file wrong"), "rejected the secret in wrong");
        assert_contains(&run_failing(command, "--no-secret"), "requires a secret");
    }
    assert_contains(&run_failing("hosts", "--secret-file absent"), "cannot use absent");
    sandbox.write_file("malformed", "token = \"hunter2\" and more");
    let url_error = sandbox.spawn_sand(&format!("hosts --hub {}", url.replace("//", "//hunter2@"))).wait_for_error();
    for error in [run_failing("hosts", "--secret-file malformed"), url_error] {
        assert!(!error.contains("hunter2"), "{error}");
    }
    sandbox.set_mode(SECRET_PATH, 0o644);
    assert_contains(&run_failing("hosts", ""), "chmod 600");
}

#[test]
fn an_absent_unresponsive_or_unconfigured_hub_is_a_clear_error() {
    let sandbox = Sandbox::new();
    let (mut server, url) = sandbox.start_server("");
    server.send_signal("STOP");
    assert_contains(
        &sandbox.start_client(CV_JOB, &url).process.wait_for_error(),
        &format!("cannot reach the hub at {url}"),
    );

    // A socket that is bound but does not listen refuses connections, and keeps other programs off its port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let run_failing = |arguments: &str| sandbox.spawn_sand(arguments).wait_for_error();
    assert_contains(
        &run_failing(&format!("worker --hub nats://{}", socket.local_addr().unwrap())),
        "cannot reach the hub",
    );
    assert_contains(&run_failing(&format!("hosts --hub http://{}", socket.local_addr().unwrap())), "nats://host:4222");
    assert_contains(&run_failing("cv wave.csv --parallel"), "give --hub URL, or put hub = ");
    sandbox.write_file("config/sand/config.toml", "\nhubb = 'x'");
    assert_contains(&run_failing("hosts"), "config.toml line 2: unknown field `hubb`");
}

/// The only address besides loopback in the namespace of [`enter_network_namespace`].
const NAMESPACE_ADDRESS: &str = "10.77.0.1";

/// Runs the sandbox's later commands in a private network namespace, which the returned process keeps alive.
fn enter_network_namespace(sandbox: &mut Sandbox) -> Process {
    let script =
        format!("ip link set lo up && ip address add {NAMESPACE_ADDRESS}/32 dev lo && echo ready && exec sleep 3600");
    let mut owner = sandbox.spawn(&["unshare", "--map-root-user", "--net", "sh", "-c", &script], "");
    owner.wait_for_output("ready");
    let prefix = format!("nsenter --preserve-credentials --user --net --target {}", owner.pid());
    sandbox.command_prefix = prefix.split(' ').map(str::to_owned).collect();
    owner
}

#[test]
fn a_hub_on_all_addresses_serves_each_of_them_and_plaintext_is_limited_to_loopback() {
    let mut sandbox = Sandbox::new();
    let _namespace = enter_network_namespace(&mut sandbox);
    let _hub = sandbox.start_hub_with("--listen 0.0.0.0");
    let _worker = sandbox.start_worker(&format!("nats://{NAMESPACE_ADDRESS}:4222"), "worker");
    run_until_worker_contributes(&LOCAL_CV, || sandbox.start_client(CV_JOB, "nats://127.0.0.1:4222"));

    let mut server = sandbox.spawn(&["nats-server"], &format!("--addr {NAMESPACE_ADDRESS} --port 4333 --auth word -V"));
    server.wait_for_output("Server is ready");
    sandbox.write_file("plaintext", "token = 'word'\nrequire_tls = false");
    let client = sandbox.spawn_sand(&format!("hosts --hub nats://{NAMESPACE_ADDRESS}:4333 --secret-file plaintext"));
    assert_contains(&client.wait_for_error(), "does not offer TLS");
    assert!(!server.read_stderr().contains("CONNECT"));
}
