//! Commands of several layers, where the fast engine bounds a layer's input by the layer that wrote it.

use board_sim::{Engine, Isa};
use proptest::prelude::*;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_spec::cut::{RowRecord, SLOPE_ONE};
use sand_spec::registers::{COMMAND, Command};
use sand_spec::table::Segment;
use sand_spec::{BoardConfig, Job, LINE_WORDS, LayerDescriptor, LayerFlags, Layout, Memory, row_lines};
use zerocopy::IntoBytes;

use crate::engines::{RUN_COUNT, create_seeded_config};
use crate::host::{open, start_job, upload};

/// The words of each of the two activity buffers, and of each layer's weights.
const BUFFER_WORDS: u32 = 1 << 13;
const RECORDS_ADDRESS: u32 = 1024;
const TABLE_ADDRESS: u32 = 512;

/// Layer `index` of a chain, with weights whose norms lie on both sides of what 32-bit lanes can hold.
fn create_layer(rng: &mut ChaCha8Rng, index: u32, inputs: u32, units: u32) -> (LayerDescriptor, Vec<i16>) {
    let has_table = rng.random_ratio(1, 3);
    let flags = if has_table { LayerFlags::COARSE_TABLE } else { LayerFlags::FLOATING | LayerFlags::NORMALISE };
    let layer = LayerDescriptor {
        flags: flags.bits(),
        norm_bits: rng.random_range(29..35),
        inputs,
        outputs: units,
        units,
        weights: index * BUFFER_WORDS,
        records: RECORDS_ADDRESS,
        table: TABLE_ADDRESS,
        input: index % 2 * BUFFER_WORDS,
        output: (index + 1) % 2 * BUFFER_WORDS,
        table_shift: 12,
        output_shift: rng.random_range(14..18),
        base_exponent: -16,
        positive_slope: if has_table { 0 } else { SLOPE_ONE },
        ..LayerDescriptor::default()
    };
    // Equal weights meet the bound on a sum when the inputs are alike, as those after a ramp or a flat table are.
    let weight = (rng.random_range(20_000.0..120_000.0) / f64::from(inputs).sqrt()) as i16;
    (layer, vec![weight; units as usize * row_lines(inputs as usize) * LINE_WORDS])
}

proptest! {
    #![proptest_config(create_seeded_config(200))]

    #[test]
    fn repeated_chains_give_the_words_and_counters_of_the_cycle_engine(
        seed: u64, widths in prop::collection::vec(1..70u32, 3..5), patterns in 1..40u32, is_interleaved: bool,
    ) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (layers, weights): (Vec<_>, Vec<_>) =
            (0..).zip(widths.windows(2)).map(|(index, pair)| create_layer(rng, index, pair[0], pair[1])).unzip();
        let layout = if is_interleaved { Layout::Interleaved } else { Layout::Rows };
        let job = Job { first_layer: 0, layers: layers.len() as u32, patterns, layout };
        let record = RowRecord { multiplier: 30_000, shift: 18, bias: 1 << 20, reserved: 0 };
        let segments: Vec<Segment> = (0..32).map(|_| Segment([rng.random_range(28_000..32_000), 500, 0, 0])).collect();
        let mut activities: Vec<i16> = (0..2 * BUFFER_WORDS).map(|_| rng.random_range(0..5000)).collect();
        for pattern in 0..patterns as usize {
            activities[layout.exponent_offset(widths[0] as usize, pattern)] = rng.random_range(-3..=0);
        }

        let mut expected = None;
        let fast_engines = Isa::available().map(|isa| (Engine::Fast, isa, RUN_COUNT));
        for (engine, isa, run_count) in [(Engine::Cycle, Isa::best(), 1)].into_iter().chain(fast_engines) {
            let mut board = open(BoardConfig::default(), engine, isa);
            upload(&mut board, Memory::Control, 0, layers.as_bytes());
            upload(&mut board, Memory::Control, TABLE_ADDRESS, segments.as_bytes());
            upload(&mut board, Memory::Control, RECORDS_ADDRESS, [record; 70].as_bytes());
            for (layer, weights) in layers.iter().zip(&weights) {
                upload(&mut board, Memory::Weights, layer.weights, weights.as_bytes());
            }
            for run in 0..run_count {
                upload(&mut board, Memory::Activities, 0, activities.as_bytes());
                board.write(COMMAND, Command::CLEAR_COUNTERS.bits());
                start_job(&mut board, &job);
                board.wait(u64::MAX);
                let actual = (board.memory(Memory::Activities)[..activities.len()].to_vec(), board.counters());
                prop_assert!(actual.1.cycles > 0);
                prop_assert!(*expected.get_or_insert_with(|| actual.clone()) == actual, "{isa}, run {run}");
            }
        }
    }
}
