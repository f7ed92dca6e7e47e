//! A temporary directory with its own configuration, in which a test starts hubs, workers and clients.

use std::cell::Cell;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::Value;
use tempfile::TempDir;

use crate::process::{Process, wait_until};

pub const SAND: &str = env!("CARGO_BIN_EXE_sand");
pub const SECRET_PATH: &str = "config/sand/hub.secret";
/// These two jobs normally last long enough for workers to take part, and for a test to inject a fault.
pub const CV_JOB: &str = "cv wave.csv --folds 150 --hidden 32 --epochs 30";
pub const TRAIN_JOB: &str = "train wave.csv --hidden 512,256 --batch all --epochs 100";
/// The report keys that depend on timing or on the hosts.
const VARIABLE_KEYS: [&str; 7] =
    ["seconds", "workers", "hosts", "speedup", "data_bytes", "shared_steps", "bytes_per_step"];
const MAX_ATTEMPTS: usize = 20;

pub static LOCAL_CV: LazyLock<JobResult> = LazyLock::new(|| Sandbox::new().run_locally(CV_JOB));
pub static LOCAL_TRAIN: LazyLock<JobResult> = LazyLock::new(|| Sandbox::new().run_locally(TRAIN_JOB));

/// The part of a job's results that must not depend on where it ran.
pub struct JobResult {
    /// Without [`VARIABLE_KEYS`].
    report: Value,
    output_file: Vec<u8>,
}

/// Repeats `scenario` until it returns `true`, which means that `precondition` occurred before the job ended.
#[track_caller]
pub fn repeat_until(precondition: &str, mut scenario: impl FnMut() -> bool) {
    assert!((0..MAX_ATTEMPTS).any(|_| scenario()), "never happened in {MAX_ATTEMPTS} attempts: {precondition}");
}

/// Runs the job that `start_client` starts until a worker's results are used in it, and returns that run's report.
#[track_caller]
pub fn run_until_worker_contributes(expected: &JobResult, mut start_client: impl FnMut() -> Client) -> Value {
    let mut report = Value::Null;
    repeat_until("a worker's result is used", || {
        report = start_client().assert_result(expected);
        report["workers"].as_u64() > Some(0)
    });
    report
}

/// Returns the number of tasks that `report` attributes to the host `name`.
pub fn count_tasks(report: &Value, name: &str) -> u64 {
    let host = report["hosts"].as_array().unwrap().iter().find(|host| host["name"] == name);
    host.map_or(0, |host| host["tasks"].as_u64().unwrap())
}

pub fn parse_port(url: &str) -> u16 {
    url.rsplit(':').next().unwrap().parse().unwrap()
}

pub struct Sandbox {
    directory: TempDir,
    process_count: Cell<u32>,
    /// Precedes each command, for example to enter a network namespace.
    pub command_prefix: Vec<String>,
}

impl Sandbox {
    /// Creates the directory, with the table `wave.csv`.
    pub fn new() -> Self {
        let sandbox =
            Self { directory: TempDir::new().unwrap(), process_count: Cell::new(0), command_prefix: Vec::new() };
        sandbox.spawn_sand("generate waveform --rows 1500 -o wave.csv").wait_for_exit(0);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn read_file(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Writes a file with mode 600.
    pub fn write_file(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self.set_mode(name, 0o600);
    }

    pub fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(mode)).unwrap();
    }

    /// Returns the token that `sand hub` generated.
    pub fn read_token(&self) -> String {
        self.read_file(SECRET_PATH).split('"').nth(1).unwrap().to_owned()
    }

    /// Spawns `program` with `arguments`, which are split at whitespace. The sandbox's `bin` is first on `PATH`.
    pub fn spawn(&self, program: &[&str], arguments: &str) -> Process {
        let mut words = self.command_prefix.iter().map(String::as_str).chain(program.iter().copied());
        let mut command = Command::new(words.next().unwrap());
        command.args(words).args(arguments.split_whitespace()).current_dir(&self.directory);
        command.env("XDG_CONFIG_HOME", self.path("config"));
        command
            .env("PATH", format!("{}:{}:/usr/sbin:/sbin", self.path("bin").display(), std::env::var("PATH").unwrap()));
        self.process_count.set(self.process_count.get() + 1);
        Process::spawn(&mut command, &self.path(&format!("process-{}", self.process_count.get())))
    }

