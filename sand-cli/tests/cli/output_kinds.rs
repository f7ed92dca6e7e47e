//! No output of any command replaces a file of another kind.

use std::fs;

use crate::scratch::Scratch;
use crate::test_models::assert_contains;

/// Each command's arguments up to an output path, with the kind of file that it writes there.
const WRITERS: [(&str, &str); 16] = [
    ("run m.sand wave.csv -o", "table"),
    ("run m.sand wave.csv --plot", "plot"),
    ("run m.sand wave.csv --window ..9 --vcd", "waveform"),
    ("run m.sand wave.csv --window ..9 --trace", "trace"),
    ("export m.sand -o", "model"),
    ("sweep m.sand -o", "table"),
    ("sweep m.sand --plot", "plot"),
    ("train wave.csv --epochs 1 -o", "model"),
    ("train wave.csv --epochs 1 -o other.sand --curve", "table"),
    ("train wave.csv --epochs 1 -o other.sand --net kohonen --u-matrix", "plot"),
    ("cv wave.csv --epochs 1 --folds 2 -o", "table"),
    ("generate waveform --rows 5 -o", "table"),
    ("generate silhouettes --rows 5 -o shapes.csv --picture", "plot"),
    ("connect run backprop wave.csv --set epochs=1 -o", "table"),
    ("connect run backprop wave.csv --set epochs=1 --save", "state"),
    ("demo -o", "table"),
];

fn create_inputs() -> Scratch {
    let scratch = Scratch::new();
    scratch.run_ok("generate waveform --rows 30 -o wave.csv");
    scratch.run_ok("train wave.csv --epochs 1 -o m.sand");
    scratch
}

#[track_caller]
fn assert_refused(scratch: &Scratch, arguments: &str, path: &str) {
    let original = fs::read(scratch.path(path)).unwrap();
    assert_contains(&scratch.run_failing(1, arguments), "would be replaced by");
    assert_eq!(fs::read(scratch.path(path)).unwrap(), original, "{arguments}");
}

#[test]
fn an_output_replaces_only_a_file_of_its_own_kind() {
    let scratch = create_inputs();
    // These names have no extension, so the content alone decides. A repeated kind replaces the earlier file.
    for (writer, kind) in WRITERS {
        scratch.run_ok(&format!("{writer} {kind}"));
        scratch.run_ok(&format!("{writer} {kind}"));
    }
    scratch.write("notes", "Results of March\nSee the table, and the plot.\n");
    for (writer, kind) in WRITERS {
        for path in ["table", "model", "plot", "state", "notes"].into_iter().filter(|&path| path != kind) {
            assert_refused(&scratch, &format!("{writer} {path}"), path);
        }
    }
}

#[test]
fn a_checkpoint_does_not_displace_a_table() {
    let scratch = create_inputs();
    scratch.write("other.csv", "a,b\n1,2\n");
    assert_refused(&scratch, "train wave.csv -o m.sand --checkpoint other.csv", "other.csv");
    assert_refused(&scratch, "cv wave.csv --checkpoint other.csv", "other.csv");
}

#[test]
fn generated_sources_replace_only_generated_sources() {
    let scratch = Scratch::new();
    scratch.run_ok("connect copy backprop");
    for arguments in ["connect emit backprop.connect -o headers", "man -o pages"] {
        scratch.run_ok(arguments);
        scratch.run_ok(arguments);
        let directory = scratch.path(arguments.rsplit(' ').next().unwrap());
        let path = fs::read_dir(directory).unwrap().next().unwrap().unwrap().path();
        fs::write(&path, "// Written by hand.\n").unwrap();
        assert_refused(&scratch, arguments, path.to_str().unwrap());
    }
}
