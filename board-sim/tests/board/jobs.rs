//! Random layers, with words from the ordinary to the extreme and noise in every unused word.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sand_spec::cut::{RowRecord, SLOPE_ONE};
use sand_spec::table::Segment;
use sand_spec::{Bus, Job, LINE_WORDS, LayerDescriptor, LayerFlags, Layout, Memory, row_lines};
use zerocopy::IntoBytes;

use crate::host::upload;

const RECORDS: u32 = 256;
const TABLE: u32 = 4096;

#[derive(Clone, Debug)]
pub struct Case {
    pub job: Job,
    /// The whole layer.
    pub layer: LayerDescriptor,
    /// The first unit of each part, and then the number of units.
    pub part_starts: Vec<u32>,
    pub weights: Vec<i16>,
    pub records: Vec<RowRecord>,
    pub segments: Vec<Segment>,
    pub activities: Vec<i16>,
}

fn choose_from<T: Copy>(rng: &mut ChaCha8Rng, choices: &[T]) -> T {
    *choices.choose(rng).unwrap()
}

/// A source of words: bounded so that 32-bit lanes hold the sums, of full range, or at the very ends of it.
fn create_word_source(rng: &mut ChaCha8Rng, inputs: usize) -> impl Fn(&mut ChaCha8Rng) -> i16 + use<> {
    let style = rng.random_range(0..10);
    let bound = (32767.0 / (inputs as f64).sqrt()) as i16;
    move |rng| match style {
        0 => i16::MIN,
        1 => choose_from(rng, &[i16::MIN, i16::MAX]),
        2 => rng.random(),
        3 => rng.random_range(-1..=1),
        4 => choose_from(rng, &[-bound, bound]).saturating_add(choose_from(rng, &[-bound, bound]) / 2),
        _ => rng.random_range(-bound..=bound),
    }
}

impl Case {
    pub fn random(seed: u64, inputs: usize, units: usize, patterns: usize) -> Self {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let layout = choose_from(rng, &[Layout::Rows, Layout::Interleaved]);
        let is_extreme = rng.random_ratio(1, 4);
        let mut layer = Self::random_layer(rng, inputs, units, is_extreme);
        if !layer.has(LayerFlags::WINNER) && rng.random_ratio(1, 3) {
            layer.flags |= LayerFlags::INPUT_ROWS.bits();
        }
        let input_layout = layer.input_layout(layout);
        layer.output = (input_layout.lines(inputs, patterns) * LINE_WORDS) as u32;

        let weight = create_word_source(rng, inputs);
        let row_words = row_lines(inputs) * LINE_WORDS;
        let weights =
            (0..units * row_words).map(|index| if index % row_words < inputs { weight(rng) } else { rng.random() });
        let weights = weights.collect();

        let lines = input_layout.lines(inputs, patterns) + layout.lines(layer.output_width(), patterns) + 1;
        let mut activities: Vec<i16> = (0..lines * LINE_WORDS).map(|_| rng.random()).collect();
        let draw_typical = create_word_source(rng, inputs);
        let max_exponent = choose_from(rng, &[0, 0, 0, 3, 20]);
        for pattern in 0..patterns {
            let exponent =
                if is_extreme && rng.random_ratio(1, 8) { rng.random() } else { rng.random_range(-2..=max_exponent) };
            activities[input_layout.exponent_offset(inputs, pattern)] = exponent;
            let is_outlier = rng.random_ratio(1, 40);
            let draw_outlier = create_word_source(rng, inputs);
            for input in 0..inputs {
                activities[input_layout.word_offset(inputs, pattern, input)] =
                    if is_outlier { draw_outlier(rng) } else { draw_typical(rng) };
            }
        }

        let min_shift = rng.random_range(14..30);
        let record = |rng: &mut ChaCha8Rng| match is_extreme {
            true => RowRecord {
                bias: rng.random::<i64>() >> rng.random_range(0..64),
                multiplier: rng.random(),
                shift: rng.random::<i16>() >> rng.random_range(0..16),
                reserved: rng.random(),
            },
            false => RowRecord {
                bias: rng.random_range(1 - (1 << 29)..1 << 29) >> (min_shift - 14),
                multiplier: choose_from(rng, &[0, 16384, 23456, 32767, 32767]),
                shift: min_shift + rng.random_range(0..3),
                reserved: 0,
            },
        };
        let records = (0..units).map(|_| record(rng)).collect();
        let segment = |rng: &mut ChaCha8Rng| match rng.random_range(0..10) {
            0 => Segment::UNFITTED,
            1 => Segment([(); 4].map(|()| choose_from(rng, &[i32::MAX, -i32::MAX, 32767, -32768]))),
            _ => Segment([(); 4].map(|()| rng.random::<i32>() >> rng.random_range(0..24))),
        };
        // The driver's coefficients have 31 bits, and only such tables are evaluated in vectors.
        let clamp_coefficients = |segment: Segment| match is_extreme || segment == Segment::UNFITTED {
            true => segment,
            false => Segment(segment.0.map(|value| value.clamp(-1 << 30, (1 << 30) - 1))),
        };
        let segments = layer.table_entries().map(|_| clamp_coefficients(segment(rng))).collect();

        let mut part_starts = vec![0, units as u32];
        part_starts.extend((0..choose_from(rng, &[0, 0, 0, 1, 2])).map(|_| rng.random_range(0..units as u32)));
        part_starts.sort_unstable();
        part_starts.dedup();
        let job = Job { first_layer: 0, layers: part_starts.len() as u32 - 1, patterns: patterns as u32, layout };
        Self { job, layer, part_starts, weights, records, segments, activities }
    }

