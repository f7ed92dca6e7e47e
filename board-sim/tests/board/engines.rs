//! Both engines, on every instruction set, against the reference.

use board_sim::{Engine, Isa};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sand_spec::registers::{COMMAND, Command, STATUS, Status};
use sand_spec::{BoardConfig, Job, LINE_WORDS, LayerFlags, Layout, Memory};
use zerocopy::IntoBytes;

use crate::host::{open, start_job, upload};
use crate::jobs::Case;
use crate::reference;

/// The fast engine specialises a layer that it has run this often, so the last run takes the specialised path.
pub const RUN_COUNT: usize = 4;

/// Runs each part as a command of its own if `is_split`.
fn check_all_engines(case: &Case, chips: u32, is_split: bool) {
    let expected = reference::run(case);
    let mut all_counters = Vec::new();
    for (engine, isa) in Isa::available().flat_map(|isa| [(Engine::Cycle, isa), (Engine::Fast, isa)]) {
        let mut board = open(BoardConfig::with_chips(chips), engine, isa);
        case.upload(&mut board);
        for run in 0..if engine == Engine::Fast { RUN_COUNT } else { 1 } {
            upload(&mut board, Memory::Activities, 0, case.activities.as_bytes());
            board.write(COMMAND, Command::CLEAR_COUNTERS.bits());
            let parts = (0..case.job.layers).map(|first_layer| Job { first_layer, layers: 1, ..case.job });
            for job in if is_split { parts.collect() } else { vec![case.job] } {
                start_job(&mut board, &job);
                board.wait(u64::MAX);
                assert_eq!(board.read(STATUS), Status::DONE.bits());
            }
            let words = board.memory(Memory::Activities).iter().zip(&expected.activities);
            let mismatch = words.enumerate().find(|(_, (actual, expected))| actual != expected);
            assert_eq!(mismatch, None, "{engine} on {isa}, run {run}: {:?} {:?}", case.layer, case.job);
            let counters = board.counters();
            assert_eq!(
                (counters.saturations, counters.unfitted),
                (expected.saturations, expected.unfitted),
                "{engine} on {isa}, run {run}"
            );
            all_counters.push(counters);
        }
    }
    // The cycle engine counts its ticks; the fast engine uses the timing formula.
    assert!(all_counters.iter().all(|counters| *counters == all_counters[0]), "{all_counters:#?}");
}

pub fn create_seeded_config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1997), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(create_seeded_config(1500))]

    #[test]
    fn small_layers_give_the_reference_bits_and_equal_cycles(
        seed: u64, inputs in 1..70usize, units in 1..70usize, patterns in 1..52usize, chips in 1..=4u32, is_split: bool,
    ) {
        check_all_engines(&Case::random(seed, inputs, units, patterns), chips, is_split);
    }
}

proptest! {
    #![proptest_config(create_seeded_config(300))]

    #[test]
    fn layers_of_whole_and_several_passes_give_the_reference_bits_and_equal_cycles(
        seed: u64,
        inputs in prop_oneof![Just(512usize), Just(1024), 510..520usize, 128..1100usize],
        units in 1..20usize,
        patterns in 1..20usize,
        chips in 1..=4u32,
    ) {
        check_all_engines(&Case::random(seed, inputs, units, patterns), chips, false);
    }
}

proptest! {
    #![proptest_config(create_seeded_config(60))]

    /// These reach Winograd's identity and the weights that several rows share.
    #[test]
    fn large_layers_give_the_reference_bits_and_equal_cycles(
        seed: u64, inputs in 100..200usize, units in 100..150usize, patterns in 1..28usize,
    ) {
        check_all_engines(&Case::random(seed, inputs, units, patterns), 4, false);
    }
}

#[test]
fn a_word_that_overflows_when_added_to_a_weight_is_still_exact() {
    const INPUTS: usize = 64;
    let mut case = Case::plain(INPUTS, 32, 1);
    case.job.layout = Layout::Interleaved;
    let input_words = Layout::Interleaved.lines(INPUTS, 1) * LINE_WORDS;
    case.layer.output = input_words as u32;
    case.layer.flags = LayerFlags::NORMALISE.bits();
    case.layer.norm_bits = 64;
    case.activities = vec![0; input_words + Layout::Interleaved.lines(32, 1) * LINE_WORDS];
    case.records.iter_mut().for_each(|record| record.shift = 17);
    case.weights[..4].copy_from_slice(&[1000, 0, 20_000, 0]);
    for word in [12_767, 12_768, 30_000] {
        case.activities[Layout::Interleaved.word_offset(INPUTS, 0, 0)] = word;
        case.activities[Layout::Interleaved.word_offset(INPUTS, 0, 2)] = 3000;
        let output = reference::run(&case).activities[input_words + LINE_WORDS];
        assert_eq!(i32::from(output), (i32::from(word) * 1000 + 3000 * 20_000) >> 17);
        check_all_engines(&case, 4, false);
    }
}

#[test]
fn the_largest_sum_saturates_and_is_counted() {
    let mut case = Case::plain(512, 1, 1);
    case.weights.fill(i16::MIN);
    case.activities[32..544].fill(i16::MIN);
    case.records[0].shift = 24;
    let outcome = reference::run(&case);
    assert_eq!((outcome.activities[544 + 32], outcome.saturations), (i16::MAX, 1));
    check_all_engines(&case, 4, false);
}

#[test]
fn a_sum_just_past_a_32_bit_lane_does_not_wrap() {
    let mut case = Case::plain(2, 1, 1);
    case.weights[..2].fill(i16::MIN);
    case.activities[32..34].fill(i16::MIN);
    case.records[0].shift = 17;
    assert_eq!(reference::run(&case).activities[96], 1 << 14);
    check_all_engines(&case, 1, false);
}
