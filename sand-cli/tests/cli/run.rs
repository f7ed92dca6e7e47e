//! `sand run`, `sand demo` and `sand export`: results, files, boards and time.

use sand_model::Model;
use sand_net::{Kohonen, Matrix};
use serde_json::json;

use crate::test_models::{
    assert_contains, assert_near, build_identity, build_linear, create_digits_scratch, create_scratch,
};

#[test]
fn the_demo_is_the_digits_example_and_its_report_fits_a_screen() {
    let scratch = create_digits_scratch();
    assert_eq!(scratch.run_ok("demo -o -"), scratch.run_ok("run m t.csv -o -"));
    let report = scratch.run_json("run m t.csv");
    let text = scratch.run_ok("demo");
    assert_eq!(
        (&report["rows"], &report["saturations"], &report["enough_bits"]),
        (&json!(540), &json!(0), &json!(true))
    );
    assert!(report["accuracy"].as_f64().unwrap() > 0.95 && report["notes"].as_array().unwrap().len() == 2);
    assert!(report["notes"][1].as_str().unwrap().contains("by position"));
    assert!(text.lines().count() <= 30 && text.lines().all(|line| line.chars().count() <= 80), "{text}");
}

#[test]
fn results_do_not_depend_on_the_board() {
    let scratch = create_digits_scratch();
    let expected = scratch.run_ok("run m t.csv -o -");
    for flags in ["--engine cycle", "--chips 1", "--boards 3", "--weight-memory 256", "--layers --plot p.svg"] {
        assert_eq!(scratch.run_ok(&format!("run m t.csv -o - {flags}")), expected, "{flags}");
    }
}

#[test]
fn a_streamed_table_takes_the_cycles_of_one_call_and_the_layers_account_for_them_all() {
    let scratch = create_digits_scratch();
    let table = scratch.read("t.csv");
    scratch.write("t.csv", table.clone() + &table.split_once('\n').unwrap().1.repeat(6));
    for flags in ["", "--engine cycle --chips 3", "--weight-memory 256"] {
        let report = scratch.run_json(&format!("run m t.csv {flags}"));
        let point =
            &scratch.run_json(&format!("sweep m --batch 3780 {}", flags.replace("--engine cycle", "")))["points"][0];
        assert_eq!((&report["cycles"], &report["bus_words"]), (&point["cycles"], &point["bus_words"]), "{flags}");
        let parts = ["useful", "padding", "stalls", "fill_and_drain", "reloads"];
        let layers = report["layers"].as_array().unwrap().iter();
        assert_eq!(
            report["cycles"],
            layers.flat_map(|layer| parts.map(|part| layer[part].as_u64().unwrap())).sum::<u64>()
        );
    }
}

#[test]
fn stepped_layer_cycles_and_latency_equal_those_of_the_fast_engine() {
    let scratch = create_digits_scratch();
    for flags in ["--boards 3", "--chips 1 --weight-memory 256", "--split layer --boards 2"] {
        let fast = scratch.run_json(&format!("run m t.csv --engine fast {flags}"));
        let stepped = scratch.run_json(&format!("run m t.csv --engine cycle {flags}"));
        for key in ["cycles", "layers", "latency"] {
            assert_eq!(stepped[key], fast[key], "{key} with {flags}");
        }
    }
}

#[test]
fn times_follow_from_the_clocks_and_show_when_the_bus_is_the_limit() {
    let scratch = create_digits_scratch();
    scratch.write("b.toml", "chips = 1\nclock = \"100 MHz\"\nBus_Clock = 1e6\n");
    let report = scratch.run_json("run m t.csv --board b.toml --chips 2");
    let get_count = |key: &str| report[key].as_f64().unwrap();
    assert_near(&report["mcps"], 540.0 * 4736.0 * 100.0 / get_count("cycles"));
    assert_near(&report["bus_seconds"], get_count("bus_words") / 1e6);
    assert_eq!((&report["board"]["peak_mcps"], &report["bus_is_limit"]), (&json!(800.0), &json!(true)));
    assert_eq!(scratch.run_json("run m t.csv")["bus_is_limit"], false);
    assert!(scratch.run_json("run m t.csv --boards 3")["mcps"].as_f64().unwrap() > 2000.0);
}

#[test]
fn the_environment_gives_defaults_that_flags_override() {
    let scratch = create_digits_scratch();
    let get_chips = |flags: &str| {
        let output = scratch.command(&format!("demo --json {flags}")).env("SAND_CHIPS", "2").output().unwrap();
        serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["board"]["chips"].clone()
    };
    assert_eq!([get_chips(""), get_chips("--chips 3")], [2, 3]);
}

