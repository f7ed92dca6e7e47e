//! Runs: polling and controlling them changes no result, and they outlast their manager.

use std::fs;

use serde_json::{Value, json};

use crate::server::{TestServer, assert_all_plots_drawn, describe_simulator};

#[test]
fn a_monitored_and_paused_run_learns_the_same_bytes() {
    let server = TestServer::start();
    let nets = ["mlp", "rbf", "kohonen"].map(|family| json!({ "net": { "net": family, "epochs": "6" } }));
    for learner in nets.into_iter().chain([describe_simulator("rbf", 6)]) {
        let undisturbed_id = server.start_run("spirals.csv", &learner, None);
        let id = server.resume_run(&server.start_stepped_run(&learner));
        assert!(server.read_output(&id) == server.read_output(&undisturbed_id), "{learner}");
    }
}

#[test]
fn a_run_resumes_under_the_next_manager_to_the_same_model() {
    let server = TestServer::start();
    let learner = json!({ "net": { "hidden": "8", "epochs": "9" } });
    let id = server.start_stepped_run(&learner);

    let server = server.restart();
    let response = server.wait_for_state(&id, "stopped");
    assert_eq!(response["status"]["done"], 2);
    assert_all_plots_drawn(&response);
    assert_eq!(server.resume_run(&id), id);
    assert!(server.read_output(&id) == server.read_output(&server.start_run("spirals.csv", &learner, None)));
    assert_eq!(server.read_curve(&id, "training").len(), 9);
}

#[test]
fn every_monitor_of_every_learner_is_drawn() {
    let server = TestServer::start();
    server.call("simulator/create", json!({ "name": "mine" }));
    let predefined_ids = server.call("directory", json!({}))["predefined"].clone();
    let simulator_ids = predefined_ids.as_array().unwrap().iter().filter_map(Value::as_str).chain(["mine.connect"]);
    let nets = ["mlp", "rbf", "kohonen"].map(|family| json!({ "net": { "net": family, "epochs": "2" } }));
    for learner in simulator_ids.map(|id| describe_simulator(id, 2)).chain(nets) {
        let id = server.start_run("spirals.csv", &learner, None);
        let panel_count = server.wait_for_state(&id, "finished")["monitors"]["panels"].as_array().unwrap().len();
        (0..panel_count).for_each(|panel_index| assert_all_plots_drawn(&server.poll_panel(&id, panel_index)));
    }
}

#[test]
fn the_scores_of_the_monitors_equal_those_of_the_report() {
    let server = TestServer::start();
    let id =
        server.start_run("spirals.csv", &json!({ "net": { "hidden": "8", "epochs": "5", "validation": "0.2" } }), None);
    let response = server.wait_for_state(&id, "finished");
    assert!(response["sample"]["scores"]["confusion"].is_array());
    assert_eq!(response["sample"]["scores"]["confusion"], response["status"]["report"]["validation"]["confusion"]);

    let id = server.start_run("ripple.csv", &describe_simulator("rbf", 3), None);
    let response = server.wait_for_state(&id, "finished");
    let monitored_r2 = response["sample"]["scores"]["r2"].as_f64().unwrap();
    let reported_r2 = response["status"]["report"]["r2"].as_f64().unwrap();
    assert!((monitored_r2 - reported_r2).abs() < 1e-5, "{monitored_r2} {reported_r2}");
}

#[test]
fn a_run_continues_after_its_simulator_is_renamed_or_removed() {
    let server = TestServer::start();
    server.call("simulator/create", json!({ "name": "mine" }));
    let id = server.start_run("spirals.csv", &describe_simulator("mine.connect", 2), None);
    server.wait_for_state(&id, "finished");
    let train_further = || server.wait_for_state(&server.resume_run(&id), "finished");
    server.call("simulator/rename", json!({ "id": "mine.connect", "name": "other" }));
    assert_eq!(train_further()["status"]["learner"], "other");
    fs::remove_file(server.path("other.connect")).unwrap();
    train_further();
}

#[test]
fn new_settings_keep_the_weights_only_if_those_still_fit() {
    let server = TestServer::start();
    let id = server.start_run("spirals.csv", &json!({ "net": { "hidden": "8", "epochs": "2" } }), None);
    let output_name = server.wait_for_state(&id, "finished")["status"]["output"].clone();
    for (hidden, target, expected_from) in
        [("8", None, output_name), ("5", None, Value::Null), ("8", Some("x"), Value::Null)]
    {
        let learner = json!({ "net": { "hidden": hidden, "epochs": "3" } });
        let parameters = json!({ "table": { "name": "spirals.csv", "target": target }, "learner": learner, "seed": 3 });
        let new_id = server.call("run/resume", json!({ "id": id, "parameters": parameters }));
        let status = &server.wait_for_state(&new_id, "finished")["status"];
        assert_eq!(status["request"]["from"], expected_from);
        assert_eq!(status["done"], 3);
        assert_eq!(status["targets"], json!([target.unwrap_or("arm")]));
        assert_eq!(status["report"]["sizes"][1].to_string(), hidden);
    }
}
