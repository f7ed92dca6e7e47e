//! Networks, their routing tables, and the messages on them.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sand_planner::{BufferPolicy, Machine, Message, Network, PlanError, Topology, Wiring, simulate_delivery};

/// Each byte takes one second on a link, and the latency is ten seconds.
fn create_slow_machine() -> Machine {
    Machine { mcps: 1.0, latency_us: 10e6, megabytes_per_second: 1e-6, ..Machine::default() }
}

fn build_torus(failed_nodes: &[usize], failed_links: &[[usize; 2]]) -> Result<Network, PlanError> {
    let failed_nodes = failed_nodes.to_vec();
    let failed_links = failed_links.to_vec();
    Network::new(&Wiring { failed_nodes, failed_links, ..Wiring::new(Topology::Torus, 16) })
}

fn list_node_pairs(network: &Network) -> impl Iterator<Item = (usize, usize)> {
    network
        .usable_nodes()
        .iter()
        .flat_map(|&source| network.usable_nodes().iter().map(move |&destination| (source, destination)))
}

#[test]
fn routes_are_shortest_and_at_most_four_hops_among_sixteen_nodes() {
    let ring_distance = |a: usize, b: usize| a.abs_diff(b).min(4 - a.abs_diff(b));
    let [torus, cube, star] = [Topology::Torus, Topology::Hypercube, Topology::Star]
        .map(|topology| Network::new(&Wiring::new(topology, 16)).unwrap());
    for (source, destination) in list_node_pairs(&torus) {
        assert_eq!(
            torus.trace_route(source, destination).len(),
            ring_distance(source / 4, destination / 4) + ring_distance(source % 4, destination % 4)
        );
        assert_eq!(cube.trace_route(source, destination).len(), (source ^ destination).count_ones() as usize);
        assert_eq!(star.trace_route(source, destination).len(), if source == destination { 0 } else { 2 });
    }
    assert_eq!(
        list_node_pairs(&torus).map(|(source, destination)| torus.trace_route(source, destination).len()).max(),
        Some(4)
    );
}

#[test]
fn routes_avoid_a_failed_link_and_a_failed_node() {
    let network = build_torus(&[6], &[[2, 1]]).unwrap();
    assert_eq!((network.usable_nodes().len(), network.trace_route(0, 1).len()), (15, 3));
    for (source, destination) in list_node_pairs(&network) {
        let route = [vec![source], network.trace_route(source, destination)].concat();
        assert!(route.ends_with(&[destination]) && !route.contains(&5), "{route:?}");
        assert!(route.windows(2).all(|hop| hop != [0, 1] && hop != [1, 0]), "{route:?}");
    }
}

#[test]
fn an_invalid_or_partitioned_network_is_rejected_with_the_cause() {
    let with_grid = |topology, grid| Network::new(&Wiring { grid: Some(grid), ..Wiring::new(topology, 16) });
    let cases = [
        (build_torus(&[2, 5, 7, 10], &[]), "partitioned: node 1 has no route to node 6"),
        (build_torus(&[], &[[1, 2], [1, 4], [1, 5], [1, 13]]), "no route to node 2, 3, 4, 5, 6, 7, 8, 9 and others"),
        (build_torus(&[1], &[]), "node 1 gathers"),
        (build_torus(&[17], &[]), "no node 17"),
        (build_torus(&[], &[[0, 1]]), "no node 0"),
        (build_torus(&[], &[[1, 6]]), "1 and 6 are not neighbours"),
        (with_grid(Topology::Torus, [3, 5]), "3x5 torus is invalid"),
        (with_grid(Topology::Torus, [usize::MAX, 2]), "is invalid"),
        (with_grid(Topology::Hypercube, [4, 4]), "only a torus"),
        (Network::new(&Wiring::new(Topology::Star, 0)), "from 1 to 8192 nodes, not 0"),
    ];
    for (outcome, cause) in cases {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_torus_stores_and_forwards_and_a_link_takes_one_message_at_a_time() {
    let simulate_arrivals = |topology, messages: &[(usize, usize)]| {
        let messages = Vec::from_iter(messages.iter().map(|&(source, destination)| Message {
            time: 0.0,
            source,
            destination,
            byte_count: 100,
        }));
        let times = simulate_delivery(
            &Network::new(&Wiring::new(topology, 16)).unwrap(),
            &create_slow_machine(),
            BufferPolicy::ByHopCount,
            &messages,
        );
        Vec::from_iter(times.unwrap().into_iter().map(f64::round))
    };
    assert_eq!(simulate_arrivals(Topology::Torus, &[(0, 10)]), [4.0 * 100.0 + 3.0 * 10.0]);
    assert_eq!(simulate_arrivals(Topology::Torus, &[(0, 1), (0, 1), (1, 0), (0, 4)]), [100.0, 200.0, 100.0, 100.0]);
    assert_eq!(simulate_arrivals(Topology::Hypercube, &[(0, 15)]), [100.0]);
    assert_eq!(simulate_arrivals(Topology::Star, &[(1, 0), (2, 0), (3, 4)]), [100.0, 200.0, 100.0]);
}

#[test]
fn a_ring_that_deadlocks_with_shared_buffers_does_not_with_a_class_for_each_hop() {
    let ring = Network::new(&Wiring { grid: Some([1, 9]), ..Wiring::new(Topology::Torus, 9) }).unwrap();
    let messages = Vec::from_iter((0..90).map(|index| Message {
        time: 0.0,
        source: index % 9,
        destination: (index + 4) % 9,
        byte_count: 1,
    }));
    assert!(matches!(
        simulate_delivery(&ring, &create_slow_machine(), BufferPolicy::Shared, &messages),
        Err(PlanError::Deadlock { .. })
    ));
    assert!(
        simulate_delivery(&ring, &create_slow_machine(), BufferPolicy::ByHopCount, &messages)
            .unwrap()
            .iter()
            .all(|&time| time >= 34.0)
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_message_arrives_and_none_sooner_than_its_route_allows(
        topology in prop::sample::select(vec![Topology::Torus, Topology::Hypercube, Topology::Star]),
        node_count in 6..40usize,
        failed in prop::collection::vec(any::<usize>(), 0..4),
        fails_link in any::<bool>(),
        traffic in prop::collection::vec((any::<usize>(), any::<usize>(), 0..50usize, 0..20u8), 1..600),
    ) {
        let failed_nodes = Vec::from_iter(failed.iter().map(|node| 2 + node % (node_count - 1)));
        let failed_links = Vec::from_iter((fails_link && topology != Topology::Star).then_some([1, 2]));
        let network = Network::new(&Wiring { failed_nodes, failed_links, ..Wiring::new(topology, node_count) });
        prop_assume!(!network.as_ref().is_err_and(|error| error.to_string().contains("is partitioned")));
        let network = network.unwrap();
        let select_node = |seed: usize| network.usable_nodes()[seed % network.usable_nodes().len()];
        let to_message = |&(source, destination, byte_count, time): &(usize, usize, usize, u8)| {
            Message { time: f64::from(time) + 1.0, source: select_node(source), destination: select_node(destination), byte_count }
        };
        let messages = Vec::from_iter(traffic.iter().map(to_message));
        for (message, time) in messages.iter().zip(simulate_delivery(&network, &create_slow_machine(), BufferPolicy::ByHopCount, &messages).unwrap()) {
            let hop_count = network.trace_route(message.source, message.destination).len();
            let crossings = if topology == Topology::Torus { hop_count } else { hop_count.min(1) };
            prop_assert!(time + 1e-6 >= message.time + (crossings * message.byte_count) as f64);
        }
    }
}
