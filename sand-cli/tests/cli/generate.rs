//! `sand generate`.

use std::process::Stdio;

use crate::scratch::Scratch;

#[test]
fn the_seed_decides_the_bytes_of_a_table_with_three_classes() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run_json("generate waveform --rows 90 --seed 3 -o w.csv")["rows"], 90);
    assert_eq!(scratch.read("w.csv"), scratch.run_ok("generate waveform --rows 90 --seed 3 -o -"));
    assert_ne!(scratch.read("w.csv"), scratch.run_ok("generate waveform --rows 90 --seed 4 -o -"));
    let report = scratch.run_json("data w.csv");
    assert_eq!([&report["rows"], &report["columns"], &report["classes"]], [90, 22, 3]);
}

/// Recorded, so that a platform or a library that changes the stream is noticed.
#[test]
fn the_first_row_is_the_same_everywhere() {
    let table = Scratch::new().run_ok("generate waveform --rows 1 --seed 1 -o -");
    assert_eq!(
        table.lines().nth(1),
        Some(
            "0.26,-0.12,0.8,-0.31,-0.69,1.28,2.11,5.78,5.62,3.93,6.68,4.8,3.54,3.11,0.8,0.5,-0.46,0.68,-0.35,-1.57,-1.56,wave1"
        )
    );
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let scratch = Scratch::new();
    let mut command = scratch.command("generate waveform --rows 100000 -o -");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn an_output_that_cannot_be_written_is_named() {
    let scratch = Scratch::new();
    assert!(scratch.run_failing(1, "generate waveform -o nowhere/w.csv").contains("cannot write nowhere/w.csv"));
    assert!(scratch.run_failing(2, "generate waveform -o - --json").contains("standard output"));
}

#[test]
fn silhouettes_are_four_shapes_of_928_pixels_with_the_chosen_noise() {
    let scratch = Scratch::new();
    scratch.run_ok("generate silhouettes --rows 40 -o s.csv --picture s.svg");
    let report = scratch.run_json("data s.csv");
    assert_eq!([&report["rows"], &report["columns"], &report["classes"]], [40, 929, 4]);
    assert_eq!(scratch.read("s.svg").matches("<path stroke").count(), 16);
    let distinct = |noise: f64| {
        let table = scratch.run_ok(&format!("generate silhouettes --rows 40 --noise {noise} -o -"));
        std::collections::HashSet::<&str>::from_iter(table.lines().skip(1)).len()
    };
    assert_eq!((distinct(0.0), distinct(0.05)), (4, 40));
    assert!(scratch.run_failing(2, "generate silhouettes --noise 10 -o t.csv").contains("from 0 to 0.5"));
    assert!(scratch.run_failing(2, "generate silhouettes --picture t.csv -o t.csv").contains("two outputs"));
    assert!(scratch.run_failing(2, "generate waveform --noise 0.1 -o t.csv").contains("only silhouettes"));
    assert!(!scratch.path("t.csv").exists());
}
