//! Which files can be reached, and that no upload, save or restore overwrites the user's work.

use std::fs;

use sand_mind::{Manager, ManagerOptions};
use serde_json::{Value, json};
use ureq::SendBody;

use crate::server::{Response, TestServer, UPLOAD_LIMIT, send_request};

const TABLE: &str = "a,class\n1,yes\n2,no\n";

/// Every endpoint that takes the name of a file, each with a request that has `name` there.
fn list_requests_naming(name: &str) -> Vec<(&'static str, Value)> {
    let range = json!({ "start": 0, "end": 1 });
    let table = json!({ "name": name });
    vec![
        ("table/describe", table.clone()),
        ("file/delete", table.clone()),
        ("table/cells", json!({ "table": table, "rows": range, "columns": range })),
        ("settings/update", json!([{ "file": name, "section": "s", "key": "k", "value": "v" }])),
        ("export", json!({ "kind": "file", "name": name })),
        ("export", json!({ "kind": "onnx", "model": name })),
        ("export", json!({ "kind": "results", "model": "m.onnx", "table": table })),
        ("board/run", json!({ "model": name, "table": { "name": "t.csv" } })),
        ("board/step", json!({ "model": name, "table": table, "start": 0, "end": 1 })),
        ("board/sweep", json!({ "model": name })),
        ("run/start", json!({ "parameters": { "table": table, "learner": { "net": {} }, "seed": 1 } })),
    ]
}

/// Asserts that the parent directory holds only the manager's directory and the unchanged `outside.csv`.
#[track_caller]
fn assert_parent_unchanged(server: &TestServer) {
    assert_eq!(fs::read_to_string(server.parent_directory.path().join("outside.csv")).unwrap(), TABLE);
    assert_eq!(fs::read_dir(server.parent_directory.path()).unwrap().count(), 2);
}

#[test]
fn no_name_leads_out_of_the_directory() {
    let server = TestServer::start();
    let outside_path = server.parent_directory.path().join("outside.csv");
    fs::write(&outside_path, TABLE).unwrap();
    let draft = json!({ "texts": ["a", ""], "base_texts": ["", ""] });
    for name in
        ["../outside.csv", outside_path.to_str().unwrap(), "..\\outside.csv", ".mind/lock", ".hidden.csv", "a\0.csv"]
    {
        for (endpoint, body) in list_requests_naming(name) {
            server.assert_rejected(endpoint, body, "not a valid file name");
        }
        server.assert_rejected("simulator/create", json!({ "name": name }), "not a valid file name");
        server.assert_rejected("simulator/write-draft", json!({ "id": name, "draft": draft }), "not a valid file name");
        server.assert_rejected("file/delete-unreadable", json!({ "name": name }), "not among");
    }
    server.assert_rejected("board/scale", json!({ "machine": outside_path }), "must be one of");
    assert_eq!(server.stage_file("..%2Foutside.csv", "new").status, 400);
    assert_eq!(server.stage_file("script.sh", "new").status, 400);
    assert_eq!(send_request("GET", &format!("{}../web/index.html", server.url), &[], ()).status / 100, 4);
    assert_parent_unchanged(&server);
}

#[cfg(unix)]
#[test]
fn links_are_followed_only_within_the_directory() {
    use std::os::unix::fs::symlink;
    let server = TestServer::start();
    let parent = server.parent_directory.path();
    fs::write(parent.join("outside.csv"), TABLE).unwrap();
    fs::write(server.path("t.csv"), TABLE).unwrap();
    fs::write(server.path("mine.connect"), "").unwrap();
    symlink("t.csv", server.path("near.csv")).unwrap();
    symlink(parent.join("absent.csv"), server.path("dangling.csv")).unwrap();
    ["far.csv", "mine.run"].iter().for_each(|name| symlink(parent.join("outside.csv"), server.path(name)).unwrap());
    symlink(parent, server.path(".mind/trash")).unwrap();

    assert_eq!(server.call("table/describe", json!({ "name": "near.csv" }))["report"]["rows"], 2);
    for (endpoint, body) in list_requests_naming("far.csv") {
        server.assert_rejected(endpoint, body, "leads out");
    }
    server.assert_rejected("simulator/open", json!({ "id": "mine.connect" }), "leads out");
    let draft = json!({ "texts": ["", "new"], "base_texts": ["", TABLE] });
    server.assert_rejected("simulator/save", json!({ "id": "mine.connect", "draft": draft }), "leads out");
    server.assert_rejected("file/delete", json!({ "name": "t.csv" }), "leads out");
    assert_eq!(server.upload(&[("dangling.csv", TABLE)])["names"], json!(["dangling-2.csv"]));
    assert_parent_unchanged(&server);

    let other_directory = parent.join("other");
    fs::create_dir(&other_directory).unwrap();
    symlink(parent, other_directory.join(".mind")).unwrap();
    assert!(
        Manager::bind(&ManagerOptions::new(other_directory))
            .is_err_and(|error| error.to_string().contains("leads out"))
    );
}

#[test]
fn a_second_manager_is_refused_the_directory() {
    let server = TestServer::start();
    let result = Manager::bind(&ManagerOptions::new(server.path("")));
    assert!(result.is_err_and(|error| error.to_string().contains("another manager")));
}

