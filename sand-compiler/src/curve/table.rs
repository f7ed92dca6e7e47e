//! A fitted lookup table, and its evaluation on the host.

use libm::ldexp;
use sand_spec::arithmetic::WIDE_MAX;
use sand_spec::table::{COARSE_OUTPUT_SHIFT, Segment, TableKind};

#[derive(Clone, Debug)]
pub(crate) struct Table {
    pub kind: TableKind,
    pub segments: Vec<Segment>,
    /// One step of the table's input, as a power of two.
    pub input_exponent: i32,
    /// One step of its output, as a power of two.
    pub output_exponent: i32,
}

impl Table {
    /// The value at `z` without the board's rounding, or NaN in an unfitted segment.
    pub fn evaluate(&self, z: f64) -> f64 {
        let (max_input, output_shift) = match self.kind {
            TableKind::Coarse => (f64::from(i16::MAX), COARSE_OUTPUT_SHIFT),
            TableKind::Fine => (f64::from(WIDE_MAX), 0),
        };
        let input = ldexp(z, -self.input_exponent).clamp(-max_input, max_input);
        let index = self.kind.locate(input.floor() as i32).index;
        if self.segments[index] == Segment::UNFITTED {
            return f64::NAN;
        }
        let (start, end) = self.kind.span(index);
        let t = (input - start) / (end - start) * 2.0 - 1.0;
        let cubic = self.segments[index].0.iter().rfold(0.0, |sum, &coefficient| sum * t + f64::from(coefficient));
        ldexp(cubic, self.output_exponent + output_shift)
    }

    /// The argument at the inner end of each segment that `filter` accepts.
    pub fn list_segment_starts(&self, filter: impl Fn(&Segment) -> bool) -> impl Iterator<Item = f64> {
        let indices = (0..self.segments.len()).filter(move |&index| filter(&self.segments[index]));
        indices.map(|index| ldexp(self.kind.span(index).0, self.input_exponent))
    }
}
