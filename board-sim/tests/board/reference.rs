//! The data sheet's arithmetic in 128-bit integers. It shares no arithmetic with the product.

use sand_spec::{LayerFlags, Layout};

use crate::jobs::Case;

const LIMIT_31: i128 = (1 << 30) - 1;

/// `floor(value * 2^power)`. Beyond 2⁶⁴ nothing that follows can tell the difference.
fn scale_floor(value: i128, power: i128) -> i128 {
    if power >= 0 { value * (1 << power.min(64)) } else { value.div_euclid(1 << (-power).min(100)) }
}

fn scale_rounded(value: i128, power: i128) -> i128 {
    (scale_floor(value, power + 1) + 1).div_euclid(2)
}

/// The smallest `n` with `value < 2^n`.
fn count_bits(value: i128) -> i128 {
    (0..).find(|&n| value < 1 << n).unwrap()
}

/// The activity memory that a case must leave, and its counts.
#[derive(Debug, Default)]
pub struct Outcome {
    pub activities: Vec<i16>,
    pub saturations: u64,
    pub unfitted: u64,
}

/// The address of a pattern's exponent (`None`) or of one of its words.
fn get_address(layout: Layout, width: usize, pattern: usize, word: Option<usize>) -> usize {
    match layout {
        Layout::Rows => pattern * (32 + width.next_multiple_of(32)) + word.map_or(0, |word| 32 + word),
        Layout::Interleaved => {
            let lane = pattern / 16 * 32 * (1 + width.div_ceil(2)) + 2 * (pattern % 16);
            lane + word.map_or(0, |word| 32 * (1 + word / 2) + word % 2)
        }
    }
}

pub fn run(case: &Case) -> Outcome {
    let mut outcome = Outcome { activities: case.activities.clone(), ..Outcome::default() };
    let layer = &case.layer;
    let layout = case.job.layout;
    let inputs = case.layer.inputs as usize;
    let input_layout = if layer.has(LayerFlags::INPUT_ROWS) { Layout::Rows } else { layout };
    for pattern in 0..case.job.patterns as usize {
        let read = |word| i128::from(case.activities[get_address(input_layout, inputs, pattern, word)]);
        let (exponent, x): (i128, Vec<i128>) = (read(None), (0..inputs).map(|input| read(Some(input))).collect());
        let sums = compute_sums(case, &x, exponent, &mut outcome);
        let (exponent, words) = if layer.has(LayerFlags::WINNER) {
            let nearest = *sums.iter().min().unwrap();
            let unit = sums.iter().position(|&sum| sum == nearest).unwrap() as i128;
            (exponent, vec![unit, unit >> 16, nearest, nearest >> 16, nearest >> 32])
        } else {
            compute_outputs(case, &sums, exponent, &mut outcome)
        };
        let out = &mut outcome.activities[layer.output as usize..];
        out[get_address(layout, words.len(), pattern, None)] = exponent as i16;
        for (index, &word) in words.iter().enumerate() {
            out[get_address(layout, words.len(), pattern, Some(index))] = word as i16;
        }
    }
    outcome
}

fn compute_sums(case: &Case, x: &[i128], exponent: i128, outcome: &mut Outcome) -> Vec<i128> {
    let term = |(&x, &weight): (&i128, &i16)| match case.layer.has(LayerFlags::DISTANCE) {
        true => (x - scale_rounded(weight.into(), -exponent.clamp(0, 16))).pow(2),
        false => x * i128::from(weight),
    };
    let mut pass = |(x, weights): (&[i128], &[i16])| {
        let sum: i128 = x.iter().zip(weights).map(term).sum();
        outcome.saturations += u64::from(sum >= (1 << 39) - 1);
        sum.clamp(-(1 << 39), (1 << 39) - 1)
    };
    let rows = case.weights.chunks(x.len().next_multiple_of(32));
    rows.map(|row| x.chunks(512).zip(row.chunks(512)).map(&mut pass).sum()).collect()
}

