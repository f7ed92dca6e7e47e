//! Several devices on one physical board, and the driver's recovery from the board's injected faults.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use sand_driver::pci::{Multiplexer, SharedBus};
use sand_driver::{Board, BoardConfig, BoardOptions, DeviceFactory, Engine, Error, Precision, Program};
use sand_spec::Bus;
use sand_spec::registers::{INJECT, InjectedFaults};

use crate::nets::{NetGenerator, apply_program};

fn share_board(options: &BoardOptions) -> DeviceFactory {
    let multiplexer = Arc::new(Multiplexer::new(Board::new(options).unwrap()).unwrap());
    DeviceFactory::external(options.isa, move || SharedBus::new(multiplexer.clone())).unwrap()
}

fn compile_program(seed: u64, sizes: [usize; 3]) -> Program {
    Program::compile(&NetGenerator::new(seed).net(0, sizes), &Precision::Default).unwrap()
}

#[test]
fn threads_that_share_a_board_get_the_bits_and_counters_of_separate_boards() {
    // The widest net needs several stages, and its first layer several parts.
    let config = BoardConfig { weight_words: 512, ..BoardConfig::default() };
    for engine in [Engine::Fast, Engine::Cycle] {
        let options = BoardOptions { config, engine, ..BoardOptions::default() };
        let factory = share_board(&options);
        thread::scope(|scope| {
            for (seed, sizes) in [(1, [3, 5, 2]), (2, [20, 9, 4]), (3, [40, 70, 3])] {
                let mut device = factory.open_device().unwrap();
                scope.spawn(move || {
                    let program = compile_program(seed, sizes);
                    let patterns = NetGenerator::new(seed).values(9 * sizes[0], 1.0);
                    let expected = apply_program(&options, &program, &patterns);
                    device.load(&program).unwrap();
                    for _ in 0..30 {
                        let mut results = vec![0.0; expected.0.len()];
                        let counters = device.apply(&patterns, &mut results).unwrap();
                        assert_eq!((results, counters), expected);
                        thread::yield_now();
                    }
                });
            }
        });
    }
}

#[test]
fn submitted_results_survive_another_devices_use_of_the_board() {
    let options = BoardOptions { engine: Engine::Cycle, ..BoardOptions::default() };
    let factory = share_board(&options);
    let patterns = NetGenerator::new(4).values(30, 1.0);
    let programs = [1, 2].map(|seed| compile_program(seed, [3, 5, 2]));
    let devices = programs.each_ref().map(|program| {
        let mut device = factory.open_device().unwrap();
        device.load(program).unwrap();
        device.submit(&patterns).unwrap();
        device
    });
    for (mut device, program) in devices.into_iter().zip(&programs) {
        let mut results = vec![0.0; 20];
        while device.poll(&mut results).unwrap().is_none() {}
        assert_eq!(results, apply_program(&options, program, &patterns).0);
    }
}

#[test]
fn the_driver_survives_or_reports_each_injected_fault() {
    let program = compile_program(1, [3, 5, 2]);
    let patterns = NetGenerator::new(4).values(30, 1.0);
    for engine in [Engine::Fast, Engine::Cycle] {
        let options = BoardOptions { engine, ..BoardOptions::default() };
        for factory in [DeviceFactory::emulated(&options), share_board(&options)] {
            let mut device = factory.with_timeout(Duration::from_millis(10)).open_device().unwrap();
            device.load(&program).unwrap();
            for (fault, expected_message) in [
                (InjectedFaults::LOST_INTERRUPT, None),
                (InjectedFaults::DMA_ABORT, Some("no memory responded")),
                (InjectedFaults::HUNG_COMMAND, Some("made no progress")),
            ] {
                let mut results = vec![0.0; 20];
                device.bus_mut().write(INJECT, fault.bits()).unwrap();
                let outcome = device.apply(&patterns, &mut results);
                match expected_message {
                    None => assert!(outcome.is_ok()),
                    Some(message) => assert!(outcome.unwrap_err().to_string().contains(message), "{fault:?}"),
                }
                let counters = device.apply(&patterns, &mut results).unwrap();
                assert_eq!((results, counters), apply_program(&options, &program, &patterns));
            }
        }
    }
}

#[test]
fn a_path_that_is_not_a_sand_device_is_refused() {
    for path in ["/dev/zero", "Cargo.toml", "no-such-device"] {
        let result = DeviceFactory::pci(path.as_ref(), sand_driver::Isa::best());
        assert!(matches!(result, Err(Error::DeviceFile { .. })), "{path}");
    }
}
