//! Parses a plain decimal of known length, eight digits at a time and without branching on its digits or sign.
//!
//! A result is always the correctly rounded one. Anything unusual is rejected, and left to the general parser.

use wide::{i16x8, u8x16};

/// The most digits after the point.
const MAX_DECIMALS: usize = 24;
const BYTES: u64 = 0x0101_0101_0101_0101;
/// The powers of ten that fit.
const POWERS: [u64; 20] = {
    let mut table = [1; 20];
    let mut k = 1;
    while k < table.len() {
        table[k] = 10 * table[k - 1];
        k += 1;
    }
    table
};
/// The 32 bytes from `n` on are a mask that keeps the last `n` of 32 bytes.
static KEEP_LAST: [[u8; 32]; 2] = [[0; 32], [0xff; 32]];
const FRACTION_SCALES: [f64; 8] = [1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1.0];

/// For each `k`, `10^-k` as a truncated 64-bit mantissa, and the power of two by which that is too large.
const NEGATIVE_POWERS: [(u64, i32); 38] = {
    let mut table = [(0, 0); 38];
    let mut k = 0;
    while k < table.len() {
        let divisor = 10u128.pow(k as u32);
        let mut quotient = (1 / divisor) as u64;
        let mut remainder = 1 % divisor;
        let mut shift = 0;
        while quotient >> 63 == 0 {
            quotient = 2 * quotient + (2 * remainder / divisor) as u64;
            remainder = 2 * remainder % divisor;
            shift += 1;
        }
        table[k] = (quotient, shift);
        k += 1;
    }
    table
};

/// The value of `text[start..end]`, whose decimal mark is `mark`. The bytes around it are loaded too, so a cell near
/// either end is rejected.
#[inline(always)]
pub(super) fn parse(text: &[u8], start: usize, end: usize, mark: u8) -> Option<f64> {
    let mark = u64::from(mark ^ b'0');
    let head: &[u8; 9] = text[start..].first_chunk()?;
    let sign = usize::from(head[0] == b'-');
    // Eight characters, the first in the lowest byte, with each digit turned into its value.
    let word = u64::from_le_bytes(*head[sign..].first_chunk()?) ^ (BYTES * u64::from(b'0'));
    let magnitude = match (end - start).wrapping_sub(sign) {
        length @ 1..=8 => parse_short(word, length, mark)?,
        9.. if cfg!(target_endian = "little") => parse_long(word, &text[..end], start + sign, mark)?,
        _ => return None,
    };
    Some(f64::from_bits(magnitude.to_bits() | (sign as u64) << 63))
}

/// The top bit of the first byte that is no digit, and perhaps of later ones, is set.
#[inline(always)]
fn mark_non_digits(word: u64) -> u64 {
    (word.wrapping_add(BYTES * (0x80 - 10)) | word) & (BYTES * 0x80)
}

/// The value of eight digits: pairs are combined, then fours, then the two halves.
#[inline(always)]
fn combine_digits(digits: u64) -> u64 {
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    fours.wrapping_mul(10_000 << 32 | 1) >> 32
}

#[inline(always)]
fn parse_short(word: u64, length: usize, mark: u64) -> Option<f64> {
    let cell = word << (64 - 8 * length);
    let point = mark_non_digits(cell) >> 7;
    if point == 0 {
        return Some(f64::from(combine_digits(cell) as u32));
    }
    if point & (point - 1) != 0 || cell & (point * 0xff) != point * mark || length == 1 {
        return None;
    }
    let integer_part = cell & (point - 1);
    let fraction = cell & !(point - 1) & !(point * 0xff);
    // Both operands are exact, so the one division rounds correctly.
    Some(
        f64::from(combine_digits(integer_part << 8 | fraction) as u32)
            / FRACTION_SCALES[point.trailing_zeros() as usize / 8 % 8],
    )
}

/// Parses the end of `text` from `start`, where `word` was loaded.
#[inline(always)]
fn parse_long(word: u64, text: &[u8], start: usize, mark: u64) -> Option<f64> {
    let (integer_part, integer_digit_count) = if word & 0xff00 == mark << 8 && word & 0xff < 10 {
        (word & 0xff, 1)
    } else {
        let count = mark_non_digits(word).trailing_zeros() / 8;
        let has_point = (1..8).contains(&count) && (word >> (8 * count)) & 0xff == mark;
        has_point.then(|| (combine_digits(word << (64 - 8 * count)), count as usize))?
    };
    let (text, exponent) = match *text {
        [ref mantissa_text @ .., b'e' | b'E', sign, tens, units] => {
            // The two signs stand on either side of the comma in ASCII.
            let sign = isize::from(b',') - isize::from(sign);
            let is_valid = (sign * sign == 1) & tens.is_ascii_digit() & units.is_ascii_digit();
            (mantissa_text, is_valid.then(|| sign * isize::from(10 * (tens - b'0') + (units - b'0')))?)
        }
        _ => (text, 0),
    };
    let decimals = text.len().checked_sub(start + integer_digit_count + 1).filter(|&count| count <= MAX_DECIMALS)?;
    let integer_part = match POWERS.get(decimals) {
        Some(&power) => integer_part.checked_mul(power)?,
        None => (integer_part == 0).then_some(0)?,
    };
    let mantissa = integer_part.checked_add(parse_last_digits(text.last_chunk()?, decimals)?)?;
    divide_by_power_of_ten(mantissa, decimals.checked_add_signed(-exponent)?)
}

