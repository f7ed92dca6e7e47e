//! The vector loops: they measure patterns, and round them to words.

use sand_spec::{LINE_WORDS, Line};

use super::{Quantiser, WORD_SQUARE_BITS};
use crate::shuffle::{FloatSum, Fold, Max, transpose_fours, transpose_quarters};
use crate::simd::{LANES, Simd, inlined};

/// Added to a float's bits, this raises it by 1.5 to 3%: a margin for the words' rounding.
const ROUNDING_MARGIN: i32 = 1 << 18;

/// The least `e` at which `square / 4^e` is below `2^bits`.
#[inline(always)]
fn compute_exponents<S: Simd>(simd: S, squares: S::Vector, bits: i32) -> S::Vector {
    let biased = simd.shift_right(simd.add(squares, simd.splat(ROUNDING_MARGIN)), simd.splat(23));
    simd.shift_right(simd.add(biased, simd.splat(2 - 127 - bits)), simd.splat(1))
}

/// The floats `2^-exponent`.
#[inline(always)]
pub(super) fn compute_factors<S: Simd>(simd: S, exponents: S::Vector) -> S::Vector {
    simd.sub(simd.splat_f32(1.0), simd.shift_left(exponents, simd.splat(23)))
}

/// Each lane's sum of squares and its largest square, for `R` patterns.
pub(super) struct Squares<S: Simd, const R: usize> {
    sums: [S::Vector; R],
    peaks: [S::Vector; R],
}

/// Reads patterns, and applies the quantiser's offsets and scales if `AFFINE`. With `PEAK`, each pattern's largest
/// square is searched for. A pattern's last line has at most `TAIL` inputs, and more than `TAIL - 16`.
///
/// Methods that take patterns as pointers need each to be valid for the quantiser's number of inputs.
pub(super) struct Reader<'a, S: Simd, const AFFINE: bool, const PEAK: bool, const TAIL: usize> {
    quantiser: &'a Quantiser,
    /// The index of a pattern's last line of words.
    last_line: usize,
    /// The lanes in use in a pattern's last vector of floats.
    tail_mask: S::Vector,
}

impl<'a, S: Simd, const AFFINE: bool, const PEAK: bool, const TAIL: usize> Reader<'a, S, AFFINE, PEAK, TAIL> {
    #[inline(always)]
    pub fn new(simd: S, quantiser: &'a Quantiser) -> Self {
        let last_input = quantiser.input_count - 1;
        Self { quantiser, last_line: last_input / LINE_WORDS, tail_mask: simd.load(&quantiser.tail_mask) }
    }

    /// The scaled inputs of one line of words, with zeros past the last input. `line` is the last line if `IS_LAST`,
    /// and otherwise an earlier one.
    #[inline(always)]
    unsafe fn load_line<const IS_LAST: bool>(&self, simd: S, pattern: *const f32, line: usize) -> [S::Vector; 2] {
        let vector_count = if IS_LAST { TAIL / LANES } else { 2 };
        let mut values = [simd.splat(0); 2];
        for vector in 0..vector_count {
            // SAFETY: the vector is within the pattern, or its mask is; `columns` covers every line.
            unsafe {
                let start = pattern.add(line * LINE_WORDS + vector * LANES);
                values[vector] = match IS_LAST && vector + 1 == vector_count {
                    true => simd.load_masked_f32(start, self.tail_mask),
                    false => simd.load_f32(std::slice::from_raw_parts(start, LANES)),
                };
                if AFFINE {
                    let [offsets, scales] = self.quantiser.columns.get_unchecked(2 * line + vector);
                    values[vector] = simd.mul_f32(simd.sub_f32(values[vector], simd.load(offsets)), simd.load(scales));
                }
            }
        }
        values
    }

