//! Workers, hubs and clients that are killed, suspended, slow or late.

use std::thread::sleep;
use std::time::Duration;

use crate::monitor::{Monitor, Traffic};
use crate::process::{assert_contains, wait_until};
use crate::sandbox::{
    CV_JOB, JobResult, LOCAL_CV, LOCAL_TRAIN, SECRET_PATH, Sandbox, TRAIN_JOB, count_tasks, repeat_until,
};

/// Sends `signal` to `lost_count` of two workers while they hold tasks of `job`.
fn assert_job_survives_worker_loss(job: &str, expected: &JobResult, lost_count: usize, signal: &str) {
    repeat_until("workers are lost during the job", || {
        let sandbox = Sandbox::new();
        let (_hub, url) = sandbox.start_hub();
        let monitor = Monitor::observe(&sandbox, &url);
        let mut workers = ["first", "second"].map(|name| sandbox.start_worker(&url, name));
        let mut client = sandbox.start_client(job, &url);
        let is_cv = job == CV_JOB;
        monitor.wait_during_job(&mut client, |traffic| {
            if is_cv { traffic.count_active_workers() == 2 } else { traffic.has_result() }
        });
        workers[..lost_count].iter_mut().for_each(|worker| worker.send_signal(signal));
        let was_running = client.process.is_running();
        let report = client.assert_result(expected);
        was_running && if is_cv { report["workers"] == 2 } else { report["shared_steps"].as_u64() > Some(0) }
    });
}

#[test]
fn a_job_survives_a_killed_worker() {
    assert_job_survives_worker_loss(CV_JOB, &LOCAL_CV, 1, "KILL");
}

#[test]
fn a_job_survives_a_suspended_worker() {
    assert_job_survives_worker_loss(CV_JOB, &LOCAL_CV, 1, "STOP");
}

#[test]
fn a_job_survives_when_all_workers_are_killed() {
    assert_job_survives_worker_loss(CV_JOB, &LOCAL_CV, 2, "KILL");
    assert_job_survives_worker_loss(TRAIN_JOB, &LOCAL_TRAIN, 2, "KILL");
}

#[test]
fn training_survives_when_all_workers_are_suspended() {
    assert_job_survives_worker_loss(TRAIN_JOB, &LOCAL_TRAIN, 2, "STOP");
}

#[test]
fn a_slow_worker_runs_fewer_tasks_than_a_fast_one() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    let mut slow_worker = sandbox.start_worker(&url, "slow");
    let _fast_worker = sandbox.start_worker(&url, "fast");
    repeat_until("the slow worker contributes, but less than the fast one", || {
        let monitor = Monitor::observe(&sandbox, &url);
        let mut client = sandbox.start_client(CV_JOB, &url);
        monitor.wait_during_job(&mut client, |traffic| traffic.count_active_workers() == 2);
        while client.process.is_running() {
            slow_worker.send_signal("STOP");
            sleep(Duration::from_millis(400));
            slow_worker.send_signal("CONT");
        }
        let report = client.assert_result(&LOCAL_CV);
        (1..count_tasks(&report, "fast") / 2).contains(&count_tasks(&report, "slow"))
    });
}

#[test]
fn a_worker_joins_a_running_job() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    repeat_until("the late worker contributes", || {
        let monitor = Monitor::observe(&sandbox, &url);
        let mut client = sandbox.start_client(CV_JOB, &url);
        monitor.wait_during_job(&mut client, |traffic| traffic.offer_count > 0);
        client.process.send_signal("STOP");
        let _worker = sandbox.start_worker(&url, "late");
        client.process.send_signal("CONT");
        count_tasks(&client.assert_result(&LOCAL_CV), "late") > 0
    });
}