/// The value of the last `count` bytes, which must be digits. It is [`combine_digits`] on three words at once.
#[inline(always)]
fn parse_last_digits(bytes: &[u8; 32], count: usize) -> Option<u64> {
    let bytes = bytes.as_chunks().0;
    let masks = KEEP_LAST.as_flattened()[count..][..32].as_chunks().0;
    let half = |half: usize| (u8x16::new(bytes[half]) ^ u8x16::splat(b'0')) & u8x16::new(masks[half]);
    let first = half(0);
    let second = half(1);
    if first.max(second).saturating_add(u8x16::splat(0x80 - 10)).any() {
        return None;
    }
    let fours = |digits: u8x16| {
        let digits: i16x8 = bytemuck::cast(digits);
        ((digits * i16x8::splat(10 << 8 | 1)) >> 8u32).dot(i16x8::new([100, 1, 100, 1, 100, 1, 100, 1]))
    };
    let fours = i16x8::from_i32x8_saturate(bytemuck::cast([fours(first), fours(second)]));
    let eights = fours.dot(i16x8::new([10_000, 1, 10_000, 1, 10_000, 1, 10_000, 1]));
    let [_, high, middle, low] = eights.to_array().map(|eight| u64::from(eight as u32));
    high.checked_mul(POWERS[16])?.checked_add(middle * POWERS[8] + low)
}

/// Eisel and Lemire's method, with a 64-bit power.
#[inline(always)]
fn divide_by_power_of_ten(mantissa: u64, power: usize) -> Option<f64> {
    if mantissa == 0 {
        return Some(0.0);
    }
    let &(reciprocal, shift) = NEGATIVE_POWERS.get(power)?;
    let zeros = mantissa.leading_zeros();
    // The exact product is less than two above this one, which has 62 or 63 bits.
    let product = ((u128::from(mantissa << zeros) * u128::from(reciprocal)) >> 65) as i64;
    // Rounding is monotonic, so if both ends of the interval round alike, so does all between them.
    let low = product as f64;
    let high = product.checked_add(2)? as f64;
    let scale = f64::from_bits(((1023 + 65 - shift - zeros as i32) as u64) << 52);
    (low == high).then_some(low * scale)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::parse;

    /// Also checks that a comma in place of each point gives the same.
    fn parse_fast(text: &str) -> Option<u64> {
        let padding = "7".repeat(32);
        let [with_point, with_comma] = [".", ","].map(|mark| {
            let line = format!("{padding};{};{padding}", text.replace('.', mark));
            parse(line.as_bytes(), 33, 33 + text.len(), mark.as_bytes()[0]).map(f64::to_bits)
        });
        assert_eq!(with_point, with_comma, "{text}");
        with_point
    }

    fn parse_with_std(text: &str) -> Option<u64> {
        text.parse().ok().map(f64::to_bits)
    }

    #[test]
    fn common_notations_take_the_fast_path() {
        for text in
            ["0", "-0", "12345678", "-.5", "5.", "-3.1416", "0.000123456789012345678", "-1.250000000000000001e-03"]
        {
            assert_eq!(parse_fast(text), parse_with_std(text), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 50_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
        })]

        #[test]
        fn any_result_has_the_standard_librarys_bits(
            text in r"-?[0-9]{0,9}\.?0{0,4}[0-9]{0,22}([eE][+-][0-3][0-9])?|[-+.0-9e/: é]{0,10}"
        ) {
            prop_assert!(parse_fast(&text).is_none() || parse_fast(&text) == parse_with_std(&text));
        }

        #[test]
        fn decimals_close_to_a_tie_round_correctly(mantissa in 1u64 << 52..1 << 53, perturbation in 0u128..3) {
            // Halfway between two doubles from 1 to 2, cut to 18 decimals.
            let digits = ((u128::from(2 * mantissa + 1) * 10u128.pow(18)) >> 53) + perturbation - 1;
            let text = format!("1.{}", &digits.to_string()[1..]);
            prop_assert!(parse_fast(&text).is_none() || parse_fast(&text) == parse_with_std(&text));
        }
    }
}
