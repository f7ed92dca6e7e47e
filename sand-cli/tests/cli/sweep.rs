//! `sand sweep`

use crate::test_models::{assert_contains, assert_near, build_linear, create_digits_scratch, create_scratch};

#[test]
fn every_combination_is_a_point_in_json_and_csv() {
    let scratch = create_digits_scratch();
    scratch.write("b.toml", "clock = [25, \"50MHz\"]");
    let report = scratch.run_json("sweep m --board b.toml --chips 1..4 --batch 1..64:x8 -o p.csv --plot p.svg");
    let points = report["points"].as_array().unwrap();
    let csv = scratch.read("p.csv");
    assert_eq!((points.len(), csv.lines().count()), (24, 25));
    assert_near(&points[0]["mcps"], points[3]["mcps"].as_f64().unwrap() / 2.0);
    let header: Vec<&str> = csv.lines().next().unwrap().split(',').collect();
    for (line, point) in csv.lines().skip(1).zip(points) {
        for (key, cell) in header.iter().zip(line.split(',')) {
            assert_eq!(point[key], serde_json::from_str::<serde_json::Value>(cell).unwrap_or_default(), "{key}");
        }
    }
    assert_contains(&scratch.read("p.svg"), "clock 25 MHz, batch 8");
    assert_eq!(scratch.run_ok("sweep m").lines().count(), 1 + 4 * 3);
}

#[test]
fn a_board_that_is_too_small_is_a_point_without_a_time() {
    let scratch = create_scratch(&build_linear(&[&[1.0; 300]]), "");
    let report = scratch.run_json("sweep m --chips 1,2 --weight-memory 256 --batch 1 -o p.csv");
    assert_contains(report["points"][0]["error"].as_str().unwrap(), "does not fit");
    assert!(report["points"][0]["cycles"].is_null() && report["points"][1]["cycles"].is_u64());
    assert_contains(&scratch.read("p.csv"), ",1,,,,,,,,,,,\"layer 1");
    assert_contains(&scratch.run_failing(1, "sweep m --chips 1 --weight-memory 256"), "does not fit");
}

#[test]
fn invalid_lists_and_too_many_points_are_usage_errors() {
    let scratch = create_digits_scratch();
    assert_contains(&scratch.run_failing(2, "sweep m --batch 0"), "at least one");
    assert_contains(&scratch.run_failing(2, "sweep m --chips 4..1"), "ascending");
    assert_contains(&scratch.run_failing(2, "sweep m --batch 1..10000 --clock 1..1000"), "at most 1000000 points");
}
