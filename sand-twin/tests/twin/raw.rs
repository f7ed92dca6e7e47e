//! Raw descriptors with extreme words, as recorded steps.

use board_sim::{Engine, Isa};
use rand::Rng;
use sand_jobs::vectors::{Recorder, VectorStep};
use sand_spec::{BoardConfig, Job};
use sand_twin::host;

use crate::jobs::Case;

/// Every tenth is wide enough for several passes.
pub fn random_cases(rng: &mut impl Rng, count: usize) -> Vec<Case> {
    let case = |index| {
        let [inputs, units, patterns] = if index % 10 == 9 { [1100, 18, 7] } else { [30, 40, 24] };
        let [inputs, units, patterns] = [inputs, units, patterns].map(|maximum| rng.random_range(1..=maximum));
        Case::random(rng.random(), inputs, units, patterns)
    };
    (0..count).map(case).collect()
}

/// One after another with no reset between, so that each meets what the last one left in the registers.
pub fn record(config: &BoardConfig, cases: &[Case]) -> Vec<VectorStep> {
    let mut bus = Recorder::new(host::open(*config, Engine::Fast, Isa::best()));
    for (index, case) in cases.iter().enumerate() {
        case.upload(&mut bus);
        let parts = (0..case.job.layers).map(|first_layer| Job { first_layer, layers: 1, ..case.job });
        for job in if index % 2 == 1 { parts.collect() } else { vec![case.job] } {
            host::start_job(&mut bus, &job);
        }
        assert_eq!(host::take_fault(&mut bus), None);
    }
    bus.steps
}
