//! NEON on AArch64: a vector is four registers.

use std::arch::aarch64::*;

use sand_spec::Line;
use zerocopy::transmute;

use super::{LANES, Simd, Table, reinterpreting_methods};
use crate::Task;

type Vector = [int32x4_t; 4];

/// NEON is part of every AArch64 target that this module is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Neon;

/// Methods that see each register of their arguments as a `$view`, do the same to each, and touch no memory.
macro_rules! by_registers {
    ($view:ty: $($name:ident($($argument:ident),*) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Vector),*) -> Vector {
            let mut result = self.splat(0);
            for register in 0..4 {
                $(let $argument: $view = transmute!($argument[register]);)*
                // SAFETY: the target has NEON.
                let value = unsafe { $body };
                result[register] = transmute!(value);
            }
            result
        }
    )*};
}

/// The words of two registers of lanes, saturated.
#[inline(always)]
fn saturate_to_words(low: int32x4_t, high: int32x4_t) -> int32x4_t {
    // SAFETY: the target has NEON.
    unsafe { vreinterpretq_s32_s16(vqmovn_high_s32(vqmovn_s32(low), high)) }
}

/// The low words of two registers' lanes, and their high words.
#[inline(always)]
fn split_words(first: int32x4_t, second: int32x4_t) -> [int16x8_t; 2] {
    // SAFETY: the target has NEON.
    unsafe {
        let (first, second) = (vreinterpretq_s16_s32(first), vreinterpretq_s16_s32(second));
        [vuzp1q_s16(first, second), vuzp2q_s16(first, second)]
    }
}

impl Neon {
    by_registers! { int32x4_t:
        zip_low_lanes(a, b) = vzip1q_s32(a, b);
        zip_high_lanes(a, b) = vzip2q_s32(a, b);
        exchange_neighbours(a) = vrev64q_s32(a);
        exchange_pairs(a) = vextq_s32::<2>(a, a);
    }

    by_registers! { int64x2_t:
        zip_low_pairs(a, b) = vzip1q_s64(a, b);
        zip_high_pairs(a, b) = vzip2q_s64(a, b);
    }
}

impl Simd for Neon {
    type Vector = Vector;
    const TILE_UNITS: usize = 5;
    const TILE_BLOCKS: usize = 1;
    const IS_SPLIT: bool = true;
    const FUSED_TILE_UNITS: usize = 4;
    const USES_WINOGRAD: bool = false;

    #[inline(never)]
    fn run<T: Task>(self, task: T) -> T::Output {
        task.run(self)
    }

    reinterpreting_methods!();

    #[inline(always)]
    fn splat(self, value: i32) -> Vector {
        // SAFETY: the target has NEON.
        unsafe { [vdupq_n_s32(value); 4] }
    }

