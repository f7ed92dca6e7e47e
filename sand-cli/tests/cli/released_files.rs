//! Board files of release 0.1.0, which every later build must read with the same values.

use std::collections::BTreeSet;

use serde_json::json;

use crate::test_models::create_digits_scratch;

#[test]
fn a_released_board_file_sets_every_parameter() {
    let scratch = create_digits_scratch();
    scratch.write("board.toml", include_bytes!("../fixtures/board-0.1.0.toml"));
    let report = scratch.run_json("run m t.csv --board board.toml");
    let expected = json!({
        "chips": 2, "clock_hz": 100_000_000, "weight_words": 65_536, "activity_words": 131_072,
        "control_words": 32_768, "wide_entries": 16_384, "bus_hz": 66_000_000, "bus_bits": 64,
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&report["board"][key], value, "{key}");
    }
}

#[test]
fn a_released_sweep_file_expands_every_list() {
    let scratch = create_digits_scratch();
    scratch.write("sweep.toml", include_bytes!("../fixtures/sweep-0.1.0.toml"));
    let report = scratch.run_json("sweep m --board sweep.toml --batch 1");
    let points = report["points"].as_array().unwrap();
    assert_eq!(points.len(), 32);
    for (key, expected) in [
        ("chips", [1, 2]),
        ("clock_hz", [25_000_000, 50_000_000]),
        ("weight_words", [65_536, 131_072]),
        ("bus_hz", [33_000_000, 66_000_000]),
        ("wide_entries", [1024, 4096]),
    ] {
        let actual: BTreeSet<u64> = points.iter().map(|point| point[key].as_u64().unwrap()).collect();
        assert_eq!(actual, expected.into(), "{key}");
    }
}
