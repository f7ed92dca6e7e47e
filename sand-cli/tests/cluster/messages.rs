//! Messages that are duplicated, corrupted, invalid or from another version.

use sand_cluster::wire::{Address, Frame, Message, frames};

use crate::monitor::{Monitor, decode_frame};
use crate::process::{assert_contains, wait_until};
use crate::sandbox::{
    CV_JOB, LOCAL_CV, LOCAL_TRAIN, Sandbox, TRAIN_JOB, count_tasks, repeat_until, run_until_worker_contributes,
};

/// The offset of the protocol number in a frame of any version.
const PROTOCOL_OFFSET: usize = 4;
/// The sender of injected frames.
const INJECTOR: Address = Address(5);

fn encode_injected(message: &Message) -> Vec<Vec<u8>> {
    frames(INJECTOR, 0, message, 1 << 20)
}

/// Runs the cross-validation job until the worker named `worker` contributes and the client prints `note`.
#[track_caller]
fn run_until_client_notes(sandbox: &Sandbox, url: &str, note: &str) {
    repeat_until(note, || {
        let mut client = sandbox.start_client(CV_JOB, url);
        let report = client.assert_result(&LOCAL_CV);
        assert!(report["workers"].as_u64() <= Some(1), "{report}");
        count_tasks(&report, "worker") > 0 && client.process.read_stderr().contains(note)
    });
}

#[test]
fn duplicated_messages_do_not_change_results() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    let _worker = sandbox.start_worker(&url, "worker");
    let monitor = Monitor::inject(&sandbox, &url, |frame| vec![frame.to_vec()]);
    let report = run_until_worker_contributes(&LOCAL_CV, || sandbox.start_client(CV_JOB, &url));
    // A duplicate is not counted as a result of its own.
    let count_sent_results = || monitor.lock_traffic().result_counts.values().sum::<usize>() as u64;
    wait_until("every counted result", || (count_tasks(&report, "worker") <= count_sent_results()).then_some(()));
    run_until_worker_contributes(&LOCAL_TRAIN, || sandbox.start_client(TRAIN_JOB, &url));
}

#[test]
fn corrupted_messages_are_ignored_by_both_sides() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    let mut worker = sandbox.start_worker(&url, "worker");
    let mut counter = 0;
    let _monitor = Monitor::inject(&sandbox, &url, move |frame| {
        counter += 7;
        let mut flipped = frame.to_vec();
        flipped[20 + counter % (frame.len() - 20)] ^= 0x10;
        let truncated = frame[..counter % frame.len()].to_vec();
        let noise =
            Frame { sender: INJECTOR, message_id: 0, offset: 0, message_bytes: 40, payload: &[counter as u8; 40] };
        let oversized = Frame { message_bytes: u32::MAX as usize, ..noise };
        vec![flipped, truncated, b"{}".to_vec(), noise.encode(), oversized.encode()]
    });
    run_until_client_notes(&sandbox, &url, "a message was ignored: the frame's checksum does not match");
    worker.wait_for_output("messages ignored: ");
    assert!(worker.is_running());
}

#[test]
fn a_worker_rejects_invalid_jobs_and_serves_a_valid_one() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    let mut worker = sandbox.start_worker(&url, "worker");
    let _monitor = Monitor::inject(&sandbox, &url, |frame| {
        let Some((_, Message::Offer { board, .. })) = decode_frame(frame) else { return Vec::new() };
        let create_invalid_job = |(job, kind)| {
            let offer = Message::Offer { job, client_name: "\u{1b}[2J", kind, board, last_lease: 0 };
            [offer, Message::Chunk { job, offset: 0, total_bytes: 64, bytes: &[0xa5; 64] }]
        };
        let messages = (1..).zip(["folds", "backprop/1", "distances", "/bin/sh"]).flat_map(create_invalid_job);
        messages.flat_map(|message| encode_injected(&message)).collect()
    });
    run_until_worker_contributes(&LOCAL_CV, || sandbox.start_client(CV_JOB, &url));
    wait_until("four rejections", || (worker.read_stderr().matches("rejected: ").count() >= 4).then_some(()));
    worker.wait_for_output("unknown job kind \"/bin/sh\"");
    assert!(!worker.read_stderr().contains('\u{1b}'));
}

#[test]
fn a_worker_that_sends_a_malformed_result_is_excluded() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    // Frames are injected only after another frame to the same destination, so a real worker's requests trigger them.
    let _worker = sandbox.start_worker(&url, "worker");
    let _monitor = Monitor::inject(&sandbox, &url, |frame| {
        let Some((_, Message::TaskRequest { job, .. })) = decode_frame(frame) else { return Vec::new() };
        let request =
            Message::TaskRequest { job, worker_name: "faulty", thread_count: 1, last_lease: 0, held_leases: vec![] };
        let results = (1..300).map(|lease| Message::TaskResult {
            job,
            lease,
            queued_micros: 0,
            run_micros: 0,
            result: b"invalid",
        });
        [request].into_iter().chain(results).flat_map(|message| encode_injected(&message)).collect()
    });
    run_until_client_notes(&sandbox, &url, "faulty has left the job: ");
}

#[test]
fn both_sides_report_and_exclude_another_version() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    let mut worker = sandbox.start_worker(&url, "worker");
    let _monitor = Monitor::inject(&sandbox, &url, |frame| {
        let mut copy = Frame { sender: INJECTOR, ..Frame::decode(frame).unwrap() }.encode();
        copy[PROTOCOL_OFFSET] = 99;
        vec![copy]
    });
    run_until_client_notes(&sandbox, &url, "(protocol 99) and is excluded");
    worker.wait_for_output("ignoring a client: the frame is from version");
    let list_workers = || sandbox.spawn_sand(&format!("hosts --hub {url} --json")).wait_for_report();
    let note = wait_until("a note in the worker list", || list_workers()["notes"].get(0).cloned());
    assert_contains(note.as_str().unwrap(), "(protocol 99)");
}
