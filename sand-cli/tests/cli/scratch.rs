//! A temporary directory in which tests run the command.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use tempfile::TempDir;

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Returns the command with `arguments`, which are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sand"));
        command.args(arguments.split_whitespace()).current_dir(&self.0);
        command
    }

    /// Runs the command, which must succeed, and returns its standard output.
    #[track_caller]
    pub fn run_ok(&self, arguments: &str) -> String {
        String::from_utf8(self.run_expecting_status(0, arguments).stdout).unwrap()
    }

    /// Runs the command with `--json`, and returns the report.
    #[track_caller]
    pub fn run_json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.run_ok(&format!("{arguments} --json"))).unwrap()
    }

    /// Runs the command, which must exit with `status` and print no report, and returns its standard error.
    #[track_caller]
    pub fn run_failing(&self, status: i32, arguments: &str) -> String {
        let output = self.run_expecting_status(status, arguments);
        assert!(output.stdout.is_empty());
        String::from_utf8(output.stderr).unwrap()
    }

    #[track_caller]
    fn run_expecting_status(&self, status: i32, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "sand {arguments}: {}", String::from_utf8_lossy(&output.stderr));
        output
    }
}
