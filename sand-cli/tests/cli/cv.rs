//! `sand cv`

use serde_json::json;

use crate::scratch::Scratch;
use crate::train::{interrupt, with_waveform};

#[test]
fn the_report_agrees_with_the_held_out_predictions() {
    let scratch = with_waveform(302);
    let report = scratch.run_json("cv wave.csv --folds 4 -o held.csv");
    assert_eq!((&report["fold_sizes"], &report["workers"]), (&json!([76, 76, 75, 75]), &json!(0)));
    let (held, table) = (scratch.read("held.csv"), scratch.read("wave.csv"));
    assert!(held.starts_with("row,fold,actual,prediction\n1,"));
    let mut confusion = [[0.0; 3]; 3];
    for (line, row) in held.lines().zip(table.lines()).skip(1) {
        let cells: Vec<&str> = line.split(',').collect();
        assert!(row.ends_with(cells[2]));
        let [actual, predicted] = [cells[2], cells[3]].map(|label| label["wave".len()..].parse::<usize>().unwrap());
        confusion[actual][predicted] += 1.0;
    }
    assert_eq!(report["confusion"], json!(confusion));
    assert_eq!(report["accuracy"], (confusion[0][0] + confusion[1][1] + confusion[2][2]) / 302.0);
}

#[test]
fn candidates_override_the_shared_flags_and_are_ranked() {
    let scratch = Scratch::new();
    let rows = (-50..50).map(|x| format!("{x}.5,{}\n", (f64::from(x) + 0.5).powi(2)));
    scratch.write("bowl.csv", format!("x,y\n{}", String::from_iter(rows)));
    let job = "cv bowl.csv --folds 5 --repeats 2 --hidden none --candidate --activation=tanh --candidate --hidden=16";
    let report = scratch.run_json(job);
    assert_eq!((&report["ranking"], &report["comparisons"][0]["significant"]), (&json!([1, 0]), &json!(true)));
    assert!(report["r2"].as_f64() > Some(0.95) && report["candidates"][0]["r2"].as_f64().unwrap() < 0.1);
    assert!(scratch.run_ok(job).lines().nth(1).unwrap().starts_with("2  --hidden=16"));
}

#[test]
fn leave_one_out_accepts_a_class_of_one_row_but_more_folds_are_refused() {
    let scratch = Scratch::new();
    scratch.write("few.csv", "x,class\n0.1,a\n0.2,a\n0.3,a\n5.1,b\n5.2,b\n5.3,b\n5.9,lone\n");
    let report = scratch.run_json("cv few.csv --folds all");
    assert_eq!((&report["folds"], &report["classes"][2]["recall"]), (&json!(7), &json!(0.0)));
    assert_eq!(report["classes"][0]["recall"], 1.0);
    assert!(scratch.run_failing(1, "cv few.csv --folds 8").contains("cannot make 8 folds of 7 rows"));
    assert!(scratch.run_failing(2, "cv few.csv --candidate --seed=3").contains("in --candidate \"--seed=3\""));
}

#[test]
fn resume_keeps_the_finished_folds() {
    let (scratch, job) = (with_waveform(300), "cv wave.csv --hidden 32 --epochs 200 --folds 30 -o");
    scratch.run_ok(&format!("{job} whole.csv --boards 1"));
    let output = interrupt(&scratch, &format!("{job} held.csv"), "wave.csv.cv-checkpoint", "INT");
    assert!(String::from_utf8_lossy(&output.stderr).contains(" of 30 folds; add --resume"));
    scratch.run_ok(&format!("{job} held.csv --resume"));
    assert_eq!(scratch.read("held.csv"), scratch.read("whole.csv"));
    assert!(!scratch.path("wave.csv.cv-checkpoint").exists());
}

#[test]
fn several_targets_that_are_not_one_hot_are_refused_as_classes_and_scored_separately_as_numbers() {
    let scratch = Scratch::new();
    let rows = (0..60).map(|row| format!("{}.5,{}.5,{},{}\n", row % 6, row % 10, row % 6 / 3, row % 10 / 5));
    scratch.write("tags.csv", format!("x,z,tag_a,tag_b\n{}", String::from_iter(rows)));
    assert!(scratch.run_failing(1, "cv tags.csv --target tag_a,tag_b --task classify").contains("one-hot"));
    let report = scratch.run_json("cv tags.csv --target tag_a,tag_b --folds 3");
    assert_eq!((&report["targets"][0]["name"], &report["targets"][1]["name"]), (&json!("tag_a"), &json!("tag_b")));
}
