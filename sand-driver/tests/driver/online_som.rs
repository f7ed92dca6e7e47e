//! A map whose centres move, against a search in floats.

use sand_driver::training::OnlineSomDevice;
use sand_driver::{BoardConfig, BoardOptions, Device, Isa};

use crate::nets::NetGenerator;

const INPUTS: usize = 37;
const NODES: usize = 40;

/// Every search's winner and the bits of its distance, while a few nodes at a time jump by up to `size`.
fn run_searches(options: &BoardOptions, size: f32) -> Vec<(u32, u32)> {
    let mut generator = NetGenerator::new(5);
    let mut map = OnlineSomDevice::new(Device::emulated(options).unwrap(), 0.0);
    let mut centres = generator.values(NODES * INPUTS, 1.0);
    map.load(&centres, INPUTS).unwrap();
    let search = |step: usize| {
        let moved = step % 33..step % 33 + 1 + step % 7;
        let values = generator.values(moved.len() * INPUTS, size);
        centres[moved.start * INPUTS..moved.end * INPUTS].copy_from_slice(&values);
        map.update_nodes(&centres, moved.clone()).unwrap();

        let near = if step.is_multiple_of(2) { moved.end - 1 } else { step * 7 % NODES };
        let centre = &centres[near * INPUTS..][..INPUTS];
        let noise = generator.values(INPUTS, 0.1);
        let pattern: Vec<f32> = centre.iter().zip(&noise).map(|(centre, noise)| centre + noise).collect();
        let mut winner = [0];
        let mut distance = [0.0];
        map.search(&pattern, &mut winner, &mut distance).unwrap();
        let expected = noise.iter().map(|value| value * value).sum::<f32>().sqrt();
        assert!(winner[0] as usize == near && (distance[0] - expected).abs() < 1e-3 * size, "step {step}");
        (winner[0], distance[0].to_bits())
    };
    (0..60).map(search).collect()
}

#[test]
fn searches_follow_the_centres_within_the_scale_and_beyond_it() {
    for size in [1.0, 30.0] {
        let expected_searches = run_searches(&BoardOptions::default(), size);
        for isa in Isa::available() {
            assert_eq!(run_searches(&BoardOptions { isa, ..BoardOptions::default() }, size), expected_searches);
        }
        let config = BoardConfig { chips: 1, weight_words: 1024, ..BoardConfig::default() };
        assert_eq!(
            run_searches(&BoardOptions { config, ..BoardOptions::default() }, size),
            expected_searches,
            "in several stages"
        );
    }
}
