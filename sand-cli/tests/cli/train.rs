//! `sand train`

use std::fs;
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

use crate::scratch::Scratch;

pub fn with_waveform(rows: usize) -> Scratch {
    let scratch = Scratch::new();
    scratch.run_ok(&format!("generate waveform --rows {rows} -o wave.csv"));
    scratch
}

/// Starts the command, and sends it `signal` once it has written the file `checkpoint`.
pub fn interrupt(scratch: &Scratch, arguments: &str, checkpoint: &str, signal: &str) -> Output {
    let mut command = scratch.command(&format!("{arguments} --checkpoint-every 0.01"));
    let (child, start) = (command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap(), Instant::now());
    while !scratch.path(checkpoint).exists() && start.elapsed() < Duration::from_secs(60) {
        std::thread::sleep(Duration::from_millis(1));
    }
    assert!(Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap().success());
    child.wait_with_output().unwrap()
}

#[test]
fn with_no_flags_it_leads_with_rows_that_it_did_not_learn_from() {
    let scratch = with_waveform(1000);
    let text = scratch.run_ok("train wave.csv -o m.sand --curve curve.csv");
    assert!(text.starts_with("Accuracy on 100 rows that it did not learn from: "), "{text}");

    let report = scratch.run_json("train wave.csv -o m.sand --curve curve.svg");
    assert_eq!(report["accuracy"], scratch.run_json("run m.sand wave.csv")["accuracy"]);
    assert_eq!((&report["rows"], &report["workers"]), (&1000.into(), &0.into()));
    assert!(report["validation"]["accuracy"].as_f64() > Some(0.75) && report["cycles"].as_u64() > Some(0));
    let curve = scratch.read("curve.csv");
    assert!(curve.starts_with("epoch,loss,validation_loss\n1,") && scratch.read("curve.svg").starts_with("<svg"));
    assert_eq!(report["epochs"], curve.lines().count() - 1);
}

#[test]
fn epochs_are_exact_and_on_all_rows_and_only_the_seed_changes_the_bytes() {
    let scratch = with_waveform(1500);
    let bytes = |flags: &str| {
        let report = scratch.run_json(&format!("train wave.csv -o m.sand --hidden 9,5 --batch all --epochs 7 {flags}"));
        assert_eq!((&report["epochs"], &report["validation_rows"]), (&7.into(), &0.into()));
        assert_eq!(report["sizes"], serde_json::json!([21, 9, 5, 3]));
        fs::read(scratch.path("m.sand")).unwrap()
    };
    assert!(bytes("--boards 1") == bytes("--boards 5 --chips 1") && bytes("") != bytes("--seed 2"));
}

#[test]
fn a_map_reports_its_errors_and_plots_its_u_matrix() {
    let scratch = Scratch::new();
    scratch.write("line.csv", String::from_iter((0..200).map(|row| format!("{row}.5,{}.5\n", 2 * row))));
    let report = scratch.run_json("train line.csv -o m.sand --net kohonen --grid 1x10 --u-matrix u.svg");
    assert_eq!((&report["sizes"], &report["topographic_error"]), (&serde_json::json!([2, 10]), &0.0.into()));
    assert!(report["quantisation_error"].as_f64().unwrap() < 0.16 && scratch.read("u.svg").contains("U-matrix"));
}

#[test]
fn an_rbf_net_that_fits_before_it_is_tuned_has_not_diverged() {
    let scratch = Scratch::new();
    scratch.write("few.csv", "x,y\n1.5,2.5\n2.5,7.5\n");
    assert!(scratch.run_json("train few.csv -o m.sand --net rbf")["r2"].as_f64() > Some(0.999));
}

#[test]
fn after_any_signal_resume_ends_in_the_bytes_of_an_uninterrupted_run() {
    let (scratch, job) = (with_waveform(500), "train wave.csv --hidden 32 --epochs 2500 -o");
    scratch.run_ok(&format!("{job} whole.sand"));
    for (signal, status) in [("INT", Some(1)), ("TERM", Some(1)), ("KILL", None)] {
        scratch.write("m.sand", "older");
        let output = interrupt(&scratch, &format!("{job} m.sand"), "m.sand.checkpoint", signal);
        assert_eq!((output.status.code(), scratch.read("m.sand")), (status, "older".into()));
        assert_eq!(String::from_utf8_lossy(&output.stderr).contains("add --resume"), status.is_some());
        assert!(
            scratch.run_failing(1, &format!("{job} m.sand --resume --seed 2")).contains("other data, settings or seed")
        );
        scratch.run_ok(&format!("{job} m.sand --resume"));
        assert!(fs::read(scratch.path("m.sand")).unwrap() == fs::read(scratch.path("whole.sand")).unwrap());
        assert!(!scratch.path("m.sand.checkpoint").exists());
    }
}

#[test]
fn a_run_without_resume_backs_up_an_earlier_checkpoint() {
    let scratch = with_waveform(100);
    scratch.write("m.sand.checkpoint", "earlier");
    scratch.run_ok("train wave.csv -o m.sand --epochs 2 --checkpoint-every 0");
    assert_eq!(scratch.read("m.sand.checkpoint.old"), "earlier");
}