    /// Measures `R` patterns. `visit(pattern, line, values)` sees each line's scaled inputs, and `before_line(line)` is
    /// called before each line.
    #[inline(always)]
    pub unsafe fn measure<const R: usize>(
        &self,
        simd: S,
        patterns: [*const f32; R],
        before_line: impl Fn(usize),
        mut visit: impl FnMut(usize, usize, [S::Vector; 2]),
    ) -> Squares<S, R> {
        let mut squares = Squares { sums: [simd.splat(0); R], peaks: [simd.splat(0); R] };
        let mut add_line = inlined(
            #[inline(always)]
            |row: usize, line: usize, values: [S::Vector; 2], vector_count: usize| {
                for &value in &values[..vector_count] {
                    squares.sums[row] = simd.fma_f32(value, value, squares.sums[row]);
                    // Floats that are not negative are ordered as their bits are.
                    squares.peaks[row] = simd.max(squares.peaks[row], simd.mul_f32(value, value));
                }
                visit(row, line, values);
            },
        );
        for line in 0..self.last_line {
            before_line(line);
            for row in 0..R {
                // SAFETY: the caller vouches for the pattern, and this is not its last line.
                add_line(row, line, unsafe { self.load_line::<false>(simd, patterns[row], line) }, 2);
            }
        }
        before_line(self.last_line);
        for row in 0..R {
            // SAFETY: the caller vouches for the pattern.
            let values = unsafe { self.load_line::<true>(simd, patterns[row], self.last_line) };
            add_line(row, self.last_line, values, TAIL / LANES);
        }
        squares
    }

    /// Whether a word's range can limit the exponent before the bound on the norm does.
    #[inline(always)]
    fn needs_peaks(&self) -> bool {
        self.quantiser.norm_bits > WORD_SQUARE_BITS
    }

    /// The exponents for squared norms `sums`. `get_peaks` returns bounds on the largest squares.
    #[inline(always)]
    fn choose_exponents(&self, simd: S, sums: S::Vector, get_peaks: impl Fn() -> S::Vector) -> S::Vector {
        let Quantiser { norm_bits, min_exponent, .. } = *self.quantiser;
        let exponents = simd.max(compute_exponents(simd, sums, norm_bits), simd.splat(min_exponent));
        if self.needs_peaks() {
            simd.max(exponents, compute_exponents(simd, get_peaks(), WORD_SQUARE_BITS))
        } else {
            exponents
        }
    }

    /// One pattern's squared norm and its exponent, in every lane.
    #[inline(always)]
    pub fn fold_one(&self, simd: S, squares: Squares<S, 1>) -> [S::Vector; 2] {
        // No square exceeds its lane's sum, which is near enough while the norm's bound is the tighter one.
        let peaks = if PEAK { squares.peaks[0] } else { squares.sums[0] };
        let sums = FloatSum::one(simd, squares.sums[0]);
        let get_peaks = inlined(
            #[inline(always)]
            || Max::one(simd, peaks),
        );
        [sums, self.choose_exponents(simd, sums, get_peaks)]
    }

    /// Four patterns' sums and bounds on their largest squares, as [`Fold::four`] leaves them.
    #[inline(always)]
    pub fn fold_four(&self, simd: S, squares: Squares<S, 4>) -> [S::Vector; 2] {
        let sums = FloatSum::four(simd, squares.sums);
        let peaks = if PEAK { squares.peaks } else { squares.sums };
        [sums, if self.needs_peaks() { Max::four(simd, peaks) } else { sums }]
    }

    /// From four results of [`fold_four`](Self::fold_four), each pattern's squared norm and its exponent.
    #[inline(always)]
    pub fn fold_sixteen(&self, simd: S, [a, b, c, d]: &[[S::Vector; 2]; 4]) -> [S::Vector; 2] {
        let sums = FloatSum::fours(simd, [a[0], b[0], c[0], d[0]]);
        let get_peaks = inlined(
            #[inline(always)]
            || Max::fours(simd, [a[1], b[1], c[1], d[1]]),
        );
        [sums, self.choose_exponents(simd, sums, get_peaks)]
    }

