//! Floats in to floats out, for each kind of net on both engines. An element is a connection, so criterion's
//! Melem/s are MCPS.

#![allow(missing_docs, reason = "criterion's macros make public functions")]

#[allow(dead_code, reason = "only the nets are needed here")]
#[path = "../tests/driver/nets.rs"]
mod nets;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use sand_driver::{BoardOptions, Boards, Engine, Precision, Program};

/// The patterns that boards on threads share.
const LARGE: usize = 100_000;

fn apply(criterion: &mut Criterion) {
    let default_device = BoardOptions::from_environment().expect("the environment names a board");
    let nets = [
        ("sigmoid 21-32-3", 0, [21, 32, 3]),
        ("relu 784-128-10", 2, [784, 128, 10]),
        ("sigmoid 512-512-512", 0, [512, 512, 512]),
        ("rbf 64-200-10", 4, [64, 200, 10]),
        ("kohonen 64-400", 5, [64, 400, 0]),
    ];
    let mut generator = nets::NetGenerator::new(0);
    for (name, kind, sizes) in nets {
        let net = generator.net(kind, sizes);
        let program = Program::compile(&net, &Precision::Default).expect("the net compiles");
        let mut group = criterion.benchmark_group(name);
        for (engine, count) in [(Engine::Fast, 1), (Engine::Fast, 64), (Engine::Fast, 4096), (Engine::Cycle, 64)] {
            let mut device = nets::open_device(&BoardOptions { engine, ..default_device }, &program);
            let patterns = generator.values(count * net.inputs(), 1.0);
            let mut results = vec![0.0; count * net.outputs()];
            group.throughput(Throughput::Elements((count * net.connections()) as u64));
            group.bench_function(format!("{engine} x {count}"), |bencher| {
                bencher.iter(|| device.apply(&patterns, &mut results).expect("the call works"));
            });
        }
        let patterns = generator.values(LARGE * net.inputs(), 1.0);
        let mut results = vec![0.0; LARGE * net.outputs()];
        group.throughput(Throughput::Elements((LARGE * net.connections()) as u64));
        for count in [1, 2] {
            let mut boards = Boards::emulated(&default_device, count).expect("the boards open");
            boards.load(&program).expect("the net fits");
            group.bench_function(format!("{count} boards x {LARGE}"), |bencher| {
                bencher.iter(|| boards.apply(&patterns, &mut results).expect("the call works"));
            });
        }
    }
}

criterion_group!(benches, apply);
criterion_main!(benches);
