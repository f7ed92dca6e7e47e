//! The operations that kernels are written in.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;

#[cfg(target_arch = "aarch64")]
pub(crate) use neon::Neon;
pub(crate) use portable::Portable;
use sand_spec::{LINE_WORDS, Line};
use zerocopy::IntoBytes;
#[cfg(target_arch = "x86_64")]
pub(crate) use {avx2::Avx2, avx512::Avx512};

use crate::Task;

/// The 32-bit lanes of a vector.
pub const LANES: usize = 16;
/// Adding this to a float below 2²² leaves its nearest integer in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;

/// Four rows of 32 words, in the forms that [`Simd::look_up`] reads.
#[derive(Clone, Debug, Default)]
pub struct Table {
    rows: [Line; 4],
    /// For each row, its words' low bytes and their high bytes, for instruction sets that shuffle only bytes.
    bytes: [[[u8; LINE_WORDS]; 2]; 4],
}

impl Table {
    pub(crate) fn set(&mut self, index: usize, words: [i16; 4]) {
        for (row, word) in words.into_iter().enumerate() {
            self.rows[row].0[index] = word;
            [self.bytes[row][0][index], self.bytes[row][1][index]] = word.to_le_bytes();
        }
    }
}

/// An instruction set. A value of such a type exists only on a processor that has it.
///
/// A vector is 512 bits on every set, so float sums have the same order everywhere. It is seen as sixteen 32-bit
/// integers, thirty-two words (`_words`) or sixteen floats (`_f32`).
#[allow(missing_docs, reason = "the plain operations are what their names say, lane by lane; integers wrap")]
pub trait Simd: Copy {
    type Vector: Copy;
    /// The units whose sums a product loop keeps in registers,
    const TILE_UNITS: usize;
    /// and the blocks of patterns.
    const TILE_BLOCKS: usize;
    /// Whether a vector is several registers, so that work on its low half costs half.
    const IS_SPLIT: bool;
    /// The units in a tile whose cut and function run while its sums are in registers: 2, 4 or 8.
    const FUSED_TILE_UNITS: usize;
    /// Whether trading a multiplication for two additions of words is faster.
    const USES_WINOGRAD: bool;

    /// Runs `task` as a function of its own, compiled for this instruction set.
    fn run<T: Task>(self, task: T) -> T::Output;

    fn load(self, line: &Line) -> Self::Vector;
    fn store(self, vector: Self::Vector, line: &mut Line);
    fn vector(self, lanes: [i32; LANES]) -> Self::Vector;
    fn lanes(self, vector: Self::Vector) -> [i32; LANES];
    fn splat(self, value: i32) -> Self::Vector;
    /// Up to sixteen floats, and then zeros.
    #[inline(always)]
    fn load_f32(self, values: &[f32]) -> Self::Vector {
        let mut floats = [0.0; LANES];
        let count = values.len().min(LANES);
        floats[..count].copy_from_slice(&values[..count]);
        self.vector(zerocopy::transmute!(floats))
    }
    /// The floats from `start` in the lanes where `mask` is all ones, and zero in the others.
    ///
    /// # Safety
    ///
    /// The lanes where `mask` is not zero must be readable.
    #[inline(always)]
    unsafe fn load_masked_f32(self, start: *const f32, mask: Self::Vector) -> Self::Vector {
        let mut lanes = self.lanes(mask);
        for (index, lane) in lanes.iter_mut().enumerate() {
            if *lane != 0 {
                // SAFETY: the caller vouches for this lane.
                *lane = unsafe { start.add(index).read() }.to_bits() as i32;
            }
        }
        self.vector(lanes)
    }
    /// Stores the first `values.len()` lanes, or all.
    #[inline(always)]
    fn store_f32(self, vector: Self::Vector, values: &mut [f32]) {
        let floats: [f32; LANES] = zerocopy::transmute!(self.lanes(vector));
        let count = values.len().min(LANES);
        values[..count].copy_from_slice(&floats[..count]);
    }