    /// Writes one pattern's words into `lines`, with its factor in every lane of `factor`.
    #[inline(always)]
    pub unsafe fn write_row(&self, simd: S, pattern: *const f32, factor: S::Vector, lines: &mut [Line]) {
        let (last, others) = lines[..=self.last_line].split_last_mut().expect("a pattern has a line");
        // SAFETY: the caller vouches for the pattern.
        unsafe {
            for (index, line) in others.iter_mut().enumerate() {
                simd.store(simd.round_to_words(self.load_line::<false>(simd, pattern, index), factor), line);
            }
            simd.store(simd.round_to_words(self.load_line::<true>(simd, pattern, self.last_line), factor), last);
        }
    }

    /// Interleaves the words of sixteen patterns into `lines`. `get_patterns(group)` returns each four of them, and
    /// `before_line(group, line)` is called before each 32 of their inputs.
    #[inline(always)]
    pub unsafe fn write_block(
        &self,
        simd: S,
        get_patterns: impl Fn(usize) -> [*const f32; 4],
        factors: &[i32; LANES],
        before_line: impl Fn(usize, usize),
        lines: &mut [Line],
    ) {
        // Quarter `q` of vector `c` of the result is pair `4q + c` of the group's four patterns.
        macro_rules! transpose_group {
            ($is_last:literal, $group:expr, $line:expr) => {{
                before_line($group, $line);
                let patterns = get_patterns($group);
                let mut words = [simd.splat(0); 4];
                for row in 0..4 {
                    // SAFETY: the caller vouches for the patterns.
                    let values = unsafe { self.load_line::<$is_last>(simd, patterns[row], $line) };
                    words[row] = simd.round_to_words(values, simd.splat(factors[4 * $group + row]));
                }
                transpose_fours(simd, words)
            }};
        }
        macro_rules! write_line {
            ($is_last:literal, $line:expr, $output:expr, $pair_count:expr) => {
                if const { S::IS_SPLIT } {
                    // Sixteen vectors would not fit the registers, so the stores move the quarters.
                    for group in 0..4 {
                        let columns = transpose_group!($is_last, group, $line);
                        store_quarters::<S, 0>(simd, columns, group, $output);
                        store_quarters::<S, 1>(simd, columns, group, $output);
                        if $pair_count == LANES {
                            store_quarters::<S, 2>(simd, columns, group, $output);
                            store_quarters::<S, 3>(simd, columns, group, $output);
                        }
                    }
                } else {
                    let groups = [
                        transpose_group!($is_last, 0, $line),
                        transpose_group!($is_last, 1, $line),
                        transpose_group!($is_last, 2, $line),
                        transpose_group!($is_last, 3, $line),
                    ];
                    let pairs = transpose_quarters(simd, groups);
                    for pair in 0..$pair_count {
                        let Some(line) = $output.get_mut(pair) else { break };
                        simd.store(pairs[pair], line);
                    }
                }
            };
        }
        let (whole, tail) = lines.split_at_mut(self.last_line * LANES);
        for (line, output) in whole.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            write_line!(false, line, output, LANES);
        }
        write_line!(true, self.last_line, tail, TAIL / 2);
    }
}

/// Stores quarter `QUARTER` of each of the four `columns` as quarter `group` of `lines[4 * QUARTER + column]`, if that
/// line exists.
#[inline(always)]
fn store_quarters<S: Simd, const QUARTER: usize>(simd: S, columns: [S::Vector; 4], group: usize, lines: &mut [Line]) {
    let quarters: &mut [[[i32; 4]; 4]] = zerocopy::transmute_mut!(lines);
    for column in 0..4 {
        if let Some(line) = quarters.get_mut(4 * QUARTER + column) {
            let source: [[i32; 4]; 4] = zerocopy::transmute!(simd.lanes(columns[column]));
            line[group] = source[QUARTER];
        }
    }
}
