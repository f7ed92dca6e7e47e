//! A child process that a test observes and signals, and that is killed when it is dropped.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::Value;

/// Only a failing test waits this long.
const TIMEOUT: Duration = Duration::from_secs(900);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// Calls `poll` until it returns a value. `description` names the awaited event in the failure message.
#[track_caller]
pub fn wait_until<T>(description: &str, mut poll: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(start.elapsed() < TIMEOUT, "timed out waiting for {description}");
        sleep(POLL_INTERVAL);
    }
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected {expected:?} in: {text}");
}

pub struct Process {
    child: Child,
    stdout_path: PathBuf,
    stderr_path: PathBuf,
}

impl Process {
    /// Spawns `command` with its output redirected to `stem.out` and `stem.log`.
    pub fn spawn(command: &mut Command, stem: &Path) -> Self {
        let stdout_path = stem.with_extension("out");
        let stderr_path = stem.with_extension("log");
        command.stdin(Stdio::null());
        command.stdout(File::create(&stdout_path).unwrap()).stderr(File::create(&stderr_path).unwrap());
        Self { child: command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}")), stdout_path, stderr_path }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Sends the signal `name`, such as `STOP`, unless the process has exited.
    pub fn send_signal(&mut self, name: &str) {
        if self.is_running() {
            let script = format!("kill -{name} {}", self.pid());
            assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
        }
    }

    pub fn read_stdout(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stdout_path).unwrap()).into_owned()
    }

    pub fn read_stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr_path).unwrap()).into_owned()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Waits until `text` appears on standard output or standard error. Fails if the process exits without it.
    #[track_caller]
    pub fn wait_for_output(&mut self, text: &str) {
        let output = wait_until(text, || {
            let has_exited = !self.is_running();
            Some(self.read_stdout() + &self.read_stderr()).filter(|output| has_exited || output.contains(text))
        });
        assert_contains(&output, text);
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self, expected_code: i32) {
        let status = wait_until("a process to exit", || self.child.try_wait().unwrap());
        assert_eq!(status.code(), Some(expected_code), "{}", self.read_stderr());
    }

    /// Waits for a successful exit, and parses standard output as JSON.
    #[track_caller]
    pub fn wait_for_report(&mut self) -> Value {
        self.wait_for_exit(0);
        serde_json::from_str(&self.read_stdout()).unwrap()
    }

    /// Waits for exit status 1, and returns standard error.
    #[track_caller]
    pub fn wait_for_error(mut self) -> String {
        self.wait_for_exit(1);
        self.read_stderr()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
