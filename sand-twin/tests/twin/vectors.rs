//! The testbench of `sand vectors` passes on the twin, and fails when it should.

use std::fs;
use std::process::Command;

use sand_driver::Precision;
use sand_jobs::vectors::{RUN_COMMAND, VectorStep, write_directory};
use sand_net::Activation;
use sand_twin::{Nets, run_tool};

use crate::small_board;

#[test]
fn a_net_of_several_commands_passes_until_an_expected_word_or_count_is_changed() {
    let directory = tempfile::tempdir().unwrap();
    let config = small_board(2);
    let mut nets = Nets::new(7);
    let net = nets.mlp(&[200, 150, 3], &Activation::Tanh);
    let steps = nets.record(&net, &Precision::Default, 40, &config);
    assert!(steps.iter().filter(|step| matches!(step, VectorStep::Run(..))).count() >= 4);
    write_directory(directory.path(), &steps, &config, &[]).unwrap();
    assert!(run_tool(Command::new("sh").args(["-c", RUN_COMMAND]).current_dir(&directory)).contains("PASS"));

    let rerun = |flag: &str| {
        let mut testbench = Command::new(directory.path().join("obj_dir/Vsand_testbench"));
        let output = testbench.arg(flag).current_dir(&directory).output().unwrap();
        (output.status.success(), String::from_utf8(output.stdout).unwrap())
    };
    let change_line = |name: &str, is_chosen: &dyn Fn(usize, &str) -> bool, digit: usize| {
        let path = directory.path().join(name);
        let mut lines: Vec<String> =
            fs::read_to_string(&path).unwrap().lines().map(|line| format!("{line}\n")).collect();
        let (_, line) = lines.iter_mut().enumerate().find(|(index, line)| is_chosen(*index, line)).unwrap();
        line.replace_range(digit..=digit, if &line[digit..=digit] == "0" { "1" } else { "0" });
        fs::write(path, lines.concat()).unwrap();
    };
    assert!(rerun("+verilator+rand+reset+2").0, "nothing may depend on what memories hold at power-on");

    change_line("steps.hex", &|_, line| line.contains("counts"), 16);
    let (passed, text) = rerun("");
    assert!(!passed && text.contains("cycles, not"), "{text}");
    assert!(rerun("+any_timing").0);

    change_line("expected.hex", &|index, _| index == 32, 3);
    let (passed, text) = rerun("+any_timing");
    assert!(!passed && text.contains("line 33 of expected.hex"), "{text}");
}
