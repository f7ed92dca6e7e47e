//! Only the columns that a job uses leave the client's host.

use std::collections::BTreeMap;

use sand_cluster::wire::Message;

use crate::monitor::{Monitor, decode_frame};
use crate::process::wait_until;
use crate::sandbox::{Sandbox, run_until_worker_contributes};

/// Occurs in every text cell of the unused columns.
const MARKER: &str = "PRIVATE";
pub const IGNORE_FLAGS: &str = "--ignore diagnosis,salary";

/// Writes the waveform table as `public/table.csv`, and as `private/table.csv` with five more columns: two that
/// [`IGNORE_FLAGS`] names, and a row number, an identifier and free text, which are left out automatically.
pub fn write_private_and_public_tables(sandbox: &Sandbox) {
    let public = sandbox.read_file("wave.csv");
    let extend_line = |(index, line): (usize, &str)| match index {
        0 => format!("id,patient,comment,diagnosis,salary,{line}\n"),
        _ => format!(
            "{index},{MARKER}_{index},{MARKER} remark {},{MARKER}_{},{}.25,{line}\n",
            index % 900,
            index % 3,
            index % 77
        ),
    };
    sandbox.write_file("private/table.csv", String::from_iter(public.lines().enumerate().map(extend_line)));
    sandbox.write_file("public/table.csv", public);
}

/// Runs `job` with a worker, asserts that no frame contains [`MARKER`], and returns the job's setup.
fn capture_setup(sandbox: &Sandbox, url: &str, job: &str) -> Vec<u8> {
    let expected = sandbox.run_locally(job);
    let monitor = Monitor::capture(sandbox, url);
    run_until_worker_contributes(&expected, || sandbox.start_client(job, url));
    // The setup precedes every result, so the monitor has seen all of it.
    wait_until("a result", || monitor.lock_traffic().has_result().then_some(()));
    let traffic = monitor.lock_traffic();
    let mut chunks = BTreeMap::new();
    for frame in &traffic.frames {
        assert!(!frame.windows(MARKER.len()).any(|window| window == MARKER.as_bytes()), "{job}");
        if let Some((_, Message::Chunk { offset, bytes, .. })) = decode_frame(frame) {
            chunks.insert(offset, bytes);
        }
    }
    assert!(!chunks.is_empty(), "{job}");
    Vec::from_iter(chunks.into_values()).concat()
}

/// Asserts for each of `jobs` that the private table gives the same setup as the public one.
fn assert_unused_columns_stay_local(jobs: &[&str]) {
    let sandbox = Sandbox::new();
    write_private_and_public_tables(&sandbox);
    let (_hub, url) = sandbox.start_hub();
    let _worker = sandbox.start_worker(&url, "worker");
    for job in jobs {
        let expected = capture_setup(&sandbox, &url, &job.replace("TABLE", "public/table.csv"));
        let actual = capture_setup(&sandbox, &url, &job.replace("TABLE", &format!("private/table.csv {IGNORE_FLAGS}")));
        assert!(actual == expected, "{job}: {} bytes, and {} without the unused columns", actual.len(), expected.len());
    }
}

#[test]
fn cross_validation_sends_no_unused_column() {
    assert_unused_columns_stay_local(&[
        "cv TABLE --folds 40 --hidden 32 --epochs 30",
        "cv TABLE --connect lvq --folds 12",
    ]);
}

#[test]
fn training_sends_no_unused_column() {
    assert_unused_columns_stay_local(&[
        "train TABLE --hidden 256,256 --batch all --epochs 60",
        "train TABLE --net rbf --hidden 512 --batch all --epochs 100",
    ]);
}

#[test]
fn cross_validation_from_a_model_sends_no_unused_cell() {
    let sandbox = Sandbox::new();
    write_private_and_public_tables(&sandbox);
    let first_rows = Vec::from_iter(sandbox.read_file("private/table.csv").lines().take(500).map(str::to_owned));
    sandbox.write_file("first_rows.csv", first_rows.join("\n"));
    sandbox
        .spawn_sand(&format!("train first_rows.csv {IGNORE_FLAGS} -o initial.sand --hidden 32 --epochs 1"))
        .wait_for_exit(0);
    let (_hub, url) = sandbox.start_hub();
    let _worker = sandbox.start_worker(&url, "worker");
    capture_setup(
        &sandbox,
        &url,
        &format!("cv private/table.csv {IGNORE_FLAGS} --from initial.sand --folds 40 --epochs 30"),
    );
}
