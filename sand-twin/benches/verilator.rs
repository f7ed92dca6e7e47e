//! The cycle engine beside Verilator running the twin: the same commands on four chips, in turn, best of several rounds.

use std::path::Path;
use std::time::Instant;

use board_sim::{Board, Engine, Isa};
use sand_driver::Precision;
use sand_jobs::vectors::{MemoryBlock, VectorStep};
use sand_net::Activation;
use sand_spec::{BoardConfig, Job, Memory};
use sand_twin::{Build, Nets, Twin, host};
use zerocopy::IntoBytes;

const ROUNDS: usize = 9;

/// Verilator's advice for speed, with this processor's instructions and whole-program optimisation.
const FASTEST: &[&str] = &[
    "-O3",
    "--x-assign",
    "fast",
    "--x-initial",
    "fast",
    "--noassert",
    "-CFLAGS",
    "-march=native -flto",
    "-LDFLAGS",
    "-O3 -march=native -flto",
    "-MAKEFLAGS",
    "OPT_FAST=-O3 OPT_GLOBAL=-O3",
];

trait Simulator {
    fn load(&mut self, block: &MemoryBlock);
    fn run(&mut self, job: &Job);
    fn activities(&mut self, address: u32, count: usize) -> Vec<i16>;
}

impl Simulator for Board {
    fn load(&mut self, block: &MemoryBlock) {
        host::upload(self, block.memory, block.address, block.words.as_bytes());
    }

    fn run(&mut self, job: &Job) {
        host::start_job(self, job);
        self.wait(u64::MAX);
    }

    fn activities(&mut self, address: u32, count: usize) -> Vec<i16> {
        self.memory(Memory::Activities)[address as usize..][..count].to_vec()
    }
}

impl Simulator for Twin {
    fn load(&mut self, block: &MemoryBlock) {
        Twin::load(self, block);
        // Its answer shows that the load is over, and so will not be timed.
        Twin::activities(self, 0, 1);
    }

    fn run(&mut self, job: &Job) {
        Twin::run(self, job);
        self.next_state(&mut [0; Twin::COUNTERS.len()]);
    }

    fn activities(&mut self, address: u32, count: usize) -> Vec<i16> {
        Twin::activities(self, address, count)
    }
}

/// Only the commands are timed. Their results must be those that were recorded.
fn measure_megahertz(simulator: &mut dyn Simulator, steps: &[VectorStep]) -> f64 {
    let mut cycles = 0;
    let mut seconds = 0.0;
    for step in steps {
        match step {
            VectorStep::Load(block) => simulator.load(block),
            VectorStep::Run(job, counters) => {
                let start = Instant::now();
                simulator.run(job);
                cycles += counters.cycles;
                seconds += start.elapsed().as_secs_f64();
            }
            VectorStep::Expect(block) => assert!(simulator.activities(block.address, block.words.len()) == block.words),
        }
    }
    cycles as f64 / seconds / 1e6
}

fn main() {
    let config = BoardConfig::default();
    let mut nets = Nets::new(1);
    let program = Build::plain(config, FASTEST).compile(Path::new(env!("CARGO_TARGET_TMPDIR")));
    let jobs = [
        ("MLP 16-16-4", nets.mlp(&[16, 16, 4], &Activation::Sigmoid), 1024),
        ("MLP 128-128-16", nets.mlp(&[128, 128, 16], &Activation::Sigmoid), 256),
        ("MLP 512-512-512", nets.mlp(&[512, 512, 512], &Activation::Sigmoid), 16),
        ("RBF 64-128-8", nets.rbf(64, 128, 8), 256),
        ("Kohonen 64-256", nets.kohonen(64, 256), 256),
    ];
    println!("{:16} {:>9}  cycle engine, and its lead", "MHz", "Verilator");
    for (name, net, patterns) in jobs {
        let steps = nets.record(&net, &Precision::Default, patterns, &config);
        let mut simulators: Vec<(Box<dyn Simulator>, f64)> = vec![(Box::new(Twin::start(&program)), 0.0)];
        simulators.extend(Isa::available().map(|isa| (Box::new(host::open(config, Engine::Cycle, isa)) as _, 0.0)));
        for _ in 0..ROUNDS {
            simulators
                .iter_mut()
                .for_each(|(simulator, best)| *best = best.max(measure_megahertz(&mut **simulator, &steps)));
        }
        let verilator = simulators[0].1;
        print!("{name:16} {verilator:9.1}");
        for (isa, (_, rate)) in Isa::available().zip(&simulators[1..]) {
            print!("  {isa} {rate:5.1} {:4.1}x", rate / verilator);
        }
        println!();
    }
}
