//! What calls allocate.

use allocation_counter::measure;
use sand_driver::{BoardOptions, Engine, Precision, Program};

use crate::nets::{NetGenerator, open_device};

#[test]
fn a_steady_state_allocates_nothing() {
    let mut generator = NetGenerator::new(1);
    for (kind, engine) in (0..7).flat_map(|kind| [(kind, Engine::Fast), (kind, Engine::Cycle)]) {
        for precision in [Precision::Default, Precision::Full] {
            let program = Program::compile(&generator.net(kind, [20, 12, 3]), &precision).unwrap();
            let mut device = open_device(&BoardOptions { engine, ..BoardOptions::default() }, &program);
            let patterns = generator.values(20 * 500, 1.0);
            let mut results = vec![0.0; 500 * program.outputs()];
            let mut calls = || {
                device.apply(&patterns[..20], &mut results[..program.outputs()]).unwrap();
                device.submit(&patterns).unwrap();
                while device.poll(&mut results).unwrap().is_none() {}
            };
            // The fast engine specialises a layer at its third command.
            assert!(measure(|| (0..4).for_each(|_| calls())).count_total > 0);
            assert_eq!(measure(|| (0..4).for_each(|_| calls())).count_total, 0, "kind {kind} on {engine}");
        }
    }
}

#[test]
fn memory_does_not_grow_with_the_patterns_beyond_their_results() {
    let mut generator = NetGenerator::new(2);
    let program = Program::compile(&generator.net(2, [64, 64, 10]), &Precision::Default).unwrap();
    let [few, many] = [1000, 10_000].map(|count| {
        let patterns = generator.values(64 * count, 1.0);
        let mut results = vec![0.0; 10 * count];
        let mut device = open_device(&BoardOptions::default(), &program);
        let blocking = measure(|| assert!(device.apply(&patterns, &mut results).is_ok())).bytes_max;
        assert!(measure(|| device.submit(&patterns).unwrap()).bytes_max < size_of_val(&results[..]) as u64);
        blocking
    });
    assert_eq!(few, many);
}
