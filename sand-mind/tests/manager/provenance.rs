//! A run is tied to the contents of its table and its model, not to their names.

use std::fs;

use serde_json::json;

use crate::server::{TestServer, assert_all_plots_drawn};

#[test]
fn a_stopped_run_resumes_only_on_the_contents_that_it_started_with() {
    let server = TestServer::start();
    let learner = json!({ "net": { "hidden": "8", "epochs": "9" } });
    let id = server.start_stepped_run(&learner);
    server.send_command(&id, json!("stop"));
    server.wait_for_state(&id, "stopped");

    let table = fs::read_to_string(server.path("spirals.csv")).unwrap();
    fs::remove_file(server.path("spirals.csv")).unwrap();
    server.assert_rejected("run/resume", json!({ "id": id }), "spirals.csv is not in the directory");
    fs::write(server.path("spirals.csv"), table.replacen("first", "third", 1)).unwrap();
    server.assert_rejected("run/resume", json!({ "id": id }), "spirals.csv has changed");

    fs::write(server.path("renamed.csv"), table).unwrap();
    assert_eq!(server.resume_run(&id), id);
    assert!(server.read_output(&id) == server.read_output(&server.start_run("renamed.csv", &learner, None)));
}

#[test]
fn a_replaced_model_file_is_neither_shown_nor_deleted_with_the_run() {
    let server = TestServer::start();
    let [id, other_id] =
        ["2", "3"].map(|epochs| server.start_run("spirals.csv", &json!({ "net": { "epochs": epochs } }), None));
    let other_model = server.read_output(&other_id);
    assert_all_plots_drawn(&server.wait_for_state(&id, "finished"));
    fs::write(server.path("spirals-mlp-1.sand"), &other_model).unwrap();

    let server = server.restart();
    let response = server.poll_panel(&id, 0);
    assert!(response["warnings"][0].as_str().unwrap().contains("spirals-mlp-1.sand has been replaced"));
    assert_eq!(response["monitors"]["panels"][0]["monitors"].as_array().unwrap().len(), 1, "only the curve is left");
    server.assert_rejected("run/output", json!({ "id": id }), "has been replaced");
    server.assert_rejected("run/resume", json!({ "id": id }), "has been replaced");
    server.call("run/delete", json!({ "id": id }));
    assert_eq!(fs::read(server.path("spirals-mlp-1.sand")).unwrap(), other_model);
}