#[test]
fn a_client_and_a_worker_reconnect_to_a_restarted_hub() {
    repeat_until("a result passes through the restarted hub", || {
        let sandbox = Sandbox::new();
        let (hub, url) = sandbox.start_hub();
        let mut worker = sandbox.start_worker(&url, "worker");
        let monitor = Monitor::observe(&sandbox, &url);
        let mut client = sandbox.start_client(CV_JOB, &url);
        monitor.wait_during_job(&mut client, Traffic::has_result);
        client.process.send_signal("STOP");
        drop(monitor);
        drop(hub);
        worker.wait_for_output("the connection to the hub is lost");
        let _hub = sandbox.restart_hub(&url);
        worker.wait_for_output("reconnected to the hub");
        let monitor = Monitor::observe(&sandbox, &url);
        client.process.send_signal("CONT");
        client.assert_result(&LOCAL_CV);
        monitor.lock_traffic().count_active_workers() == 1
            && client.process.read_stderr().contains("reconnected to the hub")
    });
}

#[test]
fn a_job_survives_a_killed_or_suspended_hub() {
    for (signal, job, expected) in [("KILL", CV_JOB, &*LOCAL_CV), ("STOP", TRAIN_JOB, &*LOCAL_TRAIN)] {
        repeat_until("the hub is lost during the job", || {
            let sandbox = Sandbox::new();
            let (mut server, url) = sandbox.start_server("");
            let _worker = sandbox.start_worker(&url, "worker");
            let monitor = Monitor::observe(&sandbox, &url);
            let mut client = sandbox.start_client(job, &url);
            monitor.wait_during_job(&mut client, Traffic::has_result);
            drop(monitor);
            server.send_signal(signal);
            let was_running = client.process.is_running();
            client.assert_result(expected);
            was_running
        });
    }
}

#[test]
fn workers_drop_the_job_of_a_killed_client_and_resume_keeps_its_folds() {
    repeat_until("the client is killed between its first and last fold", || {
        let sandbox = Sandbox::new();
        let (_hub, url) = sandbox.start_hub();
        let mut worker = sandbox.start_worker(&url, "worker");
        let monitor = Monitor::observe(&sandbox, &url);
        let mut client = sandbox.start_client(&format!("{CV_JOB} --checkpoint saved --checkpoint-every 0"), &url);
        monitor.wait_during_job(&mut client, |traffic| traffic.has_result() && sandbox.path("saved").exists());
        drop(client);
        if !sandbox.path("saved").exists() || !monitor.lock_traffic().has_result() {
            return false;
        }
        let is_dropped = wait_until("the worker to remove the job", || {
            let log = worker.read_stderr();
            log.contains("tasks run: ").then(|| log.contains("dropped, because its client timed out"))
        });
        assert!(worker.is_running());
        let report =
            sandbox.start_client(&format!("{CV_JOB} --checkpoint saved --resume"), &url).assert_result(&LOCAL_CV);
        let task_count: u64 =
            report["hosts"].as_array().unwrap().iter().map(|host| host["tasks"].as_u64().unwrap()).sum();
        assert!(task_count < 150, "{report}");
        is_dropped && task_count > 0
    });
}

#[test]
fn a_failing_job_reports_the_error_of_a_local_run() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    let mut worker = sandbox.start_worker(&url, "worker");
    let job = "cv wave.csv --folds 40 --epochs 20 --candidate --hidden=32 --candidate --class-weights=none=2";
    let actual = sandbox.start_client(job, &url).process.wait_for_error();
    let expected = sandbox.start_job(&[], job).process.wait_for_error();
    assert_eq!(actual.lines().last(), expected.lines().last());
    assert!(worker.is_running());
}

#[test]
fn a_worker_exits_if_the_hub_restarts_with_another_secret() {
    let sandbox = Sandbox::new();
    let (hub, url) = sandbox.start_hub();
    sandbox.write_file("copied.secret", sandbox.read_file(SECRET_PATH));
    let mut worker = sandbox.start_worker(&url, "worker --secret-file copied.secret");
    drop(hub);
    worker.wait_for_output("the connection to the hub is lost");
    std::fs::remove_file(sandbox.path(SECRET_PATH)).unwrap();
    let _hub = sandbox.restart_hub(&url);
    assert_contains(&worker.wait_for_error(), "so no secret was sent to it; copy hub.secret from the hub's host");
}
