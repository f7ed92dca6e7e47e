//! Every kind of job on a hub, without faults.

use crate::monitor::Monitor;
use crate::process::{assert_contains, wait_until};
use crate::sandbox::{
    CV_JOB, LOCAL_CV, LOCAL_TRAIN, Sandbox, TRAIN_JOB, count_tasks, repeat_until, run_until_worker_contributes,
};

/// The inputs of the waveform table.
const INPUT_COUNT: u64 = 21;

#[test]
fn the_report_and_the_worker_log_show_how_folds_were_distributed() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    let mut worker = sandbox.start_worker(&url, "remote");
    sandbox.write_file("config/sand/config.toml", format!("\u{feff}# The lab's\r\nhub = '{url}'\r\n"));
    let report = run_until_worker_contributes(&LOCAL_CV, || sandbox.start_job(&[], &format!("{CV_JOB} --parallel")));
    let local_count = report["hosts"][0]["tasks"].as_u64().unwrap();
    let remote_count = count_tasks(&report, "remote");
    assert!(local_count > 0 && local_count + remote_count == 150 && report["workers"] == 1, "{report}");
    assert_eq!(report["hosts"][1]["share"], remote_count as f64 / 150.0);
    worker.wait_for_output("(folds for ");
    worker.wait_for_output("; tasks run: ");

    repeat_until("the text report lists the worker", || {
        let mut client = sandbox.spawn_sand(&format!("{CV_JOB} --parallel --boards 1"));
        client.wait_for_exit(0);
        ["(client)", "\nremote ", "Speed-up: about "].iter().all(|text| client.read_stdout().contains(text))
    });
    let info = wait_until("the worker's reply", || {
        sandbox.spawn_sand("hosts --json").wait_for_report()["hosts"].get(0).cloned()
    });
    assert!(info["name"] == "remote" && info["mcups"].as_f64() > Some(0.0), "{info}");
    assert!(info["tasks"].as_u64() > Some(remote_count), "{info}");
}

#[test]
fn gradients_larger_than_the_payload_limit_pass_through_an_open_server() {
    let sandbox = Sandbox::new();
    let (_server, url) = sandbox.start_server("max_payload: 65536");
    let _worker = sandbox.start_worker(&url, "worker");
    let report = run_until_worker_contributes(&LOCAL_TRAIN, || sandbox.start_client(TRAIN_JOB, &url));
    assert!(report["bytes_per_step"].as_u64() > Some(512 * 256 * 2), "{report}");
}

#[test]
fn other_nets_learners_formats_and_boards_give_the_local_bytes_and_cycles() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    let _worker = sandbox.start_worker(&url, "worker");
    sandbox.spawn_sand("generate waveform --rows 20000 -o large.csv").wait_for_exit(0);
    let attributes = String::from_iter((0..INPUT_COUNT).map(|column| format!("@attribute x{column} numeric\n")));
    let rows = sandbox.read_file("wave.csv").split_once('\n').unwrap().1.to_owned();
    sandbox
        .write_file("wave.arff", format!("@relation w\n{attributes}@attribute c {{wave0,wave1,wave2}}\n@data\n{rows}"));
    for job in [
        "cv wave.csv --connect lvq --folds 12",
        "cv wave.arff --folds 60 --epochs 20 --chips 1 --candidate --hidden=16 --candidate --net=rbf",
        "train large.csv --net rbf --hidden 128 --batch all --epochs 40",
        "train large.csv --net kohonen --hidden 16,16 --epochs 40",
        "train large.csv --hidden 256 --batch 8000 --epochs 30",
        "train large.csv --hidden 128 --optimizer parker --batch all --epochs 20",
    ] {
        run_until_worker_contributes(&sandbox.run_locally(job), || sandbox.start_client(job, &url));
    }
}

#[test]
fn a_table_from_standard_input_is_sent_to_workers() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    let _worker = sandbox.start_worker(&url, "worker");
    let job = format!("{} --hub {url}", CV_JOB.replace("wave.csv", "-"));
    run_until_worker_contributes(&LOCAL_CV, || sandbox.start_job(&["sh", "-c", "cat wave.csv | \"$0\" \"$@\""], &job));
}

#[test]
fn one_worker_serves_two_clients_concurrently() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    let _worker = sandbox.start_worker(&url, "worker");
    repeat_until("the worker serves both jobs", || {
        let monitor = Monitor::observe(&sandbox, &url);
        let mut cv_client = sandbox.start_client(CV_JOB, &url);
        monitor.wait_during_job(&mut cv_client, |traffic| traffic.has_result());
        cv_client.process.send_signal("STOP");
        let mut train_client = sandbox.start_client(TRAIN_JOB, &url);
        let earlier_offer_count = monitor.lock_traffic().offer_count;
        monitor.wait_during_job(&mut train_client, |traffic| traffic.offer_count > earlier_offer_count + 1);
        cv_client.process.send_signal("CONT");
        let were_concurrent = cv_client.process.is_running() && train_client.process.is_running();
        let cv_report = cv_client.assert_result(&LOCAL_CV);
        let train_report = train_client.assert_result(&LOCAL_TRAIN);
        were_concurrent && cv_report["workers"] == 1 && train_report["shared_steps"].as_u64() > Some(0)
    });
}

#[test]
fn sixteen_workers_with_one_name_all_contribute() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    let _workers = Vec::from_iter((0..16).map(|_| sandbox.start_worker(&url, "lab")));
    let job = format!("{CV_JOB} --repeats 2");
    let expected = sandbox.run_locally(&job);
    repeat_until("all sixteen workers contribute", || {
        let report = sandbox.start_client(&job, &url).assert_result(&expected);
        report["workers"] == 16 && count_tasks(&report, "lab (16)") > 0
    });
    sandbox.start_client(TRAIN_JOB, &url).assert_result(&LOCAL_TRAIN);
}

#[test]
fn a_table_of_many_chunks_is_sent_to_a_worker_once() {
    const ROW_COUNT: u64 = 100_000;
    let sandbox = Sandbox::new();
    sandbox.spawn_sand(&format!("generate waveform --rows {ROW_COUNT} -o large.csv")).wait_for_exit(0);
    let (_hub, url) = sandbox.start_hub();
    let _worker = sandbox.start_worker(&url, "worker");
    let job = "cv large.csv --folds 40 --hidden 8 --epochs 2";
    let expected = sandbox.run_locally(job);
    let report = run_until_worker_contributes(&expected, || sandbox.start_client(job, &url));
    // Four bytes for each input cell. The class column and any retransmitted chunks add less than a second copy.
    let input_bytes = 4 * INPUT_COUNT * ROW_COUNT;
    assert!((input_bytes..2 * input_bytes).contains(&report["data_bytes"].as_u64().unwrap()), "{report}");
}

#[test]
fn a_job_that_uses_no_worker_explains_why() {
    let sandbox = Sandbox::new();
    let (_hub, url) = sandbox.start_hub();
    let monitor = Monitor::observe(&sandbox, &url);
    let small_job = "train wave.csv --hidden 8 --batch 32 --epochs 5";
    let mut client = sandbox.start_client(small_job, &url);
    let report = client.assert_result(&sandbox.run_locally(small_job));
    assert_contains(&client.process.read_stderr(), "a larger --batch, or --batch all");
    assert!(report["speedup"] == 1.0 && report["workers"] == 0 && monitor.lock_traffic().offer_count == 0);

    let mut client = sandbox.start_client("cv wave.csv --folds 3 --epochs 2", &url);
    assert_eq!(client.process.wait_for_report()["data_bytes"], 0);
    assert_contains(&client.process.read_stderr(), "no worker answered");
}
