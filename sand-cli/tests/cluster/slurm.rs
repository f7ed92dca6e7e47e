//! `examples/cross_validate.sbatch`, with a stub in place of the MPI launcher.

use crate::process::assert_contains;
use crate::sandbox::{SAND, Sandbox, repeat_until};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/cross_validate.sbatch");
/// Logs the subcommand and runs it briefly on this host. A file `timeout-SUBCOMMAND` simulates the time limit once:
/// `cv` is killed as soon as it has a checkpoint, and `train` before it starts.
const LAUNCHER_STUB: &str = r#"#!/bin/bash
shift 2
echo "$2" >>launched
arguments=()
for argument; do [[ $argument == --mpi ]] || arguments+=("$argument"); done
arguments+=(--hidden 2 --epochs 1 --boards 1)
if [[ ! -e timeout-$2 ]]; then exec "${arguments[@]}"; fi
rm "timeout-$2"
if [[ $2 == train ]]; then exit 1; fi
"${arguments[@]}" --checkpoint-every 0 &
until compgen -G '*checkpoint' >/dev/null || [[ -e held-out.csv ]]; do :; done
kill -KILL $!
wait
exit 1
"#;

#[test]
fn resubmitting_repeats_no_finished_work() {
    let sandbox = Sandbox::new();
    sandbox.write_file("bin/mpirun", LAUNCHER_STUB);
    sandbox.set_mode("bin/mpirun", 0o700);
    let sand_variable = format!("SAND={SAND}");
    let submit = |expected_code: i32, expected_launches: &str| {
        sandbox.write_file("launched", "");
        let mut job = sandbox.spawn(&["env", &sand_variable, "bash", SCRIPT], "wave.csv");
        job.wait_for_exit(expected_code);
        assert_eq!(sandbox.read_file("launched"), expected_launches);
        job.read_stderr()
    };

    repeat_until("cross-validation is interrupted", || {
        let _ = std::fs::remove_file(sandbox.path("held-out.csv"));
        sandbox.write_file("timeout-cv", "");
        submit(1, "cv\n");
        sandbox.path("wave.csv.cv-checkpoint").exists()
    });
    sandbox.write_file("timeout-train", "");
    assert_contains(&submit(1, "cv\ntrain\n"), "from wave.csv.cv-checkpoint");
    submit(0, "train\n");
    submit(0, "");

    std::fs::remove_file(sandbox.path("model.sand")).unwrap();
    submit(0, "train\n");
    sandbox.spawn_sand("generate waveform --rows 600 -o wave.csv").wait_for_exit(0);
    submit(0, "cv\ntrain\n");
    assert_eq!(sandbox.read_file("held-out.csv").lines().count(), 1 + 600);
}
