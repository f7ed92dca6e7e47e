//! Safe Rust for any processor: a vector is four of the 128-bit registers that all have, such as SSE2's.

use bytemuck::cast;
use sand_spec::{LINE_WORDS, Line};
use wide::{CmpLt, f32x4, i16x8, i32x4, i32x8, u16x8};

use super::{LANES, ROUNDER, Simd, Table};
use crate::Task;

type Vector = [i32x4; 4];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Portable;

/// Methods that see each quarter of their arguments as a `$view`, and do the same to each.
macro_rules! by_quarters {
    ($view:ty: $($name:ident($($argument:ident),*) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name(self, $($argument: Vector),*) -> Vector {
            let mut result = [i32x4::ZERO; 4];
            for quarter in 0..4 {
                $(let $argument: $view = cast($argument[quarter]);)*
                result[quarter] = cast($body);
            }
            result
        }
    )*};
}

#[inline(always)]
fn each<T>(lane: impl Fn(usize) -> T) -> [T; 4] {
    [lane(0), lane(1), lane(2), lane(3)]
}

#[inline(always)]
fn pair_products(a: i32x4, b: i32x4) -> i32x4 {
    i16x8::dot(cast(a), cast(b))
}

#[inline(always)]
fn saturated(a: i32x4, b: i32x4) -> i16x8 {
    i16x8::from_i32x8_saturate(cast([a, b]))
}

/// Within each quarter, picks lanes by their index in `a` and then `b`.
#[inline(always)]
fn zip(a: Vector, b: Vector, indices: [usize; 4]) -> Vector {
    let mut result = a;
    for quarter in 0..4 {
        let both: [i32; 8] = cast([a[quarter], b[quarter]]);
        result[quarter] = i32x4::new(each(|lane| both[indices[lane]]));
    }
    result
}

impl Simd for Portable {
    type Vector = Vector;
    const TILE_UNITS: usize = 1;
    // As with AVX-512, so that tests on any processor reach the loops for two blocks.
    const TILE_BLOCKS: usize = 2;
    const IS_SPLIT: bool = true;
    const FUSED_TILE_UNITS: usize = 2;
    const USES_WINOGRAD: bool = false;

    #[inline(never)]
    fn run<T: Task>(self, task: T) -> T::Output {
        task.run(self)
    }

    #[inline(always)]
    fn load(self, line: &Line) -> Vector {
        cast(line.0)
    }

    #[inline(always)]
    fn store(self, vector: Vector, line: &mut Line) {
        line.0 = cast(vector);
    }

    #[inline(always)]
    fn vector(self, lanes: [i32; LANES]) -> Vector {
        cast(lanes)
    }

    #[inline(always)]
    fn lanes(self, vector: Vector) -> [i32; LANES] {
        cast(vector)
    }

    #[inline(always)]
    fn splat(self, value: i32) -> Vector {
        [i32x4::splat(value); 4]
    }

    #[inline(always)]
    fn prefetch(self, _: *const f32) {}

    by_quarters! { i32x4:
        add(a, b) = a + b;
        sub(a, b) = a - b;
        and(a, b) = a & b;
        or(a, b) = a | b;
        xor(a, b) = a ^ b;
        max(a, b) = a.max(b);
        min(a, b) = a.min(b);
        min_unsigned(a, b) = (a ^ i32x4::splat(i32::MIN)).cmp_lt(b ^ i32x4::splat(i32::MIN)).blend(a, b);
        abs(a) = a.abs();
        pair_high_words(a, b) = (a >> 16 & i32x4::splat(0xffff)) | (b & i32x4::splat(!0xffff));
        if_less(a, b, then, otherwise) = a.cmp_lt(b).blend(then, otherwise);
        dot(sum, a, b) = sum + pair_products(a, b);
        add_squares(sum, a) = {
            let wrapped = sum + pair_products(a, a);
            (wrapped | wrapped >> 31) & i32x4::splat(i32::MAX)
        };
        pack_pairs(a, b) = {
            let words = saturated(a, b).to_array();
            i16x8::new([words[0], words[4], words[1], words[5], words[2], words[6], words[3], words[7]])
        };
        to_f32(a) = a.round_float();
    }