    /// Hints that the floats at `address` will be read. The address need not be valid.
    fn prefetch(self, address: *const f32);

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn or(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn min(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn min_unsigned(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn abs(self, a: Self::Vector) -> Self::Vector;
    /// Shifts by unsigned counts; 32 or more leaves the sign.
    fn shift_right(self, a: Self::Vector, counts: Self::Vector) -> Self::Vector;
    /// Shifts by unsigned counts; 32 or more leaves zero.
    fn shift_left(self, a: Self::Vector, counts: Self::Vector) -> Self::Vector;
    /// `then` where `a < b`, else `otherwise`.
    fn if_less(self, a: Self::Vector, b: Self::Vector, then: Self::Vector, otherwise: Self::Vector) -> Self::Vector;

    /// Whether `a < b` in any lane.
    fn any_less(self, a: Self::Vector, b: Self::Vector) -> bool;

    /// Adds to each lane the products of its two pairs of words.
    fn dot(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Adds to each non-negative lane the squares of its two words, saturating.
    fn add_squares(self, sum: Self::Vector, a: Self::Vector) -> Self::Vector;
    /// `a * b >> 16`, unsigned.
    fn mul_high_words(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `a * b >> 15`, rounded. They may not both be -2¹⁵.
    fn mul_round_words(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Saturating.
    fn add_words(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn add_words_wrapping(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn min_words(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn max_words(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The low bits of `a * b`.
    fn mul_words(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Saturates to words: those of `a`, then those of `b`.
    fn pack(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Saturates to words: each lane holds that of `a` and then that of `b`.
    fn pack_pairs(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Each lane holds the high word of `a`'s lane and then that of `b`'s.
    fn pair_high_words(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// The reverse of [`pack`](Self::pack).
    fn widen(self, words: Self::Vector) -> [Self::Vector; 2];
    /// Each row's entries at the top five bits of `words`.
    fn look_up(self, table: &Table, words: Self::Vector) -> [Self::Vector; 4];

    fn add_f32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub_f32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul_f32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn div_f32(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sqrt_f32(self, a: Self::Vector) -> Self::Vector;
    /// `a * b + c`, rounded once.
    fn fma_f32(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// The nearest words, ties to even, to the floats of `a` and then of `b`, times a power of two. They must fit.
    #[inline(always)]
    fn round_to_words(self, [a, b]: [Self::Vector; 2], power_of_two: Self::Vector) -> Self::Vector {
        self.pack(self.round_f32(self.mul_f32(a, power_of_two)), self.round_f32(self.mul_f32(b, power_of_two)))
    }
    /// The nearest integers, ties to even, of floats below 2²².
    fn round_f32(self, a: Self::Vector) -> Self::Vector;
    fn to_f32(self, a: Self::Vector) -> Self::Vector;

    /// Within each 128 bits, interleaves the lanes of the low halves, and those of the high halves.
    fn zip_lanes(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];
    /// The same with pairs of lanes.
    fn zip_pairs(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];
    /// The even 128-bit quarters of `a` and then of `b`; and the odd ones.
    fn unzip_quarters(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    /// Exchanges lanes `i` and `i ^ DISTANCE`, for a `DISTANCE` of 1, 2, 4 or 8.
    fn exchange_lanes<const DISTANCE: usize>(self, a: Self::Vector) -> Self::Vector;

    /// For a vector whose high eight lanes are zero or unused. With [`IS_SPLIT`](Self::IS_SPLIT) they become a
    /// constant zero, so that the compiler drops the work on them.
    #[inline(always)]
    fn keep_low_half(self, a: Self::Vector) -> Self::Vector {
        a
    }

    /// [`keep_low_half`](Self::keep_low_half) if `condition`, which should be a constant.
    #[inline(always)]
    fn keep_low_half_if(self, condition: bool, a: Self::Vector) -> Self::Vector {
        if condition { self.keep_low_half(a) } else { a }
    }

    #[inline(always)]
    fn splat_f32(self, value: f32) -> Self::Vector {
        self.splat(value.to_bits() as i32)
    }

    #[inline(always)]
    fn splat_words(self, word: i16) -> Self::Vector {
        self.splat(i32::from(word as u16).wrapping_mul(0x1_0001))
    }

    /// The bits of `a` where `mask` is set, and those of `b` elsewhere.
    #[inline(always)]
    fn select(self, mask: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector {
        self.xor(b, self.and(mask, self.xor(a, b)))
    }

    /// Whether every lane is from `min` to `max`.
    #[inline(always)]
    fn all_within(self, a: Self::Vector, min: i32, max: i32) -> bool {
        !(self.any_less(a, self.splat(min)) | self.any_less(self.splat(max), a))
    }

    /// Each lane's low word and its high word.
    #[inline(always)]
    fn unpair(self, words: Self::Vector) -> [Self::Vector; 2] {
        let half = self.splat(16);
        [self.shift_right(self.shift_left(words, half), half), self.shift_right(words, half)]
    }

    /// A mask of the first `count` words, for `count` up to 32.
    #[inline(always)]
    fn first_words(self, count: usize) -> Self::Vector {
        const EDGE: &[i32; 2 * LANES] = &zerocopy::transmute!([[-1i32; LANES], [0; LANES]]);
        let words: &[i16; 2 * LINE_WORDS] = zerocopy::transmute_ref!(EDGE);
        let mask: [i16; LINE_WORDS] = *words[LINE_WORDS - count..].first_chunk().expect("count is at max 32");
        self.vector(zerocopy::transmute!(mask))
    }
}

/// The parts of [`Simd`] that only reinterpret bits.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! reinterpreting_methods {
    () => {
        #[inline(always)]
        fn load(self, line: &Line) -> Self::Vector {
            zerocopy::transmute!(*line)
        }

        #[inline(always)]
        fn store(self, vector: Self::Vector, line: &mut Line) {
            *line = zerocopy::transmute!(vector);
        }

        #[inline(always)]
        fn vector(self, lanes: [i32; LANES]) -> Self::Vector {
            zerocopy::transmute!(lanes)
        }

        #[inline(always)]
        fn lanes(self, vector: Self::Vector) -> [i32; LANES] {
            zerocopy::transmute!(vector)
        }
    };
}
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(crate) use reinterpreting_methods;

/// Floats as whole lines, padded with zeros to an even number of lines.
pub(crate) fn float_lines(values: &[f32]) -> Vec<Line> {
    let mut lines = vec![Line::default(); 2 * sand_spec::row_lines(values.len())];
    lines.as_mut_bytes()[..size_of_val(values)].copy_from_slice(values.as_bytes());
    lines
}

/// One of the floats in [`float_lines`].
pub(crate) fn get_float(lines: &[Line], index: usize) -> f64 {
    f32::from_bits(Line::lanes(lines)[index] as u32).into()
}

/// The layout for a kernel that takes `L` patterns at a time.
pub(crate) const fn layout_of<const L: usize>() -> sand_spec::Layout {
    if L < LANES { sand_spec::Layout::Rows } else { sand_spec::Layout::Interleaved }
}

/// Lets a closure be marked `#[inline(always)]`, which stable Rust allows only on an argument. A closure that is not
/// inlined is compiled without the instruction set.
#[inline(always)]
pub(crate) fn inlined<F>(closure: F) -> F {
    closure
}
