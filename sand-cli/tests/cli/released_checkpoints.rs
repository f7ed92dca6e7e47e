//! Checkpoints of version 1, as the release wrote them, resume to the release's results.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::scratch::Scratch;

const FIXTURE_DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/checkpoint-1");

fn copy_fixtures() -> Scratch {
    let scratch = Scratch::new();
    for entry in fs::read_dir(FIXTURE_DIRECTORY).unwrap().map(Result::unwrap) {
        scratch.write(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
    }
    scratch
}

/// Resumes each job whose checkpoint's name starts with `prefix`, and passes its report and the release's to `check`.
fn resume_jobs(prefix: &str, check: impl Fn(&str, &Value, &Value)) {
    let manifest = fs::read(Path::new(FIXTURE_DIRECTORY).join("jobs.json")).unwrap();
    let mut jobs: Vec<Value> = serde_json::from_slice(&manifest).unwrap();
    jobs.retain(|job| job["checkpoint"].as_str().unwrap().starts_with(prefix));
    assert!(!jobs.is_empty());
    let scratch = copy_fixtures();
    for job in jobs {
        let checkpoint = job["checkpoint"].as_str().unwrap();
        let arguments = job["arguments"].as_str().unwrap();
        let output_name = if arguments.starts_with("cv") { "predictions.csv" } else { "resumed.sand" };
        let report = scratch.run_json(&format!("{arguments} -o {output_name} --resume --checkpoint {checkpoint}"));
        // A job removes its checkpoint only if it has resumed from it or replaced it.
        assert!(!scratch.path(checkpoint).exists(), "{checkpoint} was not used");
        check(checkpoint, &report, &job["expected"]);
    }
}

#[track_caller]
fn assert_within(tolerance: f64, actual: &Value, expected: &Value, checkpoint: &str) {
    let difference = actual.as_f64().unwrap() - expected.as_f64().unwrap();
    assert!(difference.abs() <= tolerance, "{checkpoint}: expected {expected}, got {actual}");
}

#[test]
fn an_mlp_resumes_to_the_exact_loss_with_every_optimizer() {
    resume_jobs("mlp", |checkpoint, report, expected| {
        assert_eq!([&report["epochs"], &report["loss"]], [&expected["epochs"], &expected["loss"]], "{checkpoint}");
    });
}

/// These nets run through the compiler, whose choice of scales is not part of the checkpoint.
#[test]
fn rbf_nets_and_maps_resume_to_the_same_loss_within_rounding() {
    for prefix in ["rbf", "kohonen"] {
        resume_jobs(prefix, |checkpoint, report, expected| {
            assert_within(0.005, &report["loss"], &expected["loss"], checkpoint);
        });
    }
}

#[test]
fn cross_validation_resumes_to_the_same_fold_scores() {
    resume_jobs("cv", |checkpoint, report, expected| {
        let [actual, expected] = [report, expected].map(|report| report["fold_scores"].as_array().unwrap());
        assert_eq!(actual.len(), expected.len());
        actual.iter().zip(expected).for_each(|(actual, expected)| assert_within(0.005, actual, expected, checkpoint));
    });
}
