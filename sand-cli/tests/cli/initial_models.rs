//! `--from` in `sand train` and `sand cv`: rows that the initial model has seen, and its notations.

use serde_json::json;

use crate::scratch::Scratch;

/// Formats the `rows` of a table of pseudo-random numbers and labels, with `digit_count` decimals.
fn format_noise(rows: impl IntoIterator<Item = u32>, digit_count: usize) -> String {
    let format_row = |row: u32| {
        let draw = |column: u32| ((f64::from(row * 9 + column) * 12.9898).sin() * 43758.5453).rem_euclid(1.0);
        let cells = String::from_iter((0..8).map(|column| format!("{:.digit_count$},", 4.0 * draw(column))));
        format!("{cells}{}\n", if draw(8) < 0.5 { "a" } else { "b" })
    };
    format!("x0,x1,x2,x3,x4,x5,x6,x7,class\n{}", String::from_iter(rows.into_iter().map(format_row)))
}

/// A scratch directory with `seen.sand`, which has memorised rows 0 to 199.
fn memorise_noise() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("seen.csv", format_noise(0..200, 6));
    assert!(scratch.run_json("train seen.csv -o seen.sand --epochs 400 --lr 0.01")["accuracy"].as_f64() > Some(0.95));
    scratch
}

#[test]
fn seen_rows_are_recognised_when_shuffled_or_saved_with_fewer_digits() {
    let scratch = memorise_noise();
    for table in [format_noise(0..200, 6), format_noise((50..200).rev(), 6), format_noise(0..200, 2)] {
        scratch.write("again.csv", table);
        assert!(scratch.run_failing(1, "cv again.csv --from seen.sand").contains("has learned from"));
        let report = scratch.run_json("train again.csv --from seen.sand -o next.sand");
        assert_eq!((&report["validation"], &report["validation_rows"]), (&json!(null), &json!(0)));
    }
}

#[test]
fn only_the_new_rows_of_an_overlapping_table_are_held_out_and_a_model_remembers_its_ancestors_rows() {
    let scratch = memorise_noise();
    scratch.write("more.csv", format_noise(0..300, 6));
    let report = scratch.run_json("cv more.csv --from seen.sand --folds 4 --epochs 2 -o held.csv");
    assert_eq!((&report["seen_rows"], &report["fold_sizes"]), (&json!(200), &json!([25, 25, 25, 25])));
    assert!(report["accuracy"].as_f64().unwrap() < 0.68 && scratch.read("held.csv").contains("prediction\n201,"));

    scratch.write("new.csv", format_noise(200..400, 6));
    assert_eq!(scratch.run_json("train new.csv --from seen.sand -o next.sand")["validation_rows"], 20);
    assert!(scratch.run_failing(1, "cv more.csv --from next.sand").contains("300 of the 300 rows"));
}

#[test]
fn a_model_without_a_record_of_its_rows_needs_the_users_assertion() {
    let scratch = memorise_noise();
    scratch.run_ok("export seen.sand -o seen.onnx");
    scratch.write("new.csv", format_noise(200..400, 6));
    assert!(scratch.run_failing(1, "cv new.csv --from seen.onnx").contains("add --assume-unseen"));
    assert_eq!(scratch.run_json("train new.csv --from seen.onnx -o next.sand")["validation"], json!(null));
    assert!(scratch.run_failing(1, "cv new.csv --from next.sand").contains("add --assume-unseen"));
    assert_eq!(scratch.run_json("cv new.csv --from seen.onnx --assume-unseen --epochs 2")["seen_rows"], 0);
}

#[test]
fn ambiguous_dates_are_read_in_the_initial_models_order() {
    let scratch = Scratch::new();
    let format_table = |day_count: u32, format_date: fn(u32, u32) -> String| {
        let rows = (0..60).map(|row| (1 + row * 5 % day_count, 1 + row / 5));
        format!(
            "day,y\n{}",
            String::from_iter(rows.map(|(day, month)| format!("{},{month}.5\n", format_date(day, month))))
        )
    };
    scratch.write("first.csv", format_table(28, |day, month| format!("{day:02}/{month:02}/2021")));
    scratch.run_ok("train first.csv -o first.sand --epochs 20");
    scratch.write("ambiguous.csv", format_table(12, |day, month| format!("{day:02}/{month:02}/2021")));
    scratch.write("iso.csv", format_table(12, |day, month| format!("2021-{month:02}-{day:02}")));
    let [actual, expected] = ["ambiguous", "iso"].map(|name| {
        scratch.run_json(&format!("train {name}.csv --from first.sand -o {name}.sand --epochs 3"))["loss"].take()
    });
    assert_eq!(actual, expected);
    let run_on = |table: &str| scratch.run_ok(&format!("run iso.sand {table}.csv -o -"));
    assert_eq!(run_on("ambiguous"), run_on("iso"));
}
