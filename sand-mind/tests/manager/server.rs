//! A manager on a thread, and an HTTP client for it. Its directory lies in a parent that it must never reach.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use sand_mind::{Manager, ManagerOptions};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::Notify;
use ureq::AsSendBody;

/// In bytes.
pub const UPLOAD_LIMIT: usize = 1000;
/// Generous, for a slow and busy machine.
const TIMEOUT: Duration = Duration::from_secs(120);

pub struct TestServer {
    pub url: String,
    pub ticket_url: String,
    /// The manager's directory is its subdirectory `work`.
    pub parent_directory: Arc<TempDir>,
    shutdown: Arc<Notify>,
    thread: Option<JoinHandle<()>>,
}

pub struct Response {
    pub status: u16,
    pub text: String,
}

impl TestServer {
    pub fn start() -> Self {
        Self::start_in(Arc::new(TempDir::new().unwrap()))
    }

    pub fn start_in(parent_directory: Arc<TempDir>) -> Self {
        let directory = parent_directory.path().join("work");
        let options = ManagerOptions { upload_limit: UPLOAD_LIMIT as u64, ..ManagerOptions::new(directory) };
        // A manager that has just ended keeps the directory locked until its last thread has.
        let manager = wait_until(|| Manager::bind(&options).ok());
        let shutdown = Arc::new(Notify::new());
        let shutdown_receiver = shutdown.clone();
        Self {
            url: manager.url().to_owned(),
            ticket_url: manager.ticket_url().to_owned(),
            parent_directory,
            shutdown,
            thread: Some(std::thread::spawn(move || manager.serve_until(shutdown_receiver.notified()).unwrap())),
        }
    }

    /// Ends the manager, and starts another in the same directory.
    pub fn restart(self) -> Self {
        let parent_directory = self.parent_directory.clone();
        drop(self);
        Self::start_in(parent_directory)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.parent_directory.path().join("work").join(name)
    }

    fn post(&self, endpoint: &str, body: &Value) -> Response {
        send_request("POST", &format!("{}api/{endpoint}", self.url), &[], body.to_string())
    }

    /// Posts `body`, asserts that the request succeeds, and returns the text of the response.
    #[track_caller]
    pub fn call_for_text(&self, endpoint: &str, body: Value) -> String {
        let Response { status, text } = self.post(endpoint, &body);
        assert_eq!(status, 200, "{endpoint} {body}: {text}");
        text
    }

    #[track_caller]
    pub fn call(&self, endpoint: &str, body: Value) -> Value {
        serde_json::from_str(&self.call_for_text(endpoint, body)).unwrap()
    }

    #[track_caller]
    pub fn assert_rejected(&self, endpoint: &str, body: Value, expected_text: &str) {
        let Response { status, text } = self.post(endpoint, &body);
        assert!(status == 400 && text.contains(expected_text), "{endpoint} {body}: {status} {text}");
    }

    pub fn stage_file(&self, name: &str, contents: impl AsSendBody) -> Response {
        send_request("PUT", &format!("{}api/upload/1/{name}", self.url), &[], contents)
    }

    /// Uploads pairs of a name and a text as one batch, and returns the report.
    pub fn upload(&self, files: &[(&str, &str)]) -> Value {
        files.iter().for_each(|&(name, text)| assert_eq!(self.stage_file(name, text).status, 200));
        self.call("upload/commit", json!({ "id": 1 }))
    }

    /// Starts a run of `learner` on the built-in example `table`, and returns its id.
    pub fn start_run(&self, table: &str, learner: &Value, pace: Option<f64>) -> Value {
        if !self.path(table).exists() {
            self.call("file/example", json!({ "name": table }));
        }
        let parameters = json!({ "table": { "name": table }, "learner": learner, "seed": 3 });
        self.call("run/start", json!({ "parameters": parameters, "pace": pace }))
    }