#[test]
fn an_invalid_board_is_rejected_with_its_cause() {
    let scratch = create_digits_scratch();
    assert_contains(&scratch.run_failing(2, "demo --chips 5"), "1 to 4 chips");
    assert_contains(&scratch.run_failing(2, "demo --chips 1,2"), "run a sweep");
    assert_contains(&scratch.run_failing(2, "demo --clock fast"), "such as 50MHz");
    assert_contains(&scratch.run_failing(1, "demo --board absent.toml"), "cannot read absent.toml");
    for (text, cause) in
        [("\nchip = 2", "it has chips"), ("\nclock = 0", "at least 1 Hz"), ("\nclock = 5MHz", "\"50MHz\"")]
    {
        scratch.write("b.toml", text);
        let message = scratch.run_failing(1, "demo --board b.toml");
        assert_contains(&message, "b.toml line 2");
        assert_contains(&message, cause);
    }
    let scratch = create_scratch(&build_linear(&[&[1.0; 300]]), &["1"; 300].join(","));
    assert_contains(&scratch.run_failing(1, "run m t.csv --chips 1 --weight-memory 256"), "does not fit");
}

#[test]
fn the_output_has_the_prediction_the_outputs_and_the_kept_cells_as_text() {
    let model = build_identity().with_labels(vec!["=left".into(), "right".into()]).unwrap();
    let scratch = create_scratch(&model, "id,a,b\n007,2,1\n@x,-1,0.5\n");
    let expected = "prediction,score_=left,score_right,id\n'=left,2.0,1.0,007\nright,-1.0,0.5,'@x\n";
    assert_eq!(scratch.run_ok("run m t.csv --format Q4.12 --keep id -o -"), expected);
}

#[test]
fn a_map_gives_its_node_and_distance() {
    let map = Model::new(Kohonen::new(Matrix::new(2, 2, vec![0.0, 0.0, 8.0, 8.0]).unwrap()));
    let scratch = create_scratch(&map, "x,y\n8,8\n0,0\n");
    let report = scratch.run_json("run m t.csv -o out.csv --layers --plot p.svg");
    assert_eq!((&report["decisions_changed"], &report["accuracy"]), (&json!(0), &json!(null)));
    assert_eq!(scratch.read("out.csv"), "node,distance\n1,0.0\n0,0.0\n");
}

#[test]
fn a_models_fill_values_replace_missing_cells() {
    let scratch = create_scratch(&build_identity().with_fills(vec![Some(3.0), None]).unwrap(), "a,b\n?,1\n2,1\n");
    assert_eq!(scratch.run_ok("run m t.csv --format Q4.12 -o -"), "output_1,output_2\n3.0,1.0\n2.0,1.0\n");
}

#[test]
fn a_failed_run_leaves_every_file_unchanged() {
    let scratch = create_scratch(&build_identity(), &format!("a,b\n{}1,x\n", "1,2\n".repeat(100_000)));
    scratch.write("out.csv", "old");
    assert_contains(
        &scratch.run_failing(1, "run m t.csv -o out.csv --plot p.svg --vcd w.vcd --window 0..9"),
        "line 100002",
    );
    assert_contains(&scratch.run_failing(1, "run m t.csv -o t.csv"), "is an input");
    assert_contains(&scratch.run_failing(1, "export m -o m"), "is an input");
    assert_contains(&scratch.run_failing(2, "run m t.csv -o out.csv --plot ./out.csv"), "its own file");
    assert_contains(&scratch.run_failing(2, "run m t.csv -o - --json"), "standard output");
    assert_eq!((scratch.read("out.csv"), std::fs::read_dir(scratch.path("")).unwrap().count()), ("old".into(), 3));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_or_a_missing_directory_is_named() {
    let scratch = create_digits_scratch();
    for flag in ["-o", "--plot", "--vcd", "--trace"] {
        assert_contains(&scratch.run_failing(1, &format!("demo {flag} /dev/full")), "cannot write /dev/full: No space");
        assert_contains(&scratch.run_failing(1, &format!("demo {flag} absent/file")), "cannot write absent/file");
    }
}

#[test]
fn a_trace_selects_the_cycle_engine_and_records_every_cycle() {
    let scratch = create_scratch(&build_identity(), "a,b\n1,2\n");
    let report = scratch.run_json("run m t.csv --vcd w.vcd");
    assert_eq!((&report["board"]["engine"], &report["trace"]["cycles"]), (&json!("cycle"), &report["cycles"]));
    assert_eq!(report["latency"]["cycles"], report["cycles"]);
    assert_contains(&scratch.read("w.vcd"), "$enddefinitions");
    assert_contains(&scratch.run_failing(2, "run m t.csv --vcd w.vcd --boards 2"), "one board");
}

#[test]
fn an_exported_model_gives_the_same_results() {
    let model = build_linear(&[&[0.5, -2.0], &[1.0, 0.25]]).with_labels(vec!["p".into(), "q".into()]).unwrap();
    let scratch = create_scratch(&model, "a,b\n1,2\n-3,-4\n");
    assert_eq!(scratch.run_json("export m -o m.onnx")["net"]["sizes"], json!([2, 2]));
    assert_eq!(scratch.run_ok("run m.onnx t.csv -o -"), scratch.run_ok("run m t.csv -o -"));
    scratch.run_ok("export m -o m.sand");
    assert_eq!(std::fs::read(scratch.path("m.sand")).unwrap(), model.to_bytes().unwrap());
}