    #[inline(always)]
    fn prefetch(self, address: *const f32) {
        // SAFETY: a prefetch never faults, and changes no register or memory.
        unsafe { std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) }
    }

    /// The words are separated first, so that a loop shares that work among its products, and each product is one
    /// widening multiply-add.
    #[inline(always)]
    fn dot(self, mut sum: Vector, a: Vector, b: Vector) -> Vector {
        for first in [0, 2] {
            let (a, b) = (split_words(a[first], a[first + 1]), split_words(b[first], b[first + 1]));
            for word in 0..2 {
                // SAFETY: the target has NEON.
                unsafe {
                    sum[first] = vmlal_s16(sum[first], vget_low_s16(a[word]), vget_low_s16(b[word]));
                    sum[first + 1] = vmlal_high_s16(sum[first + 1], a[word], b[word]);
                }
            }
        }
        sum
    }

    #[inline(always)]
    fn add_squares(self, mut sum: Vector, a: Vector) -> Vector {
        for first in [0, 2] {
            for words in split_words(a[first], a[first + 1]) {
                // SAFETY: the target has NEON.
                unsafe {
                    sum[first] = vqaddq_s32(sum[first], vmull_s16(vget_low_s16(words), vget_low_s16(words)));
                    sum[first + 1] = vqaddq_s32(sum[first + 1], vmull_high_s16(words, words));
                }
            }
        }
        sum
    }

    by_registers! { int32x4_t:
        add(a, b) = vaddq_s32(a, b);
        sub(a, b) = vsubq_s32(a, b);
        and(a, b) = vandq_s32(a, b);
        or(a, b) = vorrq_s32(a, b);
        xor(a, b) = veorq_s32(a, b);
        max(a, b) = vmaxq_s32(a, b);
        min(a, b) = vminq_s32(a, b);
        abs(a) = vabsq_s32(a);
        if_less(a, b, then, otherwise) = vbslq_s32(vcltq_s32(a, b), then, otherwise);
        // A shift reads only the low byte of its count, as a signed number.
        shift_right(a, counts) =
            vshlq_s32(a, vnegq_s32(vreinterpretq_s32_u32(vminq_u32(vreinterpretq_u32_s32(counts), vdupq_n_u32(31)))));
        shift_left(a, counts) =
            vshlq_s32(a, vreinterpretq_s32_u32(vminq_u32(vreinterpretq_u32_s32(counts), vdupq_n_u32(32))));
        pack_pairs(a, b) = vzip1q_s16(vqmovn_high_s32(vqmovn_s32(a), a), vqmovn_high_s32(vqmovn_s32(b), b));
        to_f32(a) = vcvtq_f32_s32(a);
    }

    by_registers! { uint32x4_t: min_unsigned(a, b) = vminq_u32(a, b); }

    by_registers! { uint16x8_t:
        mul_high_words(a, b) = vshrn_high_n_u32::<16>(
            vshrn_n_u32::<16>(vmull_u16(vget_low_u16(a), vget_low_u16(b))),
            vmull_high_u16(a, b),
        );
    }

    by_registers! { int16x8_t:
        mul_round_words(a, b) = vqrdmulhq_s16(a, b);
        add_words(a, b) = vqaddq_s16(a, b);
        add_words_wrapping(a, b) = vaddq_s16(a, b);
        min_words(a, b) = vminq_s16(a, b);
        max_words(a, b) = vmaxq_s16(a, b);
        mul_words(a, b) = vmulq_s16(a, b);
        pair_high_words(a, b) = vtrn2q_s16(a, b);
    }

    by_registers! { float32x4_t:
        add_f32(a, b) = vaddq_f32(a, b);
        sub_f32(a, b) = vsubq_f32(a, b);
        mul_f32(a, b) = vmulq_f32(a, b);
        div_f32(a, b) = vdivq_f32(a, b);
        sqrt_f32(a) = vsqrtq_f32(a);
        fma_f32(a, b, c) = vfmaq_f32(c, a, b);
        round_f32(a) = vcvtnq_s32_f32(a);
    }

    #[inline(always)]
    fn any_less(self, a: Vector, b: Vector) -> bool {
        // SAFETY: the target has NEON.
        unsafe {
            let low = vorrq_u32(vcltq_s32(a[0], b[0]), vcltq_s32(a[1], b[1]));
            let high = vorrq_u32(vcltq_s32(a[2], b[2]), vcltq_s32(a[3], b[3]));
            vmaxvq_u32(vorrq_u32(low, high)) != 0
        }
    }

    #[inline(always)]
    fn pack(self, a: Vector, b: Vector) -> Vector {
        [
            saturate_to_words(a[0], a[1]),
            saturate_to_words(a[2], a[3]),
            saturate_to_words(b[0], b[1]),
            saturate_to_words(b[2], b[3]),
        ]
    }

    #[inline(always)]
    fn widen(self, words: Vector) -> [Vector; 2] {
        let words: [int16x8_t; 4] = transmute!(words);
        let mut lanes = [self.splat(0); 2];
        for (pair, words) in lanes.as_flattened_mut().as_chunks_mut().0.iter_mut().zip(words) {
            // SAFETY: the target has NEON.
            *pair = unsafe { [vmovl_s16(vget_low_s16(words)), vmovl_high_s16(words)] };
        }
        lanes
    }

    #[inline(always)]
    fn look_up(self, table: &Table, words: Vector) -> [Vector; 4] {
        let words: [uint16x8_t; 4] = transmute!(words);
        let mut entries = [self.splat(0); 4];
        for row in 0..4 {
            let [a, b, c, d]: [uint8x16_t; 4] = transmute!(table.rows[row]);
            for register in 0..4 {
                // SAFETY: the target has NEON.
                entries[row][register] = unsafe {
                    // The indices of the two bytes of each entry.
                    let indices = vmlaq_n_u16(vdupq_n_u16(0x0100), vshrq_n_u16::<11>(words[register]), 0x0202);
                    vreinterpretq_s32_u8(vqtbl4q_u8(uint8x16x4_t(a, b, c, d), vreinterpretq_u8_u16(indices)))
                };
            }
        }
        entries
    }

    #[inline(always)]
    fn keep_low_half(self, a: Vector) -> Vector {
        let [zero, ..] = self.splat(0);
        [a[0], a[1], zero, zero]
    }

    #[inline(always)]
    fn exchange_lanes<const DISTANCE: usize>(self, a: Vector) -> Vector {
        match DISTANCE {
            1 => self.exchange_neighbours(a),
            2 => self.exchange_pairs(a),
            4 => [a[1], a[0], a[3], a[2]],
            _ => [a[2], a[3], a[0], a[1]],
        }
    }

    #[inline(always)]
    fn zip_lanes(self, a: Vector, b: Vector) -> [Vector; 2] {
        [self.zip_low_lanes(a, b), self.zip_high_lanes(a, b)]
    }

    #[inline(always)]
    fn zip_pairs(self, a: Vector, b: Vector) -> [Vector; 2] {
        [self.zip_low_pairs(a, b), self.zip_high_pairs(a, b)]
    }

    #[inline(always)]
    fn unzip_quarters(self, a: Vector, b: Vector) -> [Vector; 2] {
        [[a[0], a[2], b[0], b[2]], [a[1], a[3], b[1], b[3]]]
    }
}
