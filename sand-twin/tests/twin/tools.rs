//! The twin passes Verilator's lint and Yosys's synthesis.

use std::fs;
use std::process::Command;

use board_sim::{Engine, Isa};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sand_jobs::vectors::VectorStep;
use sand_rtl_model::{Signal, verilog};
use sand_spec::{BoardConfig, Memory};
use sand_twin::{Build, Twin, host, run_tool, write_sources};

use crate::raw::{random_cases, record};
use crate::{compile, small_board};

/// Runs a script on the twin, which must draw no warning, and returns the file `out` that it writes.
fn run_yosys(config: &BoardConfig, script: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let sources = write_sources(directory.path()).join(" ");
    let parameters = verilog::parameters(config).map(|(name, value)| format!("-set {name} {value}")).join(" ");
    let script = format!("read_verilog -sv {sources}\nchparam {parameters} sand_datapath\n{script}");
    fs::write(directory.path().join("script.ys"), script).unwrap();
    assert_eq!(run_tool(Command::new("yosys").args(["-q", "script.ys"]).current_dir(&directory)), "");
    fs::read_to_string(directory.path().join("out")).unwrap()
}

#[test]
fn lint_reports_nothing_for_any_number_of_chips() {
    let directory = tempfile::tempdir().unwrap();
    let sources = write_sources(directory.path());
    for chips in 1..=4 {
        let mut verilator = Command::new("verilator");
        verilator.current_dir(&directory).args(["--lint-only", "-Wall", &format!("-GCHIPS={chips}")]);
        assert_eq!(run_tool(verilator.args(&sources)), "");
    }
}

#[test]
fn it_synthesises_to_gates_and_memories_with_no_latch_and_no_warning() {
    let script = concat!(include_str!("../../../sand-rtl-model/verilog/synthesis.ys"), "tee -q -o out stat");
    assert!(run_yosys(&BoardConfig::default(), script).contains("$_XOR_"));
}

#[test]
fn the_twin_has_no_flip_flop_that_lock_step_does_not_see() {
    let report = run_yosys(&small_board(4), "hierarchy -top sand_datapath; proc; opt_clean; tee -q -o out stat -width");
    let totals = report.split_once("design hierarchy").unwrap().1.lines();
    let bits_of = |cells: &str| cells.split_whitespace().map(|number| number.parse::<u32>().unwrap()).product::<u32>();
    let bits: u32 = totals.filter_map(|line| line.trim().strip_prefix("$dff_")).map(bits_of).sum();
    let counters = 64 * Twin::COUNTERS.len() as u32;
    let reserved_in_descriptor = 48;
    assert_eq!(bits, Signal::all(4).map(|signal| signal.width).sum::<u32>() + counters + reserved_in_descriptor);
}

/// Tools differ on the signs and widths of expressions, and say nothing when they do.
#[test]
fn the_netlist_that_yosys_reads_gives_the_boards_words_and_counts() {
    let config = small_board(2);
    let netlist =
        run_yosys(&config, "hierarchy -top sand_datapath; proc; opt; memory -nomap; write_verilog -noattr out");
    let mut twin = Twin::start(&compile(&Build::of_netlist(netlist)));
    let mut counts = [0; Twin::COUNTERS.len()];
    let mut board = host::open(config, Engine::Fast, Isa::best());
    for case in random_cases(&mut ChaCha8Rng::seed_from_u64(5), 200) {
        case.upload(&mut board);
        host::start_job(&mut board, &case.job);
        for step in record(&config, std::slice::from_ref(&case)) {
            match step {
                VectorStep::Load(block) => twin.load(&block),
                VectorStep::Run(job, _) => {
                    twin.run(&job);
                    twin.next_state(&mut counts);
                }
                VectorStep::Expect(_) => {}
            }
        }
        let words = case.activities.len();
        assert!(twin.activities(0, words) == board.memory(Memory::Activities)[..words], "{:?}", case.layer);
        assert_eq!(counts, board.counters().to_array()[..counts.len()], "{:?}", case.layer);
    }
}
