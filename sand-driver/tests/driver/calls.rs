//! The order of calls, and wrong ones.

use sand_driver::{BoardConfig, BoardOptions, Boards, Device, Engine, Error, Precision, Program, Results};

use crate::nets::{NetGenerator, apply_program, open_device};

fn program(sizes: [usize; 3]) -> Program {
    Program::compile(&NetGenerator::new(1).net(0, sizes), &Precision::Default).unwrap()
}

#[test]
fn each_wrong_call_names_its_cause_and_leaves_the_net_usable() {
    let options =
        BoardOptions { config: BoardConfig { weight_words: 256, ..BoardConfig::default() }, ..Default::default() };
    let mut device = Device::emulated(&options).unwrap();
    let mut results = [0.0; 200];
    let patterns = NetGenerator::new(2).values(300, 1.0);
    assert!(matches!(device.apply(&patterns, &mut results), Err(Error::NoNet)));
    device.load(&program([3, 5, 2])).unwrap();

    let mut non_finite = patterns.clone();
    non_finite[298] = f32::NEG_INFINITY;
    let failures = [
        (device.poll(&mut results).err(), "apply the net first"),
        (device.apply(&patterns[1..], &mut results).err(), "299 values"),
        (device.apply(&patterns, &mut results[1..]).err(), "has 199 values; expected 200"),
        (device.apply(&non_finite, &mut results).err(), "input 1 of pattern 99"),
        (device.apply(&[0i16; 3], &mut results[..2]).err(), "static formats"),
        (device.apply(&patterns[..3], Results::Winners(&mut [0], None)).err(), "only a Kohonen map"),
        (device.load(&program([2000, 1, 1])).err(), "layer 1 does not fit the board: it needs 2016 words of weight"),
        (device.submit(&patterns).and(device.submit(&non_finite)).err(), "-inf"),
        (device.poll(&mut results).err(), "apply the net first"),
        (Boards::emulated(&options, 0).err(), "from 1 to 256"),
    ];
    for (error, cause) in failures {
        let message = error.expect(cause).to_string();
        assert!(message.contains(cause), "{message}");
    }
    device.apply(&patterns, &mut results).unwrap();
    assert_eq!(results[..], apply_program(&options, &program([3, 5, 2]), &patterns).0);
}

#[test]
fn polling_advances_the_cycle_engine_and_a_saved_device_continues_identically() {
    let options = BoardOptions { engine: Engine::Cycle, ..BoardOptions::default() };
    let program = program([100, 100, 4]);
    let patterns = NetGenerator::new(2).values(100 * 64, 1.0);
    let (expected, counters) = apply_program(&options, &program, &patterns);
    let mut device = open_device(&options, &program);
    let mut results = vec![0.0; expected.len()];
    device.submit(&patterns[..500]).unwrap();
    device.submit(&patterns).unwrap();
    assert_eq!((device.poll(&mut results).unwrap(), device.finished()), (None, None));
    for mut device in [device.try_clone().unwrap(), device] {
        let busy_polls =
            std::iter::repeat_with(|| device.poll(&mut results).unwrap()).take_while(Option::is_none).count();
        assert!(busy_polls > 1);
        assert_eq!((device.finished(), &results), (Some(counters), &expected));
    }
}
