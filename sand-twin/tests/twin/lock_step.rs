//! Every register of the twin against the cycle engine, in every cycle.

use std::path::Path;

use board_sim::{Board, Isa};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sand_driver::Precision;
use sand_jobs::vectors::VectorStep;
use sand_net::Activation;
use sand_spec::BoardConfig;
use sand_twin::{Build, Mismatch, Nets, Twin, lock_step};

use crate::jobs::Case;
use crate::raw::{random_cases, record};
use crate::{compile, small_board};

const CHIP_COUNTS: [u32; 3] = [4, 3, 1];

/// Cycles through the instruction sets by `case_index`.
fn assert_agreement(program: &Path, config: &BoardConfig, case_index: usize, steps: &[VectorStep]) -> Board {
    let isas: Vec<Isa> = Isa::available().collect();
    let isa = isas[case_index % isas.len()];
    let board = lock_step(Twin::start(program), config, isa, steps);
    board.unwrap_or_else(|mismatch| panic!("{} chips on {isa}, case_index {case_index}: {mismatch}", config.chips))
}

#[test]
fn the_drivers_mlp_rbf_and_kohonen_jobs_agree() {
    for chips in CHIP_COUNTS {
        let config = small_board(chips);
        let mut nets = Nets::new(chips.into());
        let program = compile(&Build::probed(config));
        let jobs = [
            (nets.mlp(&[21, 35, 18, 3], &Activation::Sigmoid), 23),
            (nets.mlp(&[2, 40, 1], &Activation::Relu), 130),
            (nets.mlp(&[530, 50, 5], &Activation::Tanh), 6),
            (nets.rbf(9, 37, 4), 19),
            (nets.rbf(520, 5, 1), 1),
            (nets.kohonen(3, 70), 33),
            (nets.kohonen(600, 45), 5),
        ];
        for (case_index, (net, patterns)) in jobs.iter().enumerate() {
            for precision in [Precision::Default, Precision::Full] {
                let board =
                    assert_agreement(&program, &config, case_index, &nets.record(net, &precision, *patterns, &config));
                assert!(board.counters().cycles as usize * config.pes() >= net.connections() * patterns);
            }
        }
    }
}

#[test]
fn raw_descriptors_with_extreme_words_agree() {
    for chips in CHIP_COUNTS {
        let config = small_board(chips);
        let rng = &mut ChaCha8Rng::seed_from_u64(chips.into());
        let program = compile(&Build::probed(config));
        let mut saturations = 0;
        let mut unfitted = 0;
        for case_index in 0..3 * chips as usize {
            let cases = random_cases(rng, 40);
            let counters = assert_agreement(&program, &config, case_index, &record(&config, &cases)).counters();
            saturations += counters.saturations;
            unfitted += counters.unfitted;
        }
        assert!(saturations > 0 && unfitted > 0, "the jobs must reach the edges");
    }
}

#[test]
fn a_saturated_accumulator_and_the_maximum_pattern_count_agree() {
    let mut largest = Case::plain(1024, 17, 5);
    largest.weights.fill(i16::MIN);
    largest.activities.fill(i16::MIN);
    let config = BoardConfig { activity_words: 1 << 17, ..small_board(2) };
    let steps = record(&config, &[largest, Case::random(1, 2, 3, 1024), Case::random(2, 1, 1, 1023)]);
    let board = assert_agreement(&compile(&Build::probed(config)), &config, 0, &steps);
    assert!(board.counters().saturations >= 2 * 17 * 5);
}

fn find_first_mismatch(original: &str, replacement: &str) -> Mismatch {
    let config = small_board(1);
    let mut case = Case::plain(8, 4, 4);
    case.weights.fill(3);
    case.activities.fill(10);
    let twin = Twin::start(&compile(&Build::probed(config).replacing(original, replacement)));
    lock_step(twin, &config, Isa::best(), &record(&config, &[case])).expect_err("the fault must be found")
}

#[test]
fn a_bit_that_is_wrong_for_one_cycle_is_caught_in_the_next() {
    let mismatch =
        find_first_mismatch(".activity_bus(buses.activation)", ".activity_bus(buses.activation ^ 16'(cycles == 10))");
    assert_eq!(mismatch.to_string(), "in cycle 11, chip0.pe0.activation is 10 in the model and 11 in the twin");
}

#[test]
fn a_pass_that_ends_one_cycle_early_is_caught() {
    let mismatch = find_first_mismatch("last[ADDER_DELAY-1+:PES]", "last[ADDER_DELAY-2+:PES]");
    // The last input is read in cycle 5 + 7 * 4 and added in 37. A cycle before, the twin ends pattern 3's sum.
    assert_eq!(mismatch, Mismatch { cycle: 37, signal: "chip0.pe0.accumulator2".to_owned(), model: 7 * 30, twin: 0 });
}
