//! `--optimizer parker` and `--stop-error`.

use crate::scratch::Scratch;
use crate::train::with_waveform;

const PAPER: &str = "train s.csv -o m.sand --hidden 4 --activation sigmoid --batch all --stop-error 1";

fn with_silhouettes() -> Scratch {
    let scratch = Scratch::new();
    scratch.run_ok("generate silhouettes --rows 100 -o s.csv");
    scratch
}

#[test]
fn training_stops_at_the_first_epoch_whose_model_is_below_the_error() {
    let scratch = with_silhouettes();
    let report = scratch.run_json(&format!("{PAPER} --optimizer parker"));
    let answers = scratch.run_ok("run m.sand s.csv -o -");
    let names: Vec<&str> = answers.lines().next().unwrap().split(',').collect();
    let mut sum = 0.0;
    for (line, shape) in answers.lines().skip(1).zip(["rocket", "fish", "submarine", "key"].iter().cycle()) {
        for (cell, name) in line.split(',').zip(&names).skip(1) {
            sum += (cell.parse::<f64>().unwrap() - f64::from(name.contains(shape))).powi(2);
        }
    }
    assert!(sum < 1.0 && (report["squared_error"].as_f64().unwrap() - sum).abs() < 0.01, "{sum}, {report}");

    let sooner = report["epochs"].as_u64().unwrap() - 1;
    let output = scratch.command(&format!("{PAPER} --optimizer parker --epochs {sooner}")).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains(&format!("not below 1 after {sooner} epochs")));
}

#[test]
fn its_defaults_learn_in_every_mode_and_in_folds() {
    let scratch = with_waveform(400);
    for flags in ["", "--batch 1", "--batch 32 --loss squared-error", "--hidden 8,8,8 --activation tanh"] {
        let report = scratch.run_json(&format!("cv wave.csv --folds 2 --optimizer parker {flags}"));
        assert!(report["accuracy"].as_f64() > Some(0.72), "{flags}: {}", report["accuracy"]);
    }
}

#[test]
fn settings_that_do_not_go_with_them_are_refused() {
    let scratch = with_waveform(60);
    for (flags, cause) in [
        ("--optimizer parker --net rbf", "only an MLP"),
        ("--stop-error 1 --loss cross-entropy", "learns squared error"),
        ("--stop-error 1 --net kohonen", "learns squared error"),
        ("--stop-error 0", "above 0"),
        ("--stop-error 1 --patience 3", "no patience"),
    ] {
        assert!(scratch.run_failing(2, &format!("train wave.csv -o m.sand {flags}")).contains(cause), "{flags}");
    }
}
