//! The verdict on 16 bits, and the digits of targets with a large offset. Static formats give errors of a known size.

use sand_model::{Head, Model, Stage};
use sand_net::{Activation, Layer, Matrix, Mlp};
use serde_json::{Value, json};

use crate::scratch::Scratch;
use crate::test_models::{assert_contains, build_identity, build_linear, create_scratch};

fn build_table(header: &str, row_count: u32, format_row: impl Fn(f64) -> String) -> String {
    (0..row_count).fold(format!("{header}\n"), |table, row| table + &format_row(row.into()) + "\n")
}

/// Returns the metric, or else the name, of each failed check.
fn list_failed_checks(report: &Value) -> Vec<&str> {
    let checks = report["failed_checks"].as_array().unwrap();
    assert_eq!(report["enough_bits"], checks.is_empty());
    checks.iter().map(|check| check["metric"].as_str().or(check["check"].as_str()).unwrap()).collect()
}

#[test]
fn a_large_offset_does_not_hide_an_error() {
    // Q16.0 rounds to whole numbers: an error of 0.5 is 0.005% of the values, and 25% of their range.
    let scratch =
        create_scratch(&build_linear(&[&[1.0]]), &build_table("x", 9, |row| format!("{}", 10_000.0 + row / 4.0)));
    let report = scratch.run_json("run m t.csv --format Q16.0");
    assert_eq!(report["failed_checks"], json!([{"check": "output_error", "output": 1, "max_error": 0.5, "line": 4}]));
    assert_eq!(report["output_scale"], 2.0);
}

#[test]
fn a_large_output_does_not_hide_the_error_of_a_small_one() {
    let scratch =
        create_scratch(&build_identity(), &build_table("a,b", 100, |row| format!("{row},{}", row / 10_000.0)));
    assert_eq!(scratch.run_json("run m t.csv --format Q8.8")["failed_checks"][0]["output"], 2);
}

#[test]
fn a_lost_score_fails_although_every_error_is_small() {
    // Q8.8 rounds the last row's inputs to a tie, which costs one row of ten.
    let table = build_table("a,b,y", 9, |row| format!("{},{},{}", 10.0 * row, 85.0 - 10.0 * row, u8::from(row < 5.0)));
    let scratch = create_scratch(&build_identity(), &(table + "1,1.001,1\n"));
    assert_eq!(list_failed_checks(&scratch.run_json("run m t.csv --format Q8.8")), ["accuracy"]);
    assert_contains(&scratch.run_ok("run m t.csv --format Q8.8"), "accuracy falls by 10.00%");
}

#[test]
fn a_lost_ranking_fails_although_no_decision_changes() {
    // Signal and background differ by less than the step of Q8.8. One far row makes the range wide.
    let table = build_table("x,y", 40, |row| format!("{},{}", -2.0 + row / 40_000.0, u8::from(row >= 20.0)));
    let report = create_scratch(&build_linear(&[&[1.0]]), &(table + "-50,0\n")).run_json("run m t.csv --format Q8.8");
    assert_eq!(report["decisions_changed"], 0);
    assert_eq!(list_failed_checks(&report), ["roc_auc", "signal_efficiency"]);
}

#[test]
fn decisions_count_for_a_softmax_and_not_for_independent_sigmoids() {
    // Q4.12 rounds both inputs to one value, so the largest output changes on every row.
    let table = build_table("a,b", 50, |row| format!("{},{}", row / 16.0, row / 16.0 + 1e-5));
    let weights = Matrix::new(2, 2, vec![1.0, 0.0, 0.0, 1.0]).unwrap();
    let multi_label =
        Model::new(Mlp::new(vec![Layer::new(weights, vec![0.0; 2], Activation::Sigmoid).unwrap()]).unwrap());
    let report = create_scratch(&multi_label, &table).run_json("run m t.csv --format Q4.12");
    assert!(list_failed_checks(&report).is_empty() && report["decisions_changed"].is_null());

    let classifier = build_identity().with_head(Head::new(vec![Stage::Softmax])).unwrap();
    let report = create_scratch(&classifier, &table).run_json("run m t.csv --format Q4.12");
    assert!(list_failed_checks(&report).contains(&"decisions"));
    assert_eq!(report["decisions_changed"], 50);
}

#[test]
fn the_suggested_setting_passes_and_covers_a_late_row() {
    let table = build_table("x", 100_000, |row| format!("{}", if row == 90_000.0 { 100.0 } else { row % 7.0 }));
    let scratch = create_scratch(&build_linear(&[&[1.0]]), &table);
    let report = scratch.run_json("run m t.csv --format Q4.12");
    let formats = report["suggested_precision"].as_str().unwrap();
    assert_contains(&scratch.run_ok("run m t.csv --format Q4.12"), &format!("use --format {formats}"));
    let corrected = scratch.run_json(&format!("run m t.csv --format {formats}"));
    assert!(list_failed_checks(&corrected).is_empty() && corrected["suggested_precision"].is_null());
}

#[test]
fn automatic_scales_are_suggested_if_no_static_format_helps() {
    // One output format cannot hold both 1000 x and x / 1000.
    let scratch =
        create_scratch(&build_linear(&[&[1e3], &[1e-3]]), &build_table("x", 20, |row| format!("{}", row / 4.0)));
    assert_contains(&scratch.run_ok("run m t.csv --format Q16.0"), "use --precision");
}

#[test]
fn a_target_with_a_large_offset_keeps_its_digits() {
    // An `f32` near 1e6 has a step of 0.0625, which is more than the target's range.
    let compute_target = |row: f64| 1e6 + row / 4000.0;
    let scratch = Scratch::new();
    scratch.write("t.csv", build_table("x,y", 200, |row| format!("{row},{}", compute_target(row))));
    let trained_r2 = scratch.run_json("train t.csv -o m.sand")["r2"].as_f64().unwrap();
    let report = scratch.run_json("run m.sand t.csv -o run.csv");
    assert!(trained_r2 > 0.99 && (report["r2"].as_f64().unwrap() - trained_r2).abs() < 1e-6, "{report}");
    assert!(list_failed_checks(&report).is_empty());

    scratch.run_ok("cv t.csv --folds 3 -o cv.csv");
    for (name, column, tolerance) in [("run.csv", 0, 0.005), ("cv.csv", 2, 0.0), ("cv.csv", 3, 0.01)] {
        for (row, line) in scratch.read(name).lines().skip(1).enumerate() {
            let actual: f64 = line.split(',').nth(column).unwrap().parse().unwrap();
            assert!((actual - compute_target(row as f64)).abs() <= tolerance, "{name}: {line}");
        }
    }
}
