//! `sand connect`, and CONNECT networks in `sand cv`.

use crate::scratch::Scratch;

fn with_waveforms() -> Scratch {
    let scratch = Scratch::new();
    scratch.run_ok("generate waveform --rows 300 -o waves.csv");
    scratch
}

#[test]
fn check_shows_each_error_with_its_line_and_gives_it_as_data() {
    let scratch = Scratch::new();
    scratch.write("net.connect", "network N is\nbegin\n  x := 1;\nend;");
    assert!(
        scratch
            .run_failing(1, "connect check net.connect")
            .contains("net.connect:3:3: `x` is not declared\n 3 |   x := 1;\n   |   ^\n")
    );
    let output = scratch.command("connect check net.connect --json").output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), report["errors"][0]["line"].as_u64()), (Some(1), Some(3)));
}

#[test]
fn a_copied_simulator_is_checked_and_emitted_and_never_overwritten() {
    let scratch = Scratch::new();
    scratch.run_ok("connect copy rbf");
    assert!(scratch.run_ok("connect check rbf.connect").contains("Apply: on the board; Hid is a distance layer"));
    scratch.run_ok("connect emit rbf.connect -o out/deep");
    assert!(scratch.read("out/deep/Rbf.hpp").contains("class Rbf {"));
    assert!(scratch.run_failing(1, "connect copy rbf").contains("exists already"));
    assert_eq!(scratch.run_json("connect list")["simulators"].as_array().unwrap().len(), 6);
}

#[test]
fn a_saved_state_gives_the_same_results_and_trains_on() {
    let scratch = with_waveforms();
    let trained =
        scratch.run_json("connect run backprop waves.csv --set hidden=5,epochs=10 --save net.state -o first.csv");
    let applied = scratch.run_json("connect run backprop waves.csv --load net.state -o second.csv");
    assert!(trained["accuracy"].as_f64().unwrap() > 0.85 && trained["accuracy"] == applied["accuracy"]);
    assert_eq!((&trained["epochs"], &applied["epochs"], &applied["rows"]), (&10.into(), &0.into(), &300.into()));
    assert!(scratch.read("first.csv").starts_with("prediction,wave0,wave1,wave2\n"));
    assert_eq!(scratch.read("first.csv"), scratch.read("second.csv"));
    let further =
        scratch.run_json("connect run backprop waves.csv --load net.state --train --set epochs=100 --save net.state");
    assert!(further["accuracy"].as_f64() > trained["accuracy"].as_f64());
}

#[test]
fn a_numeric_target_is_predicted_in_its_own_units() {
    let scratch = Scratch::new();
    scratch.write(
        "line.csv",
        "x,y\n".to_owned()
            + &(0..100).map(|n| format!("{}.5,{}.25\n", n * 7 % 100, 1000 + n * 7 % 100)).collect::<String>(),
    );
    let results = scratch.run_ok("connect run backprop line.csv -o -");
    assert!((results.lines().nth(8).unwrap().parse::<f64>().unwrap() - 1049.25).abs() < 2.0, "{results}");
    assert!(scratch.run_failing(1, "connect run lvq line.csv").contains("predicts classes"));
}

#[test]
fn the_board_applies_what_maps_and_says_why_the_rest_does_not() {
    let scratch = with_waveforms();
    for name in ["backprop", "rbf", "lvq"] {
        let [host, board] = ["", "--board"]
            .map(|flag| scratch.run_json(&format!("connect run {name} waves.csv --set epochs=5 {flag}")));
        assert!(board["cycles"].as_u64() > Some(0) && host["cycles"] == 0);
        assert!((board["accuracy"].as_f64().unwrap() - host["accuracy"].as_f64().unwrap()).abs() < 0.01);
    }
    assert!(scratch.run_ok("connect run hopfield waves.csv --board").contains("Recall: on the host; it sets"));
}

#[test]
fn a_failed_run_writes_nothing_and_no_input_is_overwritten() {
    let scratch = with_waveforms();
    assert!(scratch.run_failing(1, "connect run rbf waves.csv --step-limit 5 --save s -o r.csv").contains("5 steps"));
    assert!(!scratch.path("s").exists() && !scratch.path("r.csv").exists());
    assert!(scratch.run_failing(1, "connect run rbf waves.csv --save waves.csv").contains("would be overwritten"));
    assert!(scratch.run_failing(2, "connect run rbf waves.csv --set hiden=3").contains("did you mean `hidden`"));
}

#[test]
fn cross_validation_ranks_connect_networks_beside_built_in_ones() {
    let scratch = with_waveforms();
    let [one, two] =
        [1, 2].map(|boards| scratch.run_json(&format!("cv waves.csv --connect lvq --folds 3 --boards {boards}")));
    assert!(one["accuracy"].as_f64() > Some(0.75) && one["accuracy"] == two["accuracy"]);
    let ranked = scratch.run_json("cv waves.csv --folds 3 --candidate --connect=lvq --candidate --epochs=5");
    assert_eq!(
        (&ranked["candidates"][0]["name"], ranked["ranking"].as_array().unwrap().len()),
        (&"--connect=lvq".into(), 2)
    );
    assert!(scratch.run_failing(2, "cv waves.csv --connect lvq --hidden 3").contains("--set"));
    let stopped = scratch.run_failing(1, "cv waves.csv --connect lvq --step-limit 5");
    assert!(stopped.contains("5 steps and is stopped here; look for a loop"), "{stopped}");
}