    fn random_layer(rng: &mut ChaCha8Rng, inputs: usize, units: usize, is_extreme: bool) -> LayerDescriptor {
        let none = (0, 0);
        let relu = (0, SLOPE_ONE);
        let identity = (SLOPE_ONE, SLOPE_ONE);
        let leaky = (SLOPE_ONE / 99, SLOPE_ONE);
        let scaled = LayerFlags::FLOATING | LayerFlags::NORMALISE;
        let (mut flags, slopes) = choose_from(
            rng,
            &[
                (LayerFlags::COARSE_TABLE, none),
                (LayerFlags::COARSE_TABLE | LayerFlags::DISTANCE | LayerFlags::NORMALISE, none),
                (LayerFlags::COARSE_TABLE | scaled, relu),
                (LayerFlags::FINE_TABLE | LayerFlags::NORMALISE, (-SLOPE_ONE, SLOPE_ONE)),
                (LayerFlags::WINNER | LayerFlags::DISTANCE, none),
                (scaled, relu),
                (scaled, identity),
                (scaled, leaky),
                (LayerFlags::empty(), identity),
            ],
        );
        if !flags.contains(LayerFlags::WINNER) && rng.random_ratio(1, 3) {
            flags ^= choose_from(
                rng,
                &[LayerFlags::DISTANCE, LayerFlags::FLOATING, LayerFlags::NORMALISE, LayerFlags::TRUNCATE],
            );
        }
        let mut field = |typical_range: std::ops::Range<i16>| match is_extreme && rng.random_ratio(1, 3) {
            true => rng.random::<i16>() >> rng.random_range(0..16),
            false => rng.random_range(typical_range),
        };
        LayerDescriptor {
            flags: flags.bits(),
            norm_bits: field(28..40) as u16,
            inputs: inputs as u32,
            outputs: units as u32,
            units: units as u32,
            records: RECORDS,
            table: TABLE,
            headroom: field(-2..4),
            table_shift: field(-4..16),
            output_shift: field(12..20),
            base_exponent: field(-30..30),
            value_shift: field(0..2) as u16,
            negative_slope: slopes.0,
            positive_slope: slopes.1,
            ..LayerDescriptor::default()
        }
    }

    /// A case with one part, multiplying and adding, and every scale one.
    pub fn plain(inputs: usize, units: usize, patterns: usize) -> Self {
        let layout = Layout::Rows;
        let layer = LayerDescriptor {
            inputs: inputs as u32,
            outputs: units as u32,
            units: units as u32,
            records: RECORDS,
            output: (layout.lines(inputs, patterns) * LINE_WORDS) as u32,
            negative_slope: SLOPE_ONE,
            positive_slope: SLOPE_ONE,
            ..LayerDescriptor::default()
        };
        Self {
            job: Job { first_layer: 0, layers: 1, patterns: patterns as u32, layout },
            layer,
            part_starts: vec![0, units as u32],
            weights: vec![0; units * row_lines(inputs) * LINE_WORDS],
            records: vec![RowRecord { multiplier: 1, ..RowRecord::default() }; units],
            segments: Vec::new(),
            activities: vec![0; (layout.lines(inputs, patterns) + layout.lines(units, patterns)) * LINE_WORDS],
        }
    }

    pub fn parts(&self) -> Vec<LayerDescriptor> {
        let row_words = (row_lines(self.layer.inputs as usize) * LINE_WORDS) as u32;
        let part = |ends: &[u32]| LayerDescriptor {
            first_unit: ends[0],
            units: ends[1] - ends[0],
            weights: self.layer.weights + ends[0] * row_words,
            records: self.layer.records + 8 * ends[0],
            ..self.layer
        };
        self.part_starts.windows(2).map(part).collect()
    }

    pub fn upload(&self, bus: &mut impl Bus) {
        upload(bus, Memory::Weights, 0, self.weights.as_bytes());
        upload(bus, Memory::Activities, 0, self.activities.as_bytes());
        upload(bus, Memory::Control, 0, self.parts().as_bytes());
        upload(bus, Memory::Control, RECORDS, self.records.as_bytes());
        upload(bus, Memory::Control, TABLE, self.segments.as_bytes());
    }
}
