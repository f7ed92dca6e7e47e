//! A directory that the 0.1.0 release wrote opens whole. `tests/fixtures/README.md` lists its contents.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::server::{TestServer, assert_all_plots_drawn};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/directory-0.1.0");
const STOPPED_CROSS_VALIDATION_ID: u64 = 6;

fn copy_directory(source: &Path, destination: &Path) {
    fs::create_dir_all(destination).unwrap();
    for entry in fs::read_dir(source).unwrap().map(Result::unwrap) {
        let copy = destination.join(entry.file_name());
        if entry.path().is_dir() {
            copy_directory(&entry.path(), &copy);
        } else {
            fs::copy(entry.path(), copy).unwrap();
        }
    }
}

/// A temporary directory whose subdirectory `work` is a copy of the fixture.
fn copy_fixture() -> Arc<TempDir> {
    let parent = TempDir::new().unwrap();
    copy_directory(Path::new(FIXTURE), &parent.path().join("work"));
    Arc::new(parent)
}

fn read_fixture_record(id: u64) -> Value {
    serde_json::from_slice(&fs::read(format!("{FIXTURE}/.mind/run-{id}.json")).unwrap()).unwrap()
}

/// The value of `key` in each element of the array `list`.
fn pluck(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|element| element[key].clone()).collect()
}

/// Asserts that `actual` has every value of `expected` that is not null. It may have more keys.
#[track_caller]
fn assert_contains(actual: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Null => {}
        Value::Object(fields) => {
            fields.iter().for_each(|(key, value)| assert_contains(&actual[key], value, &format!("{path}.{key}")));
        }
        // Options are 32-bit floats, which a response writes with more digits.
        Value::Number(number) => {
            assert_eq!(actual.as_f64().map(|value| value as f32), number.as_f64().map(|value| value as f32), "{path}");
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}

#[test]
fn every_stored_run_keeps_its_request_report_and_curve() {
    let server = TestServer::start_in(copy_fixture());
    let runs = &server.call("directory", json!({}))["runs"];
    assert_eq!(pluck(runs, "id"), json!([12, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1]));
    for id in 1..=10 {
        let mut record = read_fixture_record(id);
        for note in record["status"]["notes"].as_array_mut().unwrap() {
            *note = json!(note.as_str().unwrap().replace("--target", "⟦target⟧"));
        }
        let response = server.poll_panel(&json!(id), 0);
        assert_contains(&response["status"], &record["status"], &format!("run {id}"));
        assert_eq!(response["warnings"], json!([]));
        if record["status"]["state"] != "failed" && id != STOPPED_CROSS_VALIDATION_ID {
            assert_all_plots_drawn(&response);
        }
        for series in record["curves"]["Learning curve"]["series"].as_array().into_iter().flatten() {
            assert_eq!(
                json!(server.read_curve(&json!(id), series["name"].as_str().unwrap())),
                series["points"],
                "run {id}"
            );
        }
    }
}

#[test]
fn stored_runs_resume() {
    let server = TestServer::start_in(copy_fixture());
    // A stopped net, a stopped simulator, a stopped cross-validation, a killed run, and two finished runs.
    for (id, expected_count) in [(2, 9), (4, 5), (STOPPED_CROSS_VALIDATION_ID, 6), (12, 6), (1, 12), (3, 5)] {
        let resumed_id = server.resume_run(&json!(id));
        assert_eq!(server.wait_for_state(&resumed_id, "finished")["status"]["done"], expected_count, "run {id}");
    }
    let stored_points = &read_fixture_record(2)["curves"]["Learning curve"]["series"][0]["points"];
    assert_eq!(json!(server.read_curve(&json!(2), "training")[..3]), *stored_points);
}

#[test]
fn stored_files_and_trash_open() {
    let server = TestServer::start_in(copy_fixture());
    assert_eq!(server.call("table/describe", json!({ "name": "parts.csv" }))["report"]["rows"], 60);
    assert_eq!(server.call("simulator/open", json!({ "id": "mine.connect" }))["check"]["errors"], json!([]));
    for model in ["parts-mlp-1.sand", "parts.onnx"] {
        let result = server.call("board/run", json!({ "model": model, "table": { "name": "parts.csv" } }));
        assert_eq!(result["report"]["accuracy"], read_fixture_record(1)["status"]["report"]["accuracy"], "{model}");
    }

    assert_eq!(pluck(&server.call("directory", json!({}))["trash"], "id"), json!([3, 2, 1]));
    (1..=3).for_each(|id| drop(server.call("file/restore", json!({ "id": id }))));
    for name in ["scrap.csv", "draft.connect", "draft.run", "parts-mlp-11.sand"] {
        assert!(server.path(name).is_file(), "{name}");
    }
    assert_eq!(server.wait_for_state(&json!(11), "finished")["status"]["done"], 3);
}

#[test]
fn an_unreadable_record_is_reported_and_never_overwritten() {
    let parent = copy_fixture();
    let state_directory = parent.path().join("work/.mind");
    let mut later_record = read_fixture_record(1);
    later_record["version"] = json!(99);
    fs::write(state_directory.join("run-1.json"), later_record.to_string()).unwrap();
    fs::write(state_directory.join("run-13.json"), r#"{"status": {"id"#).unwrap();

    let server = TestServer::start_in(parent);
    let messages = server.call("directory", json!({}))["unreadable_files"].clone();
    assert!(
        messages["run-1.json"].as_str().unwrap().starts_with(".mind/run-1.json has format version 99"),
        "{messages}"
    );
    assert!(messages["run-13.json"].as_str().unwrap().starts_with(".mind/run-13.json is damaged"), "{messages}");
    assert_eq!(server.resume_run(&json!(3)), 14);
    server.wait_for_state(&json!(14), "finished");
    let new_record: Value = serde_json::from_slice(&fs::read(state_directory.join("run-14.json")).unwrap()).unwrap();
    assert!(new_record["version"].is_u64());

    let deleted = server.call("file/delete-unreadable", json!({ "name": "run-13.json" }));
    assert!(server.call("directory", json!({}))["unreadable_files"].get("run-13.json").is_none());
    server.call("file/restore", deleted);
    assert_eq!(server.call("directory", json!({}))["unreadable_files"], messages);
}