    pub fn spawn_sand(&self, arguments: &str) -> Process {
        self.spawn(&[SAND], arguments)
    }

    /// Starts `sand hub` with `flags`, and returns it with its report.
    pub fn start_hub_with(&self, flags: &str) -> (Process, Value) {
        let mut hub = self.spawn_sand(&format!("hub --json {flags}"));
        hub.wait_for_output("}\n");
        let report = serde_json::from_str(&hub.read_stdout()).unwrap();
        (hub, report)
    }

    /// Starts `sand hub` on a free port, and returns it with its URL.
    pub fn start_hub(&self) -> (Process, String) {
        let (hub, report) = self.start_hub_with("--port 0");
        (hub, report["url"].as_str().unwrap().to_owned())
    }

    /// Calls `spawn` until its process prints `ready_text` instead of exiting. A killed hub frees its port only once
    /// its server has exited too.
    pub fn start_on_released_port(&self, ready_text: &str, spawn: impl Fn() -> Process) -> Process {
        wait_until("the port to be released", || {
            let mut process = spawn();
            let is_ready = wait_until(ready_text, || {
                let is_ready = (process.read_stdout() + &process.read_stderr()).contains(ready_text);
                (is_ready || !process.is_running()).then_some(is_ready)
            });
            is_ready.then_some(process)
        })
    }

    /// Starts `sand hub` at the `url` of a hub that was just killed.
    pub fn restart_hub(&self, url: &str) -> Process {
        self.start_on_released_port(url, || self.spawn_sand(&format!("hub --port {}", parse_port(url))))
    }

    /// Starts `nats-server` with `config` on a free loopback port, and returns it with its URL.
    pub fn start_server(&self, config: &str) -> (Process, String) {
        self.write_file("server.conf", config);
        let mut server = self.spawn(&["nats-server"], "--addr 127.0.0.1 --port=-1 --config server.conf");
        server.wait_for_output("Server is ready");
        let log = server.read_stderr();
        let authority = log.split_once("client connections on ").unwrap().1.lines().next().unwrap();
        (server, format!("nats://{authority}"))
    }

    pub fn start_worker(&self, url: &str, name: &str) -> Process {
        let mut worker = self.spawn_sand(&format!("worker --hub {url} --boards 1 --name {name}"));
        worker.wait_for_output("waiting for jobs");
        worker
    }

    /// Starts `job` with one board, under `launcher` if that is not empty.
    pub fn start_job(&self, launcher: &[&str], job: &str) -> Client {
        let output_name = format!("output-{}", self.process_count.get());
        let checkpoint =
            if job.contains("--checkpoint ") { String::new() } else { format!("--checkpoint {output_name}.ck") };
        let arguments = format!("{job} --boards 1 --json -o {output_name} {checkpoint}");
        Client { process: self.spawn(&[launcher, &[SAND]].concat(), &arguments), output_path: self.path(&output_name) }
    }

    pub fn start_client(&self, job: &str, url: &str) -> Client {
        self.start_job(&[], &format!("{job} --hub {url}"))
    }

    pub fn run_locally(&self, job: &str) -> JobResult {
        let mut client = self.start_job(&[], job);
        let report = client.process.wait_for_report();
        client.read_result(report)
    }
}

/// A running `sand train` or `sand cv`.
pub struct Client {
    pub process: Process,
    output_path: PathBuf,
}

impl Client {
    fn read_result(&self, mut report: Value) -> JobResult {
        report.as_object_mut().unwrap().retain(|key, _| !VARIABLE_KEYS.contains(&key.as_str()));
        JobResult { report, output_file: fs::read(&self.output_path).unwrap() }
    }

    /// Waits for the job, asserts that its result is `expected`, and returns its complete report.
    #[track_caller]
    pub fn assert_result(&mut self, expected: &JobResult) -> Value {
        let report = self.process.wait_for_report();
        let actual = self.read_result(report.clone());
        assert_eq!(actual.report, expected.report);
        assert!(actual.output_file == expected.output_file, "the output files differ");
        report
    }
}