#[test]
fn what_was_learned_is_saved_although_the_output_pipe_is_closed() {
    let scratch = with_waveform(5000);
    for (job, saved) in [
        ("train wave.csv --epochs 2 --curve - -o", "m.sand"),
        ("connect run backprop wave.csv --set epochs=1 -o - --save", "m.state"),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = scratch.command(&format!("{job} {saved}")).stdout(writer).status().unwrap();
        assert!(status.success() && scratch.path(saved).exists(), "{job}");
    }
}

#[test]
fn the_initial_model_decides_only_a_decimal_mark_that_the_table_leaves_ambiguous() {
    let scratch = Scratch::new();
    scratch.write("first.csv", "x;class\n7.919;a\n1.583.800;b\n9.120;a\n1.200.450;b\n");
    scratch.run_ok("train first.csv -o first.sand --epochs 3");
    for (cells, mark) in [(["8.500", "900.000"], "comma"), (["8500.5", "900000.5"], "point")] {
        scratch.write("next.csv", format!("x;class\n{};a\n{};b\n", cells[0], cells[1]));
        let loss = |flags: &str| {
            scratch.run_json(&format!("train next.csv --from first.sand -o next.sand --epochs 3 {flags}"))["loss"]
                .take()
        };
        assert_eq!(loss(""), loss(&format!("--decimal {mark}")), "{cells:?}");
    }
}

#[test]
fn a_failed_run_names_its_cause_and_leaves_the_old_model() {
    let scratch = with_waveform(200);
    scratch.write("one.csv", "x,class\n1,a\n2,a\n");
    scratch.write("none.csv", "x,z,class\n1,2,\n2,1,\n");
    scratch.write("m.sand", "older");
    for (status, arguments, cause) in [
        (1, "one.csv", "every row has the same class"),
        (1, "none.csv --target class", "missing in every row"),
        (1, "wave.csv --optimizer sgd --learning-rate 1e6", "step size 1000000 is too large"),
        (1, "wave.csv --learning-rate 3", "step size 3 is too large"),
        (1, "wave.csv --class-weights wave9=2", "\"wave9\" is none of the classes"),
        (1, "wave.csv --net rbf --hidden 999", "not 999"),
        (1, "wave.csv --curve absent/curve.csv", "cannot write absent/curve.csv"),
        (1, "wave.csv --checkpoint ./wave.csv", "would be overwritten"),
        (2, "wave.csv --checkpoint m.sand", "two outputs"),
        (2, "wave.csv --curve curve.png", ".csv or .svg"),
        (2, "wave.csv --epochs 0", "at least 1"),
        (2, "wave.csv --net kohonen --optimizer adam", "a map takes no optimizer"),
    ] {
        let message = scratch.run_failing(status, &format!("train {arguments} -o m.sand"));
        assert!(message.contains(cause) && scratch.read("m.sand") == "older", "{arguments}: {message}");
    }
}

#[test]
fn a_backup_checkpoint_is_replaced_only_by_more_progress_of_the_same_job() {
    let scratch = with_waveform(300);
    let job = "train wave.csv --hidden 4 --epochs 100000000 -o m.sand";
    let read = |name: &str| fs::read(scratch.path(name)).unwrap();
    let run_until_checkpoint = |flags: &str, name: &str| {
        interrupt(&scratch, &format!("{job} --checkpoint {name} {flags}"), name, "INT");
        read(name)
    };
    let other_job = run_until_checkpoint("--seed 2", "other");
    let mut same_job = [run_until_checkpoint("", "first"), run_until_checkpoint("", "second")];
    // The completed epoch count follows the 18-byte signature and the 8-byte fingerprint.
    same_job.sort_by_key(|bytes| u64::from_le_bytes(bytes[26..34].try_into().unwrap()));
    let [earlier, later] = &same_job;
    for (checkpoint, expected_backup) in [(earlier, earlier), (later, later), (earlier, later), (&other_job, later)] {
        scratch.write("m.sand.checkpoint", checkpoint);
        scratch.run_ok("train wave.csv --epochs 1 -o m.sand");
        assert!(read("m.sand.checkpoint.old") == *expected_backup);
    }
    assert!(read("m.sand.checkpoint.old.2") == other_job && !scratch.path("m.sand.checkpoint.old.3").exists());
}

#[test]
fn memory_is_proportional_to_the_table_and_not_to_its_one_hot_width() {
    // As dense rows, the 20,000 x 10,000 features would take 400 MB for an MLP and 800 MB for the other nets.
    let scratch = Scratch::new();
    let format_row = |row: usize| {
        let cells = (0..10).map(|column| format!("c{},", (row + column * (row / 1000)) % 1000));
        format!("{}{}\n", String::from_iter(cells), ["u", "v"][row % 2])
    };
    scratch.write("wide.csv", format!("a,b,c,d,e,f,g,h,i,j,class\n{}", String::from_iter((0..20_000).map(format_row))));
    for job in ["train wide.csv -o m.sand --hidden 2", "train wide.csv -o m.sand --net kohonen --grid 1x1"] {
        let script = format!("ulimit -d 300000 && exec \"$0\" {job} --epochs 1 --boards 1");
        let mut command = Command::new("sh");
        let output =
            command.args(["-c", &script, env!("CARGO_BIN_EXE_sand")]).current_dir(scratch.path("")).output().unwrap();
        assert!(output.status.success(), "{job}: {}", String::from_utf8_lossy(&output.stderr));
    }
}