fn compute_outputs(case: &Case, sums: &[i128], exponent: i128, outcome: &mut Outcome) -> (i128, Vec<i128>) {
    let layer = &case.layer;
    let power = if layer.has(LayerFlags::DISTANCE) { 2 * exponent } else { exponent };
    let lift = if layer.has(LayerFlags::FLOATING) { (power + i128::from(layer.headroom)).max(0) } else { 0 };
    let mut values = Vec::new();
    for (sum, row) in sums.iter().zip(&case.records) {
        let scaled = scale_floor(sum * i128::from(row.multiplier), power - lift - i128::from(row.shift));
        let exact = scaled.clamp(i64::MIN.into(), i64::MAX.into()) + scale_floor(row.bias.into(), -lift);
        let z = exact.clamp(-LIMIT_31, LIMIT_31);
        let slope = i128::from(if z < 0 { layer.negative_slope } else { layer.positive_slope });
        outcome.saturations += u64::from(z != exact && slope != 0);
        let looked_up = look_up_table(case, scale_rounded(z, lift - i128::from(layer.table_shift)));
        outcome.unfitted += u64::from(looked_up.is_none());
        let from_table = scale_floor(looked_up.unwrap_or(0), -lift - i128::from(layer.value_shift));
        values.push(scale_floor(z * slope, -30) + from_table);
    }

    let normalises = layer.has(LayerFlags::NORMALISE);
    let right = if normalises {
        compute_output_shift(&values, layer.norm_bits.into())
    } else {
        i128::from(layer.output_shift) - lift
    };
    let mut word = |exact: i128, counts: bool| {
        outcome.saturations += u64::from(counts && i16::try_from(exact).is_err());
        exact.clamp(-32768, 32767)
    };
    let round = if layer.has(LayerFlags::TRUNCATE) { scale_floor } else { scale_rounded };
    let words = values.iter().map(|&value| word(round(value, -right), !normalises)).collect();
    let exponent = i128::from(layer.base_exponent) + lift + right;
    (word(exponent, exponent > 0), words)
}

fn compute_output_shift(values: &[i128], norm_bits: i128) -> i128 {
    let peak = count_bits(values.iter().map(|value| value.abs()).max().unwrap());
    let energy: i128 = values.iter().map(|value| (value.abs() / 65536 + 1).pow(2)).sum();
    let mut square = 2 * peak + count_bits(values.len() as i128 - 1);
    if energy < (1 << 31) - 1 {
        square = square.min(count_bits(energy + energy / 64) + 32);
    }
    (0..).find(|right| peak - right <= 15 && square - 2 * right <= norm_bits).unwrap()
}

fn look_up_table(case: &Case, input: i128) -> Option<i128> {
    let cubic = |coefficients: [i128; 4], t: i128, minimum: i128, maximum: i128| {
        let step = |value, coefficient: i128| (scale_rounded(value * t, -15) + coefficient).clamp(minimum, maximum);
        coefficients.into_iter().rev().reduce(step).unwrap()
    };
    if case.layer.has(LayerFlags::COARSE_TABLE) {
        let from_start = input.clamp(-32768, 32767) + 32768;
        let coefficients = case.segments[from_start as usize / 2048].0.map(|c| (c as i16).into());
        return Some(cubic(coefficients, from_start % 2048 * 32 + 16 - 32768, -32768, 32767) * 16384);
    }
    if !case.layer.has(LayerFlags::FINE_TABLE) {
        return Some(0);
    }
    let input = input.clamp(-LIMIT_31, LIMIT_31);
    let (side, magnitude) = if input < 0 { (1216, -1 - input) } else { (0, input) };
    let octave = (count_bits(magnitude) - 12).max(0);
    let (start, width) = if octave == 0 { (0, 64) } else { (2048 << octave, 32 << octave) };
    let coefficients = case.segments[(side + 64 * octave + (magnitude - start) / width) as usize].0;
    let t = magnitude % width * 65536 / width - 32768;
    (coefficients[0] != i32::MIN).then(|| cubic(coefficients.map(i128::from), t, -LIMIT_31, LIMIT_31))
}
