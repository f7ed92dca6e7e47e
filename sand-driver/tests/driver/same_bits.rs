//! Bits do not depend on the board, the processor or the batch; and cycles are what the timing predicts.

use proptest::prelude::*;
use sand_driver::{BoardConfig, BoardOptions, Boards, Counters, Engine, Isa, Precision, Program};
use sand_net::Activation;

use crate::nets::{NetGenerator, apply_program, open_device, seeded_config};

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

proptest! {
    #![proptest_config(seeded_config(120))]

    #[test]
    fn every_board_engine_and_instruction_set_gives_the_same_bits_in_the_predicted_cycles(
        seed: u64,
        kind in 0..7usize,
        sizes in (prop_oneof![4 => 1..70usize, 1 => 500..600usize, 1 => 1500..1600usize], 1..50usize, 1..20usize),
        count in 0..70usize,
        is_full: bool,
        chips in 1..=4u32,
        memories in (prop_oneof![Just(2048u32), Just(1 << 20)], prop_oneof![Just(2048u32), Just(4096), Just(1 << 20)]),
    ) {
        let mut generator = NetGenerator::new(seed);
        let net = generator.net(kind, sizes.into());
        let program = Program::compile(&net, &if is_full { Precision::Full } else { Precision::Default }).unwrap();
        let sizes = [1.0, 100.0, 1.0, 0.0, 1e-25, 1.0, 1e25].into_iter().cycle().take(count);
        let patterns: Vec<f32> = sizes.flat_map(|size| generator.values(net.inputs(), size)).collect();
        let mut default_device = open_device(&BoardOptions::default(), &program);
        let mut one_by_one = vec![0.0; count * net.outputs()];
        for (pattern, result) in patterns.chunks(net.inputs()).zip(one_by_one.chunks_mut(net.outputs())) {
            default_device.apply(pattern, result).unwrap();
        }

        // A pattern of the net of step functions takes up to six words for each input.
        let activity_words = if kind == 6 && net.inputs() >= 70 { 8 * memories.1 } else { memories.1 };
        let config = BoardConfig { weight_words: memories.0, activity_words, ..BoardConfig::with_chips(chips) };
        let cost = program.cost(&config, count).unwrap();
        let stepped = [(Engine::Cycle, Isa::best())];
        for (engine, isa) in Isa::available().map(|isa| (Engine::Fast, isa)).chain(stepped) {
            let (results, counters) = apply_program(&BoardOptions { config, engine, isa }, &program, &patterns);
            prop_assert_eq!(bits(&results), bits(&one_by_one), "{} on {}", engine, isa);
            prop_assert_eq!((counters.cycles, counters.bus_words), (cost.cycles(), cost.bus_words));
        }

        let mut device = open_device(&BoardOptions { config, ..BoardOptions::default() }, &program);
        let layers = device.inspect(&patterns).unwrap();
        prop_assert_eq!(bits(&layers.last().unwrap().values), bits(&one_by_one));
        for (layer, predicted) in layers.iter().zip(&cost.layers) {
            prop_assert_eq!(layer.counters.cycles, predicted.total());
        }
        let mut polled = vec![0.0; one_by_one.len()];
        device.submit(&patterns).unwrap();
        while device.poll(&mut polled).unwrap().is_none() {}
        prop_assert_eq!(bits(&polled), bits(&one_by_one));
    }
}

#[test]
fn wide_patterns_give_their_own_bits_whether_or_not_they_share_their_neighbours_exponent() {
    let mut generator = NetGenerator::new(4);
    for inputs in [384, 385, 400, 401, 415, 1600] {
        let program = Program::compile(&generator.net(0, [inputs, 3, 2]), &Precision::Default).unwrap();
        let sizes = [1.0; 9].into_iter().chain([0.5, 1.0, 0.5, 0.5, 0.5, 2.0, 1.0, 0.5, 0.0, 1.0]);
        let patterns: Vec<f32> = sizes.flat_map(|size| generator.values(inputs, size)).collect();
        let alone = |pattern| apply_program(&BoardOptions::default(), &program, pattern).0;
        let one_by_one: Vec<f32> = patterns.chunks(inputs).flat_map(alone).collect();
        for isa in Isa::available() {
            let (results, _) = apply_program(&BoardOptions { isa, ..BoardOptions::default() }, &program, &patterns);
            assert_eq!(bits(&results), bits(&one_by_one), "{inputs} inputs on {isa}");
        }
    }
}

#[test]
fn a_large_net_reaches_95_percent_of_the_papers_rate_on_each_chip_count() {
    let mut generator = NetGenerator::new(1);
    let program =
        Program::compile(&generator.mlp(&[512, 512, 512], &Activation::Relu).into(), &Precision::Default).unwrap();
    for (chips, published_mcps) in [(1, 200.0), (2, 400.0), (3, 600.0), (4, 800.0)] {
        let options = BoardOptions { config: BoardConfig::with_chips(chips), engine: Engine::Cycle, isa: Isa::best() };
        let (_, counters) = apply_program(&options, &program, &generator.values(64 * 512, 1.0));
        let mcps = (2 * 512 * 512 * 64) as f64 / options.config.board_seconds(counters.cycles) / 1e6;
        assert!((0.95 * published_mcps..=published_mcps).contains(&mcps), "{mcps} MCPS on {chips} chips");
    }
}

#[test]
fn a_net_larger_than_weight_memory_shows_its_reloads() {
    let program = Program::compile(&NetGenerator::new(2).net(2, [64, 100, 10]), &Precision::Default).unwrap();
    let large_board = program.cost(&BoardConfig::default(), 8).unwrap();
    let small_board = program.cost(&BoardConfig { weight_words: 512, ..BoardConfig::default() }, 8).unwrap();
    assert_eq!((large_board.stages, large_board.layers[0].reloads, large_board.reload_bus_words), (1, 0, 0));
    assert!(
        small_board.stages == 4 && small_board.layers[0].reloads > 0 && small_board.cycles() > large_board.cycles()
    );
    assert!(small_board.reload_bus_words > (64 * 100 + 100 * 10) / 2);
}

#[test]
fn several_boards_give_one_boards_bits_and_share_its_cycles() {
    let mut generator = NetGenerator::new(3);
    let program = Program::compile(&generator.net(0, [40, 30, 5]), &Precision::Default).unwrap();
    for (count, engine) in [(0, Engine::Fast), (3, Engine::Cycle), (1001, Engine::Cycle), (50_000, Engine::Fast)] {
        let options = BoardOptions { engine, ..BoardOptions::default() };
        let patterns = generator.values(40 * count, 1.0);
        let (expected, alone) = apply_program(&options, &program, &patterns);
        let mut boards = Boards::emulated(&options, 3).unwrap();
        let mut results = vec![0.0; expected.len()];
        boards.load(&program).unwrap();
        let mut total = Counters::default();
        for counters in boards.apply(&patterns, &mut results).unwrap() {
            assert!(count < 1000 || counters.cycles < alone.cycles / 2);
            total += counters;
        }
        assert_eq!((bits(&results), total), (bits(&expected), alone));
    }
}