#[test]
fn an_upload_past_the_limit_leaves_nothing_and_none_replaces_a_file() {
    let server = TestServer::start();
    let too_large = vec![b'2'; UPLOAD_LIMIT + 1];
    // A body that states no length must be counted as it arrives.
    let responses = [
        server.stage_file("t.csv", &too_large),
        server.stage_file("t.csv", SendBody::from_reader(&mut &too_large[..])),
    ];
    for Response { status, text } in responses {
        assert!(status == 413 && text.contains("limit of 1000 bytes"), "{text}");
    }
    assert_eq!(server.upload(&[])["names"], json!([]));
    assert_eq!(fs::read_dir(server.path(".mind/scratch")).unwrap().count(), 0);

    let largest = "1".repeat(UPLOAD_LIMIT);
    assert_eq!(server.upload(&[("t.csv", &largest)])["names"], json!(["t.csv"]));
    assert_eq!(server.upload(&[("t.csv", TABLE)])["names"], json!(["t-2.csv"]));
    assert_eq!(fs::read_to_string(server.path("t.csv")).unwrap(), largest);
}

#[test]
fn the_two_files_of_an_uploaded_simulator_get_the_same_name() {
    let server = TestServer::start();
    fs::write(server.path("mine.run"), "old").unwrap();
    let report = server.upload(&[("mine.connect", "network"), ("mine.run", "script")]);
    assert_eq!(report["names"], json!(["mine-2.connect", "mine-2.run"]));
}

#[test]
fn neither_a_save_nor_a_restore_overwrites_newer_work() {
    let server = TestServer::start();
    let id = server.call("simulator/create", json!({ "name": "mine" }));
    let read_text = |name: &str| fs::read_to_string(server.path(name)).unwrap();
    let base_texts = ["mine.connect", "mine.run"].map(read_text);
    fs::write(server.path("mine.connect"), "// by another editor").unwrap();
    let draft = json!({ "texts": ["// by the page", base_texts[1]], "base_texts": base_texts });
    server.assert_rejected("simulator/save", json!({ "id": id, "draft": draft }), "changed elsewhere");

    let trash_entry = server.call("file/delete", json!({ "name": id }));
    server.call("simulator/create", json!({ "name": "mine", "texts": ["new network", "new script"] }));
    server.assert_rejected("file/restore", trash_entry.clone(), "there is a new mine.connect");
    server.call("simulator/rename", json!({ "name": "other", "id": id }));
    server.call("file/restore", trash_entry);
    assert_eq!(
        ["mine.connect", "mine.run", "other.run"].map(read_text),
        ["// by another editor", &base_texts[1], "new script"]
    );
}

#[test]
fn a_draft_that_another_tab_displaces_can_be_restored() {
    let server = TestServer::start();
    let id = server.call("simulator/create", json!({ "name": "mine", "texts": ["", ""] }));
    let write_draft = |text: &str, known_revision: &Value| {
        let draft = json!({ "texts": [text, ""], "base_texts": ["", ""] });
        server.call("simulator/write-draft", json!({ "id": id, "draft": draft, "known_revision": known_revision }))
    };
    let read_draft = || server.call("simulator/open", json!({ "id": id }))["draft"]["texts"][0].clone();
    let first_response = write_draft("first", &Value::Null);
    assert!(write_draft("first tab", &first_response["revision"])["displaced"].is_null());

    let displaced = write_draft("second tab", &Value::Null)["displaced"].clone();
    assert_eq!(read_draft(), "second tab");
    server.call("file/restore", displaced);
    assert_eq!(read_draft(), "first tab");
    server.call("file/restore", server.call("directory", json!({}))["trash"][0].clone());
    assert_eq!(read_draft(), "second tab");
}

#[test]
fn a_new_file_does_not_inherit_the_settings_of_one_that_another_program_removed() {
    let server = TestServer::start();
    server.upload(&[("t.csv", TABLE)]);
    server.call("settings/update", json!([{ "file": "t.csv", "section": "roles", "key": "a", "value": "ignore" }]));
    let read_file_settings = || server.call("settings/read", json!({}))["files"].clone();
    assert_eq!(read_file_settings()["t.csv"]["sections"]["roles"]["a"], "ignore");
    fs::remove_file(server.path("t.csv")).unwrap();
    server.upload(&[("t.csv", TABLE)]);
    assert_eq!(read_file_settings(), json!({}));
}

#[test]
fn settings_of_a_later_version_are_reported_and_never_overwritten() {
    let server = TestServer::start();
    let contents = r#"{"version": 99}"#;
    fs::write(server.path(".mind/settings.json"), contents).unwrap();
    let message = server.call("directory", json!({}))["unreadable_files"]["settings.json"].to_string();
    assert!(message.contains("format version 99"), "{message}");
    server.assert_rejected(
        "settings/update",
        json!([{ "section": "s", "key": "k", "value": "v" }]),
        "format version 99",
    );
    assert_eq!(fs::read_to_string(server.path(".mind/settings.json")).unwrap(), contents);
}
