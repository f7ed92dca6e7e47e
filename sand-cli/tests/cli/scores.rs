//! The scores, layer statistics and plot in the report of `sand run`.

use serde_json::json;

use crate::test_models::{
    assert_contains, assert_near, build_identity, build_linear, create_digits_scratch, create_scratch,
};

/// Returns rows with margins -3, -1, 1, 2, 4 with classes first, second, first, second, second.
fn build_table(first: &str, second: &str) -> String {
    format!("w,a,b,y\n1,3,0,{first}\n1,1,0,{second}\n3,0,1,{first}\n1,0,2,{second}\n1,0,4,{second}\n9,0,1,\n")
}

#[test]
fn classes_are_scored_for_every_label_notation() {
    for (first, second) in [("0", "1"), ("0.0", "1.0"), ("1", "2"), ("-1", "1"), ("9", "10"), ("cat", "dog")] {
        let report = create_scratch(&build_identity(), &build_table(first, second)).run_json("run m t.csv --ignore w");
        assert_eq!(report["confusion"], json!([[1.0, 1.0], [1.0, 2.0]]), "{first}");
        assert_near(&report["accuracy"], 0.6);
        assert_near(&report["float_accuracy"], 0.6);
        assert_near(&report["roc"]["auc"], 5.0 / 6.0);
    }
    let one_hot = create_scratch(&build_identity(), "3 2 2\n2 1\n1 0\n1 2\n0 1\n1 2\n1 0\n");
    assert_near(&one_hot.run_json("run m t.csv")["accuracy"], 2.0 / 3.0);
    let one_output = create_scratch(&build_linear(&[&[-1.0, 1.0]]), &build_table("-1", "1"));
    assert_near(&one_output.run_json("run m t.csv --ignore w")["roc"]["auc"], 5.0 / 6.0);
}

#[test]
fn weights_the_signal_and_the_background_rate_can_be_chosen() {
    let scratch = create_scratch(&build_identity(), &build_table("noise", "event"));
    let run = |flags: &str| scratch.run_json(&format!("run m t.csv --weight w --classes noise,event {flags}"));
    assert_near(&run("")["accuracy"], 3.0 / 7.0);
    assert_near(&run("")["roc"]["auc"], 9.0 / 12.0);
    assert_near(&run("")["roc"]["signal_efficiency"], 2.0 / 3.0);
    assert_near(&run("--background-rate 80%")["roc"]["signal_efficiency"], 1.0);
    assert_near(&run("--signal noise")["roc"]["signal_efficiency"], 0.25);
    assert_contains(&scratch.run_failing(2, "run m t.csv --ignore w --signal other"), "no class \"other\"");
    assert_contains(&scratch.run_failing(2, "run m t.csv --ignore w --classes a,b,c"), "3 labels for 2 classes");
}

#[test]
fn unknown_classes_are_misclassified_and_an_unrelated_target_is_not_scored() {
    let model = build_identity().with_labels(vec!["left".into(), "right".into()]).unwrap();
    let report = create_scratch(&model, "a,b,y\n2,1,LEFT\n1,2,up\n").run_json("run m t.csv");
    assert_eq!((&report["accuracy"], &report["classes"]), (&json!(0.5), &json!(["left", "right", "up"])));
    let report = create_scratch(&model, "a,b,y\n2,1,down\n1,2,up\n").run_json("run m t.csv");
    assert_eq!(report["accuracy"], json!(null));
    assert_contains(&report["notes"].to_string(), "not scored");
}

#[test]
fn a_numeric_target_gets_residuals_and_no_decisions() {
    let report = create_scratch(&build_linear(&[&[2.0]]), "x,y\n1,2\n2,4\n3,9\n").run_json("run m t.csv");
    assert_near(&report["r2"], 1.0 - 9.0 / 26.0);
    assert_near(&report["rmse"], 3f64.sqrt());
    assert_near(&report["float_fit"]["mae"], 1.0);
    assert_eq!((&report["accuracy"], &report["decisions_changed"]), (&json!(null), &json!(null)));
}

#[test]
fn a_format_that_saturates_is_reported_and_the_suggested_one_does_not() {
    // Q4.12 ends just below 8, so 12 and 20 saturate there, and the second row's decision flips to the first class.
    let scratch =
        create_scratch(&build_identity().with_labels(vec!["a".into(), "b".into()]).unwrap(), "a,b\n1,2\n12,20\n");
    let report = scratch.run_json("run m t.csv --format Q4.12");
    assert_near(&report["max_error"], 12.0);
    assert_near(&report["mean_error"], 4.0);
    let actual = ["enough_bits", "decisions_changed", "max_error_line", "saturations"].map(|key| report[key].clone());
    assert_eq!(actual, [json!(false), json!(1), json!(3), json!(2)]);
    assert_eq!((&report["layers"][0]["range"], &report["layers"][0]["saturations"]), (&json!([1.0, 20.0]), &json!(2)));
    assert_eq!(report["suggested_format"], "Q6.10/Q2.14/Q6.10");
    assert_eq!(scratch.run_json("run m t.csv --format Q6.10/Q2.14/Q6.10")["max_error"], 0.0);
    assert_contains(&scratch.run_ok("run m t.csv --format Q4.12"), "NOT enough");
    let piped = scratch.command("run m t.csv --format Q4.12 -o -").output().unwrap();
    assert_contains(&String::from_utf8_lossy(&piped.stderr), "not enough");
}

#[test]
fn layers_show_both_precisions_whichever_is_run() {
    let scratch = create_digits_scratch();
    let [default, full] = ["default", "full"]
        .map(|name| scratch.run_json(&format!("run m t.csv --layers --precision {name}"))["layers"][1].clone());
    assert_eq!(default["full_precision"]["mean_error"], full["mean_error"]);
    assert_eq!(full["default_precision"]["mean_error"], default["mean_error"]);
    assert!(full["mean_error"].as_f64() < default["mean_error"].as_f64());
}

#[test]
fn the_plot_of_a_long_table_stays_small() {
    let rows: String = (0..50_000).map(|row| format!("{},{},{}\n", row % 977, row % 1013, row % 2)).collect();
    let scratch = create_scratch(&build_identity(), &rows);
    scratch.run_ok("run m t.csv --plot p.svg");
    let svg = scratch.read("p.svg");
    assert!(svg.contains("ROC curve") && (3000..6100).contains(&svg.matches("<circle").count()));
}
