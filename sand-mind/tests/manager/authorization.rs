//! Which requests are admitted, and that a refused one still gets its message.

use serde_json::json;
use ureq::SendBody;

use crate::server::{Response, TestServer, send_request};

/// Splits a manager's URL into its origin and its token.
fn split_url(url: &str) -> (&str, &str) {
    url.trim_end_matches('/').rsplit_once('/').unwrap()
}

#[test]
fn the_ticket_url_works_once() {
    let server = TestServer::start();
    let urls = [&server.ticket_url, &server.ticket_url, &server.url];
    assert_eq!(urls.map(|url| send_request("GET", url, &[], ()).status), [200, 403, 200]);
}

#[test]
fn every_path_needs_the_token_and_each_manager_has_its_own() {
    let server = TestServer::start();
    let other_server = TestServer::start();
    let (origin, token) = split_url(&server.url);
    let (_, other_token) = split_url(&other_server.url);
    for (method, path) in [("GET", ""), ("GET", "app/main.js"), ("POST", "api/directory")] {
        let get_status = |prefix: &str| {
            let body = if method == "GET" { SendBody::none() } else { SendBody::from_owned_reader(&b"{}"[..]) };
            send_request(method, &format!("{origin}/{prefix}{path}"), &[], body).status
        };
        assert_eq!(get_status(&format!("{token}/")), 200, "{path}");
        let wrong_prefixes = [String::new(), format!("{other_token}/"), format!("{}/", &token[..31])];
        assert_eq!(wrong_prefixes.map(|prefix| get_status(&prefix)), [403; 3], "{path}");
    }
    assert_eq!(send_request("GET", &format!("{origin}/{token}"), &[], ()).status, 200);
}

#[test]
fn other_hosts_and_origins_are_refused_even_with_the_token() {
    let server = TestServer::start();
    let url = format!("{}api/directory", server.url);
    let get_status = |headers: &[(&str, &str)]| send_request("POST", &url, headers, "{}").status;
    assert_eq!(get_status(&[("host", "localhost:9"), ("origin", "http://localhost:9")]), 200);
    for host in ["sand.test", "localhost.sand.test:80", "127.0.0.1:80@sand.test"] {
        assert_eq!(get_status(&[("host", host)]), 403, "{host}");
    }
    for origin in ["null", "http://sand.test", "http://localhost:8", "https://localhost:9"] {
        assert_eq!(get_status(&[("host", "localhost:9"), ("origin", origin)]), 403, "{origin}");
    }
}

#[test]
fn a_client_that_is_still_sending_receives_the_refusal() {
    let server = TestServer::start();
    // Far more than the socket's buffers hold.
    let body = vec![b'1'; 32 << 20];
    for (method, url, expected_status, expected_text) in [
        ("POST", format!("{}/api/directory", split_url(&server.url).0), 403, "token"),
        ("PUT", format!("{}api/upload/1/notes.docx", server.url), 400, "must end in"),
        ("PUT", format!("{}api/upload/1/large.csv", server.url), 413, "upload limit"),
        ("POST", format!("{}api/directory", server.url), 413, "8 MiB"),
    ] {
        for connection in ["keep-alive", "close"] {
            let Response { status, text } = send_request(method, &url, &[("connection", connection)], &body);
            assert!(status == expected_status && text.contains(expected_text), "{url}: {status} {text}");
        }
    }
}

#[test]
fn invalid_requests_get_a_message_and_the_server_stays_up() {
    let server = TestServer::start();
    server.upload(&[("broken.onnx", "not a model")]);
    server.assert_rejected("board/sweep", json!({ "model": "broken.onnx" }), "broken.onnx");
    server.assert_rejected("table/describe", json!([]), "is invalid");
    server.assert_rejected("run/poll", json!({ "id": 7 }), "no run 7");
    server.assert_rejected(
        "file/generate",
        json!({ "generator": "waveform", "row_count": u64::MAX, "seed": 1 }),
        "rows",
    );
    server.assert_rejected("simulator/rename", json!({ "id": "rbf", "name": "mine" }), "predefined");
    assert_eq!(server.call("directory", json!({}))["files"][0]["name"], "broken.onnx");
}
