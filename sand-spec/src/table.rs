//! The lookup table: a cubic for each segment of its input.
//!
//! A coarse table has 32 equal segments over a 16-bit input, and 16-bit coefficients. A fine table has 64 segments
//! for each octave of a 31-bit input, and 31-bit coefficients.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::arithmetic::{round_shift, saturate_wide, saturate_word};

/// A coarse table's 16-bit output is shifted left by this.
pub const COARSE_OUTPUT_SHIFT: i32 = 14;
/// The bits of a coarse table's input that lie within a segment.
pub const COARSE_FRACTION_BITS: u32 = 11;
/// Each octave of a fine table has two to this power segments.
pub const FINE_OCTAVE_BITS: u32 = 6;
const OCTAVE_SEGMENTS: usize = 1 << FINE_OCTAVE_BITS;
/// Inputs below two to this power share the first "octave".
pub const FINE_LINEAR_BITS: u32 = 12;
const FINE_SEGMENTS_PER_SIGN: usize = (30 - FINE_LINEAR_BITS as usize + 1) * OCTAVE_SEGMENTS;

/// `c[0] + c[1] t + c[2] t² + c[3] t³` for `t` from -1 to 1: an entry of control memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Segment(pub [i32; 4]);

impl Segment {
    /// In a fine table, a segment where the function could not be fitted. Its output is zero, and each lookup is counted.
    pub const UNFITTED: Self = Self([i32::MIN, 0, 0, 0]);
}

/// Where an input falls in a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// The segment's index.
    pub index: usize,
    /// `t`, with 15 fraction bits.
    pub fraction: i16,
}

/// The two sizes of table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableKind {
    /// Small enough for registers.
    Coarse,
    /// For functions that a coarse table cannot fit.
    Fine,
}

impl TableKind {
    /// The number of segments.
    pub const fn segments(self) -> usize {
        match self {
            Self::Coarse => 1 << (16 - COARSE_FRACTION_BITS),
            Self::Fine => 2 * FINE_SEGMENTS_PER_SIGN,
        }
    }

    /// The table's input: `z` shifted right, rounded and saturated.
    #[inline(always)]
    pub fn input(self, z: i32, right: i32) -> i32 {
        self.saturate(round_shift(z, right))
    }

    /// Splits an input into its segment and the fraction within it.
    #[inline(always)]
    pub fn locate(self, input: i32) -> Position {
        match self {
            // The half step keeps `t` off -1, where a 16-bit product would overflow.
            Self::Coarse => Position {
                index: ((input >> COARSE_FRACTION_BITS) + 16) as usize,
                fraction: ((input << 5) ^ 0x8010) as i16,
            },
            Self::Fine => {
                let magnitude = (input ^ (input >> 31)) as u32;
                let octave = (u32::BITS - magnitude.leading_zeros()).saturating_sub(FINE_LINEAR_BITS);
                let fraction_bits = fine_fraction_bits(octave);
                let octave_index = (magnitude >> fraction_bits) as usize % OCTAVE_SEGMENTS;
                let side = usize::from(input < 0) * FINE_SEGMENTS_PER_SIGN;
                Position {
                    index: side + octave as usize * OCTAVE_SEGMENTS + octave_index,
                    fraction: ((magnitude << (32 - fraction_bits) >> 16) ^ 0x8000) as i16,
                }
            }
        }
    }

    /// The inputs at which a segment's `t` is -1 and would be 1.
    pub fn span(self, index: usize) -> (f64, f64) {
        match self {
            Self::Coarse => {
                let start = f64::from((index as i32 - 16) << COARSE_FRACTION_BITS) - 0.5;
                (start, start + f64::from(1 << COARSE_FRACTION_BITS))
            }
            Self::Fine => {
                let side_index = index % FINE_SEGMENTS_PER_SIGN;
                let octave = side_index / OCTAVE_SEGMENTS;
                let octave_index = side_index % OCTAVE_SEGMENTS;
                let width = f64::from(1 << fine_fraction_bits(octave as u32));
                let start = (octave_index + octave.min(1) * OCTAVE_SEGMENTS) as f64 * width;
                if index == side_index { (start, start + width) } else { (-1.0 - start, -1.0 - start - width) }
            }
        }
    }

    /// A segment's output by Horner's rule, or `None` where the table is unfitted.
    #[inline(always)]
    pub fn evaluate(self, segment: &Segment, fraction: i16) -> Option<i32> {
        let [c0, c1, c2, c3] = match self {
            Self::Coarse => segment.0.map(|coefficient| i32::from(coefficient as i16)),
            Self::Fine if segment.0[0] == Segment::UNFITTED.0[0] => return None,
            Self::Fine => segment.0,
        };
        let step = |value: i32, coefficient: i32| {
            self.saturate(((i64::from(value) * i64::from(fraction) + (1 << 14)) >> 15) + i64::from(coefficient))
        };
        let output = step(step(step(c3, c2), c1), c0);
        Some(if self == Self::Coarse { output << COARSE_OUTPUT_SHIFT } else { output })
    }

    #[inline(always)]
    fn saturate(self, value: i64) -> i32 {
        match self {
            Self::Coarse => saturate_word(value).into(),
            Self::Fine => saturate_wide(value),
        }
    }
}

#[inline(always)]
fn fine_fraction_bits(octave: u32) -> u32 {
    octave.max(1) - 1 + FINE_LINEAR_BITS - FINE_OCTAVE_BITS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_lies_in_the_span_of_its_segment_at_its_fraction() {
        let coarse = [-32768, -2049, -1, 0, 2047, 2048, 32767].map(|input| (TableKind::Coarse, input));
        let fine = [0, 63, 64, 4095, 4096, 8192, -1, -4097, 123_456_789, (1 << 30) - 1, 1 - (1 << 30)];
        for (kind, input) in coarse.into_iter().chain(fine.map(|input| (TableKind::Fine, input))) {
            let Position { index, fraction } = kind.locate(input);
            assert!(index < kind.segments());
            let (start, end) = kind.span(index);
            let t = (f64::from(input) - start) / (end - start) * 2.0 - 1.0;
            assert!((t - f64::from(fraction) / 32768.0).abs() < 1.0 / 32768.0, "{kind:?} {input}");
        }
    }

    #[test]
    fn a_segment_is_a_cubic() {
        let segment = Segment([1000, 800, -400, 160]);
        assert_eq!(TableKind::Fine.evaluate(&segment, 1 << 14), Some(1000 + 400 - 100 + 20));
        assert_eq!(TableKind::Coarse.evaluate(&segment, -1 << 14), Some((1000 - 400 - 100 - 20) << 14));
        assert_eq!(TableKind::Fine.evaluate(&Segment::UNFITTED, 0), None);
    }
}
