//! Simulated speed-ups, compared with values that are known without simulation.

use sand_planner::{Machine, Network, SpeedupCurve, Topology, Wiring, plan};
use sand_train::backprop::Optimizer;
use sand_train::split::traffic::{Phase, Traffic, Way, Workload};

/// The experiment of Szu and others.
fn create_paper_workload(phase: Phase) -> Workload {
    Workload {
        sizes: vec![928, 4, 4],
        split: Way::Layer,
        phase,
        optimizer: Optimizer::Parker,
        rows: 1000,
        batch: 1,
        epochs: 1,
        folds: 10,
    }
}

fn simulate_curve(job: &Workload, wiring: &Wiring, machine: &Machine) -> SpeedupCurve {
    plan(&Traffic::new(job).unwrap(), &Network::new(wiring).unwrap(), machine).unwrap()
}

fn load_transputer() -> Machine {
    Machine::shipped("transputer").unwrap()
}

#[test]
fn the_papers_curves_rise_and_fall_with_training_above_inference() {
    let [training, inference] = [Phase::Train, Phase::Apply].map(|phase| {
        simulate_curve(&create_paper_workload(phase), &Wiring::new(Topology::Torus, 16), &load_transputer())
    });
    for curve in [&training, &inference] {
        let best = curve.best();
        let last = curve.points[15];
        assert!(best.speedup > 1.2 && best.nodes < 16 && last.speedup < 0.95 * best.speedup, "{curve:#?}");
    }
    assert!(training.best().speedup > inference.best().speedup);
}

#[test]
fn with_free_messages_folds_take_as_long_as_the_busiest_node() {
    let free = Machine { mcps: 1.0, latency_us: 0.0, megabytes_per_second: 1e12, ..Machine::default() };
    for phase in [Phase::Train, Phase::Apply] {
        let job = Workload { split: Way::Folds, ..create_paper_workload(phase) };
        let curve = simulate_curve(&job, &Wiring::new(Topology::Hypercube, 12), &free);
        for point in &curve.points {
            assert!((point.speedup - 10.0 / 10usize.div_ceil(point.nodes) as f64).abs() < 1e-6, "{point:?}");
        }
        assert_eq!((curve.best_nodes, curve.points[11].used_nodes), (10, 10));
    }
}

#[test]
fn data_parallel_inference_on_two_nodes_matches_the_analytic_time() {
    // A row is 90 * 10 products and 10 * 10 for the functions, so 1 ms. It is 360 bytes out and 40 back, so 0.4 ms.
    let machine = Machine { mcps: 1.0, latency_us: 2000.0, megabytes_per_second: 1.0, ..Machine::default() };
    let job = Workload {
        sizes: vec![90, 10],
        split: Way::Batch,
        rows: 200,
        batch: 200,
        ..create_paper_workload(Phase::Apply)
    };
    let points = simulate_curve(&job, &Wiring::new(Topology::Star, 2), &machine).points;
    let two_nodes = points[1];
    let to_milliseconds = |seconds: f64| (seconds * 1e6).round() / 1e3;
    assert_eq!([points[0].seconds, two_nodes.seconds].map(to_milliseconds), [200.0, 100.0 + 40.0 + 2.0 * 2.0]);
    assert_eq!(
        [two_nodes.times.shared_seconds, two_nodes.times.message_seconds, two_nodes.times.waiting_seconds]
            .map(to_milliseconds),
        [100.0, 2.0, 42.0]
    );
    assert_eq!(two_nodes.bytes, 40_000.0);
}

#[test]
fn failed_links_at_the_root_increase_the_time() {
    let job = create_paper_workload(Phase::Apply);
    let intact = Wiring::new(Topology::Torus, 16);
    let degraded = Wiring { failed_links: vec![[1, 2], [1, 4], [1, 5]], ..intact.clone() };
    let [intact, degraded] =
        [intact, degraded].map(|wiring| simulate_curve(&job, &wiring, &load_transputer()).points[3].seconds);
    assert!(degraded > 1.05 * intact, "{degraded} {intact}");
}

#[test]
fn node_counts_above_64_are_sampled_up_to_the_maximum() {
    let job = Workload { sizes: vec![64, 2000, 4], optimizer: Optimizer::Sgd, ..create_paper_workload(Phase::Train) };
    let points = simulate_curve(&job, &Wiring::new(Topology::Hypercube, 300), &load_transputer()).points;
    let nodes = Vec::from_iter(points[62..].iter().map(|point| point.used_nodes));
    assert_eq!(nodes, [63, 64, 80, 96, 112, 128, 160, 192, 224, 256, 300]);
}
