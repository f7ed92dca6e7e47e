//! `sand scale`

use crate::scratch::Scratch;

#[test]
fn the_report_has_a_point_for_each_number_of_nodes_and_names_the_best() {
    let paper = "scale --shape 928-4-4 --topology torus --machine transputer --max-nodes 16";
    let (scratch, speedup) = (Scratch::new(), |point: &&serde_json::Value| point["speedup"].as_f64().unwrap());
    let report = scratch.run_json(paper);
    let points = report["points"].as_array().unwrap();
    assert!(points.iter().map(|point| point["nodes"].as_u64().unwrap()).eq(1..=16));
    let best = points.iter().max_by(|a, b| speedup(a).total_cmp(&speedup(b))).unwrap();
    assert_eq!(report["best_nodes"], best["nodes"]);
    assert!(scratch.run_ok(paper).contains(&format!("Best: {} nodes", best["nodes"])));
}

#[test]
fn lists_give_a_curve_for_each_way_and_phase() {
    let scratch = Scratch::new();
    let report =
        scratch.run_json("scale --split layer,batch,folds --phase train,apply --topology star --plot ways.svg");
    assert_eq!(report["curves"].as_array().unwrap().len(), 6);
    assert!(
        ["layer split, training", "folds, inference", "waiting"]
            .iter()
            .all(|name| scratch.read("ways.svg").contains(name))
    );
}

#[test]
fn a_machine_comes_from_a_file_or_from_timing_this_host() {
    let scratch = Scratch::new();
    scratch.write("far.toml", "mcps = 1000\nlatency_us = 1e6\nmegabytes_per_second = 1\n");
    assert_eq!(scratch.run_json("scale --machine far.toml")["best_nodes"], 1);
    let machine = scratch.run_json("scale --machine measure --rows 16 --max-nodes 2")["curves"][0]["machine"].take();
    for figure in ["mcps", "split_slowdown", "latency_us", "megabytes_per_second"] {
        assert!(machine[figure].as_f64() > Some(0.0), "{machine}");
        assert!(machine["sources"][figure].as_str().unwrap().starts_with("measured"));
    }
}

#[test]
fn bad_networks_machines_and_jobs_are_refused() {
    let scratch = Scratch::new();
    scratch.write("bad.toml", "mcps = 1\nlatency_us = fast\n");
    scratch.write("binary.toml", [0xff, 0xfe, 0]);
    let refusals = [
        (1, "--machine bad.toml", "bad.toml: line 2"),
        (1, "--machine binary.toml", "UTF-8"),
        (1, "--machine cray", "ethernet-10g"),
        (1, "--grid 3x3 --max-nodes 10", "is invalid"),
        (1, "--fail-node 2,4,5 --fail-link 1-13", "is partitioned"),
        (1, "--max-nodes 1000000", "from 1 to 8192"),
        (1, "--shape 90000-90000", "at most"),
        (1, "--split folds --rows 5", "not 10"),
        (2, "--shape 928", "928-4-4"),
        (2, "--topology ring", "hypercube"),
        (2, "--mpi", "--machine measure"),
    ];
    for (status, flags, cause) in refusals {
        let error = scratch.run_failing(status, &format!("scale {flags}"));
        assert!(error.contains(cause), "{flags}: {error}");
    }
}