    by_quarters! { [i32; 4]:
        shift_right(a, counts) = each(|lane| a[lane] >> (counts[lane] as u32).min(31));
        shift_left(a, counts) = each(|lane| a[lane].unbounded_shl(counts[lane] as u32));
    }

    by_quarters! { u16x8: mul_high_words(a, b) = a.mul_keep_high(b); }

    by_quarters! { i16x8:
        mul_round_words(a, b) = a.mul_scale_round(b);
        add_words(a, b) = a.saturating_add(b);
        add_words_wrapping(a, b) = a + b;
        min_words(a, b) = a.min(b);
        max_words(a, b) = a.max(b);
        mul_words(a, b) = a * b;
    }

    by_quarters! { f32x4:
        add_f32(a, b) = a + b;
        sub_f32(a, b) = a - b;
        mul_f32(a, b) = a * b;
        div_f32(a, b) = a / b;
        sqrt_f32(a) = a.sqrt();
        round_f32(a) = cast::<_, i32x4>(a + ROUNDER) - ROUNDER.to_bits() as i32;
    }

    // The vector type's own would round twice where the processor cannot fuse.
    by_quarters! { [f32; 4]: fma_f32(a, b, c) = each(|lane| a[lane].mul_add(b[lane], c[lane])); }

    #[inline(always)]
    fn any_less(self, a: Vector, b: Vector) -> bool {
        (0..4).fold(i32x4::ZERO, |any, quarter| any | a[quarter].cmp_lt(b[quarter])).any()
    }

    #[inline(always)]
    fn pack(self, a: Vector, b: Vector) -> Vector {
        cast([saturated(a[0], a[1]), saturated(a[2], a[3]), saturated(b[0], b[1]), saturated(b[2], b[3])])
    }

    #[inline(always)]
    fn widen(self, words: Vector) -> [Vector; 2] {
        cast(each(|quarter| i32x8::from_i16x8(cast(words[quarter]))))
    }

    #[inline(always)]
    fn look_up(self, table: &Table, words: Vector) -> [Vector; 4] {
        let (words, mut entries): ([u16; LINE_WORDS], [[i16; LINE_WORDS]; 4]) = (cast(words), Default::default());
        for word in 0..LINE_WORDS {
            for row in 0..4 {
                entries[row][word] = table.rows[row].0[usize::from(words[word] >> 11)];
            }
        }
        cast(entries)
    }

    #[inline(always)]
    fn keep_low_half(self, a: Vector) -> Vector {
        [a[0], a[1], i32x4::ZERO, i32x4::ZERO]
    }

    #[inline(always)]
    fn exchange_lanes<const DISTANCE: usize>(self, a: Vector) -> Vector {
        match DISTANCE {
            1 | 2 => zip(a, a, each(|lane| lane ^ DISTANCE)),
            _ => each(|quarter| a[quarter ^ (DISTANCE / 4)]),
        }
    }

    #[inline(always)]
    fn zip_lanes(self, a: Vector, b: Vector) -> [Vector; 2] {
        [zip(a, b, [0, 4, 1, 5]), zip(a, b, [2, 6, 3, 7])]
    }

    #[inline(always)]
    fn zip_pairs(self, a: Vector, b: Vector) -> [Vector; 2] {
        [zip(a, b, [0, 1, 4, 5]), zip(a, b, [2, 3, 6, 7])]
    }

    #[inline(always)]
    fn unzip_quarters(self, a: Vector, b: Vector) -> [Vector; 2] {
        [[a[0], a[2], b[0], b[2]], [a[1], a[3], b[1], b[3]]]
    }
}