    /// Starts a run that would take minutes, pauses it, and steps it through two more epochs.
    pub fn start_stepped_run(&self, learner: &Value) -> Value {
        let id = self.start_run("spirals.csv", learner, Some(0.01));
        self.send_command(&id, json!("pause"));
        for _ in 0..2 {
            let epoch_count = self.wait_for_state(&id, "paused")["status"]["done"].as_u64().unwrap();
            self.send_command(&id, json!("step_epoch"));
            wait_until(|| (self.wait_for_state(&id, "paused")["status"]["done"] == epoch_count + 1).then_some(()));
        }
        id
    }

    pub fn send_command(&self, id: &Value, command: Value) {
        self.call("run/control", json!({ "id": id, "command": command }));
    }

    /// Resumes the run `id` at full speed, and returns the id of the run that does the work.
    pub fn resume_run(&self, id: &Value) -> Value {
        self.call("run/resume", json!({ "id": id }))
    }

    /// Polls the run `id`, with every plot of the panel at `panel_index`.
    pub fn poll_panel(&self, id: &Value, panel_index: usize) -> Value {
        self.call("run/poll", json!({ "id": id, "panel": panel_index, "plot_sizes": vec![[500, 400]; 8] }))
    }

    /// Polls the run `id` until it is in `state`, and returns that response.
    pub fn wait_for_state(&self, id: &Value, state: &str) -> Value {
        wait_until(|| {
            let response = self.poll_panel(id, 0);
            assert!(state == "failed" || response["status"]["state"] != "failed", "{}", response["status"]["error"]);
            (response["status"]["state"] == state).then_some(response)
        })
    }

    /// Waits for the run `id` to finish, and returns the contents of its output file.
    pub fn read_output(&self, id: &Value) -> Vec<u8> {
        std::fs::read(self.path(self.wait_for_state(id, "finished")["status"]["output"].as_str().unwrap())).unwrap()
    }

    /// The pairs of an epoch and a value of the run's learning curve, for the series `series_name`.
    pub fn read_curve(&self, id: &Value, series_name: &str) -> Vec<[f64; 2]> {
        let csv = self.call_for_text("export", json!({ "kind": "run_curves", "id": id }));
        let records = csv.lines().map(|line| Vec::from_iter(line.split(',').map(|cell| cell.trim_matches('"'))));
        let points = records.filter(|cells| cells[..2] == ["Learning curve", series_name]);
        points.map(|cells| [cells[2].parse().unwrap(), cells[3].parse().unwrap()]).collect()
    }
}

impl Drop for TestServer {
    fn drop(&mut self) {
        self.shutdown.notify_one();
        self.thread.take().map(JoinHandle::join);
    }
}

/// The learner for the simulator `id`, with its parameter `epochs` set if it has one.
pub fn describe_simulator(id: &str, epoch_count: u32) -> Value {
    let settings = if id == "hopfield" { json!({}) } else { json!({ "epochs": epoch_count }) };
    json!({ "simulator": { "id": id, "settings": settings } })
}

/// Asserts that a poll's `response` has plots, and that each of them is drawn.
#[track_caller]
pub fn assert_all_plots_drawn(response: &Value) {
    let plots = response["monitors"]["plots"].as_array().unwrap();
    assert!(!plots.is_empty(), "{}", response["warnings"]);
    plots.iter().for_each(|plot| assert!(plot["svg"].is_string(), "{}: {plot}", response["status"]["command"]));
}

pub fn send_request(method: &str, url: &str, headers: &[(&str, &str)], body: impl AsSendBody) -> Response {
    let request = ureq::http::Request::builder().method(method).uri(url);
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
    let mut response = agent.run(request.body(body).unwrap()).unwrap();
    let text = String::from_utf8_lossy(&response.body_mut().read_to_vec().unwrap()).into();
    Response { status: response.status().as_u16(), text }
}

/// Calls `attempt` until it returns a value, for up to [`TIMEOUT`].
pub fn wait_until<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(Instant::now() < deadline, "the condition was not met within {TIMEOUT:?}");
        std::thread::sleep(Duration::from_millis(10));
    }
}
